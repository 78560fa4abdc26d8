"""Writing a table that a person is to fill in, such as a native speaker's blind sheet."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from nadi_core.reports.tables import save_table
from nadi_core.support.atomic import atomic_path

_YES_OR_NO = {"valid": ("نعم", "لا")}
_WIDTHS = {"dialect": 9, "question": 34, "text": 80, "valid": 10, "note": 40}
_USUAL_WIDTH = 20


def write_sheet(
    sheet: pd.DataFrame, path: Path, choices: Mapping[str, Sequence[str]] = _YES_OR_NO
) -> None:
    """Write `sheet` as `save_table` does, but make a workbook comfortable to fill in.

    It reads from right to left, wraps its text, and offers a list of `choices` in their columns.
    """
    save_table(sheet, path)
    if path.suffix.lower() != ".xlsx":
        return
    from openpyxl import load_workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = load_workbook(path)
    page = book.active
    page.sheet_view.rightToLeft = True
    wrapped = Alignment(horizontal="right", vertical="center", wrap_text=True, readingOrder=2)
    for heading, *cells in page.columns:
        heading.font = Font(bold=True)
        width = _WIDTHS.get(heading.value, _USUAL_WIDTH)
        page.column_dimensions[heading.column_letter].width = width
        for cell in (heading, *cells):
            cell.alignment = wrapped
        if heading.value in choices and cells:
            # The list refuses nothing, so an answer can also be typed in another language.
            listed = f'"{",".join(choices[heading.value])}"'
            offered = DataValidation(type="list", formula1=listed, allow_blank=True)
            offered.add(f"{cells[0].coordinate}:{cells[-1].coordinate}")
            page.add_data_validation(offered)
    with atomic_path(path) as draft:
        book.save(draft)
