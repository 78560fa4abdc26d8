"""Turning the given corpora into the stages that a member trains on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from nadi_core.arrays import Ints, Mask
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, REGIONS, LabelSpace, describe
from nadi_core.members.features import text_units
from nadi_core.names import Names, Part, Parts, shipped_names
from nadi_core.text import Words, row_hashes, same_as_any
from nadi_core.training.job import Plan

# All corpora as one, with every label; or, with the last corpus's labels: all as one, each in
# turn, or the last alone.
Use = Literal["joined", "mixed", "staged", "last"]


class TrainingData:
    """Corpora without their dev rows. `notes` counts every row that is left out."""

    def __init__(
        self,
        corpora: Sequence[Corpus],
        dev: Corpus,
        early_without: Sequence[str] = (),
        names: Names | None = None,
    ) -> None:
        if not corpora:
            raise InputError("There is no training data: pass --train FILE.")
        self.dev, self.names = dev, names or shipped_names()
        self.notes: list[str] = []
        self.corpora: list[Corpus] = []
        self._hashes: list[Ints] = []
        self._plans: dict[tuple[Use, Part], Plan] = {}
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

    def plan(self, use: Use, reads: Part = "all") -> Plan:
        if (use, reads) not in self._plans:
            self._plans[use, reads] = self._plan(use, reads)
        return self._plans[use, reads]

    def hashes(self, uses: set[Use]) -> Ints:
        """The hashes of the rows that members with these uses have trained on."""
        parts = []
        for use in uses:
            for corpus, hashes in list(zip(self.corpora, self._hashes, strict=True))[_span(use)]:
                labels = self._labels(use)
                parts.append(hashes[_learnt(with_countries(corpus, labels), labels)])
        return np.unique(np.concatenate(parts))

    def used(self, uses: set[Use]) -> list[Corpus]:
        return self.corpora[-1:] if uses == {"last"} else self.corpora

    def _labels(self, use: Use) -> LabelSpace:
        """A region is itself a label only if the data has fewer than two of its countries."""
        naming = self.corpora if use == "joined" else self.corpora[-1:]
        given = LabelSpace.of(code for corpus in naming for code in corpus.labels)
        parts = given.right_for(given).sum(axis=1) - 1
        labels = LabelSpace.of(
            c for c, n in zip(given, parts, strict=True) if c not in REGIONS or n < 2
        )
        if len(labels) < 2:
            raise InputError(f"Training needs two labels, and {naming[-1].name} has only one.")
        return labels

    def _plan(self, use: Use, reads: Part) -> Plan:
        labels = self._labels(use)
        corpora = [self._limited(corpus, labels) for corpus in self.corpora[_span(use)]]
        dev = self._limited(self.dev, labels, regions=False)
        if len(dev.labels) < 2:
            raise InputError(f"{dev.name} needs rows of at least two of {', '.join(labels)}.")
        *corpora, dev = (
            replace(each, texts=tuple(Parts(each.texts, self.names)[reads].raw))
            for each in [*corpora, dev]
        )
        stages = _without_regions(corpora, labels)
        joined = tuple(stages) if use == "staged" else (Corpus.join(stages),)
        return Plan(joined, dev, labels, corpora=tuple(corpora))

    def _limited(self, corpus: Corpus, labels: LabelSpace, *, regions: bool = True) -> Corpus:
        corpus = with_countries(corpus, labels)
        kept = corpus.take(_learnt(corpus, labels)) if regions else corpus.only(labels)
        if not len(kept):
            raise InputError(f"{corpus.name} has no rows of {', '.join(labels)}.")
        if others := [code for code in corpus.labels if code not in kept.labels]:
            self._note(
                f"Left out {len(corpus) - len(kept):,} rows of {corpus.name} whose labels the "
                f"model does not learn: {', '.join(others)}."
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


def _learnt(corpus: Corpus, labels: LabelSpace) -> Mask:
    """The rows whose gold is one of `labels`, or a region that holds one."""
    gold = corpus.require_gold()
    by_region = np.isin(corpus.gold_array, list(REGIONS)) & labels.right_for(gold).any(axis=1)
    return np.asarray((labels.columns(gold) >= 0) | by_region)


def _without_regions(corpora: list[Corpus], labels: LabelSpace) -> list[Corpus]:
    """With each region as its likeliest country, by naive Bayes on the other rows' words.

    This is for the kinds of member that cannot learn from a region itself.
    """
    joined = Corpus.join(corpora)
    gold = labels.columns(joined.require_gold())
    vague = np.flatnonzero(gold < 0)
    if not len(vague):
        return corpora
    bag = text_units(Words(joined.texts), "words")
    counts = bag.T @ (gold[:, None] == np.arange(len(labels))).astype(np.float32) + 0.3
    likelihoods = bag[vague] @ np.log(counts / counts.sum(axis=0))
    allowed = labels.right_for(joined.gold_array[vague])
    gold[vague] = np.where(allowed, likelihoods, -np.inf).argmax(axis=1)
    parts = np.split(np.array(labels.codes)[gold], np.cumsum([len(c) for c in corpora])[:-1])
    return [replace(c, gold=tuple(part.tolist())) for c, part in zip(corpora, parts, strict=True)]


def with_countries(corpus: Corpus, labels: LabelSpace) -> Corpus:
    """The corpus with each city that `labels` lacks as its country."""
    countries = {code: describe(code).country for code in corpus.labels if code not in labels}
    if not any(countries.values()):
        return corpus
    return replace(corpus, gold=tuple(countries.get(c) or c for c in corpus.require_gold()))
