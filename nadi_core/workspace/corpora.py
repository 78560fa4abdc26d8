"""A workspace's corpora. Each is one Parquet file that carries its own role and privacy."""

import hashlib
import json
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

from nadi_core.corpus import Corpus
from nadi_core.data.messages import Message
from nadi_core.errors import InputError, require_known_format
from nadi_core.support.atomic import atomic_path
from nadi_core.support.home import CORPORA_FOLDER, workspace_home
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
    """Return a hash of the file, by which a private corpus's original is recognised anywhere."""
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
    with atomic_path(path, guarded=False) as draft:
        table = pa.table(columns, metadata={"nadi": json.dumps(record)})
        pq.write_table(table, draft, compression="zstd")


def read_entry(path: Path) -> Entry:
    """Read a stored corpus's footer. Raise `InputError` if it is damaged or too new."""
    try:
        footer = pq.read_metadata(path)
        record = json.loads(footer.metadata[b"nadi"])
        require_known_format(record.pop("format"), FORMAT_VERSION, f"The corpus {path.stem}")
        return Entry(path.stem, path, rows=footer.num_rows, **record)
    except FileNotFoundError:
        raise
    except InputError:
        raise InputError(Message("corpus_newer", name=path.stem)) from None
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        raise _damaged(path) from error


def read_stored(entry: Entry) -> Corpus:
    """Read a stored corpus's rows. Raise `InputError` if they are not the ones that were added."""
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
    return InputError(Message("corpus_damaged", name=path.stem))


class CorpusStore:
    """The corpora of a workspace. A damaged one stops only the calls that name it.

    Args:
        home: The workspace's folder. The default is `NADI_HOME`, or else the platform's folder for
            a user's data.
        public_only: Hide the private corpora, so that they can be neither listed nor read.
    """

    def __init__(self, home: Path | str | None = None, *, public_only: bool = False) -> None:
        self.home = workspace_home(home)
        self.public_only = public_only
        self.folder = self.home / CORPORA_FOLDER
        self._cache = Cache(self.home / "cache", SHIPPED_MAPS)
        self._opened: dict[str, tuple[Entry, Corpus]] = {}
        self._opening = Lock()

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        """Another process opens the same folder for itself."""
        return partial(type(self), self.home, public_only=self.public_only), ()

    def entries(self, use: Use | None = None) -> list[Entry]:
        """List the corpora that can be read, or only those that can serve as `use`.

        The first is the default: the one added last with just that role, or else with both roles.
        The sample is always last.
        """
        stored = []
        for path in self.folder.glob("*.parquet"):
            # Another process may have removed it since, and `damaged` lists the unreadable ones.
            with suppress(FileNotFoundError, InputError):
                stored.append(read_entry(path))
        stored.sort(key=lambda entry: (entry.role != use, -entry.added))
        return [
            entry
            for entry in [*stored, _sample_entry()]
            if (use is None or entry.serves_as(use)) and (entry.public or not self.public_only)
        ]

    def damaged(self, *, read_rows: bool = False) -> dict[str, str]:
        """Return the name of each corpus that cannot be read, with the reason.

        Only footers are checked, unless `read_rows`. With `public_only` nothing is listed, since a
        damaged file cannot show that it is public.
        """
        reasons = {}
        for path in [] if self.public_only else sorted(self.folder.glob("*.parquet")):
            try:
                entry = read_entry(path)
                if read_rows:
                    read_stored(entry)
            except InputError as error:
                reasons[path.stem] = error.args[0]
            except FileNotFoundError:
                continue
        return reasons

    def holds_private_text(self) -> bool:
        """Whether some corpus is private, and can be read through this store."""
        return any(not entry.public for entry in self.entries())

    def entry(self, name: str) -> Entry:
        """Return what is known of one corpus. Raise `InputError` if it is absent or damaged."""
        entries = {entry.name: entry for entry in self.entries()}
        if name not in entries:
            unknown = Message("corpus_unknown", name=name, known=", ".join(entries))
            raise InputError(self.damaged().get(name, unknown))
        return entries[name]

    def corpus(self, name: str) -> Corpus:
        """Return a corpus by its name. It is the same object each time, until it is replaced."""
        return self._open(self.entry(name))

    def default(self, use: Use) -> Corpus:
        """Return the corpus that the app uses as its `"reference"`, or as its `"evaluation"` set.

        That is the one added last with just that role, or else with both roles, or else the sample.

        Example:
            >>> CorpusStore().default("evaluation").name
            'sample'
        """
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
        """Store a copy of a labelled corpus.

        Args:
            name: Up to 64 letters, digits, dots, hyphens or underscores.
            corpus: The texts, each with a gold label.
            role: "reference" to show as neighbours, "evaluation" to score on, "both" or "training".
            public: Let visitors of the app see its texts. Otherwise it is private.
            overwrite: Replace a corpus of that name.
            source: The name of the known source that it came from, or its file's `file_source`.

        Returns:
            The new corpus's entry.

        Raises:
            InputError: If the name is unusable or taken, or the corpus has no rows or no labels.
        """
        if not len(corpus):
            raise InputError(Message("corpus_without_rows", name=corpus.name))
        corpus.require_gold()
        path = self._path(name)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            if path.exists() and not overwrite:
                raise InputError(Message("corpus_exists", name=name))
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
            raise InputError(Message("corpus_built_in", name=SAMPLE))
        if not _NAME.fullmatch(name):
            raise InputError(Message("corpus_bad_name", name=name))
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
