"""Parquet, which is read a few rows at a time however large its row groups are."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from nadi_core.data.chunks import CHUNK_BYTES, ORIGINAL, Chunk, Contents, distinct_names
from nadi_core.data.stream import Stream

# Parquet stores a repeated value once, so a file's size does not bound the size of its rows.
_MAX_ROWS_AT_ONCE = 1024
_MAX_UPLOADED_ROWS_AT_ONCE = 64


def read_parquet(stream: Stream) -> Contents:
    with stream.damage_named("Parquet"):
        # Buffering keeps a huge row group from being read whole.
        file = pq.ParquetFile(stream.seekable(), buffer_size=1 << 20, pre_buffer=False)
    count, stored = file.metadata.num_rows, file.schema_arrow
    stream.unit, stream.row_count = "row", count
    size = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
    stream.check(unpacked_bytes=size)
    fields = list(zip(distinct_names(stored.names), map(_decoded_type, stored.types), strict=True))
    # Not every release of Arrow can filter views of strings.
    as_stored = [f.with_type(pa.string()) if f.type == pa.string_view() else f for f in stored]
    fields += [(ORIGINAL, pa.struct(as_stored))] * stream.keeps_originals
    # The metadata holds the class names of a Hugging Face data set, and pandas's index.
    schema = pa.schema(fields, stored.metadata)

    def chunks() -> Iterator[Chunk]:
        start, unpacked = 1, 0
        with stream.damage_named("Parquet"):
            for batch in file.iter_batches(_rows_at_once(stream, file, size), use_threads=False):
                originals = [batch.to_struct_array()] if stream.keeps_originals else []
                rows = pa.record_batch([*batch.columns, *originals], schema=schema)
                stream.check(unpacked_bytes=(unpacked := unpacked + batch.get_total_buffer_size()))
                yield Chunk(rows, range(start, start + len(rows)))
                start += len(rows)

    return Contents("parquet", schema, chunks())


def _rows_at_once(stream: Stream, file: pq.ParquetFile, size: int) -> int:
    """Return how many rows fit a chunk, going by the average row and by the first ones."""
    most = _MAX_UPLOADED_ROWS_AT_ONCE if stream.limits else _MAX_ROWS_AT_ONCE
    count = file.metadata.num_rows
    if size * min(most, count) < CHUNK_BYTES:
        return most
    first = next(file.iter_batches(8, use_threads=False))
    return int(min(most, 1 + CHUNK_BYTES // max(size // count, first.nbytes // len(first), 1)))


def _decoded_type(type_: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(type_):
        return type_.value_type
    return pa.string() if pa.types.is_string_view(type_) else type_
