"""The formats, each of which turns a file's bytes into records. The first bytes tell which."""

import re
from typing import Any

from nadi_core.data.chunks import Contents
from nadi_core.data.formats.delimited import read_delimited
from nadi_core.data.formats.json import read_json
from nadi_core.data.formats.marked_lines import read_marked_lines
from nadi_core.data.formats.subtitles import read_subtitles
from nadi_core.data.formats.text import Text
from nadi_core.data.messages import FileError
from nadi_core.data.stream import Stream
from nadi_core.support.limits import MAX_SHEET_ROWS

# Formats that are refused by name, as they would otherwise be read as lines of nonsense. Each is
# known by the bytes at a position.
_UNREADABLE: dict[str, tuple[int, Any]] = {
    "PDF": (0, b"%PDF-"),
    "RTF": (0, rb"{\rtf"),
    "tar": (257, b"ustar"),
    "RAR": (0, b"Rar!\x1a"),
    "7z": (0, b"7z\xbc\xaf"),
    "SQLite": (0, b"SQLite format"),
    "Arrow": (0, b"ARROW1"),
    "OpenDocument": (30, b"mimetypeapplication/"),
    "SubStation Alpha": (0, (b"[Script Info]", b"\xef\xbb\xbf[Script Info]")),
}
_MARKUP = re.compile(
    r"\s*(<(!doctype|!--|\?xml|html|head|body|meta|style|table|div)|MIME-Version:"
    r"|<[\w:]+( [^<>]*)?>\s*<.*</)",
    re.IGNORECASE | re.DOTALL,
)


def read_contents(stream: Stream) -> Contents:
    """Read an open stream. The libraries of Parquet and XLSX are imported only if needed."""
    for name, (position, sign) in _UNREADABLE.items():
        if stream.head.startswith(sign, position):
            raise stream.error("other_format", format=name)
    if stream.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise stream.error("old_workbook")
    if stream.head.startswith(b"PAR1"):
        from nadi_core.data.formats.parquet import read_parquet

        return read_parquet(stream)
    if stream.head.startswith(b"PK\3\4"):
        from nadi_core.data.formats.xlsx import read_xlsx

        return read_xlsx(stream)
    return _read_text(stream)


def check_fits_sheet(rows: int) -> None:
    if rows >= MAX_SHEET_ROWS:
        raise FileError("sheet_full", limit=MAX_SHEET_ROWS - 1)


def _read_text(stream: Stream) -> Contents:
    text = Text(stream)
    if _MARKUP.match(text.start) and not stream.columns.lines:
        raise stream.error("markup")
    if stream.suffix in (".parquet", ".xlsx"):
        raise stream.error("not_as_named", suffix=stream.suffix)
    readers = () if stream.columns.lines else (read_json, read_subtitles, read_marked_lines)
    contents = next(filter(None, (read(text) for read in readers)), None) or read_delimited(text)
    contents.encoding, contents.preamble = text.encoding, text.mark + contents.preamble
    return contents
