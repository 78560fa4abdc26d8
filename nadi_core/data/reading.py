"""A user's whole file, as a corpus or as a table, and a preview of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import pyarrow as pa

from nadi_core.corpus import Corpus
from nadi_core.data.arrow import cell_texts
from nadi_core.data.columns import Columns, Role
from nadi_core.data.messages import FileError, Message
from nadi_core.data.stream import FilePath
from nadi_core.data.table import Table, open_table
from nadi_core.data.texts import mended
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelReader, LabelSpace, is_sentiment
from nadi_core.limits import Limits


def read_corpus(
    path: FilePath,
    *,
    gold: Literal["optional", "required", "ignored"] = "optional",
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
        corpus = corpus_of(
            table, gold=gold, labels=labels, own_labels=own_labels, columns=columns, name=name
        )
    table.log_notes()
    return corpus


def corpus_of(
    table: Table,
    *,
    gold: Literal["optional", "required", "ignored"] = "optional",
    labels: LabelSpace = EVERY_LABEL,
    own_labels: bool = False,
    columns: Columns | None = None,
    name: str | None = None,
) -> Corpus:
    """`read_corpus` of an open table, whose `notes` are left to the caller."""
    columns, header = columns or table.columns, table.header
    text, id_ = table.text_column, header.find("id", columns.id)
    read = LabelReader(labels, own_labels=own_labels)
    if gold == "required" and header.country_columns and not header.find("label", columns.label):
        raise FileError("several_labels", file=table.name)
    label = None if gold == "ignored" else _label_column(table, columns, gold == "required", read)
    ids: list[str] = []
    texts: list[str] = []
    spellings: list[str] = []
    lines: list[int] = []
    for chunk in table:
        ids += table.ids(chunk, id_)
        texts += cell_texts(chunk.rows[text])
        if label is not None:
            spellings += cell_texts(chunk.rows[label])
            lines += chunk.lines
    if not texts:
        raise FileError("no_rows", file=table.name)
    codes = None
    if label is not None and (gold == "required" or any(map(str.strip, spellings))):
        names = _class_names(table.schema, label)
        codes = label_codes(table, [names.get(s, s) for s in spellings], lines, read)
    return Corpus(tuple(ids), tuple(texts), codes, name or table.name)


def _label_column(table: Table, columns: Columns, required: bool, read: LabelReader) -> str | None:
    """Many corpora have sentiments under `label`, which is a fault only where gold is needed."""
    header = table.header
    name = (header.require if required else header.find)("label", columns.label)
    if name is None:
        return None
    classes = _class_names(table.schema, name)
    cells = [classes.get(cell, cell) for cell in header.sample[name] if cell.strip()]
    if not cells or any(_is_readable(cell, read) for cell in cells):
        return name
    if not required and columns.label is None:
        table.notes.append(Message("no_dialects", column=name))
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
            raise table.error_at(line, str(error), "bad_label", value=spelling) from error
    return tuple(codes[spelling] for spelling in spellings)


def _class_names(schema: pa.Schema, column: str) -> dict[str, str]:
    """The names of integer labels, which Hugging Face keeps in a Parquet file's metadata."""
    try:
        names = json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]["names"]
        return {str(number): str(name) for number, name in enumerate(names)}
    except (LookupError, TypeError, ValueError):
        return {}


def read_table(
    path: FilePath, *, columns: Columns | None = None, limits: Limits | None = None
) -> pa.Table:
    """Every column of a file. The cells of CSV and TSV are all strings."""
    with open_table(path, columns or Columns(), limits) as table:
        return pa.Table.from_batches([chunk.rows for chunk in table], table.schema)


@dataclass(frozen=True)
class Preview:
    """What nadi makes of a file. `refusal` is the first choice that the user has to make."""

    sheets: list[str]
    sheet: str | None = None
    # The columns of plain values, and the first rows of them.
    names: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    # The column for each of `text`, `id` and `label`; None where it is absent or unclear.
    taken: dict[Role, str | None] = field(default_factory=lambda: dict.fromkeys(get_args(Role)))
    # Dotted paths into nested columns, which can be chosen too.
    paths: list[str] = field(default_factory=list)
    refusal: FileError | None = None


def preview(
    path: FilePath, columns: Columns | None = None, limits: Limits | None = None, rows: int = 5
) -> Preview:
    """A file's first rows. Only a refusal that no choice would mend is raised."""
    columns = columns or Columns()
    try:
        with open_table(path, columns, limits, sample_only=True) as table:
            header = table.header
    except FileError as error:
        if error.option != "sheet":
            raise
        return Preview(error.choices, refusal=error)
    taken: dict[Role, str | None] = dict.fromkeys(get_args(Role))
    refusals = []
    for role in taken:
        try:
            find = header.require if role == "text" else header.find
            taken[role] = find(role, getattr(columns, role))
        except FileError as error:
            refusals.append(error)
    names = [name for name in header.sample if name not in header.nested]
    cells = [list(row) for row in zip(*(header.sample[n][:rows] for n in names), strict=True)]
    paths = [name for name in header.choices if name not in names]
    refusal = refusals[0] if refusals else None
    return Preview(list(table.sheets), table.sheet, names, cells, taken, paths, refusal)
