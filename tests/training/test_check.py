"""`nadi train --check`."""

import re

import pytest


@pytest.fixture
def check(nadi, tweets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(recipe, *more):
        files = ["--train", tweets.older, "--train", tweets.train, "--dev", tweets.dev]
        return nadi("train", recipe, "--check", *files, *more)

    return run


def test_each_distinct_member_is_stopped_and_resumed(check, recipe, t5, tmp_path):
    members = recipe(
        {"seeds": [0, 1], "data": "staged"},
        {"name": "twin", "seeds": [2], "data": "staged"},
        {"name": "t5", "kind": "generative", "settings": {"model": str(t5)}},
        {"name": "reader", "kind": "context", "settings": {"k": 1}},
    )
    status, output, errors = check(members, "--set", "batch_size=128")
    assert status == 0, errors
    passed = re.findall(r"(.+): passed\. (\d) ×", output)
    assert passed == [("bert, twin", "3"), ("t5", "1"), ("reader", "1")]
    # Two stages, the writer, and a retriever with its reader.
    assert errors.count("epoch 1 of 3") == errors.count("epoch 2 of 3") == 5
    assert "epoch 3" not in errors
    assert "Peak memory" in output and "The whole run: roughly" in output
    assert not list(tmp_path.iterdir())


def test_every_failure_is_found_in_one_go(check, recipe, t5):
    members = recipe(
        {"name": "absent", "settings": {"model": "nobody/nothing"}},
        {"name": "sound"},
        {"name": "decoder", "settings": {"model": str(t5)}},
    )
    status, output, errors = check(members, "--set", "batch_size=128")
    assert status == 1
    assert "absent: FAILED. The model nobody/nothing" in output
    assert "sound: passed" in output
    assert "The whole run" not in output
    assert errors.endswith("The run would fail at absent, decoder.\n")


def test_a_member_that_does_not_resume_fails(check, recipe, monkeypatch):
    from nadi_core.training.loop.checkpoints import Checkpoints, RunState

    monkeypatch.setattr(Checkpoints, "resume", lambda _: RunState())
    assert "did not resume" in check(recipe(), "--set", "batch_size=128")[1]


def test_the_estimate_is_the_real_runs_steps_at_the_trials_pace(check, recipe, monkeypatch):
    """On a clock that moves only with the steps, a minute for each."""
    from nadi_core.training.loop.steps import Learner

    learn, minutes = Learner.learn, []

    def slow(self, rows, batches, factors):
        minutes.extend(batches)
        return learn(self, rows, batches, factors)

    monkeypatch.setattr(Learner, "learn", slow)
    monkeypatch.setattr("time.perf_counter", lambda: 60.0 * len(minutes))
    settings = {"batch_size": 4, "early_epochs": 5, "epochs": 10}
    _, output, _ = check(recipe({"data": "staged", "seeds": [0, 1, 2], "settings": settings}))
    hours = float(re.search(r"roughly ([\d.]+) h", output)[1])
    assert hours == pytest.approx(3 * (5 * 32 / 4 + 10 * 256 / 4) / 60, rel=0.1)
    assert len(minutes) < 45


def test_only_a_check_needs_no_output_folder(check, nadi, linear):
    assert check(linear)[0] == 0
    status, _, errors = nadi("train", "linear")
    assert status == 2
    assert "--out" in errors
