from dataclasses import replace

from nadi_core.analysis.words.concordance import Concordance
from nadi_core.text.normalising import normalise, normalise_all
from nadi_core.workspace.sample import sample_corpus


def test_a_word_is_found_whole_in_any_spelling_and_once_a_row():
    texts = ("أبي أنام، أبي", "hello", "ابيض", "@user ابييي!")
    concordance = Concordance.of(replace(sample_corpus().take(range(4)), texts=texts))
    assert concordance.rows_with("إبي").tolist() == [0, 3]
    assert concordance.rows_with("وايد").tolist() == concordance.rows_with("hello").tolist() == []


def test_it_finds_what_a_scan_finds_across_batches(monkeypatch):
    monkeypatch.setattr("nadi_core.analysis.words.concordance._ROWS_AT_ONCE", 100)
    corpus = sample_corpus()
    concordance, folded = Concordance.of(corpus), normalise_all(corpus.texts)
    for word in ("وايد", "بزاف", "في"):
        expected = [row for row, text in enumerate(folded) if normalise(word) in text.split()]
        assert concordance.rows_with(word).tolist() == expected != []
