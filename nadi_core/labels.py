"""Dialect labels: their codes, names, regions and spellings, and the order of columns."""

import csv
import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from nadi_core.arrays import Ints
from nadi_core.errors import InputError

MSA = "MSA"
UNDETERMINED = "und"

REGIONS_IN_ARABIC = {
    "Maghreb": "المغرب العربي",
    "Nile": "وادي النيل",
    "Levant": "الشام",
    "Iraq": "العراق",
    "Gulf": "الخليج",
    "Yemen": "اليمن",
    "Horn of Africa": "القرن الأفريقي",
}


@dataclass(frozen=True)
class Label:
    """One dialect. MSA and a user's own labels have no region; only a city has a country."""

    code: str
    english: str
    arabic: str
    region: str | None = None
    country: str | None = None
    spellings: tuple[str, ...] = ()


def _read_table() -> dict[str, Label]:
    lines = (files("nadi_core") / "resources/labels.tsv").read_text("utf-8").splitlines()
    return {
        row["code"]: Label(
            code=row["code"],
            english=row["english"],
            arabic=row["arabic"],
            region=row["region"] or None,
            country=row["country"] or None,
            spellings=tuple(filter(None, row["spellings"].split("|"))),
        )
        for row in csv.DictReader(lines, delimiter="\t")
    }


KNOWN = _read_table()


def describe(code: str) -> Label:
    """The names and region of a code. A code outside the table is its own name."""
    if code == UNDETERMINED:
        return Label(code, "Undetermined", "غير محدد")
    return KNOWN.get(code) or Label(code, code, code)


def _spelling_key(spelling: str) -> str:
    # Decomposing takes the hamza off an alef, along with the diacritics.
    letters = unicodedata.normalize("NFKD", spelling).casefold().replace("ـ", "")
    return "".join(filter(str.isalnum, letters)).replace("ة", "ه").replace("ى", "ي")


@cache
def _codes_by_spelling() -> dict[str, str]:
    return {
        _spelling_key(spelling): label.code
        for label in KNOWN.values()
        for spelling in (label.code, label.english, label.arabic, *label.spellings)
    }


def known_code(spelling: str) -> str | None:
    """The code for a code, an English name or an Arabic name, in any case; None if unknown."""
    return _codes_by_spelling().get(_spelling_key(spelling))


@dataclass(frozen=True)
class LabelSpace:
    """Ordered label codes: the only authority on the order of columns."""

    codes: tuple[str, ...]

    def __post_init__(self) -> None:
        if len(set(self.codes)) != len(self.codes):
            raise InputError(f"A label is repeated in {', '.join(self.codes)}.")

    @classmethod
    def of(cls, codes: Iterable[str]) -> "LabelSpace":
        """The distinct `codes`: known ones by region from west to east, then the rest sorted."""
        present = set(map(str, codes))
        known = [code for code in KNOWN if code in present]
        return cls((*known, *sorted(present - set(KNOWN))))

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return iter(self.codes)

    def __contains__(self, code: object) -> bool:
        return code in self._columns

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {code: column for column, code in enumerate(self.codes)}

    def columns(self, codes: Iterable[str]) -> Ints:
        """The column of each code, and -1 for a code outside this space."""
        return np.array([self._columns.get(code, -1) for code in codes], dtype=np.intp)

    def resolve(self, spelling: str) -> str:
        """The code in this space that a user means. A city stands for its country if need be."""
        code = known_code(spelling)
        if code is None:
            key = _spelling_key(spelling)
            own = [own for own in self if own == spelling.strip()]
            own += [own for own in self if key and _spelling_key(own) == key]
            if own:
                return own[0]
            raise InputError(f"Unknown label {spelling.strip()!r}{self._suggestion(key)}.")
        for candidate in (code, KNOWN[code].country):
            if candidate is not None and candidate in self:
                return candidate
        raise InputError(f"The label {spelling.strip()!r} is not one of {', '.join(self)}.")

    def _suggestion(self, key: str) -> str:
        codes = {_spelling_key(code): code for code in self}
        codes |= {known: code for known, code in _codes_by_spelling().items() if code in self}
        nearest = difflib.get_close_matches(key, codes, n=1, cutoff=0.5)
        if not nearest:
            return f"; the known labels are {', '.join(self)}"
        label = describe(codes[nearest[0]])
        return f"; the nearest known label is {label.english} ({label.code})"

    def select(self, choice: str | Iterable[str]) -> "LabelSpace":
        """A part of this space: `"countries"` (all but MSA), `"KW,BH"`, or a list of labels."""
        if isinstance(choice, str) and choice.strip().lower() == "countries":
            chosen = set(self) - {MSA}
        else:
            spellings = choice.split(",") if isinstance(choice, str) else choice
            chosen = {self.resolve(spelling) for spelling in spellings}
        if not chosen:
            raise InputError("Choose at least one label.")
        return LabelSpace(tuple(code for code in self if code in chosen))


EVERY_LABEL = LabelSpace(tuple(KNOWN))
COUNTRIES_21 = LabelSpace.of(
    code for code, label in KNOWN.items() if label.region and not label.country
)
COUNTRIES = LabelSpace.of(set(COUNTRIES_21) - {"DJ", "MR", "SO"})
COUNTRIES_AND_MSA = LabelSpace.of([*COUNTRIES, MSA])
