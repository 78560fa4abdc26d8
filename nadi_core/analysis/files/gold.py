"""A file of gold labels: one label a row, or a column of y or n for each country."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from nadi_core.analysis.evaluation.multi_label import MultiLabelCorpus
from nadi_core.analysis.shared_tasks.thresholds import Thresholds, fit_thresholds
from nadi_core.corpus import Corpus
from nadi_core.data.chunks import Chunk
from nadi_core.data.columns import NO_MARKS, YES_MARKS, Columns
from nadi_core.data.messages import Message
from nadi_core.data.reading import corpus_of
from nadi_core.data.table import Table, open_table
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelSpace
from nadi_core.model.model import Model
from nadi_core.support.arrow import cell_texts
from nadi_core.support.limits import Limits

Gold = Corpus | MultiLabelCorpus


@dataclass(frozen=True, eq=False)
class LabelledFile:
    """A file's gold labels, and all of its columns. `rows` is in the order of `gold`."""

    gold: Gold
    rows: pa.RecordBatch
    # None for a file with a column for each country.
    label_column: str | None
    # The column that `Columns.group` named, and all those that it could name.
    group_column: str | None
    other_columns: list[str]


def read_gold(
    path: Path,
    *,
    labels: LabelSpace = EVERY_LABEL,
    columns: Columns | None = None,
    limits: Limits | None = None,
    name: str | None = None,
) -> Gold:
    """Read the texts and the gold labels of a file. The arguments are those of `read_corpus`."""
    with open_table(path, columns or Columns(), limits) as table:
        gold = _gold_of(table, None, labels, name)
    table.log_notes()
    return gold


def read_labelled_file(
    path: Path,
    *,
    labels: LabelSpace = EVERY_LABEL,
    own_labels: bool = False,
    columns: Columns | None = None,
    limits: Limits | None = None,
) -> LabelledFile:
    """Read a file as `read_gold` does, and keep its other columns too."""
    with open_table(path, columns or Columns(), limits) as table:
        header, asked = table.header, table.columns.group
        group = header.column(asked) if asked else None
        whole = table.whole()
        gold = _gold_of(table, whole, labels, None, own_labels)
        label = table.find("label")
        used = {table.text_column, label, table.find("id")}
        used |= set(header.country_columns.values())
    table.log_notes()
    others = [name for name in header.choices if name not in used]
    return LabelledFile(gold, whole.rows, label, group, others)


def _gold_of(
    table: Table,
    whole: Chunk | None,
    labels: LabelSpace,
    name: str | None,
    own_labels: bool = False,
) -> Gold:
    if table.header.country_columns and not table.find("label"):
        return _read_marks(table, whole or table.whole(), name or table.name)
    return corpus_of(
        table, whole=whole, gold="required", labels=labels, own_labels=own_labels, name=name
    )


def _read_marks(table: Table, whole: Chunk, name: str) -> MultiLabelCorpus:
    header = table.header
    labels = LabelSpace.of(header.country_columns)
    names = [header.country_columns[code] for code in labels]
    cells = np.array([cell_texts(whole.rows[column]) for column in names], str).T
    marks = np.strings.lower(np.strings.strip(cells))
    for row, column in np.argwhere(~np.isin(marks, ["", *YES_MARKS, *NO_MARKS])).tolist():
        problem = Message("not_a_mark", column=names[column], value=cells.item(row, column))
        raise table.error_at(whole.lines[row], problem)
    y_true, judged = np.isin(marks, YES_MARKS), marks != ""
    if (y_true == judged).all() and not judged.all():
        raise InputError(Message("no_invalid_marks", corpus=name))
    ids = table.ids(whole, table.find("id"))
    corpus = Corpus(ids, tuple(cell_texts(whole.rows[table.text_column])), name=name)
    gold = MultiLabelCorpus(corpus, labels, y_true, judged)
    return gold.only(LabelSpace.of(np.array(labels.codes)[judged.any(axis=0)]))


def thresholds_for(model: Model, dev: Path) -> Thresholds:
    """Fit the thresholds of a NADI 2024 submission for `model`, on the multi-label file `dev`."""
    gold = read_gold(dev)
    if not isinstance(gold, MultiLabelCorpus):
        raise InputError(
            f"Thresholds are fitted on a file with a column of y or n for each country, "
            f"and {gold.name} has one label a row."
        )
    return fit_thresholds(gold, model.scores(gold.corpus.texts))
