"""Scoring any system's file of predictions against a labelled set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.evaluation.multi_label import MultiLabelCorpus, MultiLabelEvaluation
from nadi_core.analysis.files.gold import Gold
from nadi_core.analysis.files.matching import match_rows
from nadi_core.analysis.metrics import accuracy
from nadi_core.analysis.shared_tasks.submissions import SUBMISSION_ORDER
from nadi_core.corpus import Corpus, positions
from nadi_core.data.columns import Columns
from nadi_core.data.messages import Message
from nadi_core.data.predictions import PredictionTable
from nadi_core.data.table import open_table
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, UNDETERMINED, LabelSpace
from nadi_core.scores import Scores, normalise_rows
from nadi_core.support.arrays import Floats, Ints, Mask, Strings
from nadi_core.support.limits import Limits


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
        file = PredictionTable(table, LabelSpace.of([*labels, *corpus.labels]), corpus)
    rows = match_rows(corpus, table.name, len(file.lines), file.ids, file.texts)

    def all_right(codes: list[str]) -> bool:
        return corpus.gold is not None and accuracy(corpus.gold, [codes[row] for row in rows]) == 1

    numbers = {} if column else file.numbers_by_label(SUBMISSION_ORDER)
    are_marks = bool(numbers) and np.isin(list(numbers.values()), (0, 1)).all()
    if numbers:
        source = f"a column of numbers for each of {len(numbers)} labels"
        if not are_marks:
            file.check_totals(np.sum(list(numbers.values()), axis=0))
        stated = file.answers(file.answer_column) if file.answer_column else None
        scores = _scores_of_numbers(numbers, stated, corpus.labels if are_marks else ())
    else:
        name = table.header.column(column) if column else file.find_answers(all_right)
        column = name if len(file.cells) > 1 else None
        source = f"the column {column}" if column else "a label a line"
        answers = file.answers(name)
        one_hot = {str(code): (answers == code) * 1.0 for code in set(answers)}
        scores = _scores_of_numbers(one_hot, None, corpus.labels)
    table.log_notes()
    if file.is_from_a_word_table and isinstance(scores, _StatedScores):
        scores = replace(scores, msa_apart=True)
    if isinstance(gold, MultiLabelCorpus):
        marks = None if column else file.plausible(scores.labels)
        if marks is None:
            marks = scores.plausible(threshold=1)
        marked = marks[rows] @ scores.labels.right_for(gold.labels).T
        if are_marks and table.header.named and (marked == gold.y_true).all():
            raise InputError(Message("marks_are_gold", file=path.name))
        scores = replace(scores.take(rows), ids=corpus.ids)
        return MultiLabelEvaluation(gold, scores, marked, path.name, source, column)
    if are_marks and ((scores.probabilities > 0).sum(axis=1) > 1).any():
        raise InputError(Message("several_marks", file=path.name, corpus=corpus.name))
    scores = replace(scores.take(rows), ids=corpus.ids)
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
