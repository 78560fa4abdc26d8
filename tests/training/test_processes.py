"""Training in real processes: two at once, and one that is killed."""

import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import nadi_core


def test_a_killed_run_resumes_to_the_same_model(nadi, recipe, arguments, root, tmp_path):
    long_run = recipe({"settings": {"epochs": 12, "learning_rate": 0.0003}})
    words = arguments(long_run, tmp_path / "killed")
    with subprocess.Popen([sys.executable, "-m", "nadi_core", *words], cwd=root) as process:
        while not list(tmp_path.glob("killed.work/*/training/stage-1/latest.safetensors")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "killed").exists()

    status, _, errors = nadi(*words)
    assert status == 0
    assert "epoch 1 of" not in errors
    assert "epoch 12 of" in errors
    assert nadi(*arguments(long_run, tmp_path / "whole"))[0] == 0
    killed, whole = (nadi_core.load(tmp_path / name) for name in ("killed", "whole"))
    assert killed.weights_digest == whole.weights_digest


# It trains a recipe, and then checks and trains another while the first process is slow to save.
# For that, the ten minutes after which NCCL gives up are half a second.
TWO_RUNS = """
import datetime, json, sys, time
from torch import distributed
from nadi_core.cli import main
from nadi_core.training import runner
first, second = json.loads(sys.argv[1])
assert main(first) == 0
distributed.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=0.5))
save = runner.save_model
runner.save_model = lambda *model, **options: (time.sleep(1), save(*model, **options))
sys.exit(main([*second, "--check"]) or main(second))
"""


@pytest.fixture(scope="module")
def staged(recipe, arguments, tweets):
    """The words that train a staged encoder and a context member into a given folder."""
    # Without dropout no random number depends on the process. An odd batch splits unevenly.
    settings = {"dropout": 0, "batch_size": 17, "learning_rate": 0.003}
    settings |= {"early_epochs": 1, "epochs": 6}
    members = recipe(
        {"data": "staged", "settings": settings},
        {"name": "reader", "kind": "context", "data": "staged", "settings": settings | {"k": 1}},
    )
    return lambda out: arguments(members, out, train=[tweets.older, tweets.train])


@pytest.fixture(scope="module")
def in_two_processes(staged, linear, arguments, root, tmp_path_factory):
    """The folder and the output of `TWO_RUNS` under accelerate. Starting it is most of the cost."""
    if sys.platform != "linux":
        pytest.skip("names Linux's loopback interface")
    folder = tmp_path_factory.mktemp("two")
    (folder / "runs.py").write_text(TWO_RUNS)
    runs = json.dumps([staged(folder / "staged"), arguments(linear, folder / "linear")])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    launch += ["--num_processes=2", "--main_process_ip=127.0.0.1", f"--main_process_port={port}"]
    settings = {"NADI_DEVICE": "cpu", "GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(root)}
    done = subprocess.run(
        [*launch, folder / "runs.py", runs],
        env=os.environ | settings | {"NADI_HOME": str(folder / "workspace")},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return folder, done


def test_two_processes_train_what_one_does(nadi, staged, in_two_processes, tmp_path):
    folder, done = in_two_processes
    assert done.stdout.count(f"Saved {folder / 'staged'}") == 1
    assert "in 2 processes" in done.stderr

    assert nadi(*staged(tmp_path / "one"))[0] == 0
    one, two = (nadi_core.load(path).dev for path in (tmp_path / "one", folder / "staged"))
    np.testing.assert_allclose(two.logits["bert"], one.logits["bert"], atol=0.01)
    assert (two.logits["reader"].argmax(axis=1) == two.gold).mean() > 0.9


def test_processes_outwait_the_timeout_while_the_first_joins(in_two_processes):
    folder, done = in_two_processes
    assert done.stdout.count("linear: passed") == 1
    assert done.stdout.count(f"Saved {folder / 'linear'}") == 1
