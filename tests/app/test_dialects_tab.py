"""The Dialects tab, without a browser."""

import json

import pytest

from nadi_core.ui.server.access import Audience
from nadi_core.ui.tab import Site
from tests.served import Page

pytestmark = pytest.mark.usefixtures("quick_jobs")

EGYPTIAN, MOROCCAN = "إنت عامل إيه النهارده", "واش نتا مزيان دابا بزاف"


@pytest.fixture
def upload(model, tmp_path):
    def page_with(text, audience=None, **options):
        (tmp_path / "uploads").mkdir()
        page = Page(
            site=Site(model, audience or Audience(visitors=False), tmp_path / "uploads"), **options
        )
        (tmp_path / "mine.csv").write_text(text, "utf-8")
        page.drop("dialects", "dialects", tmp_path / "mine.csv")
        return page

    return page_with


def downloaded(page, kind, **address):
    page.show("dialects", source="_upload", **address)
    reply = page.act("dialects", "download", {"source": "_upload", **address}, kind=kind)
    return page.fetch(reply["download"]).decode("utf-8-sig")


@pytest.mark.parametrize(("visitors", "surveyed"), [(True, 250), (False, 400)])
def test_only_a_visitors_long_file_is_sampled(upload, monkeypatch, visitors, surveyed):
    monkeypatch.setattr("nadi_core.ui.tabs.dialects.MAX_VISITOR_ROWS", 250)
    rows = f"{EGYPTIAN},north\n" * 200 + f"{MOROCCAN},west\n" * 200
    page = upload(f"text,side\n{rows}", Audience(visitors=visitors))
    found = json.loads(downloaded(page, "json", by="0"))
    assert found["rows"] == surveyed
    assert found["groups"]["west"]["regions"]["Maghreb"] > 0.9
    assert ("a random 250 of the file" in page.show("dialects", source="_upload")) == visitors


def test_gold_regions_stand_beside_the_shares_and_can_be_taken_out(upload):
    page = upload("text,label\n" + f"{EGYPTIAN},EG\n{MOROCCAN},MGR\n" * 250)
    assert set(page.settled("dialects", {"source": "_upload"})["figures"]) == {"before", "after"}
    found = json.loads(downloaded(page, "json", without="Maghreb"))
    assert (found["rows"], found["binary_classifiers"]) == (250, None)
    assert found["regions"]["Maghreb"] < 0.02
    assert "too small to judge" in page.show("dialects", source="_upload", without="EG,Maghreb")


def test_a_groups_name_stays_text_in_the_page_the_report_and_the_table(upload):
    page = upload("text,side\n" + f"{EGYPTIAN},=<b>x</b>\n" * 250)
    for html in (downloaded(page, "html", by="0"), page.show("dialects", source="_upload", by="0")):
        assert "=&lt;b&gt;x" in html
    assert "'=<b>x</b>" in downloaded(page, "csv", by="0")


def test_a_column_of_too_many_values_is_refused_in_the_pages_language(upload):
    page = upload("text,user\n" + "".join(f"{EGYPTIAN},u{n}\n" for n in range(600)), language="ar")
    assert "لا يصلح هذا العمود" in page.show("dialects", source="_upload", by="0")


def test_of_two_arabic_columns_the_user_picks_one(upload):
    page = upload("first,second\n" + f"{EGYPTIAN},{MOROCCAN}\n" * 250)
    refused = page.show("dialects", source="_upload")
    assert "second" in refused
    assert "--text-column" not in refused
    page.act("dialects", "choose_for_file", slot="dialects", role="text", value="second")
    assert json.loads(downloaded(page, "json"))["regions"]["Maghreb"] > 0.9
