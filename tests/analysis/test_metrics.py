import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from nadi_core.analysis.metrics import Confusion, accuracy, calibration_error, macro_f1
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores

CODES = ["KW", "BH", "EG", "MSA", "mine"]
ROWS = st.lists(st.tuples(st.sampled_from(CODES), st.sampled_from([*CODES, "und"])), min_size=1)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(ROWS)
def test_figures_agree_with_scikit_learn(rows):
    gold, predicted = map(list, zip(*rows, strict=True))
    confusion = Confusion.of(gold, predicted)
    classes = confusion.gold_labels
    precision, recall, f1, support = sklearn.precision_recall_fscore_support(
        gold, predicted, labels=classes, zero_division=0
    )
    assert set(classes) == set(gold)
    assert confusion.macro_f1 == pytest.approx(f1.mean()) == macro_f1(gold, predicted)
    assert confusion.scorer_macro_f1 == pytest.approx(
        sklearn.f1_score(gold, predicted, average="macro")
    )
    assert confusion.accuracy == accuracy(gold, predicted)
    assert confusion.accuracy == pytest.approx(sklearn.accuracy_score(gold, predicted))
    ours = [(f.precision, f.recall, f.f1, f.rows) for f in confusion.per_label]
    assert np.allclose(ours, np.transpose([precision, recall, f1, support]))
    expected = sklearn.confusion_matrix(gold, predicted, labels=list(confusion.labels))
    assert (confusion.counts == expected).all()


def test_a_class_that_is_only_predicted_counts_for_the_scorer_alone():
    confusion = Confusion.of(list("AABB"), list("AABC"))
    assert confusion.macro_f1 == pytest.approx(0.833, abs=1e-3)
    assert confusion.scorer_macro_f1 == pytest.approx(0.556, abs=1e-3)


def test_column_numbers_score_as_codes_do():
    assert macro_f1(np.array([0, 0, 1, 1]), np.array([0, 0, 1, -1])) == pytest.approx(5 / 6)


def test_labels_run_by_region_with_und_last():
    confusion = Confusion.of(["BH", "MA", "zz"], ["und", "KW", "zz"])
    assert confusion.labels.codes == ("MA", "KW", "BH", "zz", "und")
    assert confusion.to_dict() == {"MA": {"KW": 1}, "BH": {"und": 1}, "zz": {"zz": 1}}


def test_the_interval_is_that_of_resampling_rows():
    random = np.random.default_rng(1)
    gold = random.choice(CODES, 400)
    predicted = np.where(random.random(400) < 0.5, gold, random.choice(CODES, 400))
    draws = [macro_f1(gold[rows], predicted[rows]) for rows in random.integers(0, 400, (500, 400))]
    expected = np.percentile(draws, [2.5, 97.5])
    assert Confusion.of(gold, predicted).interval == pytest.approx(expected, abs=0.01)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    probabilities = np.array([[0.95, 0.05]] * 2 + [[0.65, 0.35]] * 2 + [[0, 0]])
    scores = Scores.of(probabilities, LabelSpace(("KW", "BH")))
    assert calibration_error(scores, ["KW", "BH", "KW", "KW", "KW"]) == pytest.approx(0.4)


def test_mismatched_rows_are_refused_with_their_counts():
    with pytest.raises(InputError, match="2 labels but 1 predictions"):
        Confusion.of(["KW", "BH"], ["KW"])


def test_each_row_is_scored_at_its_gold_labels_level():
    gold = ["Gulf", "Gulf", "EG", "KW", "Levant", "LB"]
    confusion = Confusion.of(gold, ["BH", "LB", "QA", "BH", "SY", "LB"])
    assert confusion.to_dict() == {
        "Gulf": {"Gulf": 1, "Levant": 1},
        "EG": {"Gulf": 1},
        "KW": {"BH": 1},
        "Levant": {"Levant": 1},
        "LB": {"LB": 1},
    }
    assert accuracy(["Gulf", "EG"], ["KW", "CAI"]) == macro_f1(["Gulf", "EG"], ["KW", "CAI"]) == 1


def test_confidence_in_a_region_is_that_of_all_its_countries():
    scores = Scores.of(np.array([[0.5, 0.45, 0.05]]), LabelSpace(("KW", "BH", "EG")))
    assert calibration_error(scores, ["Gulf"]) == pytest.approx(0.05)
    assert calibration_error(scores, ["KW"]) == pytest.approx(0.5)
