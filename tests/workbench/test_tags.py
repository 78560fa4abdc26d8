from dataclasses import replace

import numpy as np
import pytest

from nadi_core.analysis.tags import TAGS, scores_by_names, tag_figures, tag_rows
from nadi_core.corpus import Corpus
from nadi_core.retrieval.neighbours import NeighbourTable


def rows_of(tags):
    return {tag: np.flatnonzero(mask).tolist() for tag, mask in tags.items()}


def test_every_tag_marks_the_rows_that_it_describes(small):
    always_kuwait = replace(small.scores, probabilities=np.tile([0.0, 1, 0, 0], (6, 1)))
    evaluation = replace(
        small,
        members={"same": small.scores, "kuwait": always_kuwait},
        plausible=small.scores.plausible(0.35),
    )
    neighbours = NeighbourTable(
        Corpus.of(["أ", "ب", "ج"], ["KW", "BH", "EG"]),
        rows=np.array([[0, 1], [1, 2], [0, 1], [0, 1], [2, 0], [-1, -1]]),
        similarities=np.array([[0.9, 0.5]] * 5 + [[np.nan, np.nan]]),
    )
    tags = tag_rows(evaluation, neighbours)
    assert list(tags) == list(TAGS)
    assert rows_of(tags) == {
        "short": [0, 2, 3, 4, 5],
        "has_name": [],
        "like_msa": [4],
        "gold_plausible": [0, 2, 4],
        "right_region": [0, 1, 2, 4],
        "members_disagree": [1, 4, 5],
        "all_members_wrong": [2, 3, 5],
        "neighbours_contradict": [1, 3],
        "no_close_neighbour": [5],
        "label_error": [3],
    }


def test_a_tag_has_its_count_and_error_rate(small):
    short = tag_figures(small, tag_rows(small))[0]
    assert (short.tag, short.rows, short.errors) == ("short", 5, 3)
    assert short.error_rate == pytest.approx(0.6)


def test_bare_labels_get_only_the_tags_that_can_be_told(answering):
    assert list(tag_rows(answering(["KW", "EG"], ["BH", "KW"]))) == [
        "short",
        "has_name",
        "right_region",
    ]


def test_planted_wrong_labels_are_tagged_far_more_often_than_the_rest(sample):
    swap = {"MA": "EG", "EG": "MA"}
    gold = tuple(swap.get(code, code) for code in sample.corpus.gold)
    tagged = tag_rows(replace(sample, corpus=replace(sample.corpus, gold=gold)))["label_error"]
    planted = np.isin(sample.gold, list(swap))
    assert tagged[planted].mean() > 0.6
    assert tagged[~planted].mean() < 0.1


def test_the_score_is_given_with_and_without_the_tweets_that_hold_a_name(answering):
    texts = ["رايح للكويت", "جاي من البحرين", "شلونك اليوم"]
    evaluation = answering(["KW", "BH", "KW"], ["KW", "BH", "BH"], texts)
    assert tag_rows(evaluation)["has_name"].tolist() == [True, True, False]
    scores = scores_by_names(evaluation)
    assert (scores["with"].macro_f1, scores["without"].macro_f1) == (1, 0)
