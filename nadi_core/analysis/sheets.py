"""The tables in which judgements leave nadi and come back.

A blind sheet asks a native speaker about some errors. It carries an id, so that it is known again
under any file name. A download of the verdicts carries a stamp on each row, which says when the
answer was given and shows whether the row has been edited since.
"""

import re
import time
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from secrets import token_hex

import pandas as pd

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.verdicts.judgements import (
    RESEARCHER,
    Judgement,
    Judgements,
    is_valid,
    judged_rows,
)
from nadi_core.corpus import Corpus, tweet_key
from nadi_core.data.messages import FileError
from nadi_core.data.reading import read_table
from nadi_core.labels import COUNTRIES_21, UNDETERMINED, describe, known_code
from nadi_core.support.arrays import Ints
from nadi_core.support.arrow import cell_text
from nadi_core.support.limits import Limits
from nadi_core.text.normalising import normalise

_COLUMNS = ["key", "dialect", "question", "text", "valid", "note", "judge", "sheet"]
_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "1", "نعم"], True),
    **dict.fromkeys(["no", "n", "false", "0", "لا"], False),
}
# The first letter of each keeps it from being read as a number by a spreadsheet.
_KEY, _STAMP = re.compile("t[0-9a-f]{16}"), re.compile(r"v(\d{1,18})-([0-9a-f]{8})")


def blind_sheet(
    evaluation: Evaluation, rows: Ints | None = None, dialect: str = ""
) -> pd.DataFrame:
    """Ask of each error whether it is valid in its gold dialect, and in its predicted one.

    Neither the columns nor the order tell which of the two is the gold label. Each call gives a
    sheet with a new id, so make one for each speaker.

    Args:
        evaluation: One system's answers.
        rows: The positions of the rows to ask about, by default all. Only errors are included.
        dialect: Keep only the questions for a speaker of this dialect.

    Returns:
        A question a row, with the columns `valid`, `note` and `judge` left for the speaker.

    Example:
        >>> import nadi_core
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده"], ["SD"])
        >>> blind_sheet(Evaluation.of(nadi_core.load(), corpus))["dialect"].tolist()
        ['EG', 'SD']
    """
    sheet = f"s{token_hex(5)}"
    questions = {
        _row(evaluation.corpus.texts[row], Judgement(str(code), None, judge="", sheet=sheet))
        for row in (range(len(evaluation)) if rows is None else rows)
        if not evaluation.correct[row]
        for code in (evaluation.gold[row], evaluation.predicted[row])
        if code != UNDETERMINED and dialect in ("", code)
    }
    return _table(questions, _COLUMNS)


def answered_sheet(corpus: Corpus, judgements: Judgements) -> pd.DataFrame:
    """Return every judge's answers on these tweets, in a form that `read_sheet` takes back."""
    answers = {
        (*_row(corpus.texts[row], each), f"v{each.given_at or 0}-{_checksum(each)}")
        for row, judged in judged_rows(corpus, judgements).items()
        for each in judged
    }
    return _table(answers, [*_COLUMNS, "stamp"])


def multilabel_table(corpus: Corpus, judgements: Judgements) -> pd.DataFrame:
    """Return the judged tweets as a multi-label gold file: y, n or a blank under each country."""
    cell, tweets = {None: "", True: "y", False: "n"}, {}
    for row, judged in judged_rows(corpus, judgements).items():
        marks = [cell[is_valid(judged, code)] for code in COUNTRIES_21]
        if any(marks):
            tweets[corpus.keys[row]] = [corpus.ids[row], corpus.texts[row], *marks]
    return pd.DataFrame(tweets.values(), columns=["id", "text", *COUNTRIES_21])


def _row(text: str, said: Judgement) -> tuple[str, ...]:
    question = f"هل تُقال هذه الجملة في {describe(said.dialect).arabic}؟ (نعم / لا)"
    answer = {None: "", True: "yes", False: "no"}[said.valid]
    asked = tweet_key(text), said.dialect, question, text.strip()
    return *asked, answer, said.note, said.judge, said.sheet


def _table(rows: set[tuple[str, ...]], columns: Sequence[str]) -> pd.DataFrame:
    # A key is a hash, so this order groups the rows by dialect and shuffles them within it.
    return pd.DataFrame(sorted(rows, key=lambda row: (row[1], row)), columns=columns)


def _checksum(said: Judgement) -> str:
    """Return a digest of an answer that a spreadsheet's changes to white space do not alter."""
    answer = [said.dialect, said.valid, said.note.split(), said.judge.casefold().split()]
    return f"{zlib.crc32(repr(answer).encode()):08x}"


def read_sheet(path: Path, limits: Limits | None = None) -> Judgements:
    """Read an answered blind sheet, or a download of the verdicts.

    A name under `judge` holds for the blank rows below it, and the first name for those above it.
    If the sheet names nobody, the judge is "", and the store calls it by the name of the file.

    Args:
        path: A table with the columns `key`, `dialect` and `valid`.
        limits: Limits on its size, for an upload.

    Returns:
        The judgements of the rows that have an answer or a note. A downloaded verdict that has been
        blanked comes back with neither, which withdraws it.

    Raises:
        InputError: The file is not such a sheet, has no answers, or has a row that cannot be read.

    Example:
        >>> text = "key,dialect,valid,judge\\nt0123456789abcdef,KW,yes,Sara\\n"
        >>> _ = Path("answers.csv").write_text(text)
        >>> (said,) = read_sheet(Path("answers.csv"))["t0123456789abcdef"]
        >>> said.judge, said.dialect, said.valid
        ('Sara', 'KW', True)
    """
    table = read_table(path, limits=limits)
    if absent := [name for name in ("key", "dialect", "valid") if name not in table.column_names]:
        raise FileError("not_a_sheet", file=path.name, columns=", ".join(absent))
    rows = [
        {name: cell_text(row.get(name)).strip() for name in (*_COLUMNS, "stamp")}
        for row in table.to_pylist()
    ]
    is_download = "stamp" in table.column_names
    judge, sheet = (next(filter(None, (row[c] for row in rows)), "") for c in ("judge", "sheet"))
    found: dict[str, dict[tuple[str, str], Judgement]] = defaultdict(dict)
    for number, row in enumerate(rows, 1):
        judge = " ".join(row["judge"].split()) or (RESEARCHER if is_download else judge)
        sheet = row["sheet"] or ("" if is_download else sheet)
        answer, dialect = row["valid"], row["dialect"]
        if not (answer or row["note"] or row["stamp"]):
            continue
        refusal = partial(FileError, file=path.name, number=number, answer=answer)
        valid = _ANSWERS.get(normalise(answer) or answer.casefold())
        if answer and valid is None:
            raise refusal("unclear_answer")
        if not dialect or not _KEY.fullmatch(row["key"]):
            raise refusal("altered_question")
        said = Judgement(known_code(dialect) or dialect, valid, row["note"], judge, sheet)
        if is_download:
            stamp = _STAMP.fullmatch(row["stamp"])
            unedited = stamp and stamp[2] == _checksum(said)
            now = time.time_ns() // 1000
            said = replace(said, given_at=min(int(stamp[1]), now) if stamp and unedited else now)
        if found[row["key"]].setdefault((said.dialect, judge.casefold()), said).valid != valid:
            raise refusal("two_answers")
    if not found:
        raise FileError("no_answers", file=path.name)
    return {key: list(judged.values()) for key, judged in found.items()}
