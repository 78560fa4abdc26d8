"""The Errors and Map tabs, called as their page calls them."""

import csv
import io
import json
import re
from dataclasses import replace
from html import unescape
from threading import Event

import numpy as np
import pandas as pd
import pytest

import nadi_core
from nadi_core.analysis import projection
from nadi_core.analysis.file_evaluation import evaluate_file
from nadi_core.analysis.files.gold import read_gold
from nadi_core.analysis.probes.running import run_probes
from nadi_core.analysis.tags import tag_rows
from nadi_core.corpus import Corpus, tweet_key
from nadi_core.data.reading import read_table
from nadi_core.labels import LabelSpace
from nadi_core.reports.figures import PAIR_COLOURS
from nadi_core.ui.server.access import Audience
from nadi_core.ui.tab import Site
from nadi_core.ui.tabs.workbench.address import CONDITIONS, VIEWS
from nadi_core.workspace.sample import sample_corpus
from tests.served import Page, jobs_in_threads

TEXTS = ["شلونك اليوم", "<img src=x> زمبرقطوش وايد", "=ويش صاير", "خوش سالفة"]
TWEETS = "text,label\n" + "".join(map("{},{}\n".format, TEXTS, ["KW", "KW", "BH", "BH"]))
PREDICTIONS = "Kuwait\nBahrain\nKuwait\nBahrain\n"
MARKS = "text,KW,BH,EG\nشلونك اليوم,y,y,n\nإزيك عامل إيه,n,n,y\nويش صاير,n,y,\n"


def words_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


class User:
    def __init__(self, site, folder, language="en"):
        self.page, self.folder = Page(site=site, language=language), folder
        self.address = {}

    def html(self, tab="errors", **address):
        html = self.page.show(tab, **self.address | address)
        assert "Something went wrong" not in html
        return html

    def show(self, tab="errors", **address):
        return words_of(self.html(tab, **address))

    def act(self, action, address=None, **fields):
        reply = self.page.act("errors", action, self.address | (address or {}), **fields)
        self.address |= reply["moves"]
        return reply

    def drop(self, slot, text, name="file.csv"):
        (self.folder / name).write_text(text, "utf-8")
        self.page.drop("errors", slot, self.folder / name)

    def add_set(self, text):
        self.drop("set", text)
        self.address = {"set": "_upload"}
        self.act("forget_predictions")

    def add_predictions(self, text, name="ours.txt"):
        slot = re.search(r'"dropzone" data-slot="(file[^"]*)', self.html(view="files"))[1]
        self.drop(slot, text, name)
        self.address["system"] = slot

    def judge(self, text, predicted, verdict, note=""):
        named = {"corpus": "_upload", "tweet": tweet_key(text), "predicted": predicted}
        return self.act("judge", verdict=verdict, note=note, **named)

    def note(self, text, gold, predicted, note):
        named = {"corpus": "_upload", "tweet": tweet_key(text), "predicted": predicted}
        return self.page.ask("errors", "save_note", self.address, gold=gold, note=note, **named)

    def listed(self, **address):
        """The number of tweets that the page says it lists."""
        counts = re.findall(
            r'class="(?:heading|hint) count"[^>]*>\D*([\d,]+)', self.html(**address)
        )
        return sum(int(count.replace(",", "")) for count in counts)

    def download(self, name, **address):
        self.show(**address)
        return self.page.fetch(self.act("export", address, name=name)["download"])

    def export(self, name, **address):
        return list(csv.DictReader(io.StringIO(self.download(name, **address).decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def public(tmp_path_factory, model):
    with jobs_in_threads(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("NADI_HOME", str(tmp_path_factory.mktemp("home")))
        # The tests of the maps run t-SNE. Here any points will do.
        patch.setattr(projection, "_tsne", projection._pca)
        yield Site(model, Audience(visitors=True), tmp_path_factory.mktemp("uploads"))


@pytest.fixture
def user(public, tmp_path):
    return User(public, tmp_path)


@pytest.fixture
def owner(public, model, tmp_path):
    (tmp_path / "uploads").mkdir()
    return User(Site(model, Audience(visitors=False), tmp_path / "uploads"), tmp_path)


@pytest.fixture
def uploaded(user):
    user.add_set(TWEETS)
    user.add_predictions(PREDICTIONS)
    return user


def test_an_export_holds_the_whole_selection_and_not_one_page(user, sample):
    rows = user.export("tweets", gold="Gulf", show="errors", page="2")
    gulf = {"KW", "BH", "QA", "AE", "SA", "OM"}
    triples = zip(sample.corpus.ids, sample.gold, sample.predicted, strict=True)
    assert {row["id"] for row in rows} == {i for i, g, p in triples if g in gulf and g != p}


@pytest.mark.parametrize(
    ("name", "view", "columns"),
    [
        ("matrix", "matrix", {"gold", "KW", "BH"}),
        ("labels", "matrix", {"code", "precision", "recall", "f1"}),
        ("tags", "why", {"tag", "rows", "errors"}),
        ("pairs", "pair", {"first", "second", "first_as_second"}),
        ("separating-words", "pair", {"typical_of", "word", "z"}),
        ("misleading-words", "pair", {"pulled_to", "word", "pull"}),
        ("word-examples", "pair", {"text", "label"}),
        ("blind-sheet", "pair", {"key", "dialect", "text", "valid"}),
        ("changes", "compare", {"code", "f1_before", "f1_after"}),
        ("members", "compare", {"name", "alone", "gain"}),
        ("tweets", "compare", {"gold", "predicted", "before", "verdict", "note"}),
        ("probe-pairs", "probes", {"before", "after", "answer_after"}),
    ],
)
def test_each_list_can_be_downloaded(user, name, view, columns):
    assert set(user.export(name, view=view, word="وايد")[0]) >= columns


def test_an_empty_list_is_not_downloaded(user):
    user.show()
    assert "nothing to download" in user.act("export", {"q": "zzz"}, name="tweets")["message"]


def test_a_member_has_its_own_matrix(user, sample):
    name = list(sample.members)[-1]
    rows = user.export("matrix", system=f"member.{name}")
    counts = {row.pop("gold"): {k: int(n) for k, n in row.items() if n != "0"} for row in rows}
    assert counts == sample.member(name).confusion.to_dict()


def test_the_model_can_be_shown_as_it_is_with_names(user, model):
    texts = [f"أنا رايح {place} بكرة عشان عندي شغل" for place in ("البحرين", "تونس", "ليبيا")]
    user.add_set("text,label\n" + "".join(f"{text},EG\n" for text in texts))
    answers = {
        key: [
            row["predicted"]
            for row in sorted(user.export("tweets", system=key), key=lambda r: r["id"])
        ]
        for key in ("model", "with-names")
    }
    assert answers["with-names"] == model.select(use_names=True).scores(texts).predicted.tolist()
    assert answers["with-names"] != answers["model"]


@pytest.mark.parametrize("view", VIEWS)
def test_nonsense_in_the_address_is_ignored(user, view):
    keys = ["pair", "conf", "lasso", "tweet", "level", "against", "probe", "case"]
    text = user.show(view=view, page="999999", **dict.fromkeys(keys, "nan,-1,<b>"))
    expected = {"pair": "Kuwait taken for Bahrain", "probes": "should not move"}
    expected["audit"] = "Which labels are wrong?"
    assert expected.get(view, "All 950 tweets") in text


def test_a_link_to_what_is_absent_says_so(user):
    for address in ({"set": "_upload"}, {"system": "file.sample.1"}):
        assert "no longer here" in user.show(**address) and "Macro-F1" not in user.show(**address)
    assert "not here" in user.show(set="removed")
    assert "not here" in user.show(tweet=tweet_key("not in the sample"))
    assert "cannot tell “odd”" in user.show(tags="odd")


def test_two_dialects_takes_the_selected_cell_and_two_contrasting_colours(user):
    reply = user.page.settled("errors", {"view": "pair", "gold": "JO", "pred": "PS"})
    assert "Jordan taken for Palestine" in words_of(reply["html"])
    assert all(ink in reply["figures"]["pair-map"] for ink in PAIR_COLOURS)


def test_a_score_and_a_pair_are_split_by_names(owner):
    # Each country has a word of its own and a name of its own; the last two tweets have neither.
    texts = ["شلونك وايد", "زرت الكويت", "ويش صاير", "زرت البحرين"]
    gold = ["KW", "KW", "BH", "BH"]
    owner.page.site.workspace.add("words", Corpus.of(texts * 900, gold * 900), "reference")
    rows = zip([*texts, "زرت", "زرت زرت"], [*gold, "KW", "BH"], strict=True)
    owner.add_set("text,label\n" + "".join(f"{text},{code}\n" for text, code in rows))
    owner.add_predictions("BH\nKW\nKW\nBH\nBH\nBH\n")
    text = owner.show(view="why")
    assert "with a name 100.0 2 tweets" in text and "4 tweets, accuracy 25.0%" in text
    text = owner.show(view="pair")
    assert "Names, in tweets from Kuwait الكويت" in text and "words 83.3% 66.7%" in text
    assert [row["id"] for row in owner.export("tweets", view="pair", tags="unseparated")] == ["5"]


def test_a_search_marks_what_it_matched(user):
    user.add_set(f"text,label\n{'كلام ' * 200}<b> الكُويت,KW\nالكويتي,BH\n")
    html = user.html(q="الكويت <b>")
    assert re.findall("<mark>(.*?)</mark>", html) == ["&lt;b&gt;", "الكُويت"]


def test_views_say_what_bare_labels_cannot_tell(uploaded):
    assert "Macro-F1 50.0" in uploaded.show()
    assert "No record of the training rows" in uploaded.show(view="leaks")
    assert "This needs probabilities" in uploaded.show(view="trust")
    assert "This needs a model with several members" in uploaded.show(view="why")
    assert "these predictions are from a file" in uploaded.show(view="pair")
    assert "these predictions are from a file" in uploaded.show(view="probes")


def test_tweets_stay_text_in_the_page_and_in_a_spreadsheet(uploaded):
    assert "<img" not in uploaded.html(tweet=tweet_key(TEXTS[1]))
    tip = uploaded.page.ask("map", "peek", uploaded.address, corpus="_upload", row=1)
    assert tip["tweet"] == tweet_key(TEXTS[1]) and "&lt;img" in tip["html"]
    assert [row["text"] for row in uploaded.export("tweets", q="ويش")] == ["'=ويش صاير"]


def test_refused_predictions_stay_on_the_page_and_nothing_is_lost(uploaded):
    first = uploaded.address["system"]
    uploaded.add_predictions("Kuwait\n" * 3, "short.txt")
    assert "short.txt has 3 rows and file.csv has 4" in uploaded.show()
    assert "Macro-F1" not in uploaded.show()
    assert "Macro-F1 50.0" in uploaded.show(system=first)
    assert "paired interval" in uploaded.show(system=first, view="compare")


def test_the_column_that_was_read_is_named_and_an_unclear_one_is_asked_for(uploaded):
    rows = ["KW,KW,BH", "KW,BH,BH", "BH,KW,BH", "BH,KW,KW"]
    uploaded.add_predictions("\n".join(["label,output", *(r[:5] for r in rows)]), "one.csv")
    assert "read from its column output" in uploaded.show()
    assert "Accuracy 25.0%" in uploaded.show()
    uploaded.add_predictions("\n".join(["label,small,large", *rows]), "two.csv")
    assert "Prediction column" in uploaded.show() and "--" not in uploaded.show()
    slot = uploaded.address["system"]
    uploaded.act("choose_for_file", slot=slot, role="prediction", value="large")
    assert "read from its column large" in uploaded.show()


def test_und_is_no_class_of_the_nadi_scorer_but_a_label_that_is_only_predicted_is(uploaded):
    uploaded.add_predictions("KW\nKW\nBH\nEG\n")
    assert "NADI scorer's way 55.6" in uploaded.show()
    uploaded.add_predictions("KW\nKW\nBH\nund\n")
    assert "way 55.6" not in uploaded.show()


def test_a_region_as_gold_is_scored_at_its_level(user):
    user.add_set("text,label\nشلونك اليوم,Gulf\nإزيك عامل إيه,EG\nكيفك شو الأخبار,LEV\n")
    user.add_predictions("KW\nEG\nMA\n")
    assert "Accuracy 66.7%" in user.show()
    assert [row["gold"] for row in user.export("tweets", show="errors")] == ["Levant"]
    for view in VIEWS:
        assert "Accuracy" in user.show(view=view, system="model", tweet=tweet_key("شلونك اليوم"))


def test_rows_in_latin_letters_say_what_cannot_be_shown(user):
    latin = "ezayak 3amel eh ya basha"
    user.add_set(f"{TWEETS}وايد زين,KW\n{latin},KW\n")
    for view in VIEWS:
        assert latin in user.show(view=view, tweet=tweet_key(latin))
    html = user.page.show("map", {"tweet": latin}, set="_upload", map="pca")
    assert "holds 5 of the 6" in html and "Only text in Arabic script has a place" in html
    user.add_predictions("KW\nKW\nBH\nBH\nKW\nBH\n")
    assert "Only text in Arabic script has nearest" in user.show(view="pair")


def test_files_of_one_name_are_told_apart_compared_and_ranked(uploaded):
    uploaded.add_predictions("KW\nBH\nBH\nBH\n")
    text = uploaded.show(view="compare")
    assert "Before 50.0 ours.txt After 73.3 ours.txt (2)" in text and "Their vote" in text
    scores = {row["system"]: row["accuracy"] for row in uploaded.export("ranking", view="compare")}
    assert len(scores) == 3 and (scores["ours.txt"], scores["ours.txt (2)"]) == ("0.5", "0.75")


def test_the_tweets_that_every_system_gets_wrong_are_listed(user):
    user.add_set("text,label\nno model reads this,KW\nnor this,BH\n")
    user.add_predictions("KW\nKW\n")
    assert [row["id"] for row in user.export("tweets", tags="all_wrong")] == ["2"]


def test_no_file_of_predictions_gives_way_in_silence(uploaded):
    for _ in range(7):
        uploaded.add_predictions(PREDICTIONS)
    text = uploaded.show(view="files")
    assert "ours.txt (8)" in text and "Remove one to add another" in text
    uploaded.drop("set", TWEETS)
    assert "were removed" in uploaded.act("forget_predictions")["message"]


def test_a_visitors_set_is_bounded(user):
    user.add_set("text,label\n" + "هلا,KW\n" * 50_001)
    assert "50,000" in user.show()


def test_a_verdict_lands_on_the_tweet_that_its_event_names(uploaded):
    uploaded.address["tweet"] = tweet_key(TEXTS[2])
    uploaded.judge(TEXTS[1], "BH", "also_valid", "mine")
    assert uploaded.note(TEXTS[1], "KW", "BH", "changed")
    assert uploaded.note(TEXTS[2], "BH", "KW", "unsure")
    assert uploaded.note("not in the set", "BH", "KW", "unsure") is False
    rows = uploaded.export("tweets", show="errors")
    assert [(r["verdict"], r["note"]) for r in rows] == [("also_valid", "changed"), ("", "unsure")]
    assert "not saved" in uploaded.judge("not in the set", "BH", "real")["message"]


def controls_with_counts(html):
    """Each button that lists tweets and shows their number: its change of address, and that."""
    buttons = r"<button[^>]*(?:stat-button|count-button|small).*?</button>"
    for control in [*re.findall("<tr>.*?</tr>", html, re.S), *re.findall(buttons, html, re.S)]:
        go = re.search(r"data-go='(.*?)'", control)
        count = re.search(r'(?:number"|stat-value"|hint"|link")>(?:<b>)?([\d,]+)<', control)
        if go and count:
            yield json.loads(go[1]), int(count[1].replace(",", ""))


def figures_with_counts(user, **address):
    """The same for a row of the matrix and for the bins of confidence."""
    figures = user.page.settled("errors", user.address | address)["figures"]
    if "matrix" in figures:
        cells = json.loads(figures["matrix"])["data"][0]
        counts = [int(text or 0) for text in cells["text"][1]]
        yield from zip(cells["customdata"][1], counts, strict=True)
    if "reliability" in figures:
        bins = json.loads(figures["reliability"])["data"][1]
        counts = [int(text.split()[-1]) for text in bins["hovertext"]]
        yield from zip(bins["customdata"], counts, strict=True)


def check_counts(user, **address):
    """Click each count of a view, and return how many there were."""
    counts = [*controls_with_counts(user.html(**address)), *figures_with_counts(user, **address)]
    for change, count in counts:
        assert user.listed(**address | change) == count, (address, change)
    return len(counts)


EVERY_CONDITION = {
    **{"gold": "KW", "pred": "BH", "between": "KW,BH", "show": "errors", "tags": "right_region"},
    **{"conf": "0.1,0.9", "q": "ا", "lasso": "-99,-99,99,-99,0,99", "lasso_on": "pca"},
    "group": "even",
}


@pytest.mark.parametrize(
    "filters", [{"labels": "EG,KW,BH"}, EVERY_CONDITION], ids=["no-condition", "all-set"]
)
def test_every_count_is_the_length_of_the_list_that_it_opens(user, unequal_systems, filters):
    assert set(EVERY_CONDITION) == set(CONDITIONS)
    kept = np.isin(sample_corpus().gold_array, ["EG", "KW", "BH", "SY", "MSA"])
    corpus = sample_corpus().take(kept)
    halves = np.resize(["even", "odd"], len(corpus))
    table = pd.DataFrame({"text": corpus.texts, "label": corpus.gold, "half": halves})
    user.add_set(table.to_csv(index=False))
    for file in unequal_systems[2::-1]:
        user.add_predictions(pd.read_csv(file)[kept].to_csv(index=False), file.name)
    user.address |= {"against": "file._upload.2", "by": "half", **filters}
    assert user.listed() > 0
    for view in set(VIEWS) - {"probes", "files"}:
        assert check_counts(user, view=view) >= 2, view
    assert check_counts(user, level="regions")
    # Here it is the selected cell that chooses the pair.
    assert check_counts(user, view="pair", gold="SY", pred="EG")


def test_a_region_that_is_also_a_label_lists_what_was_counted(user):
    user.add_set("text,label\nشلونك,Gulf\nوايد,KW\nإزيك,EG\n")
    user.add_predictions("KW\nKW\nEG\n")
    user.address |= {"view": "compare", "level": "regions"}
    figure = json.loads(user.page.settled("errors", user.address)["figures"]["difference"])
    rows = [change for change in figure["data"][1]["customdata"] if change["gold"]]
    assert [user.listed(**change) for change in rows] == [1, 1, 1]


def test_a_tag_can_also_narrow_what_is_listed(user, sample):
    counts = controls_with_counts(user.html(view="why", gold="KW"))
    (count,) = (n for go, n in counts if (go["gold"], go["tags"]) == ("KW", "gold_plausible"))
    assert 0 < count == (tag_rows(sample)["gold_plausible"] & (sample.gold == "KW")).sum()


@pytest.mark.parametrize("labels", ["", "countries"])
def test_the_page_gives_each_system_the_commands_score(user, model, unequal_systems, labels):
    user.address["labels"] = labels
    scores = {}
    for system in [model, *unequal_systems[:3]]:
        if system is not model:
            user.add_predictions(system.read_text(), system.name)
        summary = evaluate_file(sample_corpus(), system, labels=labels or None).summary
        scores[system.name] = summary["macro_f1"]
        assert f"Macro-F1 {100 * summary['macro_f1']:.1f}" in user.show()
    ranked = user.export("ranking", view="compare")
    assert {row["system"]: float(row["macro_f1"]) for row in ranked} == pytest.approx(scores)
    before, after = (f"{100 * scores[name]:.1f} {name}" for name in ("eight.csv", "regions.csv"))
    assert f"Before {before} After {after}" in user.show(view="compare")
    assert ("leaves out 50 of the 950" in user.show()) == bool(labels)


def test_a_multi_label_count_is_the_length_of_its_list(user):
    user.add_set(MARKS)
    user.add_predictions("KW\nBH\nEG\n")
    user.address |= {"tags": "missed", "q": "ويش"}
    counts = list(controls_with_counts(user.html()))
    assert [user.listed(**change) for change, _ in counts] == [n for _, n in counts] == [1, 1, 2]
    assert "Macro-F1 50.0" in user.show(labels="KW,BH")


def test_a_verdict_leaves_the_note_that_another_window_saved(uploaded):
    uploaded.judge(TEXTS[1], "BH", "real", "old")
    uploaded.note(TEXTS[1], "KW", "BH", "new")
    uploaded.judge(TEXTS[1], "BH", "wrong_label")
    (row,) = uploaded.export("tweets", tags="wrong_label")
    assert row["note"] == "new"


def test_the_sheet_is_for_the_listed_tweets_and_says_whom_it_has_nothing_for(user, sample):
    html = user.html(view="pair", pair="KW,BH", gold="JO", pred="PS")
    change = json.loads(re.search(r"data-go='([^']*)'[^>]*>Verdicts", html)[1])
    errors = sample.confusion.count("KW", "BH") + sample.confusion.count("BH", "KW")
    assert (
        user.listed(**change) == errors and len(user.export("blind-sheet", **change)) == 2 * errors
    )
    refusal = user.act("export", change, name="blind-sheet", dialect="MA")["message"]
    assert "None of the listed errors has Morocco" in refusal


def test_a_search_has_a_chip_and_bare_labels_ignore_a_range_of_confidence(uploaded):
    assert "Search: وايد" in uploaded.show(q="وايد")
    assert uploaded.listed(conf="0.2,0.6") == 4 and "Confidence" not in uploaded.show(conf="0,0.6")


def test_a_saved_comparison_names_its_systems_in_characters_that_xml_allows(uploaded):
    uploaded.add_predictions("KW\nBH\nBH\nBH\n", "a\x01b.txt")
    figures = uploaded.page.settled("errors", uploaded.address | {"view": "compare"})["figures"]
    for name in ("difference", "gains"):
        title = json.loads(figures[name])["layout"]["meta"]["title"]
        assert title == "Before: ours.txt. After: ab.txt."


def test_a_column_splits_the_score_and_a_group_narrows_the_list(user):
    rows = zip(TEXTS, ["KW", "KW", "BH", "BH"], "abbb", ["01/02/2025"] * 4, strict=True)
    user.add_set("text,label,source,date\n" + "".join(",".join(row) + "\n" for row in rows))
    user.add_predictions(PREDICTIONS)
    user.address |= {"view": "groups", "by": "source"}
    groups = [(change["group"], count) for change, count in controls_with_counts(user.html())]
    assert groups == [("b", 3), ("a", 1)]
    assert [row["id"] for row in user.export("tweets", group="b", show="errors")] == ["2", "3"]
    assert user.listed(group="b", labels="BH") == 2
    assert "Day first" in user.show(by="date") and "2025-02" in user.show(by="date", dates="dmy")


def test_a_multi_label_set_has_the_commands_scores_by_a_column(user):
    sources = ["source", "a", "b", "b"]
    user.add_set("".join(map("{},{}\n".format, MARKS.splitlines(), sources)))
    user.add_predictions("KW\nBH\nBH\n")
    user.address |= {"by": "source"}
    command = evaluate_file(user.folder / "file.csv", user.folder / "ours.txt", by="source")
    found = {row["group"]: float(row["macro_f1"]) for row in user.export("groups")}
    assert found == pytest.approx({group.value: group.macro_f1 for group in command.groups})

    assert [row["id"] for row in user.export("tweets", group="b")] == ["2", "3"]
    assert "source: b" in user.show(group="b", labels="KW,BH")
    counts = list(controls_with_counts(user.html(tags="missed", group="a")))
    assert [user.listed(**change) for change, _ in counts] == [count for _, count in counts]
    assert sorted(count for change, count in counts if change["group"] == "b") == [1, 2]


def test_a_suspect_is_judged_and_the_corpus_comes_back_corrected(user):
    corpus = sample_corpus().only(LabelSpace(("EG", "MA")))
    labels = [{"EG": "Egypt", "MA": "Morocco"}[code] for code in corpus.gold]
    texts = ["مش عايز أروح دلوقتي خالص يا عم", "شلونك اليوم", *corpus.texts]
    given = pd.DataFrame({"text": texts, "label": ["Morocco", "Egypt", *labels], "likes": "007"})
    user.add_set(given.to_csv(index=False))
    first = user.export("tweets", view="audit")[0]
    assert (first["id"], first["gold"], first["predicted"]) == ("1", "MA", "EG")
    assert "Relabel as Egypt" in user.show(view="audit", tweet=tweet_key(texts[0]))
    user.judge(texts[0], "EG", "relabel")
    user.judge(texts[1], "MA", "wrong_label")
    reply = user.act("export_corrected", corpus="_upload", format="csv")
    assert re.findall(r"\d+", reply["message"]) == ["1", "1"]
    given.loc[0, "label"] = "Egypt"
    (user.folder / "saved.csv").write_bytes(user.page.fetch(reply["download"]))
    assert read_table(user.folder / "saved.csv").to_pylist() == given.drop(1).to_dict("records")


def test_a_corrected_corpus_can_be_had_without_the_guard_for_spreadsheets(uploaded):
    reply = uploaded.act("export_corrected", corpus="_upload", format="jsonl")
    lines = uploaded.page.fetch(reply["download"]).splitlines()
    assert [json.loads(line)["text"] for line in lines] == TEXTS


def test_a_corrected_score_is_shown_only_once_a_verdict_bears_on_it(uploaded):
    assert "With verdicts" not in uploaded.show()
    uploaded.judge(TEXTS[0], "KW", "wrong_label")
    assert "With verdicts 25.0" in uploaded.show()


def test_a_part_that_is_refused_leaves_the_rest_of_its_view(uploaded):
    text = uploaded.show(view="pair")
    assert "A map needs at least 5 tweets" in text and "Kuwait taken for Bahrain" in text


def test_copies_of_a_text_open_each_with_its_own_label(user):
    user.add_set("id,text,label\nfirst,ويش صاير,KW\nsecond,ويش صاير,BH\n")
    assert "Tweet second" in user.show(tweet=f"{tweet_key('ويش صاير')}.1")


def test_a_sheet_is_shown_beside_the_verdict_exported_with_it_and_undone(uploaded, tmp_path):
    uploaded.judge(TEXTS[1], "BH", "real", "mine")
    key, other = map(tweet_key, TEXTS[1:3])
    answers = f"key,dialect,valid,note\n{key},BH,yes,theirs\n{key},KW,yes,\n{other},KW,no,\n"
    answers += f"{other},BH,yes,\n"
    uploaded.drop("sheet", answers, "speaker.csv")
    assert uploaded.act("import_sheet", slot="sheet")["message"] == "Answers imported: 4."
    text = uploaded.show(view="verdicts", tweet=key)
    assert "You / speaker.csv 1 0%" in text and "speaker.csv Valid in Bahrain theirs" in text
    assert [row["note"] for row in uploaded.export("tweets", tags="disputed")] == ["mine"]

    (tmp_path / "marks.csv").write_bytes(uploaded.download("multi-label", view="verdicts"))
    marks = read_gold(tmp_path / "marks.csv")
    assert marks.corpus.texts == (*TEXTS[1:3],) and marks.labels.codes == ("KW", "BH")
    assert marks.judged.tolist() == [[True, False], [True, True]]
    assert marks.y_true.tolist() == [[True, False], [False, True]]

    uploaded.act("remove_sheet", name="speaker.csv")
    assert [row["note"] for row in uploaded.export("verdicts", view="verdicts")] == ["mine"]


def test_a_visitors_upload_and_verdicts_are_their_own(uploaded, public, tmp_path):
    uploaded.judge(TEXTS[1], "BH", "also_valid")
    assert "1 of 2 errors checked" in uploaded.show()
    other = User(public, tmp_path)
    assert "زمبرقطوش" not in other.show(**uploaded.address)
    other.add_set(TWEETS)
    other.add_predictions(PREDICTIONS)
    assert "Not checked yet Counts as wrong. 2" in other.show(view="verdicts")
    assert not list(public.workspace.home.rglob("verdicts*"))


def test_a_visitor_can_neither_open_nor_tune_a_model(user):
    for reply in user.act("open_model", folder="."), user.act("tune", corpus="sample"):
        assert reply["failed"] and "Only the person who runs this app" in reply["message"]


def test_probes_are_the_librarys_for_a_member_too_and_take_own_pairs(user, model, sample):
    name, results = model.member_names[-1], run_probes(model, sample.corpus)
    rows = user.export("probes", view="probes", system=f"member.{name}")
    assert [float(row["changed"]) for row in rows] == pytest.approx(
        [p.share(name) for p in results]
    )
    user.add_set(TWEETS)
    user.drop("pairs", "before,after,expect\nشلونك شخبارك وايد,إزيك عامل إيه أوي,EG\n", "mine.csv")
    text = user.show(view="probes", probe="mine", case="0")
    assert "mine yours 1 100.0%" in text and "100.0% of the answers moved" in text
    user.drop("pairs", "text\nشلونك\n")
    assert "needs the columns before and after" in user.show(view="probes")


def test_a_set_with_several_valid_dialects_lists_what_was_missed_and_overclaimed(user):
    user.add_set(MARKS)
    assert "How many countries" in user.show(tweet=tweet_key("ويش صاير"))
    user.add_predictions("KW\nBH\nEG\n")
    assert "Macro-F1 33.3" in user.show() and "Their vote" in user.show()
    assert [row["missed"] for row in user.export("tweets", tags="missed", gold="BH")] == ["BH"] * 2
    assert [row["id"] for row in user.export("tweets", tags="overclaimed")] == ["2"]
    assert "needs one gold label" in user.show("map")


def test_a_quick_map_stands_in_until_the_better_one_is_drawn(owner, sample, monkeypatch):
    drawn = Event()
    monkeypatch.setattr(projection, "_umap", lambda vectors: drawn.wait(60) and vectors[:, :2])
    owner.page.site.workspace.add("mine", sample.corpus.sample(60), "evaluation")
    owner.show("map", map="pca")
    reply = owner.page.call("map", "show")
    assert reply["waiting"] and "quick first map" in reply["html"] and reply["figures"]["map"]
    drawn.set()
    assert 'data-lasso-on="umap"' in owner.html("map")


def test_the_owner_tunes_on_a_set_and_its_verdicts_and_compares(
    owner, sample, own_workspace, quick_tuning
):
    # Labels that are swapped throughout are what tuning can learn and the original cannot know.
    corpus = sample.corpus.take(np.isin(sample.gold, ["EG", "MA"])).sample(60)
    swapped = tuple({"EG": "MA", "MA": "EG"}[code] for code in corpus.gold)
    owner.page.site.workspace.add("mine", replace(corpus, gold=swapped), "evaluation")
    named = {"corpus": "mine", "tweet": corpus.keys[0], "predicted": corpus.gold[0]}
    owner.act("judge", verdict="wrong_label", **named)
    owner.act("tune", corpus="mine")
    owner.act("tune", corpus="mine")
    text = owner.show()
    before, after = map(float, re.search(r"Before ([\d.]+) .*? After ([\d.]+)", text).groups())
    assert after > before + 20 and "cross-validated" in text
    assert [folder.name for folder in (own_workspace / "models").iterdir()] == ["tuned-1"]
    seen = nadi_core.load(own_workspace / "models/tuned-1").seen(corpus.texts)
    assert not seen[0] and seen[1:].mean() > 0.9


def test_tuning_that_changes_no_answer_says_why(owner, sample, quick_tuning):
    sure = sample.correct & (sample.confidence > 0.9) & np.isin(sample.gold, ["EG", "MA"])
    owner.page.site.workspace.add("mine", sample.corpus.take(sure), "evaluation")
    owner.act("tune", corpus="mine")
    assert "No answer changed" in owner.show()


def test_the_shipped_model_is_opened_by_name(owner):
    assert owner.act("open_model", folder="shipped")["moves"]["system"].startswith("model.")


def test_every_view_is_drawn_in_arabic(public, tmp_path):
    user = User(public, tmp_path, "ar")
    assert all("متوسط F1" in user.show(view=view, case="0") for view in VIEWS)
