"""Recipes as data."""

import pytest

from nadi_core.errors import NadiError
from nadi_core.members.kinds import KINDS
from nadi_core.training.job import read_settings, setting_names
from nadi_core.training.recipes import built_in_names, load_recipe, read_recipe


@pytest.mark.parametrize("name", built_in_names())
def test_every_built_in_recipe_loads(torch, name):
    assert load_recipe(name).description


def test_the_submitted_system_is_table_6():
    recipe = read_recipe("nadi2023")
    assert [(m.settings["model"].split("/")[1], m.data, len(m.seeds)) for m in recipe.members] == [
        ("bert-large-arabertv02-twitter", "last", 5),
        ("bert-large-arabertv02-twitter", "staged", 3),
        ("MARBERTv2", "last", 5),
        ("MARBERTv2", "staged", 2),
    ]
    assert {member.kind for member in recipe.members} == {"encoder"}
    assert list(recipe.stages) == ["2020", "2021", "2023"]


@pytest.mark.parametrize("name", ["unigram-cnn", "bpe-cnn"])
def test_the_papers_cnns_do_not_balance_the_labels(torch, name):
    (member,) = load_recipe(name).members
    settings = read_settings(member.kind, member.settings)
    assert (settings.label_cap, settings.remove_prior) == (None, False)


def test_a_change_reaches_one_member_or_all_that_have_the_setting(torch):
    changes = ["k=5", "learning_rate=2e-5", "minilm.seeds=7", "rule=majority", "search=null"]
    recipe = load_recipe("minilm", changes)
    plain, context = recipe.members
    assert ("k" in plain.settings, context.settings["k"]) == (False, 5)
    assert {float(member.settings["learning_rate"]) for member in recipe.members} == {2e-5}
    assert (plain.seeds, context.seeds) == ((7,), (0,))
    assert (recipe.rule, recipe.search) == ("majority", None)


def test_a_recipes_files_are_found_beside_it(tmp_path):
    (tmp_path / "old.tsv").touch()
    path = tmp_path / "mine.yaml"
    path.write_text("{format: 1, stages: {a: [old.tsv, msa]}, members: [{name: a, kind: bayes}]}")
    assert read_recipe(path).stages == {"a": (str(tmp_path / "old.tsv"), "msa")}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("just words", "not a recipe"),
        ("{format: 2, members: [{name: a, kind: encoder}]}", "newer nadi"),
        ("{format: 1, members: []}", "Bad members"),
        ("{format: 1, members: [{name: ../a, kind: encoder}]}", "Bad members.0.name"),
        ("{format: 1, members: [{name: a, kind: os}]}", "Unknown kind"),
        ("{format: 1, member: 1, members: [{name: a, kind: encoder}]}", "Unknown name 'member'"),
        ("{format: 1, presets: {fast: [b]}, members: [{name: a, kind: encoder}]}", "no member"),
        ("{format: 1, members: [{name: a, kind: cnn}, {name: a, kind: bayes}]}", "Two members"),
        ("!!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_bad_recipe_is_refused(tmp_path, text, words):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(NadiError, match=words):
        load_recipe(tmp_path / "bad.yaml")


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.fit])
def test_the_manual_has_every_setting(torch, root, kind):
    page = (root / "docs/training.md").read_text("utf-8")
    assert [name for name in (kind, *setting_names(kind)) if f"`{name}`" not in page] == []
