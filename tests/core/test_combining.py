import numpy as np
import pytest

from nadi_core.ensemble.calibration import (
    DevLogits,
    conformal_threshold,
    fit_combiner,
    fit_scaling,
)
from nadi_core.ensemble.combining import combine
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores, softmax

TWO = LabelSpace.of(["KW", "BH"])


def honest(rows, seed):
    """Logits, and gold labels that are drawn from their probabilities."""
    random = np.random.default_rng(seed)
    logits = 2 * random.normal(size=(rows, 6))
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def test_scaling_undoes_a_temperature_and_a_bias():
    logits, gold = honest(4000, 0)
    skewed = 3 * logits + np.arange(6)
    recovered = np.exp(fit_scaling(skewed, gold)(skewed))
    assert np.abs(recovered - softmax(logits)).mean() < 0.01


def test_a_member_that_knows_nothing_gets_no_say():
    logits, gold = honest(4000, 0)
    combiner = fit_combiner(DevLogits({"good": logits, "noise": honest(4000, 1)[0]}, gold))
    pooled = np.exp(combiner({"good": logits, "noise": honest(4000, 2)[0]}))
    assert np.abs(pooled - softmax(logits)).mean() < 0.01


def test_plausible_sets_cover_nine_in_ten_new_rows():
    (dev, dev_gold), (new, gold) = honest(4000, 0), honest(4000, 1)
    scores = Scores.of(softmax(new), LabelSpace(tuple("abcdef")))
    sets = scores.plausible(conformal_threshold(softmax(dev), dev_gold))
    assert sets[np.arange(len(gold)), gold].mean() == pytest.approx(0.9, abs=0.02)


def test_one_sure_member_wins_by_score_and_loses_by_majority():
    members = [Scores.of(np.array([[p, 1 - p]]), TWO) for p in (0.99, 0.4, 0.4)]
    assert combine(members, "probabilities").predicted.tolist() == [TWO.codes[0]]
    assert combine(members, "majority").predicted.tolist() == [TWO.codes[1]]


def test_scores_of_other_rows_or_labels_do_not_combine():
    half = np.full((1, 2), 0.5)
    with pytest.raises(InputError, match="other rows"):
        combine([Scores(("1",), TWO, half), Scores(("2",), TWO, half)])
    with pytest.raises(InputError, match="Cannot combine scores over"):
        combine([Scores.of(half, TWO), Scores.of(half, LabelSpace(TWO.codes[::-1]))])
