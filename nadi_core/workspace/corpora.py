"""A workspace's corpora. Each is one Parquet file that carries its own role and privacy."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Literal, Self

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from platformdirs import user_data_path

from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.support.atomic import atomic_path
from nadi_core.workspace.cache import Cache
from nadi_core.workspace.sample import SAMPLE, SAMPLE_FOLDER, SHIPPED_MAPS, sample_corpus

FORMAT_VERSION = 1
Use = Literal["reference", "evaluation"]
Role = Literal["reference", "evaluation", "both", "training"]
_NAME = re.compile(r"\w[\w.-]{0,63}")


@dataclass(frozen=True)
class Entry:
    """What is known of a corpus without reading its rows."""

    name: str
    path: Path
    role: Role
    rows: int
    public: bool
    model_written: bool
    fingerprint: str
    added: float
    # The name of the known source that it came from, or the `file_source` of a local file.
    source: str | None = None

    def serves_as(self, use: Use) -> bool:
        return self.role in (use, "both")


def file_source(path: Path) -> str:
    """Names a file by its bytes, so that the original of a private corpus is known anywhere."""
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def _write_stored(corpus: Corpus, role: Role, source: str | None, path: Path) -> None:
    record = {
        "format": FORMAT_VERSION,
        "role": role,
        "public": corpus.public,
        "model_written": corpus.model_written,
        "fingerprint": corpus.fingerprint,
        "added": time.time(),
        "source": source,
    }
    columns = {"id": corpus.ids, "text": corpus.texts, "label": corpus.require_gold()}
    with atomic_path(path) as draft:
        table = pa.table(columns, metadata={"nadi": json.dumps(record)})
        pq.write_table(table, draft, compression="zstd")


def read_entry(path: Path) -> Entry:
    try:
        footer = pq.read_metadata(path)
        record = json.loads(footer.metadata[b"nadi"])
        if record.pop("format") > FORMAT_VERSION:
            raise InputError(f"The corpus {path.stem} was stored by a newer nadi; upgrade nadi.")
        return Entry(path.stem, path, rows=footer.num_rows, **record)
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path) from error


def read_stored(entry: Entry) -> Corpus:
    try:
        with pq.ParquetFile(entry.path) as file:
            table = file.read()
        ids, texts, gold = (tuple(table[name].to_pylist()) for name in ("id", "text", "label"))
    except (ValueError, KeyError, OSError) as error:
        raise _damaged(entry.path) from error
    corpus = Corpus(ids, texts, gold, entry.name, entry.public, entry.model_written)
    # This also keeps a file that was replaced just now from taking the privacy of the old one.
    if corpus.fingerprint != entry.fingerprint:
        raise _damaged(entry.path)
    return corpus


def _damaged(path: Path) -> InputError:
    return InputError(
        f"The corpus {path.stem} is damaged or altered: "
        f"run `nadi data remove {path.stem}`, then add it again."
    )


class CorpusStore:
    """A folder of corpora: `home`, or else `NADI_HOME`, or else the platform's user data folder.

    With `public_only`, private corpora cannot be listed or read, as if they were absent.
    """

    def __init__(self, home: Path | str | None = None, *, public_only: bool = False) -> None:
        home = home or os.environ.get("NADI_HOME") or user_data_path("nadi", appauthor=False)
        self.home = Path(home).expanduser().absolute()
        self.public_only = public_only
        self.folder = self.home / "corpora"
        self._cache = Cache(self.home / "cache", SHIPPED_MAPS)
        self._opened: dict[str, tuple[Entry, Corpus]] = {}
        self._opening = Lock()

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        """Another process opens the same folder for itself."""
        return partial(type(self), self.home, public_only=self.public_only), ()

    def entries(self, use: Use | None = None) -> list[Entry]:
        """The corpora, or those that can serve as `use`. The default is first, the sample last.

        A corpus with just that role comes before one with both, and then the newest comes first.
        """
        stored = []
        for path in self.folder.glob("*.parquet"):
            # Another process may have removed it since.
            with suppress(FileNotFoundError):
                stored.append(read_entry(path))
        stored.sort(key=lambda entry: (entry.role != use, -entry.added))
        return [
            entry
            for entry in [*stored, _sample_entry()]
            if (use is None or entry.serves_as(use)) and (entry.public or not self.public_only)
        ]

    def entry(self, name: str) -> Entry:
        entries = {entry.name: entry for entry in self.entries()}
        if name not in entries:
            raise InputError(f"There is no corpus {name!r}; there are {', '.join(entries)}.")
        return entries[name]

    def corpus(self, name: str) -> Corpus:
        """A corpus by name: the same object each time, until it is replaced."""
        return self._open(self.entry(name))

    def default(self, use: Use) -> Corpus:
        """The reference or evaluation set to start with: the sample, until there is another."""
        return self._open(self.entries(use)[0])

    def add(
        self,
        name: str,
        corpus: Corpus,
        role: Role,
        *,
        public: bool = False,
        overwrite: bool = False,
        source: str | None = None,
    ) -> Entry:
        """Store a copy of a labelled corpus. It is private unless `public` is given here."""
        if not len(corpus):
            raise InputError(f"{corpus.name} has no rows.")
        corpus.require_gold()
        path = self._path(name)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            if path.exists() and not overwrite:
                raise InputError(f"There is a corpus {name!r} already; --overwrite replaces it.")
            if _fingerprint_at(path) != corpus.fingerprint:
                self._forget(path)
            _write_stored(replace(corpus, public=public), role, source, path)
            return read_entry(path)

    def remove(self, name: str) -> None:
        """Delete a corpus, even a damaged one, and all that was computed from it."""
        path = self._path(name)
        if self.public_only or not path.exists():
            self.entry(name)
        self._forget(path)
        path.unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        if name.casefold() == SAMPLE:
            raise InputError(f"The corpus {SAMPLE!r} is part of nadi and cannot be changed.")
        if not _NAME.fullmatch(name):
            raise InputError(
                f"{name!r} cannot name a corpus: use up to 64 letters, digits, - or _."
            )
        return self.folder / f"{name}.parquet"

    def _open(self, entry: Entry) -> Corpus:
        if entry.name == SAMPLE:
            return sample_corpus()
        with self._opening:
            if entry.name not in self._opened or self._opened[entry.name][0] != entry:
                self._opened[entry.name] = entry, read_stored(entry)
            return self._opened[entry.name][1]

    def _forget(self, path: Path) -> None:
        self._opened.pop(path.stem, None)
        if fingerprint := _fingerprint_at(path):
            self._cache.forget(fingerprint)

    def _holds(self, *corpora: Corpus) -> bool:
        held = {entry.fingerprint for entry in self.entries()}
        return all(corpus.fingerprint in held for corpus in corpora)


def _fingerprint_at(path: Path) -> str | None:
    with suppress(FileNotFoundError, InputError):
        return read_entry(path).fingerprint
    return None


def _sample_entry() -> Entry:
    sample, path = sample_corpus(), SAMPLE_FOLDER / "sample.tsv"
    facts = sample.public, sample.model_written, sample.fingerprint
    return Entry(SAMPLE, path, "both", len(sample), *facts, added=0.0)
