"""Finding the shards of a corpus: the files that folders, patterns and file names stand for."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from nadi_core.data.stream import FilePath, is_readable, split_name
from nadi_core.errors import InputError

# The record that a run keeps in its output folder. It also marks that folder as nadi's output.
JOURNAL_NAME = ".nadi-journal"

_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|dataset_infos?)(\.\w+)?", re.IGNORECASE)
# Hidden files, the markers that Spark and Hadoop leave, and the lock of an open Excel workbook.
_HIDDEN = re.compile(r"\.|_(SUCCESS|temporary|logs|(common_)?metadata)$|~\$")
_WILDCARD = re.compile(r"[*?[]")
_MAX_NAMED = 5


class Shard(NamedTuple):
    """One input file, and its path relative to the deepest folder that holds all the sources."""

    path: Path
    name: Path


class FoundShards(NamedTuple):
    """The shards in the order of their names, and a sentence on any files that were left out."""

    shards: list[Shard]
    notes: list[str]


def is_folder_or_pattern(source: FilePath) -> bool:
    """Tell whether `source` may stand for many files. A file whose name has a `[` is one file."""
    path = Path(source).expanduser()
    return path.is_dir() or (not path.exists() and bool(_WILDCARD.search(str(source))))


def find_shards(sources: Iterable[FilePath], *, exclude: Path | None = None) -> FoundShards:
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


class _Search:
    """Walks folders, and remembers the files that it passed over."""

    def __init__(self, exclude: Path | None) -> None:
        self._exclude = exclude.resolve() if exclude else None
        self._passed_over: list[str] = []
        self._earlier_outputs: list[str] = []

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
            if any(self._is_output(root / part) for part in [Path(name), *Path(name).parents[:-1]]):
                continue
            found += self.folder(path) if path.is_dir() else [path]
        return root, found

    def notes(self) -> list[str]:
        left_out = {
            "files whose names suggest no data": self._passed_over,
            "folders that nadi wrote": self._earlier_outputs,
        }
        return [
            f"Left out {what}: {_first_few(names)}. Name any that should be read."
            for what, names in left_out.items()
            if names
        ]

    def _is_output(self, path: Path) -> bool:
        if not path.is_dir():
            return False
        if path.resolve() == self._exclude:
            return True
        if has_journal := (path / JOURNAL_NAME).exists():
            self._earlier_outputs.append(path.name)
        return has_journal


def _first_few(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MAX_NAMED
    return ", ".join(distinct[:_MAX_NAMED]) + f" and {more:,} more" * (more > 0)


def _suggests_data(name: str) -> bool:
    # Spark's part-00000 and a split file's crawl.0001 have no suffix that names a format.
    unnamed_format = not any(map(str.isalpha, split_name(name)[1]))
    return (unnamed_format or is_readable(name)) and not _ABOUT_THE_DATA.fullmatch(name)
