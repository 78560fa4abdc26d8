"""Finding the records in JSON of any shape, and counting the texts that are not in one.

A record is the outermost object that has a known layout or an Arabic text. Objects are known by
their dotted path, such as `data.items`, to which lists add nothing. The first documents show at
which paths the records are, and any other object at such a path is a record too.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice, product
from typing import Any

from nadi_core.data.chunks import SAMPLE_ROWS
from nadi_core.data.columns import has_arabic, is_id, is_sentence, usual_names, usual_role
from nadi_core.data.layouts.exports import Layout, Record, layout_of, values_at
from nadi_core.data.mending import mended
from nadi_core.data.messages import listed
from nadi_core.data.stream import Stream

_TOP = "(top)"
_CONTAINERS = {dict, list}
# What X puts round a post has fields named `text` too.
_SURROUNDINGS = {"entities", "extended_entities", "includes", "referenced_tweets", "user"}
_SURROUNDINGS |= {"retweeted_status", "quoted_status", "extended_tweet", "note_tweet"}
# Tells whether an object, at a path and with a layout, is a record.
_Test = Callable[[Record, str, Layout | None], object]
# A record's path, the record, its layout, and whether it lies in a list.
_Found = tuple[str, Record, Layout | None, bool]


class RecordFinder:
    """Finds the records of a file's documents, of which `sample` is the first few."""

    def __init__(self, stream: Stream, sample: list[Any], *, lone: bool = False) -> None:
        """A `lone` document is a whole file. Its own text is a title, if its lists have texts."""
        self._stream, self._asked, self._sample, self._lone = stream, stream.columns, sample, lone
        # While the sample is surveyed, only the start of each list is looked at.
        self._most_items: int | None = SAMPLE_ROWS
        self._has_parts = False
        # How many texts are left out at each path, and which of those paths have whole posts.
        self._left_out, self._other_posts = Counter[str](), dict[str, None]()
        self._taken, self._keys = dict[str, None](), dict[str, None]()
        # The layout of the records at each of their paths.
        self._layouts: dict[str, Layout | None] = {}
        found = self._survey(_is_post, _has_sentence, _has_text_key, _has_arabic, lambda *_: True)
        self._seen = found | self._other_posts
        if self._asked.sheet is not None:
            found = self._survey(lambda _, path, __: path == self._asked.sheet)
        elif self._asked.text is not None:
            found = self._survey(self._has_asked_text) or found
        if len(found) == 1 or self._asked.sheet is not None:
            stream.choose("which_records", list(self._seen | found), list(found))
        self._layouts, self._most_items, self._left_out = found, None, Counter()

    def _survey(self, *tests: _Test) -> dict[str, Layout | None]:
        """Return the paths and layouts of the objects that pass the first test that any passes."""
        found: dict[str, Layout | None] = {}
        for test, is_listed in product(tests, (False, True) if self._lone else (True,)):
            self._other_posts = {}
            for document in self._sample:
                for path, _, layout, _ in self._search(document, _TOP, test, is_listed):
                    found[path] = layout or found.get(path)
            if found:
                break
        # The comments under a post that has no text are comments all the same.
        return {path: found[path] for path in found if path not in self._other_posts} or found

    def records(self, document: Any) -> tuple[list[Record], bool]:
        """Return a document's records, and whether the document as a whole is the one record."""
        found, records = self._search(document, _TOP, self._is_record, True), []
        if len(found) > 1 and not self._has_parts:
            self._ask_if_apart(list(dict.fromkeys(path for path, *_ in found)))
        elif not found and document:
            self._stream.skipped["records_without_text"] += 1
        for path, record, layout, _ in found:
            # A record with no text shows no sign of its layout, so it has that of its neighbours.
            layout, self._taken[path] = layout or self._layouts.get(path), None
            if layout and layout.is_notice and layout.is_notice(record):
                self._stream.skipped["notices"] += 1
                continue
            if not layout and (key := _text_key(record)):
                self._keys[key] = None
            records.append(record)
        return records, len(records) == 1 and not found[0][3]

    @property
    def text_keys(self) -> list[str]:
        """The keys under which records of no known layout have had their texts, best first."""
        return list(usual_names("text", tuple(sorted(self._keys))))

    def add_notes(self) -> None:
        """Say where the records were, and which texts were not read."""
        if set(self._taken) - {_TOP}:
            self._stream.note("records", path=listed(list(self._taken)))
        if counts := [f"{path} ({count:,})" for path, count in self._left_out.most_common()]:
            self._stream.note("other_records", paths=listed(counts))

    def _ask_if_apart(self, paths: list[str]) -> None:
        """Refuse a document that has records in two places, such as `train` and `test`."""
        outer = min(paths, key=len)
        if _TOP not in paths and not all(f"{path}.".startswith(f"{outer}.") for path in paths):
            raise self._stream.error("which_records", option="sheet", choices=paths)

    def _is_record(self, node: Record, path: str, layout: Layout | None) -> object:
        if path in self._layouts:
            has_text = layout or _text_key(node) or _has_text_key(node)
            return has_text or self._has_asked_text(node, path, layout)
        # A shape that first appears late in the file is read too, unless the user named another.
        is_free = self._asked.sheet is None and self._asked.text is None
        return is_free and path not in self._seen and _is_post(node, path, layout)

    def _has_asked_text(self, node: Any, path: str, _: Layout | None) -> bool:
        """Whether the column that the user named leads from this object to a plain value."""
        asked = str(self._asked.text).removeprefix(f"{path}.")
        for key in [asked] if asked in node else asked.split("."):
            node = node.get(key) if type(node) is dict else None
        return node is not None and type(node) not in _CONTAINERS

    def _search(self, node: Any, path: str, test: _Test, is_listed: bool) -> list[_Found]:
        """Return the outermost objects that pass the test, and count the texts round them."""
        if type(node) is not dict and type(node := _as_record(node)) is list:
            return self._search_items(node, path, test)
        if (layout := layout_of(node)) and layout.prepare:
            node = layout.prepare(node)
        if layout and layout.parts and self._asked.sheet is None:
            return self._search_parts(node, path, test, layout)
        if is_listed and test(node, path, layout):
            if layout or _has_list_of_objects(node):
                self._leave_out_inside(node, path, layout)
            return [(path, node, layout, False)]
        found = self._search_below(node, path, test, is_listed)
        if not found and path in self._layouts:
            return [(path, node, layout, False)]
        # A wrapper's fields stay with its record, and a bare page has none.
        if found and (len(node) == 1 or not found[0][3]):
            return found
        if _is_post(node, path, layout):
            self._left_out[path] += 1
            self._other_posts[path] = None
        elif keys := [key for key, value in node.items() if _is_sentence(value)]:
            self._left_out.update(_joined(path, key) for key in keys)
        return found

    def _search_items(self, items: Iterable[Any], path: str, test: _Test) -> list[_Found]:
        inner = [self._search(item, path, test, True) for item in islice(items, self._most_items)]
        if any(inner) and self._most_items is None and (empty := inner.count([])):
            self._stream.skipped["records_without_text"] += empty
        return [(at, record, layout, True) for found in inner for at, record, layout, _ in found]

    def _search_parts(self, node: Record, path: str, test: _Test, layout: Layout) -> list[_Found]:
        self._has_parts = True
        parts = {_joined(path, at): values_at(node, at.split(".")) for at in layout.parts.split()}
        return [each for at in parts for each in self._search_items(parts[at], at, test)]

    def _search_below(self, node: Record, path: str, test: _Test, is_listed: bool) -> list[_Found]:
        found = []
        for key, value in node.items():
            if type(value) not in _CONTAINERS or key in _SURROUNDINGS:
                continue
            if (items := value if type(value) is list else items_of(value)) is not None:
                found += self._search_items(items, _joined(path, key), test)
                continue
            inner = self._search(value, _joined(path, key), test, is_listed)
            found += [
                (at, record if in_list else _with_wrapper(record, node, key), layout, in_list)
                for at, record, layout, in_list in inner
            ]
        return found

    def _leave_out_inside(self, record: Record, path: str, layout: Layout | None) -> None:
        """Count the texts that hang under a record, such as its replies."""
        for inner in layout.left_out.split() if layout else ():
            if count := len(list(values_at(record, inner.split(".")))):
                self._left_out[_joined(path, inner)] += count
                self._other_posts[_joined(path, inner)] = None
        if not layout:
            self._search_below(record, path, lambda *_: False, True)


def _with_wrapper(record: Record, wrapper: Record, key: str) -> Record:
    """Give a record the other fields of the object that holds it under `key`."""
    outer = {name: value for name, value in wrapper.items() if name != key}
    return outer | {f"{key}.{name}" if name in outer else name: record[name] for name in record}


def _joined(path: str, key: str) -> str:
    return key if path == _TOP else f"{path}.{key}"


def _has_list_of_objects(node: Record) -> bool:
    for value in node.values():
        if type(value) is list and value and type(value[0]) is dict:
            return True
        if type(value) is dict and _has_list_of_objects(value):
            return True
    return False


def _text_key(node: Record) -> str | None:
    """Return the best of the usual keys under which an object has a text."""
    for key in usual_names("text", tuple(node)):
        if type(node[key]) is str:
            return key
    return None


def _has_text_key(node: Record, *_: object) -> bool:
    return any(type(node[key]) not in _CONTAINERS for key in usual_names("text", tuple(node)))


def _is_post(node: Record, _: str, layout: Layout | None) -> bool:
    key = _text_key(node)
    return bool(layout or (key and (has_arabic(node[key]) or has_arabic(mended(node[key])))))


def _is_sentence(value: Any) -> bool:
    return type(value) is str and is_sentence(mended(value))


def _has_sentence(node: Record, *_: object) -> bool:
    return any(map(_is_sentence, node.values()))


def _has_arabic(node: Record, *_: object) -> bool:
    return any(type(value) is str and has_arabic(value) for value in node.values())


def is_flat_record(document: Any) -> bool:
    """Whether a document is a record with a text and plain values, to be taken just as it is."""
    if type(document) is not dict or _CONTAINERS & set(map(type, document.values())):
        return False
    layout = layout_of(document)
    has_text = bool(_text_key(document)) or _has_sentence(document)
    return has_text and not (layout and layout.is_notice)


def _as_record(item: Any) -> Any:
    """Give a plain value, or a list of plain values, the keys that a record needs."""
    if type(item) is list and item and not _CONTAINERS & set(map(type, item)):
        return {f"column_{position}": cell for position, cell in enumerate(item, 1)}
    return item if type(item) in _CONTAINERS else {"value": item}


def items_of(value: Any) -> list[Any] | None:
    """Return the items of a list, or of an object whose keys are ids; None for anything else."""
    if type(value) is not dict or not value:
        return value if type(value) is list else None
    shapes = {frozenset(v) if type(v) is dict else None for v in islice(value.values(), 9)}
    are_alike = len(value) > 2 and len(shapes) == 1 and None not in shapes
    if not are_alike and not all(map(is_id, islice(value, 9))):
        return None
    items = zip(value, map(_as_record, value.values()), strict=True)
    return [{"id": key} | item if type(item) is dict else item for key, item in items]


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
