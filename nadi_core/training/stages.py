"""Turning the given corpora into the stages that a member trains on."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, REGIONS, LabelSpace, describe, region_of
from nadi_core.members.features import text_units
from nadi_core.support.arrays import Ints, Mask
from nadi_core.text.batches import Batch, Part
from nadi_core.text.lexicon import shipped_lexicon
from nadi_core.text.normalising import Words, row_hashes, same_as_any
from nadi_core.training.distributed import console
from nadi_core.training.job import Plan

# How a member uses several corpora. "joined" takes them as one, with every label. The others keep
# to the last corpus's labels: "mixed" takes them as one, "staged" in turn, and "last" only that.
DataMode = Literal["joined", "mixed", "staged", "last"]


class TrainingData:
    """The corpora of a run, from which each member's `Plan` is made.

    Copies of dev rows are always left out. `notes` gets a sentence for each group of rows that is
    left out, for that or any other reason.
    """

    def __init__(
        self,
        corpora: Sequence[Corpus],
        dev: Corpus,
        early_without: Sequence[str] = (),
    ) -> None:
        if not corpora:
            raise InputError("There is no training data: pass --train FILE.")
        self.dev = dev
        self.notes: list[str] = []
        self._plans: dict[tuple[DataMode, Part], Plan] = {}
        early = [self._without_labels(corpus, early_without) for corpus in corpora[:-1]]
        self._corpora = [self._without_dev(corpus) for corpus in (*early, corpora[-1])]

    def plan(self, mode: DataMode, reads: Part = "all") -> Plan:
        """Return the data for a member that uses the corpora in `mode`, and `reads` that part."""
        if (mode, reads) not in self._plans:
            self._plans[mode, reads] = self._plan(mode, reads)
        return self._plans[mode, reads]

    def corpora(self, modes: Collection[DataMode]) -> list[Corpus]:
        """Return the corpora that members in these modes read."""
        return self._corpora[-1:] if set(modes) == {"last"} else self._corpora

    def hashes(self, modes: Collection[DataMode]) -> Ints:
        """Return the hashes of the rows that members in these modes train on."""
        corpora = [corpus for mode in modes for corpus in self._training_corpora(mode)]
        texts = {text for corpus in corpora for text in corpus.texts}
        return np.unique(row_hashes(list(texts)))

    def _plan(self, mode: DataMode, reads: Part) -> Plan:
        labels, corpora = self._labels(mode), self._training_corpora(mode)
        dev = self._among(self.dev, labels, regions=False)
        if len(dev.labels) < 2:
            raise InputError(f"{dev.name} needs rows of at least two of {', '.join(labels)}.")
        *corpora, dev = (
            replace(each, texts=tuple(Batch(each.texts, shipped_lexicon(), reads).raw))
            for each in [*corpora, dev]
        )
        stages = _without_regions(corpora, labels)
        joined = tuple(stages) if mode == "staged" else (Corpus.join(stages),)
        return Plan(joined, dev, labels, corpora=tuple(corpora))

    def _labels(self, mode: DataMode) -> LabelSpace:
        """Return the labels to learn. A region is one only if under two of its countries are."""
        naming = self._corpora if mode == "joined" else self._corpora[-1:]
        given = LabelSpace.of(code for corpus in naming for code in corpus.labels)
        parts = given.right_for(given).sum(axis=1) - 1
        labels = LabelSpace.of(
            c for c, n in zip(given, parts, strict=True) if c not in REGIONS or n < 2
        )
        if len(labels) < 2:
            raise InputError(f"Training needs two labels, and {naming[-1].name} has only one.")
        return labels

    def _training_corpora(self, mode: DataMode) -> list[Corpus]:
        labels = self._labels(mode)
        return [self._among(corpus, labels) for corpus in self.corpora([mode])]

    def _among(self, corpus: Corpus, labels: LabelSpace, *, regions: bool = True) -> Corpus:
        """Keep the rows labelled with one of `labels` or, if `regions`, with a region of one."""
        corpus = with_countries(corpus, labels)
        wholes = {region_of(code) for code in labels} & set(REGIONS) if regions else ()
        others = [code for code in corpus.labels if code not in (*labels, *wholes)]
        why = f" whose labels the model does not learn: {', '.join(others)}"
        return self._leave_out(corpus, np.isin(corpus.gold_array, others), why)

    def _without_labels(self, corpus: Corpus, spellings: Sequence[str]) -> Corpus:
        known = LabelSpace.of([*EVERY_LABEL, *corpus.labels])
        codes = [code for code in map(known.resolve, spellings) if code in corpus.labels]
        why = f", as the recipe's early_without asks: {', '.join(codes)}"
        return self._leave_out(corpus, np.isin(corpus.gold_array, codes), why)

    def _without_dev(self, corpus: Corpus) -> Corpus:
        leaked = same_as_any(corpus.row_hashes, self.dev.row_hashes)
        return self._leave_out(corpus, leaked, " that are in the dev set")

    def _leave_out(self, corpus: Corpus, rows: Mask, why: str) -> Corpus:
        """Return the corpus without `rows`, and note it once, in a sentence that ends in `why`."""
        if rows.all():
            raise InputError(f"Nothing is left after leaving out the rows of {corpus.name}{why}.")
        if not rows.any():
            return corpus
        if (note := f"Left out {rows.sum():,} rows of {corpus.name}{why}.") not in self.notes:
            self.notes.append(note)
            console().print(note)
        return corpus.take(~rows)


def _without_regions(corpora: list[Corpus], labels: LabelSpace) -> list[Corpus]:
    """Relabel each row of a region with its likeliest country, by naive Bayes on the other rows.

    This is for the kinds of member that cannot learn from a region itself.
    """
    joined = Corpus.join(corpora)
    gold = labels.columns(joined.require_gold())
    by_region = np.flatnonzero(gold < 0)
    if not len(by_region):
        return corpora
    bag = text_units(Words(joined.texts), "words")
    counts = bag.T @ (gold[:, None] == np.arange(len(labels))).astype(np.float32) + 0.3
    likelihoods = bag[by_region] @ np.log(counts / counts.sum(axis=0))
    allowed = labels.right_for(joined.gold_array[by_region])
    gold[by_region] = np.where(allowed, likelihoods, -np.inf).argmax(axis=1)
    parts = np.split(np.array(labels.codes)[gold], np.cumsum([len(c) for c in corpora])[:-1])
    return [replace(c, gold=tuple(part.tolist())) for c, part in zip(corpora, parts, strict=True)]


def with_countries(corpus: Corpus, labels: LabelSpace) -> Corpus:
    """Relabel the rows of each city that `labels` lacks with the city's country."""
    countries = {code: describe(code).country for code in corpus.labels if code not in labels}
    if not any(countries.values()):
        return corpus
    return replace(corpus, gold=tuple(countries.get(c) or c for c in corpus.require_gold()))
