import pytest
from openpyxl import load_workbook

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_dropped_file_comes_back_classified(page, model, tmp_path):
    texts = ["إنت عامل إيه النهارده", "=1+1 <b>شلونك</b>", "hello"]
    source = tmp_path / "tweets.tsv"
    source.write_text("\n".join(["id\ttext", *(f"{n}\t{t}" for n, t in enumerate(texts))]), "utf-8")
    page.goto("/?tab=batch")
    page.get_by_label("Result as").click()
    page.get_by_role("option", name="XLSX").click()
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

    page.get_by_label("Text column").fill("body")
    page.get_by_role("button", name="Run again").click()
    expect(page.locator("#batch-result .notice-warning")).to_contain_text("body")
