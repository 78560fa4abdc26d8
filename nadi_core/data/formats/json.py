"""JSON and JSON Lines: one document, a document on each line, or several one after another."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count, islice
from typing import Any

import numpy as np
import pyarrow as pa

from nadi_core.data.chunks import SAMPLE_ROWS, Contents, batched
from nadi_core.data.formats.text import BYTE_ORDER_MARK, Block, Text
from nadi_core.data.formats.typed_rows import TypedRows
from nadi_core.data.layouts.plain_json import RecordFinder, by_rows, is_flat_record, items_of
from nadi_core.data.layouts.x_archive import join_long_posts
from nadi_core.data.stream import Stream
from nadi_core.support.arrow import to_json

# An archive may be a script, as in `window.YTD.tweets.part0 = [`.
_ASSIGNMENT = r"\s*(?:(?:var|let|const) +)?[A-Za-z_$][\w$.]*\s*=\s*"
_START = re.compile(
    rf'(?:{_ASSIGNMENT})?[\s[]*\{{\s*"|\s*\[\s*"[^"\n]*"\s*,\s*"|window\.YTD\.[\w.]+ = \['
)
_BETWEEN_DOCUMENTS = re.compile(rf"[\s;,{BYTE_ORDER_MARK}]*(?:{_ASSIGNMENT})?")
_LINES_SUFFIXES = (".jsonl", ".ndjson")
# Records become columns this many at a time, while they are still in the processor's cache.
_RUN = 1_000
# Some exporters leave a tweet's tabs unescaped.
_DECODER = json.JSONDecoder(strict=False)

# A document's line, the document, and its text if it has that line to itself.
_Document = tuple[int, Any, str | None]


def read_json(text: Text) -> Contents | None:
    """Return the records of JSON, or None for any other file."""
    stream, is_named_lines = text.stream, text.stream.suffix in _LINES_SUFFIXES
    if not (is_named_lines or stream.suffix == ".json" or _START.match(text.start)):
        return None
    text.longest_line = stream.limits.json_length if stream.limits else sys.maxsize // 8
    first = next(text.blocks())
    blocks = chain([first], text.blocks())
    lines = list(islice(filter(str.strip, text.lines(first)), 2))
    record = None
    if len(lines) > 1 or (lines and is_named_lines):
        # A file is JSON Lines if its first line is a whole document.
        _check_size(stream, lines[0])
        with suppress(ValueError, RecursionError):
            record = _DECODER.decode(lines[0])
    try:
        if record is None:
            rows, finder = _read_documents(text, blocks)
        else:
            rows, finder = _read_lines(text, record, first, blocks)
    except RecursionError as error:
        raise stream.error("too_deep") from error
    finder.add_notes()
    is_one_line = len(lines) == 1 and lines[0].startswith("{") and stream.suffix != ".json"
    format_ = "jsonl" if is_named_lines or is_one_line or record is not None else "json"
    return Contents(format_, *rows.finish(), text_keys=finder.text_keys)


def _read_lines(
    text: Text, record: Any, first: Block, blocks: Iterable[Block]
) -> tuple[TypedRows, RecordFinder]:
    """Read JSON Lines whose first line is `record`, a block at a time."""
    stream = text.stream
    is_flat = is_flat_record(record) and stream.columns.sheet is None
    sample = (document for _, document, _ in islice(_lines(text, first), SAMPLE_ROWS))
    finder = RecordFinder(stream, [record] if is_flat else list(sample))
    rows = TypedRows(stream, record if is_flat else {})
    if is_flat:
        finder.records(record)
    for block in islice(blocks, 1 if stream.sample_only else None):
        if not (is_flat and _add_with_arrow(rows, block, finder.text_keys)):
            _add_documents(rows, finder, _lines(text, block))
    return rows, finder


def _read_documents(text: Text, blocks: Iterable[Block]) -> tuple[TypedRows, RecordFinder]:
    """Read JSON that has to be held in memory whole."""
    stream, content = text.stream, ""
    for block in blocks:
        content += "".join(text.lines(block))
        if len(content) > text.longest_line:
            raise stream.error("long_document", limit=text.longest_line)
    documents = list(_documents(stream, content.rstrip(), 1))
    is_one_line = content.startswith("{") and content.find("\n") in (-1, len(content) - 1)
    original = content if is_one_line else None
    del content
    values = [document for _, document, _ in documents]
    if text.start.startswith("window.YTD.note_tweet."):
        values = [join_long_posts(values)]
    lone = len(values) == 1 and stream.suffix not in _LINES_SUFFIXES
    if lone:
        items, stream.unit = items_of(document := by_rows(values[0])), "record"
        values, lone = ([document], True) if items is None else (items, False)
        documents = [(1, value, original if lone else None) for value in values]
    rows, finder = TypedRows(stream, {}), RecordFinder(stream, values[:SAMPLE_ROWS], lone=lone)
    _add_documents(rows, finder, documents)
    return rows, finder


def _add_documents(rows: TypedRows, finder: RecordFinder, documents: Iterable[_Document]) -> None:
    stream, numbers = rows.stream, count(1)

    def records() -> Iterator[tuple[int, dict[str, Any], str | None]]:
        for line, document, original in documents:
            found, is_whole = finder.records(document)
            for record in found:
                if stream.keeps_originals and not (is_whole and original):
                    original = to_json(document if is_whole else record) + "\n"
                yield next(numbers) if stream.unit == "record" else line, record, original

    for run in batched(islice(records(), SAMPLE_ROWS if stream.sample_only else None), _RUN):
        rows.add_records(*zip(*run, strict=True))


def _add_with_arrow(rows: TypedRows, block: Block, text_keys: list[str]) -> bool:
    """Let Arrow parse a block, which is ten times quicker, if its lines are like those before."""
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    schema, starts = rows.schema, block.line_starts()
    initials = np.frombuffer(block.data, np.uint8)[starts[:-1]]
    if pa.json_() in schema.types or (initials != ord("{")).any():
        return False
    with suppress(ValueError):
        (batch,) = read_json(
            pa.BufferReader(block.data),
            ReadOptions(use_threads=False, block_size=len(block.data) + 1),
            ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        ).to_batches()
        batch.validate(full=True)
        if len(batch) == len(initials) and not any(batch[key].null_count for key in text_keys):
            lines = range(block.line, block.line + len(batch))
            return rows.add_batch(lines, batch, block.cut_at(starts))
    return False


def _lines(text: Text, block: Block) -> Iterator[_Document]:
    from msgspec.json import decode

    for number, line in enumerate(text.lines(block), block.line):
        if text.stream.limits:
            _check_size(text.stream, line)
        try:
            yield number, decode(line), line
        except (ValueError, RecursionError):
            # Python's parser is slower, but takes NaN and half an emoji, and says what is wrong.
            found = [each for _, each, _ in _documents(text.stream, line.rstrip(), number)]
            yield from ((number, each, None if found[1:] else line) for each in found)


def _documents(stream: Stream, content: str, line: int) -> Iterator[_Document]:
    """Parse documents that follow one another from this `line` on, or say where that fails."""
    _check_size(stream, content)
    end = counted = 0
    while (start := next(_BETWEEN_DOCUMENTS.finditer(content, end)).end()) < len(content):
        line, counted = line + content.count("\n", counted, start), start
        try:
            document, end = _DECODER.raw_decode(content, start)
        except (ValueError, RecursionError) as error:
            line += content.count("\n", start, getattr(error, "pos", start))
            cause = getattr(error, "msg", "too deep or too long").removesuffix(" at")
            raise stream.error("not_json", line, cause=cause) from error
        yield line, document, None


def _check_size(stream: Stream, content: str) -> None:
    """Refuse what would parse into very many objects, each far larger than its few characters."""
    if stream.limits and len(content) > stream.limits.json_values:
        stream.check(json_values=sum(map(content.count, ",[{")))
