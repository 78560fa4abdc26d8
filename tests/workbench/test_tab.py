"""The tabs of an app that others can reach, called as its page calls them."""

import csv
import io
import json
import re
from html import unescape

import pytest

from benchmarks.served import Page, RefusedError, served
from nadi_core.ui.errors.view import VIEWS

TWEETS = "text,label\nشلونك اليوم,KW\n<img src=x> زمبرقطوش وايد,KW\n=ويش صاير,BH\nخوش سالفة,BH\n"
PREDICTIONS = "Kuwait\nBahrain\nKuwait\nBahrain\n"


class Tab:
    def __init__(self, url, folder):
        self.page, self.folder, self.address = Page(url), folder, {}

    def send(self, event, tab="errors", address=None, **more):
        listener = self.page.listener(event, f'data-workbench="{tab}"')
        call = self.page.settled if event == "select" else self.page.call
        return call(listener, url=self.address | (address or {}), **more)[0]

    def show(self, **address):
        """The tab's text."""
        html = json.loads(self.send("select", address=address))["html"]
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())

    def upload(self, kind, text, name="file.csv"):
        (self.folder / name).write_text(text, "utf-8")
        answer = json.loads(
            self.send("upload", kind=kind, file=self.page.upload(self.folder / name))
        )
        self.address |= answer["address"]
        return answer

    def export(self, name, **address):
        self.show(**address)
        content = self.page.http.get(self.send("download", address=address, export=name)).content
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    with served(tmp_path_factory.mktemp("home"), "--public") as server:
        yield server
        assert "Traceback" not in server.log.read_text("utf-8")


@pytest.fixture
def tab(public, tmp_path):
    return Tab(public.url, tmp_path)


@pytest.fixture
def uploaded(tab):
    tab.upload("corpus", TWEETS)
    tab.upload("predictions", PREDICTIONS, "ours.txt")
    return tab


def test_an_export_holds_the_whole_selection_and_not_one_page(tab, sample):
    rows = tab.export("tweets", gold="Gulf", show="errors", page="2")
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
        ("tweets", "compare", {"gold", "predicted", "before"}),
    ],
)
def test_each_list_can_be_downloaded(tab, name, view, columns):
    assert set(tab.export(name, view=view, word="وايد")[0]) >= columns


def test_an_empty_list_is_not_downloaded(tab):
    with pytest.raises(RefusedError, match="nothing to download"):
        tab.export("tweets", q="no such text")


def test_a_member_has_its_own_matrix(tab, sample):
    name = list(sample.members)[-1]
    rows = tab.export("matrix", system=f"member.{name}")
    counts = {row.pop("gold"): {k: int(n) for k, n in row.items() if n != "0"} for row in rows}
    assert counts == sample.member(name).confusion.to_dict()


@pytest.mark.parametrize("view", VIEWS)
def test_nonsense_in_the_address_is_ignored(tab, view):
    nonsense = dict.fromkeys(["pair", "conf", "lasso", "row", "level", "against"], "nan,-1,<b>")
    text = tab.show(view=view, page="999999", **nonsense)
    assert ("Kuwait taken for Bahrain" if view == "pair" else "All 950 tweets") in text


def test_a_link_to_what_is_absent_says_so(tab):
    assert "not here" in tab.show(set="_upload", system="file.abc")
    assert "cannot tell “odd”" in tab.show(tags="odd")


def test_views_say_what_bare_labels_cannot_tell(uploaded):
    assert "Macro-F1 50.0" in uploaded.show()
    assert "No record of the training rows" in uploaded.show(view="leaks")
    assert "This needs probabilities" in uploaded.show(view="trust")
    assert "This needs a model with several members" in uploaded.show(view="why")
    assert "these predictions are from a file" in uploaded.show(view="pair")
    assert "paired interval" in uploaded.show(view="compare")


def test_tweets_stay_text_in_the_page_and_in_a_spreadsheet(uploaded):
    assert "<img src=x> زمبرقطوش" in uploaded.show(row="1")
    assert "<img" not in uploaded.send("expand", "map", {"row": "1"})
    assert [row["text"] for row in uploaded.export("tweets", q="ويش")] == ["'=ويش صاير"]


def test_mismatched_predictions_are_refused_and_nothing_is_lost(uploaded):
    answer = uploaded.upload("predictions", "Kuwait\n" * 3, "short.txt")
    assert answer["failed"]
    assert "short.txt has 3 rows and file.csv has 4" in answer["message"]
    assert "Macro-F1 50.0" in uploaded.show()


def test_a_visitors_set_is_bounded(tab):
    assert "50,000" in tab.upload("corpus", "text,label\n" + "هلا,KW\n" * 50_001)["message"]


def test_a_visitors_upload_and_verdicts_are_their_own(uploaded, public, tmp_path):
    uploaded.send("submit", address={"row": "1"}, verdict="also_valid", note="mine")
    assert "1 of 2 errors checked" in uploaded.show()
    assert [row["note"] for row in uploaded.export("verdicts")] == ["mine"]

    other = Tab(public.url, tmp_path)
    assert "زمبرقطوش" not in other.show(**uploaded.address)
    other.upload("corpus", TWEETS)
    other.upload("predictions", PREDICTIONS, "ours.txt")
    assert "Not checked yet Counts as wrong. 2" in other.show(view="verdicts")
    assert not list(public.home.rglob("verdicts*"))


def test_a_visitor_cannot_open_a_model(tab):
    answer = json.loads(tab.send("apply", folder="."))
    assert answer["failed"]
    assert "Only the person who runs this app" in answer["message"]
