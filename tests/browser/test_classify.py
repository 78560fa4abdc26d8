import pytest

from nadi_core.labels import describe

expect = pytest.importorskip("playwright.sync_api").expect

TWEET = "واش كاين شي جديد دابا خويا"


def test_typing_fills_every_panel(page, model):
    page.goto("/")
    expect(page.locator(".neighbours li")).to_have_count(10)
    box, panels = page.locator("#tweet textarea"), page.locator("#explanation")
    box.clear()
    expect(panels).to_contain_text("Type or paste some Arabic")
    box.press_sequentially(TWEET)

    answer = model.predict(TWEET)[0]
    expect(panels.locator(".weighed span")).to_have_text(TWEET.split())
    expect(panels.locator(".dialect")).to_contain_text(describe(answer.dialect).english)
    expect(panels.locator(".plausible li")).to_have_count(min(len(answer.plausible), 5))
    expect(panels.locator(".tile")).to_have_count(len(model.labels))
    expect(panels.locator(".votes .member")).to_have_text(model.member_names)
    expect(panels.locator(".ensembles .chip")).to_have_count(2)
    expect(panels.locator(".neighbours")).to_contain_text("model-written")
    assert page.evaluate("document.fonts.check('16px Plex', 'ع')")

    box.fill('<img src="x" onerror="window.ran = 1"> شلونك اليوم')
    expect(panels.locator(".weighed")).to_contain_text("<img")
    assert page.evaluate("window.ran") is None

    box.fill("good morning")
    expect(panels).to_contain_text("The text is not in Arabic script.")


def test_examples_and_pooling_work_by_keyboard_alone(page):
    page.goto("/")
    expect(page.locator(".tally")).to_be_visible()

    def tab_to(selector):
        for _ in range(25):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}.")

    tab_to(".example:nth-of-type(2)")
    page.keyboard.press("Enter")
    expect(page.locator(".explanation")).to_have_attribute("data-dialect", "EG")
    tab_to("[data-action=several]")
    page.keyboard.press("Enter")
    expect(page.locator(".pooled li")).to_have_count(4)
    expect(page.locator(".verdict")).to_contain_text("not calibrated")
    tab_to("#together input")
    page.keyboard.press("Space")
    expect(page.locator(".verdict")).to_contain_text("calibrated confidence")
