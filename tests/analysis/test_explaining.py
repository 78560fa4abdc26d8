import pytest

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
