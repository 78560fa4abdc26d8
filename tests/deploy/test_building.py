import json
import shutil
from pathlib import Path

import pytest
import yaml

import nadi_core
from nadi_core.corpus import Corpus
from nadi_core.model.storage import MANIFEST, sha256_of
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.workspace import Workspace

ROOT = Path(__file__).parent.parent.parent
PLANTED = Corpus.of(["هذي جملة مزروعة ما لازم يشوفها أحد"], ["KW"])
NEEDED = ["app.py", "nadi_core"]


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def copy_model(folder, **changes):
    shutil.copytree(SHIPPED_MODEL, folder)
    manifest = json.loads((folder / MANIFEST).read_bytes())
    (folder / MANIFEST).write_text(json.dumps(manifest | changes))


@pytest.fixture
def refusal(nadi, space):
    def run():
        status, _, err = nadi("deploy", "--dry-run", space)
        assert status == 1 and err.count("\n") == 1 and not space.exists()
        return err

    return run


def test_the_default_space(nadi, space, mirror):
    Workspace().add("secret", PLANTED, "both")
    Workspace().add("open", PLANTED, "both", public=True)
    assert nadi("deploy", "--dry-run", space, "--spacefile", ROOT / "Spacefile")[0] == 0

    top = {path.name for path in space.iterdir()}
    assert top == {"README.md", "Spacefile", "app.py", "nadi_core", "requirements.txt"}
    assert not list(space.rglob("__pycache__")) and not mirror.requests
    assert nadi_core.load(space / "nadi_core/resources/model").member_names

    _, front_matter, card = (space / "README.md").read_text("utf-8").split("---\n", 2)
    settings = yaml.safe_load(front_matter)
    assert (settings["sdk"], settings["app_file"]) == ("gradio", "app.py")
    assert settings["python_version"] == "3.12" and len(settings["short_description"]) <= 60
    assert "nationality" in card
    requirements = (space / "requirements.txt").read_text()
    assert "faiss" in requirements and "torch" not in requirements and "spaces" not in requirements


def test_a_transformer_model_on_zero_gpu(nadi, project, configure, space):
    members = json.loads((SHIPPED_MODEL / MANIFEST).read_bytes())["members"]
    copy_model(
        project / "runs/big", members={n: m | {"kind": "encoder"} for n, m in members.items()}
    )
    (project / "runs/big/my-tweets.tsv").write_text(PLANTED.texts[0], "utf-8")
    configure(model="runs/big", hardware="zero-a10g")
    assert nadi("deploy", "--dry-run", space)[0] == 0

    assert files_in(space / "model") == files_in(SHIPPED_MODEL)
    lines = (space / "requirements.txt").read_text().splitlines()
    names = {line.partition(">")[0] for line in lines}
    assert {"transformers", "spaces"} <= names and "accelerate" not in names
    assert "torch" in lines, "ZeroGPU picks the version"

    configure(hardware="t4-small")
    assert nadi("deploy", "--dry-run", project / "paid")[0] == 0
    assert "\ntorch>=" in (project / "paid/requirements.txt").read_text()


def test_hidden_files_stay_behind(nadi, project, space):
    (project / "nadi_core/.env").write_text("KEY=1")
    nadi("deploy", "--dry-run", space)
    assert files_in(space / "nadi_core") == {"__init__.py"}


@pytest.mark.parametrize("name", ["secret", "qadi-test", "qadi", "msa"])
def test_a_private_corpus_is_refused(configure, refusal, name):
    for own in ("secret", "qadi-test"):
        Workspace().add(own, PLANTED, "both")
    configure(corpora=[name])
    assert f"{name}, which is private" in refusal()


@pytest.mark.parametrize("settings", [{"model": "mine"}, {"files": [*NEEDED, "mine"]}])
def test_a_private_model_is_refused(project, configure, refusal, settings):
    copy_model(project / "mine", private=True)
    configure(**settings)
    assert "mine, which is private" in refusal()


def test_a_private_corpus_cannot_go_as_a_file(nadi, project, configure, refusal):
    original = project / "nadi.tsv"
    original.write_text(f"text\tlabel\n{PLANTED.texts[0]}\tKW\n", "utf-8")
    nadi("data", "add", "secret", original, "--role", "both")
    stored = Workspace().entry("secret").path
    shutil.copyfile(stored, project / "copy.parquet")
    (project / "link").symlink_to(stored)
    for name, cause in {
        "nadi.tsv": "private",
        "copy.parquet": "private",
        "link": "outside",
    }.items():
        configure(files=[*NEEDED, name])
        assert cause in refusal()


def test_a_workspace_inside_the_project_is_not_taken(project, configure, refusal, monkeypatch):
    monkeypatch.setenv("NADI_HOME", str(project / "home"))
    Workspace().add("open", PLANTED, "both", public=True)
    configure(files=["."])
    assert "into the workspace" in refusal()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"corpus": []}, "Unknown name 'corpus'"),
        ({"format": 2}, "newer nadi"),
        ({"hardware": "zerogpu"}, "zero-a10g"),
        ({"model": "nowhere"}, "no model"),
        ({"corpora": ["nothing"]}, "no corpus 'nothing'"),
        ({"files": ["app.py"]}, "must include"),
        ({"files": [*NEEDED, "gone.txt"]}, "gone.txt"),
    ],
)
def test_a_bad_spacefile_gets_one_line(configure, refusal, settings, cause):
    configure(**settings)
    assert cause in refusal()


def test_an_unreadable_or_missing_spacefile(project, refusal):
    (project / "Spacefile").write_text("files: [")
    assert "not valid YAML" in refusal()
    (project / "Spacefile").unlink()
    assert "There is no Spacefile" in refusal()


def test_a_folder_in_use_is_left_alone(nadi, project):
    before = files_in(project)
    assert "choose a new or empty folder" in nadi("deploy", "--dry-run", project)[2]
    assert files_in(project) == before


def test_a_transformer_inside_another_member_is_installed(nadi, project, configure, space):
    model = shutil.copytree(ROOT / "nadi_core/resources/binary", project / "binary")
    index = "members/binary/classifiers.json"
    (model / index).write_text((model / index).read_text().replace("linear", "encoder"))
    manifest = json.loads((model / MANIFEST).read_bytes())
    manifest["files"][index] = sha256_of(model / index)
    (model / MANIFEST).write_text(json.dumps(manifest))
    configure(model="binary")
    assert nadi("deploy", "--dry-run", space)[0] == 0
    assert "transformers" in (space / "requirements.txt").read_text()
