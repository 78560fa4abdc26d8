from pathlib import Path

import numpy as np
import pytest

from nadi_core import gate
from nadi_core.data.reading import read_corpus
from nadi_core.text import MAX_TEXT_LENGTH, Batch
from train.shipped_model import not_arabic

LINES = (Path(__file__).parent / "other_languages.tsv").read_text("utf-8").splitlines()[1:]


def reasons(texts):
    return gate.reasons_to_decline(Batch(texts))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", gate.EMPTY),
        (" \n", gate.EMPTY),
        ("😀😀 123", gate.NO_WORDS),
        ("@someone https://example.com URL", gate.NO_WORDS),
        ("What a lovely day", gate.OTHER_SCRIPT),
        ("shlonak ya 7abibi", gate.OTHER_SCRIPT),
        ("We had a wonderful time at the festival last night #دبي", gate.OTHER_SCRIPT),
        ("شلونك " * (MAX_TEXT_LENGTH // 6 + 1), gate.TOO_LONG),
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
        "اي",
        "انا مش عارف اعمل ایه فی الموضوع دا",
        "راني نستنا فيك depuis ce matin",
        "@a_very_long_handle @another_long_one هلا https://example.com/a/long/address/of/a/page",
        "USER USER USER EMOJI EMOJI هلا NEWLINE URL pic.example.com/abcdefghijklmnop",
    ],
)
def test_arabic_passes(text):
    assert reasons([text]) == [None]


@pytest.mark.parametrize("language", ["Pashto", "Sorani", "Sindhi", "Uyghur", "Persian", "Urdu"])
def test_other_languages_in_arabic_script_are_declined(language):
    found = reasons([line.split("\t")[1] for line in LINES if line.startswith(language)])
    assert found.count(gate.OTHER_LANGUAGE) / len(found) >= 0.95


def test_real_sentences_fall_on_the_right_side(shared):
    foreign = reasons(not_arabic(shared / "data")[1].texts)
    dialect = reasons(read_corpus(shared / "data" / "qadi_dev.parquet").texts)
    assert np.mean([reason is not None for reason in foreign]) >= 0.95
    assert np.mean([reason is not None for reason in dialect]) <= 0.003
