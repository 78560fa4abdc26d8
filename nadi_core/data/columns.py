"""The usual names of the text, id and label columns, and what their cells look like."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from nadi_core.data.mending import mended
from nadi_core.labels import known_code

Role = Literal["text", "id", "label", "prediction", "time", "author"]
NO_COLUMN = "none"
# The column that the reader adds where a record's text is cut short, or is in one of several keys.
WHOLE_TEXT = "whole_text"
# How a yes and a no are written in a column for each country. pandas writes 1.0 beside a blank.
YES_MARKS = ("y", "yes", "1", "1.0", "true")
NO_MARKS = ("n", "no", "0", "0.0", "false")


@dataclass(frozen=True)
class Columns:
    """What a user says about a file. Whatever is left as None is found by the reader.

    A column is given by its name, a dotted path such as `user.id`, its position from 1, or `none`.

    Args:
        text: The column of texts.
        id: The column of ids. With `none`, the rows are numbered from 1.
        label: The column of gold labels.
        sheet: A sheet of a workbook, a file of an archive, or the path of a list in JSON.
        lines: Take each line as one text, however much the file looks like a table or a chat.
        group: A column that rows will be grouped by, so that a dotted path becomes a column.

    Example:
        >>> Columns(text="comment", id="none").text
        'comment'
    """

    text: str | None = None
    id: str | None = None
    label: str | None = None
    sheet: str | None = None
    lines: bool = False
    group: str | None = None


# These may hold a dialect's label, or only where the author lives.
_PLACE_NAMES = "country country_code دولة بلد"
# An earlier group wins: Twitter's `text` is cut short, and its `id` is rounded by JavaScript.
_USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "text": (
        WHOLE_TEXT,
        "full_text rawContent textOriginal",
        "text texts tweet tweets tweet_text tweet_content content sentence sentences sent "
        "نص تغريدة تغريدات نص_التغريدة محتوى جملة",
        "post post_text message body comment comment_text textDisplay review "
        "utterance منشور تعليق رسالة",
        "caption",
    ),
    "id": ("id_str", "tweet_id status_id post_id معرف_التغريدة رقم_التغريدة", "id معرف رقم"),
    "label": (
        "label labels gold gold_label country_label dialect dialect_label class "
        f"لهجة تصنيف فئة وسم {_PLACE_NAMES}",
    ),
    "prediction": (
        " ".join(
            f"{prefix}{name}{suffix}"
            for prefix in ("", "y_")
            for name in ("pred", "preds", "prediction", "predictions", "predicted")
            for suffix in ("", "_label", "_dialect", "_country")
        ),
    ),
    "time": ("created_at created_utc publishedAt timestamp timestamp_ms date time تاريخ وقت",),
    "author": (
        "author author_id authorDisplayName sender sender_name from username screen_name مرسل كاتب",
    ),
}
_GOLD_NAME = re.compile(r"(.*[ _])?(gold|true|truth|actual|reference|expected)([ _].*)?", re.I)
_FOLD = str.maketrans("أإآةى", "اااهي", "ـ")
_ARABIC = re.compile("[\u0621-\u064a\ufb50-\ufefc]")
_ID = re.compile(r"\s*[A-Za-z_-]*[0-9][0-9A-Za-z_.+-]*\s*")
_LONGEST_NAME = 40
_known_code = lru_cache(maxsize=1024)(known_code)


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Return a name without its case, punctuation, NADI's `#1` and the Arabic article."""
    words = re.split(r"[\s_-]+", re.sub(r"^\s*#\d*", "", mended(name)).casefold().translate(_FOLD))
    return "".join(filter(str.isalnum, "".join(word.removeprefix("ال") for word in words)))


_ROLE_AND_RANK: dict[str, tuple[Role, int]] = {
    name_key(name): (role, rank)
    for role, groups in _USUAL_NAMES.items()
    for rank, group in enumerate(groups)
    for name in group.split()
}


def usual_role(name: str) -> Role | None:
    """Return what a column of this name usually holds."""
    found = _ROLE_AND_RANK.get(name_key(name)) if len(name) < _LONGEST_NAME else None
    return found[0] if found else None


@lru_cache(maxsize=1024)
def usual_names(role: Role, names: tuple[str, ...]) -> dict[str, int]:
    """Return the names that are usual for a role, best first, each with its rank from 0."""
    # A repeated name has been numbered.
    plain = {name: re.sub(r" \(\d+\)$", "", name) for name in names}
    ranks = {
        n: _ROLE_AND_RANK[name_key(plain[n])][1] for n in names if usual_role(plain[n]) == role
    }
    return dict(sorted(ranks.items(), key=lambda item: item[1]))


def is_gold_name(name: str) -> bool:
    """Whether a name, such as `y_true`, says that its labels are the gold and not a system's."""
    return _GOLD_NAME.fullmatch(name) is not None


def is_place_name(name: str) -> bool:
    """Whether a column of this name, such as `country`, may only say where authors live."""
    return name_key(name) in map(name_key, _PLACE_NAMES.split())


def has_arabic(cell: str) -> bool:
    return _ARABIC.search(cell) is not None


def is_sentence(cell: str) -> bool:
    """Whether a cell has Arabic, and more words than a name or a heading has."""
    return has_arabic(cell) and len(cell.split(maxsplit=3)) > 3


def is_label(cell: str) -> bool:
    return len(cell) < _LONGEST_NAME and _known_code(cell) is not None


def is_mark(cell: str) -> bool:
    """Whether a cell is a yes or a no."""
    return cell.strip().lower() in YES_MARKS + NO_MARKS


def is_id(cell: str) -> bool:
    """Whether a cell looks like `1294030472427835393` or `TRAIN_7`."""
    return _ID.fullmatch(cell) is not None


def is_key(cell: str) -> bool:
    """Whether a cell is an id or a label, which no heading and no tweet is."""
    return is_id(cell) or is_label(cell)


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    """Whether more than half of the filled cells pass the test."""
    filled = [cell for cell in cells if cell.strip()]
    return 2 * sum(bool(test(cell)) for cell in filled) > len(filled)
