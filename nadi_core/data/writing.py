"""Writing a table in the format and packing that a file's name asks for, whole or not at all."""

import codecs
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain, repeat
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from nadi_core.data.chunks import CHUNK_ROWS, ORIGINAL
from nadi_core.data.formats import check_fits_sheet as check_fits_sheet
from nadi_core.data.packing import PACKING_OF_SUFFIX
from nadi_core.data.standard_output import checked_standard_output
from nadi_core.data.stream import READABLE_SUFFIXES, STANDARD_STREAM, FilePath, split_name
from nadi_core.data.table import Table
from nadi_core.errors import InputError
from nadi_core.support.arrow import joined, json_objects, json_values, utf8
from nadi_core.support.atomic import atomic_file

Write = Callable[[pa.RecordBatch], None]
OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
# The names that fit each format's own records, besides the input's own suffix.
_SUFFIXES_OF_FORMAT = {
    "csv": (".csv", ".tsv", ".txt"),
    "lines": (".txt",),
    "chat": (".txt",),
    "subtitles": (".srt", ".vtt", ".sbv"),
    "jsonl": (".jsonl", ".ndjson"),
    "json": (".json",),
    "xlsx": (".xlsx",),
    "parquet": (".parquet",),
}


def write_table(table: pa.Table | Mapping[str, Sequence[Any]], path: FilePath) -> None:
    """Write `table`. In a format for spreadsheets, no text can run as a formula."""
    rows = table if isinstance(table, pa.Table) else pa.table(dict(table))
    with table_writer(path, rows.schema, []) as write:
        for batch in rows.to_batches(CHUNK_ROWS):
            write(batch)


def output_suffix(path: FilePath) -> str:
    """Return the suffix of the format that a name asks for, or refuse the name."""
    suffix = split_name(str(path))[1]
    if suffix not in OUTPUT_SUFFIXES:
        name, choices = Path(path).name, ", ".join(OUTPUT_SUFFIXES)
        raise InputError(f"Cannot tell a format from {name}; end it in one of {choices}.")
    return suffix


def output_name(name: str, as_is: bool = False) -> str:
    """Return the name for an input's output: its own, or JSON Lines if nadi cannot write that."""
    stem, suffix, packing = split_name(name)
    return name if as_is or suffix in OUTPUT_SUFFIXES else f"{stem}.jsonl{packing}"


@contextmanager
def output_file(path: FilePath) -> Iterator[IO[bytes]]:
    """Yield a file that takes its place only once it is complete, packed as its name asks."""
    if str(path) == STANDARD_STREAM:
        with checked_standard_output():
            yield sys.stdout.buffer
        return
    packing = PACKING_OF_SUFFIX.get(split_name(str(path))[2])
    with (
        atomic_file(Path(path)) as file,
        packing.open(file, "wb") if packing else nullcontext(file) as packed,
    ):
        yield packed


@contextmanager
def table_writer(
    path: FilePath, schema: pa.Schema, notes: list[str], source: Table | None = None
) -> Iterator[Write]:
    """Yield a function that writes batches of rows. `notes` is told what the format cannot hold.

    If the rows come from a workbook, the `source`, with their originals, XLSX keeps their looks.
    """
    suffix, shown = output_suffix(path), [field for field in schema if field.name != ORIGINAL]
    names, shown_schema = [field.name for field in shown], pa.schema(shown, schema.metadata)
    with output_file(path) as file:
        # Only the chosen format's library is imported.
        if suffix == ".xlsx":
            from nadi_core.data.formats.xlsx_writing import xlsx_writer

            looks = source.contents.looks if source and ORIGINAL in schema.names else None
            with xlsx_writer(file, schema, notes, looks, as_is=False) as write:
                yield write
        elif suffix == ".parquet":
            with _parquet_writer(file, shown_schema) as out:
                yield lambda batch: out.write_batch(batch.select(names))
        elif suffix == ".jsonl":
            yield lambda batch: write_json_lines(file, json_rows(batch))
        else:
            from nadi_core.data.formats.delimited_writing import delimited_writer

            write = delimited_writer(file, shown_schema, "," if suffix == ".csv" else "\t")
            yield lambda batch: write(batch.select(names))


@contextmanager
def as_is_writer(path: FilePath, table: Table) -> Iterator[Write]:
    """Yield a function that writes rows of `table`, opened with `originals`, just as they were."""
    (stem, suffix, _), own = split_name(str(path)), table.stream.suffix
    fitting = _SUFFIXES_OF_FORMAT[table.format]
    fitting = (own,) if own in fitting and table.format != "jsonl" else fitting
    if suffix in READABLE_SUFFIXES and suffix not in (*fitting, own, ".zip"):
        raise InputError(
            f"--as-is keeps the format of {table.name}; end the output's name in {fitting[0]}."
        )
    with ExitStack() as stack:
        file = stack.enter_context(output_file(path))
        if suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
            file = stack.enter_context(archive.open(stem + fitting[0], "w", force_zip64=True))
        yield stack.enter_context(_originals_writer(file, table))


@contextmanager
def _originals_writer(file: IO[bytes], table: Table) -> Iterator[Write]:
    contents = table.contents
    if contents.format == "parquet":
        schema = pa.schema(contents.schema.field(ORIGINAL).type, contents.schema.metadata)
        with _parquet_writer(file, schema) as out:
            yield lambda rows: out.write_batch(pa.record_batch(rows[ORIGINAL].flatten(), schema))
    elif contents.format == "xlsx":
        from nadi_core.data.formats.xlsx_writing import xlsx_writer

        with xlsx_writer(file, contents.schema, table.notes, contents.looks, as_is=True) as write:
            yield write
    elif contents.format == "json":
        separators = chain([b"\n"], repeat(b",\n"))
        file.write(b"[")
        yield lambda rows: file.writelines(
            next(separators) + record.rstrip().encode() for record in rows[ORIGINAL].to_pylist()
        )
        file.write(b"\n]\n")
    else:
        encode = codecs.getincrementalencoder(contents.encoding)().encode

        def write_text(rows: pa.RecordBatch) -> None:
            data = utf8(rows[ORIGINAL])[0]
            file.write(data if contents.encoding == "utf_8" else encode(str(data, "utf-8")))

        file.write(encode(contents.preamble))
        yield write_text


def _parquet_writer(file: IO[bytes], schema: pa.Schema) -> Any:
    from pyarrow.parquet import ParquetWriter

    # Texts and probabilities do not repeat: dictionaries would take time and save no space.
    return ParquetWriter(file, schema, use_dictionary=False, write_statistics=False)


def json_rows(batch: pa.RecordBatch) -> pa.Array:
    """Return each row as a JSON object."""
    names = (name for name in batch.schema.names if name != ORIGINAL)
    return json_objects({name: json_values(batch[name]) for name in names})


def write_json_lines(file: IO[bytes], objects: pa.Array) -> None:
    file.write(utf8(joined(objects, "\n"))[0])
