"""Judgements on tweets, kept in SQLite. The file holds hashes and notes, and no tweet."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from nadi_core.analysis.verdicts import Judgement, Judgements, Verdict, tweet_key
from nadi_core.errors import InputError

FORMAT = 1

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS judgements (
    tweet TEXT NOT NULL,
    dialect TEXT NOT NULL,
    valid INTEGER NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (tweet, dialect)
);
PRAGMA user_version = {FORMAT};
"""
_PUT = "INSERT OR REPLACE INTO judgements VALUES (?, ?, ?, ?)"
_DELETE = "DELETE FROM judgements WHERE tweet = ? AND dialect = ?"


@dataclass(frozen=True)
class VerdictStore:
    """The verdicts in a workspace's `folder`. Each change is on disk when its method returns."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "verdicts.sqlite"

    def judgements(self) -> Judgements:
        found: dict[str, dict[str, Judgement]] = defaultdict(dict)
        if self.path.exists():
            with self._transaction() as database:
                for tweet, dialect, valid, note in database.execute("SELECT * FROM judgements"):
                    found[tweet][dialect] = Judgement(bool(valid), note)
        return dict(found)

    def mark(
        self, text: str, gold: str, predicted: str, verdict: Verdict | None, note: str = ""
    ) -> None:
        """Give the verdict on one error, or withdraw it with None."""
        key = tweet_key(text)
        with self._transaction() as database:
            if verdict == "wrong_label":
                # Only a change of verdict withdraws what was said of the predicted dialect.
                database.execute(
                    f"{_DELETE} AND NOT EXISTS (SELECT 1 FROM judgements"
                    " WHERE tweet = ? AND dialect = ? AND NOT valid)",
                    (key, predicted, key, gold),
                )
                database.execute(_PUT, (key, gold, False, note))
                return
            database.execute(f"{_DELETE} AND NOT valid", (key, gold))
            if verdict is None:
                database.execute(_DELETE, (key, predicted))
            else:
                database.execute(_PUT, (key, predicted, verdict == "also_valid", note))

    def add(self, judgements: Judgements) -> int:
        """Store all of `judgements` or none, over any older ones, and count them."""
        rows = [
            (tweet, dialect, judgement.valid, judgement.note)
            for tweet, judged in judgements.items()
            for dialect, judgement in judged.items()
        ]
        with self._transaction() as database:
            database.executemany(_PUT, rows)
        return len(rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise InputError(f"{self.path.name} is from a newer nadi: upgrade to open it.")
                if not version:
                    database.executescript(_SCHEMA)
                yield database
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path.name} in the workspace cannot be used: {error}."
            ) from error
