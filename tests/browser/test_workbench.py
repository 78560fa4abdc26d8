"""The Errors and Map tabs, and the report, as people use them."""

import csv
import re

import pytest

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.model.storage import SHIPPED_MODEL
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
    page.locator(".workbench").get_by_role("button", name=name, exact=True).click()
    settle(page)


def settle(page):
    expect(page.locator('.workbench[aria-busy="false"]').filter(visible=True)).to_have_count(1)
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
    rows = rows_of(download(page, '[data-export="tweets"][data-format="csv"]'))
    assert [(row["gold"], row["predicted"]) for row in rows] == [("KW", "BH")] * listed(page)
    assert download(page, '[data-image="matrix"]').read_bytes().startswith(b"\x89PNG")

    other.goto(page.url)
    assert listed(other) == listed(page)
    matrix.locator(".ytick text", has_text="Egypt").click()
    assert listed(page) == (sample.gold == "EG").sum()
    shown(page, ".search").fill("مش")
    assert 0 < listed(page) < (sample.gold == "EG").sum()
    press(other, "Regions")
    expect(figure(other, "matrix").locator(".ytick text", has_text="Gulf")).to_be_visible()
    assert listed(other) == sample.confusion.count("KW", "BH")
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
    shown(page, "[data-edited]").fill("واش كاين شي حد عارف فين نلقى قهوة مزيانة دابا")
    expect(shown(page, ".explanation")).to_have_attribute("data-dialect", "MA")
    expect(shown(page, ".moves")).to_contain_text("Morocco")
    press(page, "Undo")
    shown(page, "[data-note]").fill("said in both")
    press(page, "Also valid in Bahrain")
    page.reload()
    expect(shown(page, "[data-note]")).to_have_value("said in both")
    expect(shown(page, "> .headline")).to_contain_text(re.compile(r"1 of \d+ errors checked"))
    press(page, "Also valid in Bahrain")
    expect(shown(page, "> .headline")).not_to_contain_text("checked")


def test_tags_the_threshold_and_a_comparison_filter_the_list(page, sample):
    page.goto("/?tab=errors&view=why")
    press(page, "Gold is plausible")
    assert listed(page) == sample.gold_is_plausible.sum()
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
    expect(shown(page, ".gains tbody tr")).to_have_count(len(sample.members))


def test_the_map_is_read_by_hover_and_by_lasso(page, sample):
    page.goto("/?tab=map")
    settle(page)
    plot = figure(page, "map")
    point = plot.evaluate("plot => [plot._fullData[1].x[0], plot._fullData[1].y[0]]")
    page.mouse.move(*plot.evaluate(PLACE, point))
    tip = page.locator(".map-tip").filter(visible=True)
    expect(tip).to_be_visible()
    row = int(tip.locator("[data-row]").get_attribute("data-row"))
    expect(tip).to_contain_text(sample.corpus.texts[row][:20])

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


def test_own_files_and_a_speakers_sheet(open_page, tmp_path):
    def upload(kind, name, text):
        (tmp_path / name).write_text(text, "utf-8")
        shown(page, f'[data-upload="{kind}"] input').set_input_files(tmp_path / name)

    page, other = open_page(), open_page()
    page.goto("/?tab=errors&view=files")
    upload(
        "corpus", "mine.csv", "text,label\nشلونك يا زمبرقطوش,KW\nويش صاير هني,BH\nخوش سالفة,BH\n"
    )
    expect(shown(page, ".tweet-list")).to_contain_text("زمبرقطوش")
    upload("predictions", "short.txt", "Kuwait\nKuwait\n")
    expect(shown(page, ".message")).to_contain_text("short.txt has 2 rows and mine.csv has 3")
    upload("predictions", "ours.txt", "Kuwait\nKuwait\nBahrain\n")
    expect(shown(page, "> .headline")).to_contain_text("66.7")
    other.goto(page.url)
    expect(shown(other, ".notices")).to_contain_text("not here")
    assert listed(other) == len(sample_corpus())

    press(page, "Verdicts")
    shown(page, "[data-sends]").select_option("KW")
    (question,) = rows_of(download(page, '[data-export="blind-sheet"][data-format="csv"]'))
    upload("sheet", "answers.csv", f"key,dialect,valid\n{question['key']},KW,نعم\n")
    expect(shown(page, "> .headline")).to_contain_text("100.0")
    expect(shown(page, "> .headline")).to_contain_text("1 of 1 errors checked")

    press(page, "Your files")
    shown(page, '[name="folder"]').fill(str(SHIPPED_MODEL))
    press(page, "Open")
    expect(page).to_have_url(re.compile(r"system=model\."))


def test_arabic_on_a_phone_is_mirrored_and_fits(open_page):
    page = open_page(viewport={"width": 375, "height": 800})
    page.goto("/ar?tab=errors")
    matrix = figure(page, "matrix")
    name, box = (
        matrix.locator(".ytick text", has_text="السعودية").bounding_box(),
        matrix.bounding_box(),
    )
    assert box["width"] / 2 < name["x"] < box["x"] + box["width"] - name["width"]
    for view in shown(page, "[data-view]").all():
        view.click()
        settle(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, view.inner_text()


def test_the_report_draws_its_figures_offline(nadi, open_page, tmp_path):
    report = tmp_path / "report.html"
    nadi("evaluate", SAMPLE_FOLDER / "sample.tsv", "--report", report)
    page = open_page(report.as_uri(), offline=True)
    page.goto(report.as_uri())
    for name in ("matrix", "reliability", "coverage"):
        figure(page, name)
    expect(page.locator(".top-errors .tweet")).to_have_count(50)
