import numpy as np
import pytest
from scipy.stats import binomtest

from nadi_core.analysis.probes.pairs import read_pairs
from nadi_core.analysis.probes.running import run_probes
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.model.answers import Votes
from nadi_core.scores import Scores
from nadi_core.text.normalising import normalise_all

LABELS = LabelSpace(("KW", "EG", "MA"))
TEXT = "أنا رايح للبحرين بكرة وايد مستانس على السفر"


class Keywords:
    """Its `topic` member goes by the name of Egypt, and the whole by one marked word."""

    def votes(self, texts):
        def by(word, present, absent):
            columns = LABELS.columns(present if word in text else absent for text in texts)
            answered = np.array([[text != "hello"] for text in texts])
            return Scores.of(np.eye(3)[columns] * answered, LABELS)

        return Votes(by("وايد", "KW", "MA"), {"topic": by("مصر", "EG", "KW")}, [])


@pytest.fixture(scope="module")
def results():
    corpus = Corpus.of(["hello", *[TEXT] * 200], ["KW"] * 101 + ["BH"] * 100)
    return {result.name: result for result in run_probes(Keywords(), corpus)}


def test_only_the_marked_word_moves_a_model_that_goes_by_it(results):
    still = set(results) - {"marked_word", "stretched"}
    assert len(still) == 9
    assert {results[name].share() for name in still} == {0}
    marked = results["marked_word"]
    assert (marked.share(), marked.should_move, marked.moves()) == (1, True, [("KW", "MA", 200)])
    assert marked.followed() == marked.targets.count("Maghreb") / 200 > 0
    assert marked.was_right.sum() == 100
    assert marked.rows.tolist() == list(range(1, 201))


def test_a_member_that_goes_by_a_name_is_caught(results):
    added = results["country_added"]
    hits = added.targets.count("EG")
    assert added.share("topic") == added.followed("topic") == hits / 200 > 0
    assert "KW" not in added.targets
    expected = binomtest(hits, 200).proportion_ci(method="wilson")
    assert added.interval("topic") == pytest.approx(tuple(expected), abs=1e-4)


def test_a_swap_keeps_the_clitic_and_the_rest(results):
    assert TEXT.replace("للبحرين", "لمصر") in results["name_swapped"].after
    assert TEXT.replace("للبحرين", "للعراق") in results["name_swapped"].after
    assert TEXT.replace("وايد", "بزاف") in results["marked_word"].after


@pytest.mark.parametrize("name", ["hamza", "ta_marbuta", "alef_maqsura", "stretched"])
def test_a_respelling_keeps_the_words(results, name):
    assert TEXT not in results[name].after
    assert set(normalise_all(results[name].after)) == set(normalise_all([TEXT]))


@pytest.mark.parametrize(
    ("content", "groups"),
    [
        ("وايد حلو\tوايد حلو والله\nشلونك\tشلونج\n", [("p", False, 2)]),
        (
            "before\tafter\texpect\nوايد\tبزاف\tmaghreb\nوايد\tواجد\t\n",
            [("p (change)", True, 1), ("p (same)", False, 1)],
        ),
    ],
)
def test_own_pairs_are_grouped_by_what_is_expected(tmp_path, content, groups):
    (tmp_path / "p.tsv").write_text(content, "utf-8")
    pairs = read_pairs(tmp_path / "p.tsv")
    assert [(p.name, p.should_move, len(p.before)) for p in pairs] == groups


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text\tlabel\nوايد\tKW\n", "needs the columns before and after"),
        ("before\tafter\texpect\nوايد\tبزاف\tmaybe\n", "line 2: 'maybe' is not"),
    ],
)
def test_bad_pairs_are_refused(tmp_path, content, cause):
    (tmp_path / "p.tsv").write_text(content, "utf-8")
    with pytest.raises(InputError, match=cause):
        read_pairs(tmp_path / "p.tsv")
