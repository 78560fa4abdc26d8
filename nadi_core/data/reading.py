"""A user's whole file, as a corpus or as a table, and a preview of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import pyarrow as pa

from nadi_core.corpus import Corpus
from nadi_core.data.chunks import Chunk
from nadi_core.data.columns import Columns, Role
from nadi_core.data.messages import FileError
from nadi_core.data.stream import FilePath
from nadi_core.data.table import Table, open_table
from nadi_core.data.texts import mended
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelReader, LabelSpace, is_sentiment
from nadi_core.support.arrow import cell_texts
from nadi_core.support.limits import Limits

# With "some", a column of labels is required, and the rows that have none are left out.
Gold = Literal["optional", "required", "some", "ignored"]


def read_corpus(
    path: FilePath,
    *,
    gold: Gold = "optional",
    labels: LabelSpace = EVERY_LABEL,
    own_labels: bool = False,
    columns: Columns | None = None,
    limits: Limits | None = None,
    name: str | None = None,
) -> Corpus:
    """Read a file in any format, or standard input for `-`.

    A gold label becomes a code of `labels`, where a city may stand for its country. A known label
    outside `labels` keeps its code. An unknown one is an error, unless `own_labels` is set.
    Rows that were skipped, such as empty ones, are counted in a logged warning.
    """
    with open_table(path, columns or Columns(), limits) as table:
        corpus = corpus_of(table, gold=gold, labels=labels, own_labels=own_labels, name=name)
    table.log_notes()
    return corpus


def corpus_of(
    table: Table,
    *,
    gold: Gold = "optional",
    labels: LabelSpace = EVERY_LABEL,
    own_labels: bool = False,
    name: str | None = None,
    whole: Chunk | None = None,
) -> Corpus:
    """`read_corpus` of an open table, whose `notes` are left to the caller."""
    text, id_ = table.text_column, table.header.find("id", table.columns.id)
    read = LabelReader(labels, own_labels=own_labels)
    label = None if gold == "ignored" else _label_column(table, gold != "optional", read)
    whole = whole or table.whole([name for name in (text, id_, label) if name])
    if not whole.lines:
        raise FileError("no_rows", file=table.name)
    texts = tuple(cell_texts(whole.rows[text]))
    corpus = Corpus(table.ids(whole, id_), texts, name=name or table.name)
    spellings = () if label is None else _named(table, label, cell_texts(whole.rows[label]))
    lines, filled = whole.lines, [row for row, cell in enumerate(spellings) if cell.strip()]
    if gold in ("optional", "ignored") and not filled:
        return corpus
    if gold == "some" and 0 < len(filled) < len(corpus):
        table.stream.note("unlabelled", count=len(corpus) - len(filled))
        corpus = corpus.take(filled)
        spellings, lines = [spellings[row] for row in filled], [lines[row] for row in filled]
    return replace(corpus, gold=label_codes(table, spellings, lines, read))


def _label_column(table: Table, required: bool, read: LabelReader) -> str | None:
    """Many corpora have sentiments under `label`, which is a fault only where gold is needed."""
    header, asked = table.header, table.columns.label
    name = header.find("label", asked)
    if name is None and required and header.country_columns:
        raise FileError("several_labels", file=table.name)
    if name is None:
        return header.require("label", asked) if required else None
    cells = list(filter(str.strip, _named(table, name, header.sample[name])))
    if not cells or any(_is_readable(cell, read) for cell in cells):
        return name
    if not required and asked is None:
        table.stream.note("no_dialects", column=name)
        return None
    if is_sentiment(cells[0]):
        values = {"file": table.name, "column": name, "value": cells[0]}
        raise FileError("sentiment", "label", header.choices, **values)
    return name


def _is_readable(spelling: str, read: LabelReader) -> bool:
    try:
        return bool(read(spelling))
    except InputError:
        return False


def label_codes(
    table: Table, spellings: Sequence[str], lines: Sequence[int], read: LabelReader
) -> tuple[str, ...]:
    """The code of each spelling, or an error that names the line of the first bad one."""
    codes = {}
    for spelling in dict.fromkeys(spellings):
        try:
            codes[spelling] = read(mended(spelling))
        except InputError as error:
            line = lines[spellings.index(spelling)]
            values = {"problem": str(error), "value": spelling}
            raise table.stream.error("bad_label", line, **values) from error
    return tuple(codes[spelling] for spelling in spellings)


def _named(table: Table, column: str, cells: Sequence[str]) -> Sequence[str]:
    """Integer labels by their names, which Hugging Face keeps in a Parquet file's metadata."""
    try:
        features = json.loads(table.schema.metadata[b"huggingface"])["info"]["features"]
        names = {str(number): str(name) for number, name in enumerate(features[column]["names"])}
    except (LookupError, TypeError, ValueError):
        return cells
    return [names.get(cell, cell) for cell in cells]


def read_table(
    path: FilePath, *, columns: Columns | None = None, limits: Limits | None = None
) -> pa.Table:
    """Every column of a file. The cells of CSV and TSV are all strings."""
    with open_table(path, columns or Columns(), limits) as table:
        return pa.Table.from_batches([chunk.rows for chunk in table], table.schema)


@dataclass
class Preview:
    """What nadi makes of a file. `refusal` is the first choice that the user has to make."""

    sheets: list[str]
    sheet: str | None = None
    # The columns of plain values, and the first rows of them.
    names: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    # Dotted paths into nested columns, which can be chosen too.
    paths: list[str] = field(default_factory=list)
    # The column for each of `text`, `id` and `label`; None where it is absent or unclear.
    taken: dict[Role, str | None] = field(default_factory=lambda: dict.fromkeys(get_args(Role)))
    refusal: FileError | None = None


def preview(
    path: FilePath, columns: Columns | None = None, limits: Limits | None = None, rows: int = 5
) -> Preview:
    """A file's first rows. Only a refusal that no choice would mend is raised."""
    try:
        with open_table(path, columns or Columns(), limits, sample_only=True) as table:
            header, stream = table.header, table.stream
    except FileError as error:
        if error.option != "sheet":
            raise
        return Preview(error.choices, refusal=error)
    names = [name for name in header.sample if name not in header.nested]
    cells = [list(row) for row in zip(*(header.sample[n][:rows] for n in names), strict=True)]
    shown = Preview(list(stream.sheets), stream.sheet, names, cells, header.choices[len(names) :])
    for role in shown.taken:
        try:
            find = header.require if role == "text" else header.find
            shown.taken[role] = find(role, getattr(table.columns, role))
        except FileError as error:
            shown.refusal = shown.refusal or error
    return shown
