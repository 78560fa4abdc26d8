"""Reading Parquet."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from nadi_core.data.chunks import CHUNK_BYTES, CHUNK_ROWS, Chunk, Contents, distinct_names
from nadi_core.data.stream import Stream


def read_parquet(stream: Stream) -> Contents:
    with stream.damage_named("Parquet", pa.ArrowException):
        # Buffering keeps a huge row group from being read whole.
        file = pq.ParquetFile(stream.seekable(), buffer_size=1 << 20, pre_buffer=False)
    count, stored = file.metadata.num_rows, file.schema_arrow
    stream.unit, stream.row_count = "row", count
    size = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
    stream.check(unpacked_bytes=size)
    fields = zip(distinct_names(stored.names), map(_plain, stored.types), strict=True)
    # The metadata holds the class names of a Hugging Face data set, and pandas's index.
    schema = pa.schema(list(fields), stored.metadata)
    # A dictionary can hold a long text once for a million rows, so an upload is unpacked slowly.
    rows_at_once = 64 if stream.limits else min(CHUNK_ROWS, 1 + CHUNK_BYTES * count // (size + 1))

    def chunks() -> Iterator[Chunk]:
        start, unpacked = 1, 0
        with stream.damage_named("Parquet", pa.ArrowException):
            for batch in file.iter_batches(rows_at_once, use_threads=False):
                rows = pa.record_batch(batch.columns, schema=schema)
                stream.check(unpacked_bytes=(unpacked := unpacked + rows.nbytes))
                yield Chunk(rows, range(start, start + len(rows)))
                start += len(rows)

    return schema, chunks()


def _plain(type_: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(type_):
        return type_.value_type
    return pa.string() if pa.types.is_string_view(type_) else type_
