import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve

from nadi_core.analysis.trust import coverage_curve, reliability
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores


@given(st.integers(0, 1000), st.integers(1, 200))
def test_reliability_agrees_with_scikit_learn(seed, rows):
    random = np.random.default_rng(seed)
    labels = LabelSpace(("KW", "BH", "EG"))
    scores = Scores.of(random.dirichlet([1, 1, 1], rows), labels)
    gold = random.choice(labels.codes, rows)
    right = (scores.predicted == gold).astype(int)
    accuracy, confidence = calibration_curve(right, scores.confidence, n_bins=10, pos_label=1)
    bins = reliability(scores, gold)
    assert [part.accuracy for part in bins] == pytest.approx(accuracy)
    assert [part.confidence for part in bins] == pytest.approx(confidence)
    assert sum(part.rows for part in bins) == rows


def test_coverage_is_of_all_rows_and_accuracy_of_those_answered(small):
    curve = {point.threshold: point for point in coverage_curve(small.scores, small.gold)}
    assert (curve[0].coverage, curve[0].accuracy) == pytest.approx((5 / 6, 2 / 5))
    assert (curve[0.9].coverage, curve[0.9].accuracy) == pytest.approx((2 / 6, 1 / 2))
    assert max(curve) == 0.95
