"""Tabs, languages, themes and the Corpora tab."""

import shutil

import pytest

from tests.workspace.mirror import serving_files

expect = pytest.importorskip("playwright.sync_api").expect

TABS = ("errors", "map", "dialects", "batch", "corpora", "classify")


def test_every_tab_is_mirrored_in_arabic_and_fits_a_phone(open_page):
    page = open_page(viewport={"width": 360, "height": 740})
    page.goto("/ar")
    expect(page.locator(".tally")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("lang", "ar")
    for tab in TABS:
        page.locator(f"[data-tab={tab}]").click()
        expect(page.locator(f"#tab-{tab} .title")).to_have_css("direction", "rtl")
        expect(page.locator(f"#tab-{tab} [data-pending]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, tab
    # The map is not mirrored: west stays on the left.
    morocco, oman = (page.locator(f".tile[data-code={c}]").bounding_box() for c in ("MA", "OM"))
    assert morocco["x"] < oman["x"]


def test_the_address_keeps_the_tab_and_theme_across_languages_and_back(page):
    page.goto("/?tab=batch")
    page.locator("[data-tab=corpora]").click()
    expect(page.locator(".corpora")).to_contain_text("model-written")
    page.go_back()
    expect(page.locator("#batch-file")).to_be_visible()

    page.locator("#theme").click()
    page.locator("#language").click()
    expect(page.locator("#tab-batch .title")).to_have_text("تصنيف ملف كامل")
    expect(page.locator("body.dark")).to_be_visible()


def test_the_button_downloads_real_tweets_and_says_what_failed(
    shared, start_server, open_page, tmp_path
):
    shutil.copyfile(shared / "data/QADI_test.txt", tmp_path / "QADI_test.txt")
    with serving_files(tmp_path) as mirror:
        page = open_page(start_server(env={"NADI_MIRROR": mirror.url}).url)
        page.goto("/?tab=corpora")
        button = page.get_by_role("button", name="Download QADI")
        expect(button).to_be_visible()
        assert not mirror.requests
        button.click()
        # The mirror has the test set, and lacks the training tweets.
        expect(page.locator(".corpora [role=alert]")).to_contain_text("404")
    expect(page.locator(".corpora tbody tr").first).to_contain_text("3,503")
    page.locator("[data-tab=classify]").click()
    expect(page.locator(".neighbours")).to_contain_text("qadi-test")
