"""A text file's lines, in UTF-8 or as strings, whatever its encoding and its line endings."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from charset_normalizer import from_bytes

from nadi_core.data.stream import HEAD_BYTES, Stream
from nadi_core.support.limits import MAX_LINE_LENGTH

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1256"]
# Ends between two characters, in UTF-8 and in UTF-16 alike.
_WHOLE_CHARACTERS = re.compile(rb"(?:..)*?(?=[\x00-\x7f][^\xdc-\xdf]|\Z)", re.DOTALL)
# Tweets look messier than the prose that charset-normalizer expects.
_MOST_CHAOS = 0.5
_BYTE_ORDER_MARK = "\ufeff".encode()


class Block(NamedTuple):
    """Whole lines in UTF-8, and the number of the first."""

    line: int
    data: bytes


class Lines:
    """`start` is the first of the text, which reading does not use up. No line has its LF."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self.longest, self._number = stream, MAX_LINE_LENGTH, 1
        end = _WHOLE_CHARACTERS.match(stream.head, HEAD_BYTES - 4096)
        sample = stream.head[: end and end.end()]
        # Beyond ASCII, nothing is valid UTF-8 by chance, however messy it looks.
        is_utf8 = not sample.isascii() and sample.decode(errors="ignore").encode() == sample
        encodings = ["utf_8"] if is_utf8 else _ENCODINGS
        match = from_bytes(sample, cp_isolation=encodings, threshold=_MOST_CHAOS).best()
        if match is None:
            raise stream.error("not_text")
        if match.encoding == "cp1256":
            # Any bytes are valid in it, so it is the one encoding that can be a wrong guess.
            stream.note("cp1256")
        self.start = str(match)
        # UTF-8 stays as bytes, as decoding it takes longer than Arrow's parsing.
        self._file: IO[Any] = stream.file
        if _is_old_mac(self.start):
            self._file = io.TextIOWrapper(stream.file, match.encoding)
        elif match.encoding != "utf_8":
            self._file = io.TextIOWrapper(stream.file, match.encoding, newline="\n")

    def __iter__(self) -> Iterator[str]:
        while (block := self.read(HEAD_BYTES)).data:
            yield from self.decoded(block)

    def one(self) -> list[str]:
        """The next line, or none at the end."""
        return self.decoded(self.read(0))

    def read(self, size: int) -> Block:
        """The lines that start within the next `size` bytes."""
        try:
            read = self._file.read(size) + self._file.readline(4 * self.longest + 1)
        except UnicodeDecodeError as error:
            raise self.stream.error("not_text") from error
        data = read.encode() if isinstance(read, str) else read
        # Files that were joined with `cat` have a mark at the start of each part.
        data = data.removeprefix(_BYTE_ORDER_MARK).replace(b"\n" + _BYTE_ORDER_MARK, b"\n")
        first, self._number = self._number, self._number + data.count(b"\n")
        last = data[data.rfind(b"\n", 0, -1) + 1 :]
        if len(last) > self.longest and len(last.decode(errors="replace")) > self.longest:
            line = self._number - last.count(b"\n")
            raise self.stream.error("long_line", line, limit=self.longest)
        return Block(first, data)

    def decoded(self, block: Block) -> list[str]:
        try:
            return block.data.decode().removesuffix("\n").split("\n") if block.data else []
        except UnicodeDecodeError as error:
            line = block.line + block.data.count(b"\n", 0, error.start)
            raise self.stream.error("two_encodings", line) from error


def _is_old_mac(start: str) -> bool:
    """Whether a lone CR ends each line. Anywhere else, it is part of a tweet."""
    many = 4 * (start.count("\r") - start.count("\r\n")) > start.count("\n")
    return many and bool(re.match(r"[^\r\n]*\r+[^\r\n]", start)) and not start.endswith("\n")
