"""What released versions stored opens whole.

Each folder here is named by a release's commit, whose own commands wrote it from the model-written
sample. Never write one again: add a folder for each new release.
"""

import json
import shutil
from pathlib import Path

import pytest

import nadi_core
from nadi_core.data.reading import read_corpus
from nadi_core.deploy.spacefile import read_spacefile
from nadi_core.training.recipes import load_recipe
from nadi_core.workspace import Workspace

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    """A copy, since opening a workspace may write to it."""
    folder = shutil.copytree(request.param, tmp_path / "release")
    monkeypatch.setenv("NADI_HOME", str(folder / "workspace"))
    return folder


def test_the_model_answers_as_it_did(release):
    dev = read_corpus(release / "dev.tsv")
    recorded = json.loads((release / "answers.json").read_bytes())
    answers = nadi_core.load(release / "model").predict(dev.texts)
    let_through = {id_: a for id_, a in zip(dev.ids, answers, strict=True) if a.dialect != "und"}
    assert len(let_through) > 0.9 * len(recorded)
    for id_, answer in let_through.items():
        assert [answer.dialect, answer.confidence] == pytest.approx(recorded[id_], abs=2e-4)


def test_the_workspace_keeps_its_corpus_and_verdicts(release, nadi):
    assert len(Workspace().corpus("mine")) == 84
    words = ["evaluate", release / "dev.tsv", "--model", release / "model", "--verdicts", "--json"]
    status, output, errors = nadi(*words)
    assert status == 0, errors
    verdicts = json.loads(output)["verdicts"]
    assert [verdicts[kind] for kind in ("real", "also_valid", "wrong_label")] == [1, 1, 1]


def test_the_recipe_is_accepted(release):
    pytest.importorskip("onnxscript", reason="needs the train extra")
    recipe = load_recipe(release / "recipe.yaml")
    assert [member.kind for member in recipe.members] == ["linear", "cnn", "bayes"]
    assert recipe.preset_runs("fast") == ["linear"]


def test_the_spacefile_is_accepted(release):
    spacefile = read_spacefile(release / "Spacefile")
    assert (spacefile.model, spacefile.corpora) == ("shipped", ["qadi-test"])
