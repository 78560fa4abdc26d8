"""When a finished member is used again, and when it is not."""

import shutil
from importlib.util import find_spec
from types import SimpleNamespace

import nadi_core
from nadi_core.training import member_store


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


def test_changed_code_trains_again_but_a_comment_does_not(
    nadi, linear, arguments, monkeypatch, tmp_path
):
    module = "nadi_core.members.features"
    edited = SimpleNamespace(origin=shutil.copy(find_spec(module).origin, tmp_path))
    monkeypatch.setattr(
        member_store, "find_spec", lambda n: edited if n == module else find_spec(n)
    )
    # A real run is a new process, which has digested nothing yet.
    monkeypatch.setattr(member_store, "_code_digest", member_store._code_digest.__wrapped__)

    def members_after(addition):
        with (tmp_path / "features.py").open("a") as file:
            print(addition, file=file)
        words = arguments(linear, tmp_path / "m", "--work", tmp_path / "work", "--overwrite")
        assert nadi(*words)[0] == 0
        return len(list(tmp_path.glob("work/*/finished")))

    assert [members_after(line) for line in ("", "# A comment.", "LONG_TEXT = 3")] == [1, 1, 2]
