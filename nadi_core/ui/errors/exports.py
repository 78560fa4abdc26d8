"""Each list on the page as a table to download."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nadi_core.analysis.comparison import MemberGain
from nadi_core.analysis.confusions import ConfusedPair, by_region, confused_pairs
from nadi_core.analysis.metrics import Confusion, LabelFigures
from nadi_core.analysis.sheets import answered_sheet, blind_sheet, write_sheet
from nadi_core.analysis.tags import TagFigures, tag_figures
from nadi_core.analysis.words import MisleadingWord, SeparatingWord
from nadi_core.arrays import Ints
from nadi_core.data.writing import write_table
from nadi_core.errors import InputError
from nadi_core.ui.errors.desk import Desk
from nadi_core.ui.errors.filters import Filters
from nadi_core.ui.errors.pair import chosen_pair, misled_by, pair_errors, reference_words
from nadi_core.ui.errors.tweets import Tweet, tweets_at

T = TypeVar("T")
Table = Mapping[str, Sequence[Any]]


def export(desk: Desk, name: str, suffix: str, dialect: str = "") -> Path:
    """Write the list called `name` into the visitor's folder. `dialect` narrows a blind sheet."""
    filters = Filters(desk, _ready(desk, desk.bench(desk.system)))
    evaluation = filters.bench.evaluation
    confusion = evaluation.confusion
    shown = by_region(confusion) if desk.view.regions else confusion
    tables: dict[str, Callable[[], Table]] = {
        "tweets": lambda: _tweets(filters),
        "matrix": lambda: _matrix(shown),
        "labels": lambda: _columns(LabelFigures, shown.per_label),
        "pairs": lambda: _columns(ConfusedPair, confused_pairs(confusion)),
        "tags": lambda: _columns(TagFigures, tag_figures(evaluation, filters.tags())),
        "changes": lambda: _changes(filters),
        "members": lambda: _columns(MemberGain, _ready(desk, filters.gains())),
        "separating-words": lambda: _separating(filters),
        "misleading-words": lambda: _misleading(filters),
        "word-examples": lambda: _examples(desk),
        "blind-sheet": lambda: blind_sheet(evaluation, _selected(filters), dialect),
        "verdicts": lambda: answered_sheet(evaluation.corpus, desk.judgements),
    }
    table = tables[name]() if name in tables else {}
    if not any(map(len, table.values())):
        raise InputError(desk.t("nothing_to_export"))
    path = desk.visitor.folder("errors-export") / f"{name}.{'xlsx' if suffix == 'xlsx' else 'csv'}"
    (write_sheet if name in ("blind-sheet", "verdicts") else write_table)(table, path)
    return path


def _ready(desk: Desk, result: T | None) -> T:
    if result is None:
        raise InputError(desk.t("not_ready"))
    return result


def _columns(kind: type, rows: Iterable[object]) -> dict[str, list[Any]]:
    rows = list(rows)
    return {column.name: [getattr(row, column.name) for row in rows] for column in fields(kind)}


def _matrix(confusion: Confusion) -> Table:
    gold = confusion.gold_labels
    counts = {code: [confusion.count(row, code) for row in gold] for code in confusion.labels}
    return {"gold": gold, **counts}


def _selected(filters: Filters) -> Ints:
    desk = filters.desk
    if desk.view.name == "pair" and (pair := chosen_pair(filters)):
        return np.concatenate(_ready(desk, pair_errors(filters, pair)))
    return _ready(desk, filters.rows(desk.view.selection))


def _tweets(filters: Filters) -> Table:
    table = _columns(Tweet, tweets_at(filters, _selected(filters)))
    del table["row"]
    if not filters.compares:
        del table["before"]
    return table | {
        "confidence": [share and round(share, 4) for share in table["confidence"]],
        "tags": [" ".join(tags) for tags in table["tags"]],
    }


def _changes(filters: Filters) -> Table:
    comparison = _ready(filters.desk, filters.comparison())
    return {
        "code": list(comparison.label_gains),
        "f1_before": [label.f1 for label in comparison.before.per_label],
        "f1_after": [label.f1 for label in comparison.after.per_label],
    }


def _separating(filters: Filters) -> Table:
    pair = _ready(filters.desk, chosen_pair(filters))
    words = _ready(filters.desk, reference_words(filters.desk))
    found = [words.separating(*way) for way in (pair, pair[::-1])]
    return _by_label("typical_of", pair, SeparatingWord, found)


def _misleading(filters: Filters) -> Table:
    pair = _ready(filters.desk, chosen_pair(filters))
    found = _ready(filters.desk, misled_by(filters, pair))
    return _by_label("pulled_to", pair[::-1], MisleadingWord, found)


def _by_label(heading: str, codes: Sequence[str], kind: type, lists: list[list[T]]) -> Table:
    labels = [code for code, words in zip(codes, lists, strict=False) for _ in words]
    return {heading: labels} | _columns(kind, (word for words in lists for word in words))


def _examples(desk: Desk) -> Table:
    found = desk.reference.take(_ready(desk, reference_words(desk)).rows(desk.view.word))
    return {"id": found.ids, "text": found.texts, "label": found.require_gold()}
