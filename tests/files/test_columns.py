"""Finding the text, the id and the label."""

import json

import pytest

from nadi_core.data.columns import Columns
from nadi_core.data.reading import read_corpus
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


def test_an_object_is_not_taken_for_the_text_inside_it(save, refusal):
    path = save("a.jsonl", json.dumps({"tweet": {"full_text": TEXTS[0], "name": TEXTS[1]}}))
    assert "no text column; its columns are tweet (not plain text)" in refusal("predict", path)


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
def test_an_id_that_a_spreadsheet_rounded_is_refused(name, content, save, refusal, predict):
    path = save(name, content)
    assert " 2: the id 1.29403" in refusal("predict", path)
    assert predict(path, "--id-column", "none")[0]["id"] == "1"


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
