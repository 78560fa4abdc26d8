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
from nadi_core.model.storage import save_model
from nadi_core.training.recipes import load_recipe
from nadi_core.workspace import Workspace

RELEASES = {path.parent.name: path.parent for path in Path(__file__).parent.glob("*/answers.json")}


@pytest.fixture(params=sorted(RELEASES))
def release(request, tmp_path, monkeypatch):
    """A copy, since opening a workspace may write to it."""
    folder = shutil.copytree(RELEASES[request.param], tmp_path / request.param)
    monkeypatch.setenv("NADI_HOME", str(folder / "workspace"))
    return folder


def answers_of(folder, dev, **options):
    answers = nadi_core.load(folder, **options).predict(dev.texts, dev.ids)
    return {
        answer.id: [answer.dialect, pytest.approx(answer.confidence, abs=2e-4)]
        for answer in answers
    }


def test_a_model_of_format_1_answers_as_it_did_wherever_the_gate_lets_a_row_through():
    release = RELEASES["018d7d8"]
    recorded = json.loads((release / "answers.json").read_bytes())
    answers = answers_of(release / "model", read_corpus(release / "dev.tsv"))
    let_through = {id_: answer for id_, answer in answers.items() if answer[0] != "und"}
    assert len(let_through) > 0.9 * len(recorded)
    assert let_through == {id_: recorded[id_] for id_ in let_through}


@pytest.mark.parametrize("command", ["model", "model --use-names", "tuned"])
def test_a_model_of_format_2_answers_as_it_did_and_again_once_saved(command, tmp_path):
    release, (name, *flag) = RELEASES["04d4fdf"], command.split()
    recorded = json.loads((release / "answers.json").read_bytes())[command]
    save_model(nadi_core.load(release / name), tmp_path / "again")
    for folder in (release / name, tmp_path / "again"):
        assert (
            answers_of(folder, read_corpus(release / "dev.tsv"), use_names=bool(flag)) == recorded
        )


def test_the_workspace_keeps_its_corpus_and_verdicts(release, nadi):
    assert len(Workspace().corpus("mine")) == 84
    words = ["evaluate", release / "dev.tsv", "--model", release / "model", "--verdicts", "--json"]
    status, output, errors = nadi(*words)
    assert status == 0, errors
    verdicts = json.loads(output)["verdicts"]
    # In the later release a returned sheet has judged one more error to be also valid.
    also_valid = {"018d7d8": 1, "04d4fdf": 2}[release.name]
    assert [verdicts[kind] for kind in ("real", "also_valid", "wrong_label")] == [1, also_valid, 1]


def test_the_recipe_is_accepted(release):
    pytest.importorskip("onnxscript", reason="needs the train extra")
    recipe = load_recipe(release / "recipe.yaml")
    for_names = {"018d7d8": [], "04d4fdf": ["bayes"]}[release.name]
    assert [member.kind for member in recipe.members] == ["linear", "cnn", "bayes", *for_names]
    assert recipe.preset_runs("fast") == ["linear"]


def test_the_spacefile_is_accepted(release):
    spacefile = read_spacefile(release / "Spacefile")
    assert (spacefile.model, spacefile.corpora) == ("shipped", ["qadi-test"])
