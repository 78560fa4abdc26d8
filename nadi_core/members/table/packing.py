"""A large matrix of bytes as compressed Arrow files, each small enough for a plain upload."""

from itertools import count, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa

from nadi_core.support.arrays import Ints
from nadi_core.support.arrow import numbers

# Hugging Face takes files of up to 10 MB without large-file storage.
_BYTES_A_FILE = 9_600_000
# Reading a few rows at a time keeps the unpacked columns in the processor's cache.
_ROWS_A_BATCH = 32_768
_COMPRESSION_LEVEL = 12


def save_packed(folder: Path, name: str, matrix: Ints) -> None:
    """Write `NAME-0.arrow` and so on. Each column is compressed apart, as its bytes are alike."""
    table = pa.table({str(number): numbers(column) for number, column in enumerate(matrix.T)})
    options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", _COMPRESSION_LEVEL))
    size = _BYTES_A_FILE // matrix.shape[1]
    for part, first in enumerate(range(0, max(len(table), 1), size)):
        with pa.ipc.new_file(
            str(folder / f"{name}-{part}.arrow"), table.schema, options=options
        ) as file:
            file.write_table(table.slice(first, size), _ROWS_A_BATCH)


def load_packed(folder: Path, name: str) -> Ints:
    """Read a matrix into memory. Nothing stays mapped, so that Windows can replace its files."""
    blocks, options = [], pa.ipc.IpcReadOptions(use_threads=False)
    for path in takewhile(Path.exists, (folder / f"{name}-{part}.arrow" for part in count())):
        # Given a file, Arrow would start threads, and the app's workers are forked after this.
        reader = pa.ipc.open_file(path.read_bytes(), options=options)
        blocks.append(np.zeros((0, len(reader.schema)), np.int8))
        for batch in map(reader.get_batch, range(reader.num_record_batches)):
            blocks.append(np.stack([np.from_dlpack(column) for column in batch.columns]).T)
    # Each block lies in memory column by column, and the matrix must lie row by row.
    matrix = np.empty((sum(map(len, blocks)), blocks[0].shape[1]), np.int8)
    return np.concatenate(blocks, out=matrix)
