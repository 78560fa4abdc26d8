"""The script for Tables 2 to 6, and the GPU benchmark, with minute models."""

import re
import runpy
import sys
from itertools import combinations

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import f1_score

from nadi_core.data.reading import read_corpus
from nadi_core.ensemble.calibration import DevLogits
from nadi_core.training.member_store import MemberStore
from train.nadi2023 import ensemble_f1


@pytest.fixture
def script(root, capsys, monkeypatch):
    """Run a script, and give its status, the cells of its table, and its progress."""

    def run(path, *words):
        monkeypatch.setattr(sys, "argv", [path, *map(str, words)])
        status = 0
        try:
            runpy.run_path(str(root / path), run_name="__main__")
        except SystemExit as stop:
            status = stop.code
        output, errors = capsys.readouterr()
        rows = [line.strip("| ").split(" | ") for line in output.splitlines() if line[:1] == "|"]
        return status, {name: cells for name, *cells in rows[2:]}, errors

    return run


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture
def logits(monkeypatch):
    """The dev scores of each member that a table asks for, in order, retrievers aside."""
    found, get = [], MemberStore.get

    def recorded(*request):
        start = len(found)
        member = get(*request)
        found[start:] = [member.dev_logits]
        return member

    monkeypatch.setattr(MemberStore, "get", recorded)
    return found


@pytest.fixture
def f1(tweets):
    """Dev macro-F1 by scikit-learn, to check the tables against."""
    dev = read_corpus(tweets.dev)
    gold = dev.labels.columns(dev.gold)
    return lambda scores: 100 * f1_score(gold, scores.argmax(axis=1), average="macro")


def ours(rows):
    """The numbers in each row's cell of our own scores."""
    return [list(map(float, re.findall(r"[\d.]+", cell))) for cell, *_ in rows.values()]


def about(*numbers):
    return pytest.approx(list(numbers), abs=0.006)


@pytest.fixture
def table(script, tweets, bert, work):
    """Members learn only a little, so that each has a score of its own."""

    def run(number, *changes, seeds=1, train=(tweets.oldest, tweets.older, tweets.train), more=()):
        changes = changes or [f"model={bert}"]
        quick = ["epochs=1", "early_epochs=1", "batch_size=32", "head_size=32", "dropout=0"]
        words = [f"--set={change}" for change in (*quick, "learning_rate=0.02", *changes)]
        words += [f"--train={file}" for file in train]
        words += [f"--dev={tweets.dev}", f"--work={work}", f"--seeds={seeds}"]
        return script("train/nadi2023.py", number, *words, *more)

    return run


def test_table_2_goes_on_past_models_that_cannot_be_had(table, bert, t5):
    learning = ["epochs=3", "batch_size=16", "head_size=64", "learning_rate=0.01"]
    # A real name might be found in this machine's cache of models.
    models = ["model=nobody/nothing", f"marbertv2.model={bert}", f"arat5.model={t5}"]
    status, rows, errors = table(2, *models, *learning)
    assert "tries only those again" in status
    assert errors.count("could not be downloaded") == 5
    assert float(rows["marbertv2"][0]) > 90
    assert float(rows["arat5"][0]) > 50
    assert rows["xlm-r"] == ["not run", "68.44"]
    assert len(rows) == 8


def test_table_2_compares_the_encoders_that_are_named(table, bert, trained, logits, f1):
    models = [f"--model={folder}" for folder in (bert, trained / "members/bert")]
    _, rows, _ = table(2, "learning_rate=0.003", more=models)
    assert list(rows) == ["minute-bert", "bert"]
    assert ours(rows) == [about(f1(scores)) for scores in logits[-2:]]
    # The second encoder has learnt the task already, and only its head is new.
    assert f1(logits[-1]) > f1(logits[-2]) + 20


def test_table_3_repeats_over_seeds_shares_retrievers_and_resumes(table, bert, logits, f1):
    changes = [f"model={bert}", "batch_size=16", "learning_rate=0.01"]
    status, rows, errors = table(3, *changes, seeds=2)
    assert status == 0
    assert list(rows) == ["none", "1", "5", "10"]
    by_row = np.reshape(list(map(f1, logits)), (4, 2))
    assert ours(rows) == [about(pair.mean(), pair.std(ddof=1)) for pair in by_row]
    assert len(set(by_row.mean(axis=1))) > 2
    assert errors.count("epoch 1 of 1") == 2 * 4
    _, again, errors = table(3, *changes, seeds=2)
    assert again == rows
    assert "epoch" not in errors


def test_table_4_trains_each_mixture(table, tweets, logits, f1):
    _, rows, errors = table(4)
    assert ours(rows) == [about(f1(scores)) for scores in logits]
    assert len(set(map(f1, logits))) > 2
    sizes = [
        line.split(": ")[1].split(" rows")[0] for line in errors.splitlines() if line[0] == "["
    ]
    assert sizes == ["256", "276", "288", "308", "20, then 32, then 256"]
    assert "two or more" in table(4, train=[tweets.train])[0]


def test_table_5_pools_a_sweep(table, logits, f1):
    _, rows, _ = table(5)
    found = dict(zip(rows, ours(rows), strict=True))
    singles, probabilities = list(map(f1, logits)), softmax(logits, axis=2)
    assert (len(rows), len(logits)) == (7, 10)
    assert found["none"] == about(np.mean(singles), np.std(singles, ddof=1))
    assert found["scores as probabilities, 10 models"] == about(f1(probabilities.sum(axis=0)))
    fives = [f1(sum(five)) for five in combinations(logits, 5)]
    assert found["scores as logits, 5 models"] == about(np.mean(fives))
    assert np.mean(fives) > np.mean(singles)


def test_table_6_trains_the_submitted_system(table, bert, logits, f1):
    # With these changes, ten of the members are Table 5's, and need not be trained again.
    shared = ["preprocessing=marbert", "max_length=128", "arabert.seeds=[5, 6, 7, 8, 9]"]
    _, rows, _ = table(6, f"model={bert}", *shared)
    *groups, together, chosen, _ = ours(rows)
    assert len(logits) == 15
    by_group = np.split(np.array(list(map(f1, logits))), [5, 8, 13])
    assert groups == [about(group.min(), group.max()) for group in by_group]
    assert together == about(f1(softmax(logits, axis=2).sum(axis=0)))
    assert chosen[0] >= max(map(f1, logits)) - 0.006


def test_score_and_label_ensembles_differ_where_a_minority_is_sure():
    gold = np.array([0, 1])
    sure, unsure = 9.0 * np.eye(2), 0.1 * np.eye(2)[::-1]
    pool = DevLogits({"a": sure, "b": unsure, "c": unsure}, gold)
    assert ensemble_f1(pool, 3, "probabilities") == 1
    assert ensemble_f1(pool, 3, "majority") == 0
    assert ensemble_f1(pool, 2, "probabilities") == pytest.approx(2 / 3)


def test_the_gpu_benchmark_runs_every_set_up(script, tweets, bert):
    status, rows, _ = script("benchmarks/gpu.py", tweets.train, "--model", bert, "--rows", 16)
    assert status == 0
    assert len(rows) == 4
