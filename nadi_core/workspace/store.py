"""The corpora that a workspace holds, and which of them are the defaults."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock

from filelock import FileLock
from platformdirs import user_data_path

from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.workspace.cache import Cache
from nadi_core.workspace.corpora import Entry, Role, Use, read_entry, read_stored, write_stored
from nadi_core.workspace.sample import SAMPLE, SAMPLE_FOLDER, SHIPPED_MAPS, sample_corpus

_NAME = re.compile(r"\w[\w.-]{0,63}")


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
            write_stored(replace(corpus, public=public), role, source, path)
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
    sample = sample_corpus()
    return Entry(
        name=SAMPLE,
        path=SAMPLE_FOLDER / "sample.tsv",
        role="both",
        rows=len(sample),
        public=True,
        model_written=True,
        fingerprint=sample.fingerprint,
        added=0.0,
    )
