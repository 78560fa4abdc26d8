"""Judgements on tweets, kept in SQLite. The file holds hashes and notes, and no tweet."""

import sqlite3
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from nadi_core.analysis.verdicts import RESEARCHER, Judgement, Judgements, Verdict, own_verdict
from nadi_core.corpus import tweet_key
from nadi_core.data.messages import FileError
from nadi_core.errors import InputError

FORMAT = 2

# `sheet` names the import that brought a row, and is empty for a verdict given in the app.
_CREATE = """
CREATE TABLE judgements (
    tweet TEXT NOT NULL,
    dialect TEXT NOT NULL,
    valid INTEGER,
    note TEXT NOT NULL,
    judge TEXT NOT NULL,
    sheet TEXT NOT NULL,
    PRIMARY KEY (tweet, dialect, judge)
)"""
# What brings a file of each older version up to date. Version 1 did not record its judges.
_UPGRADES = {
    0: [_CREATE],
    1: [
        "ALTER TABLE judgements RENAME TO version_1",
        _CREATE,
        f"INSERT INTO judgements SELECT *, '{RESEARCHER}', '' FROM version_1",
        "DROP TABLE version_1",
    ],
}
_PUT = "INSERT INTO judgements VALUES (?, ?, ?, ?, ?, ?)"
_OR_UPDATE = """ON CONFLICT (tweet, dialect, judge)
DO UPDATE SET valid = coalesce(excluded.valid, valid), note = excluded.note, sheet = ''"""
_DELETE_OWN = f"DELETE FROM judgements WHERE tweet = ? AND judge = '{RESEARCHER}'"


@dataclass(frozen=True)
class VerdictStore:
    """The verdicts in a workspace's `folder`. Each change is on disk when its method returns."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "verdicts.sqlite"

    def judgements(self) -> Judgements:
        if not self.path.exists():
            return {}
        with self._transaction() as database:
            return _read(database)

    def sheets(self) -> dict[str, int]:
        """How many answers each imported sheet brought, the oldest sheet first."""
        if not self.path.exists():
            return {}
        with self._transaction() as database:
            query = "SELECT sheet, count(*) FROM judgements WHERE sheet != '' GROUP BY sheet"
            return dict(database.execute(f"{query} ORDER BY min(rowid)"))

    def mark(
        self, text: str, gold: str, predicted: str, verdict: Verdict | None, note: str = ""
    ) -> None:
        """Give the researcher's verdict on one error, or with None only a note.

        No other judge's answer changes.
        """
        key = tweet_key(text)
        with self._transaction(write=True) as database:
            before, _ = own_verdict(_read(database, key).get(key, ()), gold, predicted)
            if before != verdict:
                database.execute(f"{_DELETE_OWN} AND dialect = ? AND NOT valid", (key, gold))
                database.execute(f"{_DELETE_OWN} AND dialect = ?", (key, predicted))
            dialect = gold if verdict == "wrong_label" else predicted
            valid = verdict and verdict == "also_valid"
            database.execute(f"{_PUT} {_OR_UPDATE}", (key, dialect, valid, note, RESEARCHER, ""))
            database.execute(f"{_DELETE_OWN} AND valid IS NULL AND note = ''", (key,))

    def add_sheet(self, name: str, judgements: Judgements) -> int:
        """Store a sheet's answers beside all earlier ones, and count them.

        A judge whose answers are all here already is skipped. Any other whose name is taken gets
        a number, since two speakers may well return files of one name.
        """
        with self._transaction(write=True) as database:
            stored = _by_judge(_read(database))
            names = {sheet for (sheet,) in database.execute("SELECT sheet FROM judgements")}
            sheet, added = _unused(name, names), 0
            for judge, answers in _by_judge(judgements).items():
                numbered = [other for other in stored if other.rsplit(" (", 1)[0] == judge]
                if any(answers <= stored.get(other, set()) for other in (judge, *numbered)):
                    continue
                judge = _unused(judge, stored)
                stored[judge], added = answers, added + len(answers)
                database.executemany(_PUT, [(*answer, judge, sheet) for answer in answers])
        if not added:
            raise FileError("sheet_repeated", file=name)
        return added

    def remove_sheet(self, name: str) -> None:
        """Undo the import of one of `sheets`."""
        with self._transaction(write=True) as database:
            database.execute("DELETE FROM judgements WHERE sheet = ? AND sheet != ''", (name,))

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, isolation_level=None)) as database, database:
                current = _version(database) == FORMAT
                database.execute("BEGIN" if current and not write else "BEGIN IMMEDIATE")
                # Another process may have upgraded it while this one waited for the lock.
                if (version := _version(database)) > FORMAT:
                    raise InputError(f"{self.path.name} is from a newer nadi: upgrade to open it.")
                if version < FORMAT:
                    for statement in (*_UPGRADES[version], f"PRAGMA user_version = {FORMAT}"):
                        database.execute(statement)
                yield database
        except (sqlite3.DatabaseError, OSError) as error:
            raise InputError(
                f"{self.path.name} in the workspace cannot be used: {error}."
            ) from error


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _read(database: sqlite3.Connection, tweet: str = "t*") -> Judgements:
    found = defaultdict(list)
    query = "SELECT tweet, dialect, valid, note, judge FROM judgements WHERE tweet GLOB ?"
    for key, dialect, valid, note, judge in database.execute(query, (tweet,)):
        found[key].append(Judgement(dialect, None if valid is None else bool(valid), note, judge))
    return dict(found)


def _by_judge(judgements: Judgements) -> dict[str, set[tuple[str, str, bool | None, str]]]:
    answers = defaultdict(set)
    for key, judged in judgements.items():
        for judgement in judged:
            answers[judgement.judge].add((key, judgement.dialect, judgement.valid, judgement.note))
    return dict(answers)


def _unused(name: str, taken: Container[str]) -> str:
    names = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(candidate for candidate in names if candidate not in taken)
