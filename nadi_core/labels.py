"""Dialect labels: their codes, names, regions and spellings, and the order of columns."""

import csv
import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from nadi_core.errors import InputError
from nadi_core.support.arrays import Ints, Mask

MSA = "MSA"
UNDETERMINED = "und"

# What corpora add to a dialect's name, as in `__label__KW`, `DIAL_EGY`, `ary_Arab` and `ar-EG`.
_AFFIXES = {"label", "dial", "dialect", "lang", "ar", "ara", "arab", "arabic", "latn"}
_AFFIXES |= {"لهجه", "اللهجه", "عاميه", "العاميه", "الدارجه", "العربيه", "اللغه"}
_SENTIMENTS = {"positive", "negative", "neutral", "mixed", "objective", "pos", "neg", "neu", "obj"}
_SENTIMENTS |= {"ايجابي", "سلبي", "محايد"}


@dataclass(frozen=True)
class Label:
    """A country, a city, a region of several countries, MSA, or a user's own label.

    A region's code is its name. Only a city has a `country`. MSA and a user's own label have no
    `region`.
    """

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
# Iraq and Yemen are regions too, but as labels they are the countries.
REGIONS = tuple(code for code, label in KNOWN.items() if code == label.region)
REGIONS_IN_ARABIC = {
    label.region: label.arabic for label in KNOWN.values() if label.english == label.region
}


def describe(code: str) -> Label:
    """Return the names and the region of a code. An unknown code serves as its own name."""
    if code == UNDETERMINED:
        return Label(code, "Undetermined", "غير محدد")
    return KNOWN.get(code) or Label(code, code, code)


def region_of(code: str) -> str:
    """Return a label's region. A label that has none, such as MSA, is a region by itself."""
    return describe(code).region or code


def is_right(code: str, gold: str) -> bool:
    """Return whether `code` is the gold label or lies in it, as KW does in Gulf and CAI in EG."""
    label = describe(code)
    return gold in (code, label.country) or (gold == label.region and gold in REGIONS)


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
    """Return the code that a code, name or adjective in English or Arabic means, or else None."""
    codes = _codes_by_spelling()
    if code := codes.get(_spelling_key(spelling)):
        return code
    words = map(_spelling_key, re.split(r"[\s_.:/-]+", spelling))
    name = "".join(word for word in words if word not in _AFFIXES)
    # An Arabic adjective may be definite or feminine.
    return codes.get(name) or codes.get(re.sub("^(?:ال)?(.+ي)ه?$", r"\1", name))


def is_sentiment(spelling: str) -> bool:
    """Return whether this is `positive`, `NEG` or the like, as many columns of labels hold."""
    return _spelling_key(spelling).removeprefix("label") in _SENTIMENTS


@dataclass(frozen=True)
class LabelSpace:
    """Label codes in a fixed order. Every array with a column for each label follows one."""

    codes: tuple[str, ...]

    def __post_init__(self) -> None:
        if len(set(self.codes)) != len(self.codes):
            raise InputError(f"A label is repeated in {', '.join(self.codes)}.")

    @classmethod
    def of(cls, codes: Iterable[str]) -> "LabelSpace":
        """Order the distinct `codes`: known ones by region from west to east, then the rest."""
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
        """Return the column of each code, or -1 for a code outside this space."""
        return np.array([self._columns.get(code, -1) for code in codes], dtype=np.intp)

    def right_for(self, gold: Iterable[str]) -> Mask:
        """Return a mask of shape (n_gold, n_labels): the labels that are right for each row."""
        distinct, rows = np.unique(np.array(list(gold), str), return_inverse=True)
        right = [[is_right(code, wanted) for code in self] for wanted in distinct.tolist()]
        return np.array(right, bool).reshape(len(distinct), len(self))[rows]

    def resolve(self, spelling: str) -> str:
        """Return the code in this space that a user means. A city may stand for its country."""
        name, key, code = spelling.strip(), _spelling_key(spelling), known_code(spelling)
        candidates = [name, code, code and KNOWN[code].country]
        # A model's own label may be what is also a known spelling, such as `gulf`.
        candidates += [own for own in self if key and _spelling_key(own) == key]
        for candidate in candidates:
            if candidate is not None and candidate in self:
                return candidate
        if code is not None:
            raise InputError(f"The label {name!r} is not one of {', '.join(self)}.")
        if is_sentiment(name):
            raise InputError(
                f"{name!r} is a sentiment, not a dialect. If the file has a column of dialects, "
                "name it with --label-column."
            )
        if name.isdecimal():
            raise InputError(f"Unknown label {name!r}: write a name or a code, not a class number.")
        raise InputError(f"Unknown label {name!r}{self._suggestion(key)}.")

    def _suggestion(self, key: str) -> str:
        codes = {_spelling_key(code): code for code in self}
        codes |= {known: code for known, code in _codes_by_spelling().items() if code in self}
        nearest = difflib.get_close_matches(key, codes, n=1, cutoff=0.5)
        if not nearest:
            return f"; the known labels are {', '.join(self)}"
        label = describe(codes[nearest[0]])
        return f"; the nearest known label is {label.english} ({label.code})"

    def select(self, choice: str | Iterable[str]) -> "LabelSpace":
        """Return the part that `"countries"` (all but MSA), `"KW,BH"`, `"Gulf"` or a list names."""
        if isinstance(choice, str) and choice.strip().lower() == "countries":
            chosen = set(self) - {MSA}
        else:
            spellings = choice.split(",") if isinstance(choice, str) else choice
            chosen = set()
            for spelling in spellings:
                inside = {code for code in self if is_right(code, known_code(spelling) or "")}
                chosen |= inside or {self.resolve(spelling)}
        if not chosen:
            raise InputError("Choose at least one label.")
        return LabelSpace(tuple(code for code in self if code in chosen))


EVERY_LABEL = LabelSpace(tuple(KNOWN))
COUNTRIES_21 = LabelSpace.of(
    code for code, label in KNOWN.items() if label.region not in (None, code) and not label.country
)
COUNTRIES = LabelSpace.of(set(COUNTRIES_21) - {"DJ", "MR", "SO"})
COUNTRIES_AND_MSA = LabelSpace.of([*COUNTRIES, MSA])


class LabelReader:
    """Reads spellings as codes of `labels`, or as known codes outside it, such as a region.

    With `own_labels`, any other spelling is a label too. Its case does not matter.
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
        if name.casefold() == UNDETERMINED:
            raise InputError(f"`{name}` is the answer for no dialect, so it cannot be a label.")
        try:
            return self._labels.resolve(name)
        except InputError:
            if code := known_code(name):
                return KNOWN[code].country or code
            if not self._own_labels or _is_mistyped_country(name):
                raise
        return self._own.setdefault(name.casefold(), name)


def _is_mistyped_country(name: str) -> bool:
    """Return whether this is a misspelt country, as `Egpyt` is and `Egypt_Sa'id` is not."""
    names = [spelt for label in KNOWN.values() for spelt in (label.english, label.arabic)]
    near = [known.casefold() for known in names if abs(len(known) - len(name)) <= 1]
    return len(name) > 4 and bool(difflib.get_close_matches(name.casefold(), near, cutoff=0.8))
