"""Training a word table on the model-written sample."""

import numpy as np
import pytest

import nadi_core
from nadi_core.labels import LabelSpace
from nadi_core.text.batches import Batch
from nadi_core.text.normalising import normalise
from nadi_core.training.job import Job, fit_member
from nadi_core.workspace.sample import sample_corpus

torch = pytest.importorskip("torch", reason="needs the train extra")

SAMPLE = sample_corpus()
IN_DEV = np.arange(len(SAMPLE)) % 5 == 0
TRAIN, DEV = SAMPLE.take(~IN_DEV), SAMPLE.take(IN_DEV)


def test_the_table_answers_as_the_network_that_it_was_made_from(tmp_path):
    from nadi_core.training.trainers.table import evidence, fitting, learning, network

    gathered = evidence.Evidence.gather(Job((TRAIN,), DEV, TRAIN.labels, tmp_path), 2000)
    torch.manual_seed(0)
    trained, starts = network.TableNetwork(TRAIN.labels, 16), gathered.vocabulary.words.starts
    learning.train_network(
        trained, gathered.job, gathered.held_out(), starts, learning.Schedule(30, 64, 0.01)
    )
    table = fitting.tabulate(trained, gathered, 10_000)

    # Training divides no text into MSA and dialect, so here every word is made to lean to dialect.
    vars(table)["log_odds_of_mark"] = np.ones(512, np.float32)
    texts = [" ".join(dict.fromkeys(normalise(text).split()[:6])) for text in DEV.texts]
    for head, part in zip(
        (trained.without_names, trained.with_names), ("all", "with-names"), strict=True
    ):
        reading = table.read(Batch(texts, part=part))
        owners = np.repeat(np.arange(len(texts)), np.diff(reading.words.text_starts))
        rows = torch.from_numpy(reading.rows / 8).float()
        dialects, any_dialect = head(
            network.sum_features(rows, torch.from_numpy(owners), len(texts))
        )
        expected = (dialects.softmax(1) * any_dialect.sigmoid()[:, None]).detach().numpy()
        np.testing.assert_allclose(reading.answered.probabilities[:, :-1], expected, atol=1e-4)


def test_a_recipe_makes_a_table_that_reads_with_and_without_names(tmp_path):
    from nadi_core.training.recipes import load_recipe
    from nadi_core.training.runner import run_recipe

    recipe = tmp_path / "table.yaml"
    recipe.write_text(
        "format: 1\nrule: logits\nmembers: [{name: table, kind: table, settings: {batch_size: 64}}]"
    )
    run_recipe(load_recipe(recipe), [TRAIN], DEV, tmp_path / "model")
    model = nadi_core.load(tmp_path / "model")
    # Guessing gives 0.05, and the linear member 0.26.
    assert np.mean(model.scores(DEV.texts).predicted == DEV.gold_array) > 0.25
    assert [path.name for path in (tmp_path / "model" / "members").iterdir()] == ["table"]
    assert model.select(use_names=True).member_names == ["with-names"]
    plain, named = model.predict(["انا مش عارف اعمل ايه", "انا مش عارف اعمل ايه #الكويت"])
    assert plain.probabilities == named.probabilities and plain.dialectness > 0


@pytest.mark.parametrize("codes", [("EG", "MA"), ("EG", "MSA"), ("MSA", "EG", "MA")])
def test_a_table_takes_any_labels(tmp_path, codes):
    labels = LabelSpace(codes)
    train, dev = TRAIN.only(labels), DEV.only(labels)
    table = fit_member(
        "table", {"batch_size": 32, "hidden": 16}, Job((train,), dev, labels, tmp_path)
    )
    probabilities = table.probabilities(Batch(dev.texts))
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert np.mean(probabilities.argmax(axis=1) == labels.columns(dev.gold)) > 0.7
