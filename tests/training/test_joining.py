"""`nadi ensemble`."""

import subprocess
import sys
from typing import get_args

import numpy as np
import pytest

import nadi_core
from nadi_core.cli import main
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.ensemble.combining import Rule
from nadi_core.model.storage import save_model
from nadi_core.training.ensembling.joining import join_models
from nadi_core.training.ensembling.search import Search


@pytest.fixture
def ensemble(nadi, tweets, tmp_path):
    def run(*words, dev=tweets.dev):
        return nadi("ensemble", *words, "--dev", dev, "--out", tmp_path / "joined")

    return run


@pytest.fixture
def join(trained, tweets):
    """Join a model to the one with an encoder."""
    dev = read_corpus(tweets.dev)
    return lambda model, rule: join_models([model, nadi_core.load(trained)], "both", dev, rule)


def test_the_shipped_model_joins_a_transformer(
    ensemble, trained, model, accuracy, tweets, tmp_path, monkeypatch
):
    # Compressing the word table at the usual level would be most of this test's time.
    monkeypatch.setattr("nadi_core.members.table.packing._COMPRESSION_LEVEL", 1)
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


@pytest.fixture(scope="module")
def small(linear, arguments, tmp_path_factory):
    """A linear model, which is far quicker to save than the shipped one."""
    out = tmp_path_factory.mktemp("small") / "small"
    assert main(arguments(linear, out)) == 0
    return out


@pytest.mark.parametrize("rule", get_args(Rule))
def test_an_ensemble_is_good_and_answers_alike_after_saving(
    join, small, accuracy, tweets, tmp_path, rule
):
    joined = join(nadi_core.load(small), rule)
    save_model(joined, tmp_path / "joined")
    reloaded = nadi_core.load(tmp_path / "joined")
    assert reloaded.combiner.rule == rule
    assert accuracy(reloaded) > 0.8
    before, after = (each.scores(tweets.unseen.texts).probabilities for each in (joined, reloaded))
    np.testing.assert_allclose(after, before, atol=1e-6)


def test_each_model_has_an_equal_say_and_keeps_its_weights(join, model):
    *shipped, encoder = join(model, "probabilities").combiner.weights.values()
    own = np.array(list(model.combiner.weights.values()))
    assert encoder == 0.5
    np.testing.assert_allclose(shipped, 0.5 * own / own.sum())


def test_a_search_keeps_the_members_that_help(model, small, trained, tweets, accuracy):
    models = [model, *map(nadi_core.load, (small, trained))]
    joined = join_models(models, "best", read_corpus(tweets.dev), search=Search())
    assert len(joined.member_names) == 2
    assert accuracy(joined) > 0.9


def test_rows_that_a_model_was_trained_on_leave_dev(ensemble, small, trained, tweets, tmp_path):
    leaky = Corpus.join([read_corpus(tweets.dev), read_corpus(tweets.train).take(range(7))])
    assert "every row" in ensemble(trained, small, dev=tweets.train)[2]
    file = tweets.write(leaky, tmp_path / "leaky.tsv")
    _, _, errors = ensemble(trained, small, "--search", dev=file)
    assert "Left out 7 rows of leaky.tsv that first was trained on" in errors
    joined = nadi_core.load(tmp_path / "joined")
    assert len(joined.dev.gold) == 60
    assert joined.provenance.recipe["search"]


def test_a_model_is_not_joined_to_itself(ensemble, trained):
    assert "given twice" in ensemble(trained, trained)[2]
    assert "at least two members" in ensemble(trained)[2]


WITHOUT_TORCH = """
import sys, nadi_core.cli
from nadi_core.members.table import packing
packing._COMPRESSION_LEVEL = 1
assert nadi_core.cli.main() == 0
assert "torch" not in sys.modules
"""


def test_the_shipped_model_is_recalibrated_without_torch(model, tweets, root, tmp_path):
    words = ["ensemble", "shipped", "--rule", "majority", "--dev", tweets.dev]
    command = [sys.executable, "-c", WITHOUT_TORCH, *words, "--out", tmp_path / "joined"]
    subprocess.run(command, cwd=root, check=True)
    joined = nadi_core.load(tmp_path / "joined")
    assert joined.labels == model.labels
    assert joined.predict("عايز اروح البيت دلوقتي عشان تعبان اوي")[0].dialect == "EG"
