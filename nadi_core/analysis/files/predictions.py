"""Reading any system's file of predictions, and scoring it against a labelled set."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.evaluation.multi_label import MultiLabelCorpus, MultiLabelEvaluation
from nadi_core.analysis.files.gold import NO_MARKS, YES_MARKS, Gold
from nadi_core.analysis.files.matching import match_rows
from nadi_core.analysis.metrics import accuracy
from nadi_core.analysis.shared_tasks.submissions import SUBMISSION_ORDER
from nadi_core.corpus import Corpus, positions
from nadi_core.data.columns import Columns, is_gold_name, mostly, usual_role
from nadi_core.data.layouts.added_columns import one_cell
from nadi_core.data.messages import FileError, Message
from nadi_core.data.reading import label_codes
from nadi_core.data.table import Table, open_table
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, UNDETERMINED, LabelReader, LabelSpace
from nadi_core.scores import Scores, normalise_rows
from nadi_core.support.arrays import Floats, Ints, Mask, Strings
from nadi_core.support.arrow import cell_text, python_values
from nadi_core.support.limits import Limits

_PROBABILITY_PREFIX = re.compile(r"^(p|prob|proba|probability|score)[ _]", re.I)
_MARKS = {"", *YES_MARKS, *NO_MARKS}
# What systems write where they give no dialect. A label of the gold file is never taken as one.
_NO_ANSWER = re.compile(
    r"(__label__)?(|und|undetermined|others?|unk|unknown|unclear|none|null|nan|n/?a|[-?]"
    r"|no[nt]?[ _-]?(arabic|answer|dialect)|[أا]خرى|[آا]خر|غير (ذلك|معروف|محدد))",
    re.IGNORECASE,
)


def read_predictions(
    path: Path,
    gold: Gold,
    labels: LabelSpace = EVERY_LABEL,
    limits: Limits | None = None,
    column: str | None = None,
    columns: Columns | None = None,
) -> Evaluation | MultiLabelEvaluation:
    """Score a submission, a table of labels or of probabilities, or nadi's own output.

    Rows are matched by id, or else by text, or else by position. `labels` is as in `read_corpus`.
    Without a `column`, the one column of labels that is not the gold is taken. `columns` may name
    the sheet, the ids and the texts.
    """
    corpus = gold if isinstance(gold, Corpus) else gold.corpus
    with open_table(path, columns or Columns(), limits) as table:
        file = _PredictionFile(table, LabelSpace.of([*labels, *corpus.labels]), corpus)
    numbers = {} if column else file.numbers_by_label()
    are_marks = bool(numbers) and np.isin(list(numbers.values()), (0, 1)).all()
    if numbers:
        source = f"a column of numbers for each of {len(numbers)} labels"
        if not are_marks:
            file.check_totals(np.sum(list(numbers.values()), axis=0))
        stated = file.answers(file.answer_column) if file.answer_column else None
        scores = _scores_of_numbers(numbers, stated, corpus.labels if are_marks else ())
    else:
        name = table.header.column(column) if column else file.find_answers()
        column = name if len(file.cells) > 1 else None
        source = f"the column {column}" if column else "a label a line"
        answers = file.answers(name)
        one_hot = {str(code): (answers == code) * 1.0 for code in set(answers)}
        scores = _scores_of_numbers(one_hot, None, corpus.labels)
    table.log_notes()
    if file.has_table_answers(scores):
        scores = replace(scores, msa_apart=True)
    if isinstance(gold, MultiLabelCorpus):
        marks = None if column else file.plausible(scores.labels)
        if marks is None:
            marks = scores.plausible(threshold=1)
        marked = marks[file.rows] @ scores.labels.right_for(gold.labels).T
        if are_marks and table.header.named and (marked == gold.y_true).all():
            raise InputError(Message("marks_are_gold", file=path.name))
        scores = replace(scores.take(file.rows), ids=corpus.ids)
        return MultiLabelEvaluation(gold, scores, marked, path.name, source, column)
    if are_marks and ((scores.probabilities > 0).sum(axis=1) > 1).any():
        raise InputError(Message("several_marks", file=path.name, corpus=corpus.name))
    scores = replace(scores.take(file.rows), ids=corpus.ids)
    return Evaluation(corpus, scores, path.name, source=source, column=column)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _StatedScores(Scores):
    """The scores of a file that gives each row's answer, which need not be its likeliest label."""

    stated: Ints

    @cached_property
    def best(self) -> Ints:
        return self.stated

    def take(self, rows: Ints | Mask | Sequence[int]) -> Scores:
        return replace(cast(Self, super().take(rows)), stated=self.stated[positions(rows)])

    def restrict(self, labels: LabelSpace) -> Scores:
        """Keep each answer that is among `labels`. A word table would pick them all again."""
        plain = Scores(self.ids, self.labels, self.probabilities, self.msa_apart).restrict(labels)
        kept = labels.columns(self.labels)[self.stated]
        stated = np.where((kept >= 0) & (not self.msa_apart), kept, plain.best)
        return replace(self, labels=labels, probabilities=plain.probabilities, stated=stated)


def _scores_of_numbers(
    numbers: dict[str, Floats], stated: Strings | None, more_labels: Sequence[str] | LabelSpace
) -> Scores:
    """Turn each label's column of numbers into scores. A row in which `und` wins has no answer."""
    count = len(next(iter(numbers.values())))
    given = {*numbers, *more_labels, *(() if stated is None else stated.tolist())}
    labels = LabelSpace.of(given - {UNDETERMINED} or EVERY_LABEL)
    matrix = np.column_stack([numbers.get(code, np.zeros(count)) for code in labels])
    if stated is None:
        matrix[numbers.get(UNDETERMINED, 0) > matrix.max(axis=1)] = 0
        return Scores.of(normalise_rows(matrix), labels)
    columns = labels.columns(stated.tolist())
    answers = np.arange(count), columns.clip(0)
    # An answer whose probability was rounded to 0 is still an answer.
    matrix[answers] = matrix[answers].clip(1e-9)
    matrix[columns < 0] = 0
    scores = Scores.of(normalise_rows(matrix), labels)
    return _StatedScores(scores.ids, labels, scores.probabilities, stated=answers[1])


class _PredictionFile:
    """A table of predictions, read whole. `rows` has the position in it of each row of `corpus`."""

    def __init__(self, table: Table, labels: LabelSpace, corpus: Corpus) -> None:
        self._table, self._read_label, self._corpus = table, LabelReader(labels), corpus
        names = list(table.header.sample)
        # In nadi's own output, the latest run's columns count and the input's do not.
        self._prefix = table.header.own_prefix
        # A list of labels has no ids, and neither has a NADI 2024 submission.
        has_ids = len(names) > 1 and (table.header.named or len(names) <= 3)
        self._id_column = table.find("id") if has_ids else None
        self.answer_column = "dialect" if {"dialect", "probabilities"} <= set(names) else None
        # If several columns are named for predictions, `find_answers` asks which.
        with suppress(FileError):
            self.answer_column = table.find("prediction") or self.answer_column
        whole = table.whole()
        ids = None if self._id_column is None else table.ids(whole, self._id_column)
        self.lines = list(whole.lines)
        self.cells = {name: python_values(whole.rows[name]) for name in names}
        if len(names) == 1:
            self._trim(self.cells[names[0]])
        texts = []
        with suppress(FileError):
            texts = self.cells.get(table.find("text") or "", [])
        self.rows = match_rows(corpus, table.name, len(self.lines), ids, [*map(cell_text, texts)])

    def _trim(self, cells: list[Any]) -> None:
        """Drop the blank lines after a list of labels, and a heading of any name before it."""
        while cells and not cell_text(cells[-1]).strip():
            del cells[-1], self.lines[-1]
        first = cell_text(cells[0]).strip() if cells else ""
        if len(cells) == len(self._corpus) + 1 and not self._is_answer(first):
            del cells[0], self.lines[0]

    def _code(self, spelling: str) -> str | None:
        """Return the label that a cell names, `und` if it declines to name one, or else None."""
        if spelling.strip() not in self._corpus.labels and _NO_ANSWER.fullmatch(spelling.strip()):
            return UNDETERMINED
        with suppress(InputError):
            return self._read_label(spelling)
        return None

    def _is_answer(self, cell: str) -> bool:
        return self._code(cell) is not None

    def find_answers(self) -> str:
        """Return the column that is named for predictions, or else the labels that are not gold."""
        names = [name for name in self.cells if name != self._id_column]
        if self.answer_column or (len(names) == 1 and not is_gold_name(names[0])):
            return self.answer_column or names[0]
        labelled = [name for name in names if self._holds_labels(name)]
        if len(labelled) > 1:
            labelled = [name for name in labelled if name.casefold() != "region"]
        # A column that repeats the gold is a perfect system only beside the gold's own column.
        repeats = [name for name in labelled if self._repeats_gold(name)]
        gold = [name for name in labelled if is_gold_name(name)]
        gold += [name for name in repeats if usual_role(name) == "label"]
        found = [name for name in labelled if name not in (gold or repeats)]
        if len(found) == 1:
            return found[0]
        if not labelled:
            raise FileError("no_predictions", None, list(self.cells), file=self._table.name)
        kind = "predictions_unclear" if found else "predictions_are_gold"
        raise FileError(kind, "prediction", found or labelled, file=self._table.name)

    def _holds_labels(self, name: str) -> bool:
        cells = self._table.header.sample[name]
        return mostly(self._is_answer, [c for c in cells if self._code(c) != UNDETERMINED])

    def _repeats_gold(self, name: str) -> bool:
        cells = [one_cell(self.cells[name][row]) for row in self.rows]
        codes = {cell: self._code(cell) or UNDETERMINED for cell in set(cells)}
        gold = self._corpus.gold
        return gold is not None and accuracy(gold, [codes[cell] for cell in cells]) == 1

    def answers(self, name: str) -> Strings:
        """Return a column's label codes in the file's order, with `und` where it gives none."""
        cells = [one_cell(cell) for cell in self.cells[name]]
        codes = {cell: self._code(cell) for cell in dict.fromkeys(cells)}
        for cell in [cell for cell, code in codes.items() if code is None]:
            # nadi's own output may have labels that neither the gold nor this model has. Any other
            # unknown label is refused with its line.
            line = [self.lines[cells.index(cell)]]
            own = (
                [cell] if self._prefix else label_codes(self._table, [cell], line, self._read_label)
            )
            codes[cell] = own[0]
        if declined := [c for c in cells if codes[c] == UNDETERMINED and c != UNDETERMINED]:
            self._table.note("no_answer", count=len(declined), value=declined[0])
        return np.array([codes[cell] for cell in cells])

    def numbers_by_label(self) -> dict[str, Floats]:
        """Return each label's number in each row, or nothing unless several have a column."""
        columns = {
            name.removeprefix(self._prefix): cells
            for name, cells in self.cells.items()
            if name.startswith(self._prefix)
        }
        if not self._table.header.named and len(columns) == len(SUBMISSION_ORDER):
            columns = dict(zip(SUBMISSION_ORDER, columns.values(), strict=True))
        elif any(isinstance(row, dict) for row in columns.get("probabilities", ())):
            rows = [row if isinstance(row, dict) else {} for row in columns["probabilities"]]
            keys = dict.fromkeys(key for row in rows for key in row)
            columns = {f"p_{key}": [row.get(key) for row in rows] for key in keys}
        codes = {}
        for name in columns:
            spelling = _PROBABILITY_PREFIX.sub("", name)
            own_label = spelling if self._prefix and spelling != name else None
            if spelling.strip() and (code := self._code(spelling) or own_label):
                codes[name] = code
        numbers: dict[str, Floats] = {}
        for name, code in codes.items() if len(set(codes.values()) - {UNDETERMINED}) > 1 else ():
            numbers[code] = numbers.get(code, 0) + self._numbers(name, columns[name])
        return numbers

    def _numbers(self, name: str, cells: Sequence[Any]) -> Floats:
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            with suppress(ValueError):
                text = cell_text(cell).strip().lower().replace(",", ".")
                values[row] = text in YES_MARKS if text in _MARKS else float(text)
        bad = np.flatnonzero(~((values >= 0) & (values <= 100)))
        if len(bad):
            problem = Message("not_a_probability", column=name, value=cell_text(cells[bad[0]]))
            raise self._table.error_at(self.lines[bad[0]], problem)
        return values

    def check_totals(self, totals: Floats) -> None:
        # Rounding leaves a sum a little off, and some systems write percentages.
        fits = (totals == 0) | (abs(totals - 1) < 0.1) | (abs(totals - 100) < 10)
        if not fits.all():
            row = int(fits.argmin())
            problem = Message("probabilities_total", total=float(totals[row]))
            raise self._table.error_at(self.lines[row], problem)

    def has_table_answers(self, scores: Scores) -> bool:
        """Return whether a word table wrote this file. Only a table knows a text's dialectness."""
        cells = self.cells.get(f"{self._prefix}dialectness", ())
        return isinstance(scores, _StatedScores) and any(map(cell_text, cells))

    def plausible(self, labels: LabelSpace) -> Mask | None:
        """Return the plausible sets of nadi's own output, with a column for each of `labels`."""
        cells = self.cells.get(f"{self._prefix}plausible")
        if cells is None:
            return None
        # A label outside `labels` has the column -1, which is then cut off.
        mask = np.zeros((len(cells), len(labels) + 1), bool)
        for row, cell in enumerate(cells):
            listed = cell if isinstance(cell, list) else cell_text(cell).split(",")
            mask[row, labels.columns(self._code(s) or s for s in map(cell_text, listed))] = True
        return mask[:, :-1]
