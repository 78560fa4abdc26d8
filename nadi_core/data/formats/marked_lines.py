"""Lines that say more than their text: a chat's stamp, or fastText's label, stands before it."""

import re
from collections.abc import Iterator

from nadi_core.data.chunks import SAMPLE_ROWS, Contents, Row, text_chunks, text_schema
from nadi_core.data.columns import mostly, usual_role
from nadi_core.data.formats.text import Text
from nadi_core.data.layouts.chats import chat_rows, chat_style

_FASTTEXT_LINE = re.compile(r"__label__[\w-]+ ")


def read_marked_lines(text: Text) -> Contents | None:
    """Return the rows of a chat or of fastText's lines, or None for any other file."""
    stream, sample = text.stream, text.start.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    first_cells = re.split('[\t,;|"]', sample[0].strip(), maxsplit=SAMPLE_ROWS)
    if "text" in map(usual_role, first_cells) and not re.search(r"\d[:.]\d\d", sample[0]):
        return None
    if style := chat_style(text.start):
        stream.note("chat")
        format_, names, rows = "chat", ["time", "sender", "text"], chat_rows(stream, style, text)
    elif mostly(_FASTTEXT_LINE.match, sample):
        format_, names, rows = "lines", ["label", "text"], _fasttext_rows(text)
    else:
        return None
    schema = text_schema(names, originals=stream.keeps_originals)
    return Contents(format_, schema, text_chunks(schema, rows))


def _fasttext_rows(text: Text) -> Iterator[Row]:
    for number, line in enumerate(text, 1):
        label = match[0] if (match := _FASTTEXT_LINE.match(line)) else ""
        if line.strip():
            yield number, [label.strip(), line.removeprefix(label).strip()], line
        else:
            text.stream.skipped["empty_rows"] += 1
