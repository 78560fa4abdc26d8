import re
from zipfile import ZipFile

import pytest
from openpyxl import Workbook, load_workbook

from tests.files.samples import many, quoted

expect = pytest.importorskip("playwright.sync_api").expect


def download(page, control, folder):
    with page.expect_download() as started:
        control.click()
    started.value.save_as(saved := folder / started.value.suggested_filename)
    return saved


def text_file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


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
    saved = download(page, page.get_by_role("link", name="Download"), tmp_path)
    assert saved.name == "tweets-nadi.xlsx"
    columns = {
        name: cells for name, *cells in zip(*load_workbook(saved).active.values, strict=True)
    }
    assert columns["text"] == texts
    assert columns["nadi_dialect"] == [answer.dialect for answer in model.predict(texts)]


def test_a_refused_workbook_is_mended_from_lists_and_replaces_nothing(page, tmp_path):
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
    result = page.locator(".batch-summary .primary")
    expect(result).to_contain_text("2024.01.15 export-Replies-nadi.xlsx")

    # No choice carries over, so the same file is refused again.
    drop.set_input_files(source)
    expect(page.locator("#batch-result .refusal:visible")).to_have_count(1)
    assert load_workbook(download(page, result, tmp_path)).active.max_row == 3


def test_several_files_and_every_sheet_get_downloads_of_their_own(page, tmp_path):
    book = Workbook()
    sheets = {book.active: "شكو ماكو شلونك", book.create_sheet("مصر"): "إنت عامل إيه النهارده"}
    for sheet, text in sheets.items():
        sheet.append(["text"])
        sheet.append([text])
    book.save(tmp_path / "book.xlsx")
    (tmp_path / "a.txt").write_text("واش كاين شي جديد", "utf-8")
    page.goto("/?tab=batch")
    page.locator("#batch-file input").set_input_files([tmp_path / "a.txt", tmp_path / "book.xlsx"])
    page.get_by_role("button", name="Classify every sheet").click()

    names = ["a-nadi.csv", "book-Sheet-nadi.xlsx", "book-مصر-nadi.xlsx"]
    expect(page.locator("#batch-files a")).to_have_text([f"Download {name}" for name in names])
    page.locator("#batch-files").get_by_role("button", name="Sheet").click()
    expect(page.locator(".batch-summary .tweet")).to_have_text(["شكو ماكو شلونك"])
    with ZipFile(download(page, page.get_by_role("button", name="ZIP"), tmp_path)) as archive:
        assert archive.namelist() == names
        assert load_workbook(archive.open(names[2])).active["A2"].value == "إنت عامل إيه النهارده"


def test_the_download_always_follows_the_options_on_the_screen(page, nadi, tmp_path):
    (source := tmp_path / "a.csv").write_text(quoted(many(300)), "utf-8")
    page.goto("/?tab=batch")
    page.locator("#batch-file input").set_input_files(source)
    link = page.get_by_role("link", name="Download")
    plain = download(page, link, tmp_path).read_bytes()
    page.get_by_label("Adapt").check()
    expect(page.locator(".batch-summary")).to_contain_text("Adapted")
    nadi("predict", source, "--adapt", "-o", tmp_path / "adapted.csv")
    adapted = download(page, link, tmp_path).read_bytes()
    assert plain != adapted == (tmp_path / "adapted.csv").read_bytes()


def test_a_run_says_that_it_waits_and_can_be_changed_or_stopped(open_page, tmp_path):
    (tmp_path / "long.txt").write_text("إنت عامل إيه النهارده يا باشا\n" * 590_000, "utf-8")
    (tmp_path / "short.txt").write_text("شلونك اليوم\n", "utf-8")
    first, second = open_page(), open_page()
    for page in (first, second):
        page.goto("/?tab=batch")
        expect(page.locator("#batch-file")).to_be_visible()
    first.locator("#batch-file input").set_input_files(tmp_path / "long.txt")
    stop = first.locator(".batch-progress [data-action=stop_job]")
    run = stop.get_attribute("data-job")
    first.get_by_label("Result as").select_option("XLSX")
    expect(stop).not_to_have_attribute("data-job", run)

    second.locator("#batch-file input").set_input_files(tmp_path / "short.txt")
    expect(second.locator(".batch-progress")).to_contain_text("Waiting for its turn")
    stop.click()
    expect(second.locator(".batch-summary")).to_be_visible()
    expect(first.locator(".batch-progress")).to_contain_text("Stopped before the end")


def test_a_result_outlasts_a_cut_and_the_page_says_when_it_is_gone(page, tmp_path):
    page.goto("/?tab=batch")
    page.locator("#batch-file input").set_input_files(text_file("mine.txt", "شلونك اليوم"))
    expect(link := page.get_by_role("link", name="Download")).to_be_visible()
    page.context.set_offline(True)
    page.locator("[data-tab=batch]").click()
    expect(page.locator("#offline")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
    assert "شلونك اليوم" in download(page, link, tmp_path).read_text("utf-8")

    # The server now knows nothing of this page, as when it has waited too long for it.
    page.evaluate("nadi.secret = [...nadi.secret].reverse().join('')")
    page.locator("[data-tab=batch]").click()
    expect(page.locator("#lost")).to_be_visible()
    expect(page.locator(".batch-summary")).to_have_count(0)
