"""A text file as blocks of whole lines in UTF-8, whatever its encoding and its line endings."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from nadi_core.data.stream import HEAD_BYTES, Stream
from nadi_core.support.arrays import Ints
from nadi_core.support.limits import MAX_LINE_LENGTH

BYTE_ORDER_MARK = "\ufeff"
# About a chunk of tweets.
_BLOCK_BYTES = 2_400_000
_OTHER_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "cp1256"]
# Ends between two characters of UTF-16.
_WHOLE_CHARACTERS = re.compile(rb"(?:..)*?(?=[\x00-\x7f][^\xdc-\xdf]|\Z)", re.DOTALL)
# Tweets look messier than the prose that charset-normalizer expects.
_MAX_CHAOS = 0.5


class Block(NamedTuple):
    """Whole lines in UTF-8, and the number of the first."""

    line: int
    data: bytes

    def positions(self, character: str) -> Ints:
        return np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord(character))

    def line_starts(self) -> Ints:
        """Return where each line starts, and then where the last one ends."""
        ends = self.positions("\n") + 1
        return np.concatenate([[0], ends[ends < len(self.data)], [len(self.data)]])

    def cut_at(self, offsets: Ints) -> pa.Array:
        """Return the bytes between the offsets as strings, which are not copied or checked."""
        buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


class Text:
    """A text file. `start` is its first characters, which reading does not use up."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self.longest_line, self._line = stream, MAX_LINE_LENGTH, 1
        self.encoding, start = _decoded_start(stream)
        self.mark = BYTE_ORDER_MARK * stream.head.startswith(codecs.BOM_UTF8)
        self.start = start.removeprefix(BYTE_ORDER_MARK)
        if (not self.start or self.start.isspace()) and len(stream.head) < HEAD_BYTES:
            raise stream.error("empty")
        # UTF-8 stays as bytes, as decoding it takes longer than Arrow's parsing.
        self._file: IO[Any] = stream.file
        stream.file.read(len(self.mark.encode()))
        newline = None if _is_old_mac(self.start) else "\n"
        self.start = self.start if newline else re.sub("\r\n?", "\n", self.start)
        if self.encoding != "utf_8" or newline is None:
            decoded = io.TextIOWrapper(stream.file, self.encoding, newline=newline)
            self._file = stream.enter_context(decoded)

    def __iter__(self) -> Iterator[str]:
        """Yield the lines that are left, each with its ending."""
        for block in self.blocks():
            yield from self.lines(block)

    def blocks(self, size: int | None = None) -> Iterator[Block]:
        """Read on, and give the lines that start within each `size` bytes as a block."""
        while data := self._read(_BLOCK_BYTES if size is None else size):
            block = Block(self._line, data)
            self._line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            last = data[data.rfind(b"\n", 0, -1) + 1 :]
            if len(last.decode(errors="replace")) > self.longest_line:
                line = self._line - last.count(b"\n")
                raise self.stream.error("long_line", line, limit=self.longest_line)
            yield block

    def lines(self, block: Block) -> Iterator[str]:
        try:
            yield from map(bytes.decode, io.BytesIO(block.data))
        except UnicodeDecodeError as error:
            line = block.line + block.data.count(b"\n", 0, block.data.find(error.object))
            raise self.stream.error("two_encodings", line) from error

    def trimmed(self, block: Block) -> Block:
        """If this block is the file's last, take off and count the blank lines at its end."""
        is_last = len(block.data) < _BLOCK_BYTES
        end = block.data.find(b"\n", len(block.data.rstrip())) + 1 if is_last else 0
        if 0 < end < len(block.data):
            self.stream.skipped["empty_rows"] += len(block.data[end:].splitlines())
            return Block(block.line, block.data[:end])
        return block

    def _read(self, size: int) -> bytes:
        try:
            read = self._file.read(size) + self._file.readline(4 * self.longest_line + 1)
        except UnicodeDecodeError as error:
            raise self.stream.error("not_text") from error
        return read.encode() if isinstance(read, str) else read


def _decoded_start(stream: Stream) -> tuple[str, str]:
    """Return a file's encoding and its first characters."""
    # The detector would take some valid UTF-8 for cp1256, in which any bytes are valid. The only
    # other text that passes for UTF-8 is UTF-16 of Latin and Arabic letters.
    if not {0, 6} & set(stream.head[:2]):
        with suppress(UnicodeDecodeError):
            return "utf_8", codecs.utf_8_decode(stream.head)[0]
    from charset_normalizer import from_bytes

    end = _WHOLE_CHARACTERS.match(stream.head, HEAD_BYTES - 4096)
    sample = stream.head[: end and end.end()]
    match = from_bytes(sample, cp_isolation=_OTHER_ENCODINGS, threshold=_MAX_CHAOS).best()
    if match is None:
        raise stream.error("not_text")
    if match.encoding == "cp1256":
        stream.note("cp1256")
    return match.encoding, str(match)


def _is_old_mac(start: str) -> bool:
    """Whether a lone CR ends each line. In any other file, a lone CR is part of a tweet."""
    if start.endswith("\n") or not re.match(r"[^\r\n]*\r+[^\r\n]", start):
        return False
    return 4 * (start.count("\r") - start.count("\r\n")) > start.count("\n")
