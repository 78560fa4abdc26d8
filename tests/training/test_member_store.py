"""When a finished member is used again, and when it is not."""

import shutil
import subprocess
import sys

import nadi_core


def test_a_changed_base_model_is_trained_again(nadi, recipe, arguments, bert, torch, tmp_path):
    base = shutil.copytree(bert, tmp_path / "base")
    minute = recipe({"settings": {"model": str(base), "epochs": 1}})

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


def test_changed_code_trains_again_but_a_comment_does_not(linear, arguments, root, tmp_path):
    package = tmp_path / "nadi_core"
    shutil.copytree(root / "nadi_core", package, ignore=shutil.ignore_patterns("resources", "ui"))
    (package / "resources").symlink_to(root / "nadi_core/resources")

    def members_after(addition):
        with (package / "members/features.py").open("a") as file:
            print(addition, file=file)
        words = arguments(linear, tmp_path / "m", "--work", tmp_path / "work", "--overwrite")
        subprocess.run([sys.executable, "-m", "nadi_core", *words], cwd=tmp_path, check=True)
        return len(list(tmp_path.glob("work/*/finished")))

    assert [members_after(line) for line in ("", "# A comment.", "LONG_TEXT = 3")] == [1, 1, 2]
