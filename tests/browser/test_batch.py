import re

import pytest
from openpyxl import Workbook, load_workbook

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_dropped_file_comes_back_classified(page, model, tmp_path):
    texts = ["إنت عامل إيه النهارده", "=1+1 <b>شلونك</b>", "hello"]
    source = tmp_path / "tweets.tsv"
    source.write_text("\n".join(["id\ttext", *(f"{n}\t{t}" for n, t in enumerate(texts))]), "utf-8")
    page.goto("/?tab=batch")
    page.get_by_label("Result as").select_option("XLSX")
    page.locator("#batch-file input").set_input_files(source)

    expect(page.locator(".batch-progress")).to_be_visible()
    expect(page.locator(".batch-summary .stat-value")).to_have_text(["3", "2", "1"])
    expect(page.locator(".batch-summary .tweet")).to_have_text(texts)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    saved = tmp_path / download.value.suggested_filename
    download.value.save_as(saved)
    assert saved.name == "tweets-nadi.xlsx"
    columns = {
        name: cells for name, *cells in zip(*load_workbook(saved).active.values, strict=True)
    }
    assert columns["text"] == texts
    assert columns["nadi_dialect"] == [answer.dialect for answer in model.predict(texts)]


def test_a_refused_workbook_is_mended_from_lists_and_no_choice_carries_over(page, tmp_path):
    book = Workbook()
    for sheet, reply in ((book.active, "شكو ماكو"), (book.create_sheet("Replies"), "إنت عامل إيه")):
        for row in (["asked", "replied"], *[["واش كاين شي جديد", reply]] * 2):
            sheet.append(row)
    book.save(source := tmp_path / "2024.01.15 export.xlsx")
    page.goto("/ar?tab=batch")
    drop, refusal = page.locator("#batch-file input"), page.locator("#batch-result .refusal")
    drop.set_input_files(source)
    expect(refusal).to_contain_text(re.compile("[ء-ي]{3}"))
    assert "--" not in refusal.inner_text()

    page.locator("[data-role=sheet]").select_option("Replies")
    expect(page.locator(".first-rows")).to_contain_text("إنت عامل إيه")
    expect(page.locator("[data-role=text]")).to_have_attribute("aria-invalid", "true")
    page.locator("[data-role=text]").select_option("replied")
    expect(page.locator(".batch-summary .tweet")).to_have_text(["إنت عامل إيه"] * 2)
    expect(page.locator(".batch-summary .primary")).to_contain_text("2024.01.15 export-nadi.xlsx")

    drop.set_input_files(source)
    expect(refusal).to_be_visible()
    expect(page.locator(".batch-summary")).to_have_count(0)


def test_a_run_says_that_it_waits_and_can_be_run_again_or_stopped(open_page, tmp_path):
    (tmp_path / "long.txt").write_text("إنت عامل إيه النهارده يا باشا\n" * 590_000, "utf-8")
    (tmp_path / "short.txt").write_text("شلونك اليوم\n", "utf-8")
    first, second = open_page(), open_page()
    for page in (first, second):
        page.goto("/?tab=batch")
        expect(page.locator("#batch-file")).to_be_visible()
    first.locator("#batch-file input").set_input_files(tmp_path / "long.txt")
    stop = first.locator(".batch-progress [data-action=stop_job]")
    run = stop.get_attribute("data-job")
    first.get_by_role("button", name="Run again").click()
    expect(stop).not_to_have_attribute("data-job", run)

    second.locator("#batch-file input").set_input_files(tmp_path / "short.txt")
    expect(second.locator(".batch-progress")).to_contain_text("Waiting for its turn")
    stop.click()
    expect(second.locator(".batch-summary")).to_be_visible()
    expect(first.locator(".batch-progress")).to_contain_text("Stopped before the end")


def test_a_result_outlasts_a_cut_and_the_page_says_when_it_is_gone(page):
    page.goto("/?tab=batch")
    file = {"name": "mine.txt", "mimeType": "text/plain", "buffer": "شلونك اليوم".encode()}
    page.locator("#batch-file input").set_input_files(file)
    link = page.get_by_role("link", name="Download").get_attribute("href")
    page.context.set_offline(True)
    page.locator("[data-tab=batch]").click()
    expect(page.locator("#offline")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
    assert page.request.get(link).ok

    # As the server does by itself once the grace is over.
    page.request.post("/nadi-leave", headers={"X-Nadi-Secret": page.evaluate("nadi.secret")})
    page.locator("[data-tab=batch]").click()
    expect(page.locator("#lost")).to_be_visible()
    expect(page.locator(".batch-summary")).to_have_count(0)
