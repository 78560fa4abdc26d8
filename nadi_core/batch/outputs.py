"""The four kinds of output: a table, JSON Lines, the records as they were, and a submission."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from nadi_core.analysis.shared_tasks.submissions import Submission, Task, check_submission_name
from nadi_core.batch.scoring import Scored
from nadi_core.data.stream import STANDARD_STREAM, FilePath
from nadi_core.data.table import Table
from nadi_core.data.writing import (
    Write,
    as_is_writer,
    json_rows,
    output_file,
    table_writer,
    write_json_lines,
)
from nadi_core.model.model import Model
from nadi_core.support.arrow import PROBABILITY, json_objects, unused_prefix


class Output(Protocol):
    """Encoding is apart from writing, so that the rows of many small files are encoded at once."""

    def encode(self, part: Scored) -> pa.RecordBatch:
        """Return what is to be written, with one row for each row of `part`."""

    def open(
        self, target: FilePath, table: Table, schema: pa.Schema
    ) -> AbstractContextManager[Write]:
        """Start the output of `table`, and give the function that writes encoded rows."""


class TableOutput:
    """The input's columns, and then the prediction's. Only Parquet holds `nested` lists."""

    def __init__(self, *, nested: bool) -> None:
        self._nested = nested

    def encode(self, part: Scored) -> pa.RecordBatch:
        rows = part.piece.rows
        columns = {"id": part.piece.ids} | part.answers.table_columns(nested=self._nested)
        prefix = unused_prefix(rows.schema.names)
        added = [
            pa.field(prefix + name, column.type, metadata=_metadata(column))
            for name, column in columns.items()
        ]
        schema = pa.schema([*rows.schema, *added], rows.schema.metadata)
        return pa.RecordBatch.from_arrays([*rows.columns, *columns.values()], schema=schema)

    def open(
        self, target: FilePath, table: Table, schema: pa.Schema
    ) -> AbstractContextManager[Write]:
        return table_writer(target, schema, table.notes, source=table)


def _metadata(column: pa.Array) -> dict[bytes, bytes] | None:
    """Every number of a prediction lies from 0 to 1, which lets CSV be written quickly."""
    return PROBABILITY if column.type == pa.float32() else None


class JsonOutput:
    """One `Prediction` a line. `with_input` adds the input's columns under the key `input`."""

    def __init__(self, *, with_input: bool) -> None:
        self._with_input = with_input

    def encode(self, part: Scored) -> pa.RecordBatch:
        values = part.answers.json_columns(part.piece.ids)
        if self._with_input:
            values["input"] = json_rows(part.piece.rows)
        return pa.RecordBatch.from_arrays([json_objects(values)], ["line"])

    @contextmanager
    def open(self, target: FilePath, table: Table, schema: pa.Schema) -> Iterator[Write]:
        def write(encoded: pa.RecordBatch) -> None:
            write_json_lines(file, encoded["line"])
            if str(target) == STANDARD_STREAM:
                file.flush()

        with output_file(target) as file:
            yield write


class AsIsOutput:
    """The records as they were read, which a table that is opened with `originals` carries."""

    def encode(self, part: Scored) -> pa.RecordBatch:
        return part.piece.rows

    def open(
        self, target: FilePath, table: Table, schema: pa.Schema
    ) -> AbstractContextManager[Write]:
        return as_is_writer(target, table)


@contextmanager
def submission_writer(
    target: FilePath, model: Model, task: Task, dev: FilePath | None, notes: list[str]
) -> Iterator[Callable[[Scored], None]]:
    """Give the function that adds rows to a submission, which is written at the end.

    Each country's threshold is fitted on the labelled file `dev`, if there is one.
    """
    if str(target) != STANDARD_STREAM:
        check_submission_name(target)
    trained_on = [data["name"] for data in model.provenance.data if data["role"] == "train"]
    # A corpus's name is all that tells the tasks' own data from any other.
    other = [name for name in trained_on if not re.search("nadi|madar", name, re.IGNORECASE)]
    if other or not trained_on:
        notes.append(
            f"NADI {task[-4:]} is a closed track, which only a model trained on the task's own "
            f"data may enter. This one was trained on {', '.join(other) or 'unknown data'}."
        )
    submission = Submission(task)
    if dev is not None:
        from nadi_core.analysis.files.gold import thresholds_for

        fitted = thresholds_for(model, Path(dev))
        score = f"macro-F1 {100 * fitted.cross_validated:.1f} there, cross-validated"
        notes.append(f"Fitted thresholds on {fitted.dev}: {score}.")
        submission = Submission(task, fitted.values)
    with output_file(target) as file:
        yield lambda part: submission.add(part.answers.scores, part.answers.plausible)
        submission.write(file, Path(target).name)
