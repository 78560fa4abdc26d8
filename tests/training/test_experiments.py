"""The script for Tables 2 to 6, and the GPU benchmark, with minute models."""

import runpy
import sys

import numpy as np
import pytest

from nadi_core.ensemble.calibration import DevLogits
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
def table(script, tweets, bert, work):
    def run(number, *changes, seeds=1, train=(tweets.oldest, tweets.older, tweets.train)):
        changes = changes or [f"model={bert}"]
        quick = ["epochs=1", "early_epochs=1", "batch_size=64", "head_size=8"]
        words = [f"--set={change}" for change in (*quick, *changes)]
        words += [f"--train={file}" for file in train]
        words += [f"--dev={tweets.dev}", f"--work={work}", f"--seeds={seeds}"]
        return script("train/nadi2023.py", number, *words)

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


def test_table_3_repeats_over_seeds_shares_retrievers_and_resumes(table):
    status, rows, errors = table(3, seeds=2)
    assert status == 0
    assert list(rows) == ["none", "1", "5", "10"]
    assert all("±" in ours for ours, _ in rows.values())
    assert errors.count("epoch 1 of 1") == 2 * 4
    _, again, errors = table(3, seeds=2)
    assert again == rows
    assert "epoch" not in errors


def test_table_4_trains_each_mixture(table, tweets):
    _, rows, errors = table(4)
    assert [paper for _, paper in rows.values()] == ["86.05", "83.51", "83.19", "83.01", "87.02"]
    sizes = [
        line.split(": ")[1].split(" rows")[0] for line in errors.splitlines() if line[0] == "["
    ]
    assert sizes == ["256", "276", "288", "308", "20, then 32, then 256"]
    assert "two or more" in table(4, train=[tweets.train])[0]


def test_table_5_pools_a_sweep(table):
    status, rows, errors = table(5)
    assert status == 0
    assert "[10/10]" in errors
    assert rows["labels, 10 models"][1] == "86.74"
    assert len(rows) == 7


def test_table_6_trains_the_submitted_system(table):
    status, rows, errors = table(6)
    assert status == 0
    assert "[15/15]" in errors
    assert rows["marbert-staged × 2"][1] == "85.57 to 86.04"
    assert list(rows)[-1] == "the same, cross-validated"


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
