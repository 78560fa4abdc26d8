"""`nadi train` as a user meets it."""

import shlex
import shutil
import sys
import threading

import pytest

import nadi_core
from nadi_core.training import member_store
from nadi_core.training.recipes import built_in_names

TWO_STEPS = ("--set", "epochs=1", "--set", "batch_size=128")


def test_the_recipes_are_listed(nadi):
    status, output, _ = nadi("train", "--list")
    assert status == 0
    assert [line.split()[0] for line in output.splitlines()] == built_in_names()


def test_seeds_and_a_search_make_one_model(nadi, recipe, arguments, accuracy, tmp_path):
    idle = {"name": "idle", "settings": {"epochs": 1, "learning_rate": 1e-9, "batch_size": 256}}
    searched = recipe({"seeds": [0, 1]}, idle, search={"smallest": 2, "largest": 2})
    status, _, errors = nadi(*arguments(searched, tmp_path / "m"))
    assert status == 0
    model = nadi_core.load(tmp_path / "m")
    assert model.member_names == ["bert-0", "bert-1"]
    assert accuracy(model) > 0.9
    for text in (errors, (tmp_path / "m/README.md").read_text("utf-8")):
        assert "idle (not chosen)" in text
        assert "cross-validated" in text
    assert len(list(tmp_path.glob("m.work/*/finished"))) == 3
    assert "idle gives every dev row one label" in errors


def test_a_finished_run_leaves_only_the_model(trained):
    assert list(trained.parent.iterdir()) == [trained]


def test_the_advice_at_the_end_can_be_pasted(nadi, recipe, arguments, tmp_path):
    _, output, _ = nadi(*arguments(recipe(), tmp_path / "My model", *TWO_STEPS))
    commands = [shlex.split(line.partition(": ")[2]) for line in output.splitlines()[1:]]
    assert [command[-1] for command in commands] == ["reference", "evaluation"]
    assert [nadi(*command[1:])[0] for command in commands] == [0, 0]


def test_an_output_folder_is_never_overwritten_unasked(nadi, recipe, arguments, trained, tmp_path):
    model, other = shutil.copytree(trained, tmp_path / "model"), tmp_path / "thesis"
    other.mkdir()
    (other / "chapter.txt").write_text("mine")
    before = nadi_core.load(model).fingerprint
    assert "--overwrite" in nadi(*arguments(recipe(), model, *TWO_STEPS))[2]
    assert nadi_core.load(model).fingerprint == before
    assert nadi(*arguments(recipe(), other, "--overwrite"))[0] == 1
    assert (other / "chapter.txt").read_text() == "mine"
    assert nadi(*arguments(recipe(), model, "--overwrite", *TWO_STEPS))[0] == 0
    assert nadi_core.load(model).fingerprint != before


def test_labels_can_be_left_out(nadi, recipe, arguments, tmp_path):
    assert nadi(*arguments(recipe(), tmp_path / "m", "--without", "Egypt,LB", *TWO_STEPS))[0] == 0
    assert nadi_core.load(tmp_path / "m").labels.codes == ("MA", "AE")


def test_a_users_own_labels_need_asking_for(nadi, recipe, tweets, tmp_path):
    own = {"MA": "hill", "EG": "river"}
    train, dev = (
        tweets.write(tweets.made_up(16, seed, ("MA", "EG")), tmp_path / f"{seed}.tsv", own)
        for seed in (0, 1)
    )
    words = ["train", recipe(), "--train", train, "--dev", dev, "--out", tmp_path / "m"]
    assert "--own-labels" in nadi(*words)[2]
    assert nadi(*words, "--own-labels")[0] == 0
    assert nadi_core.load(tmp_path / "m").labels.codes == ("hill", "river")


def test_a_model_that_cannot_be_downloaded_loses_no_member(nadi, recipe, arguments, bert, tmp_path):
    pair = recipe({}, {"name": "absent", "seeds": [1], "settings": {"model": "nobody/nothing"}})
    words = arguments(pair, tmp_path / "m", *TWO_STEPS)
    status, _, errors = nadi(*words)
    assert status == 1
    assert "nobody/nothing is not a folder and could not be downloaded" in errors.splitlines()[-1]
    status, _, errors = nadi(*words, "--set", f"absent.model={bert}")
    assert status == 0
    assert errors.count("epoch 1 of 1") == 1


@pytest.mark.parametrize(
    ("kind", "package"),
    [("encoder", "torch"), ("encoder", "accelerate"), ("cnn", "onnxscript"), ("bayes", "onnx")],
)
def test_a_missing_package_is_named_before_any_training(
    nadi, arguments, torch, monkeypatch, tmp_path, kind, package
):
    recipe = tmp_path / "late.yaml"
    recipe.write_text(f"format: 1\nmembers: [{{name: a, kind: linear}}, {{name: b, kind: {kind}}}]")
    monkeypatch.setitem(sys.modules, package, None)
    status, _, errors = nadi(*arguments(recipe, tmp_path / "m"))
    assert (status, errors.count("\n")) == (1, 1)
    assert f'needs {package}: run `pip install ".[train]"`' in errors


def test_und_is_no_label_of_ones_own(nadi, tweets, tmp_path):
    train, dev = (
        tweets.write(tweets.made_up(16, seed), tmp_path / f"{seed}.tsv", {"MA": "und"})
        for seed in (0, 1)
    )
    words = ["train", "linear", "--train", train, "--dev", dev, "--out", tmp_path / "m"]
    status, _, errors = nadi(*words, "--own-labels")
    assert (status, errors.count("\n")) == (1, 1)
    assert "und" in errors.replace(str(tmp_path), "")


def test_a_second_run_into_one_folder_is_refused(nadi, linear, arguments, monkeypatch, tmp_path):
    fit_member, rivals = member_store.fit_member, []
    words = arguments(linear, tmp_path / "m")

    def fit_with_a_rival(*job):
        rivals.append(nadi(*words, "--set", "cost=2"))
        return fit_member(*job)

    monkeypatch.setattr(member_store, "fit_member", fit_with_a_rival)
    assert nadi(*words)[0] == 0
    ((status, _, errors),) = rivals
    assert status == 1
    assert "Another run is training into" in errors


def test_the_training_file_may_lie_in_the_model_that_is_replaced(
    nadi, linear, arguments, tweets, tmp_path
):
    assert nadi(*arguments(linear, tmp_path / "m"))[0] == 0
    inside = shutil.copy(tweets.train, tmp_path / "m")
    assert nadi(*arguments(linear, tmp_path / "m", "--overwrite", train=[inside]))[0] == 0
    assert (tmp_path / "m" / tweets.train.name).read_bytes() == tweets.train.read_bytes()


def test_a_recipes_absent_corpora_are_named(nadi, torch, tmp_path):
    assert "nadi2020 is neither a file" in nadi("train", "nadi2023", "--out", tmp_path / "m")[2]
    assert "pass --train and --dev" in nadi("train", "marbertv2", "--out", tmp_path / "m")[2]


def test_an_interruption_says_how_to_go_on(nadi, recipe, arguments, monkeypatch, tmp_path):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(member_store, "fit_member", interrupted)
    status, _, errors = nadi(*arguments(recipe(), tmp_path / "m"))
    assert status == 130
    assert "The same command goes on" in errors


def test_runs_that_share_a_folder_train_a_member_once(recipe, arguments, monkeypatch, tmp_path):
    from nadi_core.cli import main

    fit_member, fits, minute = member_store.fit_member, [], recipe()
    first, second = (
        arguments(minute, tmp_path / name, "--work", tmp_path / "work", *TWO_STEPS) for name in "ab"
    )
    rival = threading.Thread(target=main, args=[second])

    def fit_with_a_rival(*job):
        fits.append(job)
        if len(fits) == 1:
            rival.start()
            rival.join(timeout=1)
        return fit_member(*job)

    monkeypatch.setattr(member_store, "fit_member", fit_with_a_rival)
    assert main(first) == 0
    rival.join()
    assert len(fits) == 1
    assert len({nadi_core.load(tmp_path / name).weights_digest for name in "ab"}) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("epochs", "SETTING=VALUE"),
        ("epoch=3", "Unknown setting 'epoch'"),
        ("epochs=0", "Bad epochs"),
        ("nobody.epochs=3", "no member 'nobody'"),
        ("preprocessing=farasa", "Bad preprocessing"),
        ("seeds=[1,1]", "A seed of bert is repeated"),
        ("epochs=[", "not valid YAML"),
        ("search={trials: 0}", "at least one trial"),
    ],
)
def test_a_bad_change_gets_one_line(nadi, recipe, arguments, tmp_path, change, words):
    status, _, errors = nadi(*arguments(recipe(), tmp_path / "m", "--set", change))
    assert (status, errors.count("\n")) == (1, 1)
    assert words in errors
    assert not list(tmp_path.iterdir())
