"""A word planted in a private corpus and a private model reaches no visitor.

The same tour is made with a password, where it must find the word: so each check can fail.
"""

import inspect
import io
import json
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import quote

import httpx
import pytest

from nadi_core.analysis import projection
from nadi_core.corpus import Corpus, tweet_key
from nadi_core.ui.blocks import TABS
from nadi_core.ui.server.access import Audience
from nadi_core.ui.server.api import ROUTE
from nadi_core.ui.tab import Tab
from nadi_core.ui.tabs.workbench.address import VIEWS
from nadi_core.workspace import Workspace
from nadi_core.workspace.sample import sample_corpus
from tests.served import Page, RefusedError

pytestmark = pytest.mark.usefixtures("quick_jobs", "quick_maps")

WORD = "زمبرقطوش"
PLANTED = f"شلونك اليوم وايد حلو الجو يا {WORD}"
TYPED = "شلونك اليوم وايد حلو الجو"
PASSWORD = ("host", "correct horse")
ADDRESS = {
    "set": "secret",
    "tweet": tweet_key(PLANTED),
    "pair": "KW,BH",
    "word": "وايد",
    "q": "وايد",
}


@dataclass
class HoldsTweets:
    """A member that reads the planted sentence as its context."""

    member: object

    def __getattr__(self, name):
        return getattr(self.member, name)

    def context(self, text):
        return [("KW", PLANTED)]


@dataclass
class FirstHoldsTweets(Mapping):
    """A model's members. Like them, it can be pickled for a worker."""

    members: Mapping

    def __getitem__(self, name):
        member = self.members[name]
        return HoldsTweets(member) if name == next(iter(self)) else member

    def __iter__(self):
        return iter(self.members)

    def __len__(self):
        return len(self.members)


@pytest.fixture(scope="module")
def quick_maps():
    with pytest.MonkeyPatch.context() as patch:
        for slow in ("_umap", "_tsne"):
            patch.setattr(projection, slow, projection._pca)
        yield


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    rows = sample_corpus().take([code in ("KW", "BH", "EG") for code in sample_corpus().gold])
    # The planted tweet stands under both labels of the pair, so that one of the two is an error.
    texts = [PLANTED, f"{PLANTED}!", *(f"{text} {WORD}" for text in rows.texts)]
    Workspace(home).add("secret", Corpus.of(texts, ["KW", "BH", *rows.gold]), "both")
    return home


@pytest.fixture(scope="module")
def private_model(model):
    members = FirstHoldsTweets(model.members)
    return replace(model, members=members, provenance=replace(model.provenance, private=True))


@pytest.fixture(scope="module")
def open_app(quick_jobs, serve, home, private_model):
    return serve(Audience(visitors=True), home, private_model)


@pytest.fixture(scope="module")
def locked_app(quick_jobs, serve, home, private_model):
    return serve(Audience(visitors=True, signed_in=True), home, private_model, auth=PASSWORD)


def readable(content):
    """A response or a workbook as text, with any JSON escapes undone."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            content = b"".join(map(book.read, book.namelist()))
    text = content.decode(errors="replace")
    return re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)


def everything_in(page, reply):
    """A reply, and the files that it points to."""
    said = json.dumps(reply)
    links = re.findall(r"gradio_api/file=[^\"\\]+", said)
    return "".join(map(readable, [said.encode(), *map(page.fetch, links)]))


def tour(page, home):
    """What each view and export, and then every event, gives for the private corpus."""
    panels = page.type(TYPED).split('class="card context"')
    seen = {"neighbours": panels[0], "context": "".join(panels[1:])}
    for view in VIEWS:
        address = ADDRESS | {"view": view}
        reply = page.settled("errors", address)
        seen[view] = everything_in(page, reply)
        for name in set(
            re.findall(r'data-action="export"[^>]* data-name="([\w-]+)', reply["html"])
        ):
            for suffix in ("csv", "xlsx") if name == "tweets" else ("csv",):
                saved = page.act("errors", "export", address, name=name, format=suffix)
                text = readable(page.fetch(saved["download"])) if saved["download"] else ""
                seen[f"{name}.{suffix}"] = seen.get(f"{name}.{suffix}", "") + text
    stored = str(home / "corpora" / "secret.parquet")
    fields = {"corpus": "secret", "row": "0", "tweet": ADDRESS["tweet"], "predicted": "BH"}
    fields |= {"verdict": "real", "file": stored, "folder": str(home), "name": "tweets"}
    for name, tab in TABS.items():
        seen[name] = everything_in(page, page.settled(name, ADDRESS, {"tweet": TYPED}))
        for event, handler in tab.events.items():
            # Any other parameter is given the name of the private corpus.
            sent = dict.fromkeys(inspect.signature(handler).parameters, "secret") | fields
            seen[f"{name}.{event}"] = everything_in(page, page.act(name, event, ADDRESS, **sent))
    seen["/classify"] = str(page.api("classify", TYPED))
    seen["/classify_batch"] = str(page.api("classify_batch", [TYPED]))
    seen[ROUTE] = readable(page.http.post(ROUTE, json={"text": TYPED, "spans": True}).content)
    for route in ("/", "/ar", "/config", "/gradio_api/info", "/gradio_api/openapi.json"):
        seen[route] = readable(page.http.get(route).content)
    return seen


def test_the_tour_knows_every_tab():
    assert all(isinstance(tab, Tab) for tab in TABS.values()), "add your tab's listeners to it"


def test_no_tab_endpoint_or_export_shows_a_visitor_the_word(open_app, home):
    before = (home / "corpora" / "secret.parquet").read_bytes()
    page = Page(open_app)
    seen = tour(page, home)

    assert [place for place, text in seen.items() if WORD in text] == []
    assert "model-written" in seen["neighbours"]
    assert "They are not shown here" in seen["neighbours"]
    # Nor has all that changed the workspace, but for the sample's caches.
    assert sorted(path.name for path in home.iterdir()) == ["cache", "corpora"]
    assert (home / "corpora" / "secret.parquet").read_bytes() == before
    assert [entry.name for entry in Workspace(home).entries()] == ["secret", "sample"]


def test_the_same_tour_finds_the_word_behind_a_password(locked_app, home):
    seen = tour(Page(locked_app, PASSWORD), home)

    found = {place for place, text in seen.items() if WORD in text}
    assert found >= {"neighbours", "context", "map", "map.peek", *VIEWS}
    assert found >= {"tweets.csv", "tweets.xlsx", "word-examples.csv", "blind-sheet.csv"}
    assert {"labels.csv", "separating-words.csv"} <= set(seen)


def test_nothing_is_answered_without_the_password(locked_app):
    page = Page(locked_app, PASSWORD)
    page.show("errors", **ADDRESS)
    link = page.act("errors", "export", ADDRESS, name="tweets")["download"]
    assert WORD in page.fetch(link).decode()

    page.http.cookies.clear()
    with pytest.raises(RefusedError, match="Not authenticated"):
        page.fetch(link)
    assert WORD not in readable(page.http.get("/").content)
    with pytest.raises(RefusedError, match="Not authenticated"):
        page.type(TYPED)
    with pytest.raises(httpx.HTTPStatusError, match="401"):
        Page(locked_app, (PASSWORD[0], "wrong"))


def test_no_file_address_leads_to_the_workspace(open_app, home):
    page = Page(open_app)
    page.show("errors")
    own = page.act("errors", "export", name="labels")["download"]
    page.http.headers["X-Nadi-Secret"] = page.secret
    assert page.http.get(own).status_code == 200

    stored = home / "corpora" / "secret.parquet"
    climb = quote("/.." * 20 + str(stored), safe="")
    for route in (
        f"/gradio_api/file={stored}",
        f"/gradio_api/file/{stored}",
        f"/{own}{climb}",
        *(f"/{folder}/{climb}" for folder in ("nadi-fonts", "nadi-plotly", "static", "assets")),
    ):
        assert page.http.get(route).status_code in (403, 404), route


def test_an_export_belongs_to_the_page_that_made_it(open_app):
    mine, theirs = Page(open_app), Page(open_app)
    for page in (theirs, mine):
        page.show("errors")
        link = page.act("errors", "export", name="labels")["download"]
        assert page.fetch(link)
    assert mine.http.get(link).status_code == 403
    with pytest.raises(RefusedError, match="page that made it"):
        theirs.fetch(link)


def test_a_visitor_cannot_name_a_path_load_a_model_or_start_a_download(open_app, home):
    page = Page(open_app)
    stored = home / "corpora" / "secret.parquet"
    reply = page.act("batch", "receive_file", slot="batch", file=str(stored))
    assert "no longer here" in reply["message"]
    assert stored.exists()

    reply = page.act("errors", "open_model", folder=str(home))
    assert reply["failed"]
    assert "manifest.json" not in reply["message"]
    assert page.act("corpora", "download_qadi")["failed"]


def test_a_visitors_upload_and_verdicts_are_theirs_alone(open_app, tmp_path):
    source = tmp_path / "mine.tsv"
    source.write_text(f"text\tlabel\n{PLANTED}\tEG\nشلونك اليوم\tBH\n", "utf-8")
    mine, theirs = Page(open_app), Page(open_app)
    mine.drop("errors", "set", source)
    assert WORD in mine.show("errors", set="_upload")
    assert WORD not in theirs.show("errors", set="_upload")

    tweet = tweet_key(sample_corpus().texts[0])
    mine.show("errors")
    verdict = {"corpus": "sample", "tweet": tweet, "predicted": "YE", "verdict": "wrong_label"}
    assert not mine.act("errors", "judge", note="my note", **verdict)["failed"]
    assert "my note" in mine.show("errors", tweet=tweet)
    assert "my note" not in theirs.show("errors", tweet=tweet)
