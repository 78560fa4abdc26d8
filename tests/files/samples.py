"""The rows of inputs/clean.tsv, and ways to save them. All the sentences are model-written."""

import csv
import io
from pathlib import Path

from openpyxl import Workbook

INPUTS = Path(__file__).parent / "inputs"
CLEAN = INPUTS / "clean.tsv"
HEADER, *ROWS = [line.split("\t") for line in CLEAN.read_text("utf-8").splitlines()]
IDS, TEXTS, GOLD = zip(*ROWS, strict=True)
COUNTRY_NAMES = ("Kuwait", "Egypt", "Morocco", "Lebanon")


def unquoted(rows, separator="\t"):
    """Rows as NADI, QADI and MADAR write them."""
    return "".join(separator.join(row) + "\n" for row in rows)


def quoted(rows, **dialect):
    """Rows as Excel and pandas write them."""
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def many(count):
    """A header and `count` rows, no two with the same text."""
    words = " ".join(TEXTS).split()

    def text(row):
        return " ".join(
            words[(row // len(words) ** place + row * place) % len(words)] for place in range(4)
        )

    return [["id", "text"], *([f"r{row}", text(row)] for row in range(count))]


def csv_rows(path):
    """A CSV or TSV file by the standard library's reader."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))
