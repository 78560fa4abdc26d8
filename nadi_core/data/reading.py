"""A user's whole file, as a corpus or as a table, and a preview of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pyarrow as pa

from nadi_core.corpus import Corpus
from nadi_core.data.chunks import Chunk
from nadi_core.data.columns import Columns, Role, is_place_name
from nadi_core.data.layouts.added_columns import one_cell
from nadi_core.data.mending import mended
from nadi_core.data.messages import FileError
from nadi_core.data.stream import FilePath
from nadi_core.data.table import Table, open_table
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelReader, LabelSpace, is_sentiment
from nadi_core.support.arrow import cell_texts, is_text, python_values
from nadi_core.support.limits import Limits

# How a file's gold labels are taken; `read_corpus` explains each.
Gold = Literal["optional", "certain", "required", "some", "ignored"]
_PREVIEWED: tuple[Role, ...] = ("text", "id", "label")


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
    """Read the ids, the texts and any gold labels of a file in any format.

    What was guessed, mended or skipped is logged as warnings of the logger `nadi_core`.

    Args:
        path: The file, or `-` for standard input.
        gold: With `optional`, labels are read if the file has them. `certain` is the same, but
            passes over a column such as `country`, which may only say where the authors live.
            `required` refuses a file without labels, and `some` also leaves out the rows that
            have none. With `ignored`, labels are not looked at.
        labels: The codes to read labels as. A city stands for its country unless it is among
            them, and any other known label keeps its own code.
        own_labels: Whether to accept labels that nadi does not know.
        columns: The columns or the sheet to read, where the file does not make them plain.
        limits: Bounds on the file's size, as for an upload.
        name: The corpus's name. By default it is the file's.

    Returns:
        A corpus in the file's order. Its `gold` is None if no labels were read.

    Raises:
        InputError: The file cannot be read, has no rows, leaves a column unclear or has an unknown
            label. The message names the cause, and the line where there is one.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("tweets.csv").write_text("text,dialect\\nشلونك اليوم,Kuwait\\n", "utf-8")
        >>> read_corpus("tweets.csv").gold
        ('KW',)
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
    """Do as `read_corpus` does with an open table, whose `notes` are left to the caller.

    A caller that needs the other columns too reads them first, and passes them as `whole`.
    """
    text, id_ = table.text_column, table.find("id")
    read = LabelReader(labels, own_labels=own_labels)
    label = None if gold == "ignored" else _label_column(table, gold, read)
    whole = whole or table.whole([name for name in (text, id_, label) if name])
    if not whole.lines:
        raise FileError("no_rows", file=table.name)
    texts = tuple(cell_texts(whole.rows[text]))
    corpus = Corpus(table.ids(whole, id_), texts, name=name or table.name)
    spellings = () if label is None else _spellings(table, label, whole.rows[label])
    lines, filled = whole.lines, [row for row, cell in enumerate(spellings) if cell.strip()]
    if gold not in ("required", "some") and not filled:
        return corpus
    # Authors live in many places, and leave the field empty, so such a column is no fault.
    may_be_places = (
        gold == "optional" and table.columns.label is None and is_place_name(label or "")
    )
    if may_be_places and not all(_is_readable(cell, read) for cell in set(spellings)):
        table.note("no_dialects", column=label)
        return corpus
    if gold == "some" and 0 < len(filled) < len(corpus):
        table.note("unlabelled", count=len(corpus) - len(filled))
        corpus = corpus.take(filled)
        spellings, lines = [spellings[row] for row in filled], [lines[row] for row in filled]
    return replace(corpus, gold=label_codes(table, spellings, lines, read))


def _label_column(table: Table, gold: Gold, read: LabelReader) -> str | None:
    """Return the column of labels. One of sentiments is a fault only where gold is needed."""
    header, asked, required = table.header, table.columns.label, gold in ("required", "some")
    name = table.find("label")
    if gold == "certain" and asked is None and is_place_name(name or ""):
        return None
    if name is None and required and header.country_columns:
        raise FileError("several_labels", file=table.name)
    if name is None:
        return table.require("label") if required else None
    cells = list(filter(str.strip, map(mended, _spellings(table, name, header.rows[name]))))
    if not cells or any(_is_readable(cell, read) for cell in cells):
        return name
    if not required and asked is None:
        table.note("no_dialects", column=name)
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
    """Return the code of each spelling. An unknown one is refused with its line."""
    codes = {}
    for spelling in dict.fromkeys(spellings):
        try:
            codes[spelling] = read(mended(spelling))
        except InputError as error:
            line = lines[spellings.index(spelling)]
            values = {"problem": str(error), "value": spelling}
            raise table.stream.error("bad_label", line, **values) from error
    return tuple(codes[spelling] for spelling in spellings)


def _spellings(table: Table, column: str, values: pa.Array) -> Sequence[str]:
    """Return labels as text. Hugging Face keeps the names of numbered ones in the metadata."""
    cells = cell_texts(values) if is_text(values) else list(map(one_cell, python_values(values)))
    try:
        features = json.loads(table.schema.metadata[b"huggingface"])["info"]["features"]
        names = {str(number): str(name) for number, name in enumerate(features[column]["names"])}
    except (LookupError, TypeError, ValueError):
        return cells
    return [names.get(cell, cell) for cell in cells]


def read_table(
    path: FilePath, *, columns: Columns | None = None, limits: Limits | None = None
) -> pa.Table:
    """Return every column of a file. The cells of CSV and TSV are all strings."""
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
    taken: dict[Role, str | None] = field(default_factory=lambda: dict.fromkeys(_PREVIEWED))
    refusal: FileError | None = None


def preview(
    path: FilePath, columns: Columns | None = None, limits: Limits | None = None, rows: int = 5
) -> Preview:
    """Return a file's first rows. Only a refusal that no choice would mend is raised."""
    try:
        with open_table(path, columns or Columns(), limits, sample_only=True) as table:
            header, stream = table.header, table.stream
    except FileError as error:
        if error.option != "sheet":
            raise
        return Preview(error.choices, refusal=error)
    names = header.flat
    cells = [list(row) for row in zip(*(header.sample[n][:rows] for n in names), strict=True)]
    shown = Preview(list(stream.sheets), stream.sheet, names, cells, header.choices[len(names) :])
    for role in shown.taken:
        try:
            shown.taken[role] = table.text_column if role == "text" else table.find(role)
        except FileError as error:
            shown.refusal = shown.refusal or error
    return shown
