from dataclasses import replace

import numpy as np
import pytest

from nadi_core.ensemble.variety import varieties
from nadi_core.errors import InputError
from nadi_core.labels import COUNTRIES
from nadi_core.scores import Scores
from nadi_core.shares.pooling import GroupEvidence, pool_groups


def test_five_rows_are_far_more_accurate_than_one(world):
    scores, gold = world.draw(dict.fromkeys(COUNTRIES, 50))
    groups = [str(row // 5) for row in range(len(scores))]
    assert np.mean(scores.predicted == gold) < 0.6
    assert np.mean(pool_groups(scores, groups, world.dev).predicted == gold[::5]) > 0.95


@pytest.mark.parametrize("size", [2, 5, 20])
def test_pooled_confidence_matches_accuracy(world, size):
    scores, gold = world.draw(dict.fromkeys(COUNTRIES, 40 * size))
    pooled = pool_groups(scores, [str(row // size) for row in range(len(scores))], world.dev)
    accuracy = np.mean(pooled.predicted == gold[::size])
    assert pooled.confidence.mean() == pytest.approx(accuracy, abs=0.08)


@pytest.mark.parametrize("rows", [{"EG": 300, "MA": 300}, {"MSA": 400, "EG": 300, "KW": 300}])
def test_a_group_whose_rows_disagree_is_not_sure(world, rows):
    scores, gold = world.draw(rows)
    (pooled,) = pool_groups(scores, ["May"] * len(gold), world.dev).probabilities
    assert pooled.max() < 0.75
    assert {world.labels.codes[column] for column in np.argsort(-pooled)[: len(rows)]} == set(rows)


def test_the_prior_counts_once_and_not_once_a_row(world):
    weak = np.exp(world.log_prior) * np.where(np.array(world.labels.codes) == "EG", 2, 1)
    scores = Scores.of(np.tile(weak / weak.sum(), (20, 1)), world.labels)
    assert set(scores.predicted) == {"MSA"}
    assert list(pool_groups(scores, ["a"] * 20, world.dev).predicted) == ["EG"]


def test_undetermined_rows_add_nothing(world):
    one = world.draw({"EG": 1})[0].probabilities
    scores = Scores.of(np.concatenate([np.zeros((2, 19)), one]), world.labels)
    pooled = pool_groups(scores, ["silent", "b", "b"], world.dev)
    assert (pooled.ids, pooled.predicted[0]) == (("silent", "b"), "und")
    assert pooled.probabilities[1] == pytest.approx(one[0], abs=2e-3)


def test_batches_give_what_the_whole_gives(world):
    scores, _ = world.draw({"EG": 60, "KW": 60})
    groups = world.random.integers(25, size=120).astype(str).tolist()
    evidence = GroupEvidence(world.labels, world.dev)
    for start in range(0, 120, 7):
        evidence.add(scores.take(range(start, min(start + 7, 120))), groups[start : start + 7])
    whole = pool_groups(scores, groups, world.dev)
    assert evidence.scores(whole.ids).probabilities == pytest.approx(whole.probabilities)


def test_each_row_needs_a_group(world):
    with pytest.raises(InputError, match="3 rows but 2 group names"):
        pool_groups(world.draw({"EG": 3})[0], ["a", "b"])


TWEET = "والله الدوام اليوم كان طويل كثير"
LONG_TWEET = (
    f"{TWEET} وبعدين رحت عالسوق اشتري شوية اغراض للدار "
    "وما لقيت اشي من اللي بدي اياه لانه كل المحلات سكرت بكير"
)


def pooled_texts(model, texts):
    return pool_groups(model.scores(texts), ["a"] * len(texts), model.dev_scores, texts)


@pytest.mark.parametrize(
    "copies",
    [
        [TWEET] * 5,
        [TWEET, f"RT @a_1: {TWEET}", f"{TWEET}!! 😀 https://t.co/x", f"{TWEET} #يوم_طويل"],
        [LONG_TWEET, f"RT @a_1: {LONG_TWEET[:100]}…"],
        ["ezayak 3amel eh ya basha wa7ashteny", "RT @a_1: Ezayak 3amel eh, ya basha wa7ashteny!"],
    ],
    ids=["copies", "retweets", "cut-off retweet", "arabizi"],
)
def test_copies_and_retweets_count_once(model, copies):
    alone = pooled_texts(model, copies[:1])
    assert alone.answered.all()
    assert pooled_texts(model, copies).probabilities == pytest.approx(alone.probabilities, abs=1e-5)


def test_a_copy_is_known_in_a_later_batch_but_counts_in_another_group(world):
    scores, _ = world.draw({"EG": 3})
    evidence = GroupEvidence(world.labels, world.dev)
    assert evidence.add(scores, "aab", [TWEET] * 3).tolist() == [True, False, True]
    assert evidence.add(scores, "bca", [TWEET, TWEET, "هسا"]).tolist() == [False, True, True]


def test_documents_that_open_alike_are_not_copies(world):
    scores, _ = world.draw({"EG": 2})
    texts = [f"{LONG_TWEET * 3} {ending}" for ending in ("اليوم", "بكرة")]
    assert GroupEvidence(world.labels).add(scores, "aa", texts).all()


def test_greetings_in_arabizi_do_not_add_up_to_a_country(model):
    texts = ["sba7 el kheir", "marhaba", "ahlan wa sahlan", "inchallah khir", "el hamdoulilah"]
    assert varieties(pooled_texts(model, texts)).predicted[0] not in COUNTRIES


def test_pooled_scores_pick_their_answer_by_the_rule_of_their_rows(world):
    scores = replace(world.draw({"EG": 2})[0], msa_apart=True)
    assert pool_groups(scores, "aa").msa_apart
