"""The compact recipe's members, each against a plain way of getting the same numbers."""

import random
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import nadi_core
from nadi_core.corpus import Corpus
from nadi_core.data.writing import write_table
from nadi_core.labels import LabelSpace
from nadi_core.members.weights import LONG_TEXT
from nadi_core.text.batches import Batch
from nadi_core.text.hashing import gram_keys, pair_keys, word_keys
from nadi_core.text.normalising import Words, code_points, fold_all, spell_all
from nadi_core.training.job import Job, fit_member
from nadi_core.training.recipes import load_recipe
from nadi_core.training.runner import run_recipe
from nadi_core.workspace.sample import sample_corpus

MARKERS = {"MA": "بزاف", "EG": "دلوقتي", "KW": "وايد"}
MA = LabelSpace(("MA",))
FILLERS = ["اليوم", "البيت", "الناس", "الشغل", "في", "من", "على", "كان", "قال", "السوق", "الليل"]


def made_up(rows, seed):
    draw = random.Random(seed)
    gold = draw.choices(list(MARKERS), k=rows)
    words = [[*draw.sample(FILLERS, draw.randint(3, 7)), MARKERS[code]] for code in gold]
    return Corpus.of([" ".join(draw.sample(row, len(row))) for row in words], gold)


def job(folder):
    return Job((made_up(300, 0),), made_up(60, 1), made_up(300, 0).labels, folder)


def plain_linear(member, text):
    """One text, a feature at a time, in double precision."""
    spelled = spell_all([text])[0].split()
    keys = word_keys(code_points(fold_all(spelled)))
    features = {
        "grams": gram_keys(code_points(list(set(spelled))), (2, 3, 4, 5)).values,
        "words": list(dict(zip(spelled, keys, strict=True)).values()),
        "pairs": set(pair_keys(np.array([0, *keys][: len(keys)], np.uint32), keys)),
    }
    total = np.zeros(len(member.labels))
    for source, weights in member.weights.items():
        for key in features[source]:
            for row in np.flatnonzero(weights.index.keys == key):
                total += weights.levels[row] * float(weights.steps[row, 0])
    size = len(set(spelled)) + 1
    return total / max(size**0.5, size / LONG_TEXT**0.5) + member.bias


def test_the_fast_path_gives_the_plain_answers(model):
    member = model.members["linear"]
    texts = [
        *sample_corpus().texts[::40],
        "",
        "هلا هلا هلا والله",
        " ".join(sample_corpus().texts[:15]),
    ]
    plain = [plain_linear(member, text) for text in texts]
    np.testing.assert_allclose(member.logits(Batch(texts)), plain, atol=1e-3)


def test_a_pruned_linear_member_keeps_what_matters(tmp_path):
    member, unseen = fit_member("linear", {"max_features": 20}, job(tmp_path)), made_up(50, 2)
    assert sum(len(weights.index) for weights in member.weights.values()) == 20
    best = member.logits(Batch(unseen.texts)).argmax(axis=1)
    assert best.tolist() == member.labels.columns(unseen.gold).tolist()


def test_a_training_tweet_is_no_evidence_for_itself(tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    from nadi_core.members.bayes import FLAGS
    from nadi_core.training.trainers.bayes import BayesSettings, count

    # No two of these share a letter, so each can only be known from its own counts.
    alone = Corpus.of(["ابت", "ثجح", "خدذ", "رزس"], ["MA", "EG", "MA", "EG"])
    evidence, rows = count(Job((alone,), alone, alone.labels, tmp_path), BayesSettings(folds=4))
    assert evidence["words"].by_unit(Words(alone.texts), "words").any(axis=1).all()
    assert not rows.inputs(np.arange(4))[0][..., :-FLAGS].any()


def test_the_served_cnn_is_the_trained_one():
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from nadi_core.training.trainers.cnn import Cnn, CnnSettings, Int8Embedding
    from nadi_core.training.trainers.networks import export

    torch.manual_seed(0)
    vectors = torch.randn(30, 8) * (torch.arange(30) > 0)[:, None]
    cnn = Cnn(vectors, 3, CnnSettings(embedding=8, maps=(4, 3, 2), highways=1)).eval()
    texts = [[5], [7, 8, 9, 10], [3, 4]]
    padded = torch.tensor([text + [0] * (6 - len(text)) for text in texts])
    trained = cnn(padded).detach().numpy()
    cnn.embedding = Int8Embedding(vectors)
    served = export(cnn, padded).run(
        "logits", np.array([1, 4, 2]), lambda rows: np.array([texts[row] for row in rows])
    )
    np.testing.assert_allclose(served, trained, atol=0.02)


def test_the_compact_recipe_learns(nadi, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    for name, corpus in {"train": made_up(600, 0), "dev": made_up(60, 1)}.items():
        write_table(
            pa.table({"text": corpus.texts, "label": corpus.gold}), tmp_path / f"{name}.csv"
        )
    files = ["--train", tmp_path / "train.csv", "--dev", tmp_path / "dev.csv"]
    status, _, errors = nadi(
        "train", "compact", *files, "--out", tmp_path / "model", "--set", "batch_size=32"
    )
    assert status == 0, errors
    unseen = made_up(50, 2)
    votes = nadi_core.load(tmp_path / "model").votes(unseen.texts)
    assert len(votes.members) == 4
    for scores in (votes.ensemble, *votes.members.values()):
        assert np.mean(scores.predicted == np.array(unseen.gold)) >= 0.9
    with_names = nadi_core.load(tmp_path / "model", use_names=True)
    assert with_names.member_names == ["linear", "unigram", "bpe", "with-names"]


@pytest.mark.parametrize(
    "member",
    [
        "kind: linear",
        "kind: table, settings: {batch_size: 32}",
        "kind: bayes, settings: {batch_size: 32}",
    ],
)
def test_rows_labelled_by_region_teach_its_countries(nadi, tmp_path, member):
    pytest.importorskip("torch", reason="needs the train extra")
    # No row of a country has this word.
    regional = Corpus.of([f"{t} برشا" for t in made_up(200, 3).texts], ["Maghreb"] * 200)
    tunisian = Corpus.of([t.replace("بزاف", "باهي") for t in made_up(200, 4).only(MA).texts])
    countries = Corpus.join([made_up(400, 0), replace(tunisian, gold=("TN",) * len(tunisian))])
    regional = replace(
        regional, texts=tuple(re.sub("بزاف|دلوقتي|وايد", "", t) for t in regional.texts)
    )
    for name, corpus in {
        "regions": regional,
        "countries": countries,
        "dev": made_up(60, 1),
    }.items():
        write_table(
            pa.table({"text": corpus.texts, "label": corpus.gold}), tmp_path / f"{name}.csv"
        )
    files = [f"--train={tmp_path / name}.csv" for name in ("regions", "countries")]
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(f"format: 1\nmembers: [{{name: only, {member}}}]")
    status, _, errors = nadi(
        "train", recipe, *files, "--dev", tmp_path / "dev.csv", "--out", tmp_path / "model"
    )
    assert status == 0, errors
    model = nadi_core.load(tmp_path / "model")
    assert set(model.all_labels) == {"MA", "TN", "EG", "KW"}
    assert model.predict("الشغل في السوق برشا")[0].region == "Maghreb"


def test_the_linear_recipe_needs_no_names_in_its_data(tmp_path):
    model = run_recipe(load_recipe("linear"), [made_up(300, 0)], made_up(60, 1), tmp_path / "model")
    for use_names in (False, True):
        assert model.select(use_names=use_names).predict("الشغل في مصر بزاف")[0].dialect == "MA"
