"""Judgements on tweets, kept in SQLite. The file holds hashes and notes, and no tweet.

An import only adds rows. For each tweet, dialect and judge, the newest row stands, and a row with
neither an answer nor a note withdraws the older ones. So undoing an import is deleting its rows,
and whatever it had replaced is back.
"""

import re
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from nadi_core.analysis.verdicts.judgements import (
    RESEARCHER,
    Judgement,
    Judgements,
    Verdict,
    own_verdict,
)
from nadi_core.corpus import tweet_key
from nadi_core.data.messages import Message
from nadi_core.errors import InputError, require_known_format

FORMAT = 3

_CREATE = [
    """CREATE TABLE answers (
        tweet TEXT NOT NULL,
        dialect TEXT NOT NULL,
        valid INTEGER,
        note TEXT NOT NULL,
        judge TEXT NOT NULL,
        sheet TEXT NOT NULL,
        given_at INTEGER NOT NULL,
        upload TEXT NOT NULL
    )""",
    "CREATE INDEX answers_by_tweet ON answers (tweet)",
]
# The statements that bring each older version up to date. Version 1 did not record its judges, and
# neither version recorded times or the ids of sheets.
_UPGRADES = {
    0: _CREATE,
    1: [
        *_CREATE,
        f"INSERT INTO answers SELECT *, '{RESEARCHER}', '', 0, '' FROM judgements",
        "DROP TABLE judgements",
    ],
    2: [
        *_CREATE,
        "INSERT INTO answers SELECT tweet, dialect, valid, note, judge, '', 0, sheet"
        " FROM judgements ORDER BY rowid",
        "DROP TABLE judgements",
    ],
}
_INSERT = "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)"

_FILE_SUFFIX = re.compile(r"\.(csv|tsv|txt|xlsx|jsonl?|parquet)\b", re.IGNORECASE)
# What browsers and file managers add to the name of a second copy.
_COPY_MARK = re.compile(r" ?\(\d+\)| (- )?copy( \d+)?", re.IGNORECASE)

# "relabel" is the verdict "wrong_label", together with accepting the prediction as the right label.
Decision = Verdict | Literal["relabel"]


class _Row(NamedTuple):
    """A stored `Judgement`. `upload` names the import that brought it, and is "" for the app's."""

    tweet: str
    dialect: str
    valid: bool | None
    note: str
    judge: str
    sheet: str
    given_at: int
    upload: str

    @property
    def question(self) -> tuple[str, str, str]:
        return self.tweet, self.dialect, self.judge.casefold()

    @property
    def answer(self) -> tuple[bool | None, str]:
        return self.valid, self.note


_WITHDRAWN = (None, "")
# The newest row of each question.
_Standing = dict[tuple[str, str, str], _Row]


@dataclass(frozen=True)
class ImportedSheet:
    """What an import did. With no `answers` and none `replaced`, it changed nothing."""

    # The answers that were new or had changed.
    answers: int
    # The judges whose earlier answers it changed or withdrew.
    replaced: tuple[str, ...]


@dataclass(frozen=True)
class VerdictStore:
    """The verdicts in a workspace's `folder`. Each change is on disk when its method returns."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "verdicts.sqlite"

    def judgements(self) -> Judgements:
        """Return the answers that stand: at most one for each tweet, dialect and judge."""
        if not self.path.exists():
            return {}
        with self._transaction() as database:
            return _judgements(_standing(database).values())

    def sheets(self) -> dict[str, int]:
        """Return the imports that can be undone, oldest first, with their numbers of answers.

        One whose answers have all been replaced is left out until what replaced them is undone.
        """
        if not self.path.exists():
            return {}
        with self._transaction() as database:
            rows = sorted(_standing(database).values(), key=lambda row: row.given_at)
            query = "SELECT DISTINCT upload FROM answers WHERE valid IS NOT NULL OR note != ''"
            gave_answers = {upload for (upload,) in database.execute(query)}
        counts = Counter(row.upload for row in rows if row.answer != _WITHDRAWN)
        uploads = dict.fromkeys(row.upload for row in rows if row.upload)
        return {name: counts[name] for name in uploads if counts[name] or name not in gave_answers}

    def mark(
        self,
        text: str,
        gold: str,
        predicted: str,
        decision: Decision | None,
        note: str | None = None,
    ) -> None:
        """Give the researcher's verdict on one error, or withdraw it with None.

        The stored note stays unless a `note` is given, and no other judge's answer changes.
        """
        key = tweet_key(text)
        with self._transaction(write=True) as database:
            own = _own_judgements(database, key)
            note = own_verdict(own, gold, predicted)[1] if note is None else note
            gold_is_wrong = decision in ("wrong_label", "relabel")
            if gold_is_wrong:
                accepted = True if decision == "relabel" else None
                answers = {predicted: (accepted, ""), gold: (False, note)}
            else:
                answers = {predicted: (decision and decision == "also_valid", note)}
                if any(each.dialect == gold and each.valid is False for each in own):
                    answers.setdefault(gold, _WITHDRAWN)
            for dialect, answer in answers.items():
                _put_own(database, key, dialect, *answer)

    def set_note(self, key: str, gold: str, predicted: str, note: str) -> None:
        """Change the researcher's note on one error of the tweet `key`, and leave its verdict."""
        with self._transaction(write=True) as database:
            own = _own_judgements(database, key)
            dialect = gold if own_verdict(own, gold, predicted)[0] == "wrong_label" else predicted
            valid = next((each.valid for each in own if each.dialect == dialect), None)
            _put_own(database, key, dialect, valid, note)

    def add_sheet(self, name: str, judgements: Judgements) -> ImportedSheet:
        """Store what `read_sheet` found in the file called `name`.

        A speaker's sheet replaces what that speaker answered on it before. In a download of the
        verdicts, a row counts only if it is newer than the stored one.
        """
        with self._transaction(write=True) as database:
            standing, now = _standing(database), _now(database)
            uploads = {upload for (upload,) in database.execute("SELECT upload FROM answers")}
            upload = _unused(name, uploads)
            downloaded, returned = [], defaultdict(list)
            for key, judged in judgements.items():
                for said in judged:
                    given = said.dialect, said.valid, said.note, said.judge, said.sheet
                    row = _Row(key, *given, now if said.given_at is None else said.given_at, upload)
                    if said.given_at is None:
                        returned[said.judge.casefold(), said.sheet].append(row)
                    elif (old := standing.get(row.question)) is None or old.given_at < row.given_at:
                        downloaded.append(row)
            rows, named = downloaded, {judge for judge, _ in returned}
            for answers in returned.values():
                rows += _returned_rows(answers, name, standing, named)
            before = [standing.get(row.question) for row in rows]
            changes = [
                (row, old)
                for row, old in zip(rows, before, strict=True)
                if row.answer != (old.answer if old else _WITHDRAWN)
            ]
            if changes:
                database.executemany(_INSERT, rows)
        replaced = {old.judge for _, old in changes if old and old.answer != _WITHDRAWN}
        answered = sum(row.answer != _WITHDRAWN for row, _ in changes)
        return ImportedSheet(answered, tuple(sorted(replaced)))

    def remove_sheet(self, name: str) -> None:
        """Undo one of the imports in `sheets`."""
        with self._transaction(write=True) as database:
            database.execute("DELETE FROM answers WHERE upload = ? AND upload != ''", (name,))

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, isolation_level=None)) as database, database:
                current = _version(database) == FORMAT
                database.execute("BEGIN" if current and not write else "BEGIN IMMEDIATE")
                # Another process may have upgraded it while this one waited for the lock.
                require_known_format(version := _version(database), FORMAT, self.path.name)
                if version < FORMAT:
                    for statement in (*_UPGRADES[version], f"PRAGMA user_version = {FORMAT}"):
                        database.execute(statement)
                yield database
        except (sqlite3.DatabaseError, OSError) as error:
            problem = Message("verdicts_unusable", file=self.path.name, cause=str(error))
            raise InputError(problem) from error


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _now(database: sqlite3.Connection, tweet: str = "*") -> int:
    """Return a time that is later than every stored one, even if the clock has been put back."""
    query = "SELECT coalesce(max(given_at), 0) FROM answers WHERE tweet GLOB ?"
    return int(max(time.time_ns() // 1000, database.execute(query, (tweet,)).fetchone()[0] + 1))


def _standing(database: sqlite3.Connection, tweet: str = "*") -> _Standing:
    query = "SELECT * FROM answers WHERE tweet GLOB ? ORDER BY given_at, rowid"
    rows = (
        _Row(key, dialect, None if valid is None else bool(valid), *rest)
        for key, dialect, valid, *rest in database.execute(query, (tweet,))
    )
    return {row.question: row for row in rows}


def _judgements(rows: Iterable[_Row]) -> Judgements:
    found, spellings = defaultdict(list), {RESEARCHER: RESEARCHER}
    for row in rows:
        if row.answer != _WITHDRAWN:
            judge = spellings.setdefault(row.judge.casefold(), row.judge)
            said = Judgement(row.dialect, row.valid, row.note, judge, row.sheet, row.given_at)
            found[row.tweet].append(said)
    return dict(found)


def _own_judgements(database: sqlite3.Connection, key: str) -> list[Judgement]:
    judged = _judgements(_standing(database, key).values()).get(key, ())
    return [each for each in judged if each.judge == RESEARCHER]


def _put_own(
    database: sqlite3.Connection, key: str, dialect: str, valid: bool | None, note: str
) -> None:
    now = _now(database, key)
    database.execute(
        "DELETE FROM answers WHERE tweet = ? AND dialect = ? AND upload = ''", (key, dialect)
    )
    database.execute(_INSERT, _Row(key, dialect, valid, note, RESEARCHER, "", now, ""))


def _returned_rows(
    answers: list[_Row], file: str, standing: _Standing, named_in_file: set[str]
) -> list[_Row]:
    """Return the rows to store for one speaker's `answers`: those, and withdrawals of older ones.

    An earlier return of the same sheet is the same speaker's, unless the two give different names
    or answer for different dialects. A sheet without an id is known by its file's name, and
    replaces only the answers that it gives again.
    """
    first = answers[0]
    origin = first.sheet or _without_copy_mark(file)
    earlier = [
        row
        for row in sorted(standing.values(), key=lambda row: row.given_at)
        if row.answer != _WITHDRAWN and (row.sheet or _without_copy_mark(row.upload)) == origin
    ]
    dialects = {row.dialect for row in answers}
    judges = [row.judge for row in earlier if row.dialect in dialects and row.judge != RESEARCHER]
    taken = {row.judge for row in standing.values()}
    judge = first.judge or (judges[-1] if judges else _unused(file, taken))
    # A judge who gave no name goes by that of a file.
    unnamed = {name.casefold() for name in judges if _FILE_SUFFIX.search(name)} - named_in_file
    same = {judge.casefold(), *(unnamed if judge != RESEARCHER else ())}
    asked = {(row.tweet, row.dialect) for row in answers}
    withdrawals = [
        row._replace(valid=None, note="", given_at=first.given_at, upload=first.upload)
        for row in earlier
        if row.judge.casefold() in same and (first.sheet or (row.tweet, row.dialect) in asked)
    ]
    rows = [*withdrawals, *(row._replace(judge=judge) for row in answers)]
    return list({row.question: row for row in rows}.values())


def _without_copy_mark(file: str) -> str:
    """Return what `ali.csv`, `Ali (1).csv` and `ali - Copy.xlsx` have in common."""
    return _COPY_MARK.sub("", _FILE_SUFFIX.sub("", file)).casefold()


def _unused(name: str, taken: Container[str]) -> str:
    names = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(candidate for candidate in names if candidate not in taken)
