"""Training in real processes: two at once, and one that is killed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nadi_core

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


@pytest.fixture(scope="module")
def long_run(recipe):
    return recipe({"settings": {"epochs": 8, "batch_size": 32, "learning_rate": 0.0003}})


@pytest.fixture(scope="module")
def staged(recipe, arguments, tweets):
    """The words that train a staged encoder and a context member into a given folder."""
    # Without dropout no random number depends on the process. An odd batch splits unevenly.
    settings = {"dropout": 0, "batch_size": 17, "learning_rate": 0.005}
    settings |= {"early_epochs": 1, "epochs": 3}
    members = recipe(
        {"data": "staged", "settings": settings},
        {"name": "reader", "kind": "context", "data": "staged", "settings": settings | {"k": 1}},
    )
    return lambda out: arguments(members, out, train=[tweets.older, tweets.train])


@pytest.fixture(scope="module")
def processes(long_run, staged, linear, arguments, root, tmp_path_factory):
    """The folder in which real_processes.py has run, and its output."""
    folder = tmp_path_factory.mktemp("processes")
    runs = {
        "killed": arguments(long_run, folder / "killed"),
        "staged": staged(folder / "staged"),
        "linear": arguments(linear, folder / "linear"),
    }
    search_path = os.pathsep.join([str(root), str(root / "tests/startup")])
    settings = {"NADI_DEVICE": "cpu", "GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": search_path}
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("real_processes.py"), json.dumps(runs)],
        cwd=folder,
        env=os.environ | settings | {"NADI_HOME": str(folder / "workspace")},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return folder, done


def test_a_killed_run_resumes_to_the_same_model(nadi, long_run, arguments, processes):
    folder, _ = processes
    assert not (folder / "killed").exists()

    status, _, errors = nadi(*arguments(long_run, folder / "killed"))
    assert status == 0
    assert "epoch 1 of" not in errors
    assert "epoch 8 of" in errors
    assert nadi(*arguments(long_run, folder / "whole"))[0] == 0
    killed, whole = (nadi_core.load(folder / name) for name in ("killed", "whole"))
    assert killed.weights_digest == whole.weights_digest


@on_linux
def test_two_processes_train_what_one_does(nadi, staged, processes, tmp_path):
    folder, done = processes
    assert done.stdout.count(f"Saved {folder / 'staged'}") == 1
    assert "in 2 processes" in done.stderr

    assert nadi(*staged(tmp_path / "one"))[0] == 0
    one, two = (nadi_core.load(path).dev for path in (tmp_path / "one", folder / "staged"))
    np.testing.assert_allclose(two.logits["bert"], one.logits["bert"], atol=0.01)
    assert (two.logits["reader"].argmax(axis=1) == two.gold).mean() > 0.9


@on_linux
def test_processes_outwait_the_timeout_while_the_first_joins(processes):
    folder, done = processes
    assert done.stdout.count("linear: passed") == 1
    assert done.stdout.count(f"Saved {folder / 'linear'}") == 1
