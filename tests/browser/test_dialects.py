"""The Dialects tab, as a user drives it."""

import json
import re

import pytest

from nadi_core.labels import LabelSpace
from nadi_core.workspace.sample import sample_corpus

expect = pytest.importorskip("playwright.sync_api").expect


def upload(page, name, lines):
    file = {"name": name, "mimeType": "text/plain", "buffer": "\n".join(lines).encode()}
    page.locator(".dialects-source input[type=file]").set_input_files(file)


def test_dialects_taken_out_by_quick_clicks_are_all_missed(page):
    page.goto("/?tab=dialects")
    expect(page.locator(".dialects-shares tr[data-code=Maghreb]")).to_contain_text("found")
    for name in ("Iraq", "Egypt", "Sudan"):
        page.locator(".dialects-source").get_by_role("button", name=name).dispatch_event("click")
    expect(page).to_have_url(re.compile("without=IQ(,|%2C)EG(,|%2C)SD"))
    for name in ("Iraq", "Egypt", "Sudan"):
        expect(page.locator("#missing-by-shares")).to_contain_text(name)
    page.get_by_role("button", name="Run the binary classifiers").click()
    expect(page.locator("#missing-by-classifiers")).to_contain_text("Iraq")
    for moment in ("before", "after"):
        expect(page.locator(f"#{moment}-adapting .heatmaplayer image")).to_be_visible()


def test_an_upload_is_surveyed_by_date_for_its_own_page_alone(page, open_page):
    texts = sample_corpus().only(LabelSpace(("EG",))).texts
    page.goto("/?tab=dialects")
    rows = (f"{text}\t2024-0{month}-15" for month in (1, 2, 3) for text in texts * 2)
    upload(page, "mine.tsv", ["text\tdate", *rows])
    expect(page.locator(".dialects-shares tbody tr").first).to_contain_text("Nile")
    expect(page.locator("#before-adapting")).to_have_count(0)
    page.get_by_label("Group by").select_option(label="date")
    expect(page.locator(".dialects-trends figure").first.locator("circle")).to_have_count(3)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as JSON").click()
    assert download.value.suggested_filename == "mine-dialects.json"
    assert json.loads(download.value.path().read_text("utf-8"))["rows"] == 6 * len(texts)

    other = open_page()
    other.goto(page.url)
    expect(other.get_by_text("That upload is no longer here")).to_be_visible()
    expect(other.locator("#dialects-source")).not_to_contain_text("mine.tsv")

    upload(page, "few.tsv", ["text\tuser", *(f"{text}\tme" for text in texts)])
    expect(page.get_by_text("too small to judge")).to_be_visible()
    expect(page.get_by_label("Group by")).to_have_value("")


def test_the_sample_is_labelled_by_keyboard_and_a_reload_loses_nothing(page):
    page.goto("/?tab=dialects")
    page.get_by_role("button", name="Start labelling").click()
    expect(page.locator("#dialects-labelling")).to_be_in_viewport(ratio=1)
    for number, key in enumerate("152", 1):
        expect(page.locator(".dialects-text")).to_contain_text(f"Text {number}")
        page.keyboard.press(key)
    expect(page.locator(".dialects-text")).to_contain_text("Text 4")
    page.keyboard.press("c")
    page.keyboard.type("Kuwait\n")
    expect(page.locator(".dialects-text")).to_contain_text("Text 5")
    expect(page.locator("#dialects-country")).to_have_value("")
    page.reload()
    expect(page.locator("#dialects-progress")).to_contain_text("4 of 300 labelled")
    for number in (4, 3):
        page.keyboard.press("Backspace")
        expect(page.locator(".dialects-text")).to_contain_text(f"Text {number}")
    expect(page.locator("#dialects-labelling [aria-pressed=true]")).to_contain_text("Nile")
