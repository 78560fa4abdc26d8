"""The owner adds and removes corpora in the page, and nobody else does."""

import pytest

from nadi_core.ui.server.access import Audience
from nadi_core.ui.tab import Site
from nadi_core.workspace import Workspace
from tests.files.samples import CLEAN, TEXTS
from tests.served import Page

pytestmark = pytest.mark.usefixtures("quick_jobs")


@pytest.fixture
def open_tab(model, tmp_path):
    return lambda visitors=False: Page(site=Site(model, Audience(visitors=visitors), tmp_path))


def add(page, name, **fields):
    page.drop("corpora", "corpus", CLEAN)
    page.show("corpora")
    return page.act("corpora", "add_corpus", name=name, **{"role": "reference"} | fields)


def stored():
    return {entry.name: (entry.role, entry.public) for entry in Workspace().entries()[:-1]}


def test_a_corpus_is_added_private_and_removed(open_tab):
    page = open_tab()
    assert add(page, "mine")["message"] == "Added mine."
    assert not add(page, "open", role="both", public="1")["failed"]
    assert stored() == {"mine": ("reference", False), "open": ("both", True)}
    assert Workspace().corpus("mine").texts == TEXTS

    assert "remove_corpus" not in page.show("corpora")
    assert 'data-action="remove_corpus" data-name="mine"' in page.show("corpora", remove="mine")
    page.act("corpora", "remove_corpus", name="mine")
    assert list(stored()) == ["open"]


@pytest.mark.parametrize(
    ("name", "cause"), [("mine", "that name already"), ("../x", "cannot name")]
)
def test_a_name_that_cannot_be_used_loses_nothing(name, cause, open_tab):
    page = open_tab()
    add(page, "mine")
    reply = add(page, name, role="evaluation")
    assert reply["failed"] and cause in reply["message"]
    assert stored() == {"mine": ("reference", False)}
    assert "add_corpus" in page.show("corpora")


def test_a_file_without_labels_asks_for_their_column(open_tab, tmp_path):
    (path := tmp_path / "plain.csv").write_text("\n".join(["text", *TEXTS]), "utf-8")
    page = open_tab()
    page.drop("corpora", "corpus", path)
    html = page.show("corpora")
    assert 'data-role="label"' in html and "add_corpus" not in html


def test_a_damaged_corpus_is_listed_and_can_be_removed(open_tab):
    page = open_tab()
    add(page, "mine")
    Workspace().entry("mine").path.write_bytes(b"PAR1")
    assert "Cannot be opened" in page.show("corpora")
    assert "Cannot be opened" not in page.act("corpora", "remove_corpus", name="mine")["html"]


def test_a_visitor_changes_nothing(open_tab):
    add(open_tab(), "open", public="1")
    visitor = open_tab(visitors=True)
    assert add(visitor, "theirs")["failed"]
    assert visitor.act("corpora", "remove_corpus", name="open")["failed"]
    assert list(stored()) == ["open"]


def test_a_failed_download_says_once_what_to_do_and_can_be_closed(open_tab):
    page = open_tab()
    page.act("corpora", "download_qadi")
    assert page.show("corpora").count("Check the connection and try again") == 1
    assert "Could not download" not in page.act("corpora", "dismiss_download")["html"]
