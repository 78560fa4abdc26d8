"""The Dialects tab, as a user drives it."""

import json
import re

import pytest

from nadi_core.labels import LabelSpace
from nadi_core.workspace.sample import sample_corpus

expect = pytest.importorskip("playwright.sync_api").expect


def upload(page, name, lines):
    file = {"name": name, "mimeType": "text/plain", "buffer": "\n".join(lines).encode()}
    page.locator("#dialects-file input").set_input_files(file)


def test_a_dialect_that_is_taken_out_is_missed_by_both_methods(page):
    page.goto("/?tab=dialects")
    expect(page.locator(".dialects-shares tr[data-code=MA]")).to_contain_text("found")
    page.locator(".dialects-source").get_by_role("button", name="Iraq").click()
    expect(page.locator("#missing-by-shares")).to_contain_text("Iraq")
    expect(page.locator("#missing-by-classifiers")).to_contain_text("Iraq")
    expect(page).to_have_url(re.compile("without=IQ"))
    for moment in ("before", "after"):
        expect(page.locator(f"#{moment}-adapting .heatmaplayer image")).to_be_visible()


def test_an_upload_is_surveyed_for_its_own_page_alone(page, open_page):
    texts = sample_corpus().only(LabelSpace(("EG",))).texts
    page.goto("/?tab=dialects")
    upload(page, "few.txt", texts)
    expect(page.get_by_text("too small to judge")).to_be_visible()

    upload(page, "mine.tsv", ["text\tlabel", *(f"{text}\t<b>glad</b>" for text in texts * 6)])
    expect(page.locator(".dialects-shares tbody tr").first).to_contain_text("Egypt")
    expect(page.locator(".dialects-source .notice")).to_contain_text("<b>glad</b>")
    expect(page.locator("#before-adapting")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as JSON").click()
    assert json.loads(download.value.path().read_text("utf-8"))["rows"] == 6 * len(texts)

    other = open_page()
    other.goto(page.url)
    expect(other.locator("#dialects-set option")).to_have_text(["sample"])
