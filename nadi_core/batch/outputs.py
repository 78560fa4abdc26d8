"""Scored rows as a table, as JSON Lines or as a submission."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
import pyarrow as pa

from nadi_core.batch.scoring import Scored
from nadi_core.data.arrow import strings
from nadi_core.data.columns import unused_prefix
from nadi_core.data.submissions import Submission, Task
from nadi_core.data.table import Table
from nadi_core.data.writing import json_objects, table_writer, write_json_lines
from nadi_core.model.answer_table import answer_columns, joined
from nadi_core.model.model import Model
from nadi_core.scores import Scores

Output = Callable[[Scored], None]


@contextmanager
def table_output(file: IO[bytes], model: Model, table: Table, suffix: str) -> Iterator[Output]:
    """The input's columns, then the `nadi_` ones."""
    schema = table.schema
    prefix = unused_prefix(schema.names)

    def answers(scores: Scores, reasons: Sequence[str | None]) -> dict[str, pa.Array]:
        columns = answer_columns(scores, model.plausible(scores), reasons)
        if suffix != ".parquet":
            columns["plausible"] = joined(columns["plausible"])
        return {"id": strings(scores.ids), **columns}

    no_rows = Scores.of(np.zeros((0, len(model.labels))), model.labels)
    for name, column in answers(no_rows, []).items():
        schema = schema.append(pa.field(prefix + name, column.type))

    def output(part: Scored) -> None:
        arrays = [*part.rows.columns, *answers(part.scores, part.reasons).values()]
        write(pa.RecordBatch.from_arrays(arrays, schema=schema))

    with table_writer(file, suffix, schema, table.notes) as write:
        yield output


@contextmanager
def json_output(file: IO[bytes], model: Model, *, with_input: bool) -> Iterator[Output]:
    """A `Prediction` a line, with the input's columns under `input`."""
    from nadi_core.batch.json_answers import json_fields

    def output(part: Scored) -> None:
        answers = json_fields(part.scores, model.plausible(part.scores), part.reasons)
        if with_input:
            rows = zip(answers, json_objects(part.rows), strict=True)
            answers = [f'{answer}, "input": {row}' for answer, row in rows]
        write_json_lines(file, [f"{{{answer}}}" for answer in answers])
        file.flush()

    yield output


@contextmanager
def submission_output(file: IO[bytes], model: Model, task: Task, name: str) -> Iterator[Output]:
    """A line a row, among the task's countries alone."""
    submission = Submission(task)
    yield lambda part: submission.add(part.scores, model.plausible(part.scores))
    submission.write(file, name)
