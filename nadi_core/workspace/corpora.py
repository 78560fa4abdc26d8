"""A stored corpus: one Parquet file that carries its own role and privacy."""

import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from nadi_core.atomic import atomic_path
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError

FORMAT_VERSION = 1
Use = Literal["reference", "evaluation"]
Role = Literal["reference", "evaluation", "both", "training"]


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


def write_stored(corpus: Corpus, role: Role, source: str | None, path: Path) -> None:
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
