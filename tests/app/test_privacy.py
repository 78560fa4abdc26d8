"""A word planted in a private corpus and a private model reaches no visitor.

The same tour is made with a password, where it must find the word: so each check can fail.
"""

import io
import json
import re
import zipfile
from dataclasses import dataclass, replace
from urllib.parse import quote

import httpx
import pytest

from benchmarks.served import Page, RefusedError
from nadi_core.corpus import Corpus
from nadi_core.ui.access import Audience
from nadi_core.ui.errors.view import VIEWS
from nadi_core.workspace import Workspace
from nadi_core.workspace.sample import sample_corpus

WORD = "زمبرقطوش"
PLANTED = f"شلونك اليوم وايد حلو الجو يا {WORD}"
TYPED = "شلونك اليوم وايد حلو الجو"
PASSWORD = ("host", "correct horse")
ADDRESS = {"set": "secret", "row": "0", "pair": "KW,BH", "word": "وايد", "q": "وايد"}


@dataclass
class HoldsTweets:
    """A member that reads the planted sentence as its context."""

    member: object

    def __getattr__(self, name):
        return getattr(self.member, name)

    def context(self, text):
        return [("KW", PLANTED)]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    rows = sample_corpus().take([code in ("KW", "BH", "EG") for code in sample_corpus().gold])
    texts = [PLANTED, *(f"{text} {WORD}" for text in rows.texts)]
    Workspace(home).add("secret", Corpus.of(texts, ["KW", *rows.gold]), "both")
    return home


@pytest.fixture(scope="module")
def private_model(model):
    first = model.member_names[0]
    members = {**model.members, first: HoldsTweets(model.members[first])}
    return replace(model, members=members, provenance=replace(model.provenance, private=True))


@pytest.fixture(scope="module")
def open_app(serve, home, private_model):
    return serve(Audience(visitors=True), home, private_model)


@pytest.fixture(scope="module")
def locked_app(serve, home, private_model):
    return serve(Audience(visitors=True, signed_in=True), home, private_model, auth=PASSWORD)


def readable(content):
    """A response or a workbook as text, with any JSON escapes undone."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            content = b"".join(map(book.read, book.namelist()))
    text = content.decode(errors="replace")
    return re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)


def everything_from(page, listener, *inputs, **event):
    """A listener's answer or refusal, and the files that it points to."""
    try:
        said = json.dumps(page.settled(listener, *inputs, **event))
    except RefusedError as refusal:
        said = str(refusal)
    links = re.findall(r"gradio_api/file=[^\"\\]+", said)
    return "".join(map(readable, [said.encode(), *(page.http.get(link).content for link in links)]))


def tour(page, home):
    """What each view and export, and then every other listener, gives for the private corpus."""
    stored = str(home / "corpora" / "secret.parquet")
    event = {"url": ADDRESS, "set": "secret", "value": "secret", "typed": TYPED, "text": TYPED}
    event |= {"action": "download", "verdict": "real", "file": stored, "folder": str(home)}
    errors, on_map = 'data-workbench="errors"', 'data-workbench="map"'
    panels = page.type(TYPED).split('class="card context"')
    seen = {"neighbours": panels[0], "context": "".join(panels[1:])}
    for view in VIEWS:
        url = ADDRESS | {"view": view}
        seen[view] = everything_from(page, page.listener("select", errors), url=url)
    seen["map"] = everything_from(page, page.listener("select", on_map), **event)
    seen["hover"] = everything_from(page, page.listener("expand", on_map), **event)
    offered = set(re.findall(r'data-export=\\*"([\w-]+)', "".join(seen.values())))
    for export in sorted(offered | {"tweets", "word-examples", "blind-sheet", "verdicts"}):
        for suffix in ("csv", "xlsx") if export == "tweets" else ("csv",):
            choice = {"url": ADDRESS, "export": export, "format": suffix}
            listener = page.listener("download", errors)
            seen[f"{export}.{suffix}"] = everything_from(page, listener, **choice)
    for listener in page.listeners:
        if listener["api_visibility"] == "private" and "unload" not in str(listener["targets"]):
            seen[listener["api_name"]] = everything_from(page, listener, **event)
    seen["classify"] = str(page.api("classify", TYPED))
    seen["classify_batch"] = str(page.api("classify_batch", [TYPED]))
    for route in ("/", "/ar", "/config", "/gradio_api/info", "/gradio_api/openapi.json"):
        seen[route] = readable(page.http.get(route).content)
    return seen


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
    assert found >= {"neighbours", "context", "map", "hover", *VIEWS}
    assert found >= {"tweets.csv", "tweets.xlsx", "word-examples.csv", "blind-sheet.csv"}
    assert {"labels.csv", "separating-words.csv"} <= set(seen)


def test_nothing_is_answered_without_the_password(locked_app):
    page = Page(locked_app, PASSWORD)
    download = page.listener("download", 'data-workbench="errors"')
    page.settled(page.listener("select", 'data-workbench="errors"'), url=ADDRESS)
    (link,) = page.call(download, url=ADDRESS, export="tweets")
    assert WORD in page.http.get(link).text

    page.http.cookies.clear()
    assert page.http.get(link).status_code == 401
    assert WORD not in readable(page.http.get("/").content)
    with pytest.raises(RefusedError, match="Not authenticated"):
        page.type(TYPED)
    with pytest.raises(httpx.HTTPStatusError, match="401"):
        Page(locked_app, (PASSWORD[0], "wrong"))


def test_no_file_address_leads_to_the_workspace(open_app, home):
    page = Page(open_app)
    mark = 'data-workbench="errors"'
    page.settled(page.listener("select", mark), url={})
    (own,) = page.call(page.listener("download", mark), url={}, export="labels")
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


def test_a_visitor_cannot_name_a_path_load_a_model_or_start_a_download(open_app, home):
    page = Page(open_app)
    stored = home / "corpora" / "secret.parquet"
    zones = [entry for entry in page.listeners if "upload" in str(entry["targets"])]
    assert len(zones) >= 6
    for listener in zones:
        assert "no longer here" in everything_from(page, listener, url={}, file=str(stored))
    assert stored.exists()

    opening = page.listener("apply", 'data-workbench="errors"')
    said = everything_from(page, opening, url={"view": "files"}, folder=str(home))
    assert "manifest.json" not in said
    assert re.search(r"failed\W+true", said)

    with pytest.raises(StopIteration):
        page.listener("click", "corpora-list")
