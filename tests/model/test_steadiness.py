"""What must not move the shipped model's answer, tried on all of the model-written sample."""

import numpy as np
import pytest

from benchmarks.steadiness import PHRASES, VARIANTS, swapped
from nadi_core.text import gate
from nadi_core.workspace.sample import sample_corpus

TEXTS = sample_corpus().texts


def moved(model, change):
    before, after = model.scores(TEXTS), model.scores(list(map(change, TEXTS)))
    return np.mean(before.predicted != after.predicted)


@pytest.mark.parametrize("name", VARIANTS)
def test_no_variant_of_a_letter_or_a_sign_moves_an_answer(model, name):
    assert moved(model, VARIANTS[name]) == 0


@pytest.mark.parametrize("name", PHRASES)
def test_a_set_phrase_or_a_broken_word_hardly_ever_does(model, name):
    assert moved(model, PHRASES[name]) <= 0.005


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
