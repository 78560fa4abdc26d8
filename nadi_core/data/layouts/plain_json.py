"""Finding the records in JSON of any shape, and accounting for every text that is not one.

A record is the outermost object that has a known layout or a text. A *level* is the objects that
lie at one dotted path, such as `data.items`; lists add nothing to a path. The first documents show
which levels hold texts. Every document is then searched by itself, so a shape that first appears
late in a file is read too.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

from nadi_core.data.chunks import SAMPLE_ROWS
from nadi_core.data.columns import has_arabic, is_id, is_sentence, name_rank, usual_role
from nadi_core.data.layouts.exports import Layout, Record, layout_of, values_at
from nadi_core.data.mending import mended
from nadi_core.data.messages import listed
from nadi_core.data.stream import Stream

_TOP = "(top)"
_DEEPEST = 16
_CONTAINERS = (dict, list)
# What X puts round a post has fields named `text` too.
_SURROUNDINGS = {"entities", "extended_entities", "includes", "referenced_tweets", "user"}
_SURROUNDINGS |= {"retweeted_status", "quoted_status", "extended_tweet", "note_tweet"}
# A record, or the reason for which one is skipped.
_Found = Record | str


@dataclass
class _Level:
    """A sample of the objects at one path."""

    # The path of the nearest object above or at this one that is an item of a list, if any.
    item: str | None
    objects: list[Record] = field(default_factory=list)
    layout: Layout | None = None
    # Whether it was seen inside an object that has a text of its own, as replies are.
    is_inside_record: bool = False

    def strings(self, *, texts_only: bool) -> Iterator[str]:
        for node in self.objects:
            values = map(node.get, _text_keys(tuple(node))) if texts_only else node.values()
            yield from (mended(value) for value in values if isinstance(value, str))


class RecordFinder:
    """Finds the records of each document of a file. A `lone` document is the whole file."""

    def __init__(self, stream: Stream, sample: list[Any], *, lone: bool) -> None:
        self._stream, self._lone = stream, lone
        # What the user names is taken, whatever the layout.
        self._is_free = stream.columns.sheet is None and stream.columns.text is None
        self._levels: dict[str, _Level] = {}
        for document in sample:
            self._survey(document, _TOP, None if lone else _TOP, inside_record=False)
        self._holding = self._levels_holding_texts()
        self._chosen = self._choose()
        self._taken: dict[str, None] = {}
        self._left_out = Counter[str]()
        self.text_keys: set[str] = set()

    def records(self, document: Any) -> tuple[list[Record], bool]:
        """Return a document's records, and whether the document as a whole is the one record."""
        if type(document) is not dict and not (self._lone and type(document) is list):
            document = as_record(document)
        is_item = type(document) is dict and not self._lone
        found = (self._search_object if is_item else self._search)(document, _TOP)
        if isinstance(found, dict):
            return [found], True
        if not found and document:
            self._leave_out(document, _TOP, counted=True)
            found = ["records_without_text"] * (len(document) if type(document) is list else 1)
        records = [each for each in found if type(each) is dict]
        if len(records) < len(found):
            self._stream.skipped.update(each for each in found if isinstance(each, str))
        return records, False

    def add_notes(self) -> None:
        """Say where the records were, and which texts were not read."""
        if set(self._taken) - {_TOP}:
            self._stream.note("records", path=listed(list(self._taken)))
        if self._left_out:
            counts = [f"{path} ({count:,})" for path, count in self._left_out.most_common()]
            self._stream.note("other_records", paths=listed(counts))

    def _survey(self, node: Any, path: str, item: str | None, *, inside_record: bool) -> None:
        if path.count(".") > _DEEPEST:
            return
        # An item such as {"q1": ..., "q2": ...} is a record, though its keys look like ids.
        if (items := None if item == path and type(node) is dict else _items(node)) is not None:
            for each in islice(items, SAMPLE_ROWS):
                self._survey(each, path, path, inside_record=inside_record)
        elif isinstance(node, dict):
            if (layout := layout_of(node)) and layout.prepare:
                node = layout.prepare(node)
            level = self._levels.get(path) or self._levels.setdefault(path, _Level(item))
            level.objects += [node] * (len(level.objects) < SAMPLE_ROWS)
            level.is_inside_record |= inside_record
            is_record = layout is not None and not layout.parts
            level.layout = layout if is_record else level.layout
            inside_record |= item is not None and (is_record or _has_arabic_text(node))
            for key, value in _containers(node):
                self._survey(value, _joined(path, key), item, inside_record=inside_record)

    def _levels_holding_texts(self) -> list[str]:
        """Return the levels that have a usual name for a text, or else the most Arabic one."""
        levels = self._levels
        named = [
            path
            for path, level in levels.items()
            if level.layout or any(map(has_arabic, level.strings(texts_only=True)))
        ] or [path for path in levels if len(set(levels[path].strings(texts_only=True))) > 1]
        arabic = {
            path: sum(map(len, filter(has_arabic, levels[path].strings(texts_only=False))))
            for path in (() if named else levels)
        }
        return named or [p for p in sorted(arabic, key=arabic.__getitem__)[-1:] if arabic[p]]

    def _choose(self) -> list[str]:
        """Return the levels of the records: those asked for, or the outermost that hold texts."""
        levels, columns = self._levels, self._stream.columns
        # A lone document's own text is a title or a status, and its records are in a list.
        found = [path for path in self._holding if levels[path].item] or self._holding
        found = [path for path in found if not levels[path].is_inside_record] or found
        found = found or [path for path in levels if levels[path].item][:1] or [_TOP]
        if columns.sheet is not None:
            names = [path for path in levels if path in self._holding or path == columns.sheet]
            return [self._stream.choose("which_records", names or found, ())]
        if columns.text is not None:
            parent, _, key = columns.text.rpartition(".")
            having = [p for p in levels if any(key in node for node in levels[p].objects)]
            having = [path for path in having if parent in ("", path)]
            # Objects below the last list stay nested, and the table follows the rest of the path.
            asked = [levels[path].item or _TOP for path in having[:1]]
            found = [path for path in found if path in having] or asked or found
        if len(found) == 1:
            self._stream.choose("which_records", list(dict.fromkeys(self._holding + found)), found)
        return found

    def _search(self, node: Any, path: str) -> Record | list[_Found]:
        """Return the records in `node`: a list of them, or the one that it is or wraps."""
        if (items := node if type(node) is list else _items(node)) is not None:
            return self._search_items(items, path)
        return self._search_object(node, path) if type(node) is dict else []

    def _search_items(self, items: Iterable[Any], path: str) -> list[_Found]:
        found: list[_Found] = []
        others = []
        for item in items:
            is_object = type(item) is dict or type(item := as_record(item)) is dict
            inner = self._search_object(item, path) if is_object else self._search(item, path)
            if isinstance(inner, dict):
                found.append(inner)
            elif inner:
                found += inner
            else:
                others.append(item)
        if found and others:
            self._leave_out(others, path, counted=True)
            found += ["records_without_text"] * len(others)
        return found

    def _search_object(self, node: Record, path: str) -> Record | list[_Found]:
        if layout := layout_of(node):
            node = layout.prepare(node) if layout.prepare else node
            if layout.parts and self._stream.columns.sheet is None:
                return self._search_parts(node, path, layout)
        if path in self._chosen:
            for key in _text_keys(tuple(node)):
                if type(node[key]) not in _CONTAINERS:
                    return self._take(node, path, layout)
        is_wanted = path in self._chosen or (self._is_free and path not in self._holding)
        if is_wanted and (layout or _has_arabic_text(node)):
            return self._take(node, path, layout)
        if (inner := self._search_below(node, path)) != []:
            return inner
        if path not in self._chosen:
            return []
        # A record with no text shows no sign of its layout, so it has that of its neighbours.
        return self._take(node, path, self._levels[path].layout if path in self._levels else None)

    def _search_parts(self, node: Record, path: str, layout: Layout) -> list[_Found]:
        parts = ((_joined(path, p), values_at(node, p.split("."))) for p in layout.parts.split())
        return [each for at, items in parts for each in self._search_items(items, at)]

    def _search_below(self, node: Record, path: str) -> Record | list[_Found]:
        """Return the records under one of an object's keys. If several have some, ask which."""
        below = []
        for key, value in _containers(node) if path.count(".") < _DEEPEST else ():
            if (inner := self._search(value, _joined(path, key))) != []:
                below.append((key, inner))
        if len(below) > 1:
            choices = list(dict.fromkeys([*self._holding, *self._taken]))
            raise self._stream.error("which_records", option="sheet", choices=choices)
        if not below:
            return []
        ((key, inner),), outer = below, node.copy()
        del outer[key]
        if outer:
            self._leave_out(outer, path, counted=isinstance(inner, list))
        if isinstance(inner, list):
            return inner
        # A record that is wrapped in another object keeps the wrapper's fields too.
        return outer | {f"{key}.{k}" if k in outer else k: value for k, value in inner.items()}

    def _take(self, node: Record, path: str, layout: Layout | None) -> Record | list[_Found]:
        self._taken[path] = None
        if layout is None:
            for key in _text_keys(tuple(node)):
                if type(node[key]) is str:
                    self.text_keys.add(key)
                    break
            if _has_list_of_objects(node):
                self._leave_out(node, path, counted=False)
            return node
        for inner in layout.left_out.split():
            if count := sum(1 for _ in values_at(node, inner.split("."))):
                self._left_out[_joined(path, inner)] += count
        return ["notices"] if layout.is_notice and layout.is_notice(node) else node

    def _leave_out(self, node: Any, path: str, *, counted: bool) -> None:
        """Count the Arabic texts in `node`. Unless `counted`, only those in its lists count."""
        if isinstance(node, list):
            for item in node:
                if isinstance(item, dict | list):
                    self._leave_out(item, path, counted=True)
        elif isinstance(node, dict) and path.count(".") < _DEEPEST:
            if counted and _has_arabic_text(node):
                self._left_out[path] += 1
            elif counted:
                keys = (k for k, v in node.items() if type(v) is str and is_sentence(mended(v)))
                self._left_out.update(_joined(path, key) for key in keys)
            for key, value in _containers(node):
                self._leave_out(value, _joined(path, key), counted=counted)


def _joined(path: str, key: str) -> str:
    return key if path == _TOP else f"{path}.{key}"


def _has_list_of_objects(node: Record) -> bool:
    for value in node.values():
        if type(value) is list and value and type(value[0]) is dict:
            return True
        if type(value) is dict and _has_list_of_objects(value):
            return True
    return False


def _containers(node: Record) -> list[tuple[str, Any]]:
    return [(k, v) for k, v in node.items() if type(v) in _CONTAINERS and k not in _SURROUNDINGS]


@lru_cache(maxsize=256)
def _text_keys(keys: tuple[str, ...]) -> list[str]:
    return sorted((key for key in keys if usual_role(key) == "text"), key=name_rank)


def _has_arabic_text(node: Record) -> bool:
    for key in _text_keys(tuple(node)):
        if type(text := node[key]) is str and (has_arabic(text) or has_arabic(mended(text))):
            return True
    return False


def _items(node: Any) -> Iterable[Any] | None:
    """Return the items of a list, or of an object whose keys are ids; None for anything else."""
    if isinstance(node, list):
        return map(as_record, node)
    if not (isinstance(node, dict) and node):
        return None
    shapes = {frozenset(v) if type(v) is dict else None for v in islice(node.values(), 9)}
    are_alike = len(node) > 2 and len(shapes) == 1 and None not in shapes
    if not are_alike and not all(map(is_id, islice(node, 9))):
        return None
    items = ((key, as_record(item)) for key, item in node.items())
    return ({"id": key} | item if isinstance(item, dict) else item for key, item in items)


def as_record(item: Any) -> Any:
    """Give a plain value, or a list of plain values, the keys that a record needs."""
    if type(item) is list and item and not any(type(cell) in _CONTAINERS for cell in item):
        return {f"column_{position}": cell for position, cell in enumerate(item, 1)}
    return item if type(item) in _CONTAINERS else {"value": item}


def by_rows(document: Any) -> Any:
    """Turn a table that pandas or a script saved column by column into a list of records."""
    match document:
        case {"columns": list(names), "data": list(rows)}:
            rows = [row if isinstance(row, list) else [row] for row in rows]
            return [dict(zip(map(str, names), row, strict=False)) for row in rows]
        case dict() if document:
            columns = [dict(enumerate(c)) if type(c) is list else c for c in document.values()]
        case _:
            return document
    if not all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        return document
    has_strings = any(isinstance(cell, str) for column in columns for cell in column.values())
    if not has_strings or any(usual_role(str(key)) for key in islice(columns[0], SAMPLE_ROWS)):
        return document
    return [dict(zip(document, (c[key] for c in columns), strict=True)) for key in columns[0]]
