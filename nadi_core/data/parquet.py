"""Reading and writing Parquet."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from nadi_core.data.chunks import (
    CHUNK_BYTES,
    CHUNK_ROWS,
    Chunk,
    Contents,
    distinct_names,
    full_chunks,
)
from nadi_core.data.stream import Stream


def read_parquet(stream: Stream) -> Contents:
    with stream.damage_named("Parquet", pa.ArrowException):
        # Buffering keeps a huge row group from being read whole.
        file = pq.ParquetFile(stream.seekable(), buffer_size=1 << 20, pre_buffer=False)
    count = file.metadata.num_rows
    size = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
    stream.check_unpacked(size)
    names = distinct_names(file.schema_arrow.names)
    # A dictionary can hold a long text once for a million rows, so an upload is unpacked slowly.
    rows_at_once = 64 if stream.limits else min(CHUNK_ROWS, 1 + CHUNK_BYTES * count // (size + 1))

    def chunks() -> Iterator[Chunk]:
        start, unpacked = 1, 0
        with stream.damage_named("Parquet", pa.ArrowException):
            for batch in file.iter_batches(rows_at_once, use_threads=False):
                rows = _plain(batch, names)
                unpacked += rows.nbytes
                stream.check_unpacked(unpacked)
                yield Chunk(rows, range(start, start + len(rows)))
                start += len(rows)

    fields = zip(names, file.schema_arrow.types, strict=True)
    schema = pa.schema([(name, _plain_type(type_)) for name, type_ in fields])
    # The metadata holds the class names of a Hugging Face data set, and pandas's index.
    schema = schema.with_metadata(file.schema_arrow.metadata or {})
    return Contents(schema, full_chunks(chunks()), unit="row", row_count=count)


def _plain_type(type_: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(type_):
        return type_.value_type
    return pa.string() if pa.types.is_string_view(type_) else type_


def _plain(batch: pa.RecordBatch, names: list[str]) -> pa.RecordBatch:
    columns = batch.columns
    arrays = [c if c.type == _plain_type(c.type) else c.cast(_plain_type(c.type)) for c in columns]
    return pa.RecordBatch.from_arrays(arrays, names)


@contextmanager
def parquet_writer(
    file: IO[bytes], schema: pa.Schema
) -> Iterator[Callable[[pa.RecordBatch], None]]:
    # Texts and probabilities do not repeat: dictionaries would take time and save no space.
    with pq.ParquetWriter(file, schema, use_dictionary=False, write_statistics=False) as writer:
        yield writer.write_batch
