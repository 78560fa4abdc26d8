import json
import pickle

import numpy as np
import pytest

import nadi_core
from nadi_core.errors import InputError, ModelError
from nadi_core.model.provenance import Provenance
from nadi_core.model.storage import FORMAT_VERSION, save_model
from nadi_core.training.assembly import assemble
from nadi_core.training.job import Job, fit_member
from nadi_core.workspace.sample import sample_corpus

TEXTS = ["شلونك اليوم", "واش راك لاباس"]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    rows = sample_corpus()
    train, dev = (rows.take(np.arange(start, len(rows), 4)) for start in (0, 1))
    member = fit_member("linear", {}, Job((train,), dev, rows.labels, tmp_path_factory.mktemp("w")))
    return assemble({"only": member}, Provenance("small"), dev)


@pytest.fixture
def folder(small, tmp_path):
    save_model(small, tmp_path / "model")
    return tmp_path / "model"


def test_a_model_opens_as_it_was_saved_and_travels_to_other_processes(small, folder):
    opened = nadi_core.load(folder)
    assert opened.predict(TEXTS) == small.predict(TEXTS)
    assert pickle.loads(pickle.dumps(opened)).predict(TEXTS) == small.predict(TEXTS)
    assert "no evidence of a person's nationality" in (folder / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("members/only/words.safetensors", None, "words.safetensors is missing"),
        ("members/only/words.safetensors", b"x", "words.safetensors has been altered"),
        ("manifest.json", None, "manifest.json is missing"),
        ("manifest.json", b"{", "damaged manifest.json"),
        ("manifest.json", b"[]", "damaged manifest.json"),
    ],
)
def test_a_damaged_model_gets_one_line(folder, nadi, name, content, message):
    (folder / name).unlink()
    if content:
        (folder / name).write_bytes(content)
    status, out, errors = nadi("predict", "--text", TEXTS[0], "--model", folder)
    assert (status, out, errors.count("\n")) == (1, "", 1)
    assert message in errors


def test_a_newer_format_is_refused(folder):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format": FORMAT_VERSION + 1}))
    with pytest.raises(ModelError, match="newer nadi"):
        nadi_core.load(folder)


def test_nothing_is_overwritten_unasked(small, folder):
    with pytest.raises(InputError, match="--overwrite"):
        save_model(small, folder)
    with pytest.raises(InputError, match="is not a model"):
        save_model(small, folder.parent, overwrite=True)
    assert nadi_core.load(folder).name == "small"


@pytest.mark.parametrize("manifest", ['{"name": "my extension", "files": {}}', "[]", "not JSON"])
def test_another_programs_manifest_does_not_make_a_model(small, tmp_path, manifest):
    (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(InputError, match="is not a model"):
        save_model(small, tmp_path, overwrite=True)
    assert (tmp_path / "manifest.json").read_text() == manifest


def test_overwriting_deletes_only_what_nadi_wrote(small, tmp_path):
    folder = tmp_path / "model"
    save_model(small, folder, logs={"only": "{}"})
    own = ["train.tsv", ".git/config", "logs/mine.txt", "members/only/notes.txt"]
    for name in own:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    (folder / "empty").mkdir()
    (folder / "link").symlink_to(folder / ".git")
    save_model(assemble({"new": small.members["only"]}, Provenance("new")), folder, overwrite=True)
    assert nadi_core.load(folder).member_names == ["new"]
    assert [(folder / name).read_text() for name in own] == own
    assert (folder / "empty").is_dir() and (folder / "link").is_symlink()
    assert {p.name for p in folder.glob("**/only*/*")} == {"notes.txt"}
    assert not any((folder / gone).exists() for gone in ("logs/only.jsonl", "dev.safetensors"))
    assert not (folder / "README.old.md").exists()


def test_an_edited_card_outlives_its_model(small, folder):
    for edit in ("first", "second"):
        (folder / "README.md").write_text(edit)
        save_model(small, folder, overwrite=True)
    assert sorted(p.read_text() for p in folder.glob("README.old*.md")) == ["first", "second"]


def test_a_users_file_is_not_replaced_by_one_of_the_same_name(small, folder):
    (folder / "logs").mkdir()
    (folder / "logs/new.jsonl").write_text("mine")
    new = assemble({"new": small.members["only"]}, Provenance("new"))
    with pytest.raises(InputError, match="your own file"):
        save_model(new, folder, overwrite=True, logs={"new": "{}"})
    assert (folder / "logs/new.jsonl").read_text() == "mine"
    assert nadi_core.load(folder).name == "small"


def test_files_that_the_manifest_does_not_list_are_not_read(small, folder):
    member = folder / "members/only"
    (member / "._words.safetensors").write_bytes(b"\x00\x05\x16\x07 from macOS")
    (member / "spellings.safetensors").write_bytes((member / "words.safetensors").read_bytes())
    assert nadi_core.load(folder).predict(TEXTS) == small.predict(TEXTS)
