"""The Errors and Map tabs, and the report, as people use them."""

import csv
import re
from xml.etree import ElementTree

import pytest

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.ui.tabs.workbench.address import VIEWS
from nadi_core.workspace import Workspace
from nadi_core.workspace.sample import SAMPLE_FOLDER, sample_corpus

expect = pytest.importorskip("playwright.sync_api").expect

TALL = {"viewport": {"width": 1280, "height": 1200}}
# The place on the page of a point of a figure.
PLACE = """(plot, [x, y]) => {
  const { xaxis, yaxis } = plot._fullLayout, box = plot.getBoundingClientRect();
  return [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + yaxis.l2p(y)];
}"""


@pytest.fixture(scope="module")
def sample(model):
    return Evaluation.of(model, sample_corpus())


def shown(page, selector):
    return page.locator(f".workbench {selector}").filter(visible=True)


def press(page, name):
    page.locator(".workbench").filter(visible=True).get_by_role(
        "button", name=name, exact=True
    ).click()
    settle(page)


def settle(page):
    expect(page.locator('.tab-root[aria-busy="false"]').filter(visible=True)).to_have_count(1)
    expect(shown(page, "[data-pending]")).to_have_count(0)


def figure(page, name):
    plot = shown(page, f"#figure-{name}")
    expect(plot.locator(".main-svg").first).to_be_visible()
    return plot


def listed(page):
    settle(page)
    return int(re.search(r"\d+", shown(page, ".tweet-list .count").inner_text())[0])


def download(page, selector):
    with page.expect_download() as saving:
        shown(page, selector).click()
    return saving.value.path()


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_cell_lists_its_tweets_and_a_link_reopens_them(open_page, sample):
    page, other = open_page(**TALL), open_page()
    page.goto("/?tab=errors")
    matrix = figure(page, "matrix")
    kuwait, bahrain = sample.confusion.labels.columns(["KW", "BH"]).tolist()
    page.mouse.click(*matrix.evaluate(PLACE, [bahrain, kuwait]))
    expect(page).to_have_url(re.compile("gold=KW&pred=BH"))
    assert listed(page) == sample.confusion.count("KW", "BH")
    rows = rows_of(download(page, '[data-name="tweets"][data-format="csv"]'))
    assert [(row["gold"], row["predicted"]) for row in rows] == [("KW", "BH")] * listed(page)
    for kind, start in ("png", b"\x89PNG"), ("svg", b"<svg"):
        image = download(page, f'[data-image="matrix"][data-format="{kind}"]')
        assert image.read_bytes().startswith(start)

    assert "set=sample" in page.url
    other.goto(page.url)
    assert listed(other) == listed(page)
    matrix.locator(".ytick text", has_text="Egypt").click()
    assert listed(page) == (sample.gold == "EG").sum()
    shown(page, ".search").fill("مش")
    assert 0 < listed(page) < (sample.gold == "EG").sum()
    expect(shown(page, ".tweet-row mark").first).to_have_text("مش")
    press(other, "Regions")
    expect(figure(other, "matrix").locator(".ytick text", has_text="Gulf")).to_be_visible()
    assert listed(other) == sample.confusion.count("KW", "BH")
    page.go_back()
    assert listed(page) == (sample.gold == "EG").sum()
    expect(shown(page, ".search")).to_have_value("")
    page.go_back()
    expect(shown(page, ".conditions")).to_contain_text("Prediction: Bahrain")


def test_kuwait_and_bahrain_from_the_start_page_to_a_verdict(page, sample):
    page.goto("/")
    page.locator('a[href*="pair=KW,BH"]').click()
    settle(page)
    for gold, predicted in (("KW", "BH"), ("BH", "KW")):
        count = shown(page, f'[data-direction="{gold},{predicted}"] .count')
        expect(count).to_contain_text(f"{sample.confusion.count(gold, predicted)} of")
    expect(shown(page, ".direction .rows > div").first.locator(".nearest")).to_have_count(2)
    figure(page, "pair-map")
    word = shown(page, ".separating .word").first
    word.click()
    figure(page, "word")
    expect(shown(page, ".examples .tweet").first).to_contain_text(word.inner_text())
    page.keyboard.press("Escape")

    shown(page, ".tweet-row").first.click()
    expect(shown(page, ".explanation")).to_have_attribute("data-dialect", "BH")
    shown(page, "textarea").fill("واش كاين شي حد عارف فين نلقى قهوة مزيانة دابا")
    expect(shown(page, ".explanation")).to_have_attribute("data-dialect", "MA")
    expect(shown(page, ".moves")).to_contain_text("Morocco")
    press(page, "Undo")
    shown(page, "[name=note]").fill("said in both")
    press(page, "Also valid in Bahrain")
    page.reload()
    expect(shown(page, "[name=note]")).to_have_value("said in both")
    expect(shown(page, ".scoreboard")).to_contain_text(re.compile(r"1 of \d+ errors checked"))
    press(page, "Also valid in Bahrain")
    expect(shown(page, ".scoreboard")).not_to_contain_text("checked")


def test_tags_the_threshold_and_a_comparison_filter_the_list(page, sample):
    page.goto("/?tab=errors&view=why")
    press(page, "Gold is plausible")
    assert listed(page) == sample.gold_is_plausible.sum()
    short = shown(page, ".tags tbody tr").first
    in_list = short.locator(".count-button").last
    count = int(in_list.inner_text())
    in_list.click()
    assert 0 < listed(page) == count
    press(page, "Very short")
    assert count < listed(page) == int(short.locator(".number").first.inner_text())
    press(page, "Clear all")
    press(page, "Trust")
    figure(page, "reliability")
    shown(page, ".threshold input").fill("0.8")
    sure = sample.scores.confidence >= 0.8
    expect(shown(page, ".readout")).to_contain_text(f"{sample.correct[sure].mean():.1%}")
    assert listed(page) == sure.sum()
    press(page, "Clear all")
    press(page, "Compare")
    figure(page, "difference")
    name = list(sample.members)[-1]
    shown(page, '[data-key="against"]').select_option(f"member.{name}")
    settle(page)
    shown(page, '[data-tag="fixed"]').click()
    assert listed(page) == (sample.correct & ~sample.member(name).correct).sum()
    expect(shown(page, ".tweet-row").first).to_contain_text("Before:")

    page.locator("#theme").click()
    drawing = download(page, '[data-image="difference"][data-format="svg"]').read_text("utf-8")
    assert f"Before: {name}" in "".join(ElementTree.fromstring(drawing).itertext())
    assert "rgb(255, 255, 255)" in drawing and "rgb(25, 30, 33)" not in drawing
    expect(page.locator("body")).to_have_class(re.compile("dark"))

    press(page, "Clear all")
    shown(page, ".selection summary").click()
    shown(page, '[data-end="high"]').fill("0.4")
    shown(page, '[data-end="low"]').fill("0.9")
    settle(page)
    expect(shown(page, '[data-end="low"]')).to_have_value("0.4")
    expect(shown(page, ".conditions")).to_contain_text("40% to 40%")

    press(page, "Clear all")
    shown(page, ".label-picker summary").click()
    for code in ("KW", "BH"):
        shown(page, f'[name="label"][value="{code}"]').check()
    press(page, "Apply")
    assert listed(page) == 100
    expect(shown(page, ".chosen-labels")).to_contain_text("leaves out 850")


def test_the_map_is_read_by_hover_and_by_lasso(page, sample):
    page.goto("/?tab=map")
    expect(shown(page, '[data-lasso-on="umap"]')).to_be_visible()
    plot = figure(page, "map")
    point = plot.evaluate("plot => [plot._fullData[1].x[0], plot._fullData[1].y[0]]")
    page.mouse.move(*plot.evaluate(PLACE, point))
    tip = page.locator(".map-tip").filter(visible=True)
    expect(tip).to_be_visible()
    text = sample.corpus.texts[int(tip.locator("[data-row]").get_attribute("data-row"))]
    expect(tip).to_contain_text(text[:20])
    page.mouse.click(*plot.evaluate(PLACE, point))
    expect(shown(page, "textarea")).to_have_value(text)
    press(page, "Close")

    box = plot.bounding_box()
    corners = [(0.05, 0.1), (0.5, 0.1), (0.5, 0.95), (0.05, 0.95), (0.05, 0.12)]
    for step, (across, down) in enumerate(corners):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=4)
        if not step:
            page.mouse.down()
    page.mouse.up()
    expect(page).to_have_url(re.compile("lasso="))
    caught = listed(page)
    assert 0 < caught < len(sample)
    expect(plot.locator(".trace").first.locator(".point")).to_have_count(len(sample) - caught)

    shown(page, "[data-typed]").fill("واش كاين شي حد عارف فين نلقى قهوة مزيانة دابا")
    expect(plot).to_contain_text("Your tweet: Morocco")
    assert "%D9" not in page.url
    page.locator('[data-tab="errors"]').click()
    expect(shown(page, ".conditions")).to_contain_text("Lasso")
    assert listed(page) == caught


def test_a_verdict_and_a_note_stay_with_the_tweet_that_was_on_view(page):
    def open_first():
        shown(page, ".tweet-row").first.click()
        settle(page)
        return shown(page, "[name=note]")

    page.goto("/?tab=errors&gold=SY&show=errors")
    leaving = [lambda: page.keyboard.press("Escape"), page.go_back]
    for number, leave in enumerate(leaving):
        open_first().fill(f"note {number}")
        leave()
        expect(shown(page, "dialog")).to_have_count(0)
        settle(page)
        page.reload()
        expect(open_first()).to_have_value(f"note {number}")
        press(page, "Close")

    first = open_first()
    # Both clicks come before the drawer can be drawn again.
    shown(page, "dialog").evaluate("""drawer => {
      drawer.querySelectorAll("header [data-go]")[1].click();
      drawer.querySelector("[data-verdict=real]").click();
    }""")
    expect(first).to_have_value("")
    expect(shown(page, ".judging [aria-pressed=true]")).to_have_count(0)
    shown(page, "dialog").get_by_role("button", name="Previous").click()
    expect(first).to_have_value("note 1")
    expect(shown(page, ".judging [aria-pressed=true]")).to_have_text("Real error")
    first.fill("")
    press(page, "Real error")

    page.context.set_offline(True)
    shown(page, "[data-verdict=real]").click()
    expect(shown(page, "dialog [data-message]")).to_contain_text("not done")


def test_a_note_outlives_a_reload_a_lost_connection_and_another_window(open_page):
    page, other = open_page(), open_page()
    page.goto("/?tab=errors&gold=JO&show=errors")
    shown(page, ".tweet-row").first.click()
    note, state = shown(page, "[name=note]"), shown(page, ".note-state")
    note.fill("typed just before a reload")
    page.reload()
    expect(state).to_have_text("The note is saved.")
    other.goto(page.url)
    expect(shown(other, "[name=note]")).to_have_value("typed just before a reload")

    page.context.set_offline(True)
    note.fill("typed offline")
    note.blur()
    expect(state).to_have_text("The note is not saved yet.")
    page.context.set_offline(False)
    expect(state).to_have_text("The note is saved.")

    press(other, "Real error")
    expect(shown(other, "[name=note]")).to_have_value("typed offline")
    press(other, "Real error")


def test_a_link_keeps_to_its_set_when_another_becomes_the_default(open_page, shared_home, sample):
    page, workspace = (
        open_page(permissions=["clipboard-read", "clipboard-write"]),
        Workspace(shared_home),
    )
    page.goto("/?tab=errors&gold=KW&pred=BH")
    shown(page, ".tweet-row").first.click()
    text = shown(page, "textarea").input_value()
    shown(page, '[data-copy-link=""]').click()
    link = page.evaluate("navigator.clipboard.readText()")
    workspace.add("newer", sample.corpus.sample(20), "evaluation", public=True)
    try:
        page.goto(link)
        expect(shown(page, "textarea")).to_have_value(text)
        expect(shown(page, '[data-key="set"]')).to_have_value("sample")
    finally:
        workspace.remove("newer")


def test_in_a_tall_frame_a_tweet_opens_where_it_was_clicked(page):
    page.goto("/robots.txt")
    page.set_content('<iframe src="/?tab=errors" width="700" height="2800"></iframe>')
    frame = page.frame_locator("iframe")
    row = frame.locator(".tweet-row").last
    row.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    row.click()
    expect(frame.locator("dialog textarea")).to_be_in_viewport()
    frame.get_by_role("button", name="Close").click()
    expect(frame.locator("dialog")).to_have_count(0)
    expect(row).to_be_in_viewport()
    assert scrolled > 500 and page.evaluate("scrollY") == pytest.approx(scrolled, abs=50)


def test_a_probes_pair_opens_in_the_drawer(page):
    page.goto("/?tab=errors")
    press(page, "Diagnose")
    press(page, "Probes")
    press(page, "A city's name added")
    added = shown(page, ".tweet-row mark").first.inner_text()
    shown(page, ".tweet-row").first.click()
    expect(shown(page, "dialog .explained")).to_contain_text(added)


def test_own_files_and_a_speakers_sheet(open_page, tmp_path):
    def upload(slot, name, text):
        (tmp_path / name).write_text(text, "utf-8")
        shown(page, f'[data-slot^="{slot}"] input').set_input_files(tmp_path / name)

    page, other = open_page(), open_page()
    page.goto("/?tab=errors&view=files")
    upload("set", "mine.csv", "text,label\nشلونك يا زمبرقطوش,KW\nويش صاير هني,BH\nخوش سالفة,BH\n")
    expect(shown(page, ".tweet-list")).to_contain_text("زمبرقطوش")
    upload("file", "short.txt", "Kuwait\nKuwait\n")
    expect(shown(page, ".refusal")).to_contain_text("short.txt has 2 rows and mine.csv has 3")
    upload("file", "ours.txt", "Kuwait\nKuwait\nBahrain\n")
    expect(shown(page, ".scoreboard")).to_contain_text("66.7")
    upload("file", "ours.txt", "Kuwait\nBahrain\nBahrain\n")
    expect(shown(page, ".scoreboard")).to_contain_text("Macro-F1100.0")
    press(page, "Compare")
    expect(shown(page, ".comparison")).to_contain_text("Before66.7ours.txt After100.0ours.txt (2)")
    shown(page, '.bench-head [data-key="system"]').select_option(label="ours.txt")
    other.goto(page.url)
    expect(shown(other, ".gone")).to_contain_text("no longer here")
    expect(shown(other, ".scoreboard")).to_have_count(0)

    press(page, "Verdicts")
    shown(page, "[name=dialect]").select_option("KW")
    (question,) = rows_of(download(page, '[data-name="blind-sheet"][data-format="csv"]'))
    upload("sheet", "answers.csv", f"key,dialect,valid\n{question['key']},KW,نعم\n")
    expect(shown(page, ".scoreboard")).to_contain_text("With verdicts100.0")
    expect(shown(page, ".scoreboard")).to_contain_text("1 of 1 errors checked")
    press(page, "Undo this import")
    expect(shown(page, ".scoreboard")).not_to_contain_text("checked")

    press(page, "Your files")
    shown(page, '[name="folder"]').fill("shipped")
    press(page, "Open")
    expect(page).to_have_url(re.compile(r"system=model\."))


def test_arabic_on_a_phone_is_mirrored_and_fits(open_page):
    page = open_page(viewport={"width": 360, "height": 800})
    page.goto("/ar?tab=errors")
    matrix = figure(page, "matrix")
    name, box = (
        matrix.locator(".ytick text", has_text="السعودية").bounding_box(),
        matrix.bounding_box(),
    )
    assert box["width"] / 2 < name["x"] < box["x"] + box["width"] - name["width"]
    for view in VIEWS:
        page.evaluate("view => { nadi.remember({ view }); nadi.open(); }", view)
        settle(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_the_report_draws_its_figures_offline(nadi, open_page, tmp_path):
    report = tmp_path / "report.html"
    nadi("evaluate", SAMPLE_FOLDER / "sample.tsv", "--probes", "--report", report)
    page = open_page(report.as_uri(), offline=True)
    page.goto(report.as_uri())
    for name in ("matrix", "reliability", "coverage"):
        figure(page, name)
    expect(page.locator(".top-errors .tweet")).to_have_count(50)
    expect(page.locator(".probes")).to_contain_text("A neutral word added")
