"""NADI 2024's gold format, where a sentence is valid or not in each of several countries."""

from dataclasses import dataclass

import numpy as np

from nadi_core.arrays import Mask
from nadi_core.corpus import Corpus
from nadi_core.data.arrow import cell_texts
from nadi_core.data.columns import Columns, Header, mostly
from nadi_core.data.table import Table
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace, known_code

_MARKS = {"y": True, "yes": True, "1": True, "true": True}
_MARKS |= {"n": False, "no": False, "0": False, "false": False}


@dataclass(frozen=True, eq=False)
class MultiLabelCorpus:
    """`valid[row, column]` says whether a text is valid in a dialect of `labels`."""

    corpus: Corpus
    labels: LabelSpace
    valid: Mask


class MultiLabelError(InputError):
    """One label a row was needed, and the file has several. `gold` is what it holds."""

    def __init__(self, gold: MultiLabelCorpus) -> None:
        super().__init__(
            f"{gold.corpus.name} marks several countries a row, as NADI 2024 does, and this needs "
            "one label a row. `nadi evaluate` scores such a file."
        )
        self.gold = gold


def country_columns(header: Header) -> dict[str, str]:
    """Each labelled country's column; none unless the table is in this format."""
    found = {
        code: name
        for name, cells in header.sample.items()
        if (code := known_code(name)) and mostly(lambda c: c.strip().lower() in _MARKS, cells)
    }
    return found if len(found) > 1 else {}


def multilabel_of(table: Table, columns: Columns) -> MultiLabelCorpus:
    text, id_ = table.header.require("text", columns.text), table.header.find("id", columns.id)
    countries = country_columns(table.header)
    labels = LabelSpace.of(countries)
    ids: list[str] = []
    texts: list[str] = []
    valid: list[list[bool]] = [[] for _ in labels]
    for chunk in table:
        ids += table.ids(chunk, id_)
        texts += cell_texts(chunk.rows[text])
        for marks, code in zip(valid, labels, strict=True):
            cells = cell_texts(chunk.rows[countries[code]])
            for line, cell in zip(chunk.lines, cells, strict=True):
                if cell.strip().lower() not in _MARKS:
                    raise table.error_at(line, f"{countries[code]} is {cell!r}, not y or n.")
                marks.append(_MARKS[cell.strip().lower()])
    corpus = Corpus(tuple(ids), tuple(texts), name=table.name)
    return MultiLabelCorpus(corpus, labels, np.array(valid).T)
