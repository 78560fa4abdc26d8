"""Each file in inputs/ stands for a fault that people working with Arabic text have reported."""

import json

import pytest
from openpyxl import load_workbook

from nadi_core.batch import predict_file
from nadi_core.data.reading import read_corpus, read_table
from tests.files.samples import CLEAN, GOLD, IDS, INPUTS, TEXTS, csv_rows


@pytest.mark.parametrize(
    "name",
    [
        "clean.tsv",
        "nadi2023.tsv",
        "stray_quotes.tsv",
        "excel_cp1256.csv",
        "excel_unicode.txt",
        "title_and_gaps.csv",
        "label_spellings.tsv",
        "decorated_text.tsv",
        "array.json",
        "pandas_default.json",
        "one_table.zip",
        "backslash_quotes.csv",
        "mojibake.csv",
        "escaped.csv",
    ],
)
def test_gives_the_rows_and_answers_of_the_clean_file(name, model, tmp_path):
    corpus = read_corpus(INPUTS / name)
    assert (corpus.ids, corpus.gold) == (IDS, GOLD)
    predict_file(model, INPUTS / name, tmp_path / "out.jsonl")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines()))
    assert tuple(row["id"] for row in rows) == IDS
    for row, expected in zip(rows, model.predict(TEXTS), strict=True):
        assert row["probabilities"] == pytest.approx(expected.probabilities, abs=1e-6)


def test_a_blank_id_leaves_the_others_exact(predict):
    assert [row["id"] for row in predict(INPUTS / "blank_id.csv")] == [IDS[0], "2", *IDS[2:]]


def test_rows_without_arabic_are_undetermined_with_a_reason(predict):
    rows = predict(INPUTS / "no_arabic.csv")
    assert [row["dialect"] for row in rows] == ["und"] * 7
    assert all(row["reason"] and not row["probabilities"] for row in rows)
    assert [row["input"]["text"] for row in rows[:3]] == ["NA", "null", ""]


def test_a_formula_stays_text_in_a_spreadsheet(predict, tmp_path):
    for name in ("out.csv", "out.xlsx"):
        predict(INPUTS / "no_arabic.csv", "-o", tmp_path / name)
    assert csv_rows(tmp_path / "out.csv")[6]["text"] == '\'=HYPERLINK("x")'
    cell = load_workbook(tmp_path / "out.xlsx").active["B8"]
    assert (cell.value, cell.data_type) == ('=HYPERLINK("x")', "s")


def test_every_member_judges_a_long_text(model, predict):
    (row,) = predict(INPUTS / "long_text.tsv")
    votes = model.votes(row["input"]["text"])
    assert {row["dialect"], *(scores.predicted[0] for scores in votes.members.values())} == {"EG"}


def test_a_mistyped_label_stops_evaluate_but_not_predict(predict, refusal):
    message = refusal("evaluate", INPUTS / "unknown_label.tsv")
    assert all(part in message for part in ("line 3", "Egpyt", "Egypt"))
    assert len(predict(INPUTS / "unknown_label.tsv")) == len(predict(CLEAN))


def test_reading_a_corpus_says_what_it_skipped(caplog):
    read_corpus(INPUTS / "title_and_gaps.csv")
    assert "Empty rows skipped" in caplog.text


@pytest.mark.parametrize(
    "name", ["api_pages.jsonl", "api_truncated.jsonl", "tweets.js", "video_comments.json"]
)
def test_an_export_gives_its_posts_whole(name):
    corpus = read_corpus(INPUTS / name)
    assert (corpus.ids, corpus.texts) == (IDS, TEXTS)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("chat.txt", ["time", "sender", "text"]),
        ("title_block.csv", ["No", "Post URL", "Snippet"]),
        ("rounded_ids.csv", ["id", "text"]),
    ],
)
def test_rows_without_ids_go_by_number(name, columns):
    corpus = read_corpus(INPUTS / name)
    assert (corpus.ids, corpus.texts) == (("1", "2", "3", "4"), TEXTS)
    assert read_table(INPUTS / name).column_names == columns


def test_a_web_page_is_called_one(refusal):
    assert "holds HTML" in refusal("predict", INPUTS / "web_table.xls")


def test_leading_signs_stay_text_and_are_read_back(predict, nadi, tmp_path):
    source, target = INPUTS / "leading_signs.csv", tmp_path / "out.csv"
    predict(source, "-o", target)
    assert [row["nadi_id"] for row in csv_rows(target)] == ["'-Ab3x", "'+77", "'=5", "k9"]
    assert read_corpus(target).fingerprint == read_corpus(source).fingerprint
    assert nadi("evaluate", source, "--predictions", target)[0] == 0


@pytest.mark.parametrize(
    ("name", "gold"),
    [("mojibake.csv", GOLD), ("region_gold.csv", ("Gulf", "EG", "Maghreb", "Levant"))],
)
def test_the_workspace_stores_sound_texts_and_takes_regions(name, gold, nadi, predict):
    assert nadi("data", "add", "mine", INPUTS / name, "--role", "evaluation")[0] == 0
    rows = [row["input"] for row in predict("mine")]
    assert [(row["text"], row["label"]) for row in rows] == list(zip(TEXTS, gold, strict=True))
