"""The sheet on which a native speaker judges tweets, and reading it back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.verdicts import Judgement, Judgements, is_valid, judged_rows
from nadi_core.corpus import Corpus, tweet_key
from nadi_core.data.messages import FileError
from nadi_core.data.reading import read_table
from nadi_core.data.writing import write_table
from nadi_core.labels import COUNTRIES_21, UNDETERMINED, describe, known_code
from nadi_core.support.arrays import Ints
from nadi_core.support.limits import Limits
from nadi_core.text.normalising import normalise

Sheet = dict[str, list[str]]

# Each column, with its width in a workbook. A blind sheet has no `judge`.
_WIDTHS = {
    "key": 20,
    "dialect": 9,
    "question": 34,
    "text": 80,
    "valid": 10,
    "note": 40,
    "judge": 24,
}
_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "1", "نعم"], True),
    **dict.fromkeys(["no", "n", "false", "0", "لا"], False),
}


def blind_sheet(evaluation: Evaluation, rows: Ints | None = None, dialect: str = "") -> Sheet:
    """Each error among `rows`, asked about in its gold and its predicted dialect alike.

    With `dialect`, only the questions for a speaker of that one. Neither the columns nor the order
    tell which dialect is the gold one.
    """
    sheet = _sheet(
        (evaluation.corpus.texts[row], Judgement(str(code), None))
        for row in (range(len(evaluation)) if rows is None else rows)
        if not evaluation.correct[row]
        for code in (evaluation.gold[row], evaluation.predicted[row])
        if code != UNDETERMINED and dialect in ("", code)
    )
    del sheet["judge"]
    return sheet


def answered_sheet(corpus: Corpus, judgements: Judgements) -> Sheet:
    """Every judge's answers on these tweets, in the form that `read_sheet` takes."""
    rows = judged_rows(corpus, judgements)
    return _sheet((corpus.texts[row], j) for row, judged in rows.items() for j in judged)


def multilabel_table(corpus: Corpus, judgements: Judgements) -> Sheet:
    """The judged tweets as a multi-label gold file: y, n or a blank under each country."""
    marks = {
        corpus.keys[row]: (row, {code: is_valid(judged, code) for code in COUNTRIES_21})
        for row, judged in judged_rows(corpus, judgements).items()
    }
    rows = {row: said for row, said in marks.values() if set(said.values()) != {None}}
    cells = {None: "", True: "y", False: "n"}
    columns = {code: [cells[said[code]] for said in rows.values()] for code in COUNTRIES_21}
    kept = corpus.take(list(rows))
    return {"id": list(kept.ids), "text": list(kept.texts)} | columns


def _sheet(questions: Iterable[tuple[str, Judgement]]) -> Sheet:
    rows = {
        (
            tweet_key(text),
            asked.dialect,
            f"هل تُقال هذه الجملة في {describe(asked.dialect).arabic}؟ (نعم / لا)",
            text.strip(),
            {None: "", True: "yes", False: "no"}[asked.valid],
            asked.note,
            asked.judge,
        )
        for text, asked in questions
    }
    # A key is a hash, so this groups by dialect and shuffles within it.
    ordered = sorted(rows, key=lambda row: (row[1], row))
    return {name: [row[column] for row in ordered] for column, name in enumerate(_WIDTHS)}


def write_sheet(sheet: Mapping[str, Sequence[str]], path: Path) -> None:
    """Write `sheet`. A workbook reads from right to left, wraps its text, and offers yes or no."""
    write_table(sheet, path)
    if path.suffix != ".xlsx":
        return
    from openpyxl import load_workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = load_workbook(path)
    page = book.active
    page.sheet_view.rightToLeft = True
    wrapped = Alignment(horizontal="right", vertical="center", wrap_text=True, readingOrder=2)
    # It shows no error, so an answer can be typed in English too.
    answers = DataValidation(type="list", formula1='"نعم,لا"', allow_blank=True)
    page.add_data_validation(answers)
    for heading, *cells in page.columns:
        heading.font = Font(bold=True)
        page.column_dimensions[heading.column_letter].width = _WIDTHS[heading.value]
        for cell in (heading, *cells):
            cell.alignment = wrapped
        if heading.value == "valid" and cells:
            answers.add(f"{cells[0].coordinate}:{cells[-1].coordinate}")
    book.save(path)


def read_sheet(path: Path, limits: Limits | None = None) -> Judgements:
    """The rows of a sheet that have an answer or a note. One that cannot be read refuses all.

    Their judge is the file's name, unless a `judge` column says otherwise.
    """
    table = read_table(path, limits=limits)
    absent = [name for name in ("key", "dialect", "valid") if name not in table.column_names]
    if absent:
        raise FileError("not_a_sheet", file=path.name, columns=", ".join(absent))
    found: dict[str, dict[tuple[str, str], Judgement]] = defaultdict(dict)
    for number, row in enumerate(table.to_pylist(), 1):
        key, dialect, answer, note, judge = (
            "" if row.get(name) is None else str(row[name]).strip()
            for name in ("key", "dialect", "valid", "note", "judge")
        )
        if not answer and not note:
            continue
        refusal = partial(FileError, file=path.name, number=number, answer=answer)
        valid = _ANSWERS.get(normalise(answer) or answer.casefold())
        if answer and valid is None:
            raise refusal("unclear_answer")
        if not dialect or not re.fullmatch("t[0-9a-f]{16}", key):
            raise refusal("altered_question")
        said = Judgement(known_code(dialect) or dialect, valid, note, judge or path.name)
        if found[key].setdefault((said.dialect, said.judge), said).valid != valid:
            raise refusal("two_answers")
    if not found:
        raise FileError("no_answers", file=path.name)
    return {key: list(judged.values()) for key, judged in found.items()}
