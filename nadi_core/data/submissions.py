"""The files that the scorers of NADI 2023 and 2024 read."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal

import numpy as np

from nadi_core.arrays import Ints, Mask
from nadi_core.data.stream import FilePath
from nadi_core.errors import InputError
from nadi_core.labels import COUNTRIES, LabelSpace, describe
from nadi_core.scores import Scores

Task = Literal["nadi2023", "nadi2024"]


def _task_spelling(code: str) -> str:
    return describe(code).english.replace(" ", "_")


# The organisers order the countries by their English names.
SUBMISSION_ORDER = LabelSpace(tuple(sorted(COUNTRIES, key=lambda c: _task_spelling(c).lower())))
_BITS = 1 << np.arange(len(SUBMISSION_ORDER), dtype=np.int32)


def _countries(labels: LabelSpace) -> Ints:
    return SUBMISSION_ORDER.columns(describe(code).country or code for code in labels)


def task_labels(labels: LabelSpace) -> LabelSpace:
    """Those of `labels` that are one of the task's 18 countries, or a city in one."""
    codes = tuple(code for code, at in zip(labels, _countries(labels), strict=True) if at >= 0)
    if not codes:
        raise InputError(f"A submission needs countries, and the labels are {', '.join(labels)}.")
    return LabelSpace(codes)


def multilabel_choice(scores: Scores, plausible: Mask) -> Mask:
    """Rows by labels: the plausible countries, and the best one even where MSA alone is."""
    candidates = scores.probabilities * (_countries(scores.labels) >= 0)
    best = candidates == candidates.max(axis=1, keepdims=True)
    return np.asarray((plausible | best) & (candidates > 0))


def check_submission_name(path: FilePath) -> None:
    if Path(path).suffix.lower() not in (".zip", ".txt"):
        raise InputError(f"A submission is a .zip or a .txt, which {Path(path).name} is not.")


class Submission:
    """Gathers each row's countries, at four bytes a row, and writes them."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._marks: list[Ints] = []
        self._best_counts = np.zeros(len(SUBMISSION_ORDER), np.int64)

    def add(self, scores: Scores, plausible: Mask) -> None:
        """2023 gets each row's best country, with its cities summed; 2024 `multilabel_choice`."""
        in_country = _countries(scores.labels)[:, None] == np.arange(len(SUBMISSION_ORDER))
        best = (scores.probabilities @ in_country).argmax(axis=1)
        self._best_counts += np.bincount(best[scores.answered], minlength=len(SUBMISSION_ORDER))
        if self._task == "nadi2023":
            marks = _BITS[best]
        else:
            marks = (multilabel_choice(scores, plausible) @ in_country) @ _BITS
        self._marks.append(marks * scores.answered)

    def write(self, file: IO[bytes], name: str) -> None:
        """Write the lines, as the one `.txt` of an archive if `name` ends in `.zip`."""
        if Path(name).suffix.lower() != ".zip":
            file.writelines(self._lines())
            return
        with (
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(f"{Path(name).stem}.txt", "w") as entry,
        ):
            entry.writelines(self._lines())

    def _lines(self) -> Iterator[bytes]:
        # With nothing to judge a row by, the set's commonest country is the best guess.
        commonest = int(_BITS[self._best_counts.argmax()])
        for marks in self._marks:
            rows = [mark or commonest for mark in marks.tolist()]
            lines = {mark: self._line(mark) for mark in set(rows)}
            yield "".join(f"{lines[mark]}\n" for mark in rows).encode()

    def _line(self, mark: int) -> str:
        if self._task == "nadi2023":
            return _task_spelling(SUBMISSION_ORDER.codes[mark.bit_length() - 1])
        return ",".join(str(mark >> at & 1) for at in range(len(SUBMISSION_ORDER)))
