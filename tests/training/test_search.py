"""The search among members, on made-up scores."""

from itertools import combinations
from typing import get_args

import numpy as np
import pytest
from sklearn.metrics import f1_score

from nadi_core.ensemble.calibration import DevLogits, fit_scaling
from nadi_core.ensemble.combining import Rule, pool
from nadi_core.training.assembly import cross_validated_f1
from nadi_core.training.ensembling.search import Search, best_subset, chooser


def made_up(skills, rows=300, seed=0):
    generator = np.random.default_rng(seed)
    gold = np.arange(rows) % 4
    logits = [skill * np.eye(4)[gold] + generator.normal(size=(rows, 4)) for skill in skills]
    return DevLogits({f"m{number}": scores for number, scores in enumerate(logits)}, gold)


@pytest.mark.parametrize("rule", get_args(Rule))
def test_it_finds_what_trying_every_subset_finds(rule):
    dev = made_up([1.5, 1.0, 0.8, 0.3, 0.0])
    scaled = {name: fit_scaling(scores, dev.gold)(scores) for name, scores in dev.logits.items()}

    def f1(names):
        pooled = pool(np.stack([scaled[name] for name in names]), [1] * len(names), rule)
        return f1_score(dev.gold, pooled.argmax(axis=1), average="macro")

    best = max(f1(names) for size in range(2, 6) for names in combinations(scaled, size))
    assert f1(best_subset(dev, rule, Search()).logits) == pytest.approx(best)


def test_a_large_pool_is_sampled_in_subsets_of_2_to_20():
    subsets = Search(trials=500).subsets(50)
    assert len(subsets) == 500
    assert {len(set(subset)) for subset in subsets} == set(range(2, 21))
    assert subsets == Search(trials=500).subsets(50) != Search(trials=500, seed=1).subsets(50)


def test_cross_validation_sees_through_a_search_among_members_that_know_nothing():
    dev, choose = made_up([0.0] * 12), chooser("probabilities", Search(trials=1000))
    fitted = f1_score(dev.gold, choose(dev)(dev.logits).argmax(axis=1), average="macro")
    assert cross_validated_f1(dev, choose) < 0.28 < fitted


def test_cross_validation_credits_real_skill():
    assert cross_validated_f1(made_up([3.0, 3.0, 0.0]), chooser("probabilities", Search())) > 0.95
