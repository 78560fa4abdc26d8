"""What `nadi predict` writes."""

import codecs
import datetime
import gzip
import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from nadi_core.batch import Options, predict_file
from nadi_core.data.reading import read_table
from nadi_core.data.writing import OUTPUT_SUFFIXES
from nadi_core.workspace.sample import sample_corpus
from tests.files.samples import CLEAN, HEADER, IDS, ROWS, TEXTS, csv_rows, many, quoted, workbook


def test_json_lines_have_the_librarys_fields_and_the_input(model, predict):
    texts = [*TEXTS, "hello"]
    rows = predict(*(word for text in texts for word in ("--text", text)))
    assert rows == [answer.to_dict() for answer in model.predict(texts)]
    assert [row["input"] for row in predict(CLEAN)] == [
        dict(zip(HEADER, row, strict=True)) for row in ROWS
    ]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet", ".csv.gz"])
def test_a_table_keeps_the_input_and_adds_the_answers(suffix, model, predict, tmp_path):
    predict(CLEAN, "-o", tmp_path / f"out{suffix}")
    table = read_table(tmp_path / f"out{suffix}")
    fields = ["id", "dialect", "confidence", "region", "plausible", "reason"]
    fields += ["variety", "variety_confidence", "dialectness"]
    fields += [f"p_{code}" for code in model.labels]
    assert table.column_names == [*HEADER, *(f"nadi_{field}" for field in fields)]
    for row, given, answer in zip(table.to_pylist(), ROWS, model.predict(TEXTS, IDS), strict=True):
        assert [row[name] for name in HEADER] == given
        assert (row["nadi_id"], row["nadi_dialect"]) == (answer.id, answer.dialect)
        assert (row["nadi_region"], row["nadi_variety"]) == (answer.region, answer.variety)
        assert float(row["nadi_variety_confidence"]) == pytest.approx(answer.variety_confidence)
        assert row["nadi_plausible"] in (answer.plausible, ",".join(answer.plausible))
        assert float(row["nadi_confidence"]) == pytest.approx(answer.confidence)
        written = {code: float(row[f"nadi_p_{code}"]) for code in model.labels}
        assert written == pytest.approx(answer.probabilities)


def test_parquet_keeps_its_types_and_every_format_takes_them(predict, tmp_path):
    table = pa.table(
        {
            "id": [int(IDS[0]), None],
            "text": pa.array([TEXTS[0], None], pa.large_string()),
            "day": [datetime.datetime(2020, 5, 1, tzinfo=datetime.UTC)] * 2,
            "tags": [["a"], []],
            "score": [float("nan"), 0.5],
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    for suffix in OUTPUT_SUFFIXES:
        predict(tmp_path / "in.parquet", "-o", tmp_path / f"out{suffix}")
        written = read_table(tmp_path / f"out{suffix}")
        assert written["nadi_id"].to_pylist() == [IDS[0], "2"]
        assert written["nadi_dialect"][1].as_py() == "und"
    kept = pq.read_table(tmp_path / "out.parquet").select(range(4))
    assert kept.equals(table.select(range(4)))


def test_json_holds_any_text_and_number_on_one_line(predict, tmp_path):
    texts = ['"', "\\", "a\nb\0", "\x85\u2028\u2029", "", None, f"{TEXTS[0]} 😀"]
    floats = [1.0, -0.0, 0.25, 1e300, None, float("nan"), float("inf")]
    columns = {"text": texts, "x\u2028": floats, "nested": [{"a": text} for text in texts]}
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    rows = [list(row["input"].values()) for row in predict(tmp_path / "in.parquet")]
    expected = zip(texts, [*floats[:5], None, None], columns["nested"], strict=True)
    assert repr(rows) == repr(list(map(list, expected)))


def test_a_second_run_overwrites_no_column(predict, tmp_path):
    predict(CLEAN, "-o", tmp_path / "first.csv")
    predict(tmp_path / "first.csv", "-o", tmp_path / "second.csv", "--labels", "OM,YE")
    first, second = csv_rows(tmp_path / "first.csv"), csv_rows(tmp_path / "second.csv")
    assert all(old.items() <= new.items() for old, new in zip(first, second, strict=True))
    assert {row["nadi_2_dialect"] for row in second} <= {"OM", "YE"}


def test_csv_has_a_byte_order_mark_and_gz_is_gzipped(predict, tmp_path):
    predict(CLEAN, "-o", tmp_path / "out.csv.gz")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).startswith(codecs.BOM_UTF8)


def test_no_cell_runs_as_a_formula(save, predict, tmp_path):
    texts = ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", " =1", "\t=1", "#N/A", "-5", "a;=1"]
    path = save("a.jsonl", "\n".join(json.dumps({"text": t, "=name": "x"}) for t in texts))
    for name in ("out.csv", "out.tsv"):
        predict(path, "-o", tmp_path / name)
        rows = csv_rows(tmp_path / name)
        assert [row["text"] for row in rows] == [*(f"'{t}" for t in texts[:6]), *texts[6:]]
        assert "'=name" in rows[0]
    predict(path, "-o", tmp_path / "out.xlsx")
    sheet = load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["text", *texts]
    assert {cell.data_type for cell in (*sheet["A"], *sheet["B"])} == {"s"}


def test_the_output_never_replaces_the_input(save, refusal, tmp_path):
    path = save("a.tsv", CLEAN.read_bytes())
    (tmp_path / "link.tsv").hardlink_to(path)
    for target in (path, tmp_path / "link.tsv", tmp_path / "new" / ".." / "a.tsv"):
        assert "is an input file" in refusal("predict", path, "-o", target)
    assert path.read_bytes() == CLEAN.read_bytes()


@pytest.mark.parametrize("suffix", OUTPUT_SUFFIXES)
def test_a_run_that_fails_midway_leaves_the_old_output(suffix, save, refusal, monkeypatch):
    monkeypatch.setattr("nadi_core.data.chunks.CHUNK_ROWS", 10)
    path, old = save("a.csv", quoted(many(30)) + "a,b,c\n"), save(f"out{suffix}", "old")
    assert "line 32" in refusal("predict", path, "-o", old)
    assert old.read_text() == "old"
    assert set(path.parent.iterdir()) == {path, old}


def test_filters_keep_the_order_and_report_the_yield(save, predict, nadi):
    path = save("a.csv", quoted(many(200)))
    rows = predict(path)
    expected = [r for r in rows if r["dialect"] in ("EG", "MA") and r["confidence"] >= 0.6]
    assert 0 < len(expected) < sum(row["dialect"] in ("EG", "MA") for row in rows)
    _, output, errors = nadi("predict", path, "--keep", "egypt,MA", "--min-confidence", 0.6)
    assert list(map(json.loads, output.splitlines())) == expected
    assert errors == f"Kept {len(expected)} of 200 rows ({len(expected) / 200:.1%}).\n"


def test_the_confidence_of_a_kept_region_is_the_whole_regions(save, predict, model):
    path, gulf = save("a.txt", "\n".join(sample_corpus().texts)), model.labels.select("Gulf")
    expected = [
        row
        for row in predict(path)
        if row["region"] == "Gulf" and sum(row["probabilities"][code] for code in gulf) >= 0.8
    ]
    assert predict(path, "--keep", "Gulf", "--min-confidence", 0.8) == expected
    by_country = predict(path, "--keep", ",".join(gulf), "--min-confidence", 0.8)
    assert by_country == [row for row in expected if row["confidence"] >= 0.8] != expected


def test_text_that_is_mostly_dialect_is_kept(save, predict):
    path = save("a.txt", "\n".join([*sample_corpus().texts, "hello"]))
    rows = predict(path)
    expected = [row for row in rows if (row["dialectness"] or 0) >= 0.5]
    assert 0 < len(expected) < len(rows) - 1
    assert predict(path, "--min-dialectness", 0.5) == expected


def test_a_web_page_of_a_million_characters_gets_an_answer(save, predict):
    page = f"{TEXTS[1]}. " * (1_000_000 // len(TEXTS[1]))
    (row,) = predict(save("a.jsonl", json.dumps({"text": page})))
    assert (row["dialect"], row["input"]["text"]) == ("EG", page)


def test_a_file_without_rows_gives_a_table_without_rows(save, nadi, tmp_path):
    status, _, errors = nadi("predict", save("a.csv", "id,text\n"), "-o", tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet")
    assert (status, len(table), table.column_names[:3]) == (0, 0, ["id", "text", "nadi_id"])
    assert "a.csv has no rows" in errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "either a file"),
        ([CLEAN, "--text", "x"], "either a file"),
        ([CLEAN, "-o", "out.doc"], "one of .csv, .tsv, .xlsx, .jsonl, .parquet"),
        ([CLEAN, "--keep", "Egpyt"], "Egypt"),
        ([CLEAN, "--min-confidence", 90], "from 0 to 1"),
        ([CLEAN, "--min-dialectness", 50], "from 0 to 1"),
        ([CLEAN, "--min-dialectness", 0.5, "--members", "linear"], "no word table"),
        ([CLEAN, "--as-is", "-o", "out.parquet"], "keeps the format"),
        ([CLEAN, "--jobs", 0], "at least 1"),
        ([CLEAN, "--members", "nobody"], "Unknown member"),
        ([CLEAN, "--model", "nowhere"], "no model at nowhere"),
        ([CLEAN, "--group-by", "author"], "no column 'author'"),
        ([CLEAN, "--submission", "nadi1999"], "nadi2023"),
        ([CLEAN, "--submission", "nadi2023", "--keep", "EG"], "every row"),
        ([CLEAN, "--submission", "nadi2023", "-o", "out.csv"], ".zip or a .txt"),
    ],
)
def test_a_wrong_option_gets_one_line(arguments, cause, refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in refusal("predict", *arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on a file's size")
@pytest.mark.parametrize("command", ["predict", "evaluate --json"])
def test_output_that_is_cut_off_is_an_error(command, tmp_path):
    def allow_500_bytes():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    with (tmp_path / "out").open("wb") as file:
        run = subprocess.run(
            [sys.executable, "-u", "-B", "-m", "nadi_core", *command.split(), CLEAN],
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=allow_500_bytes,
        )
    assert run.returncode == 1
    assert run.stderr.splitlines()[-1] == "nadi: Stopped part-way: File too large."


def test_a_filtered_file_gets_a_table_of_what_was_kept(nadi, save, tmp_path):
    texts = ["إنت عامل إيه النهارده"] * 1200 + ["واش راك لاباس عليك"]
    source = save("a.txt", "\n".join(texts))
    errors = nadi("predict", source, "--keep", "EG", "-o", tmp_path / "o.csv")[2]
    heading, _, *rows = (" ".join(line.split()) for line in errors.splitlines())
    assert heading == "Dialect Rows read Rows kept Words kept"
    assert rows[:3] == ["EG 1,200 1,200 4,800", "DZ 1 0 0", "Kept 1,200 of 1,201 rows (99.9%)."]


def test_rows_that_belong_outside_the_labels_are_counted(nadi):
    _, output, errors = nadi("predict", CLEAN, "--labels", "EG,YE")
    assert {json.loads(line)["dialect"] for line in output.splitlines()} <= {"EG", "YE"}
    assert "of 4 rows" in errors
    assert "use --keep EG,YE in place of --labels" in errors
    assert nadi("predict", CLEAN, "--labels", "countries")[2] == ""


def test_a_workbooks_numbers_and_dates_keep_their_types(save, predict, tmp_path):
    day, noon = datetime.datetime(2024, 1, 15), datetime.datetime(2024, 1, 15, 12, 30)
    names = ["id", "text", "likes", "score", "day", "at", "reply", "code", "mixed"]
    rows = [
        [IDS[0], TEXTS[0], 3, 0.25, day, noon, True, "007", day],
        [IDS[1], TEXTS[1], None, 2, day, day, False, "12", "unknown"],
        [IDS[2], TEXTS[2], 10, 1e20, None, noon, None, None, 5],
    ]
    path = save("a.xlsx", workbook(data=[names, *rows]))
    predict(path, "-o", tmp_path / "out.xlsx")
    written = list(load_workbook(tmp_path / "out.xlsx").active.values)[1:]
    assert [list(row[: len(names)]) for row in written] == rows
    predict(path, "-o", tmp_path / "out.parquet")
    types = ["int64", "double", "date32[day]", "timestamp[us]", "bool", "string"]
    assert list(map(str, pq.read_schema(tmp_path / "out.parquet").types[2:8])) == types
    assert predict(path)[0]["input"]["likes"] == 3


def test_spans_are_the_librarys_in_every_format(model, save, predict, tmp_path):
    texts = [f"{TEXTS[1]}. " * 6 + f"{TEXTS[2]}. " * 6, TEXTS[0], "hello"]
    expected = [answer.to_dict()["spans"] for answer in model.predict(texts, spans=True)]
    assert list(map(len, expected)) == [2, 1, 0]
    path = save("a.txt", "\n".join(texts))
    assert [row["spans"] for row in predict(path, "--spans")] == expected
    assert "spans" not in predict(path)[0]
    for name in ("out.parquet", "out.csv"):
        predict(path, "--spans", "--min-confidence", 0, "-o", tmp_path / name)
    assert pq.read_table(tmp_path / "out.parquet")["nadi_spans"].to_pylist() == expected
    assert [json.loads(row["nadi_spans"]) for row in csv_rows(tmp_path / "out.csv")] == expected


@pytest.mark.parametrize("year", [2023, 2024])
def test_a_submission_says_when_the_model_may_not_enter(year, model, tmp_path):
    def notes(*names):
        data = [{"name": name, "role": "train"} for name in names]
        trained = replace(model, provenance=replace(model.provenance, data=data))
        options = Options(submission=f"nadi{year}")
        return " ".join(predict_file(trained, CLEAN, tmp_path / "out.txt", options).notes)

    assert notes("NADI2023_Subtask1_TRAIN.tsv") == ""
    assert re.match(f"NADI {year} is a closed track.* on qadi-train", notes("nadi", "qadi-train"))


def test_names_count_when_asked_for_and_in_a_submission(nadi, predict):
    words = ("--text", "صباح الخير من الكويت العاصمة والجهراء والسالمية")
    (default,), (with_names,) = predict(*words), predict(*words, "--use-names")
    assert with_names["dialect"] == "KW" != default["dialect"]
    assert nadi("predict", *words, "--submission", "nadi2023")[1] == "Kuwait\n"
