from dataclasses import replace

import pytest

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.leaks import find_duplicates
from nadi_core.analysis.summary import leak_figures
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.text.normalising import row_hashes

CORPUS = Corpus.of(
    ["شلونك اليوم", "شلوووونك اليوم! @user", "إزيك", "ازيك", "واش راك", "شكو ماكو", "hi", "bye"],
    ["KW", "KW", "EG", "SD", "DZ", "IQ", "KW", "BH"],
)


def marked(mask):
    return mask.nonzero()[0].tolist()


def test_duplicates_are_found_by_their_folded_letters():
    found = find_duplicates(CORPUS, Corpus.of(["وَاش راك؟", "شكو ماكو", "ok"], ["MA", "IQ", "EG"]))
    assert marked(found.repeated) == [0, 1, 2, 3]
    assert marked(found.in_reference) == [4, 5]
    assert marked(found.conflicting) == [2, 3, 4]


def test_a_set_that_is_its_own_reference_does_not_leak_into_itself():
    assert find_duplicates(CORPUS, CORPUS).in_reference is None


def test_the_score_is_given_without_the_rows_that_a_model_has_seen(model, sample):
    hashes = row_hashes(sample.corpus.take(sample.correct).texts[:300])
    leaky = replace(model, provenance=replace(model.provenance, training_hashes=hashes))
    evaluation = Evaluation.of(leaky, sample.corpus)
    leaks = leak_figures(evaluation)
    assert leaks["seen"] == 300
    assert leaks["macro_f1_unseen"] == evaluation.take(~evaluation.seen).confusion.macro_f1
    assert leaks["macro_f1_unseen"] < evaluation.confusion.macro_f1


def test_nothing_is_claimed_for_predictions_without_a_record(small):
    leaks = leak_figures(small)
    assert (leaks["seen"], leaks["macro_f1_unseen"], leaks["in_reference"]) == (None, None, None)


@pytest.mark.parametrize(("file", "seen"), [("qadi_train.parquet", True), ("QADI_test.txt", False)])
def test_the_shipped_model_knows_its_training_rows(model, shared, file, seen):
    corpus = read_corpus(shared / "data" / file).take(range(200))
    assert leak_figures(Evaluation.of(model, corpus))["seen"] == pytest.approx(200 * seen, abs=2)
