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
    expect(panels.locator(".dialect")).to_contain_text(describe(answer.variety).english)
    expect(panels.locator(".plausible li")).to_have_count(len(answer.plausible))
    expect(panels.locator(".answer .tile")).to_have_count(len(model.labels))
    expect(panels.locator(".member").first).to_be_hidden()
    panels.locator(".votes summary").click()
    expect(panels.locator(".member").first).to_be_visible()
    assert sorted(panels.locator(".member").all_inner_texts()) == sorted(model.member_names)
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

    def tab_to(selector, key="Tab"):
        for _ in range(25):
            page.keyboard.press(key)
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}.")

    tab_to(".example:nth-of-type(2)")
    page.keyboard.press("Enter")
    expect(page.locator(".explanation")).to_have_attribute("data-dialect", "EG")
    tab_to(".example:last-of-type")
    page.keyboard.press("Enter")
    expect(page.locator(".pooled li")).to_have_count(4)
    tab_to("#together input", "Shift+Tab")
    expect(page.locator("#together input")).to_have_css("outline-style", "solid")
    page.keyboard.press("Space")
    expect(page.locator(".pooled")).to_have_count(0)


def test_offline_the_old_answer_fades_and_the_text_survives(page):
    page.goto("/")
    expect(page.locator(".tally")).to_be_visible()
    box, panels = page.locator("#tweet textarea"), page.locator("#explanation")
    page.context.set_offline(True)
    box.fill(TWEET)
    expect(page.locator("#offline")).to_be_visible()
    expect(panels).to_have_css("opacity", "0.3")

    page.context.set_offline(False)
    expect(panels.locator(".weighed span")).to_have_text(TWEET.split())
    expect(panels).to_have_css("opacity", "1")
    expect(page.locator("#offline")).to_be_hidden()
    expect(box).to_have_value(TWEET)


def test_a_slow_answer_never_overwrites_what_was_typed_after_an_example(page):
    page.goto("/")
    expect(page.locator(".tally")).to_be_visible()
    box, panels, held = page.locator("#tweet textarea"), page.locator("#explanation"), []
    page.route("**/component_server/", lambda route: held.append(route), times=1)
    page.locator(".example").nth(1).click()
    box.fill(TWEET)
    expect(panels).to_have_css("opacity", "0.3")

    held.pop().continue_()
    expect(panels.locator(".weighed span")).to_have_text(TWEET.split())
    expect(box).to_have_value(TWEET)


@pytest.mark.parametrize(("address", "kuwait"), [("/", "Kuwait"), ("/ar", "الكويت")])
def test_on_a_phone_names_can_be_read_and_buttons_hit(open_page, address, kuwait):
    page = open_page(viewport={"width": 360, "height": 740})
    page.goto(address)
    page.locator("#tweet textarea").fill("أنا مش عايز الذي سوف يحدث حيث لقد دلوقتي")
    expect(page.locator(".weighed")).to_contain_text("دلوقتي")

    def failing(selector, condition):
        assert page.locator(selector).count(), selector
        return page.locator(selector).evaluate_all(
            f"""parts => parts.filter(part => {{
                const {{ left, right, width, height }} = part.getBoundingClientRect();
                return !({condition});
            }}).map(part => part.innerText)"""
        )

    whole = "part.scrollWidth <= part.clientWidth + 1 && left >= 0 && right <= 360"
    assert failing(".pull-word, .headline, .tile, .voter", whole) == []
    assert failing(".tile", "parseFloat(getComputedStyle(part).fontSize) >= 12") == []
    controls = "#tab-classify :is(button, summary, .tick):visible"
    assert failing(controls, "width >= 43 && height >= 43") == []
    expect(page.locator(".answer .tile[data-code=KW]")).to_contain_text(kuwait)


def test_choosing_an_example_can_be_undone(page):
    page.goto("/")
    box, undo = page.locator("#tweet textarea"), page.get_by_role("button", name="Back to my text")
    box.fill(TWEET)
    expect(undo).to_be_hidden()
    page.get_by_role("button", name="Egypt").click()
    page.get_by_role("button", name="Several").click()
    expect(page.locator("#meaning")).to_contain_text("Four tweets")

    undo.click()
    expect(box).to_have_value(TWEET)
    expect(page.locator("#together input")).not_to_be_checked()
    expect(page.locator(".weighed span")).to_have_text(TWEET.split())


def test_a_clicked_word_shows_its_map_and_a_link_to_it_opens_elsewhere(open_page):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto("/")
    page.locator("#tweet textarea").fill(TWEET)
    page.locator(".weighed button", has_text="كاين").click()
    expect(page.locator(".word-map .gist")).to_contain_text("كاين")
    expect(page.locator(".word-map mark").first).to_contain_text("كاين")
    page.get_by_role("button", name="Copy a link", exact=True).click()
    expect(page.locator(".word-map [data-copied]")).to_be_visible()
    assert "?" not in page.url

    other = open_page()
    other.goto(page.evaluate("navigator.clipboard.readText()"))
    expect(other.locator(".the-word")).to_have_text("كاين")
    other.locator("#tweet textarea").fill(TWEET)
    expect(other).to_have_url("/")
