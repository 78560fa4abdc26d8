"""A workbook's table is found among its notes, and its cells are written back as they were."""

import datetime
import io
import re
import tempfile
import zipfile

import pyarrow as pa
import pytest
from openpyxl import load_workbook
from openpyxl.styles import Font

from nadi_core.data.columns import Columns
from nadi_core.data.reading import preview, read_corpus, read_table
from nadi_core.data.table import open_table
from nadi_core.data.writing import table_writer, write_table
from nadi_core.errors import InputError
from tests.files.samples import TEXTS, many, quoted, workbook


def edited(rows, **cells):
    book = load_workbook(io.BytesIO(workbook(data=rows)))
    for place, value in cells.items():
        book.active[place] = value
    return book


@pytest.mark.parametrize("place", ["F1", "F5", "F250", "F400"])
def test_a_note_beside_the_table_is_left_out(place, tmp_path, caplog):
    header, *rows = many(300)
    edited([header, *rows], **{place: "راجع هذا الصف"}).save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert [table.column_names, *(list(row.values()) for row in table.to_pylist())] == [
        header,
        *rows,
    ]
    read_corpus(tmp_path / "a.xlsx")
    assert "Cells beside the table left out: 1." in caplog.text


@pytest.mark.parametrize("margin", [0, 3])
@pytest.mark.parametrize("name", ["الإجابة", "ما رأيك في خدمة التوصيل عندنا؟"])
def test_a_survey_with_its_own_names_is_found_beside_a_note(margin, name, save):
    answers = [[f"2025/05/21 8:3{n}:00 AM GMT+3", text] for n, text in enumerate(TEXTS)]
    answers[0] += [None, None, None, "راجع"]
    rows = [[None] * margin + row for row in (["طابع زمني", name], *answers)]
    assert read_corpus(save("a.xlsx", workbook(data=rows))).texts == TEXTS


def test_a_first_row_whose_number_is_missing_is_no_header(save):
    rows = [["", TEXTS[0]], *([str(n), text] for n, text in enumerate(TEXTS[1:], 7))]
    assert read_corpus(save("a.csv", quoted(rows))).texts == TEXTS


@pytest.mark.parametrize("header", [["النص", "ملاحظات"], ["النص", None, None, "راجع"]])
def test_a_header_may_be_longer_than_its_rows(header, save):
    assert read_corpus(save("a.xlsx", workbook(a=[header, *zip(TEXTS)]))).texts == TEXTS


def test_a_note_is_left_out_of_a_csv_file_saved_from_a_workbook(save):
    rows = [[*row, "", "a note" * (at == 250)] for at, row in enumerate(many(300))]
    assert read_table(save("a.csv", quoted(rows))).shape == (300, 2)


@pytest.mark.parametrize("title", [["تغريدات شهر مايو"], ["May sample"], ["Sample", None]])
@pytest.mark.parametrize("name", ["text", "النص", "التعليقات", "Snippet"])
def test_a_title_over_one_column(title, name, save):
    rows = [[cell] * bool(cell) for cell in (*title, name, *TEXTS)]
    for path in (save("a.xlsx", workbook(data=rows)), save("a.csv", quoted(rows))):
        assert read_corpus(path).texts == TEXTS


def test_a_title_that_is_a_usual_name_and_a_text_that_is_one_word(save):
    assert read_corpus(save("a.csv", quoted(zip(["Tweets", "text", *TEXTS])))).texts == TEXTS
    texts = (TEXTS[0], "hello", *TEXTS)
    assert read_corpus(save("a.csv", quoted(zip(texts)))).texts == texts


def test_the_sheets_that_hold_rows_are_listed_and_named(save, caplog):
    path = save("a.xlsx", workbook(blank=[], data=many(2), notes=[["May"]]))
    assert preview(path).sheets == ["data", "notes"]
    read_corpus(path)
    assert "Read the sheet data, and left out notes." in caplog.text
    with pytest.raises(InputError, match="nothing named 'dta'; it has data, notes"):
        read_corpus(path, columns=Columns(sheet="dta"))


def test_links_formats_and_styles_follow_their_rows(tmp_path):
    day = datetime.datetime(2024, 1, 15)
    formats = ["General", "00000", "0.0%", '"$"#,##0.00', "dd/mm/yyyy", "d mmm"]
    rows = [[text, 7, 0.125, 9.5, day, day if at else "unknown"] for at, text in enumerate(TEXTS)]
    book = edited([["Title"], ["text", "code", "share", "price", "day", "mixed"], *rows])
    for row in book.active.iter_rows(min_row=3):
        row[0].hyperlink = f"https://example.com/{row[0].row}"
        for cell, format_ in zip(row, formats, strict=True):
            cell.number_format = format_
    book.active["A2"].font = Font(bold=True)
    book.active.column_dimensions["A"].width, book.active.sheet_view.rightToLeft = 60, True
    book.save(tmp_path / "a.xlsx")
    with (
        open_table(tmp_path / "a.xlsx", Columns(), originals=True) as table,
        table_writer(tmp_path / "out.xlsx", table.schema, [], table) as write,
    ):
        write(table.whole().rows.take([3, 0]))
    sheet = load_workbook(tmp_path / "out.xlsx").active
    assert [list(row) for row in sheet.values][1:] == [rows[3], rows[0]]
    assert [cell.number_format for cell in sheet[2]] == formats
    assert [sheet[at].hyperlink.target[-1] for at in ("A2", "A3")] == ["6", "3"]
    assert (sheet.title, sheet["A1"].font.b, sheet.sheet_view.rightToLeft) == ("data", True, True)
    assert sheet.column_dimensions["A"].width == 60


def test_a_formula_gives_its_result_and_a_link_stays_one(tmp_path):
    """openpyxl stores no result, so one is put into the sheet as Excel would have."""
    formula = '=HYPERLINK("https://example.com/1","post")'
    source = zipfile.ZipFile(io.BytesIO(workbook(a=[["text", "url"], [TEXTS[0], formula]])))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as book:
        for name in source.namelist():
            stored = re.sub(
                rb"><f>(.*)</f><v ?/>", rb' t="str"><f>\1</f><v>post</v>', source.read(name)
            )
            book.writestr(name, stored)
    with (
        open_table(tmp_path / "a.xlsx", Columns(), originals=True) as table,
        table_writer(tmp_path / "out.xlsx", table.schema, [], table) as write,
    ):
        write(table.whole().rows)
    cell = load_workbook(tmp_path / "out.xlsx").active["B2"]
    assert (cell.value, cell.hyperlink.target) == ("post", "https://example.com/1")


def test_a_cell_is_cut_where_excel_counts_its_limit(tmp_path):
    write_table({"text": ["😂" * 20_000, "😂" * 16_383]}, tmp_path / "a.xlsx")
    cut, whole = read_table(tmp_path / "a.xlsx")["text"].to_pylist()
    assert cut.endswith("😂 [cut at XLSX's limit]")
    assert len(cut.encode("utf-16-le")) // 2 in (32_766, 32_767)
    assert whole == "😂" * 16_383


def test_the_rows_being_written_are_in_no_file_that_has_a_name(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("nadi_core.data.temporary._KEPT_IN_MEMORY", 100)
    rows = pa.record_batch({"text": TEXTS * 200})
    with table_writer(tmp_path / "out" / "a.xlsx.gz", rows.schema, []) as write:
        write(rows)
        assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len(read_table(tmp_path / "out" / "a.xlsx.gz")) == 800
