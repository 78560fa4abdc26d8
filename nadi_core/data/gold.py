"""Turning the labels in a file, however they are spelt, into codes."""

import difflib

from nadi_core.errors import InputError
from nadi_core.labels import KNOWN, LabelSpace, known_code


class LabelReader:
    """Reads spellings as codes of `labels`, or as known codes outside it.

    With `own_labels`, any other spelling is a label too, the same one in any case.
    """

    def __init__(self, labels: LabelSpace, *, own_labels: bool = False) -> None:
        self._labels, self._own_labels = labels, own_labels
        self._own: dict[str, str] = {}
        self._codes: dict[str, str] = {}

    def __call__(self, spelling: str) -> str:
        if spelling not in self._codes:
            self._codes[spelling] = self._read(spelling)
        return self._codes[spelling]

    def _read(self, spelling: str) -> str:
        name = "".join(filter(str.isprintable, spelling)).strip()
        if not name:
            raise InputError("The label is empty.")
        try:
            return self._labels.resolve(name)
        except InputError:
            if code := known_code(name):
                return KNOWN[code].country or code
            if not self._own_labels or _is_mistyped_country(name):
                raise
        return self._own.setdefault(name.casefold(), name)


def _is_mistyped_country(name: str) -> bool:
    """Whether a label is a slip away from a country's name, as `Egpyt` is and `Egypt_Sa'id` not."""
    names = [spelt for label in KNOWN.values() for spelt in (label.english, label.arabic)]
    near = [known.casefold() for known in names if abs(len(known) - len(name)) <= 1]
    return len(name) > 4 and bool(difflib.get_close_matches(name.casefold(), near, cutoff=0.8))
