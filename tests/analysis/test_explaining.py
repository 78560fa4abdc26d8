import pytest

from nadi_core.analysis.evidence import strongest
from nadi_core.analysis.explanation import explain, explain_each


def test_texts_explained_in_one_run_are_explained_as_alone(model):
    texts = ["ازيك عامل ايه النهارده", "hello", "", "واش نتا مزيان توحشتك بزاف"]
    for text, batched in zip(texts, explain_each(model, texts), strict=True):
        alone = explain(model, text)
        assert batched.prediction.dialect == alone.prediction.dialect
        assert batched.by_majority == alone.by_majority
        effects = [[word.effect for word in each.words] for each in (batched, alone)]
        assert effects[0] == pytest.approx(effects[1], abs=1e-3)
        assert len(effects[0]) == (0 if alone.prediction.reason else len(text.split()))


def test_names_that_were_set_aside_are_marked_and_have_no_effect(model):
    text = "أنا رايح البحرين، عشان عمرو دياب هناك دلوقتي"
    explanation = explain(model, text)
    names = [word for word in explanation.words if word.name]
    assert [word.word for word in names] == ["البحرين،", "عمرو", "دياب"]
    assert {(word.effect, word.favours) for word in names} == {(0, None)}
    assert explanation.mentions == [("البحرين", "BH"), ("عمرو دياب", None)]
    counted = explain(model.select(use_names=True), text)
    assert not counted.mentions
    assert not any(word.name for word in counted.words)


def test_latin_words_are_evidence_only_in_arabizi(model):
    latin = explain(model, "ezayak 3amel eh ya basha wa7ashteny awy")
    assert latin.arabizi
    assert [word.favours for word in strongest(latin.words, 2)[0]] == ["EG", "EG"]
    arabic = explain(model, "ازيك عامل ايه النهارده thanks")
    assert not arabic.arabizi
    assert arabic.words[-1].favours is None
