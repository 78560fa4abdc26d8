"""What would be submitted to NADI 2023 and 2024, and the files that their scorers read."""

import zipfile
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import IO, Literal

import numpy as np

from nadi_core.errors import InputError
from nadi_core.labels import COUNTRIES, LabelSpace, describe
from nadi_core.scores import Scores, normalise_rows
from nadi_core.support.arrays import Floats, Ints, Mask

Task = Literal["nadi2023", "nadi2024"]


def _task_spelling(code: str) -> str:
    return describe(code).english.replace(" ", "_")


# The organisers order the countries by their English names.
SUBMISSION_ORDER = LabelSpace(tuple(sorted(COUNTRIES, key=lambda c: _task_spelling(c).lower())))
_BITS = 1 << np.arange(len(SUBMISSION_ORDER), dtype=np.int32)


def task_labels(labels: LabelSpace) -> LabelSpace:
    """Return those of `labels` that are one of the task's 18 countries, or a city in one."""
    in_task = np.asarray(labels.right_for(SUBMISSION_ORDER).any(axis=0))
    if not in_task.any():
        raise InputError(f"A submission needs countries, and the labels are {', '.join(labels)}.")
    return LabelSpace(tuple(code for code, kept in zip(labels, in_task, strict=True) if kept))


def country_probabilities(scores: Scores) -> Floats:
    """Return each row's probabilities in `SUBMISSION_ORDER`, given that it is one of those 18."""
    return normalise_rows(scores.probabilities @ scores.labels.right_for(SUBMISSION_ORDER).T)


def check_submission_name(path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".zip", ".txt"):
        raise InputError(f"A submission is a .zip or a .txt, which {Path(path).name} is not.")


class Submission:
    """Gathers each row's countries, at four bytes a row, and writes them.

    2023 gets a row's best country. 2024 also gets its plausible ones or, given `thresholds` in
    `SUBMISSION_ORDER`, those whose probability reaches theirs.
    """

    def __init__(self, task: Task, thresholds: Floats | None = None) -> None:
        self._task, self._thresholds = task, thresholds
        self._parts: list[Ints] = []
        self._best_counts = np.zeros(len(SUBMISSION_ORDER), np.int64)

    def add(self, scores: Scores, plausible: Mask | None = None) -> None:
        """Add rows. `plausible` has the shape of their probabilities."""
        probabilities = country_probabilities(scores)
        best, answered = probabilities.argmax(axis=1), probabilities.any(axis=1)
        # A system's own answer stands wherever it is one of the task's countries.
        own = SUBMISSION_ORDER.columns(scores.labels)[scores.best]
        best = np.where(own >= 0, own, best)
        self._best_counts += np.bincount(best[answered], minlength=len(SUBMISSION_ORDER))
        bits = _BITS[best]
        if self._task == "nadi2024" and self._thresholds is not None:
            bits |= (probabilities >= self._thresholds) @ _BITS
        elif self._task == "nadi2024" and plausible is not None:
            bits |= (plausible @ scores.labels.right_for(SUBMISSION_ORDER).T) @ _BITS
        self._parts.append(bits * answered)

    def marks(self) -> Mask:
        """Mark the countries that `write` would give each row, in `SUBMISSION_ORDER`."""
        return np.asarray(np.concatenate(list(self._bits_with_und_filled()))[:, None] & _BITS > 0)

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

    def _bits_with_und_filled(self) -> Iterator[Ints]:
        # With nothing to judge a row by, the set's commonest country is the best guess.
        commonest = _BITS[self._best_counts.argmax()]
        return (np.where(bits, bits, commonest) for bits in self._parts)

    def _lines(self) -> Iterator[bytes]:
        for bits in self._bits_with_und_filled():
            lines = {row: self._line(row) for row in set(bits.tolist())}
            yield "".join(f"{lines[row]}\n" for row in bits.tolist()).encode()

    def _line(self, bits: int) -> str:
        if self._task == "nadi2023":
            return _task_spelling(SUBMISSION_ORDER.codes[bits.bit_length() - 1])
        return ",".join(str(bits >> at & 1) for at in range(len(SUBMISSION_ORDER)))
