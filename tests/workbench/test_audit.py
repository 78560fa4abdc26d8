from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from nadi_core.analysis.audit.evidence import cross_validated_evidence, habits_evidence
from nadi_core.analysis.audit.noise import fit_posterior
from nadi_core.analysis.audit.suspects import audit
from nadi_core.analysis.audit.typing_habits import outline, outline_grams
from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace
from nadi_core.text.normalising import row_hashes
from nadi_core.workspace.sample import sample_corpus

SWAPPED = {"EG": "MA", "MA": "SY", "SY": "EG"}


@pytest.fixture(scope="module")
def planted():
    """Part of the sample with every fifteenth label wrong, and those rows."""
    corpus = sample_corpus().only(LabelSpace(tuple(SWAPPED)))
    gold = [SWAPPED[code] if row % 15 == 0 else code for row, code in enumerate(corpus.gold)]
    return replace(corpus, gold=tuple(gold)), np.arange(0, len(corpus), 15)


def test_planted_errors_come_first_with_their_true_labels(model, planted):
    corpus, wrong = planted
    found = audit(model, corpus)
    assert np.isin(found.order[: len(wrong)], wrong).mean() >= 0.8
    assert np.mean([SWAPPED.get(found.suggested[row]) == corpus.gold[row] for row in wrong]) >= 0.8


def test_a_model_has_no_say_on_the_rows_that_it_was_trained_on(model, planted):
    corpus, _ = planted
    trained = replace(model.provenance, training_hashes=np.sort(row_hashes(corpus.texts)))
    one, other = (
        audit(replace(each, provenance=trained), corpus)
        for each in (model, model.select(labels="KW,BH"))
    )
    assert one.seen == len(corpus)
    assert one.suspicion == pytest.approx(other.suspicion, abs=1e-3)


def test_a_users_own_labels_are_audited_by_the_corpus_itself(model):
    random = np.random.default_rng(0)
    words = {"sport": ["كرة", "ملعب", "هدف", "فريق"], "food": ["خبز", "مطعم", "طبخ", "لحم"]}
    gold = ["sport", "food"] * 40
    texts = [" ".join(random.choice(words[label], 5)) for label in gold]
    found = audit(model, Corpus.of(texts, ["food", *gold[1:]]))
    assert found.findings["suspect"].nonzero()[0].tolist() == [0]
    assert found.suggested[0] == "sport"


def test_how_a_text_was_typed_is_evidence(model):
    texts = [f"وصلت البيت الساعة {ending}" for ending in ("٣ يا صاحبى", "3 يا صاحبي")]
    fillers = ["".join(pair) for pair in product("بتثجحخدذ", "رزسشص")]
    corpus = Corpus.of([f"{text} {word}" for word in fillers for text in texts], ["a", "b"] * 40)
    habits = outline_grams(corpus.texts)
    *_, by_typing = cross_validated_evidence(corpus, np.zeros((len(corpus), 1)), habits)
    assert by_typing.argmax(axis=1).tolist() == [0, 1] * 40


def test_a_tweet_has_the_outline_of_its_masked_copy():
    tweet = outline("@sara_99 شوفي هذا https://example.com/a?b=1 😂")
    assert tweet == outline("@USER شوفي هذا URL 😂") == "@ w w / 😂"


def test_the_shipped_habits_know_egypts_final_yeh_and_a_flag():
    texts = ["اللى فى بالى زى اللى فى بالك يا صاحبى", "صباح الخير 🇲🇦🇲🇦"]
    corpus = Corpus.of(texts, ["EG", "MA"])
    evidence = habits_evidence(corpus, outline_grams(texts))
    assert evidence.argmax(axis=1).tolist() == corpus.labels.columns(corpus.gold).tolist()


def test_the_shipped_habits_have_no_say_on_their_training_rows(shared):
    rows = pd.read_parquet(shared / "data/qadi_train.parquet").query("form == 'raw'")[:40]
    corpus = Corpus.of([*rows["text"], "جملة جديدة عن زرافة بنفسجية!!"], [*rows["label"], "EG"])
    evidence = habits_evidence(corpus, outline_grams(corpus.texts))
    assert evidence.any(axis=1).tolist() == [False] * 40 + [True]


@pytest.mark.parametrize("mistaken", ["BH", "EG"])
def test_the_kind_of_mistake_that_a_corpus_makes_is_learnt_from_it(mistaken):
    labels, random = LabelSpace(("KW", "BH", "EG")), np.random.default_rng(0)
    true = np.arange(3000) % 3
    evidence = 4 * (np.eye(3)[true] + random.normal(0, 0.4, (3000, 3)))
    gold = true.copy()
    gold[:900:3] = labels.codes.index(mistaken)
    # Two rows whose texts are as surely Kuwaiti, and that are labelled Bahrain and Egypt.
    evidence[-2:], gold[-2:] = [3, 0, 0], [1, 2]
    as_neighbour, as_far = fit_posterior([evidence], [], labels, gold).wrong[-2:]
    assert (as_neighbour > as_far) == (mistaken == "BH")


def test_a_country_is_no_rival_to_its_region(model):
    corpus = sample_corpus().only(LabelSpace(("KW", "EG")))
    gold = [
        "Gulf" if code == "KW" and row % 9 == 0 else code for row, code in enumerate(corpus.gold)
    ]
    found = audit(model, replace(corpus, gold=tuple(gold)))
    assert not found.findings["suspect"][np.array(gold) == "Gulf"].any()


def test_the_command_lists_suspects_copies_and_rows_with_no_dialect(nadi, planted, tmp_path):
    corpus, wrong = planted
    formal = "أعلنت وزارة الخارجية أن المفاوضات ستستأنف في الأسبوع المقبل بمشاركة جميع الأطراف"
    texts = [*corpus.texts, corpus.texts[1] + "!", formal, "good morning everyone"]
    gold = [*corpus.gold, SWAPPED[corpus.gold[1]], "EG", "EG"]
    pd.DataFrame({"text": texts, "label": gold}).to_csv(tmp_path / "mine.csv", index=False)
    status, output, _ = nadi("audit", tmp_path / "mine.csv", "-o", tmp_path / "suspects.csv")
    listed = pd.read_csv(tmp_path / "suspects.csv", index_col="id", keep_default_na=False)
    assert status == 0 and "Conflicting copies 2" in " ".join(output.split())
    assert list(listed) == ["text", "label", "suggested", "score", "findings"]
    assert listed["score"].is_monotonic_decreasing and len(wrong) <= len(listed) < len(texts) / 4
    last = len(texts)
    assert listed["findings"][[2, last - 2]].str.contains("copy_conflict").all()
    assert listed["findings"][[last - 1, last]].str.contains("no_dialect").all()


@pytest.mark.parametrize(
    ("rows", "output", "message"),
    [
        ("شلونك,KW\nوايد,KW\n", "out.csv", "needs from 2 to 200"),
        ("شلونك,KW\nازيك,EG\n", "mine.csv", "is an input file"),
        ("شلونك,KW\nازيك,EG\n", "out.pdf", "end the name in .csv"),
    ],
)
def test_bad_input_gets_one_line(nadi, tmp_path, rows, output, message):
    (tmp_path / "mine.csv").write_text(f"text,label\n{rows}", "utf-8")
    status, _, errors = nadi("audit", tmp_path / "mine.csv", "-o", tmp_path / output)
    assert (status, errors.count("\n")) == (1, 1) and message in errors


def test_two_rows_with_no_words_in_common_are_enough(model):
    found = audit(model, Corpus.of(["", "x"], ["KW", "EG"]))
    assert not found.findings["suspect"].any() and found.findings["no_dialect"].all()
