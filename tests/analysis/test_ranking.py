from itertools import product

import numpy as np
import pytest

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import macro_f1
from nadi_core.analysis.ranking import holm, rank
from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores

LABELS = LabelSpace(("A", "B", "C"))
GOLD = "AAABBBCCC"


def system(answers):
    marks = np.array(list(answers))[:, None] == np.array(LABELS.codes)
    return Evaluation(Corpus.of(GOLD, GOLD), Scores.of(marks * 1.0, LABELS), answers)


def test_the_p_value_is_that_of_trying_every_swap():
    answers = np.array([list("AAABBBCCA"), list("ABCABCCAB")])

    def gap(swaps):
        first, second = np.where(swaps, answers[::-1], answers)
        return abs(macro_f1(list(GOLD), first) - macro_f1(list(GOLD), second))

    gaps = np.array([gap(swaps) for swaps in product([False, True], repeat=len(GOLD))])
    (test,) = rank([system("".join(row)) for row in answers]).tests
    assert test.gain == pytest.approx(gaps[0])
    assert test.p == pytest.approx(np.mean(gaps >= gaps[0] - 1e-12), abs=0.01)


def test_like_systems_do_not_differ():
    assert rank([system(GOLD), system(GOLD)]).tests[0].p == 1


def test_holms_correction_steps_down():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_the_vote_breaks_ties_by_the_order_given_and_und_abstains():
    ranking = rank([system("BACB--ACA"), system("AABB--CAA"), system("AAABB-CCB")])
    assert ranking.systems[0].name == "AAABB-CCB"
    assert ranking.vote.predicted.tolist() == [*"AACBB", "und", *"CCA"]
    assert ranking.to_dict()["all_wrong"] == ["6", "9"]
