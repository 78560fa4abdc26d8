"""Writing tables in the format of a file's suffix, whole or not at all."""

import gzip
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import IO, Any, cast

import pyarrow as pa

from nadi_core.data.chunks import CHUNK_ROWS
from nadi_core.data.stream import STANDARD_STREAM, FilePath
from nadi_core.errors import InputError
from nadi_core.support.arrow import joined, json_objects, json_values, utf8
from nadi_core.support.atomic import atomic_path

Write = Callable[[pa.RecordBatch], None]
OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


def write_table(table: pa.Table | Mapping[str, Sequence[Any]], path: FilePath) -> None:
    """Write `table`. In a format for spreadsheets, no text can run as a formula."""
    rows = table if isinstance(table, pa.Table) else pa.table(dict(table))
    with table_writer(path, rows.schema, []) as write:
        for batch in rows.to_batches(CHUNK_ROWS):
            write(batch)


def output_suffix(path: FilePath) -> str:
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if suffix not in OUTPUT_SUFFIXES:
        name, choices = Path(path).name, ", ".join(OUTPUT_SUFFIXES)
        raise InputError(f"Cannot tell a format from {name}; end it in one of {choices}.")
    return suffix


@contextmanager
def output_file(path: FilePath) -> Iterator[IO[bytes]]:
    """A file that takes its place only once it is complete. A name ending in `.gz` is gzipped."""
    if str(path) == STANDARD_STREAM:
        with checked_standard_output():
            yield sys.stdout.buffer
        return
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a file; name a file to write.")
    with atomic_path(target) as draft:
        packed = Path(path).suffix.lower() == ".gz"
        with gzip.open(draft, "wb", compresslevel=3) if packed else draft.open("wb") as file:
            yield cast(IO[bytes], file)
        if target.exists():
            draft.chmod(target.stat().st_mode)


@contextmanager
def checked_standard_output() -> Iterator[None]:
    """Within this, whatever is printed is written whole, or raises an `OSError`.

    Under PYTHONUNBUFFERED, Python drops the bytes that a full disk does not take.
    """
    stream = sys.__stdout__
    if stream is None or stream is not sys.stdout:
        yield
        return
    stream.flush()
    with open(stream.fileno(), "w", 1, "utf-8", closefd=False) as whole, redirect_stdout(whole):
        yield


@contextmanager
def table_writer(path: FilePath, schema: pa.Schema, notes: list[str]) -> Iterator[Write]:
    """A context in which to write batches of rows. `notes` is told what the format cannot hold."""
    suffix = output_suffix(path)
    with output_file(path) as file:
        # Only the chosen format's library is imported.
        if suffix == ".xlsx":
            from nadi_core.data.xlsx import xlsx_writer

            with xlsx_writer(file, schema, notes) as write:
                yield write
        elif suffix == ".parquet":
            from pyarrow.parquet import ParquetWriter

            # Texts and probabilities do not repeat: dictionaries would take time and save no space.
            with ParquetWriter(file, schema, use_dictionary=False, write_statistics=False) as out:
                yield out.write_batch
        elif suffix == ".jsonl":
            yield lambda batch: write_json_lines(file, json_rows(batch))
        else:
            from nadi_core.data.csv_writing import delimited_writer

            yield delimited_writer(file, schema, "," if suffix == ".csv" else "\t")


def json_rows(batch: pa.RecordBatch) -> pa.Array:
    """Each row as a JSON object."""
    return json_objects({name: json_values(batch[name]) for name in batch.schema.names})


def write_json_lines(file: IO[bytes], objects: pa.Array) -> None:
    lines = bytes(utf8(joined(objects, "\n"))[0])
    # Many readers split lines at these too.
    for separator in "\x85\u2028\u2029":
        lines = lines.replace(separator.encode(), b"\\u%04x" % ord(separator))
    file.write(lines)
