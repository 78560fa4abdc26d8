"""What holds for any table and any text."""

import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from nadi_core.data.columns import usual_role
from nadi_core.data.csv_writing import decimals
from nadi_core.data.lines import Block
from nadi_core.data.quoting import Splitter
from nadi_core.data.reading import read_table
from nadi_core.data.writing import write_table
from nadi_core.support.arrow import numbers
from nadi_core.text.normalising import normalise
from tests.files.samples import TEXTS

AWKWARD = ["\n", "\r", "\r\n", "\t", '"', ",", ";", "|", " ", "=", "-", "\ufeff", "1", "EG", "شو"]
AWKWARD += ["'", "\\"]
ARABIC = st.characters(min_codepoint=0x600, max_codepoint=0x6FF)
FORMS = st.characters(min_codepoint=0xFB50, max_codepoint=0xFEFF)
# In a file of a few bytes, a control character leaves its encoding in doubt.
PRINTED = st.text(st.characters(exclude_categories=["C"]))
CELLS = PRINTED | st.lists(st.sampled_from(AWKWARD) | ARABIC, max_size=8).map("".join)
NOISE = ["@", "www.", "://", "[رابط]", "حساب", "شخصي", "رابط", "ويب", "ـ", "\ud83d", "ااا"]
ANY_TEXT = st.lists(st.characters() | ARABIC | FORMS | st.sampled_from(AWKWARD + NOISE)).map(
    "".join
)
# A header cell is trimmed, and one that is an id or a label makes its row look like data.
NAMES = st.text('abc ,;"نص', max_size=6).map("x{}x".format).filter(lambda n: not usual_role(n))
VALUES = [CELLS, st.integers(-(2**63), 2**63 - 1), st.floats(-1e300, 1e300), st.booleans()]


@st.composite
def tables(draw, *, typed):
    """Columns by name, one of which is `text`."""
    count = draw(st.integers(1, 5))
    table = {}
    for name in draw(st.permutations(["text", *draw(st.sets(NAMES, max_size=3).map(sorted))])):
        values = draw(st.sampled_from(VALUES)) | st.none() if typed else CELLS
        table[name] = draw(st.lists(values, min_size=count, max_size=count))
    return table


def written_and_read(table, path):
    write_table(table, path)
    return list(read_table(path).to_pydict().items())


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl"])
@given(table=tables(typed=True))
def test_a_typed_table_is_read_back_the_same(suffix, tmp_path_factory, table):
    path = tmp_path_factory.getbasetemp() / f"table{suffix}"
    table = table | {"said": [" ".join(TEXTS)] * len(table["text"])}
    assert written_and_read(table, path) == list(table.items())


@given(table=tables(typed=False))
def test_a_csv_table_is_read_back_the_same(tmp_path_factory, table):
    # A mark that opens a line is dropped, as in joined files; a usual name may be a later header.
    cells = [cell for column in table.values() for cell in column]
    assume(not any("\n\ufeff" in cell or usual_role(cell) for cell in cells))
    path = tmp_path_factory.getbasetemp() / "table.csv"
    assert written_and_read(table, path) == list(table.items())


@given(text=ANY_TEXT)
def test_normalising_twice_equals_once(text):
    assert normalise(normalise(text)) == normalise(text)


@given(texts=st.lists(ANY_TEXT, max_size=4))
def test_any_string_gets_an_answer_or_a_reason(model, texts):
    answers = model.predict(texts)
    assert len(answers) == len(texts)
    for answer in answers:
        assert (answer.dialect == "und") == (answer.reason is not None)
        assert answer.reason or math.isclose(sum(answer.probabilities.values()), 1, abs_tol=1e-4)


PIECES = st.lists(
    st.sampled_from(["a", "7", "EG", "شو", " ", ",", '"', "\n", "\r", "\r\n"]), max_size=4
)
RAW_CELLS = PIECES.map("".join)
QUOTED_CELLS = RAW_CELLS.map(lambda cell: '"{}"'.format(cell.replace('"', '""')))
CSV_CELLS = st.one_of(QUOTED_CELLS, QUOTED_CELLS, st.sampled_from(["", "7", "a"]), RAW_CELLS)


TWO_COLUMNS = pa.schema({"a": pa.string(), "b": pa.string()})


@settings(max_examples=400)
@given(rows=st.lists(st.tuples(CSV_CELLS, CSV_CELLS), min_size=1, max_size=3), tabs=st.booleans())
def test_the_quick_csv_parser_equals_the_plain_one(rows, tabs):
    separator = "\t" if tabs else ","
    text = "".join(separator.join(row) + "\n" for row in rows)
    if tidy := Splitter(separator).tidy_rows(Block(1, text.encode()), TWO_COLUMNS):
        chunk, rest = tidy
        cells = [list(row.values()) for row in chunk.rows.to_pylist()]
        plain = list(Splitter(separator).rows(text.split("\n")[:-1]))
        assert [line for line, _ in plain if line < rest.line] == chunk.lines
        for (_, expected), found in zip(plain, cells, strict=False):
            assert found == expected or not (expected or "".join(found).strip())


def test_the_quick_csv_parser_leaves_a_record_that_runs_past_its_block():
    block = Block(7, b'1,"a,""b""\r\n\nc"\r\n,d\n2,"e\n')
    chunk, rest = Splitter(",").tidy_rows(block, TWO_COLUMNS)
    assert (chunk.lines, chunk.rows["b"].to_pylist()) == ([7, 10], ['a,"b"\r\n\nc', "d"])
    assert rest == Block(11, b'2,"e\n')


@given(values=st.lists(st.floats(0, 1, width=32), min_size=2))
def test_quick_decimals_equal_pythons(values):
    present = np.arange(len(values)) != 1
    written = decimals(numbers(np.array(values, np.float32), present)[1:]).to_pylist()
    assert written == [None, *(f"{value:.12f}" for value in values[2:])]
