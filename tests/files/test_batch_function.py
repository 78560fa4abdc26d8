"""A model as a batch function, and the examples of docs/corpora.md as they are printed."""

from importlib.util import find_spec

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.engines import ENGINES, can_isolate, run_example
from nadi_core.errors import InputError
from tests.files.samples import TEXTS

MIXED = [*TEXTS, "hello", None]


def test_a_batch_keeps_its_columns_and_gains_the_answers(model):
    result = model({"tweet": np.array(MIXED), "likes": range(6)}, text_column="tweet")
    answers = model.predict(MIXED)
    assert result["likes"] == range(6)
    assert list(result["nadi_dialect"]) == [answer.dialect for answer in answers]
    assert list(result["nadi_plausible"]) == [",".join(answer.plausible) for answer in answers]
    assert list(result["nadi_reason"]) == [answer.reason or "" for answer in answers]
    expected = [answer.probabilities.get("EG", np.nan) for answer in answers]
    assert result["nadi_p_EG"] == pytest.approx(expected, nan_ok=True)


def test_a_batch_without_the_text_column_is_refused(model):
    with pytest.raises(InputError, match="no column 'text'; its columns are tweet"):
        model({"tweet": TEXTS})
    with pytest.raises(InputError, match="plain texts to `predict`"):
        model(TEXTS)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_gives_the_rows_of_the_command(engine, predict, tmp_path):
    if not find_spec(engine):
        pytest.skip(f"needs {engine}")
    if engine == "ray" and not can_isolate():
        pytest.skip("needs a network namespace of its own (unshare and ip), for Ray to stay in")
    shards, rows = tmp_path / "shards", pa.table({"id": list("abcdefghijkl"), "text": MIXED * 2})
    shards.mkdir()
    for start in (0, 6):
        pq.write_table(rows[start : start + 6], shards / f"{start}.parquet")
    run_example(engine, tmp_path)

    filters = engine == "datatrove"
    predict(shards, "-o", tmp_path / "command", *["--as-is", "--keep", "EG,SD"] * filters)
    expected = pq.read_table(tmp_path / "command").sort_by("id")
    written = pq.read_table(tmp_path / "dialects").sort_by("id")
    assert len(expected) == (2 if filters else 12)
    for name in set(expected.column_names) - {"nadi_id", "nadi_plausible"}:
        assert filled(written[name]) == filled(expected[name]), name


def filled(column):
    """The engines differ in how they hold a missing value."""
    return [value if value == value and value != "" else None for value in column.to_pylist()]
