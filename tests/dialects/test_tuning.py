"""`nadi tune`, on a source whose dialects are told by words that the model has never met."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nadi_core
from nadi_core.analysis.metrics import accuracy, calibration_error
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.labels import LabelSpace, known_code
from nadi_core.model.storage import save_model
from nadi_core.model.tuned import PartialCorrection, TunedMember, answer_by_region, writing_habits
from nadi_core.text.batches import Batch
from nadi_core.training.tuning import tune
from nadi_core.workspace.sample import sample_corpus

OWN_WORDS = {"Gulf": "زرنوق بلخص", "EG": "دحمول سنقر", "MSA": "طربخ شعبول"}


def source(rows, seed):
    """Standard Arabic, to which nine rows in ten add the words of their label."""
    random = np.random.default_rng(seed)
    words = " ".join(sample_corpus().only(LabelSpace(("MSA",))).texts).split()
    gold = random.choice(list(OWN_WORDS), rows).tolist()
    marks = [OWN_WORDS[code] if random.random() < 0.9 else "" for code in gold]
    return Corpus.of([" ".join([*random.choice(words, 8), mark]) for mark in marks], gold, "forum")


@pytest.fixture(scope="module")
def tuning(model):
    return tune(model, source(240, 0))


def test_errors_fall_on_new_rows_as_cross_validation_says(model, tuning):
    new = source(400, 1)
    new = new.take(model.scores(new.texts).answered)
    before, after = (m.scores(new.texts) for m in (model, tuning.model))
    assert accuracy(new.gold, before.predicted) < 0.5
    assert accuracy(new.gold, after.predicted) > 0.7
    assert tuning.figures()["accuracy"][1] == pytest.approx(
        accuracy(new.gold, after.predicted), abs=0.1
    )
    assert calibration_error(after, new.gold) < 0.15
    covered = (tuning.model.plausible(after) & after.labels.right_for(new.gold)).any(axis=1)
    assert covered.mean() > 0.83


def test_a_country_with_no_example_stays_answerable(model, tuning):
    moroccan = sample_corpus().only(LabelSpace(("MA",))).texts
    before, after = (np.mean(m.scores(moroccan).predicted == "MA") for m in (model, tuning.model))
    assert tuning.model.labels == model.labels
    assert after > before / 2


def test_neither_a_few_rows_nor_a_bland_source_take_the_gulf(model, shared):
    unseen = pd.read_parquet(shared / "data/unseen_dev.parquet").sample(frac=1, random_state=0)
    counts = {"GLF": 74, "AE": 10, "EG": 100, "LEV": 100, "MSA": 116}
    few_emirati = pd.concat(unseen[unseen["label"] == code][:n] for code, n in counts.items())
    gulf = read_corpus(shared / "data/qadi_dev.parquet").only(model.labels.select("Gulf"))
    original = model.scores(gulf.texts)
    before, clear = accuracy(gulf.gold, original.predicted), original.confidence > 0.9
    for rows in (few_emirati, unseen[unseen["source"] == "osact6"][:400]):
        tuned = tune(model, Corpus.of(rows["text"], map(known_code, rows["label"]))).model
        after = tuned.scores(gulf.texts).predicted
        figures = accuracy(gulf.gold, after), np.mean(after == "AE"), np.mean(after == "IQ")
        assert figures[0] > before - 0.05
        assert figures[1] < 0.25
        assert figures[2] < 0.1
        assert np.mean((after == original.predicted)[clear]) > 0.9


def test_a_labelled_region_wins_as_a_whole_and_keeps_its_probability():
    labels = LabelSpace(("KW", "BH", "SA", "IQ", "MSA"))
    given = [[0.25, 0.2, 0.15, 0.3, 0.1], [0.1, 0.2, 0.1, 0.5, 0.1], [0.5, 0.1, 0.1, 0.2, 0.1]]
    found = np.exp(answer_by_region(np.log(given), labels, ["Gulf"]))
    assert found.argmax(axis=1).tolist() == [0, 3, 0]
    assert found[0, 0] < 0.31
    assert found[0, 3:] == pytest.approx(given[0][3:])
    assert found[0, :3].sum() == pytest.approx(0.6)
    assert found[1:] == pytest.approx(np.array(given[1:]))


def test_writing_habits_are_each_texts_own_and_ignore_handles_and_links():
    texts = ["وين؟\nرحت", "", "وين رحت @ali_9 https://t.co/a1 #x URL", "😀 merci 3"]
    assert writing_habits(texts).sum(axis=1).tolist() == [1, 0, 0, 3]
    assert writing_habits([]).shape == (0, writing_habits(texts).shape[1])


def test_a_large_set_gets_the_fit_that_a_small_one_does(model, monkeypatch, quick_tuning):
    rows, texts = source(80, 0), source(50, 1).texts
    factorised = tune(model, rows).model.scores(texts).probabilities
    monkeypatch.setattr("nadi_core.training.tuning._MAX_FACTORISED_ROWS", 0)
    plain = tune(model, rows).model.scores(texts).probabilities
    assert plain == pytest.approx(factorised, abs=0.05)


@pytest.fixture(scope="module")
def released():
    """A member that was stored in format 3, and the probabilities that it then gave some texts."""
    folder = Path(__file__).parents[1] / "released" / "db54b83"
    labels, recorded = json.loads((folder / "tuned-member.json").read_bytes()).values()
    return TunedMember.load(folder / "tuned-member", LabelSpace(tuple(labels))), recorded


def test_a_member_of_format_3_answers_as_it_did(released):
    member, recorded = released
    found = np.exp(member.logits(Batch(list(recorded))))
    assert found == pytest.approx(np.array(list(recorded.values())), abs=2e-4)


def test_the_first_format_of_a_tuned_member_still_opens(released, tmp_path):
    member, batch = released[0], Batch(source(20, 2).texts)
    # It had one weight for all labels with no example, and features only for what it embeds.
    width, examples = (
        member.embed(batch).shape[1],
        member.labels.right_for(["EG", "MA"]).any(axis=0),
    )
    member = replace(member, partial=PartialCorrection(examples, np.full(len(examples), 0.1)))
    replace(member, dense=member.dense[:width]).save(tmp_path)
    index = json.loads((tmp_path / "tuned.json").read_text())
    (tmp_path / "tuned.json").write_text(json.dumps(index | {"format": 1, "untaught_weight": 0.1}))
    same = replace(member, dense=member.dense * (np.arange(len(member.dense)) < width)[:, None])
    opened = type(member).load(tmp_path, member.labels)
    assert opened.logits(batch) == pytest.approx(same.logits(batch), abs=1e-4)


def test_a_saved_model_answers_alike_and_can_be_tuned_again(tuning, tmp_path, quick_tuning):
    texts = source(20, 2).texts
    save_model(tuning.model, tmp_path / "m")
    opened = nadi_core.load(tmp_path / "m")
    assert opened.scores(texts).probabilities == pytest.approx(
        tuning.model.scores(texts).probabilities
    )
    assert opened.seen(tuning.corpus.texts).all()
    assert any("flatters" in note for note in tune(opened, source(80, 0)).notes)


def test_labels_that_teach_nothing_leave_the_answers_as_they_were(model, quick_tuning):
    rows = sample_corpus().sample(150)
    rows = rows.take(model.scores(rows.texts).answered)
    own = replace(rows, gold=tuple(model.scores(rows.texts).predicted.tolist()))
    tuning, texts = tune(model, own), sample_corpus().texts[::5]
    assert not tuning.improved
    assert list(tuning.model.scores(texts).predicted) == list(model.scores(texts).predicted)


def test_copies_of_a_text_do_not_flatter_the_score(model, quick_tuning):
    rows = source(60, 3)
    noise = replace(rows, gold=tuple(np.random.default_rng(0).permutation(rows.gold).tolist()))
    assert tune(model, Corpus.join([noise] * 4)).figures()["accuracy"][1] < 0.6


QUICKLY_TUNED = """
import sys, nadi_core.cli
from nadi_core.members.table import packing
from nadi_core.training import tuning
rehearsed, packing._COMPRESSION_LEVEL = tuning._rehearsed_texts, 1
tuning._rehearsed_texts = lambda corpus: rehearsed(corpus)[::10]
nadi_core.cli.main()
print("torch" in sys.modules)
"""


def test_the_command_needs_no_torch(write_corpus, tmp_path):
    arguments = ["tune", write_corpus(source(80, 0)), "--out", tmp_path / "m"]
    command = [sys.executable, "-c", QUICKLY_TUNED, *arguments]
    out = subprocess.run(command, capture_output=True, text=True).stdout
    assert out.startswith("Cross-validated accuracy")
    assert out.endswith("False\n")
    assert nadi_core.load(tmp_path / "m").calibrated


def test_rows_that_are_not_labelled_yet_are_left_out(nadi, write_corpus, tmp_path, quick_tuning):
    rows = source(200, 0)
    partly = write_corpus(replace(rows, gold=rows.gold[:80] + ("", "Unclear", "?") * 40))
    status, out, _ = nadi("tune", partly, "--members", "linear", "--out", tmp_path / "m")
    assert status == 0
    assert 50 <= int(out.split("tuned on ")[1].split()[0]) <= 80


@pytest.mark.parametrize(
    ("corpus", "cause"),
    [
        (source(30, 0), "Too few labels"),
        (Corpus.join([source(10, 0)] * 10), "Too few labels"),
        (source(300, 0).only(LabelSpace(("EG",))), "Only one class"),
    ],
)
def test_a_set_that_cannot_teach_is_refused(nadi, write_corpus, tmp_path, corpus, cause):
    status, _, errors = nadi("tune", write_corpus(corpus), "--out", tmp_path / "m")
    assert (status, cause in errors, (tmp_path / "m").exists()) == (1, True, False)
