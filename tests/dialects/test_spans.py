"""Long texts, with a scorer whose answers are known: each label has one word of its own."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadi_core.labels import LabelSpace
from nadi_core.model.spans import Span, find_spans, parts_of, score_in_parts
from nadi_core.scores import Scores, softmax

LABELS = LabelSpace(("MA", "EG", "KW", "MSA"))
WORDS = {"MA": "بزاف", "EG": "عشان", "KW": "وايد", "MSA": "الذي"}
PRIOR = np.full(4, 0.25)


def score(texts):
    counts = np.array([[text.count(word) for word in WORDS.values()] for text in texts])
    return [Scores.of(softmax(1.5 * counts) * counts.any(axis=1, keepdims=True), LABELS)]


def passage(code, count, end=". "):
    return f"{WORDS[code]} كلام {WORDS[code]} كلام {WORDS[code]} كلام كلام{end}" * count


def read(*texts):
    (scores,) = score_in_parts(texts, score(texts), score, PRIOR)
    return scores.probabilities, find_spans(texts, scores, score, PRIOR)


@pytest.mark.parametrize("end", [". ", "\n", "؟"])
def test_a_mixed_text_has_the_shares_of_its_parts(end):
    first = "😀 " + passage("EG", 12, end)
    (probabilities,), (spans,) = read(first + passage("MA", 4, end))
    assert probabilities == pytest.approx([0.25, 0.75, 0, 0], abs=0.04)
    assert [span.dialect for span in spans] == ["EG", "MA"]
    assert (spans[0].start, spans[0].end, spans[1].start) == (0, len(first.strip()), len(first))


def test_a_text_with_no_punctuation_is_cut_within_a_few_words_of_the_change():
    first = passage("EG", 12, " ")
    _, ((one, two),) = read(first + passage("MA", 12, " "))
    assert (one.dialect, two.dialect, one.end) == ("EG", "MA", two.start - 1)
    assert two.start == pytest.approx(len(first), abs=20)


def test_neutral_and_standard_sentences_go_with_their_neighbours():
    between = "كلام كلام كلام كلام. " * 3 + passage("MSA", 1)
    text = (passage("EG", 2) + between) * 30 + passage("EG", 1)
    (probabilities,), (spans,) = read(text)
    assert spans == [Span(0, len(text), "EG", pytest.approx(probabilities.max()))]


def test_a_speech_is_seen_to_leave_standard_arabic_and_to_return():
    _, (spans,) = read(passage("MSA", 10) + passage("KW", 3) + passage("MSA", 10))
    assert [span.dialect for span in spans] == ["MSA", "KW", "MSA"]


def test_a_tweet_keeps_its_answer_and_is_not_scored_again():
    texts = [passage("EG", 3, " ") + passage("MA", 2, " ") + "https://example.org/" + "x" * 300, ""]
    wholes = score(texts)
    assert score_in_parts(texts, wholes, None, PRIOR) is wholes


def test_the_span_of_one_sentence_costs_no_second_reading():
    texts = [passage("EG", 2, " "), ""]
    assert [len(spans) for spans in find_spans(texts, score(texts)[0], None, PRIOR)] == [1, 0]


def test_a_short_paragraph_changes_its_answer_only_if_it_is_mixed():
    texts = [passage("EG", 3) + passage("MA", 2), passage("EG", 5)]
    (mixed, plain), _ = read(*texts)
    assert mixed == pytest.approx([0.4, 0.6, 0, 0], abs=0.04)
    assert list(plain) == list(score(texts)[0].probabilities[1])


@pytest.mark.parametrize("end", [". ", " "])
def test_repeating_a_sentence_makes_a_text_no_surer(end):
    weak = f"{WORDS['EG']} {'كلام ' * 8}".strip() + end
    (often, very_often), _ = read(weak * 10, weak * 1000)
    assert very_often == pytest.approx(often, abs=0.02)
    assert often.max() < 0.9


def test_a_text_is_read_alike_whatever_stands_beside_it():
    texts = [passage("MA", 9) + passage("EG", 3), "", passage("KW", 1), passage("EG", 20)]
    probabilities, spans = read(*texts)
    assert spans == [read(text)[1][0] for text in texts]
    assert probabilities == pytest.approx(np.concatenate([read(text)[0] for text in texts]))
    assert spans[1] == []


@given(st.lists(st.sampled_from(["كلام", "كلام ", "x", " ", ".", "؟ ", "\n", "😀"]), max_size=120))
def test_parts_cover_a_text_once(tokens):
    text = "".join(tokens) + "كلام"
    parts = parts_of(text)
    assert all(one[1] <= two[0] for one, two in pairwise(parts))
    assert "".join("".join(text[start:end].split()) for start, end, *_ in parts) == "".join(
        text.split()
    )
