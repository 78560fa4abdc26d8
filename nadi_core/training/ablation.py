"""Dev scores of recipes over several seeds, for comparing one way of training with another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

from nadi_core.analysis.metrics import macro_f1
from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits
from nadi_core.ensemble.combining import Combiner, Rule
from nadi_core.training.recipes import MemberRecipe, Recipe, with_overrides
from nadi_core.training.runner import pooled_scores, train_members
from nadi_core.training.stages import TrainingData
from nadi_core.training.store import MemberStore


@dataclass(frozen=True)
class Ablation:
    """Members wait in `store`, so a comparison resumes, and shares them with the next one."""

    corpora: Sequence[Corpus]
    dev: Corpus
    store: MemberStore
    repeats: int = 1
    overrides: Sequence[str] = ()

    def overridden(self, members: Sequence[MemberRecipe]) -> Sequence[MemberRecipe]:
        """The members with the user's changes. Each change has to apply to one of them at least."""
        return with_overrides(Recipe(1, tuple(members), "this table"), self.overrides).members

    def scores(self, members: Sequence[MemberRecipe]) -> Iterator[DevLogits]:
        """For each repeat, the members' dev scores in order. No two repeats share a seed."""
        data = TrainingData(self.corpora, self.dev)
        stride = 1 + max(seed for member in members for seed in member.seeds)
        for shift in range(0, self.repeats * stride, stride):
            shifted = (replace(m, seeds=tuple(s + shift for s in m.seeds)) for m in members)
            recipe = Recipe(1, tuple(shifted))
            yield pooled_scores(recipe, data, train_members(recipe, data, self.store))

    def f1(self, member: MemberRecipe) -> list[float]:
        """One member's macro-F1 with each seed."""
        return [f1 for pool in self.scores([member]) for f1 in member_f1(pool)]


def member_f1(pool: DevLogits) -> list[float]:
    return [macro_f1(pool.gold, logits.argmax(axis=1)) for logits in pool.logits.values()]


def ensemble_f1(pool: DevLogits, size: int, rule: Rule) -> float:
    """The mean macro-F1 of every ensemble of `size` members, with nothing fitted on dev."""
    label_count = next(iter(pool.logits.values())).shape[1]
    combiners = (
        Combiner.uncalibrated(names, label_count, rule) for names in combinations(pool.logits, size)
    )
    return fmean(macro_f1(pool.gold, each(pool.logits).argmax(axis=1)) for each in combiners)
