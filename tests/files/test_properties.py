"""What holds for any table and any text."""

import itertools
import json
import math
import random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nadi_core.data.chunks import ORIGINAL, text_schema
from nadi_core.data.columns import Columns
from nadi_core.data.formats.delimited_writing import decimals
from nadi_core.data.formats.quoting import Splitter
from nadi_core.data.formats.text import Block
from nadi_core.data.mending import mended
from nadi_core.data.reading import read_table
from nadi_core.data.table import open_table
from nadi_core.data.writing import write_table
from nadi_core.support.arrow import numbers
from nadi_core.text.normalising import normalise
from tests.files.samples import TEXTS, quoted, workbook

AWKWARD = ["\n", "\r", "\r\n", "\t", '"', ",", ";", "|", " ", "=", "-", "\ufeff", "1", "EG", "شو"]
AWKWARD += ["'", "\\", "text", "id", "نص", "\0", "_x0041_", "\xa0", "1/3/24, 9:00 - Ali: "]
ARABIC = st.characters(min_codepoint=0x600, max_codepoint=0x6FF)
FORMS = st.characters(min_codepoint=0xFB50, max_codepoint=0xFEFF)
CELLS = st.text() | st.lists(st.sampled_from(AWKWARD), max_size=8).map("".join)
NOISE = ["@", "www.", "://", "[رابط]", "حساب", "شخصي", "رابط", "ويب", "ـ", "\ud83d", "ااا"]
ANY_TEXT = st.lists(st.characters() | ARABIC | FORMS | st.sampled_from(AWKWARD + NOISE)).map(
    "".join
)
# The spaces round a column's name are not part of it.
NAMES = st.text('abc1 ,;|"نص', max_size=6).map("x{}x".format) | st.sampled_from(["id", "EG", "=1"])
VALUES = [CELLS, st.integers(-(2**63), 2**63 - 1), st.floats(-1e300, 1e300), st.booleans()]


@st.composite
def tables(draw, kinds):
    """Columns by name, one of which is `text`."""
    count = draw(st.integers(1, 5))
    table = {}
    for name in draw(st.permutations(["text", *draw(st.sets(NAMES, max_size=3).map(sorted))])):
        values = draw(st.sampled_from(kinds))
        table[name] = draw(st.lists(values, min_size=count, max_size=count))
    return table


def assert_read_back(table, path):
    """Reading mends a garbled text, wherever it comes from, and changes nothing else."""
    write_table(table, path)
    texts = [mended(cell) if isinstance(cell, str) else cell for cell in table["text"]]
    assert list(read_table(path).to_pydict().items()) == list((table | {"text": texts}).items())


@given(table=tables([values | st.none() for values in VALUES]))
def test_a_typed_table_is_read_back_the_same(tmp_path_factory, table):
    for suffix in (".parquet", ".jsonl", ".jsonl.zst"):
        assert_read_back(table, tmp_path_factory.getbasetemp() / f"table{suffix}")


@settings(max_examples=200)
@given(table=tables([CELLS]))
@example(table={"text": ["a\n\ufeffb", "\ufeff", "text", "id|text", "a|b", "", " ", ""]})
@example(table={"text": ["text", "id", "", " "], "x": ["x", "text", "", " "]})
@example(table={"text": [""], "xx": ["\tTEXT\n"]})
@example(table={"id": ["1", "3"], "text": ["a,EG\n2,b", "a\tEG\n4\tb"], "label": ["EG", "EG"]})
def test_a_table_of_texts_is_read_back_the_same(tmp_path_factory, table):
    for suffix in (".csv", ".tsv"):
        assert_read_back(table, tmp_path_factory.getbasetemp() / f"table{suffix}")


# A sheet has 15 digits for a whole number, and no empty string apart from an empty cell.
SHEET_VALUES = [CELLS.filter(bool), st.integers(-(10**14), 10**14), *VALUES[2:]]


@settings(max_examples=30)
@given(table=tables([values | st.none() for values in SHEET_VALUES]))
def test_a_workbook_is_read_back_the_same(tmp_path_factory, table):
    numbered = table | {"row": list(range(len(table["text"])))}
    assert_read_back(numbered, tmp_path_factory.getbasetemp() / "table.xlsx")


def as_cue(number, text):
    return f"{number}\n00:00:{number:02},000 --> 00:00:{number:02},900\n{text}\n\n"


# For each format: how a text is saved as a record, the records that are no rows, and the file.
SAVED = {
    "a.csv": (
        lambda n, text: [n, text],
        [[], ["", ""], ["id", "text"]],
        lambda rows: quoted([["id", "text"], *rows]),
    ),
    "a.xlsx": (
        lambda n, text: [n, text],
        [[], [None, None, None, "a note"], ["id", "text"]],
        lambda rows: workbook(a=[["id", "text"], *rows]),
    ),
    "a.jsonl": (
        lambda n, text: [{"data": [{"text": text}]}, {"text": text}, {"a": {"text": text}}][n % 3],
        [{"meta": {"result_count": 0}}, {"delete": {"id": 1}}, [[]]],
        lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
    ),
    "a.json": (
        lambda n, text: {"sender_name": "a", "timestamp_ms": n, "content": text},
        [{"sender_name": "a", "timestamp_ms": 0, "photos": []}],
        lambda rows: json.dumps({"messages": rows}),
    ),
    "b.json": (
        lambda n, text: {"id": n, "snippet": {"text": text}},
        [{"id": 0}, {"id": 0, "error": {"code": 404}}],
        lambda rows: json.dumps({"items": rows}),
    ),
    "a.txt": (
        lambda n, text: f"1/3/24, 9:00 - Ali: {text}\n",
        ["1/3/24, 9:00 - Ali: <Media omitted>\n", "1/3/24, 9:00 - منى: تم حذف هذه الرسالة\n"],
        "".join,
    ),
    "a.srt": (as_cue, [as_cue(0, ""), as_cue(0, "<i></i>")], "".join),
}


@pytest.mark.parametrize("name", SAVED)
@settings(max_examples=20)
@given(picks=st.lists(st.integers(0, 7), max_size=40))
def test_the_books_balance(name, tmp_path_factory, picks):
    """Each record is a row or is counted as skipped, and no text is lost or repeated."""
    as_record, others, as_file = SAVED[name]
    texts, records = [], []
    for number, pick in enumerate([0, *picks, 1]):
        texts += [f"{TEXTS[pick]} {number}"] if pick < 4 else []
        records.append(as_record(number, texts[-1]) if pick < 4 else others[pick % len(others)])
    path, content = tmp_path_factory.getbasetemp() / name, as_file(records)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with open_table(path, Columns()) as table:
        read = table.whole().rows[table.text_column].to_pylist()
    assert list(filter(None, read)) == texts
    assert len(read) + table.skipped.total() == len(records)
    counted = [note.values["count"] for note in table.notes if note.kind in table.skipped]
    assert sum(counted) == table.skipped.total()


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


TWO_COLUMNS = text_schema(["a", "b"], originals=True)


@pytest.mark.parametrize("separator", [",", "\t"])
def test_the_quick_csv_parser_equals_the_plain_one(separator):
    """It may decline a block, but never one that the csv module wrote with every cell quoted."""
    chance, taken = random.Random(0), 0
    pieces = ["a", "7", "EG", "شو", " ", ",", "\t", '"', "\n", "\r", "\r\n", "\ufeff"]
    for is_tidy in itertools.islice(itertools.cycle([True, False, False]), 900):
        cells = ["".join(chance.choices(pieces, k=chance.randrange(4))) for _ in range(4)]
        if is_tidy:
            cells = [f"{cell}," for cell in cells]
        saved = [
            '"{}"'.format(cell.replace('"', '""')) if is_tidy or chance.random() < 0.6 else cell
            for cell in cells
        ]
        text = f"{saved[0]}{separator}{saved[1]}\n{saved[2]}{separator}{saved[3]}\r\n"
        lines = [line + "\n" for line in text.split("\n")[:-1]]
        quick, plain = Splitter(separator), Splitter(separator)
        for splitter in (quick, plain):
            list(splitter.rows([f'"a"{separator}"b"\n' if is_tidy else f"a{separator}b\n"]))
        found = quick.quick_rows(Block(1, text.encode()), TWO_COLUMNS)
        assert found or not is_tidy, text
        if found:
            chunk, rest = found
            rows = zip(chunk.lines, chunk.rows.to_pylist(), strict=True)
            assert [
                (
                    line,
                    [row["a"], row["b"]] if row[ORIGINAL].strip(f"{separator} \t\r\n") else [],
                    row[ORIGINAL],
                )
                for line, row in rows
            ] == [row for row in plain.rows(lines) if row[0] < rest.line], text
            taken += not is_tidy
    assert taken > 100


def test_the_quick_csv_parser_leaves_a_record_that_runs_past_its_block():
    block = Block(7, b'1,"a,""b""\r\n\nc"\r\n,d\n2,"e\n')
    chunk, rest = Splitter(",").quick_rows(block, TWO_COLUMNS)
    assert (chunk.lines, chunk.rows["b"].to_pylist()) == ([7, 10], ['a,"b"\r\n\nc', "d"])
    assert rest == Block(11, b'2,"e\n')


@given(values=st.lists(st.floats(0, 1, width=32), min_size=2))
def test_quick_decimals_equal_pythons(values):
    present = np.arange(len(values)) != 1
    written = decimals(numbers(np.array(values, np.float32), present)[1:]).to_pylist()
    assert written == [None, *(f"{value:.12f}" for value in values[2:])]
