"""Any system's file of predictions, matched to the rows of a labelled set."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import accuracy
from nadi_core.analysis.multilabel import (
    INVALID_MARKS,
    VALID_MARKS,
    MultiLabelCorpus,
    MultiLabelEvaluation,
)
from nadi_core.analysis.submissions import SUBMISSION_ORDER
from nadi_core.corpus import Corpus, row_numbers
from nadi_core.data.columns import Columns, mostly, usual_role
from nadi_core.data.messages import FileError
from nadi_core.data.reading import label_codes
from nadi_core.data.table import Table, open_table
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, UNDETERMINED, LabelReader, LabelSpace
from nadi_core.scores import Scores, normalise_rows
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.support.arrow import cell_text, python_values
from nadi_core.support.limits import Limits
from nadi_core.text.normalising import normalise_all

_PREDICTION_NAME = re.compile(r"(y_)?pred(iction|icted)?s?([ _](label|dialect|country))?", re.I)
_GOLD_NAME = re.compile(r"(.*[ _])?(gold|true|truth|actual|reference|expected)([ _].*)?", re.I)
_PROBABILITY_PREFIX = re.compile(r"^(p|prob|proba|probability|score)[ _]", re.I)
_MARKS = {"", *VALID_MARKS, *INVALID_MARKS}
# Cleaning may make a few texts equal to others, so only more than this share shows another order.
_MOST_MISPLACED = 0.05


def read_predictions(
    path: Path,
    gold: Corpus | MultiLabelCorpus,
    labels: LabelSpace = EVERY_LABEL,
    limits: Limits | None = None,
    column: str | None = None,
    columns: Columns | None = None,
) -> Evaluation | MultiLabelEvaluation:
    """Read a submission, a table of labels or of probabilities, or nadi's own output.

    Rows are matched by id, or else by text, or else by position. `labels` is as in `read_corpus`.
    Without a `column`, the one column of labels that is not the gold is taken. `columns` may name
    the sheet, the ids and the texts.
    """
    corpus = gold if isinstance(gold, Corpus) else gold.corpus
    with open_table(path, columns or Columns(), limits) as table:
        read_label = LabelReader(LabelSpace.of([*labels, *corpus.labels]))
        file = _PredictionFile(table, read_label, corpus)
    rows = file.rows
    weights = {} if column else file.numbers_by_label()
    as_marks = bool(weights) and np.isin(list(weights.values()), (0, 1)).all()
    has_probabilities = bool(weights) and not as_marks
    if weights:
        source = f"a column of numbers for each of {len(weights)} labels"
    else:
        name = table.header.column(column) if column else file.find_predictions()
        column = name if len(file.cells) > 1 else None
        source = f"the column {column}" if column else "a label a line"
        codes = np.array(file.codes(name))
        weights = {str(code): (codes == code) * 1.0 for code in set(codes) - {UNDETERMINED}}
    if has_probabilities:
        file.check_totals(np.sum(list(weights.values()), axis=0))
    space = LabelSpace.of(weights if has_probabilities else [*weights, *corpus.labels])
    if not len(space):
        raise InputError(f"{table.name} gives no row a dialect.")
    matrix = np.column_stack([weights.get(code, np.zeros(len(rows))) for code in space])
    scores = Scores(corpus.ids, space, normalise_rows(matrix)[rows])
    if isinstance(gold, MultiLabelCorpus):
        marks = None if column else file.plausible(space)
        if marks is None:
            marks = (matrix == matrix.max(axis=1, keepdims=True)) & (matrix > 0)
        marked = marks[rows] @ space.right_for(gold.labels).T
        if as_marks and table.header.named and (marked == gold.valid).all():
            raise InputError(
                f"The marks of {path.name} are the gold ones: give the system's own file."
            )
        return MultiLabelEvaluation(gold, scores, marked, path.name, source, column)
    if as_marks and (matrix.sum(axis=1) > 1).any():
        raise InputError(
            f"{path.name} marks several countries a row, as NADI 2024 does, "
            f"but {corpus.name} has one gold label a row."
        )
    return Evaluation(corpus, scores, path.name, source=source, column=column)


class _PredictionFile:
    """A table of predictions, read whole. `rows` has the position in it of each row of `corpus`."""

    def __init__(self, table: Table, read_label: LabelReader, corpus: Corpus) -> None:
        self._table, self._read_label, self._corpus = table, read_label, corpus
        names = list(table.header.sample)
        # In nadi's own output, the latest run's columns count and the input's do not.
        runs = [name for name in names if re.fullmatch(r"nadi_(\d+_)?dialect", name)]
        self._prefix = runs[-1].removesuffix("dialect") if runs else ""
        own_id, id_column = f"{self._prefix}id", table.columns.id
        self._id_column = (
            own_id if own_id in names and not id_column else table.header.find("id", id_column)
        )
        if len(names) == 1 or (not table.header.named and len(names) > 3):
            self._id_column = None
        whole = table.whole()
        ids = None if self._id_column is None else table.ids(whole, self._id_column)
        self.lines = list(whole.lines)
        self.cells = {name: python_values(whole.rows[name]) for name in names}
        if len(names) == 1:
            cells = self.cells[names[0]]
            while cells and not cell_text(cells[-1]).strip():
                del cells[-1], self.lines[-1]
            first = cell_text(cells[0]).strip() if cells else ""
            one_over = len(cells) == len(corpus) + 1 and not self._is_answer(first)
            if one_over or _PREDICTION_NAME.fullmatch(first):
                del cells[0], self.lines[0]
        texts = []
        with suppress(FileError):
            texts = self.cells.get(table.header.find("text", table.columns.text) or "", [])
        self.rows = _matched(ids, list(map(cell_text, texts)), len(self.lines), corpus, table.name)

    def _code(self, spelling: str) -> str | None:
        with suppress(InputError):
            return self._read_label(spelling)
        return None

    def find_predictions(self) -> str:
        """The column that is named for predictions, or else the one of labels that is not gold."""
        names = [name for name in self.cells if name != self._id_column]
        if self._prefix:
            return f"{self._prefix}dialect"
        named = [name for name in names if _PREDICTION_NAME.fullmatch(name)]
        if len(named) == 1 or (len(names) == 1 and not _GOLD_NAME.fullmatch(names[0])):
            return (named or names)[0]
        sample = self._table.header.sample
        labelled = [name for name in names if mostly(self._is_answer, sample[name])]
        if len(labelled) > 1:
            labelled = [name for name in labelled if name.casefold() != "region"]
        # A column that repeats the gold is a perfect system only beside the gold's own column.
        repeats = [name for name in labelled if self._repeats_gold(name)]
        gold = [name for name in labelled if _GOLD_NAME.fullmatch(name)]
        gold += [name for name in repeats if usual_role(name) == "label"]
        found = [name for name in labelled if name not in (gold or repeats)]
        if len(found) == 1:
            return found[0]
        if not labelled:
            raise FileError("no_predictions", None, list(self.cells), file=self._table.name)
        kind = "predictions_unclear" if found else "predictions_are_gold"
        raise FileError(kind, "prediction", found or labelled, file=self._table.name)

    def _is_answer(self, cell: str) -> bool:
        return cell.strip().lower() == UNDETERMINED or self._code(cell) is not None

    def _repeats_gold(self, name: str) -> bool:
        codes = [self._code(cell_text(self.cells[name][row])) or UNDETERMINED for row in self.rows]
        return self._corpus.gold is not None and accuracy(self._corpus.gold, codes) == 1

    def codes(self, name: str) -> list[str]:
        """A column's labels, in the file's order."""
        cells = [cell_text(cell).strip() for cell in self.cells[name]]
        rows = [row for row, cell in enumerate(cells) if cell.lower() != UNDETERMINED]
        spellings, lines = [cells[row] for row in rows], [self.lines[row] for row in rows]
        codes = iter(label_codes(self._table, spellings, lines, self._read_label))
        return [UNDETERMINED if cell.lower() == UNDETERMINED else next(codes) for cell in cells]

    def numbers_by_label(self) -> dict[str, Floats]:
        """Each label's number in each row; nothing unless several labels have a column."""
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
            # nadi's own output may have labels that neither the gold nor this model has.
            own = spelling if self._prefix and spelling != name else None
            if code := self._code(spelling) or own:
                codes[name] = code
        weights: dict[str, Floats] = {}
        for name, code in codes.items() if len(codes) > 1 else ():
            weights[code] = weights.get(code, 0) + self._numbers(name, columns[name])
        return weights

    def _numbers(self, name: str, cells: Sequence[Any]) -> Floats:
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            with suppress(ValueError):
                text = cell_text(cell).strip().lower().replace(",", ".")
                values[row] = text in VALID_MARKS if text in _MARKS else float(text)
        bad = np.flatnonzero(~((values >= 0) & (values <= 100)))
        if len(bad):
            problem = f"{name} is {cell_text(cells[bad[0]])!r}, which is not a probability."
            raise self._table.error_at(self.lines[bad[0]], problem)
        return values

    def check_totals(self, totals: Floats) -> None:
        # Rounding leaves a sum a little off, and some systems write percentages.
        fits = (totals == 0) | (abs(totals - 1) < 0.1) | (abs(totals - 100) < 10)
        if not fits.all():
            row = int(fits.argmin())
            problem = f"the probabilities add up to {totals[row]:.3g}, not 1."
            raise self._table.error_at(self.lines[row], problem)

    def plausible(self, labels: LabelSpace) -> Mask | None:
        """Rows by `labels`: the plausible sets of nadi's own output."""
        cells = self.cells.get(f"{self._prefix}plausible")
        if cells is None:
            return None
        mask = np.zeros((len(cells), len(labels) + 1), bool)
        for row, cell in enumerate(cells):
            spellings = map(
                cell_text, cell if isinstance(cell, list) else cell_text(cell).split(",")
            )
            mask[row, labels.columns(self._code(s) or s for s in spellings)] = True
        return mask[:, :-1]


def _matched(
    ids: tuple[str, ...] | None, texts: list[str], count: int, corpus: Corpus, file: str
) -> Ints:
    """The position in the file of each row of the corpus. `texts` is empty if the file has none."""
    if not texts:
        return _by_id(ids, count, corpus, file)
    ours, theirs = _comparable(corpus.texts), _comparable(texts)
    # Row numbers are no ids: they change when a table is sorted.
    has_ids = set(ids or ()) == set(corpus.ids) and ids != row_numbers(count)
    if not has_ids and sorted(ours) == sorted(theirs):
        in_order, ranks = (
            np.argsort(theirs, kind="stable"),
            np.argsort(ours, kind="stable").argsort(),
        )
        return np.asarray(in_order[ranks])
    rows = _by_id(ids, count, corpus, file)
    if np.mean((theirs[rows] != ours) & np.isin(theirs[rows], ours)) > _MOST_MISPLACED:
        raise InputError(
            f"{file} has the texts of {corpus.name} on other rows. Give both files the same ids."
        )
    return rows


def _comparable(texts: Sequence[str]) -> Ints:
    """A number for each text, which links, emoji and spelling do not change."""
    pairs = zip(normalise_all(texts), texts, strict=True)
    return np.array([hash(folded or text.strip()) for folded, text in pairs])


def _by_id(ids: tuple[str, ...] | None, count: int, corpus: Corpus, file: str) -> Ints:
    numbered = ids in (row_numbers(count), row_numbers(count, start=0))
    if numbered and (corpus.ids == row_numbers(count) or not set(ids or ()) & set(corpus.ids)):
        ids = None
    if ids == corpus.ids or (ids is None and count == len(corpus)):
        return np.arange(count)
    refusal = partial(FileError, file=file, rows=count, corpus=corpus.name, wanted=len(corpus))
    if ids is None:
        raise refusal("prediction_rows")
    positions = {id_: position for position, id_ in enumerate(ids)}
    known = set(corpus.ids)
    problems = {
        "prediction_missing": [id_ for id_ in corpus.ids if id_ not in positions],
        "prediction_extra": [id_ for id_ in ids if id_ not in known],
        "prediction_repeated": [
            id_ for side in (ids, corpus.ids) for id_, times in Counter(side).items() if times > 1
        ],
    }
    for problem, found in problems.items():
        if found:
            raise refusal(problem, None, found[:3] + ["…"] * (len(found) > 3))
    return np.array([positions[id_] for id_ in corpus.ids])
