"""The tweets that the address selects. It is all that the views share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nadi_core.analysis.confusions import confused_pairs
from nadi_core.analysis.evaluation.groups import RowGroups
from nadi_core.analysis.leaks import LEAKS, find_duplicates
from nadi_core.analysis.selection import Selection
from nadi_core.analysis.tags import TAGS, tag_rows
from nadi_core.analysis.verdicts.corrected_score import Correction, correct
from nadi_core.analysis.verdicts.judgements import VERDICTS, Judgements
from nadi_core.analysis.words.counts import WordCounts
from nadi_core.analysis.words.separability import PairFigures, pair_figures
from nadi_core.errors import InputError
from nadi_core.support.arrays import Floats, Ints, Mask, Strings
from nadi_core.ui.tab import PageRequest, attempt
from nadi_core.ui.tabs.workbench.address import METHODS, Address
from nadi_core.ui.tabs.workbench.group_scores import row_groups
from nadi_core.ui.tabs.workbench.systems import System, Systems, analysed
from nadi_core.ui.tabs.workbench.tweet_sets import TweetSet, tweet_map

# The filters of the address that may have to wait for a job, by where their masks come from.
BY_NEIGHBOURS = tuple(tag for tag, need in TAGS.items() if need == "neighbours")
CHANGES = ("fixed", "broken", "all_wrong")
PAIR_TAGS = ("unseparated", "only_names")
CHECKS = (*VERDICTS, "disputed", "unchecked")
OPENING_PAIR = ("KW", "BH")


@dataclass(frozen=True)
class ListedTweet:
    """One row of the list, as it is shown."""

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


@dataclass(frozen=True, eq=False)
class TweetList:
    """One system's rows, and the selection among them that the address makes."""

    request: PageRequest
    address: Address
    tweets: TweetSet
    systems: Systems
    system: System
    judgements: Judgements

    @cached_property
    def correction(self) -> Correction:
        return correct(self.system.evaluation, self.judgements)

    def all_tags(self) -> dict[str, Mask]:
        """Return the system's tags, including those that need the reference's nearest tweets."""
        request, upload = self.request, self.tweets.upload
        find, corpora = request.site.workspace.neighbours, (self.tweets.corpus, request.reference)
        neighbours = request.result("job_neighbours", find, request.site.model, *corpora, of=upload)
        return analysed(request, tag_rows, self.system, neighbours)

    def leaks(self) -> dict[str, Mask | None]:
        """Return a mask for each of `LEAKS`, or None for one that cannot be told."""
        corpora = self.tweets.corpus, self.request.reference
        copies = self.request.result(
            "job_analysis", find_duplicates, *corpora, of=self.tweets.upload
        )
        found = vars(self.system.evaluation) | vars(copies)
        return {name: found[name] for name in LEAKS}

    @cached_property
    def groups(self) -> RowGroups | None:
        return row_groups(self.request, self.tweets, self.address.grouping)

    @cached_property
    def against(self) -> str:
        """The system to compare with: the one asked for, or the latest other file, or the first."""
        systems, system = self.systems, self.address.system
        refused = systems.sources.keys() - systems.usable
        others = [key for key in systems.names if key != system and key not in refused]
        if self.address.against in others:
            return self.address.against
        latest = [key for key in others[::-1] if {key, system} <= systems.files.keys()]
        return [*latest, *others, system][0]

    def _changes(self) -> dict[str, Mask]:
        systems = map(self.systems.open, self.systems.usable)
        was, now = (
            self.systems.open(self.against).evaluation.correct,
            self.system.evaluation.correct,
        )
        right = np.any([system.evaluation.correct for system in systems], axis=0)
        return {"fixed": now & ~was, "broken": was & ~now, "all_wrong": ~right}

    @cached_property
    def pair(self) -> tuple[str, str] | None:
        """The address's pair, the selected cell's, the opening one, the most confused, or any."""
        confusion = self.system.evaluation.confusion
        gold, cell = confusion.gold_labels, self.address.cell
        worst = [(pair.first, pair.second) for pair in confused_pairs(confusion)[:1]]
        for pair in (self.address.pair, cell, OPENING_PAIR, *worst, gold[:2]):
            if len(pair) == len(set(pair) & set(gold)) == 2:
                return pair[0], pair[1]
        return None

    def reference_words(self) -> WordCounts:
        return self.request.result("job_words", WordCounts, self.request.reference, of=None)

    @cached_property
    def pair_figures(self) -> PairFigures | None:
        return self.pair and pair_figures(self.system.evaluation, self.reference_words(), self.pair)

    def pair_tags(self) -> dict[str, Mask]:
        """Return the tags of the pair's errors, which are all that its view lists."""
        if not self.pair:
            return {}
        is_error = np.zeros(len(self.tweets.corpus), bool)
        is_error[Selection(between=self.pair).rows(self.system.evaluation)] = True
        return {tag: getattr(self.pair_figures, tag) & is_error for tag in PAIR_TAGS}

    @cached_property
    def pair_errors(self) -> list[Ints]:
        """The selected errors of each direction."""
        ways = (self.pair, self.pair[::-1]) if self.pair else ()
        selection = replace(self.address.selection, outcome="all", between=(), by_region=False)
        return [self.rows(replace(selection, gold=a, predicted=b)) for a, b in ways]

    @cached_property
    def selected(self) -> Ints:
        """The rows that are listed."""
        if self.address.view == "pair" and self.pair:
            return np.concatenate(self.pair_errors)
        rows = self.rows(self.address.selection)
        if found := self.system.audit:
            return np.asarray(found.listed[np.isin(found.listed, rows)])
        return rows

    def rows(self, selection: Selection) -> Ints:
        """Apply `selection` and the chosen group, first working out any tags that it names."""
        masks: Mapping[str, Mask | None] = {**self.system.tags, **self.correction.masks}
        for names, find in (
            (BY_NEIGHBOURS, self.all_tags),
            (LEAKS, self.leaks),
            (PAIR_TAGS, self.pair_tags),
            (CHANGES, self._changes),
        ):
            if set(names) & set(selection.tags):
                masks = {**masks, **find()}
        known = {name: mask for name, mask in masks.items() if mask is not None}
        if absent := sorted(set(selection.tags) - set(known)):
            t, key = self.request.t, f"tag_{absent[0]}"
            raise InputError(t("filter_absent", name=t(key) if t.has(key) else absent[0]))
        coordinates = self._coordinates() if selection.lasso else None
        rows = selection.rows(self.system.evaluation, known, coordinates)
        if self.address.group and self.groups:
            return np.asarray(rows[self.groups.names[rows] == self.address.group])
        return rows

    def _coordinates(self) -> Floats:
        """Return each row's place on the map that the lasso was drawn on, or NaN if it has none."""
        pair = tuple(self.address.lasso_on.split(","))
        if len(pair) == 2 and all(code in self.tweets.corpus.labels for code in pair):
            drawn = tweet_map(self.request, self.tweets, "tsne", pair)
        else:
            method = next((m for m in METHODS if m == self.address.lasso_on), METHODS[0])
            drawn = tweet_map(self.request, self.tweets, method)
        coordinates = np.full((len(self.tweets.corpus), 2), np.nan)
        coordinates[drawn.rows] = drawn.points
        return coordinates

    @cached_property
    def before(self) -> Strings | None:
        """In a comparison, each row's answer from the other system."""
        compares = self.address.view == "compare" or set(self.address.selection.tags) & {*CHANGES}
        other = attempt(self.systems.open, self.against)[0] if compares else None
        return other.evaluation.predicted if other else None

    @cached_property
    def confidence(self) -> Floats:
        """Each row's confidence, or 0 where the system gives none."""
        evaluation = self.system.evaluation
        return np.asarray(evaluation.confidence * evaluation.has_probabilities)

    @cached_property
    def shown_tags(self) -> dict[str, Mask]:
        """The tags and the verdicts that are shown beside a tweet."""
        tags = self.system.tags | self.correction.masks
        return {name: mask for name, mask in tags.items() if name != "unchecked"}

    def at(self, rows: Iterable[int]) -> list[ListedTweet]:
        """Describe these rows for the page."""
        evaluation, corpus = self.system.evaluation, self.tweets.corpus
        return [
            ListedTweet(
                self.tweets.key_of(row),
                corpus.ids[row],
                corpus.texts[row],
                str(evaluation.gold[row]),
                str(evaluation.predicted[row]),
                float(self.confidence[row]) or None,
                None if self.before is None else str(self.before[row]),
                [tag for tag, mask in self.shown_tags.items() if mask[row]],
            )
            for row in rows
        ]
