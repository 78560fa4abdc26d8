import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from nadi_core.analysis.evaluation.multi_label import MultiLabelCorpus, MultiLabelEvaluation
from nadi_core.analysis.files.gold import read_gold
from nadi_core.analysis.ranking import rank
from nadi_core.analysis.shared_tasks.thresholds import fit_thresholds
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores

LABELS = LabelSpace(("MA", "EG", "SY"))


def gold_of(valid):
    return MultiLabelCorpus(Corpus.of("x" * len(valid)), LABELS, valid, np.ones_like(valid))


def scores_of(rows):
    return Scores.of(np.random.default_rng(0).dirichlet([1, 1, 1], rows), LABELS)


def test_the_figures_are_scikit_learns():
    valid, marked = np.random.default_rng(0).random((2, 50, 3)) < 0.5
    result = MultiLabelEvaluation(gold_of(valid), scores_of(50), marked)
    expected = precision_recall_fscore_support(valid, marked, average="macro")[:3]
    assert (result.precision, result.recall, result.macro_f1) == pytest.approx(expected)
    assert result.interval[0] < result.macro_f1 < result.interval[1]
    assert (result.missed | result.overclaimed).sum() == (valid != marked).sum()
    assert result.sizes[1, 2] == np.sum((valid.sum(axis=1) == 1) & (marked.sum(axis=1) == 2))
    perfect = MultiLabelEvaluation(result.gold, result.scores, valid)
    ranking = rank([result, perfect, perfect])
    assert (ranking.tests[1].significant, ranking.vote.macro_f1) == (True, 1)


def test_a_blank_is_not_judged(tmp_path):
    path = tmp_path / "dev.csv"
    path.write_text("text,Egypt,Syria\nازيك,1,\nكيفك,0,1\nشلونك,,0\n", "utf-8")
    marked = np.array([[1, 1], [0, 1], [1, 0]], bool)
    assert MultiLabelEvaluation(read_gold(path), scores_of(3), marked).macro_f1 == 1
    path.write_text("text,Egypt,Syria\nازيك,1,\nكيفك,,1\n", "utf-8")
    with pytest.raises(InputError, match="A blank means not judged"):
        read_gold(path)


def test_planted_thresholds_are_found_and_give_the_marks():
    scores = scores_of(600)
    best = scores.probabilities == scores.confidence[:, None]
    gold = gold_of(best | (scores.probabilities >= [0.1, 0.2, 0.3]))
    fitted = fit_thresholds(gold, scores)
    assert [fitted.by_country[code] for code in LABELS] == pytest.approx([0.1, 0.2, 0.3], rel=0.1)
    assert fitted.cross_validated > 0.97
    assert MultiLabelEvaluation.of(gold, scores, best, thresholds=fitted.values).macro_f1 > 0.97


def test_a_small_dev_file_gets_one_threshold_and_no_credit_for_fitting_noise():
    scores = scores_of(30)
    gold = gold_of(np.random.default_rng(5).random((30, 3)) < 0.2)
    fitted = fit_thresholds(gold, scores)
    refitted = MultiLabelEvaluation.of(gold, scores, gold.y_true, thresholds=fitted.values)
    assert len(set(fitted.values)) == 1
    assert fitted.cross_validated < refitted.macro_f1
