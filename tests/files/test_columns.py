"""Finding the text, the id and the label."""

import json
import pickle
import string
import tomllib
from importlib.resources import files

import pytest

from nadi_core.data.columns import Columns
from nadi_core.data.messages import translated
from nadi_core.data.reading import preview, read_corpus
from nadi_core.errors import InputError
from tests.files.samples import CLEAN, GOLD, HEADER, IDS, ROWS, TEXTS, quoted, workbook


@pytest.fixture
def two_texts(save):
    rows = zip(IDS, TEXTS, reversed(TEXTS), GOLD, strict=True)
    return save("a.csv", quoted([["key", "question", "answer", "place"], *rows]))


def test_an_unclear_text_column_is_refused_with_the_choices(two_texts, refusal):
    message = refusal("predict", two_texts)
    assert "question or answer; its columns are key, question, answer, place" in message
    assert "--text-column" in message


@pytest.mark.parametrize("columns", [Columns("Answer", "key", "place"), Columns("3", "1", "4")])
def test_columns_are_chosen_by_name_or_position(two_texts, columns):
    corpus = read_corpus(two_texts, columns=columns)
    assert (corpus.ids, corpus.texts, corpus.gold) == (IDS, TEXTS[::-1], GOLD)


def test_a_column_that_is_not_there_is_refused(refusal):
    message = refusal("predict", CLEAN, "--text-column", "body")
    assert "no column 'body'; its columns are id, text, label" in message


def test_the_only_arabic_column_is_the_text_and_the_user_is_told(save, nadi):
    _, output, errors = nadi("predict", save("a.csv", quoted([["likes", "said", "place"], *ROWS])))
    assert [json.loads(line)["id"] for line in output.splitlines()] == ["1", "2", "3", "4"]
    assert "Took the column 'said' as the text." in errors


def test_a_sheet_is_chosen_where_several_hold_texts(save, refusal, predict):
    path = save("a.xlsx", workbook(train=[HEADER, *ROWS[:3]], dev=[HEADER, ROWS[3]]))
    assert "sheets train, dev. Name one with --sheet" in refusal("predict", path)
    assert [row["id"] for row in predict(path, "--sheet", "dev")] == [IDS[3]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", quoted([["id", "text"], ["1.29403E+18", TEXTS[0]]])),
        ("a.xlsx", workbook(data=[["id", "text"], [float(IDS[0]), TEXTS[0]]])),
    ],
    ids=["csv", "xlsx"],
)
def test_a_row_whose_id_was_rounded_goes_by_its_number(name, content, save, nadi):
    _, output, errors = nadi("predict", save(name, content))
    row = json.loads(output)
    assert (row["id"], float(row["input"]["id"])) == ("1", pytest.approx(1.29403e18, rel=1e-5))
    assert "were rounded when they were stored as numbers" in errors


@pytest.mark.parametrize("name", ["pred", "0"])
def test_pandass_row_numbers_have_a_header_and_are_no_ids(name, save):
    corpus = read_corpus(save("a.csv", quoted([["", name], *zip("3012", TEXTS, strict=True)])))
    assert (corpus.ids, corpus.texts) == (("1", "2", "3", "4"), TEXTS)


def test_rows_without_a_label_can_be_left_out(save, caplog):
    rows = [["text", "label"], *zip(TEXTS, ["", "EG", " ", "LB"], strict=True)]
    corpus = read_corpus(save("a.csv", quoted(rows)), gold="some")
    assert (corpus.ids, corpus.texts, corpus.gold) == (("2", "4"), TEXTS[1::2], GOLD[1::2])
    assert "without a label left out: 2." in caplog.text
    with pytest.raises(InputError, match="line 2: The label is empty"):
        read_corpus(save("b.csv", quoted(rows[:2])), gold="some")


def test_a_class_number_is_called_one(save):
    with pytest.raises(InputError, match=r"line 2.*'10'.*not a class number"):
        read_corpus(save("a.csv", quoted([["text", "label"], [TEXTS[0], 10]])), gold="required")


def test_whole_numbers_are_ids_and_a_missing_one_is_the_rows_number(save):
    def ids(*values):
        lines = (json.dumps({"id": value, "text": TEXTS[0]}) for value in values)
        return read_corpus(save("a.jsonl", "\n".join(lines))).ids

    assert ids(-5, int(IDS[0])) == ("-5", IDS[0])
    assert ids(int(IDS[0]), None) == (IDS[0], "2")


def test_ids_keep_their_zeros(save):
    path = save("a.csv", quoted([["id", "text"], ["007", TEXTS[0]], ["TRAIN_1", TEXTS[1]]]))
    assert read_corpus(path).ids == ("007", "TRAIN_1")


def test_a_users_own_labels_are_allowed_but_not_a_mistyped_country(save):
    def labelled(*labels):
        return save("a.csv", quoted([["text", "label"], *zip(TEXTS, labels, strict=False)]))

    corpus = read_corpus(labelled("Najdi", "najdi ", "egypt"), own_labels=True)
    assert corpus.gold == ("Najdi", "Najdi", "EG")
    with pytest.raises(InputError, match=r"line 3.*Egpyt"):
        read_corpus(labelled("Najdi", "Egpyt"), own_labels=True)
    with pytest.raises(InputError, match="line 3: The label is empty"):
        read_corpus(labelled("EG", ""))


def test_a_sentiment_column_is_called_that_and_stops_only_what_needs_gold(save, caplog):
    moods = ["positive", "NEG", "neutral", "NEG"]
    path = save("a.csv", quoted([["text", "label"], *zip(TEXTS, moods, strict=True)]))
    assert read_corpus(path).gold is None
    assert "'label' holds no dialects" in caplog.text
    with pytest.raises(InputError, match="holds sentiments such as 'positive'"):
        read_corpus(path, gold="required")
    both = [["text", "label", "dialect"], *zip(TEXTS, moods, GOLD, strict=True)]
    assert read_corpus(save("b.csv", quoted(both))).gold == GOLD


def test_a_preview_shows_what_was_taken_or_what_must_be_chosen(two_texts, save):
    shown = preview(CLEAN, rows=2)
    assert (shown.names, shown.rows, shown.refusal) == (HEADER, ROWS[:2], None)
    assert shown.taken == {"text": "text", "id": "id", "label": "label"}

    unclear = preview(two_texts)
    assert (unclear.taken["text"], unclear.refusal.option, len(unclear.rows)) == (None, "text", 4)
    assert preview(two_texts, Columns("answer")).taken["text"] == "answer"

    book = save("a.xlsx", workbook(train=[HEADER, *ROWS[:3]], dev=[HEADER, ROWS[3]]))
    assert (preview(book).sheets, preview(book).sheet) == (["train", "dev"], None)
    assert preview(book, Columns(sheet="dev")).rows == ROWS[3:]


def test_a_refusal_crosses_processes_and_has_a_form_for_pages(two_texts):
    error = pickle.loads(pickle.dumps(preview(two_texts).refusal))
    assert (error.kind, error.choices) == ("which_column", ["key", "question", "answer", "place"])
    assert str(error) == f"{error.reason()} Name one with --text-column."
    assert "عمود النص" in translated(error, "ar")


def test_no_message_names_a_flag_or_lacks_a_value_in_arabic():
    def fields(template):
        return {name for _, name, _, _ in string.Formatter().parse(template) if name}

    messages = (files("nadi_core") / "resources/file_messages.toml").read_text("utf-8")
    assert " --" not in messages
    for kind, message in tomllib.loads(messages).items():
        assert fields(message["ar"]) <= fields(message["en"]) | {"value"}, kind


def test_an_empty_text_column_beside_an_arabic_one_is_a_question(save, caplog):
    def beside(cell):
        return save("a.csv", quoted([["text", "words"], *([cell, text] for text in TEXTS)]))

    with pytest.raises(InputError, match=r"'text' of a\.csv is empty.*'words'.*--text-column"):
        read_corpus(beside(""))
    assert read_corpus(beside(""), columns=Columns("text")).texts == ("",) * 4
    assert read_corpus(beside("hello")).texts == ("hello",) * 4
    assert "the column 'words' has" in caplog.text


def test_where_authors_live_is_gold_only_when_gold_is_asked_for(save):
    def living_in(*places):
        return save("a.csv", quoted([["text", "country"], *zip(TEXTS, places, strict=True)]))

    assert read_corpus(living_in(*GOLD), gold="certain").gold is None
    assert read_corpus(living_in(*GOLD), gold="certain", columns=Columns(label="2")).gold == GOLD
    assert read_corpus(CLEAN, gold="certain").gold == GOLD
    assert read_corpus(living_in("Egypt", "France", "", "Iraq")).gold is None
    with pytest.raises(InputError, match="line 3: Unknown label 'France'"):
        read_corpus(living_in("Egypt", "France", "", "Iraq"), gold="required")
