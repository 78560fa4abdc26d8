"""The rows that the address selects, from the tags, leaks, changes and lasso that it names."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from nadi_core.analysis.comparison import Comparison, MemberGain, compare, member_gains
from nadi_core.analysis.leaks import Duplicates, find_duplicates
from nadi_core.analysis.projection import TweetMap
from nadi_core.analysis.selection import Selection
from nadi_core.analysis.tags import TAGS, tag_rows
from nadi_core.analysis.verdicts import VERDICTS, Correction, correct
from nadi_core.arrays import Ints, Mask
from nadi_core.errors import InputError
from nadi_core.ui.errors.desk import Bench, Desk
from nadi_core.ui.errors.view import METHODS

LEAKS = ("seen", "tuned_on", "in_reference", "repeated", "conflicting")
CHANGES = ("fixed", "broken")
CHECKS = (*VERDICTS, "disputed", "unchecked")
FILTERS = (*TAGS, *LEAKS, *CHANGES, *CHECKS)

# Up to this many rows, neighbours are found unasked, so that every list shows their tags, and a
# comparison is quick enough to wait for.
_FEW_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Filters:
    """What returns None is being prepared in the background."""

    desk: Desk
    bench: Bench

    @property
    def wants_neighbours(self) -> bool:
        view = self.desk.view
        named = any(TAGS.get(tag) == "neighbours" for tag in view.selection.tags)
        return named or view.name == "why"

    @property
    def compares(self) -> bool:
        view = self.desk.view
        return view.name == "compare" or bool(set(view.selection.tags) & set(CHANGES))

    def tags(self) -> dict[str, Mask]:
        """The tags that can be told so far."""
        desk, evaluation = self.desk, self.bench.evaluation
        wanted = self.wants_neighbours or len(evaluation) <= _FEW_ROWS
        neighbours = desk.neighbours() if wanted else None
        key = ("tags", neighbours and desk.reference.fingerprint)
        return self.bench.shelf.once(key, lambda: tag_rows(evaluation, neighbours))

    def leaks(self) -> dict[str, Mask | None] | None:
        """A mask for each of `LEAKS`, or None for one that cannot be told."""
        desk, evaluation = self.desk, self.bench.evaluation
        duplicates: Duplicates | None = desk.later(
            desk.shelf,
            ("duplicates", desk.reference.fingerprint),
            lambda _: find_duplicates(desk.corpus, desk.reference),
        )
        if duplicates is None:
            return None
        found = {"seen": evaluation.seen, "tuned_on": evaluation.tuned_on} | vars(duplicates)
        return {name: found[name] for name in LEAKS}

    @property
    def against(self) -> str:
        """The system to compare with: the chosen one, or else the first that is not on view."""
        desk = self.desk
        others = [key for key in desk.systems if key != desk.system] or [desk.system]
        return desk.view.against if desk.view.against in others else others[0]

    def comparison(self) -> Comparison | None:
        before = self.desk.bench(self.against)
        if before is None:
            return None
        # The result goes when either system does, and an upload's never lands on a shared shelf.
        shelf = before.shelf if before.model is None else self.bench.shelf
        key = before.shelf.name, self.bench.shelf.name
        work = partial(compare, before.evaluation, self.bench.evaluation)
        if len(before.evaluation) <= _FEW_ROWS:
            return shelf.once(key, work)
        return self.desk.later(shelf, key, lambda _: work())

    def gains(self) -> list[MemberGain] | None:
        """What each member adds to the model on view, or else to the app's own."""
        whole = self.desk.bench(self.desk.whole_model)
        if whole is None or (model := whole.model) is None:
            return None
        return self.desk.later(
            whole.shelf, "gains", lambda _: member_gains(model, whole.evaluation)
        )

    @cached_property
    def correction(self) -> Correction:
        return correct(self.bench.evaluation, self.desk.judgements)

    def rows(self, selection: Selection) -> Ints | None:
        masks, named = dict(self.tags()), set(selection.tags)
        if self.wants_neighbours and named - set(masks) and self.desk.neighbours() is None:
            return None
        if named & set(LEAKS):
            if (leaks := self.leaks()) is None:
                return None
            masks |= {name: mask for name, mask in leaks.items() if mask is not None}
        if named & set(CHANGES):
            if (comparison := self.comparison()) is None:
                return None
            masks |= {"fixed": comparison.fixed, "broken": comparison.broken}
        if named & set(CHECKS):
            masks |= self.correction.masks
        if absent := named - set(masks):
            raise InputError(self.desk.t("filter_absent", name=self.name(min(absent))))
        coordinates = None
        if selection.lasso:
            if (tweet_map := self._lassoed_map()) is None:
                return None
            # A row that is not on the map is in no lasso.
            coordinates = np.full((len(self.desk.corpus), 2), np.nan)
            coordinates[tweet_map.rows] = tweet_map.points
        return selection.rows(self.bench.evaluation, masks, coordinates)

    def name(self, tag: str) -> str:
        return self.desk.t(f"tag_{tag}") if tag in FILTERS else tag

    def _lassoed_map(self) -> TweetMap | None:
        drawn_on = self.desk.view.lasso_on
        pair = tuple(drawn_on.split(","))
        if len(pair) == 2 and all(code in self.desk.corpus.labels for code in pair):
            return self.desk.tweet_map("tsne", pair)
        return self.desk.tweet_map(next((m for m in METHODS if m == drawn_on), METHODS[0]))
