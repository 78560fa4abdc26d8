"""The records in any JSON: one a line, pages of them, or a list somewhere inside one document."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from nadi_core.data.chunks import SAMPLE_ROWS, Contents, typed_contents
from nadi_core.data.columns import has_arabic, is_id, usual_role
from nadi_core.data.lines import Lines
from nadi_core.data.stream import Stream
from nadi_core.data.texts import mended
from nadi_core.support.arrow import unused_prefix

Record = dict[str, Any]
# The keys that lead from a document to its records. `_EACH` goes into every item of a list.
_Path = tuple[str, ...]
_EACH, _TOP = "*", "(top)"

# An archive may be a script, as in `window.YTD.tweets.part0 = [`.
_ASSIGNMENT = r"\s*(?:(?:var|let|const) +)?[A-Za-z_$][\w$.]*\s*=\s*"
_START = re.compile(rf'(?:{_ASSIGNMENT})?[\s[]*\{{\s*"|\s*\[\s*"[^"\n]*"\s*,\s*"')
_BETWEEN_DOCUMENTS = re.compile(rf"[\s;,]*(?:{_ASSIGNMENT})?")
# What X puts round a post has fields named `text` too.
_NOT_RECORDS = {"entities", "extended_entities", "includes", "referenced_tweets", "text_entities"}
_NOT_RECORDS |= {"retweeted_status", "quoted_status", "extended_tweet", "note_tweet", "user"}
_DEEPEST = 16
# Some exporters leave a tweet's tabs unescaped.
_DECODER = json.JSONDecoder(strict=False)


def is_json(text: Lines) -> bool:
    return text.stream.suffix in (".json", ".jsonl", ".ndjson") or bool(_START.match(text.start))


def read_json(text: Lines, most_rows: int | None) -> Contents:
    stream, documents = text.stream, _documents(text)
    first = list(islice(documents, SAMPLE_ROWS))
    alone = len(first) == 1 and stream.suffix not in (".jsonl", ".ndjson")
    if alone:
        first = [(first[0][0], _by_rows(first[0][1]))]
    else:
        first = [(line, _as_record(document)) for line, document in first]
        documents = ((line, _as_record(document)) for line, document in documents)
    levels: dict[_Path, list[Record]] = defaultdict(list)
    for _, document in first:
        _gather(document, (), levels, is_record=not alone)
    holding = _holding_texts(levels)
    path = _choose(levels, holding, stream, alone=alone)
    found = ((line, r) for line, each in chain(first, documents) for r in _records(each, path))
    numbered = enumerate((record for _, record in found), 1) if alone else found
    stream.unit = "record" if alone else "line"
    if _name(path) != _TOP:
        stream.note("records", path=_name(path))
    if others := [_name(other) for other in holding if other != path and _EACH in other]:
        stream.note("other_records", paths=", ".join(others))
    return typed_contents(stream, islice(numbered, most_rows))


def _documents(text: Lines) -> Iterator[tuple[int, Any]]:
    """Each document, with its line. Only JSON Lines is read a line at a time."""
    stream, lines, started = text.stream, iter(text), False
    text.longest = stream.limits.json_length if stream.limits else sys.maxsize // 8
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, _tidied(_DECODER.decode(line))
            except (ValueError, RecursionError):
                # The first line may open a document that the others go on with.
                parts, size = [line], len(line)
                for more in () if started else lines:
                    parts.append(more)
                    if (size := size + len(more) + 1) > text.longest:
                        raise stream.error("long_document", limit=text.longest) from None
                yield from _one_after_another("\n".join(parts).rstrip(), number, stream)
            started = True


def _one_after_another(text: str, line: int, stream: Stream) -> Iterator[tuple[int, Any]]:
    end = counted = 0
    while (start := next(_BETWEEN_DOCUMENTS.finditer(text, end)).end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            document, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line += text.count("\n", start, getattr(error, "pos", start))
            cause = getattr(error, "msg", "too deep or too long").removesuffix(" at")
            raise stream.error("not_json", line, cause=cause) from error
        yield line, _tidied(document)


def _tidied(document: Any) -> Any:
    """nadi's own output gets its input's columns on top, and X's retweets get their originals."""
    match document:
        case {"input": dict(given), "probabilities": _}:
            prefix = unused_prefix(given)
            return given | {prefix + key: v for key, v in document.items() if key != "input"}
        case {"data": list() | dict() as posts, "includes": {"tweets": list(included)}}:
            originals = {str(post.get("id")): post for post in included if isinstance(post, dict)}
            for post in posts if isinstance(posts, list) else [posts]:
                _add_original(post, originals)
        case {"referenced_tweets": _}:
            _add_original(document, {})
        case list():
            return list(map(_tidied, document))
    return document


def _add_original(post: Any, originals: dict[str, Record]) -> None:
    """X's API v2 gives a retweet's original apart, or twarc inside the reference to it."""
    match post:
        case {"referenced_tweets": [{"type": "retweeted", "id": id_} as reference, *_]}:
            post["retweeted_status"] = originals.get(str(id_), reference)


def _by_rows(document: Any) -> Any:
    """A table that pandas or a script saved column by column, as a list of records."""
    if not isinstance(document, dict) or not document:
        return document
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = list(map(str, document["columns"]))
        return [
            dict(zip(names, row, strict=False)) for row in document["data"] if type(row) is list
        ]
    columns = [dict(enumerate(c)) if isinstance(c, list) else c for c in document.values()]
    if not all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        return document
    has_strings = any(isinstance(cell, str) for column in columns for cell in column.values())
    if not has_strings or any(usual_role(str(key)) for key in islice(columns[0], SAMPLE_ROWS)):
        return document
    return [dict(zip(document, (c[key] for c in columns), strict=True)) for key in columns[0]]


def _items(node: Any) -> Iterable[Any] | None:
    """The items of a list, or of an object whose keys are ids; None for anything else."""
    if isinstance(node, list):
        return map(_as_record, node)
    if not (isinstance(node, dict) and node):
        return None
    shapes = {frozenset(v) if type(v) is dict else None for v in islice(node.values(), 9)}
    alike = len(node) > 2 and len(shapes) == 1 and None not in shapes
    if not alike and not all(map(is_id, islice(node, 9))):
        return None
    items = ((key, _as_record(item)) for key, item in node.items())
    return ({"id": key} | item if isinstance(item, dict) else item for key, item in items)


def _as_record(item: Any) -> Any:
    if isinstance(item, list) and item and not any(isinstance(c, dict | list) for c in item):
        return {f"column_{position}": cell for position, cell in enumerate(item, 1)}
    return item if isinstance(item, dict | list) else {"value": item}


def _gather(node: Any, path: _Path, levels: dict[_Path, list[Record]], *, is_record: bool) -> None:
    """Add a sample of the objects in `node` to `levels`, each under its path."""
    if len(path) > _DEEPEST:
        return
    # An item such as {"q1": ..., "q2": ...} is a record, though its keys look like ids.
    items = None if is_record and isinstance(node, dict) else _items(node)
    if items is not None:
        for item in islice(items, SAMPLE_ROWS):
            _gather(item, (*path, _EACH), levels, is_record=True)
    elif isinstance(node, dict):
        node = _plain_text(node)
        levels[path].append(node)
        for key, value in node.items():
            if isinstance(value, dict | list) and key not in _NOT_RECORDS:
                _gather(value, (*path, key), levels, is_record=False)


def _strings(records: list[Record], *, texts_only: bool) -> list[str]:
    keys = {key for record in records for key in record}
    keys = {key for key in keys if not texts_only or usual_role(key) == "text"}
    values = (record.get(key) for record in records[:SAMPLE_ROWS] for key in keys)
    return [mended(value) for value in values if isinstance(value, str)]


def _holding_texts(levels: dict[_Path, list[Record]]) -> list[_Path]:
    """The levels with a usual name for a text, or else the one that has the most Arabic."""
    named = {path: _strings(records, texts_only=True) for path, records in levels.items()}
    arabic = {
        path: sum(len(text) for text in _strings(records, texts_only=False) if has_arabic(text))
        for path, records in levels.items()
    }
    return (
        [path for path, texts in named.items() if any(map(has_arabic, texts))]
        or [path for path, texts in named.items() if len(set(texts)) > 1]
        or [path for path in sorted(arabic, key=arabic.__getitem__)[-1:] if arabic[path]]
    )


def _choose(
    levels: dict[_Path, list[Record]], holding: list[_Path], stream: Stream, *, alone: bool
) -> _Path:
    """The path of the records: the one that was asked for, or the outermost that holds texts."""
    columns = stream.columns
    # A lone document's own text is a title or a status, and its records are in a list.
    found = [path for path in holding if _EACH in path or not alone] or holding
    found = [p for p in found if not any(p != q and p[: len(q)] == q for q in found)]
    if columns.sheet is not None:
        found = [path for path in levels if _name(path) == columns.sheet][:1]
    elif not holding:
        found = [path for path in levels if _EACH in path or not alone][:1] or [()]
    if columns.text is not None and columns.sheet is None:
        *steps, key = columns.text.split(".")
        has_it = [path for path in levels if any(key in record for record in levels[path])]
        named = [path for path in has_it if [s for s in path if s != _EACH] == steps]
        # Objects below the last list stay nested: the table follows the rest of the dotted path.
        found = [path for path in found if path in (named if steps else has_it)] or (
            [_up_to_last_list(path) for path in named or ([] if steps else has_it)][:1] or found
        )
    names = list(dict.fromkeys(map(_name, [*holding, *found])))
    stream.choose("which_records", names, list(map(_name, found)))
    return found[0]


def _up_to_last_list(path: _Path) -> _Path:
    return path[: len(path) - path[::-1].index(_EACH)] if _EACH in path else ()


def _name(path: _Path) -> str:
    return ".".join(step for step in path if step != _EACH) or _TOP


def _records(node: Any, path: _Path) -> Iterator[Record]:
    """The objects at `path`. One that is wrapped in another keeps the wrapper's fields too."""
    if not path:
        yield _plain_text(node) if isinstance(node, dict) else {"value": node}
    elif path[0] == _EACH:
        for item in _items(node) or ([node] if node and isinstance(node, dict) else ()):
            yield from _records(item, path[1:])
    elif isinstance(node, dict) and _EACH in path:
        yield from _records(node.get(path[0]), path[1:])
    elif isinstance(node, dict) and isinstance(node.get(path[0]), dict):
        outer = {key: value for key, value in node.items() if key != path[0]}
        (inner,) = _records(node[path[0]], path[1:])
        yield outer | {f"{path[0]}.{k}" if k in outer else k: value for k, value in inner.items()}
    elif _EACH not in path:
        yield from _records(node, ())


def _plain_text(record: Record) -> Record:
    """Telegram saves a message that has a link or bold words as a list of pieces."""
    if not isinstance(pieces := record.get("text"), list):
        return record
    parts = [piece.get("text") if isinstance(piece, dict) else piece for piece in pieces]
    joinable = "text_entities" in record or any("type" in p for p in pieces if type(p) is dict)
    return record | {"text": "".join(map(str, parts))} if joinable else record
