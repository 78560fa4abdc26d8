"""Each file in inputs/ stands for a fault that people working with Arabic text have reported."""

import pytest
from openpyxl import load_workbook

from nadi_core.data.reading import read_corpus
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
    ],
)
def test_gives_the_rows_and_answers_of_the_clean_file(name, model, predict):
    corpus = read_corpus(INPUTS / name)
    assert (corpus.ids, corpus.gold) == (IDS, GOLD)
    rows = predict(INPUTS / name)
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
