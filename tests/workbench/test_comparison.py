from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score

from nadi_core.analysis.comparison import compare, member_gains
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import macro_f1
from nadi_core.errors import InputError


def test_a_comparison_says_what_was_fixed_and_what_was_broken(answering):
    gold = ["KW", "KW", "BH", "BH"]
    old, new = ["BH", "BH", "BH", "BH"], ["KW", "KW", "BH", "EG"]
    comparison = compare(answering(gold, old), answering(gold, new))
    assert comparison.fixed.tolist() == [True, True, False, False]
    assert comparison.broken.tolist() == [False, False, False, True]
    assert comparison.after.labels.codes == ("EG", "KW", "BH")
    assert comparison.difference.tolist() == [[0, 0, 0], [0, 2, -2], [1, 0, -1]]
    before, after = (f1_score(gold, p, labels=["KW", "BH"], average=None) for p in (old, new))
    assert list(comparison.label_gains.values()) == pytest.approx(after - before)
    assert comparison.gain == pytest.approx((after - before).mean())


def test_the_interval_is_that_of_resampling_the_same_rows_for_both(answering):
    random = np.random.default_rng(0)
    gold, noise = random.choice(["KW", "BH", "EG"], (2, 400))
    old = np.where(random.random(400) < 0.4, gold, noise)
    new = np.where(random.random(400) < 0.1, gold, old)
    gains = [
        macro_f1(gold[rows], new[rows]) - macro_f1(gold[rows], old[rows])
        for rows in random.integers(0, 400, (500, 400))
    ]
    comparison = compare(answering(gold, old), answering(gold, new))
    assert comparison.interval == pytest.approx(np.percentile(gains, [2.5, 97.5]), abs=0.006)
    assert comparison.significant


def test_a_system_does_not_differ_from_itself(small):
    comparison = compare(small, small)
    assert comparison.interval == (0, 0)
    assert not comparison.significant


def test_systems_on_other_rows_or_labels_are_refused(answering):
    two = answering(["KW", "BH"], ["KW", "KW"])
    with pytest.raises(InputError, match="2 and 1 rows"):
        compare(two, answering(["KW"], ["KW"]))
    with pytest.raises(InputError, match="different gold labels"):
        compare(two, answering(["KW", "EG"], ["KW", "KW"]))


@pytest.mark.parametrize(("labels", "use_names"), [(None, False), ("countries", True)])
def test_a_members_gain_is_what_the_model_loses_when_run_without_it(
    model, sample, labels, use_names
):
    # Each choice of members is calibrated afresh, which a part of the dev set is enough for.
    model = replace(model, dev=model.dev.take(np.arange(0, len(model.dev.gold), 10)))
    model = model.select("linear,unigram,bpe", labels, use_names=use_names)
    corpus = sample.corpus.only(model.labels).sample(200)
    whole = Evaluation.of(model, corpus)
    gains = member_gains(model, whole)
    assert len(gains) > 1 and [gain.name for gain in gains] == model.voters.counted
    others = model.voters.counted[1:]
    rest = Evaluation.of(model.select([n for n in others if n in model.combiner.weights]), corpus)
    assert gains[0].gain == pytest.approx(compare(rest, whole).gain, abs=1e-6)
    assert gains[0].alone == pytest.approx(whole.member(gains[0].name).confusion.macro_f1)
