"""What the Classify tab says, with no server and no browser."""

import re
from dataclasses import replace
from html import unescape

import pytest

from nadi_core.analysis.explanation import Guess, Majority, explain
from nadi_core.labels import COUNTRIES
from nadi_core.reports.i18n import Translator
from nadi_core.text.normalising import MAX_TEXT_LENGTH
from nadi_core.ui.server.access import Audience
from nadi_core.ui.tab import Site
from nadi_core.ui.tabs.answer_sentences import about_usage, about_votes
from nadi_core.ui.tabs.classify import (
    ARABIZI_EXAMPLE,
    EXAMPLES,
    FROM_ONE_SOURCE,
    MIXED_EXAMPLE,
    VAGUE_EXAMPLE,
    WORD_EXAMPLE,
)
from tests.served import Page

pytestmark = pytest.mark.usefixtures("quick_jobs")

TWEET = "إنت عامل إيه دلوقتي، وحشتني أوي"
GULF_TWEET = "الحين الجو وايد حلو"
ENGLISH = Translator("en", "classify")


@pytest.fixture(scope="module")
def page_of(tmp_path_factory):
    return lambda model: Page(
        site=Site(model, Audience(visitors=True), tmp_path_factory.mktemp("uploads"))
    )


@pytest.fixture(scope="module")
def page(model, page_of):
    return page_of(model)


def said(html):
    """The words that a visitor sees before opening anything."""
    html = re.sub(r'<details.*?</details>|<span class="exact.*?</span>', "", html, flags=re.DOTALL)
    words = unescape(re.sub(r"<[^>]*>", " ", html.partition(">")[2]))
    return " ".join(re.sub("[\u2066-\u2069]", "", words).split())


def variety(html):
    return re.search('data-variety="([^"]+)"', html)[1]


@pytest.mark.parametrize(
    ("text", "expected", "sentence"),
    [
        (TWEET, "EG", "This reads like the Arabic of Egypt."),
        (GULF_TWEET, "Gulf", "from the Gulf, but not from where within it."),
        (EXAMPLES["MSA"], "MSA", "the same in every country."),
        (VAGUE_EXAMPLE, "dialect", "do not settle where it is from."),
    ],
    ids=["country", "region", "MSA", "dialect"],
)
def test_the_headline_says_as_much_as_the_text_shows(page, text, expected, sentence):
    html = page.type(text)
    assert variety(html) == expected
    assert sentence in said(html)


def test_the_words_are_weighed_for_the_place_in_the_headline(page):
    assert re.search("“وايد”.{0,20} points? to the Gulf", said(page.type(GULF_TWEET)))
    assert "but not enough to be sure" in said(page.type(VAGUE_EXAMPLE))


def test_exact_terms_wait_behind_a_click(page):
    html = page.type(TWEET)
    for term in ("log-odds", "cosine", "member", "ensembl", "9 times in 10", "calibrated", "bpe"):
        assert term in html
        assert term not in said(html)


def test_an_example_comes_with_its_meaning(page):
    assert "The weather is very nice today" in said(page.show("classify"))
    assert "model-written example" not in said(page.show("classify", {"tweet": TWEET}))


@pytest.mark.parametrize(
    "text",
    [*EXAMPLES.values(), MIXED_EXAMPLE, WORD_EXAMPLE, "\n".join(FROM_ONE_SOURCE), "ههههه", "مصر"],
    ids=[*EXAMPLES, "mixed", "word", "pooled", "declined", "name"],
)
def test_the_arabic_page_has_no_latin_word(page, text):
    html = Page(site=page.site, language="ar").show("classify", {"tweet": text, "pool": "1"})
    assert set(re.findall("[A-Za-z]+", said(html))) <= {"USER", "URL"}


def test_a_tweet_is_shown_as_text_even_with_half_an_emoji(page):
    html = page.type(f"{TWEET} <img src=x onerror=alert(1)> \ud83d")
    assert "<img" not in html
    assert b"&lt;img" in html.encode()


def test_pooling_gives_one_answer_and_each_tweets_own(page):
    html = page.type(f"{TWEET}\n\nhello\nأنا مش عايز حاجة دلوقتي\nRT @a: {TWEET}", pooled=True)
    assert variety(html) == "EG"
    assert "rests on 2 of these 4 tweets" in html
    assert (html.count("Undetermined"), html.count("Copy, not counted")) == (1, 1)
    assert "The limit here is 200 tweets" in page.type("شلونك\n" * 201, pooled=True)


def test_one_line_gets_the_usual_panels_even_while_pooling_is_on(page):
    assert page.type(f"{TWEET}\n", pooled=True) == page.type(f"{TWEET}\n")


def test_a_text_past_the_limit_is_refused_whatever_the_model_can_read(page):
    assert "longer than 50,000 characters" in page.type("وايد " * (MAX_TEXT_LENGTH // 4))


def test_a_mixed_text_is_shown_in_its_parts_and_no_other_is(page):
    html = page.type(f"{EXAMPLES['EG']} <b>. " * 2 + f"{EXAMPLES['MA']}. " * 2)
    egyptian, moroccan = re.findall('class="part"[^>]+>([^<]+)', html)
    assert egyptian.count("&lt;b&gt;") == moroccan.count(EXAMPLES["MA"]) == 2
    assert len(re.findall("flex-grow", html)) == 2
    assert "is mixed" not in page.type(f"{EXAMPLES['EG']}. " * 4)


def test_a_name_is_marked_as_not_counted_unless_names_are_used(page, model, page_of):
    text = "أنا رايح البحرين بكرة عشان عندي شغل"
    html = page.type(text)
    assert "Not counted, as a possible name: “البحرين”." in said(html)
    assert re.findall('class="set-aside" title[^>]*>([^<]+)', html) == ["البحرين"]
    assert "possible name: “الكويت”" in said(page.type("الكويت"))

    html = page_of(model.select(use_names=True)).type(text)
    assert "possible name" not in html
    assert "Names count here" in html


@pytest.mark.parametrize(
    "text", ["اكلنا حمص وفول عالفطور", "ايدي اليمنى بتوجعني", "بعد صلاة المغرب بمر عليك"]
)
def test_a_word_that_may_be_a_name_is_quoted_and_no_country_is_claimed(page, text):
    line = "".join(re.findall('<p class="notice mentions".*?</p>', page.type(text), re.DOTALL))
    assert not re.search("Syria|Yemen|Morocco", line)
    assert all(quote in text for quote in re.findall("“(.+?)”", said(line)))


def test_no_country_flashes_up_at_the_first_keystrokes(page):
    for start in {text[:length] for text in EXAMPLES.values() for length in (1, 2)}:
        assert "data-dialect" not in page.type(start)
    assert "Nothing here shows a dialect" in page.type("ههههه")


def test_arabizi_is_named_and_its_words_run_from_the_left(page):
    html = page.type(ARABIZI_EXAMPLE)
    assert 'data-dialect="EG"' in html
    assert "Read as Arabizi" in html
    assert re.search('weighed" dir="ltr".*pulls-for', html, re.DOTALL)
    assert "no similar tweets" in html
    assert "Undetermined" not in html + page.type(f"{ARABIZI_EXAMPLE}\n" * 2, pooled=True)


def test_the_voters_are_those_shown_as_counted(model, page_of):
    first, *others = model.member_names
    combiner = replace(model.combiner, weights={first: 0.0, **dict.fromkeys(others, 0.5)})
    html = page_of(replace(model, combiner=combiner)).type(TWEET)
    assert re.findall(r'"uncounted">.*?"member">([\w-]+)', html, re.DOTALL) == [first]
    assert f"Of the {len(others)} votes that count, Egypt has {len(others)}." in html


def test_a_tie_is_called_one(model):
    tied = replace(explain(model, TWEET), by_majority=Majority.of(["KW", "BH", "AE", "BH", "KW"]))
    assert about_votes(ENGLISH, model, tied).endswith("tied between Kuwait and Bahrain.")


def test_where_one_member_is_counted_the_others_are_second_opinions(model):
    model = replace(model, combiner=replace(model.combiner, weights={"linear": 1.0}))
    guesses = {"linear": Guess("EG", 0.9), "a": Guess("EG", 0.6), "b": Guess("SD", 0.5)}
    explanation = replace(explain(model, TWEET), members=guesses)
    assert "1 of 2 others would also choose Egypt" in about_votes(ENGLISH, model, explanation)


@pytest.mark.parametrize(
    ("usage", "where"),
    [
        ({"EG": 0.8, "SD": 0.2}, "most in Egypt."),
        ({"DZ": 0.5, "MA": 0.4, "TN": 0.1}, "most in Algeria and Morocco."),
        ({"KW": 0.3, "AE": 0.3, "BH": 0.3, "IQ": 0.1}, "most in the Gulf."),
        (dict.fromkeys(["KW", "EG", "MA", "LB", "IQ"], 0.2), "in many countries alike."),
        ({}, "often enough to map it."),
    ],
)
def test_a_words_use_is_put_in_a_sentence(usage, where):
    assert about_usage(ENGLISH, "كلمة", usage).endswith(where)


def test_no_answer_claims_certainty(page):
    html = page.type("واش كاين شي جديد دابا بزاف ديال " * 4)
    assert ">99%" in said(html)
    assert "100%" not in said(html)


def test_restricted_answers_say_so_and_promise_nothing_for_an_outsider(model, page_of):
    page = page_of(model.select(labels="KW,BH"))
    outsider, insider = page.type(TWEET), page.type(EXAMPLES["KW"])
    for html in (outsider, insider):
        assert re.search("restricted to: (Kuwait, Bahrain|Bahrain, Kuwait)", html)
        assert "9 times in 10" not in html
        # With only these two to choose from, "Gulf" would be true of any text.
        assert variety(html) in ("KW", "BH", "unclear")
    assert "elsewhere: Egypt" in outsider
    assert "are calibrated" not in outsider
    assert "elsewhere:" not in insider


def test_dialect_words_are_marked_and_the_bar_shows_their_share(page):
    def dialectness(html):
        return int(re.search(r'aria-valuenow="(\d+)"', html)[1])

    html = page.type(MIXED_EXAMPLE)
    marked = re.findall('<span class="dialect-word">([^<]+)</span></button>', html)
    assert "دلوقتي؟" in marked
    assert "الشركة" not in marked
    assert "It moves between" in html
    assert dialectness(page.type(EXAMPLES["MSA"])) < 20 < dialectness(html) < 80
    assert dialectness(page.type("\n".join(FROM_ONE_SOURCE), pooled=True)) > 80


def test_a_word_alone_or_clicked_shows_its_own_map_and_tweets_that_hold_it(page, model):
    def word_map(**typed):
        html = page.show("classify", typed)
        return re.search('<section class="card word-map.*?</section>', html, re.DOTALL)[0]

    share = model.words("وايد")[0].usage["KW"]
    for html in (word_map(tweet="وايد"), word_map(tweet=f"{TWEET} وايد!", word="وايد")):
        assert f"Kuwait {share:.0%}" in said(html)
        assert re.findall("<mark[^>]*>[^<]*(وايد)", html)[:3] == ["وايد"] * 3
    # A word that was clicked in an earlier text gives way to the most telling one.
    assert "is used most in Egypt" in word_map(tweet=TWEET, word="وايد")
    assert "often enough to map it" in word_map(tweet="شكطبغلوف")


def test_a_set_phrase_is_quoted_as_not_counted(page):
    html = page.type(f"السلام عليكم ورحمة الله، {TWEET}")
    assert "a set phrase that all dialects share: “السلام عليكم" in said(html)


def test_pooled_greetings_get_no_country(page):
    greetings = "هلا والله\nكيف الحال\nهلا وغلا\nيا هلا\nحياك الله"
    assert variety(page.type(greetings, pooled=True)) not in COUNTRIES


def test_a_model_without_a_table_has_no_dialectness_and_no_word_map(model, page_of):
    html = page_of(model.select(members="linear")).type(TWEET)
    assert "pulls-for" in html
    assert "Similar tweets" in html
    assert not re.search("gauge|word-map|Click a word|card votes", html)
