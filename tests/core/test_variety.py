import numpy as np
import pytest

from nadi_core.ensemble.variety import varieties
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores

LABELS = LabelSpace(("EG", "KW", "BH", "MSA"))


@pytest.mark.parametrize(
    ("probabilities", "variety", "confidence"),
    [
        ([0.1, 0.75, 0.1, 0.05], "KW", 0.75),
        ([0.1, 0.45, 0.4, 0.05], "Gulf", 0.85),
        ([0.4, 0.3, 0.2, 0.1], "dialect", 0.9),
        ([0.1, 0.05, 0.05, 0.8], "MSA", 0.8),
        ([0.2, 0.2, 0.2, 0.4], "unclear", 0.6),
        ([0, 0, 0, 0], "und", 0),
    ],
)
def test_the_variety_is_the_narrowest_that_is_likely_enough(probabilities, variety, confidence):
    found = varieties(Scores.of(np.array([probabilities], float), LABELS))
    assert (found.predicted[0], found.confidence[0]) == (variety, pytest.approx(confidence))


def test_msa_does_not_win_merely_because_a_dialect_is_spread_over_its_neighbours():
    probabilities = np.array([[0.1, 0.3, 0.2, 0.4], [0.1, 0.2, 0.15, 0.55]])
    scores = Scores(("1", "2"), LABELS, probabilities, msa_apart=True)
    assert (scores.predicted.tolist(), scores.confidence.tolist()) == (["KW", "MSA"], [0.3, 0.55])
    assert scores.take([0]).predicted.tolist() == ["KW"]
    assert Scores.of(probabilities, LABELS).predicted.tolist() == ["MSA", "MSA"]
