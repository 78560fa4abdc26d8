"""The sheet on which a native speaker judges tweets, and reading it back."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.verdicts import Judgement, Judgements, tweet_key
from nadi_core.arrays import Ints
from nadi_core.data.reading import read_table
from nadi_core.errors import InputError
from nadi_core.labels import UNDETERMINED, describe, known_code
from nadi_core.limits import Limits
from nadi_core.text import normalise

Sheet = dict[str, list[str]]

_COLUMNS = ("key", "dialect", "question", "text", "valid", "note")
_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "1", "نعم"], True),
    **dict.fromkeys(["no", "n", "false", "0", "لا"], False),
}


def blind_sheet(evaluation: Evaluation, rows: Ints | None = None, dialect: str = "") -> Sheet:
    """Each error among `rows`, asked about in its gold and its predicted dialect alike.

    With `dialect`, only the questions for a speaker of that one. Neither the columns nor the order
    tell which dialect is the gold one.
    """
    questions = {
        (evaluation.corpus.texts[row], str(code))
        for row in (range(len(evaluation)) if rows is None else rows)
        if not evaluation.correct[row]
        for code in (evaluation.gold[row], evaluation.predicted[row])
        if code != UNDETERMINED and dialect in ("", code)
    }
    return _sheet((text, code, None) for text, code in questions)


def answered_sheet(evaluation: Evaluation, judgements: Judgements) -> Sheet:
    """The judgements on these tweets, in the form that `read_sheet` takes."""
    return _sheet(
        (text, code, judgement)
        for text in set(evaluation.corpus.texts)
        for code, judgement in judgements.get(tweet_key(text), {}).items()
    )


def _sheet(questions: Iterable[tuple[str, str, Judgement | None]]) -> Sheet:
    rows = [
        (
            tweet_key(text),
            code,
            f"هل تُقال هذه الجملة في {describe(code).arabic}؟ (نعم / لا)",
            text,
            "" if judgement is None else "yes" if judgement.valid else "no",
            "" if judgement is None else judgement.note,
        )
        for text, code, judgement in questions
    ]
    # A key is a hash, so this groups by dialect and shuffles within it.
    rows.sort(key=lambda row: (row[1], row[0]))
    return {name: [row[column] for row in rows] for column, name in enumerate(_COLUMNS)}


def read_sheet(path: Path, limits: Limits | None = None) -> Judgements:
    """The answered rows of a sheet. One row that cannot be read refuses the whole."""
    table = read_table(path, limits=limits)
    absent = [name for name in ("key", "dialect", "valid") if name not in table.column_names]
    if absent:
        raise InputError(f"{path.name} is not a verdict sheet: it lacks {', '.join(absent)}.")
    judgements: dict[str, dict[str, Judgement]] = defaultdict(dict)
    for number, row in enumerate(table.to_pylist(), 1):
        key, dialect, answer, note = (
            "" if row.get(name) is None else str(row[name]).strip()
            for name in ("key", "dialect", "valid", "note")
        )
        if not answer:
            continue
        where = f"{path.name}, row {number} below the header"
        valid = _ANSWERS.get(normalise(answer) or answer.casefold())
        if valid is None:
            raise InputError(f"{where}: {answer!r} is not yes, no, نعم or لا.")
        if not dialect or not re.fullmatch("t[0-9a-f]{16}", key):
            raise InputError(f"{where}: the key or the dialect has been altered.")
        # A CSV file has an apostrophe before whatever could run as a formula.
        judgement = Judgement(valid, re.sub(r"^'(?=[-+=@])", "", note))
        if judgements[key].setdefault(known_code(dialect) or dialect, judgement).valid != valid:
            raise InputError(f"{where}: an earlier row gives the opposite answer.")
    if not judgements:
        raise InputError(f"{path.name} has no answers: write yes or no in its valid column.")
    return dict(judgements)
