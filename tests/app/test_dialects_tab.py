"""The Dialects tab, without a browser."""

import json
import re
from io import BytesIO

import pandas as pd
import pytest

from nadi_core.errors import AppError
from nadi_core.ui.server.access import Audience
from nadi_core.ui.tab import Site
from nadi_core.ui.tabs.dialects.choice import address_key
from nadi_core.workspace import Workspace
from tests.served import Page

pytestmark = pytest.mark.usefixtures("quick_jobs")

EGYPTIAN, MOROCCAN = "إنت عامل إيه النهارده", "واش نتا مزيان دابا بزاف"
SIDE = address_key("side")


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
    monkeypatch.setattr("nadi_core.ui.tabs.dialects.choice.MAX_VISITOR_ROWS", 250)
    rows = f"{EGYPTIAN},north\n" * 200 + f"{MOROCCAN},west\n" * 200
    page = upload(f"text,side\n{rows}", Audience(visitors=visitors))
    found = json.loads(downloaded(page, "json", by=SIDE))
    assert found["rows"] == surveyed
    assert found["groups"]["west"]["regions"]["Maghreb"] > 0.9
    assert ("a random 250 of the file" in page.show("dialects", source="_upload")) == visitors


def test_gold_regions_stand_beside_the_shares_and_can_be_taken_out(upload):
    page = upload("text,label\n" + f"{EGYPTIAN},EG\n{MOROCCAN},MGR\n" * 250)
    assert set(page.settled("dialects", {"source": "_upload"})["figures"]) == {"before", "after"}
    found = json.loads(downloaded(page, "json", without="Maghreb"))
    assert (found["rows"], found["binary_classifiers"]) == (250, None)
    assert found["regions"]["Maghreb"] < 0.02
    assert "rows labelled Maghreb were taken out" in downloaded(page, "html", without="Maghreb")
    assert "mine.csv without Maghreb" in downloaded(page, "csv", without="Maghreb")
    assert "too small to judge" in page.show("dialects", source="_upload", without="EG,Maghreb")


def test_a_groups_name_stays_text_in_the_page_the_report_and_the_table(upload):
    page = upload("text,side\n" + f"{EGYPTIAN},=<b>x</b>\n" * 250)
    for html in (
        downloaded(page, "html", by=SIDE),
        page.show("dialects", source="_upload", by=SIDE),
    ):
        assert "=&lt;b&gt;x" in html
    assert "'=<b>x</b>" in downloaded(page, "csv", by=SIDE)


def test_a_column_of_too_many_values_is_refused_and_the_shares_stay(upload):
    page = upload("text,side\n" + "".join(f"{EGYPTIAN},u{n}\n" for n in range(600)), language="ar")
    html = page.show("dialects", source="_upload", by=SIDE)
    assert ("أكثر من 500 فئة" in html, 'data-code="Nile"' in html) == (True, True)


def test_a_column_of_authors_countries_is_not_taken_for_gold(upload):
    page = upload("text,country\n" + f"{EGYPTIAN},France\n{MOROCCAN},Qatar\n" * 150)
    reply = page.settled("dialects", {"source": "_upload"})
    assert (reply["figures"], "could not be read" in reply["html"]) == ({}, False)


def test_the_order_and_the_period_of_dates_can_be_chosen(upload):
    rows = f"{EGYPTIAN},01/02/2024\n{MOROCCAN},01/03/2024\n" * 150 + f"{EGYPTIAN},soon\n"
    page, by = upload(f"text,date\n{rows}"), address_key("date")
    asked = page.show("dialects", source="_upload", by=by)
    assert re.search(r'id="dialects-order"[^>]*aria-invalid="true"', asked)
    found = json.loads(downloaded(page, "json", by=by, order="dmy", period="month"))
    assert list(found["groups"]) == ["2024-02", "2024-03"]
    html = page.show("dialects", source="_upload", by=by, order="dmy", period="month")
    assert ("soon" in html, "The groups really differ" in html) == (True, True)


def test_a_set_that_has_gone_is_never_replaced_by_the_sample(upload):
    page = upload(f"text\n{EGYPTIAN}\n")
    html = page.show("dialects", source="removed")
    assert ("no longer in the workspace" in html, 'id="dialects-source"' in html) == (True, True)
    assert "dialects-findings" not in html
    reply = page.act("dialects", "download", kind="csv", source="removed")
    assert (reply["failed"], reply["download"]) == (True, None)


def test_the_controls_outlast_a_stopped_job(upload, monkeypatch):
    def stopped(*arguments):
        raise AppError("stopped")

    monkeypatch.setattr(Workspace, "votes", stopped)
    html = upload(f"text\n{EGYPTIAN}\n").show("dialects")
    assert ("Stopped before the end" in html, 'id="dialects-source"' in html) == (True, True)


def label_next(page, address):
    """Label the text that is on view, rightly, as a click on its button does."""
    html = page.show("dialects", **address)
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', html))
    text = html.partition('class="dialects-text"')[2][:400]
    return page.act(
        "dialects", "set_label", address, label="مصر" * (EGYPTIAN in text) or "Maghreb", **fields
    )


@pytest.mark.parametrize("visitors", [False, True])
def test_labels_in_the_page_correct_the_shares_and_only_the_owners_are_stored(
    upload, own_workspace, visitors
):
    page = upload("text\n" + f"{EGYPTIAN}\n{MOROCCAN}\n" * 150, Audience(visitors=visitors))
    for _ in range(30):
        reply = label_next(page, {"source": "_upload", "label": "1"})
    assert "corrected by 30 labelled rows" in reply["html"]
    assert json.loads(downloaded(page, "json"))["checked"] == 30
    assert len(list(own_workspace.glob("samples/*.json"))) == (0 if visitors else 1)
    assert page.act("dialects", "set_label", source="_upload", key="old", row="0", label="EG")[
        "failed"
    ]
    page.act("dialects", "clear_labels", source="_upload")
    assert json.loads(downloaded(page, "json"))["checked"] == 0


def test_the_sheet_goes_out_and_comes_back(upload, tmp_path):
    page, address = upload("text\n" + f"{EGYPTIAN}\n{MOROCCAN}\n" * 250), {"source": "_upload"}
    page.show("dialects", **address)
    link = page.act("dialects", "draw_sheet", address, source="_upload")["download"]
    sheet = pd.read_excel(BytesIO(page.fetch(link)))
    sheet["label"] = sheet["text"].map({EGYPTIAN: "Egypt", MOROCCAN: "Algeria"})
    for rows, said in [(sheet.assign(text="نص آخر"), "was not drawn from"), (sheet, "sheet: 300")]:
        rows.to_excel(tmp_path / "back.xlsx", index=False)
        page.drop("dialects", "dialects-sheet", tmp_path / "back.xlsx")
        assert (
            said in page.act("dialects", "import_sheet", address, slot="dialects-sheet")["message"]
        )
    assert json.loads(downloaded(page, "json"))["shares"]["DZ"] == pytest.approx(0.5, abs=0.05)


def test_of_two_arabic_columns_the_user_picks_one(upload):
    page = upload("first,second\n" + f"{EGYPTIAN},{MOROCCAN}\n" * 250)
    refused = page.show("dialects", source="_upload")
    assert "second" in refused
    assert "--text-column" not in refused
    page.act("dialects", "choose_for_file", slot="dialects", role="text", value="second")
    assert json.loads(downloaded(page, "json"))["regions"]["Maghreb"] > 0.9
