"""A reload, a refused file, an example and the owner's key, in a real browser."""

import pytest

from nadi_core.corpus import Corpus
from nadi_core.workspace import Workspace

expect = pytest.importorskip("playwright.sync_api").expect

TYPED = "واش كاين شي جديد دابا"


def csv_file(name, content):
    return {"name": name, "mimeType": "text/csv", "buffer": content.encode()}


def test_a_reload_keeps_text_and_results_and_says_when_they_have_expired(page):
    page.goto("/?tab=batch")
    page.locator("#batch-file input").set_input_files(csv_file("mine.csv", f"text\n{TYPED}\n"))
    download = page.locator("#tab-batch a[download]").first
    expect(download).to_be_visible()
    page.locator("[data-tab=classify]").click()
    page.locator("#tweet textarea").fill(TYPED)

    page.reload()
    expect(page.locator("#tweet textarea")).to_have_value(TYPED)
    page.locator("[data-tab=batch]").click()
    with page.expect_download() as saved:
        download.click()
    assert saved.value.suggested_filename == "mine-nadi.csv"
    assert TYPED in saved.value.path().read_text("utf-8")
    expect(page.locator("#lost")).to_be_hidden()
    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state])")
    assert stored.isascii()
    assert "mine" not in stored

    # A secret that the server does not know, as after a restart.
    page.evaluate("nadi.secret += '-forgotten'; nadi.heard({ has_files: true })")
    page.reload()
    expect(page.locator("#lost")).to_be_visible()


def test_choosing_examples_can_be_undone(page):
    page.goto("/")
    box, examples = page.locator("#tweet textarea"), page.locator("#composer [data-type]")
    for undo in (page.locator("[data-undo]").click, lambda: box.press("Control+z")):
        box.fill(TYPED)
        examples.nth(1).click()
        examples.nth(2).click()
        expect(box).not_to_have_value(TYPED)
        undo()
        expect(box).to_have_value(TYPED)
        expect(page.locator("[data-undo]")).to_be_hidden()


def test_a_refused_set_leaves_the_good_one_on_view(page):
    page.goto("/?tab=errors&view=files")
    drop = page.locator("#tab-errors [data-slot=set] input")
    drop.set_input_files(csv_file("good.csv", f"text,label\n{TYPED},MA\nشلونك اليوم,KW\n"))
    expect(page.locator("#tab-errors .first-rows")).to_contain_text(TYPED)
    expect(page.locator("#tab-errors .job")).to_have_count(0)
    address = page.url

    drop.set_input_files(csv_file("bad.csv", "text\nشكو ماكو\n"))
    expect(page.locator("#tab-errors .replacement")).to_contain_text("nothing was replaced")
    expect(page.locator("#tab-errors .first-rows")).to_contain_text(TYPED)
    expect(page).to_have_url(address)


def test_an_open_page_asks_for_the_key_once_there_is_private_text(
    own_app, own_workspace, open_page
):
    page = open_page(own_app.partition("?")[0])
    page.goto("/")
    expect(page.locator("#tweet textarea")).to_be_visible()
    Workspace(own_workspace).add("diary", Corpus.of([TYPED], ["MA"]), "training")
    page.locator("[data-tab=corpora]").click()
    expect(page.locator("#locked")).to_be_visible()

    page.reload()
    page.get_by_label("Address or key").fill(own_app)
    page.get_by_role("button", name="Open").click()
    expect(page.locator("#tab-corpora")).to_contain_text("diary")
    expect(page).to_have_url("/?tab=corpora")
