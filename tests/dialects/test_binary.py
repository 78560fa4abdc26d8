import numpy as np
import pytest

from nadi_core.labels import COUNTRIES
from nadi_core.shares.binary import ProbabilityDrop, positive_means, probability_drops


def test_the_mean_is_over_the_rows_called_positive():
    probabilities = np.array([[0.9, 0.1], [0.7, 0.2], [0.3, 0.4]])
    log_odds = np.log(probabilities / (1 - probabilities))
    assert positive_means(log_odds) == pytest.approx([0.8, 0.5])


def test_the_removed_dialects_are_the_ones_that_drop():
    random = np.random.default_rng(0)

    def log_odds(gold):
        return 4 * np.eye(18)[gold] - 2 + random.normal(size=(len(gold), 18))

    dev_gold, gold = np.arange(2700) % 18, np.arange(3000) % 15
    drops = probability_drops(log_odds(gold), log_odds(dev_gold), dev_gold, COUNTRIES)
    assert tuple(code for code, drop in drops.items() if drop.flagged) == COUNTRIES.codes[15:]


def test_a_classifier_that_is_blind_to_its_dialect_flags_nothing():
    assert not ProbabilityDrop(
        target=0.9, dev_with=0.7, dev_without=0.71, standard_error=0.01
    ).flagged


def test_a_drop_that_chance_could_explain_flags_nothing():
    levels = {"target": 0.7, "dev_with": 0.72, "dev_without": 0.7}
    assert ProbabilityDrop(**levels, standard_error=0.005).flagged
    assert not ProbabilityDrop(**levels, standard_error=0.015).flagged
