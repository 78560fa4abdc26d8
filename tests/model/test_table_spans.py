"""Dialectness and spans, which the shipped model's word table finds in its one pass."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadi_core.members.table.segments import Costs, find_dialect_words
from nadi_core.text import gate
from nadi_core.workspace.sample import sample_corpus

NEWS = (
    "أعلنت وزارة التربية والتعليم أن الدراسة ستستأنف في مطلع الأسبوع المقبل. "
    "وأكد المتحدث الرسمي أن "
    "جميع المدارس قد استكملت استعداداتها لاستقبال الطلاب. كما أشار إلى أن المناهج الجديدة تهدف إلى "
    "تنمية مهارات التفكير النقدي لدى المتعلمين."
)
EGYPTIAN = (
    "بصراحة أنا مش فاهم هما عايزين مننا إيه بالظبط. "
    "كل سنة يقولوا نفس الكلام ومفيش حاجة بتتغير خالص. "
    "ابني بيروح المدرسة الصبح بدري وبيرجع مش فاهم أي حاجة."
)
MOROCCAN = (
    "دابا غادي نمشي للسوق حيت خاصني بزاف ديال الحوايج. واش بغيتي تجي معايا ولا غادي تبقى فالدار؟ "
    "راه ماكاينش شي حاجة زوينة هاد السيمانة وكلشي غالي."
)


def spans_of(model, text):
    return [(span.dialect, text[span.start : span.end]) for span in model.spans(text)[0]]


def test_standard_arabic_between_two_passages_of_dialect_is_a_span_of_its_own(model):
    parts = [NEWS, f"😀 {EGYPTIAN}", NEWS, EGYPTIAN]
    assert spans_of(model, "\n".join(parts)) == list(zip(["MSA", "EG"] * 2, parts, strict=True))
    (answer,) = model.predict("\n".join(parts))
    share = len(EGYPTIAN.split()) / len(f"{NEWS} {EGYPTIAN}".split())
    assert (answer.dialect, answer.dialectness) == ("EG", pytest.approx(share, abs=0.05))


def test_two_dialects_are_two_spans_and_share_the_answer(model):
    text = f"{EGYPTIAN} {MOROCCAN}"
    assert spans_of(model, text) == [("EG", EGYPTIAN), ("MA", MOROCCAN)]
    (answer,) = model.predict(text)
    assert (answer.variety, sorted(answer.plausible[:2])) == ("dialect", ["EG", "MA"])


def test_plain_words_do_not_outvote_dialect(model):
    short, long = model.predict([f"مش عايز دلوقتي. {NEWS}", f"{NEWS * 40} {EGYPTIAN} {NEWS * 40}"])
    assert (short.dialect, long.dialect) == ("EG", "EG")
    assert 0 < long.dialectness < short.dialectness < 0.4


def test_a_long_page_of_standard_arabic_stays_standard(model):
    (answer,) = model.predict(f"{NEWS} " * 3000, spans=True)
    assert (answer.dialect, answer.dialectness, len(answer.spans)) == ("MSA", 0, 1)


def test_a_document_is_read_up_to_the_limit(model):
    fits = (f"{EGYPTIAN} " * 20_000)[: gate.MAX_DOCUMENT_LENGTH]
    answers = model.predict([fits, EGYPTIAN, f"{fits}."])
    assert [answer.dialect for answer in answers] == ["EG", "EG", "und"]
    assert (answers[2].reason, answers[2].dialectness) == (gate.DOCUMENT_TOO_LONG, None)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"labels": "countries"},
        {"labels": "EG,MSA"},
        {"members": "table,linear"},
        {"use_names": True},
    ],
)
def test_spans_never_contradict_their_row(model, options):
    random, sample = np.random.default_rng(0), [*sample_corpus().texts, NEWS, "hello"]
    texts = [". ".join(random.choice(sample, size)) for size in random.integers(1, 12, 150)]
    chosen = model.select(**options)
    for text, plain, answer in zip(
        texts, chosen.predict(texts), chosen.predict(texts, spans=True), strict=True
    ):
        assert answer.probabilities == plain.probabilities
        found = {span.dialect for span in answer.spans}
        assert found <= set(chosen.labels)
        assert (answer.dialect in found) == (answer.dialect != "und")
        if answer.dialect == "MSA":
            assert (found, answer.dialectness) == ({"MSA"}, 0)
        elif answer.spans and "MSA" in chosen.labels:
            assert 0 < answer.dialectness <= 1
            assert ("MSA" in found) == (answer.dialectness < 1)
        assert all(a.end <= b.start and a.dialect != b.dialect for a, b in pairwise(answer.spans))
        covered = "".join(text[span.start : span.end] for span in answer.spans)
        assert not answer.spans or "".join(covered.split()) == "".join(text.split())


@given(st.lists(st.tuples(st.floats(-4, 4, width=32), st.booleans()), min_size=1, max_size=8))
def test_the_chain_finds_the_best_of_all_paths(words):
    log_odds, starts = np.float32([w[0] for w in words]), np.uint8([w[1] for w in words])
    costs, found = Costs(0.5, 0.4, 1.5), np.zeros(len(words), np.uint8)

    def score(path):
        prices = (
            costs.base
            + costs.by_length * np.log(len(words))
            + costs.mid_sentence * (1 - starts[1:])
        )
        return log_odds @ path - prices @ (np.diff(path) != 0)

    assert find_dialect_words(log_odds, starts, 0, len(words), costs, found) == found.sum()
    assert score(found) == pytest.approx(
        max(map(score, product((0, 1), repeat=len(words)))), abs=1e-4
    )


def test_each_word_has_its_role_and_its_own_map(model):
    text = "😀 صباح الخير، الجو في الكويت وايد حار"
    words = {text[word.start : word.end]: word for word in model.words(text)}
    assert [word.role for word in words.values()] == [
        *["set phrase"] * 2,
        *["counted"] * 2,
        "name",
        *["counted"] * 2,
    ]
    assert words["وايد"].marked and not words["في"].marked
    assert sum(words["وايد"].usage.values()) == pytest.approx(1)
    assert sum(words["وايد"].usage[code] for code in ("KW", "BH", "QA", "AE", "OM")) > 0.7
    assert model.words("ضصثقغضصث")[0].usage is None
    assert model.select("linear").words(text) == []
