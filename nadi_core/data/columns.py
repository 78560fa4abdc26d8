"""Which of a table's columns hold the text, the id and the label."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from nadi_core.data.messages import FileError, Message
from nadi_core.data.texts import WHOLE_TEXT, mended
from nadi_core.labels import known_code

Role = Literal["text", "id", "label"]
NO_COLUMN = "none"
MARKS = dict.fromkeys(["y", "yes", "1", "true"], True) | dict.fromkeys(
    ["n", "no", "0", "false"], False
)


@dataclass(frozen=True)
class Columns:
    """A user's choices. A column is a name, a dotted path, a position from 1, or `none`."""

    text: str | None = None
    id: str | None = None
    label: str | None = None
    # A sheet of a workbook, a file of an archive, or the path of a list of records in JSON.
    sheet: str | None = None
    # Take each line as one text, however much the file looks like a table.
    lines: bool = False
    # The column that rows are grouped by.
    group: str | None = None


# An earlier group wins: Twitter's `text` is cut short, and its `id` is rounded by JavaScript.
_USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "text": (
        WHOLE_TEXT,
        "full_text rawContent textOriginal",
        "text texts tweet tweets tweet_text tweet_content content sentence sentences sent "
        "نص تغريدة تغريدات نص_التغريدة محتوى جملة",
        "post post_text message body comment comment_text textDisplay review "
        "utterance منشور تعليق رسالة",
    ),
    "id": (
        "id_str",
        "tweet_id status_id post_id معرف_التغريدة رقم_التغريدة",
        "id معرف رقم",
    ),
    "label": (
        "label labels gold gold_label country country_label country_code dialect dialect_label "
        "class لهجة دولة بلد تصنيف فئة وسم",
    ),
}
_FOLD = str.maketrans("أإآةى", "اااهي", "ـ")
_ARABIC = re.compile("[\u0621-\u064a\ufb50-\ufefc]")


def _key(name: str) -> str:
    words = re.split(r"[\s_-]+", re.sub(r"^\s*#\d*", "", mended(name)).casefold().translate(_FOLD))
    return "".join(filter(str.isalnum, "".join(word.removeprefix("ال") for word in words)))


_GROUPS = {
    role: [set(map(_key, group.split())) for group in groups]
    for role, groups in _USUAL_NAMES.items()
}
_ROLE_OF_KEY = {key: role for role, groups in _GROUPS.items() for keys in groups for key in keys}


def usual_role(name: str) -> Role | None:
    return _ROLE_OF_KEY.get(_key(name)) if len(name) < 40 else None


def has_arabic(cell: str) -> bool:
    return _ARABIC.search(cell) is not None


@lru_cache(maxsize=1024)
def _is_known(spelling: str) -> bool:
    return known_code(spelling) is not None


def is_label(cell: str) -> bool:
    return len(cell) < 40 and _is_known(cell)


def is_id(cell: str) -> bool:
    """True of `1294030472427835393` and `TRAIN_7`."""
    return re.fullmatch(r"\s*[A-Za-z_-]*[0-9][0-9A-Za-z_.+-]*\s*", cell) is not None


def mostly(test: Callable[[str], bool], cells: Sequence[str]) -> bool:
    """Whether more than half of the filled cells pass."""
    filled = [cell for cell in cells if cell.strip()]
    return 2 * sum(map(test, filled)) > len(filled)


def _is_mark(cell: str) -> bool:
    return cell.strip().lower() in MARKS


def _holds_text(cells: Sequence[str]) -> bool:
    return any(map(has_arabic, cells)) and not mostly(is_label, cells)


_HOLDS: dict[Role, Callable[[Sequence[str]], bool]] = {
    "text": _holds_text,
    "id": lambda cells: mostly(is_id, cells),
    "label": lambda cells: mostly(is_label, cells),
}


@dataclass(frozen=True)
class Header:
    """A table's column names with their first cells. Without a header row, `named` is false."""

    file: str
    sample: Mapping[str, Sequence[str]]
    named: bool = True
    # Columns of objects, lists or bytes, which may have a text inside but are not one.
    nested: Collection[str] = ()
    # The dotted paths of the plain values inside those.
    inner: Sequence[str] = ()
    # The path of the records in their file, with which a dotted path may start.
    under: str | None = None

    def find(self, role: Role, asked: str | None) -> str | None:
        """The column that was asked for, or the one with a usual name, or with fitting cells."""
        if asked is not None:
            return (
                None
                if asked == NO_COLUMN and asked not in self.sample
                else self.column(asked, role)
            )
        found = self._by_name(role) or self._by_cells(role)
        if len(found) > 1:
            fitting = [name for name in found if _HOLDS[role](self.sample[name])]
            if role == "id" or len({tuple(self.sample[name]) for name in found}) == 1:
                return found[0]
            if len(fitting) != 1:
                raise self._refusal("which_column", role, candidates=" or ".join(found))
            found = fitting
        return found[0] if found else None

    def require(self, role: Role, asked: str | None) -> str:
        found = self.find(role, asked)
        if found is None:
            raise self._refusal("no_column", role)
        return found

    def column(self, asked: str, role: Role | None = None) -> str:
        """The column of this name, in any case, or at this position."""
        names, asked = list(self.sample), asked if asked in self.sample else self.relative(asked)
        found = [name for name in names if name == asked]
        found += [name for name in names if _key(name) == _key(asked) != ""]
        found += [name for position, name in enumerate(names, 1) if str(position) == asked]
        if not found:
            raise self._refusal("unknown_column", role, asked=asked)
        return found[0]

    def relative(self, path: str) -> str:
        return path.removeprefix(f"{self.under}.") if self.under else path

    @property
    def choices(self) -> list[str]:
        """Every column and dotted path that holds plain values."""
        return list(dict.fromkeys([*self._flat, *self.inner]))

    @property
    def country_columns(self) -> dict[str, str]:
        """Each country's column of yes or no, in NADI 2024's layout; none in any other."""
        marked = {n for n, cells in self.sample.items() if mostly(_is_mark, cells)}
        # A country may be left unjudged in all the first rows.
        usable = [
            n for n, cells in self.sample.items() if n in marked or not "".join(cells).strip()
        ]
        found = {code: name for name in usable if (code := known_code(name))}
        return found if len(found) > 1 and marked & set(found.values()) else {}

    @property
    def _flat(self) -> list[str]:
        return [name for name in self.sample if name not in self.nested]

    def _by_name(self, role: Role) -> list[str]:
        keys = {name: _key(re.sub(r" \(\d+\)$", "", name)) for name in self._flat}
        groups = ([name for name in keys if keys[name] in group] for group in _GROUPS[role])
        return next(filter(None, groups), [])

    def _by_cells(self, role: Role) -> list[str]:
        names = [name for name in self._flat if usual_role(name) is None]
        if role == "text" and len(self.sample) == 1:
            return self._flat
        found = [name for name in names if _HOLDS[role](self.sample[name])]
        # Under another name, numbers may be likes, and countries may be predictions. MADAR's
        # `lang` is a label, though Twitter's is not.
        if self.named and role != "text":
            return [name for name in found if (role, name) == ("label", "lang")]
        if role == "label" and not found and len(names) > 1:
            last = self.sample[names[-1]]
            return [] if _holds_text(last) or mostly(is_id, last) else names[-1:]
        return [name for name in found if role != "id" or name == names[0]]

    def _refusal(self, kind: str, role: Role | None, **values: str) -> FileError:
        name = role and Message(role)
        return FileError(kind, role, self.choices, file=self.file, role=name, **values)
