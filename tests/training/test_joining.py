"""`nadi ensemble`."""

from typing import get_args

import numpy as np
import pytest

import nadi_core
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.ensemble.combining import Rule
from nadi_core.training.ensembling.joining import join_models


@pytest.fixture
def ensemble(nadi, tweets, tmp_path):
    def run(*words, dev=tweets.dev):
        return nadi("ensemble", *words, "--dev", dev, "--out", tmp_path / "joined")

    return run


@pytest.fixture
def join(trained, model, tweets):
    """Without saving, which for the shipped model takes seconds."""
    return lambda rule: join_models(
        [model, nadi_core.load(trained)], "both", read_corpus(tweets.dev), rule
    )


def test_the_shipped_model_joins_a_transformer(
    ensemble, trained, model, accuracy, tweets, tmp_path
):
    status, _, errors = ensemble("shipped", trained, "--rule", "majority")
    assert status == 0
    assert "Only shared labels are kept" in errors
    assert "cross-validated" in errors
    joined = nadi_core.load(tmp_path / "joined")
    assert joined.labels.codes == ("MA", "EG", "LB", "AE")
    assert len(joined.member_names) == len(model.member_names) + 1
    assert joined.combiner.rule == "majority"
    assert accuracy(joined) > 0.8
    assert joined.seen(read_corpus(tweets.dev).texts, dev=True).all()


@pytest.mark.parametrize("rule", get_args(Rule))
def test_every_rule_gives_a_good_ensemble(join, accuracy, rule):
    joined = join(rule)
    assert joined.combiner.rule == rule
    assert accuracy(joined) > 0.8


def test_each_model_has_an_equal_say_and_keeps_its_weights(join, model):
    *shipped, encoder = join("probabilities").combiner.weights.values()
    own = np.array(list(model.combiner.weights.values()))
    assert encoder == 0.5
    np.testing.assert_allclose(shipped, 0.5 * own / own.sum())


def test_a_search_keeps_the_members_that_help(ensemble, trained, accuracy, tmp_path):
    assert ensemble("shipped", trained, "--search")[0] == 0
    joined = nadi_core.load(tmp_path / "joined")
    assert len(joined.member_names) == 2
    assert accuracy(joined) > 0.9


def test_rows_that_a_model_was_trained_on_leave_dev(ensemble, trained, tweets, tmp_path):
    leaky = Corpus.join([read_corpus(tweets.dev), read_corpus(tweets.train).take(range(7))])
    assert "every row" in ensemble("shipped", trained, dev=tweets.train)[2]
    file = tweets.write(leaky, tmp_path / "leaky.tsv")
    _, _, errors = ensemble("shipped", trained, "--search", dev=file)
    assert "Left out 7 rows of leaky.tsv that first was trained on" in errors
    assert len(nadi_core.load(tmp_path / "joined").dev.gold) == 60


def test_a_model_is_not_joined_to_itself(ensemble, trained):
    assert "given twice" in ensemble(trained, trained)[2]
    assert "at least two members" in ensemble(trained)[2]


def test_the_shipped_model_is_recalibrated_without_torch(ensemble, model, tweets, tmp_path):
    assert ensemble("shipped", "--rule", "majority")[0] == 0
    joined = nadi_core.load(tmp_path / "joined")
    assert joined.labels == model.labels
    assert joined.predict("عايز اروح البيت دلوقتي عشان تعبان اوي")[0].dialect == "EG"
