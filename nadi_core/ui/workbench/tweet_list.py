"""The tweets that the address selects, a page at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from nadi_core.analysis.confusions import confused_pairs
from nadi_core.analysis.leaks import find_duplicates
from nadi_core.analysis.selection import Selection
from nadi_core.analysis.tags import TAGS, tag_rows
from nadi_core.analysis.verdicts import VERDICTS, Correction, Judgements, correct, own_verdict
from nadi_core.analysis.words import PairFigures, pair_figures
from nadi_core.arrays import Floats, Ints, Mask
from nadi_core.errors import InputError
from nadi_core.ui.tab import Visit
from nadi_core.ui.workbench.address import METHODS, Address
from nadi_core.ui.workbench.systems import (
    System,
    TweetSet,
    analysed,
    open_system,
    prediction_files,
    reference_words,
    sources,
    system_names,
    tweet_map,
    whole_systems,
)

# The filters of the address beyond `TAGS`, by where their masks come from.
LEAKS = ("seen", "tuned_on", "in_reference", "repeated", "conflicting")
CHANGES = ("fixed", "broken", "all_wrong")
PAIR_TAGS = ("unseparated", "only_names")
CHECKS = (*VERDICTS, "disputed", "unchecked")
OPENING_PAIR = ("KW", "BH")

Download = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class ListedTweet:
    key: str
    id: str
    text: str
    gold: str
    predicted: str
    confidence: float | None
    # In a comparison, what the other system said.
    before: str | None
    # Its tags, and what the judges say.
    tags: list[str]


@dataclass(frozen=True)
class Paging:
    number: int
    count: int
    size: int

    @classmethod
    def of(cls, asked: int, rows: int, size: int = 10) -> "Paging":
        count = max(-(-rows // size), 1)
        return cls(min(asked, count), count, size)

    def cut(self, rows: Ints) -> list[int]:
        return list(rows[(self.number - 1) * self.size : self.number * self.size].tolist())


def columns_of(kind: type, rows: Iterable[object]) -> dict[str, list[Any]]:
    """Dataclasses of one `kind` as a table."""
    rows = list(rows)
    return {column.name: [getattr(row, column.name) for row in rows] for column in fields(kind)}


@dataclass(frozen=True, eq=False)
class TweetList:
    """Selects among one system's rows. What returns None waits for a job."""

    visit: Visit
    address: Address
    tweets: TweetSet
    system: System
    judgements: Judgements

    @cached_property
    def correction(self) -> Correction:
        return correct(self.system.evaluation, self.judgements)

    @cached_property
    def all_tags(self) -> dict[str, Mask] | None:
        """With the tags that need the reference's nearest tweets."""
        site, corpus = self.visit.site, self.tweets.corpus
        reference = site.workspace.default("reference")
        neighbours = self.visit.result(
            "job_neighbours",
            site.workspace.neighbours,
            *(site.model, corpus, reference),
            of=self.tweets.upload,
            then=partial(replace, reference=reference),
        )
        if neighbours is None:
            return None
        return analysed(self.visit, tag_rows, self.system, more=neighbours)

    def leaks(self) -> dict[str, Mask | None] | None:
        """A mask for each of `LEAKS`, or None for one that cannot be told."""
        corpora = self.tweets.corpus, self.visit.site.workspace.default("reference")
        copies = self.visit.result("job_analysis", find_duplicates, *corpora, of=self.tweets.upload)
        if copies is None:
            return None
        found = vars(self.system.evaluation) | vars(copies)
        return {name: found[name] for name in LEAKS}

    @cached_property
    def against(self) -> str:
        """The system to compare with: the one asked for, or the latest other file, or the first."""
        system, opened = self.address.system, whole_systems(self.visit, self.tweets)
        refused = sources(self.visit, self.tweets).keys() - opened.keys()
        names = system_names(self.visit, self.tweets)
        others = [key for key in names if key != system and key not in refused]
        if self.address.against in others:
            return self.address.against
        files = prediction_files(self.visit, self.tweets.key)
        latest = [key for key in others[::-1] if key in files and system in files]
        return [*latest, *others, system][0]

    @property
    def before(self) -> System | None:
        return open_system(self.visit, self.tweets, self.against)

    def changes(self) -> dict[str, Mask] | None:
        systems = whole_systems(self.visit, self.tweets).values()
        if self.before is None or None in systems:
            return None
        was, now = self.before.evaluation.correct, self.system.evaluation.correct
        right = np.any([system.evaluation.correct for system in systems if system], axis=0)
        return {"fixed": now & ~was, "broken": was & ~now, "all_wrong": ~right}

    @cached_property
    def pair(self) -> tuple[str, str] | None:
        """The address's pair, the selected cell's, the opening one, the most confused, or any."""
        confusion, selection = self.system.evaluation.confusion, self.address.selection
        gold, cell = confusion.gold_labels, (selection.gold, selection.predicted)
        worst = [(pair.first, pair.second) for pair in confused_pairs(confusion)[:1]]
        for pair in (self.address.pair, cell, OPENING_PAIR, *worst, gold[:2]):
            if len(pair) == len(set(pair) & set(gold)) == 2:
                return pair[0], pair[1]
        return None

    @cached_property
    def pair_figures(self) -> PairFigures | None:
        if self.pair is None or (words := reference_words(self.visit)) is None:
            return None
        return pair_figures(self.system.evaluation, words, self.pair)

    def _pair_tags(self) -> dict[str, Mask] | None:
        if self.pair is None:
            return {}
        figures = self.pair_figures
        return {tag: getattr(figures, tag) for tag in PAIR_TAGS} if figures else None

    def rows(self, selection: Selection) -> Ints | None:
        masks: dict[str, Mask | None] = {**self.system.tags, **self.correction.masks}
        slow = [tag for tag, need in TAGS.items() if need == "neighbours"]
        for names, find in (
            (slow, lambda: self.all_tags),
            (LEAKS, self.leaks),
            (PAIR_TAGS, self._pair_tags),
            (CHANGES, self.changes),
        ):
            if set(names) & set(selection.tags):
                if (found := find()) is None:
                    return None
                masks |= found
        known = {name: mask for name, mask in masks.items() if mask is not None}
        if absent := sorted(set(selection.tags) - set(known)):
            t, key = self.visit.t, f"tag_{absent[0]}"
            raise InputError(t("filter_absent", name=t(key) if t.has(key) else absent[0]))
        coordinates = self._coordinates() if selection.lasso else None
        if selection.lasso and coordinates is None:
            return None
        return selection.rows(self.system.evaluation, known, coordinates)

    def _coordinates(self) -> Floats | None:
        """Each row's place on the map that the lasso was drawn on, or NaN if it has none."""
        pair = tuple(self.address.lasso_on.split(","))
        if len(pair) == 2 and all(code in self.tweets.corpus.labels for code in pair):
            drawn = tweet_map(self.visit, self.tweets, "tsne", pair)
        else:
            method = next((m for m in METHODS if m == self.address.lasso_on), METHODS[0])
            drawn = tweet_map(self.visit, self.tweets, method)
        if drawn is None:
            return None
        coordinates = np.full((len(self.tweets.corpus), 2), np.nan)
        coordinates[drawn.rows] = drawn.points
        return coordinates

    def at(self, rows: Iterable[int], *, keyed: bool = True) -> list[ListedTweet]:
        """Unless `keyed`, copies of one text share a key, which spares a long list a search."""
        evaluation, corpus = self.system.evaluation, self.tweets.corpus
        compares = self.address.view == "compare" or set(self.address.selection.tags) & {*CHANGES}
        before = self.before if compares else None
        tags = self.system.tags | self.correction.masks
        del tags["unchecked"]
        confidence = evaluation.scores.confidence * evaluation.has_probabilities
        return [
            ListedTweet(
                self.tweets.key_of(row) if keyed else corpus.keys[row],
                corpus.ids[row],
                corpus.texts[row],
                str(evaluation.gold[row]),
                str(evaluation.predicted[row]),
                round(float(confidence[row]), 4) or None,
                str(before.evaluation.predicted[row]) if before else None,
                [tag for tag, mask in tags.items() if mask[row]],
            )
            for row in rows
        ]

    def table(self, rows: Ints) -> Download:
        """The rows to download, each with the researcher's note."""
        tweets = self.at(rows.tolist(), keyed=False)
        table = columns_of(ListedTweet, tweets)
        del table["key"]
        if not any(table["before"]):
            del table["before"]
        notes = [
            own_verdict(self.judgements.get(t.key, ()), t.gold, t.predicted)[1] for t in tweets
        ]
        return table | {
            "tags": [" ".join(tag for tag in t.tags if tag not in CHECKS) for t in tweets],
            "verdict": [" ".join(tag for tag in t.tags if tag in CHECKS) for t in tweets],
            "note": notes,
        }
