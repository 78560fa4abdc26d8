from collections import Counter

import numpy as np
import pytest

import nadi_core
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import COUNTRIES
from nadi_core.shares.binary import SHIPPED_CLASSIFIERS, BinaryClassifiers
from nadi_core.shares.survey import survey
from nadi_core.training.experiment import Experiment
from nadi_core.training.recipes import MemberRecipe
from nadi_core.training.trainers.one_vs_rest import balanced_sample

LINEAR = MemberRecipe("linear", "linear")


def numbered(**rows):
    gold = [code for code, count in rows.items() for _ in range(count)]
    return Corpus.of((f"{code} {row}" for row, code in enumerate(gold)), gold)


def test_a_sample_is_all_of_the_dialect_and_as_many_distinct_others():
    sample = balanced_sample(numbered(EG=40, KW=25, MA=25), "EG", np.random.default_rng(0))
    assert Counter(sample.gold) == {"yes": 40, "no": 40}
    assert len(set(sample.texts)) == 80
    assert [text.startswith("EG") for text in sample.texts] == [g == "yes" for g in sample.gold]


def test_a_dialect_with_most_of_the_rows_is_sampled_down():
    sample = balanced_sample(numbered(EG=90, KW=10), "EG", np.random.default_rng(0))
    assert Counter(sample.gold) == {"yes": 10, "no": 10}


# Every other kind needs torch, but a one-vs-rest member is itself a kind.
@pytest.mark.parametrize("kind", ["linear", "one-vs-rest"])
def test_a_trained_model_is_surveyed_with_its_own_classifiers(
    kind, nadi, invented, write_corpus, tmp_path
):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(
        f"format: 1\nmembers: [{{name: own, kind: one-vs-rest, settings: {{kind: {kind}}}}}]"
    )
    train, dev = write_corpus(invented(60, 1)), write_corpus(invented(60, 2))
    assert nadi("train", recipe, "--train", train, "--dev", dev, "--out", tmp_path / "m")[0] == 0
    model, target = nadi_core.load(tmp_path / "m"), invented(80, 3, without=("IQ", "MA"))
    found = survey(model, [(target.texts, model.scores(target.texts), ())], binary=True)
    assert BinaryClassifiers.of(model).model is model
    assert found.flagged == found.estimate.missing == ("MA", "IQ")


def test_a_dialect_without_dev_rows_is_named(invented, tmp_path):
    experiment = Experiment(invented(20, 1), invented(20, 2, without=("KW",)), tmp_path)
    with pytest.raises(InputError, match="has none of KW"):
        experiment.classifiers(LINEAR)


def test_retraining_leaves_the_flagged_dialects_out(invented, tmp_path):
    experiment = Experiment(invented(20, 1), invented(20, 2), tmp_path)
    model = experiment.model(LINEAR, without=["EG", "KW"])
    assert model.labels.codes == ("MA", "SY", "IQ", "YE")
    with pytest.raises(InputError, match="two labels"):
        experiment.member(LINEAR, without=["MA", "EG", "SY", "IQ", "KW"])


def test_the_shipped_classifiers_cover_the_countries_and_are_small():
    assert nadi_core.load(SHIPPED_CLASSIFIERS).labels == COUNTRIES
    files = (path for path in SHIPPED_CLASSIFIERS.rglob("*") if path.is_file())
    assert sum(path.stat().st_size for path in files) < 2_500_000
