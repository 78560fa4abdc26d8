"""Training in real processes: two at once, and one that is killed."""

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


@pytest.fixture
def two(root):
    """Run a script or a module in two processes, under accelerate."""
    if sys.platform != "linux":
        pytest.skip("names Linux's loopback interface")

    def run(*words):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
        launch += ["--num_processes=2", "--main_process_ip=127.0.0.1"]
        settings = {"NADI_DEVICE": "cpu", "GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(root)}
        done = subprocess.run(
            [*launch, f"--main_process_port={port}", *words],
            env=os.environ | settings,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


def test_two_processes_train_what_one_does(nadi, recipe, arguments, tweets, two, tmp_path):
    # Without dropout no random number depends on the process. An odd batch splits unevenly.
    settings = {"dropout": 0, "batch_size": 17, "learning_rate": 0.003}
    settings |= {"early_epochs": 1, "epochs": 6}
    members = recipe(
        {"data": "staged", "settings": settings},
        {"name": "reader", "kind": "context", "data": "staged", "settings": settings | {"k": 1}},
    )
    files = [tweets.older, tweets.train]
    done = two("-m", "nadi_core", *arguments(members, tmp_path / "two", train=files))
    assert done.stdout.count("Saved") == 1
    assert "in 2 processes" in done.stderr

    assert nadi(*arguments(members, tmp_path / "one", train=files))[0] == 0
    one, two = (nadi_core.load(tmp_path / name).dev for name in ("one", "two"))
    np.testing.assert_allclose(two.logits["bert"], one.logits["bert"], atol=0.01)
    assert (two.logits["reader"].argmax(axis=1) == two.gold).mean() > 0.9


IMPATIENT = """
import datetime, sys, time
from torch import distributed
import nadi_core.cli
from nadi_core.training import distributed as ours, runner
ours.accelerator()
distributed.barrier()
distributed.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=3))
save = runner.save_model
runner.save_model = lambda *model, **options: (time.sleep(5), save(*model, **options))
sys.exit(nadi_core.cli.main([*sys.argv[1:], "--check"]) or nadi_core.cli.main())
"""


def test_processes_outwait_the_timeout_while_the_first_joins(
    torch, two, linear, arguments, tmp_path
):
    """NCCL's ten minutes are three seconds here."""
    (tmp_path / "impatient.py").write_text(IMPATIENT)
    done = two(tmp_path / "impatient.py", *arguments(linear, tmp_path / "m"))
    assert done.stdout.count("linear: passed") == done.stdout.count("Saved") == 1
