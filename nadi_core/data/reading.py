"""A user's whole file, as a corpus or as a table."""

import json
import logging
from collections.abc import Sequence
from typing import Literal

import pyarrow as pa

from nadi_core.corpus import Corpus
from nadi_core.data.arrow import cell_texts
from nadi_core.data.columns import Columns
from nadi_core.data.multilabel import MultiLabelError, country_columns, multilabel_of
from nadi_core.data.stream import FilePath
from nadi_core.data.table import Table, open_table
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelReader, LabelSpace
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
    # Only an upload has limits, and nothing of an upload goes into the server's log.
    for note in [] if limits else table.notes:
        logging.getLogger("nadi_core").warning(note)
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
    columns, header = columns or Columns(), table.header
    text, id_ = header.require("text", columns.text), header.find("id", columns.id)
    label = None if gold == "ignored" else header.find("label", columns.label)
    if gold == "required" and label is None and country_columns(header):
        raise MultiLabelError(multilabel_of(table, columns))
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
        raise InputError(f"{table.name} has no rows.")
    codes = None
    if gold == "required" or any(map(str.strip, spellings)):
        names = _class_names(table.schema, header.require("label", label or columns.label))
        spellings = [names.get(spelling, spelling) for spelling in spellings]
        codes = label_codes(table, spellings, lines, LabelReader(labels, own_labels=own_labels))
    return Corpus(tuple(ids), tuple(texts), codes, name or table.name)


def label_codes(
    table: Table, spellings: Sequence[str], lines: Sequence[int], read: LabelReader
) -> tuple[str, ...]:
    """The code of each spelling, or an error that names the line of the first bad one."""
    for spelling in dict.fromkeys(spellings):
        try:
            read(spelling)
        except InputError as error:
            raise table.error_at(lines[spellings.index(spelling)], str(error)) from error
    return tuple(map(read, spellings))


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
    """Every column of a file. The cells of CSV, TSV and XLSX are all strings."""
    with open_table(path, columns or Columns(), limits) as table:
        return pa.Table.from_batches([chunk.rows for chunk in table], table.schema)
