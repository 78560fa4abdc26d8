"""Finding the shards of a corpus: the files that folders, patterns and file names stand for."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from nadi_core.errors import InputError

# The record that a run keeps in its output folder. It also marks that folder as nadi's output.
JOURNAL_NAME = ".nadi-journal"

_PACKING = re.compile(r"\.(gz|bz2|xz|zstd?|zip)$", re.IGNORECASE)
# Spark's and Reddit's shards, such as part-00000 and RC_2020-01.zst, have no suffix of a format.
_DATA_SUFFIXES = (
    "",
    *[
        ".csv",
        ".tsv",
        ".xlsx",
        ".json",
        ".jsonl",
        ".ndjson",
        ".js",
        ".parquet",
        ".txt",
        ".srt",
        ".vtt",
    ],
)
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|dataset_infos?)(\.\w+)?", re.IGNORECASE)
# Hidden files, the markers that Spark and Hadoop leave, and the lock of an open Excel workbook.
_HIDDEN = re.compile(r"\.|_(SUCCESS|temporary|logs|(common_)?metadata)$|~\$")
_WILDCARD = re.compile(r"[*?[]")
_MOST_NAMED = 5


class Shard(NamedTuple):
    """One input file, and its path relative to the deepest folder that holds all the sources."""

    path: Path
    name: Path


class FoundShards(NamedTuple):
    """The shards in the order of their names, and a sentence on any files that were left out."""

    shards: list[Shard]
    notes: list[str]


def is_folder_or_pattern(source: str | PathLike[str]) -> bool:
    """Tell whether `source` may stand for many files. A file whose name has a `[` is one file."""
    path = Path(source).expanduser()
    return path.is_dir() or (not path.exists() and bool(_WILDCARD.search(str(source))))


def find_shards(
    sources: Iterable[str | PathLike[str]], *, exclude: Path | None = None
) -> FoundShards:
    """List the files that `sources` stand for, each of them once.

    A file that is named or that matches a pattern is always taken. A folder is searched at every
    depth for files whose names suggest data. Hidden files are left out, and so are the folders
    inside it that `nadi predict` wrote.

    Args:
        sources: Files, folders, and patterns such as `crawl/**/*.jsonl.gz`.
        exclude: A folder whose files no search returns, which is usually the output folder.

    Raises:
        InputError: A source does not exist, or holds nothing to read.
    """
    search = _Search(exclude)
    roots, paths = [], []
    for source in sources:
        path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100 (keeps links)
        if path.is_dir():
            root, found = path, list(search.folder(path))
        elif path.exists():
            root, found = path.parent, [path]
        elif _WILDCARD.search(str(source)):
            root, found = search.pattern(Path(source).expanduser())
        else:
            raise InputError(f"There is no file or folder {source}.")
        if not found:
            raise InputError(" ".join([f"Found no file to read in {source}.", *search.notes()]))
        roots.append(root)
        paths += found
    top = os.path.commonpath(roots)
    shards = [Shard(path, path.relative_to(top)) for path in sorted(set(paths))]
    return FoundShards(shards, search.notes())


def split_name(name: str) -> tuple[str, str, str]:
    """Split a file's name into its stem, the suffix of its format and the suffix of its packing."""
    packing = found[0] if (found := _PACKING.search(name)) else ""
    unpacked = name.removesuffix(packing)
    suffix = Path(unpacked).suffix
    # The ends of "2024.01.15 export" and "crawl.0001" name no format.
    suffix = suffix if suffix[1:].isalpha() else ""
    return unpacked.removesuffix(suffix), suffix, packing


class _Search:
    """Walks folders, and remembers the files that it passed over."""

    def __init__(self, exclude: Path | None) -> None:
        self._exclude = exclude.resolve() if exclude else None
        self._passed_over: list[str] = []

    def folder(self, folder: Path, parents: tuple[Path, ...] = ()) -> Iterator[Path]:
        real = folder.resolve()
        # A link may lead back to a folder that is being walked.
        if real in parents:
            return
        for path in sorted(folder.iterdir()):
            if _HIDDEN.match(path.name):
                continue
            if path.is_dir():
                if not self._is_output(path):
                    yield from self.folder(path, (*parents, real))
            elif _suggests_data(path.name):
                yield path
            else:
                self._passed_over.append(path.name)

    def pattern(self, pattern: Path) -> tuple[Path, list[Path]]:
        """Return the folder before the pattern's first wildcard, and the files that match."""
        fixed = Path(*takewhile(lambda part: not _WILDCARD.search(part), pattern.parts))
        root, rest = Path(os.path.abspath(fixed)), pattern.relative_to(fixed)  # noqa: PTH100
        found: list[Path] = []
        for name in glob.glob(str(rest), root_dir=root, recursive=True):  # noqa: PTH207
            path = root / name
            if any(self._is_output(root / part) for part in [name, *Path(name).parents[:-1]]):
                continue
            found += self.folder(path) if path.is_dir() else [path]
        return root, found

    def notes(self) -> list[str]:
        names = list(dict.fromkeys(self._passed_over))
        listed = ", ".join(names[:_MOST_NAMED]) + (", …" if len(names) > _MOST_NAMED else "")
        note = f"Left out files whose names suggest no data: {listed}. A pattern takes any file."
        return [note] if names else []

    def _is_output(self, path: Path) -> bool:
        return (path / JOURNAL_NAME).exists() or (path.is_dir() and path.resolve() == self._exclude)


def _suggests_data(name: str) -> bool:
    return split_name(name)[1].lower() in _DATA_SUFFIXES and not _ABOUT_THE_DATA.fullmatch(name)
