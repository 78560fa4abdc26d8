"""The sheet on which a sample is labelled, and reading it back as a spreadsheet has saved it."""

import math
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from nadi_core.data.columns import Columns
from nadi_core.data.messages import FileError, Message
from nadi_core.data.reading import label_codes
from nadi_core.data.stream import FilePath
from nadi_core.data.table import open_table
from nadi_core.labels import LabelReader, LabelSpace
from nadi_core.shares.sample import UNCLEAR, Labels, Sample
from nadi_core.support.arrow import cell_texts
from nadi_core.support.limits import Limits

UNCLEAR_SPELLINGS = {
    *(UNCLEAR, "unknown", "unsure", "not sure", "other", "mixed", "dialect", "und", "none"),
    *("not arabic", "?", "؟", "غير واضح", "غير واضحة", "غير محدد", "غير معروف", "أخرى", "اخرى"),
}
# A sheet is refused if more than this part of its rows are not found with their text.
_MAX_UNMATCHED = 0.1
# A spreadsheet may cut a long text short, so only this many of its first characters are compared.
_COMPARED_CHARACTERS = 1_000


class SheetRow(NamedTuple):
    id: str
    text: str
    # A label's code, or "" for a row that has not been labelled.
    label: str


@dataclass(frozen=True)
class Sheet:
    """A sheet as it came back, before its rows have been found in a sample."""

    name: str
    rows: list[SheetRow]

    def labels_in(self, sample: Sample) -> tuple[Labels, list[str]]:
        """Return the labels by their rows' positions in the set, and notes on rows left out.

        The sheet may be in any order. A row is found by its text and its id together, because
        either may be repeated, and by its id alone if the text has been edited.

        Raises:
            FileError: If the sheet was drawn from other texts, or gives one row two labels.
        """
        by_text, by_id = defaultdict(list), defaultdict(list)
        for place, (id_, text) in enumerate(zip(sample.ids, sample.texts, strict=True)):
            by_text[_letters(text)].append(place)
            by_id[id_].append(place)

        found: dict[int, str] = {}
        edited = strangers = 0
        for row in self.rows:
            alike = by_text[_letters(row.text)]
            places = [place for place in alike if _same_id(row.id, sample.ids[place])]
            if not places and len(by_id[row.id]) == 1:
                places, edited = by_id[row.id], edited + 1
            if not places:
                strangers += 1
                continue
            place = next((place for place in places if place not in found), places[0])
            earlier = found.get(place)
            if earlier and row.label and earlier != row.label:
                values = {"id": row.id, "first": earlier, "second": row.label}
                raise FileError("sample_two_labels", None, file=self.name, **values)
            found[place] = row.label or earlier or ""

        if edited + strangers > _MAX_UNMATCHED * len(self.rows):
            count, rows = edited + strangers, len(self.rows)
            raise FileError("sample_other_file", file=self.name, count=count, rows=rows)
        labels = {sample.positions[place]: code for place, code in found.items() if code}
        note = Message("sample_unmatched", file=self.name, count=strangers)
        return labels, [note] if strangers else []


def sheet_columns(sample: Sample, rows: int, labels: Labels | None = None) -> dict[str, list[str]]:
    """Return the sheet for the first `rows` of a sample, with any `labels` that they have already.

    It does not show the model's answers, which would sway the person who labels it.
    """
    columns = {"id": sample.ids, "text": sample.texts, "label": sample.codes(labels or {})}
    return {name: cells[:rows] for name, cells in columns.items()}


def read_sheet(path: FilePath, labels: LabelSpace, limits: Limits | None = None) -> Sheet:
    """Read a sheet whose labels are codes or names of countries or regions, in either language.

    Raises:
        FileError: If a column is absent, or a label is unknown. The message names its row.
    """
    with open_table(path, Columns(), limits) as table:
        text, id_, label = (table.find("text"), table.find("id"), table.find("label"))
        if text is None or label is None:
            raise FileError("sample_columns", file=table.name)
        whole = table.whole([name for name in (text, id_, label) if name])
        spellings = cell_texts(whole.rows[label])
        codes = label_codes(table, spellings, whole.lines, SampleLabelReader(labels))
    ids = map(str.strip, cell_texts(whole.rows[id_])) if id_ else [""] * len(codes)
    return Sheet(table.name, list(map(SheetRow, ids, cell_texts(whole.rows[text]), codes)))


class SampleLabelReader(LabelReader):
    """Also reads an empty cell as "", and the ways of saying "I cannot tell" as `UNCLEAR`."""

    def __call__(self, spelling: str) -> str:
        plain = "".join(filter(str.isprintable, spelling)).strip().casefold()
        if not plain:
            return ""
        return UNCLEAR if plain in UNCLEAR_SPELLINGS else super().__call__(spelling)


def _letters(text: str) -> str:
    """Return what no spreadsheet changes in a text: it may lose emoji, quotes and line breaks."""
    letters = filter(str.isalpha, unicodedata.normalize("NFKC", text[: 4 * _COMPARED_CHARACTERS]))
    return "".join(letters)[:_COMPARED_CHARACTERS]


def _same_id(saved: str, drawn: str) -> bool:
    """Tell whether a spreadsheet could have saved the id `drawn` as `saved`.

    It drops leading zeros, keeps only 15 digits, and may show a long number as 1.29E+18. In CSV,
    nadi itself puts an apostrophe before an id that could run as a formula.
    """
    if saved in ("", drawn, f"'{drawn}"):
        return True
    try:
        number, original = float(saved.replace(",", ".")), float(drawn)
    except ValueError:
        return False
    return math.isclose(number, original, rel_tol=0.01 if "e" in saved.lower() else 1e-14)
