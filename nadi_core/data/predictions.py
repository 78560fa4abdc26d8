"""The layouts of a file of predictions: answers, probabilities, a submission, or nadi's output."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.data.columns import YES_MARKS, is_gold_name, is_mark, mostly, usual_role
from nadi_core.data.layouts.added_columns import one_cell
from nadi_core.data.messages import FileError, Message
from nadi_core.data.reading import label_codes
from nadi_core.data.table import Table
from nadi_core.errors import InputError
from nadi_core.labels import UNDETERMINED, LabelReader, LabelSpace
from nadi_core.support.arrays import Floats, Mask, Strings
from nadi_core.support.arrow import cell_text, python_values

_PROBABILITY_PREFIX = re.compile(r"^(p|prob|proba|probability|score)[ _]", re.I)
# What systems write where they give no dialect. A label of the gold file is never taken as one.
_NO_ANSWER = re.compile(
    r"(__label__)?(|und|undetermined|others?|unk|unknown|unclear|none|null|nan|n/?a|[-?]"
    r"|no[nt]?[ _-]?(arabic|answer|dialect)|[أا]خرى|[آا]خر|غير (ذلك|معروف|محدد))",
    re.IGNORECASE,
)


class PredictionTable:
    """A table of predictions for the rows of `corpus`, read whole and kept in the file's order.

    `ids` is None, and `texts` is empty, if the file has no such column.
    """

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
        self.ids = None if self._id_column is None else table.ids(whole, self._id_column)
        self.lines = list(whole.lines)
        self.cells = {name: python_values(whole.rows[name]) for name in names}
        if len(names) == 1:
            self._trim(self.cells[names[0]])
        self.texts: list[str] = []
        with suppress(FileError):
            self.texts = list(map(cell_text, self.cells.get(table.find("text") or "", [])))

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

    def find_answers(self, all_right: Callable[[list[str]], bool]) -> str:
        """Return the column that is named for predictions, or else the labels that are not gold.

        `all_right` tells whether a column's codes are the gold labels themselves.
        """
        names = [name for name in self.cells if name != self._id_column]
        if self.answer_column or (len(names) == 1 and not is_gold_name(names[0])):
            return self.answer_column or names[0]
        labelled = [name for name in names if self._holds_labels(name)]
        if len(labelled) > 1:
            labelled = [name for name in labelled if name.casefold() != "region"]
        # A column that repeats the gold is a perfect system only beside the gold's own column.
        repeats = [name for name in labelled if all_right(self._codes(name))]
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

    def _codes(self, name: str) -> list[str]:
        cells = [one_cell(cell) for cell in self.cells[name]]
        codes = {cell: self._code(cell) or UNDETERMINED for cell in set(cells)}
        return [codes[cell] for cell in cells]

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

    def numbers_by_label(self, submitted: LabelSpace) -> dict[str, Floats]:
        """Return each label's number in each row, or nothing unless several have a column.

        `submitted` are the labels of a submission's columns, which have no header.
        """
        columns = {
            name.removeprefix(self._prefix): cells
            for name, cells in self.cells.items()
            if name.startswith(self._prefix)
        }
        if not self._table.header.named and len(columns) == len(submitted):
            columns = dict(zip(submitted, columns.values(), strict=True))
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
                values[row] = text in YES_MARKS if is_mark(text) or not text else float(text)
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

    @property
    def is_from_a_word_table(self) -> bool:
        """Whether a word table wrote this file. Only a table knows a text's dialectness."""
        return any(map(cell_text, self.cells.get(f"{self._prefix}dialectness", ())))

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
