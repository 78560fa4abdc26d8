"""The formats, each of which turns a file's bytes into records. The first bytes tell which."""

import re

from nadi_core.data.chunks import Contents
from nadi_core.data.messages import FileError
from nadi_core.data.stream import Stream
from nadi_core.support.limits import MAX_SHEET_ROWS

# Formats that are refused by name, as they would otherwise be read as lines of nonsense.
_UNREADABLE = {
    "PDF": rb"%PDF-",
    "RTF": rb"\{\\rtf",
    "tar": rb"(?s).{257}ustar",
    "RAR": rb"Rar!\x1a",
    "7z": rb"7z\xbc\xaf",
    "SQLite": rb"SQLite format",
    "Arrow": rb"ARROW1",
    "OpenDocument": rb"(?s)PK\x03\x04.{26}mimetype",
    "SubStation Alpha": rb"(?:\xef\xbb\xbf)?\[Script Info\]",
}
_MARKUP = re.compile(
    r"\s*(<(!doctype|!--|\?xml|html|head|body|meta|style|table|div)|MIME-Version:"
    r"|<[\w:]+( [^<>]*)?>\s*<.*</)",
    re.IGNORECASE | re.DOTALL,
)


def read_contents(stream: Stream) -> Contents:
    """Read an open stream. A format is imported on demand, as the others start faster without."""
    for name, first_bytes in _UNREADABLE.items():
        if re.match(first_bytes, stream.head):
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
    from nadi_core.data.formats import delimited, json, subtitles
    from nadi_core.data.formats.text import Text

    text, as_lines = Text(stream), stream.columns.lines
    if _MARKUP.match(text.start) and not as_lines:
        raise stream.error("markup")
    if stream.suffix in (".parquet", ".xlsx"):
        raise stream.error("not_as_named", suffix=stream.suffix)
    if json.is_json(text) and not as_lines:
        contents = json.read_json(text)
    elif subtitles.are_subtitles(text) and not as_lines:
        contents = subtitles.read_subtitles(text)
    else:
        contents = delimited.read_lines(text)
    contents.encoding, contents.preamble = text.encoding, text.mark + contents.preamble
    return contents
