import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadi_core.analysis.evidence import MAX_EVIDENCE_LENGTH, strongest, word_effects
from nadi_core.analysis.explanation import explain, explain_together
from nadi_core.text.normalising import row_hashes
from nadi_core.ui.tabs.classify import EXAMPLES, FROM_ONE_SOURCE
from nadi_core.workspace import Workspace
from nadi_core.workspace.sample import sample_corpus

TWEET = "أنا رايح البيت دلوقتي"


def log_odds(model, text, label):
    share = model.predict(text)[0].probabilities[label]
    return np.log(share / (1 - share))


def test_a_words_effect_is_what_the_ensemble_loses_without_it(model):
    words = TWEET.split()
    for effect in word_effects(model, TWEET, "SD"):
        rest = " ".join(word for word in words if word != effect.word)
        expected = log_odds(model, TWEET, "SD") - log_odds(model, rest, "SD")
        assert effect.effect == pytest.approx(expected, abs=0.01)


def test_a_telling_word_pulls_for_its_dialect_and_against_another(model):
    (best, *_), _ = strongest(word_effects(model, TWEET, "EG"), 2)
    _, (worst, *_) = strongest(word_effects(model, TWEET, "Kuwait"), 2)
    assert best.word == worst.word == "دلوقتي"
    assert worst.favours == "EG"


def test_a_mixed_text_is_still_read_in_parts_without_any_one_word(model):
    # Just long enough to be read in parts, with the first one's full stop on a word that is read.
    egyptian = "أنا مش فاهم إنت زعلان ليه، ما إحنا اتفقنا نتقابل بكرة في الشارع."
    text = f"{egyptian} واش غادي تجي معانا ولا لا، راه الوقت مشى وبغينا نمشيو دابا"
    assert len(model.spans(text)[0]) == 2
    effects = {word.word: word.effect for word in word_effects(model, text, "MA")}
    assert min(effects[word] for word in ("واش", "دابا", "الشارع.")) > -0.5


def test_what_the_model_does_not_read_has_no_effect_and_a_repeat_is_listed_once(model):
    effects = word_effects(model, f"@user {TWEET} دلوقتى 😀")
    assert [(word.effect, word.favours) for word in (effects[0], effects[-1])] == [(0, None)] * 2
    assert effects[-2].effect == effects[-3].effect > 0
    assert sum("دلوقت" in word.word for word in strongest(effects, 9)[0]) == 1


def test_a_long_text_is_answered_without_its_words_weighed(model):
    explanation = explain(model, f"{TWEET} " * MAX_EVIDENCE_LENGTH)
    assert explanation.prediction.dialect != "und"
    assert not explanation.words


def test_an_explanation_agrees_with_the_model_and_its_members(model):
    search = Workspace().search(model, sample_corpus())
    explanation = explain(model, TWEET, search)
    votes = model.votes(TWEET).members

    answer = model.predict(TWEET)[0]
    assert explanation.prediction.plausible == answer.plausible
    assert explanation.prediction.probabilities == pytest.approx(answer.probabilities, abs=1e-4)
    assert explanation.words == word_effects(model, TWEET)
    ballots = [vote.dialect for vote in explanation.members.values()]
    assert ballots == [scores.predicted[0] for scores in votes.values()]
    assert explanation.by_majority.voters == len(model.voters.counted)
    assert explanation.region_probability == pytest.approx(
        sum(explanation.countries[code] for code in ("EG", "SD"))
    )
    assert len(explanation.neighbours) == 10


def test_where_the_answer_is_a_region_words_are_weighed_for_all_of_it(model):
    def gulf_odds(text):
        shares = model.predict(text)[0].probabilities
        gulf = sum(shares[code] for code in model.labels.select("Gulf"))
        return np.log(gulf / (1 - gulf))

    explanation = explain(model, "الحين الجو وايد حلو")
    assert explanation.weighed_for == explanation.prediction.variety == "Gulf"
    expected = gulf_odds("الحين الجو وايد حلو") - gulf_odds("الحين الجو حلو")
    assert explanation.words[2].effect == pytest.approx(expected, abs=0.01)


def test_pooling_strengthens_what_the_tweets_agree_on(model):
    together = explain_together(model, [*FROM_ONE_SOURCE, "hello"])
    answer = together.prediction
    alone = [own.probabilities[answer.dialect] for _, own in together.pooled[:-1]]
    assert answer.region == "Levant"
    assert answer.confidence > np.mean(alone)
    assert explain_together(model, ["hello", "🙂"]).prediction.dialect == "und"


@given(st.text(st.sampled_from("شلونكأةـً \n\u200f<&😀a1@") | st.characters(), max_size=30))
def test_no_text_breaks_an_explanation(model, text):
    explanation = explain(model, text)
    assert all(np.isfinite(word.effect) for word in explanation.words)
    assert bool(explanation.words) == (explanation.prediction.dialect != "und")


def test_the_examples_get_their_dialects_and_are_new_to_the_model(model):
    assert [answer.dialect for answer in model.predict(EXAMPLES.values())] == list(EXAMPLES)
    texts = [*EXAMPLES.values(), *FROM_ONE_SOURCE]
    assert not model.seen(texts).any()
    assert not np.isin(row_hashes(texts), row_hashes(sample_corpus().texts)).any()
