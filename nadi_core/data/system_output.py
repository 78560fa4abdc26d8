"""Any system's predictions, as `Scores` on the rows of a corpus."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nadi_core.arrays import Floats, Ints, Mask
from nadi_core.corpus import Corpus, row_numbers
from nadi_core.data.arrow import cell_text, python_values
from nadi_core.data.columns import Columns
from nadi_core.data.gold import LabelReader
from nadi_core.data.reading import label_codes
from nadi_core.data.stream import FilePath, Stream
from nadi_core.data.submissions import SUBMISSION_ORDER
from nadi_core.data.table import Table, open_archive, table_in
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, UNDETERMINED, LabelSpace
from nadi_core.limits import Limits
from nadi_core.scores import Scores, rescaled

_PREDICTION_NAME = re.compile(r"(y_)?pred(iction|icted)?s?([ _](label|dialect|country))?", re.I)
_PROBABILITY_PREFIX = re.compile(r"^(p|prob|proba|probability|score)[ _]", re.I)


@dataclass(frozen=True, eq=False)
class SystemOutput:
    """`chosen` (rows by labels) is what the system marks as valid; by default its best label."""

    scores: Scores
    has_probabilities: bool
    chosen: Mask


def read_system_output(
    path: FilePath,
    corpus: Corpus,
    *,
    labels: LabelSpace = EVERY_LABEL,
    limits: Limits | None = None,
) -> SystemOutput:
    """Read a submission, a table of labels or of probabilities, or nadi's own output.

    Rows are matched by id where the file has ids, and otherwise by position.
    """
    with ExitStack() as closing:
        table = table_in(_unzipped(Stream(path, limits, closing)), Columns())
        file = _PredictionFile(table, LabelReader(LabelSpace.of([*labels, *corpus.labels])))
    weights, has_probabilities = file.weights()
    space = LabelSpace.of(weights if has_probabilities else [*weights, *corpus.labels])
    if not len(space):
        raise InputError(f"{table.name} gives no row a dialect.")
    absent = np.zeros(len(file.lines))
    matrix = np.column_stack([weights.get(code, absent) for code in space])
    chosen = file.plausible(space)
    if chosen is None:
        chosen = (matrix == matrix.max(axis=1, keepdims=True)) & (matrix > 0)
    rows = _aligned(file.ids, len(matrix), corpus, table.name)
    scores = Scores(corpus.ids, space, rescaled(matrix)[rows])
    return SystemOutput(scores, has_probabilities, chosen[rows])


def _unzipped(stream: Stream) -> Stream:
    if stream.suffix != ".zip":
        return stream
    archive = open_archive(stream)
    entries = [e for e in archive.infolist() if not e.is_dir()]
    entries = [e for e in entries if not Path(e.filename).name.startswith(".")]
    if len(entries) != 1:
        raise InputError(f"{stream.name} holds {len(entries)} files; a submission holds one.")
    copy = Path(stream.closing.enter_context(tempfile.TemporaryDirectory())) / stream.name
    try:
        with archive.open(entries[0]) as entry, copy.open("wb") as file:
            shutil.copyfileobj(entry, file)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{stream.name} is damaged or encrypted: {error}.") from error
    return Stream(copy, stream.limits, stream.closing)


class _PredictionFile:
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


def _aligned(ids: tuple[str, ...] | None, count: int, corpus: Corpus, file: str) -> Ints:
    """The position in the file of each row of the corpus."""
    if ids == row_numbers(count) and not set(ids) & set(corpus.ids):
        ids = None
    if ids == corpus.ids or (ids is None and count == len(corpus)):
        return np.arange(count)
    counts = f"{file} has {count:,} rows and {corpus.name} has {len(corpus):,}"
    if ids is None:
        raise InputError(f"{counts}; without ids, they must match line for line.")
    positions = {id_: position for position, id_ in enumerate(ids)}
    known = set(corpus.ids)
    problems = {
        "no prediction for": [id_ for id_ in corpus.ids if id_ not in positions],
        "no text for": [id_ for id_ in ids if id_ not in known],
        "more than one row for": [
            id_ for side in (ids, corpus.ids) for id_, times in Counter(side).items() if times > 1
        ],
    }
    for problem, found in problems.items():
        if found:
            more = f" and {len(found) - 3:,} more" if len(found) > 3 else ""
            raise InputError(f"{counts}; there is {problem} id {', '.join(found[:3])}{more}.")
    return np.array([positions[id_] for id_ in corpus.ids])
