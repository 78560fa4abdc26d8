"""Turning the given corpora into the stages that a member trains on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from nadi_core.arrays import Ints
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelSpace, describe
from nadi_core.text import row_hashes, same_as_any
from nadi_core.training.job import Plan

# All corpora as one, with every label; or, with the last corpus's labels: all as one, each in
# turn, or the last alone.
Use = Literal["joined", "mixed", "staged", "last"]


class TrainingData:
    """Corpora without their dev rows. `notes` counts every row that is left out."""

    def __init__(
        self, corpora: Sequence[Corpus], dev: Corpus, early_without: Sequence[str] = ()
    ) -> None:
        if not corpora:
            raise InputError("There is no training data: pass --train FILE.")
        self.dev = dev
        self.notes: list[str] = []
        self.corpora: list[Corpus] = []
        self._hashes: list[Ints] = []
        self._plans: dict[Use, Plan] = {}
        dev_hashes = row_hashes(dev.texts)
        for corpus in [*(self._without(c, early_without) for c in corpora[:-1]), corpora[-1]]:
            hashes = row_hashes(corpus.texts)
            leaked = same_as_any(hashes, dev_hashes)
            if leaked.all():
                raise InputError(f"{corpus.name} has no rows that are not in the dev set.")
            if leaked.any():
                self._note(
                    f"Dropped {leaked.sum():,} rows of {corpus.name} that are in the dev set."
                )
            self.corpora.append(corpus.take(~leaked) if leaked.any() else corpus)
            self._hashes.append(hashes[~leaked])

    def plan(self, use: Use) -> Plan:
        if use not in self._plans:
            self._plans[use] = self._plan(use)
        return self._plans[use]

    def hashes(self, uses: set[Use]) -> Ints:
        """The hashes of the rows that members with these uses have trained on."""
        parts = []
        for use in uses:
            for corpus, hashes in list(zip(self.corpora, self._hashes, strict=True))[_span(use)]:
                labels = self.plan(use).labels
                parts.append(
                    hashes[labels.columns(with_countries(corpus, labels).require_gold()) >= 0]
                )
        return np.unique(np.concatenate(parts))

    def used(self, uses: set[Use]) -> list[Corpus]:
        return self.corpora[-1:] if uses == {"last"} else self.corpora

    def _plan(self, use: Use) -> Plan:
        naming = self.corpora if use == "joined" else self.corpora[-1:]
        labels = LabelSpace.of(code for corpus in naming for code in corpus.require_gold())
        if len(labels) < 2:
            raise InputError(f"Training needs two labels, and {naming[-1].name} has only one.")
        stages = [self._limited(corpus, labels) for corpus in self.corpora[_span(use)]]
        dev = self._limited(self.dev, labels)
        if len(dev.labels) < 2:
            raise InputError(f"{dev.name} needs rows of at least two of {', '.join(labels)}.")
        return Plan(tuple(stages) if use == "staged" else (Corpus.join(stages),), dev, labels)

    def _limited(self, corpus: Corpus, labels: LabelSpace) -> Corpus:
        corpus = with_countries(corpus, labels)
        others = [code for code in corpus.labels if code not in labels]
        if not others:
            return corpus
        kept = corpus.only(labels)
        if not len(kept):
            raise InputError(f"{corpus.name} has no rows of {', '.join(labels)}.")
        self._note(
            f"Left out {len(corpus) - len(kept):,} rows of {corpus.name} whose labels the model "
            f"does not learn: {', '.join(others)}."
        )
        return kept

    def _without(self, corpus: Corpus, spellings: Sequence[str]) -> Corpus:
        known = LabelSpace.of([*EVERY_LABEL, *corpus.labels])
        codes = [code for code in map(known.resolve, spellings) if code in corpus.labels]
        if not codes:
            return corpus
        kept = corpus.take(~np.isin(corpus.gold_array, codes))
        if not len(kept):
            raise InputError(f"The recipe's early_without leaves no rows of {corpus.name}.")
        self._note(
            f"Left out {len(corpus) - len(kept):,} rows of {corpus.name}, as the recipe's "
            f"early_without asks: {', '.join(codes)}."
        )
        return kept

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _span(use: Use) -> slice:
    return slice(-1 if use == "last" else 0, None)


def with_countries(corpus: Corpus, labels: LabelSpace) -> Corpus:
    """The corpus with each city that `labels` lacks as its country."""
    countries = {code: describe(code).country for code in corpus.labels if code not in labels}
    if not any(countries.values()):
        return corpus
    return replace(corpus, gold=tuple(countries.get(c) or c for c in corpus.require_gold()))
