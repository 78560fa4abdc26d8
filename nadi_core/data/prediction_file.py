"""What the columns of another system's predictions mean."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from nadi_core.arrays import Floats, Mask
from nadi_core.data.arrow import cell_text, python_values
from nadi_core.data.reading import label_codes
from nadi_core.data.submissions import SUBMISSION_ORDER
from nadi_core.data.table import Table
from nadi_core.errors import InputError
from nadi_core.labels import UNDETERMINED, LabelReader, LabelSpace

_PREDICTION_NAME = re.compile(r"(y_)?pred(iction|icted)?s?([ _](label|dialect|country))?", re.I)
_PROBABILITY_PREFIX = re.compile(r"^(p|prob|proba|probability|score)[ _]", re.I)


class PredictionFile:
    """A table of predictions, read whole. `ids` is None where it has none."""

    def __init__(self, table: Table, read_label: LabelReader) -> None:
        self._table, self._read_label = table, read_label
        names = table.schema.names
        # In nadi's own output, the latest run's columns count and the input's do not.
        runs = [name for name in names if re.fullmatch(r"nadi_(\d+_)?dialect", name)]
        prefix = runs[-1].removesuffix("dialect") if runs else ""
        own = {name.removeprefix(prefix): name for name in names if name.startswith(prefix)}
        id_column = own["id"] if "id" in own else table.header.find("id", None)
        if not table.header.named and len(names) > 3:
            id_column = None
        ids: list[str] = []
        self.lines: list[int] = []
        self._columns: dict[str, list[Any]] = {name: [] for name in own}
        for chunk in table:
            ids += table.ids(chunk, id_column)
            self.lines += chunk.lines
            for name, values in self._columns.items():
                values += python_values(chunk.rows[own[name]])
        self.ids = None if id_column is None or len(names) == 1 else tuple(ids)
        self._is_own = bool(runs)
        if len(names) == 1:
            self._trim_single_column()

    def _trim_single_column(self) -> None:
        (cells,) = self._columns.values()
        while cells and not cell_text(cells[-1]).strip():
            del cells[-1], self.lines[-1]
        if cells and _PREDICTION_NAME.fullmatch(cell_text(cells[0]).strip()):
            del cells[0], self.lines[0]

    def weights(self) -> tuple[dict[str, Floats], bool]:
        """Each label's weight in each row, and whether the weights are probabilities."""
        numeric = self._numeric_columns()
        if not numeric:
            codes = np.array(self._predicted())
            return {str(c): (codes == c) * 1.0 for c in set(codes) - {UNDETERMINED}}, False
        weights: dict[str, Floats] = {}
        for name, (code, cells) in numeric.items():
            weights[code] = weights.get(code, 0) + self._numbers(name, cells)
        matrix = np.column_stack(list(weights.values()))
        if np.isin(matrix, (0, 1)).all():
            return weights, False
        totals = matrix.sum(axis=1)
        # Rounding leaves a sum a little off, and some systems write percentages.
        fits = (totals == 0) | (abs(totals - 1) < 0.1) | (abs(totals - 100) < 10)
        if not fits.all():
            row = int(fits.argmin())
            problem = f"the probabilities add up to {totals[row]:.3g}, not 1."
            raise self._table.error_at(self.lines[row], problem)
        return weights, True

    def _numeric_columns(self) -> dict[str, tuple[str, Sequence[Any]]]:
        """The code and the cells of each column that holds one label's numbers."""
        columns = self._columns
        if not self._table.header.named and len(columns) == len(SUBMISSION_ORDER):
            pairs = zip(SUBMISSION_ORDER, columns.values(), strict=True)
            return {code: (code, cells) for code, cells in pairs}
        if "probabilities" in columns and any(
            isinstance(r, dict) for r in columns["probabilities"]
        ):
            rows = [row if isinstance(row, dict) else {} for row in columns["probabilities"]]
            keys = dict.fromkeys(key for row in rows for key in row)
            columns = {f"p_{key}": [row.get(key) for row in rows] for key in keys}
        found: dict[str, tuple[str, Sequence[Any]]] = {}
        for name, cells in columns.items():
            spelling = _PROBABILITY_PREFIX.sub("", name)
            if self._is_own and spelling != name:
                found[name] = (self._code(spelling), cells)
            with suppress(InputError):
                found[name] = (self._read_label(spelling), cells)
        return found if len(found) > 1 else {}

    def _code(self, spelling: str) -> str:
        with suppress(InputError):
            return self._read_label(spelling)
        return spelling

    def _numbers(self, name: str, cells: Sequence[Any]) -> Floats:
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            with suppress(ValueError):
                values[row] = float(cell_text(cell).strip().replace(",", ".") or 0)
        bad = np.flatnonzero(~((values >= 0) & (values <= 100)))
        if len(bad):
            problem = f"{name} is {cell_text(cells[bad[0]])!r}, which is not a probability."
            raise self._table.error_at(self.lines[bad[0]], problem)
        return values

    def _predicted(self) -> list[str]:
        names = list(self._columns)
        named = [
            n for n in names if _PREDICTION_NAME.fullmatch(n) or (n == "dialect" and self._is_own)
        ]
        name = names[0] if len(names) == 1 else next(iter(named), None)
        name = name or self._table.header.find("label", None)
        if name is None:
            raise InputError(
                f"{self._table.name} has no predictions: its columns are {', '.join(names)}. Give "
                "a label a line, a column `prediction`, or a column of probabilities a label."
            )
        cells = [cell_text(cell).strip() for cell in self._columns[name]]
        rows = [row for row, cell in enumerate(cells) if cell.lower() != UNDETERMINED]
        spellings, lines = [cells[row] for row in rows], [self.lines[row] for row in rows]
        codes = dict(
            zip(rows, label_codes(self._table, spellings, lines, self._read_label), strict=True)
        )
        return [codes.get(row, UNDETERMINED) for row in range(len(cells))]

    def plausible(self, labels: LabelSpace) -> Mask | None:
        if "plausible" not in self._columns:
            return None
        mask = np.zeros((len(self.lines), len(labels) + 1), bool)
        for row, cell in enumerate(self._columns["plausible"]):
            spellings = cell if isinstance(cell, list) else cell_text(cell).split(",")
            mask[row, labels.columns(self._code(cell_text(s)) for s in spellings)] = True
        return mask[:, :-1]
