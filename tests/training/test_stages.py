"""From the given corpora to stages and mixtures."""

import json
import math
from dataclasses import replace

import pytest

import nadi_core
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.errors import InputError
from nadi_core.training.recipes import read_recipe
from nadi_core.training.stages import TrainingData


@pytest.fixture
def data(tweets):
    corpora = [read_corpus(path) for path in (tweets.oldest, tweets.older, tweets.train)]
    return TrainingData(corpora, read_corpus(tweets.dev))


@pytest.mark.parametrize(
    ("mode", "sizes", "labels"),
    [("last", [256], 4), ("staged", [30, 32, 256], 4), ("mixed", [318], 4), ("joined", [328], 5)],
)
def test_each_mode_with_corpora_whose_labels_differ(data, mode, sizes, labels):
    plan = data.plan(mode)
    assert [len(stage) for stage in plan.stages] == sizes
    assert len(plan.labels) == labels
    assert len(data.hashes({mode})) == sum(sizes)


def test_rows_of_other_labels_are_counted(data):
    data.plan("staged")
    assert data.notes == ["Left out 10 rows of 2020.tsv whose labels the model does not learn: SO."]


def test_the_submitted_system_has_no_uae_rows_before_2023(tweets):
    corpora = [read_corpus(path) for path in (tweets.oldest, tweets.older, tweets.train)]
    data = TrainingData(corpora, read_corpus(tweets.dev), read_recipe("nadi2023").early_without)
    assert "AE" in corpora[0].labels
    assert ["AE" in stage.labels for stage in data.plan("staged").stages] == [False, False, True]
    assert data.notes[0] == "Left out 10 rows of 2020.tsv, as the recipe's early_without asks: AE."


def test_early_without_can_be_set(nadi, arguments, tweets, tmp_path):
    words = arguments("linear", tmp_path / "m", train=[tweets.oldest, tweets.train])
    assert "Unknown label 'Egipt'" in nadi(*words, "--set", "early_without=[Egipt]")[2]
    assert "linear: 286 rows" in nadi(*words, "--set", "early_without=[Egypt]")[2]


def test_dev_rows_are_dropped_from_training_and_counted(tweets):
    train, dev = tweets.made_up(20, 0, name="train"), tweets.made_up(8, 1)
    leaks = replace(dev.take([0, 1, 2]), texts=tuple(f"{t} 😀 @sam" for t in dev.texts[:3]))
    data = TrainingData([Corpus.join([train, leaks], "train")], dev)
    assert data.plan("joined").stages[0].texts == train.texts
    assert data.notes == ["Left out 3 rows of train that are in the dev set."]
    with pytest.raises(InputError, match=r"Nothing is left .* in the dev set"):
        TrainingData([dev], dev)


def test_a_city_in_an_early_stage_counts_for_its_country(tweets):
    cities = Corpus.of(["ازيك يا عم", "كيفك هلق"], ["CAI", "BEI"])
    plan = TrainingData([cities, tweets.made_up(8, 0)], tweets.made_up(8, 1)).plan("staged")
    assert plan.stages[0].gold == ("EG", "LB")


def test_a_recipe_names_its_stages_and_they_run_in_order(nadi, recipe, tweets, accuracy, tmp_path):
    files = (tweets.oldest, tweets.older, tweets.train)
    staged = recipe(
        {"data": "staged", "settings": {"early_epochs": 1}},
        stages={int(path.stem): str(path) for path in files},
        dev=str(tweets.dev),
    )
    status, _, errors = nadi("train", staged, "--out", tmp_path / "m")
    assert status == 0
    assert "30, then 32, then 256 rows, 4 labels" in errors
    log = map(json.loads, (tmp_path / "m/logs/bert.jsonl").read_text().splitlines())
    assert [(line["part"][-1], line["epoch"]) for line in log] == [
        ("1", 1),
        ("2", 1),
        ("3", 1),
        ("3", 2),
        ("3", 3),
    ]
    assert accuracy(nadi_core.load(tmp_path / "m")) > 0.9
    assert "Left out 10 rows of 2020.tsv" in (tmp_path / "m/README.md").read_text("utf-8")


def test_a_later_stage_goes_on_from_the_earlier(
    nadi, recipe, arguments, tweets, accuracy, tmp_path
):
    too_few_to_learn_from = tweets.write(tweets.made_up(4, 9), tmp_path / "few.tsv")
    staged = recipe({"data": "staged", "settings": {"early_epochs": 3, "epochs": 1}})
    files = [tweets.train, too_few_to_learn_from]
    assert nadi(*arguments(staged, tmp_path / "m", train=files))[0] == 0
    assert accuracy(nadi_core.load(tmp_path / "m")) > 0.9


def test_a_stage_is_not_faulted_for_labels_that_it_lacks(nadi, recipe, arguments, tweets, tmp_path):
    idle = recipe({"data": "staged", "settings": {"epochs": 1, "learning_rate": 1e-12}})
    assert nadi(*arguments(idle, tmp_path / "m", train=[tweets.older, tweets.train]))[0] == 0
    log = map(json.loads, (tmp_path / "m/logs/bert.jsonl").read_text().splitlines())
    assert [line["loss"] for line in log] == pytest.approx([math.log(2), math.log(4)], abs=0.15)
