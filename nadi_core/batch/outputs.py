"""Answered rows as a table, as JSON Lines or as a submission."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from nadi_core.analysis.submissions import Submission, Task, check_submission_name
from nadi_core.data.stream import STANDARD_STREAM, FilePath
from nadi_core.data.table import Table
from nadi_core.data.writing import (
    json_rows,
    output_file,
    output_suffix,
    table_writer,
    write_json_lines,
)
from nadi_core.model.answers import Answers
from nadi_core.model.model import Model
from nadi_core.support.arrow import PROBABILITY, json_objects, unused_prefix

# Takes some input rows and their answers.
Output = Callable[[pa.RecordBatch, Answers], None]


@contextmanager
def table_output(target: FilePath, table: Table, empty: Answers) -> Iterator[Output]:
    """The input's columns, then the `nadi_` ones, whose types the `empty` answers give."""
    schema, prefix = table.schema, unused_prefix(table.schema.names)
    nested = output_suffix(target) == ".parquet"
    for name, column in empty.table_columns(nested=nested).items():
        metadata = PROBABILITY if name == "confidence" or name.startswith("p_") else None
        schema = schema.append(pa.field(prefix + name, column.type, metadata=metadata))

    def output(rows: pa.RecordBatch, answers: Answers) -> None:
        arrays = [*rows.columns, *answers.table_columns(nested=nested).values()]
        write(pa.record_batch(arrays, schema=schema))

    with table_writer(target, schema, table.notes) as write:
        yield output


@contextmanager
def json_output(target: FilePath, *, with_input: bool) -> Iterator[Output]:
    """A `Prediction` a line, with the input's columns under `input`."""

    def output(rows: pa.RecordBatch, answers: Answers) -> None:
        given = {"input": json_rows(rows)} if with_input else {}
        write_json_lines(file, json_objects(answers.json_columns() | given))
        file.flush()

    with output_file(target) as file:
        yield output


@contextmanager
def submission_output(
    target: FilePath, model: Model, task: Task, dev: FilePath | None, notes: list[str]
) -> Iterator[Output]:
    """A line a row, among the task's countries alone. Thresholds are fitted on `dev`, if any."""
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
        from nadi_core.analysis.multilabel import thresholds_for

        fitted = thresholds_for(model, Path(dev))
        score = f"macro-F1 {100 * fitted.cross_validated:.1f} there, cross-validated"
        notes.append(f"Fitted thresholds on {fitted.dev}: {score}.")
        submission = Submission(task, fitted.values)
    with output_file(target) as file:
        yield lambda _, answers: submission.add(answers.scores, answers.plausible)
        submission.write(file, Path(target).name)
