"""Tabs, languages, themes and the Corpora tab."""

import re
import shutil

import pytest

from nadi_core.ui.server.access import Audience
from tests.served import served_here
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
    morocco, oman = (
        page.locator(f".answer .tile[data-code={c}]").bounding_box() for c in ("MA", "OM")
    )
    assert morocco["x"] < oman["x"]


@pytest.mark.parametrize("locale", ["ar-EG", "fr-FR", "en-US"])
@pytest.mark.parametrize(
    ("path", "language", "direction", "tab"),
    [("/", "en", "ltr", "Batch"), ("/ar", "ar", "rtl", "الملفات")],
)
def test_a_first_visit_follows_the_address_whatever_the_browsers_language(
    open_page, locale, path, language, direction, tab
):
    page = open_page(locale=locale)
    page.goto(f"{path}?tab=batch")
    expect(page.locator("#tab-batch .title")).to_have_css("direction", direction)
    expect(page.locator("[data-tab=batch]")).to_have_text(tab)
    expect(page.locator("html")).to_have_attribute("lang", language)
    expect(page).to_have_title(f"{tab} · nadi")
    expect(page).to_have_url(f"{path}?tab=batch")


def test_without_the_server_the_notice_covers_nothing_and_english_is_not_mirrored(page):
    page.goto("/")
    title = page.locator("#tab-classify .title")
    expect(title).to_be_visible()
    page.context.set_offline(True)
    page.locator("#tweet textarea").fill("شلونك اليوم")
    expect(page.locator("#offline")).to_be_visible()
    above, notice = (page.locator(part).bounding_box() for part in (".masthead", "#offline"))
    assert above["y"] + above["height"] <= notice["y"]
    assert notice["y"] + notice["height"] <= title.bounding_box()["y"]

    page.locator("#language").click()
    expect(page.locator("#offline")).to_have_css("direction", "rtl")
    expect(title).to_have_css("direction", "ltr")
    page.context.set_offline(False)
    expect(title).to_have_css("direction", "rtl")
    expect(page.locator("#offline")).to_be_hidden()


def test_the_address_keeps_the_tab_and_theme_across_languages_and_back(page):
    page.goto("/?tab=batch")
    page.locator("[data-tab=corpora]").click()
    expect(page.locator(".corpora")).to_contain_text("model-written")
    page.go_back()
    expect(page.locator("#batch-file")).to_be_visible()

    page.locator("#theme").click()
    page.locator("#language").click()
    expect(page.locator("#tab-batch .title")).to_have_text("تصنيف ملفات كاملة")
    expect(page.locator("body.dark")).to_be_visible()


def test_links_history_and_the_title_follow_the_view(page):
    page.goto("/ar/?tab=corpora")
    expect(page).to_have_title("المدوّنات · nadi")
    page.locator("[data-tab=batch]").click()
    page.locator("#theme").click()
    page.locator("#language").click()
    expect(page).to_have_title("Batch · nadi")
    for link in ("#language", "[data-tab=errors]", ".brand"):
        expect(page.locator(link)).to_have_attribute("href", re.compile("__theme=dark"))

    page.go_back()
    expect(page).to_have_url("/?tab=corpora&__theme=dark")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator(".masthead [data-copy-link]").click()
    expect(page.locator("[data-copied]")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == page.url


def test_a_switch_of_language_keeps_what_was_typed_and_uploaded(page):
    page.goto("/")
    page.locator("#tweet textarea").fill("واش كاين شي جديد دابا")
    page.locator("[data-tab=batch]").click()
    file = {"name": "mine.txt", "mimeType": "text/plain", "buffer": "شلونك اليوم".encode()}
    page.locator("#batch-file input").set_input_files(file)
    expect(page.locator(".batch-summary")).to_be_visible()

    page.locator("#language").click()
    expect(page.locator(".batch-summary .primary")).to_have_text("تنزيل mine-nadi.csv")
    page.locator("[data-tab=classify]").click()
    expect(page.locator("#explanation .dialect")).to_have_text("المغرب")
    expect(page.locator("#tweet textarea")).to_have_value("واش كاين شي جديد دابا")


@pytest.fixture(scope="module")
def locked_and_restricted(model, tmp_path_factory):
    audience, home = Audience(visitors=True, signed_in=True), tmp_path_factory.mktemp("home")
    restricted = model.select(labels="KW,BH")
    with served_here(restricted, audience, home, auth=("me", "open sesame")) as address:
        yield address


def test_the_card_says_that_answers_are_restricted(locked_and_restricted, open_page):
    page = open_page(locked_and_restricted)
    page.request.post("/login", form={"username": "me", "password": "open sesame"})
    page.goto("/")
    page.locator("#tweet textarea").fill("إنت عامل إيه النهارده يا باشا")
    expect(page.locator(".restricted")).to_contain_text("belong elsewhere: Egypt")
    expect(page.locator(".verdict")).not_to_contain_text(re.compile("9 times in 10|100%"))


def test_a_framed_sign_in_leads_out_and_one_can_sign_out(locked_and_restricted, open_page):
    page = open_page(locked_and_restricted)
    page.goto("/robots.txt")
    page.set_content('<iframe src="/?tab=batch" width="900" height="400"></iframe>')
    with page.context.expect_page() as opened:
        page.frame_locator("iframe").get_by_role("link", name="Sign in").click()
    direct = opened.value
    direct.get_by_label("username").fill("me")
    direct.get_by_label("password").fill("open sesame")
    direct.get_by_role("button", name="Login").click()
    expect(direct.locator("#batch-file")).to_be_visible()

    direct.get_by_role("link", name="Sign out").click()
    expect(direct.get_by_label("password")).to_be_visible()
    assert direct.request.get("/config").status == 401


def test_the_button_downloads_real_tweets_and_says_what_failed(
    shared, own_app, open_page, tmp_path, monkeypatch
):
    shutil.copyfile(shared / "data/QADI_test.txt", tmp_path / "QADI_test.txt")
    with serving_files(tmp_path) as mirror:
        monkeypatch.setenv("NADI_MIRROR", mirror.url)
        page = open_page(own_app.partition("?")[0])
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
