"""Any system's predictions, as `Scores` on the rows of a corpus."""

import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nadi_core.arrays import Ints, Mask
from nadi_core.corpus import Corpus, row_numbers
from nadi_core.data.columns import Columns
from nadi_core.data.prediction_file import PredictionFile
from nadi_core.data.stream import FilePath, Stream
from nadi_core.data.table import open_archive, table_in
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelReader, LabelSpace
from nadi_core.limits import Limits
from nadi_core.scores import Scores, rescaled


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
        file = PredictionFile(table, LabelReader(LabelSpace.of([*labels, *corpus.labels])))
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
