"""What must not move the shipped model's answer, tried on all of the model-written sample."""

import re

import numpy as np
import pytest

from nadi_core.text import gate
from nadi_core.workspace.sample import sample_corpus

TEXTS = sample_corpus().texts


def swapped(old, new):
    return lambda text: text.translate(str.maketrans(old, new))


def broken_by(sign):
    def change(text):
        longest = max(re.findall("[ء-ي]+", text), key=len)
        return re.sub(rf"(?<![\w#]){longest}(?!\w)", sign.join(longest), text, count=1)

    return change


def moved(model, change):
    before, after = model.scores(TEXTS), model.scores(list(map(change, TEXTS)))
    return np.mean(before.predicted != after.predicted)


@pytest.mark.parametrize(
    "change",
    [
        swapped("أإآ", "ااا"),
        swapped("ىؤئ", "يوي"),
        swapped("ة", "ه"),
        lambda text: re.sub(r"ه\b", "ة", re.sub(r"ي\b", "ى", text)),
        swapped("يكى", "یکی"),
        swapped("يكهة", "یکہۃ"),
        lambda text: f"{text} ＃يوم_جميل",
        lambda text: text.replace(" ", " ﷺ ", 1),
    ],
)
def test_no_variant_of_a_letter_or_a_sign_moves_an_answer(model, change):
    assert moved(model, change) == 0


@pytest.mark.parametrize(
    "change",
    [
        broken_by("."),
        broken_by("-"),
        "السلام عليكم ورحمة الله وبركاته، {}".format,
        "صباح الخير {}".format,
        "{}، إنا لله وإنا إليه راجعون".format,
        "{} الله يرحمه ويغفر له ويسكنه فسيح جناته".format,
        "{} صلى الله عليه وسلم".format,
        "{}. جزاكم الله خيرا وبارك الله فيكم".format,
    ],
)
def test_a_set_phrase_or_a_broken_word_hardly_ever_does(model, change):
    assert moved(model, change) <= 0.005


def test_dotless_writing_is_declined_as_such(model):
    dotless = swapped("بتثنجخذزشضظغفقيةأإ", "ٮٮٮٮححدرسصطعڡٯىهاا")
    reasons = model.votes(list(map(dotless, TEXTS)), members=False).reasons
    assert reasons.count(gate.DOTLESS) >= 0.97 * len(TEXTS)


@pytest.mark.parametrize(
    "text",
    ["سبةي دةجين بو شار لةكةل باوكم", "ئةو كتيبة زور كرانة ناتوانم بيكرم", "بوجي وةلامم نادةيتةوة"],
)
def test_kurdish_from_an_arabic_keyboard_is_another_language(model, text):
    assert model.predict(text)[0].reason == gate.OTHER_LANGUAGE
