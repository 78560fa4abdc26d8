import os
import shutil
import sys
from types import SimpleNamespace

import pytest

from nadi_core.deploy.start import Space, start_space
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.workspace import Workspace
from nadi_core.workspace.sample import sample_corpus
from tests.workspace.mirror import sample_rows, write_test_set


@pytest.fixture
def start(nadi, project, space, tmp_path, monkeypatch):
    """Build the Space, and start it with an empty workspace of its own."""

    def run():
        assert nadi("deploy", "--dry-run", space)[0] == 0
        monkeypatch.chdir(space)
        monkeypatch.setenv("SPACE_ID", "someone/nadi")
        monkeypatch.setenv("NADI_HOME", str(tmp_path / "home"))
        return start_space()

    return run


def test_nothing_is_fetched_away_from_a_space(project, mirror):
    assert start_space() is None and not mirror.requests


def test_the_test_set_is_fetched_for_both_roles(start, mirror, monkeypatch):
    write_test_set(mirror.folder, sample_rows()[::25], monkeypatch)
    assert start() == Space(None, [])
    visible = Workspace(public_only=True)
    assert visible.default("reference").name == visible.default("evaluation").name == "qadi-test"


def test_gradio_is_not_told_that_it_is_on_spaces(start, monkeypatch):
    """A page whose config names a Space asks huggingface.co for a banner."""
    import gradio as gr

    def space_in_config():
        return gr.Blocks(analytics_enabled=False).get_config_file()["space_id"]

    monkeypatch.setenv("SYSTEM", "spaces")
    monkeypatch.setenv("SPACE_ID", "someone/nadi")
    assert space_in_config() == "someone/nadi"
    start()
    assert space_in_config() is None


def test_a_failed_download_leaves_the_sample_and_says_so(start, capsys):
    assert start().unfetched == ["qadi-test"]
    assert "404" in capsys.readouterr().err
    assert Workspace(public_only=True).default("evaluation").name == "sample"


def test_an_uploaded_model_and_corpora_are_used(start, project, configure, space):
    for name in ("first", "second", "unnamed"):
        Workspace().add(name, sample_corpus().take(range(9)), "evaluation", public=True)
    shutil.copytree(SHIPPED_MODEL, project / "runs/mine")
    configure(model="runs/mine", corpora=["first", "second"])
    assert start() == Space(space / "model", [])
    names = [entry.name for entry in Workspace(public_only=True).entries("evaluation")]
    assert names == ["first", "second", "sample"]


def test_zero_gpu_is_given_a_gpu_function_and_the_members_the_cpu(start, monkeypatch):
    declared = []
    monkeypatch.setitem(sys.modules, "spaces", SimpleNamespace(GPU=declared.append))
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setenv("NADI_DEVICE", "cuda")
    start()
    assert len(declared) == 1 and os.environ["NADI_DEVICE"] == "cpu"
