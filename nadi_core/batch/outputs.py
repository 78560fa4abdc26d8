"""Answered rows as a table, as JSON Lines or as a submission."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa

from nadi_core.analysis.submissions import Submission
from nadi_core.data.arrow import PROBABILITY, json_objects
from nadi_core.data.columns import unused_prefix
from nadi_core.data.table import Table
from nadi_core.data.writing import json_rows, table_writer, write_json_lines
from nadi_core.model.answers import Answers

# Takes some input rows and their answers.
Output = Callable[[pa.RecordBatch, Answers], None]


@contextmanager
def table_output(file: IO[bytes], suffix: str, table: Table, empty: Answers) -> Iterator[Output]:
    """The input's columns, then the `nadi_` ones, whose types the `empty` answers give."""
    schema, prefix, nested = table.schema, unused_prefix(table.schema.names), suffix == ".parquet"
    for name, column in empty.table_columns(nested=nested).items():
        metadata = PROBABILITY if name == "confidence" or name.startswith("p_") else None
        schema = schema.append(pa.field(prefix + name, column.type, metadata=metadata))

    def output(rows: pa.RecordBatch, answers: Answers) -> None:
        arrays = [*rows.columns, *answers.table_columns(nested=nested).values()]
        write(pa.RecordBatch.from_arrays(arrays, schema=schema))

    with table_writer(file, suffix, schema, table.notes) as write:
        yield output


@contextmanager
def json_output(file: IO[bytes], *, with_input: bool) -> Iterator[Output]:
    """A `Prediction` a line, with the input's columns under `input`."""

    def output(rows: pa.RecordBatch, answers: Answers) -> None:
        given = {"input": json_rows(rows)} if with_input else {}
        write_json_lines(file, json_objects(answers.json_columns() | given))
        file.flush()

    yield output


@contextmanager
def submission_output(file: IO[bytes], submission: Submission, name: str) -> Iterator[Output]:
    """A line a row, among the task's countries alone."""
    yield lambda _, answers: submission.add(answers.scores, answers.plausible)
    submission.write(file, name)
