"""Texts as users hold them, in lists, data frames or Arrow, and as the tokeniser reads them."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, overload

import numpy as np
import pyarrow as pa

from nadi_core.errors import InputError
from nadi_core.support.arrays import Ints

# What `Texts.of` takes: a string, an empty cell, an iterable of those, or a column of a data frame.
TextsLike = str | None | float | Iterable[Any]


class Texts(Sequence[str]):
    """Strings held as UTF-8: text `i` is `utf8[offsets[i]:offsets[i + 1]]`.

    That is Arrow's layout, so an Arrow column is read without making a Python string of each text.
    """

    def __init__(self, utf8: Ints, offsets: Ints) -> None:
        self.utf8, self.offsets = utf8, offsets

    @classmethod
    def of(cls, texts: TextsLike) -> "Texts":
        """Take one text or many. An empty cell (None, NaN or `pandas.NA`) is an empty text."""
        if isinstance(texts, Texts):
            return texts
        if isinstance(texts, str | bytes):
            return cls._of_strings([texts])
        if isinstance(texts, list | tuple):
            return cls._of_strings(texts)
        if isinstance(texts, Mapping) or hasattr(texts, "columns"):
            raise InputError("These texts are a whole table. Pass its column of text alone.")
        if not isinstance(texts, Iterable):
            return cls._of_strings([texts])
        column = _as_arrow(texts)
        return cls._of_strings(list(texts)) if column is None else cls._of_arrow(column)

    @classmethod
    def _of_strings(cls, texts: Sequence[Any]) -> "Texts":
        try:
            encoded = list(map(str.encode, texts))
        except (TypeError, UnicodeEncodeError):
            encoded = [_encode(text, row) for row, text in enumerate(texts)]
        offsets = np.zeros(len(texts) + 1, np.int64)
        np.fromiter(map(len, encoded), np.int64, len(texts)).cumsum(out=offsets[1:])
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets)

    @classmethod
    def _of_arrow(cls, column: pa.Array) -> "Texts":
        if column.type not in (pa.string(), pa.large_string()):
            column = column.cast(pa.large_string())
        if column.null_count:
            column = column.fill_null(pa.scalar("", column.type))
        _, offsets, data = column.buffers()
        width = np.int32 if column.type == pa.string() else np.int64
        own = np.frombuffer(offsets, width)[column.offset : column.offset + len(column) + 1]
        utf8 = np.frombuffer(data or b"", np.uint8)
        # Numba compiles once more for an array that may be written to.
        utf8.flags.writeable = False
        return cls(utf8, own.astype(np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> "Texts": ...
    def __getitem__(self, row: int | slice) -> "str | Texts":
        rows = range(len(self))[row]
        if isinstance(rows, range):
            return Texts(self.utf8, self.offsets[rows.start : rows.start + len(rows) + 1])
        return str(self.utf8.data[self.offsets[rows] : self.offsets[rows + 1]], "utf-8", "replace")

    def __iter__(self) -> Iterator[str]:
        return iter(self.strings(np.arange(len(self))))

    def strings(self, rows: Ints) -> list[str]:
        """Return the texts at these positions."""
        data, starts, ends = self.utf8.data, self.offsets[rows], self.offsets[rows + 1]
        bounds = zip(starts.tolist(), ends.tolist(), strict=True)
        return [str(data[start:end], "utf-8", "replace") for start, end in bounds]

    @property
    def sizes(self) -> Ints:
        """Each text's length in bytes."""
        return self.offsets[1:] - self.offsets[:-1]

    def split(self, size: int) -> Iterator["Texts"]:
        """Yield runs of texts of about `size` bytes. There is always one."""
        if self.offsets[-1] - self.offsets[0] <= size:
            yield self
            return
        cuts = np.flatnonzero(np.diff((self.offsets[:-1] - self.offsets[0]) // size)) + 1
        for first, last in pairwise([0, *cuts.tolist(), len(self)]):
            yield self[first:last]

    def character_offsets(self, row: int, byte_offsets: Ints) -> list[int]:
        """Turn offsets in the bytes of one text into offsets in its characters."""
        text = self.utf8[self.offsets[row] : self.offsets[row + 1]]
        character_starts = np.flatnonzero(text & 0xC0 != 0x80)
        return list(np.searchsorted(character_starts, byte_offsets).tolist())


def _as_arrow(texts: Any) -> pa.Array | None:
    """Return an Arrow, Polars or pandas column of strings as one array, and otherwise None."""
    if hasattr(texts, "to_arrow"):
        texts = texts.to_arrow()
    elif hasattr(getattr(texts, "array", None), "__arrow_array__"):
        texts = texts.array.__arrow_array__()
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    if not isinstance(texts, pa.Array):
        return None
    kind = texts.type.value_type if pa.types.is_dictionary(texts.type) else texts.type
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return texts
    if texts.null_count < len(texts):
        raise InputError(f"The texts are of type {kind}, not strings.")
    return pa.nulls(len(texts), pa.string())


def _encode(text: object, row: int) -> bytes:
    if isinstance(text, str):
        # Half of a surrogate pair, as left by a cut emoji, becomes "?".
        return text.encode("utf-8", "replace")
    missing = getattr(sys.modules.get("pandas"), "NA", None)
    is_nan = isinstance(text, float | np.floating) and np.isnan(text)
    if text is None or text is missing or is_nan:
        return b""
    raise InputError(f"Text {row + 1} is of type {type(text).__name__}, not a string.")
