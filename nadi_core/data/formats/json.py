"""JSON and JSON Lines: one document, a document on each line, or several one after another."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nadi_core.data.chunks import CHUNK_ROWS, SAMPLE_ROWS, Contents, batched
from nadi_core.data.columns import name_rank
from nadi_core.data.formats.text import BYTE_ORDER_MARK, Block, Text
from nadi_core.data.formats.typed_rows import TypedRows
from nadi_core.data.layouts.exports import layout_of
from nadi_core.data.layouts.plain_json import RecordFinder, as_record, by_rows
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
# Some exporters leave a tweet's tabs unescaped.
_DECODER = json.JSONDecoder(strict=False)

# A document's line, the document, and its text if it has that line to itself.
_Document = tuple[int, Any, str | None]


def is_json(text: Text) -> bool:
    return text.stream.suffix in (".json", *_LINES_SUFFIXES) or bool(_START.match(text.start))


def read_json(text: Text) -> Contents:
    try:
        return _read_records(text)
    except RecursionError as error:
        raise text.stream.error("too_deep") from error


def _read_records(text: Text) -> Contents:
    stream = text.stream
    text.longest_line = stream.limits.json_length if stream.limits else sys.maxsize // 8
    rows, finder, format_, is_flat = _start_with_arrow(text) or _start_with_sample(text)
    for block in () if stream.sample_only else text.blocks():
        if not (is_flat and _add_flat_lines(rows, block, finder.text_keys)):
            _add_documents(rows, finder, _documents(stream, text.lines(block), block.line))
    finder.add_notes()
    text_keys = sorted(finder.text_keys, key=lambda key: (name_rank(key), key))
    return Contents(format_, *rows.finish(), text_keys=text_keys)


class _Start(NamedTuple):
    """A file's first rows, and what they show about the rest."""

    rows: TypedRows
    finder: RecordFinder
    format: str
    # Whether its lines are records of plain values, which Arrow can parse.
    is_flat: bool


def _start_with_arrow(text: Text) -> _Start | None:
    """Read the first block at once if all its lines are flat records like the first of them."""
    stream, (line, _, rest) = text.stream, text.start.partition("\n")
    try:
        record: Any = _whole_document(line) if rest.startswith("{") else None
    except ValueError:
        return None
    if not _is_flat(record) or stream.columns.sheet is not None or stream.sheets:
        return None
    finder, rows = RecordFinder(stream, [record], lone=False), TypedRows(stream, record)
    finder.records(record)
    block = next(text.blocks())
    if finder.text_keys and _add_flat_lines(rows, block, finder.text_keys):
        return _Start(rows, finder, "jsonl", is_flat=True)
    text.put_back(block)
    stream.sheets, stream.sheet = (), None
    return None


def _start_with_sample(text: Text) -> _Start:
    stream = text.stream
    documents = _documents(stream, text.first_lines(), 1, rest=text)
    if text.start.startswith("window.YTD.note_tweet."):
        posts = join_long_posts([document for _, document, _ in documents])
        documents = iter([(1, list(chain.from_iterable(posts)), None)])
    first = list(islice(documents, SAMPLE_ROWS))
    if lone := len(first) == 1 and stream.suffix not in _LINES_SUFFIXES:
        first, stream.unit = [(1, by_rows(first[0][1]), None)], "record"
    sample = [document if lone else as_record(document) for _, document, _ in first]
    finder, rows = RecordFinder(stream, sample, lone=lone), TypedRows(stream)
    _add_documents(rows, finder, chain(first, documents))
    is_lines = stream.suffix in _LINES_SUFFIXES or all(original for _, _, original in first)
    is_flat = all(map(_is_flat, sample)) and len(finder.text_keys) < 2
    return _Start(rows, finder, "jsonl" if is_lines else "json", is_flat)


def _add_documents(rows: TypedRows, finder: RecordFinder, documents: Iterable[_Document]) -> None:
    stream = rows.stream
    found = _records(finder, documents, stream.keeps_originals)
    for run in batched(islice(found, SAMPLE_ROWS if stream.sample_only else None), CHUNK_ROWS):
        lines, records, originals = zip(*run, strict=True)
        numbers = range(len(rows) + 1, len(rows) + len(run) + 1)
        places = numbers if stream.unit == "record" else lines
        rows.add_records(records, places, originals if stream.keeps_originals else ())


def _records(
    finder: RecordFinder, documents: Iterable[_Document], with_originals: bool
) -> Iterator[tuple[int, dict[str, Any], Any]]:
    for line, document, original in documents:
        records, is_whole = finder.records(document)
        for record in records:
            if with_originals and not (is_whole and original):
                original = to_json(document if is_whole else record) + "\n"
            yield line, record, original


def _documents(
    stream: Stream, lines: list[str], first_number: int, rest: Text | None = None
) -> Iterator[_Document]:
    """Parse lines. If the first is no whole document, it goes on through the `rest` of the file."""
    for position, line in enumerate(lines):
        if line.isspace():
            continue
        if stream.limits:
            _check_size(stream, line)
        try:
            yield first_number + position, _whole_document(line), line
        except (ValueError, RecursionError):
            if rest is None:
                yield from _concatenated_documents(stream, line.rstrip(), first_number + position)
                continue
            parts = ["".join(lines[position:])]
            for block in rest.blocks():
                parts.append("".join(rest.lines(block)))
                if sum(map(len, parts)) > rest.longest_line:
                    raise stream.error("long_document", limit=rest.longest_line) from None
            _check_size(stream, whole := "".join(parts).rstrip())
            del parts
            yield from _concatenated_documents(stream, whole, first_number + position)
            return
        rest = None


def _whole_document(line: str) -> Any:
    document, end = _DECODER.raw_decode(line.lstrip())
    if end < len(line.strip()):
        raise ValueError("Something follows the document.")
    return document


def _check_size(stream: Stream, text: str) -> None:
    """Refuse what would parse into very many objects, each far larger than its few characters."""
    if stream.limits and len(text) > stream.limits.json_values:
        stream.check(json_values=sum(map(text.count, ",[{")))


def _concatenated_documents(stream: Stream, text: str, line: int) -> Iterator[_Document]:
    end = counted = 0
    while (start := next(_BETWEEN_DOCUMENTS.finditer(text, end)).end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            document, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line += text.count("\n", start, getattr(error, "pos", start))
            cause = getattr(error, "msg", "too deep or too long").removesuffix(" at")
            raise stream.error("not_json", line, cause=cause) from error
        yield line, document, None


def _is_flat(document: Any) -> bool:
    """Whether a document is a record of plain values that is taken just as it is."""
    if type(document) is not dict or {dict, list} & set(map(type, document.values())):
        return False
    layout = layout_of(document)
    return layout is None or layout.is_notice is None


def _add_flat_lines(rows: TypedRows, block: Block, text_keys: set[str]) -> bool:
    """Let Arrow parse a block, which is ten times quicker, if its lines are like those before."""
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    schema, starts = rows.schema, block.line_starts()
    initials = np.frombuffer(block.data, np.uint8)[starts[:-1]]
    if pa.json_() in schema.types or (initials != ord("{")).any():
        return False
    try:
        (batch,) = read_json(
            pa.BufferReader(block.data),
            ReadOptions(use_threads=False, block_size=len(block.data) + 1),
            ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        ).to_batches()
        batch.validate(full=True)
    except ValueError:
        return False
    if len(batch) != len(starts) - 1 or any(batch[key].null_count for key in text_keys):
        return False
    return rows.add_batch(batch, range(block.line, block.line + len(batch)), block.cut_at(starts))
