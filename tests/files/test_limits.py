"""Past a limit comes a refusal that names it."""

import gzip
import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from nadi_core.batch import Options, predict_file
from nadi_core.data.chunks import CHUNK_BYTES
from nadi_core.data.columns import Columns
from nadi_core.data.reading import read_corpus
from nadi_core.data.table import open_table
from nadi_core.data.writing import write_table
from nadi_core.errors import InputError
from nadi_core.support.limits import MAX_LINE_LENGTH, MAX_SHEET_ROWS, UPLOAD
from nadi_core.text.gate import MAX_DOCUMENT_LENGTH
from tests.files.samples import CLEAN, TEXTS, many, quoted, workbook


@pytest.fixture
def long_row(save):
    text = f"{TEXTS[1]} " * (MAX_DOCUMENT_LENGTH // 20)
    return save("a.csv", quoted([["text"], [TEXTS[1]], [text], [text[:MAX_DOCUMENT_LENGTH]]]))


def test_an_over_long_row_is_undetermined_and_the_run_goes_on(long_row, predict):
    rows = predict(long_row)
    assert [row["dialect"] for row in rows] == ["EG", "und", "EG"]
    assert f"{MAX_DOCUMENT_LENGTH:,} characters" in rows[1]["reason"]


def test_a_text_too_long_for_a_cell_is_cut_openly(long_row, nadi, tmp_path):
    _, _, errors = nadi("predict", long_row, "-o", tmp_path / "out.xlsx")
    assert "Cells cut at XLSX's limit of 32,767 characters: 2." in errors
    cell = load_workbook(tmp_path / "out.xlsx").active["A3"].value
    assert len(cell) == 32_767
    assert cell.endswith("[cut at XLSX's limit]")


def test_an_endless_line_is_refused(save, refusal):
    path = save("a.txt", f"{TEXTS[0]}\n" + "word " * (MAX_LINE_LENGTH // 5 + 1))
    assert "line 2: over the limit of 20,000,000 characters" in refusal("predict", path)


def test_more_rows_than_a_sheet_holds_are_refused(refusal, tmp_path):
    pq.write_table(pa.table({"text": pa.repeat("", MAX_SHEET_ROWS)}), tmp_path / "a.parquet")
    message = refusal("predict", tmp_path / "a.parquet", "-o", tmp_path / "out.xlsx")
    assert "limit of 1,048,575 rows" in message


@pytest.mark.parametrize(
    ("limit", "cause"),
    [({"bytes": 100}, "MB a file"), ({"rows": 3}, "3 rows"), ({"columns": 2}, "2 columns")],
)
def test_an_upload_past_a_limit_is_refused(limit, cause):
    assert len(read_corpus(CLEAN, limits=replace(UPLOAD, rows=4, columns=3))) == 4
    with pytest.raises(InputError, match=f"over the limit of .*{cause}"):
        read_corpus(CLEAN, limits=replace(UPLOAD, **limit))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.xlsx", "a.parquet"])
def test_a_small_upload_that_unpacks_to_much_is_refused(name, save, tmp_path):
    texts = [f"{row * (name == 'a.xlsx')} {TEXTS[0] * 500}" for row in range(100)]
    rows = [["text"], *([text] for text in texts)]
    if name == "a.parquet":
        pq.write_table(pa.table({"text": texts}), tmp_path / name)
    else:
        save(name, workbook(a=rows) if name == "a.xlsx" else gzip.compress(quoted(rows).encode()))
    limits = replace(UPLOAD, bytes=100_000, unpacked_bytes=1_000_000)
    with pytest.raises(InputError, match="limit of 1 MB once unpacked"):
        read_corpus(tmp_path / name, limits=limits)


def test_an_upload_is_refused_before_any_row_is_scored(model, save, tmp_path, monkeypatch):
    monkeypatch.setattr("nadi_core.data.chunks.CHUNK_ROWS", 10)
    steps, options = [], Options(limits=replace(UPLOAD, rows=50))
    path, target = save("a.csv", quoted(many(51))), tmp_path / "out.csv"
    with pytest.raises(InputError, match="50 rows"):
        predict_file(model, path, target, options, lambda *step: steps.append(step))
    assert not steps
    assert not target.exists()


def test_long_rows_of_one_ligature_are_text(save):
    assert read_corpus(save("a.csv", "text\n" + f"{'ﷺ' * 40_000}\n" * 5)).texts[4] == "ﷺ" * 40_000


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet", "a.txt"])
def test_a_text_of_two_million_characters_is_read_whole(name, save, tmp_path):
    texts = (TEXTS[0], "كلام " * 400_000, TEXTS[1])
    if name == "a.txt":
        save(name, "\n".join(texts))
    else:
        write_table({"text": texts}, tmp_path / name)
    assert read_corpus(tmp_path / name).texts == texts


def test_a_long_value_that_parquet_stores_once_is_unpacked_a_little_at_a_time(tmp_path):
    repeated = pa.DictionaryArray.from_arrays([0] * 2000, ["ﷺ" * 30_000])
    pq.write_table(pa.table({"text": repeated}), tmp_path / "a.parquet", store_schema=False)
    before = pa.total_allocated_bytes()
    with open_table(tmp_path / "a.parquet", Columns()) as table:
        held = [pa.total_allocated_bytes() - before for _ in table]
    assert max(held) < 8 * CHUNK_BYTES < 2000 * 90_000 / 5


def test_endless_empty_lines_count_towards_the_limit_of_rows(save, monkeypatch):
    monkeypatch.setattr("nadi_core.data.formats.text._BLOCK_BYTES", 10)
    with pytest.raises(InputError, match="limit of 50 rows"):
        read_corpus(save("a.txt", TEXTS[0] + "\n" * 100), limits=replace(UPLOAD, rows=50))


def test_a_new_key_in_each_record_is_refused(save):
    lines = (json.dumps({"text": TEXTS[0], f"key {row}": 1}) for row in range(4000))
    with pytest.raises(InputError, match="limit of 1,000 different keys"):
        read_corpus(save("a.jsonl", "\n".join(lines)))


@pytest.mark.parametrize("indent", ["", "\n"])
def test_an_upload_of_very_many_tiny_values_is_refused_unparsed(indent, save):
    path = save("a.json", f'{{"text": "a", "b": [{f"[{{}}],{indent}" * 400}1]}}')
    with pytest.raises(InputError, match="limit of 1,000 values"):
        read_corpus(path, limits=replace(UPLOAD, json_values=1000))


@pytest.mark.parametrize("depth", [400, 900, 5000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_json_of_any_depth_is_read_or_refused(depth, opening, closing, save):
    path = save("a.json", f'[{{"text": "{TEXTS[0]}", "b": {opening * depth}1{closing * depth}}}]')
    try:
        assert read_corpus(path).texts == TEXTS[:1]
    except InputError as error:
        assert "deep" in str(error)


@pytest.mark.parametrize("work", ["read packed Parquet", "read JSON", "write XLSX"])
def test_a_full_temporary_folder_is_named(work, save, tmp_path, monkeypatch):
    if not Path("/dev/full").exists():
        pytest.skip("needs a device that is always full")
    write_table({"text": TEXTS * 50}, tmp_path / "a.parquet.gz")
    write_table({"text": TEXTS * 50}, tmp_path / "a.jsonl")
    monkeypatch.setattr("nadi_core.data.temporary._KEPT_IN_MEMORY", 100)
    monkeypatch.setattr("nadi_core.data.formats.text._BLOCK_BYTES", 5000)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Path("/dev/full").open("r+b"))  # noqa: SIM115
    with pytest.raises(InputError, match=f"files, {re.escape(tempfile.gettempdir())}, is full"):
        if work == "write XLSX":
            write_table({"text": TEXTS * 50}, tmp_path / "out.xlsx")
        else:
            read_corpus(tmp_path / ("a.jsonl" if "JSON" in work else "a.parquet.gz"))
