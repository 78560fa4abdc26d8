from pathlib import Path

import numpy as np
import pytest

import nadi_core
from nadi_core.data.reading import read_corpus
from nadi_core.text import gate
from nadi_core.text.normalising import MAX_TEXT_LENGTH
from train.shipped_data import not_arabic

LINES = (Path(__file__).parent / "other_languages.tsv").read_text("utf-8").splitlines()[1:]
MODEL = nadi_core.load(members="fast")


def reasons(texts):
    return MODEL.votes(texts).reasons


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", gate.EMPTY),
        (" \n", gate.EMPTY),
        ("😀😀 123", gate.NO_WORDS),
        ("@someone https://example.com URL", gate.NO_WORDS),
        ("What a lovely day", gate.OTHER_SCRIPT),
        ("We had a wonderful time at the festival last night #دبي", gate.OTHER_SCRIPT),
        ("شلونك " * (gate.MAX_DOCUMENT_LENGTH // 6 + 1), gate.DOCUMENT_TOO_LONG),
        ("ﷺ" * 49_000, gate.NO_WORDS),
        ("wach nta labas", gate.TOO_FEW_WORDS),
        ("shaku maku", gate.TOO_FEW_WORDS),
        ("انا مش عارف اعمل ايه دلوقتي"[::-1], gate.REVERSED),
        ("خیلی ممنون", gate.OTHER_LANGUAGE),
        ("بہت شکریہ", gate.OTHER_LANGUAGE),
        *((text, gate.NO_EVIDENCE) for text in ("الكويت", "#قطر", "ههههه", "ش", "ضصثق شسيب")),
    ],
    ids=lambda value: value[:20],
)
def test_text_with_no_arabic_to_judge_is_declined(text, reason):
    assert reasons(["شلونك اليوم", text]) == [None, reason]


@pytest.mark.parametrize(
    "text",
    [
        "شلونچ شخبارچ",
        "آني چنت گاعد بالگهوة",
        "شفت الڤيديو",
        "ڭاع ما فهمت والو",
        "وايد زين",
        "استانست وايد امس",
        "اي زين",
        "شكو ماكو",
        "I told him twice already and he still will not listen to me يا عم مش عايز",
        "انا مش عارف اعمل ایه فی الموضوع دا",
        "راني نستنا فيك depuis ce matin",
        "@a_very_long_handle @another_long_one شلونك https://example.com/a/long/address/of/a/page",
        "USER USER USER EMOJI EMOJI شلونك NEWLINE URL pic.example.com/abcdefghijklmnop",
    ],
)
def test_arabic_passes(text):
    assert reasons([text]) == [None]


@pytest.mark.parametrize("language", ["Pashto", "Sorani", "Sindhi", "Uyghur", "Persian", "Urdu"])
def test_other_languages_in_arabic_script_are_declined(language):
    found = reasons([line.split("\t")[1] for line in LINES if line.startswith(language)])
    assert found.count(gate.OTHER_LANGUAGE) / len(found) >= 0.95


def test_real_sentences_fall_on_the_right_side(shared, model):
    foreign = reasons(not_arabic(shared / "data")[1].texts)
    dialect = model.votes(read_corpus(shared / "data" / "qadi_dev.parquet").texts).reasons
    assert np.mean([reason is not None for reason in foreign]) >= 0.99
    assert np.mean([reason is not None for reason in dialect]) <= 0.01


@pytest.mark.parametrize(
    "text",
    ["صباح الخير", "كل عام وأنتم بخير", "الله يرحمه ويغفر له ويسكنه فسيح جناته", "تسلم حبيبي"],
)
def test_what_every_arab_writes_gets_no_country(model, text):
    assert model.predict(text)[0].dialect in ("MSA", "und")


def test_members_that_know_only_tweets_keep_their_lower_limit(model):
    text = "شلونك " * (MAX_TEXT_LENGTH // 6 + 1)
    assert model.select("linear").predict(text)[0].reason == gate.TOO_LONG


def test_the_names_alone_say_nothing_of_a_text_without_one(model):
    answers = model.select("names").predict(["انا مش عارف اعمل ايه", "انا رايح الكويت"])
    assert [answer.dialect for answer in answers] == ["und", "KW"]


def test_guessing_an_authors_country_needs_no_marked_word(model):
    assert model.select(use_names=True).predict("الكويت")[0].dialect == "KW"
