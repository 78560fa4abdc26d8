"""When a finished member is used again, and when it is not."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import nadi_core
from nadi_core.members.kinds import KINDS


def test_a_changed_base_model_is_trained_again(nadi, recipe, arguments, bert, torch, tmp_path):
    base = shutil.copytree(bert, tmp_path / "base")
    minute = recipe({"settings": {"model": str(base), "epochs": 1, "batch_size": 128}})

    def trains(name):
        status, _, errors = nadi(*arguments(minute, tmp_path / name, "--work", tmp_path / "work"))
        assert status == 0
        return "epoch 1 of 1" in errors

    assert [trains("first"), trains("again")] == [True, False]
    weights = torch.load(base / "pytorch_model.bin")
    torch.save({name: 0.9 * w for name, w in weights.items()}, base / "pytorch_model.bin")
    assert trains("changed")
    first, changed = (nadi_core.load(tmp_path / name) for name in ("first", "changed"))
    assert first.weights_digest != changed.weights_digest


def test_a_new_version_of_a_kind_is_trained_again(nadi, linear, arguments, monkeypatch, tmp_path):
    words = arguments(linear, tmp_path / "m", "--work", tmp_path / "work", "--overwrite")

    def members_after_a_run(version):
        monkeypatch.setitem(KINDS, "linear", replace(KINDS["linear"], version=version))
        assert nadi(*words)[0] == 0
        return len(list(tmp_path.glob("work/*/finished")))

    assert [members_after_a_run(version) for version in (1, 1, 2)] == [1, 1, 2]


def test_a_run_that_release_0_2_0_left_unfinished_is_resumed(nadi, torch, monkeypatch, tmp_path):
    """That release wrote the folder, and was stopped after two of the last member's epochs."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("stopped-0.2.0"), tmp_path / "run"))
    files = ["--train", "train.tsv", "--dev", "dev.tsv"]
    status, _, errors = nadi("train", "recipe.yaml", *files, "--out", "model")
    assert status == 0
    assert re.findall(r"epoch \d of 3", errors) == ["epoch 3 of 3"]
    assert nadi_core.load("model").member_names == ["finished", "stopped"]
