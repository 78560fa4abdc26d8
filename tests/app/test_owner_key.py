"""Once there is private text, only the address that the server printed opens the owner's app."""

from dataclasses import replace

import httpx
import pytest
from gradio_client import Client

from nadi_core.corpus import Corpus
from nadi_core.ui.server.access import Audience
from nadi_core.ui.server.api import ROUTE
from nadi_core.workspace import Workspace
from tests.served import Page, RefusedError

pytestmark = pytest.mark.usefixtures("quick_jobs")

TWEET = "إنت عامل إيه النهارده يا باشا"
TWEETS = Corpus.of(["شلونك اليوم وايد حلو", TWEET], ["KW", "EG"])


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def printed(quick_jobs, serve, workspace):
    return serve(Audience(visitors=False), workspace.home)


@pytest.fixture
def plain(printed):
    return printed.partition("?")[0]


@pytest.fixture
def private_text(workspace):
    workspace.add("diary", TWEETS, "both", overwrite=True)


def test_the_plain_address_works_until_a_private_corpus_arrives(workspace, plain, tmp_path):
    for entry in workspace.entries()[:-1]:
        workspace.remove(entry.name)
    workspace.add("open", TWEETS, "both", public=True)
    stranger = Page(plain)
    assert stranger.http.get("/").status_code == 200
    assert "open" in stranger.show("corpora")

    workspace.add("diary", TWEETS, "both")
    (tmp_path / "file.txt").write_text(TWEET, "utf-8")
    for call in (lambda: stranger.show("corpora"), lambda: stranger.upload(tmp_path / "file.txt")):
        with pytest.raises(RefusedError, match="key"):
            call()
    for address in ("/", "/ar", "/?key=wrong", "/?key=مفتاح"):
        response = stranger.http.get(address)
        assert response.status_code == 401
        assert "printed in its terminal" in response.text


def test_the_key_becomes_a_cookie_and_leaves_the_address(private_text, printed, plain):
    response = httpx.get(f"{printed}&tab=errors", trust_env=False)
    assert response.headers["location"] == f"{plain}?tab=errors"
    assert "HttpOnly" in response.headers["set-cookie"]
    assert "diary" in Page(printed).show("corpora")


def test_a_page_on_another_port_cannot_use_the_owners_cookie(private_text, printed):
    owner = Page(printed)
    owner.http.headers["Origin"] = "http://127.0.0.1:1"
    with pytest.raises(RefusedError, match="key"):
        owner.show("corpora")


def test_the_api_needs_no_key(private_text, plain):
    page = Page(plain)
    assert page.http.post(ROUTE, json={"text": TWEET}).json()["dialect"] == "EG"
    assert page.api("classify", TWEET)["dialect"] == "EG"
    client = Client(plain, verbose=False, analytics_enabled=False)
    assert client.predict(TWEET, api_name="/classify")["dialect"] == "EG"
    client.close()


def test_a_private_model_locks_the_app_too(serve, model):
    private = replace(model, provenance=replace(model.provenance, private=True))
    plain = serve(Audience(visitors=False), model=private).partition("?")[0]
    with pytest.raises(RefusedError, match="key"):
        Page(plain).type(TWEET)
