"""A set of tweets, with their ids and perhaps their gold labels."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.support.arrays import Ints, Mask, Strings
from nadi_core.text.lexicon import shipped_lexicon
from nadi_core.text.normalising import normalise_all, row_hashes


def row_numbers(count: int, start: int = 1) -> tuple[str, ...]:
    """Return the ids for rows that came without any, which are their numbers as strings."""
    return tuple(map(str, range(start, start + count)))


def tweet_key(text: str) -> str:
    """Return a key that names a tweet in any corpus.

    It starts with a letter so that a spreadsheet never takes it for a number.
    """
    return "t" + hashlib.sha256(text.strip().encode(errors="replace")).hexdigest()[:16]


def positions(rows: Ints | Mask | Sequence[int]) -> Ints:
    """Return row positions, given either a mask or the positions themselves."""
    chosen = np.asarray(rows)
    return np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Some texts, with their ids and perhaps their true labels.

    Attributes:
        ids: The id of each row.
        texts: The texts, as they were given.
        gold: The true label of each row, which is a code or a region's name. It is None if the
            corpus has no labels.
        name: What messages and reports call the corpus.
        public: Whether the texts may be shown to people other than their owner.
        model_written: Whether a language model wrote the texts.

    Raises:
        NadiError: If there are not as many ids or labels as texts.

    Example:
        >>> corpus = Corpus.of(["عامل إيه", "واش راك"], ["EG", "DZ"])
        >>> len(corpus), corpus.ids, corpus.take([1]).gold
        (2, ('1', '2'), ('DZ',))
    """

    ids: tuple[str, ...]
    texts: tuple[str, ...]
    gold: tuple[str, ...] | None = None
    name: str = "corpus"
    public: bool = False
    model_written: bool = False

    def __post_init__(self) -> None:
        for what, column in (("ids", self.ids), ("labels", self.gold)):
            if column is not None and len(column) != len(self.texts):
                raise InputError(f"{self.name} has {len(self)} texts but {len(column)} {what}.")

    @classmethod
    def of(
        cls, texts: Iterable[str], gold: Iterable[str] | None = None, name: str = "corpus"
    ) -> "Corpus":
        """Build a private corpus whose ids are its row numbers, counted from 1."""
        texts = tuple(texts)
        return cls(row_numbers(len(texts)), texts, None if gold is None else tuple(gold), name)

    @classmethod
    def join(cls, parts: Sequence["Corpus"], name: str | None = None) -> "Corpus":
        """Concatenate labelled corpora. The result is public only if all of them are."""
        return cls(
            ids=tuple(id_ for part in parts for id_ in part.ids),
            texts=tuple(text for part in parts for text in part.texts),
            gold=tuple(code for part in parts for code in part.require_gold()),
            name=name or " + ".join(part.name for part in parts),
            public=all(part.public for part in parts),
            model_written=any(part.model_written for part in parts),
        )

    def __len__(self) -> int:
        return len(self.texts)

    def __getstate__(self) -> dict[str, object]:
        # A copy, since another thread may cache a property while this is being pickled.
        return dict(vars(self))

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}, {len(self):,} rows>"

    def require_gold(self) -> tuple[str, ...]:
        if self.gold is None:
            raise InputError(f"{self.name} has no labels, and this needs them.")
        return self.gold

    @cached_property
    def gold_array(self) -> Strings:
        return np.array(self.require_gold())

    @cached_property
    def labels(self) -> LabelSpace:
        """The gold labels that occur."""
        return LabelSpace.of(self.gold or ())

    @cached_property
    def normalised(self) -> list[str]:
        """Each text's folded words."""
        return normalise_all(self.texts)

    @cached_property
    def holds_name(self) -> Mask:
        """Which texts have a hashtag, or a name that is on the shipped list."""
        return shipped_lexicon().held_by(self.texts)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Each text's `tweet_key`."""
        return tuple(map(tweet_key, self.texts))

    @cached_property
    def row_hashes(self) -> Ints:
        """A hash of each text's folded Arabic letters, by which a model records its rows."""
        return row_hashes(self.texts)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the ids, texts and labels, for cache keys and a model's record of data."""
        digest = hashlib.sha256()
        for column in (self.ids, self.texts, self.gold or ()):
            for start in range(0, len(column), 10_000):
                digest.update(json.dumps(column[start : start + 10_000]).encode())
        return digest.hexdigest()[:16]

    def take(self, rows: Ints | Mask | Sequence[int]) -> "Corpus":
        """Return the rows at these positions, or under this mask."""
        chosen = positions(rows).tolist()
        return replace(
            self,
            ids=tuple(self.ids[row] for row in chosen),
            texts=tuple(self.texts[row] for row in chosen),
            gold=None if self.gold is None else tuple(self.gold[row] for row in chosen),
        )

    def sample(self, rows: int, seed: int = 0) -> "Corpus":
        """Return at most `rows` random rows, in their original order.

        With the same seed, a larger sample contains every row of a smaller one.
        """
        return self.take(np.sort(np.random.default_rng(seed).permutation(len(self))[:rows]))

    def only(self, labels: LabelSpace) -> "Corpus":
        """Return the rows whose gold label is exactly one of `labels`."""
        return self.take(labels.columns(self.require_gold()) >= 0)

    def answerable(self, labels: LabelSpace) -> "Corpus":
        """Return the rows for which one of `labels` is right, including rows labelled by region."""
        return self.take(np.flatnonzero(labels.right_for(self.require_gold()).any(axis=1)))
