"""`nadi import`."""

import numpy as np
import pytest

import nadi_core
from nadi_core.analysis.shared_tasks.submissions import SUBMISSION_ORDER

NAMES = ["Egypt", "UAE", "morocco", "LB"]
CODES = ["EG", "AE", "MA", "LB"]


@pytest.fixture
def classifier(bert, torch, tmp_path):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    def saved(**labels):
        torch.manual_seed(0)
        network = AutoModelForSequenceClassification.from_pretrained(bert, **labels)
        torch.nn.init.normal_(network.classifier.weight, std=5)
        network.save_pretrained(tmp_path / "theirs")
        AutoTokenizer.from_pretrained(bert).save_pretrained(tmp_path / "theirs")
        return tmp_path / "theirs"

    return saved


def test_it_answers_as_transformers_does(nadi, classifier, tweets, tmp_path):
    from transformers import pipeline

    theirs = classifier(id2label=dict(enumerate(NAMES)))
    status, output, _ = nadi("import", theirs, "--out", tmp_path / "m")
    assert status == 0
    texts = list(tweets.unseen.texts[:8])
    expected = pipeline("text-classification", str(theirs), top_k=None)(texts)
    model = nadi_core.load(tmp_path / "m")
    for ours, scores in zip(model.predict(texts), expected, strict=True):
        by_code = {CODES[NAMES.index(score["label"])]: score["score"] for score in scores}
        assert ours.probabilities == pytest.approx(by_code, abs=1e-4)
    assert np.isfinite(model.embed(["", *texts])).all()

    assert not model.calibrated
    assert "not calibrated" in output
    assert "not calibrated" in (tmp_path / "m/README.md").read_text("utf-8")
    assert model.seen(texts) is None


@pytest.fixture
def multi_label(classifier, tweets):
    """A multi-label classifier's folder, and its sigmoids on the unseen tweets, in `CODES`."""
    from transformers import pipeline

    theirs = classifier(id2label=dict(enumerate(NAMES)), problem_type="multi_label_classification")
    # A random network says much the same of every text. Move its outputs to either side of zero.
    raw = pipeline("text-classification", str(theirs))
    tokens = raw.tokenizer(list(tweets.unseen.texts), padding=True, return_tensors="pt")
    raw.model.classifier.bias.data -= raw.model(**tokens).logits.detach().mean(dim=0)
    raw.model.save_pretrained(theirs)
    rows = pipeline("text-classification", str(theirs), top_k=None)(list(tweets.unseen.texts))
    by_name = [{score["label"]: score["score"] for score in row} for row in rows]
    return theirs, np.array([[row[name] for name in NAMES] for row in by_name])


def test_a_multi_label_classifier_gets_a_sigmoid(nadi, multi_label, tweets, tmp_path):
    theirs, sigmoids = multi_label
    assert "multi-label" in nadi("import", theirs, "--out", tmp_path / "m")[1]
    scores = nadi_core.load(tmp_path / "m").scores(tweets.unseen.texts)
    ours = scores.probabilities[:, scores.labels.columns(CODES)]
    np.testing.assert_allclose(ours, sigmoids / sigmoids.sum(axis=1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("calibrated", [False, True])
def test_its_marks_are_what_a_2024_submission_holds(
    nadi, multi_label, tweets, tmp_path, calibrated
):
    theirs, sigmoids = multi_label
    dev = ["--dev", tweets.dev] if calibrated else []
    assert nadi("import", theirs, "--out", tmp_path / "m", *dev)[0] == 0
    file, out = tweets.write(tweets.unseen, tmp_path / "test.tsv"), tmp_path / "marks.txt"
    words = ["--model", tmp_path / "m", "--submission", "nadi2024", "-o", out]
    assert nadi("predict", file, *words)[0] == 0
    written = np.loadtxt(out, delimiter=",", dtype=int)
    expected = (sigmoids > 0.5) | (sigmoids == sigmoids.max(axis=1, keepdims=True))
    assert len(set(expected.sum(axis=1))) > 1
    np.testing.assert_array_equal(written[:, SUBMISSION_ORDER.columns(CODES)], expected)
    assert written.sum() == expected.sum()


def test_a_dev_set_calibrates_it(nadi, classifier, tweets, tmp_path):
    theirs = classifier(id2label=dict(enumerate(NAMES)))
    assert nadi("import", theirs, "--out", tmp_path / "raw")[0] == 0
    assert nadi("import", theirs, "--out", tmp_path / "m", "--dev", tweets.dev)[0] == 0
    raw, model = (nadi_core.load(tmp_path / name) for name in ("raw", "m"))
    assert model.calibrated
    # It was never trained, so it should claim about one chance in four.
    assert model.scores(tweets.unseen.texts).confidence.mean() < 0.35
    assert raw.scores(tweets.unseen.texts).confidence.mean() > 0.5


def test_labels_that_cannot_be_placed_need_their_order(nadi, classifier, tmp_path):
    words = ["import", classifier(num_labels=4), "--out", tmp_path / "m"]
    for more, complaint in [
        ([], "Cannot place the label 'LABEL_0'"),
        (["--label-order", "EG,AE"], "4 outputs, but 2 labels"),
        (["--label-order", "EG,AE,MA,Egypt"], "repeated"),
        (["--label-order", "EG,AE,MA,Lebannon"], "Unknown label 'Lebannon'"),
    ]:
        status, _, errors = nadi(*words, *more)
        assert status == 1
        assert complaint in errors
    assert nadi(*words, "--label-order", ",".join(NAMES))[0] == 0
    assert list(nadi_core.load(tmp_path / "m").members["imported"].labels) == CODES


def test_a_model_with_no_trained_head_is_refused(nadi, bert, tmp_path):
    status, _, errors = nadi("import", bert, "--out", tmp_path / "m", "--label-order", "EG,SA")
    assert status == 1
    assert "no trained weights for classifier" in errors
    assert not (tmp_path / "m").exists()
