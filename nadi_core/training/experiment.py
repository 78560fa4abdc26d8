"""What the scripts for the papers' tables share: training members to compare, and scoring them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev
from typing import cast

import numpy as np

from nadi_core.analysis.metrics import Confusion
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member
from nadi_core.members.one_vs_rest import OneVsRestMember
from nadi_core.model.model import Model
from nadi_core.model.provenance import Provenance
from nadi_core.shares.binary import BinaryClassifiers
from nadi_core.text.batches import batches
from nadi_core.training.assembly import assemble
from nadi_core.training.job import Plan
from nadi_core.training.member_store import MemberStore
from nadi_core.training.recipes import MemberRecipe
from nadi_core.training.stages import TrainingData


class Experiment:
    """Trains members on one set of data. Scripts that share `work` train each member only once."""

    def __init__(self, train: Corpus, dev: Corpus, work: Path) -> None:
        self.plan = TrainingData([train], dev).plan("joined")
        self._store = MemberStore(work)

    def member(self, recipe: MemberRecipe, without: Collection[str] = ()) -> Member:
        """Return the member for the recipe's first seed, trained `without` some labels' rows."""
        labels = LabelSpace.of(set(self.plan.labels) - set(without))
        if len(labels) < 2:
            raise InputError(f"Without {', '.join(without)}, there are not two labels to learn.")
        stages = tuple(stage.only(labels) for stage in self.plan.stages)
        plan = Plan(stages, self.plan.dev.only(labels), labels)
        return cast(Member, self._store.get(recipe.kind, recipe.settings, plan, recipe.seeds[0]))

    def model(self, recipe: MemberRecipe, without: Collection[str] = ()) -> Model:
        """Return the same member as a model, calibrated on dev."""
        members = {recipe.name: self.member(recipe, without)}
        return assemble(members, Provenance(recipe.name), self.plan.dev)

    def classifiers(self, recipe: MemberRecipe) -> BinaryClassifiers:
        """Return one binary classifier for each label, with the kind and settings of `recipe`."""
        settings = {"kind": recipe.kind, "settings": recipe.settings}
        binary = replace(recipe, kind=OneVsRestMember.kind, settings=settings)
        return BinaryClassifiers(self.model(binary), recipe.name)


def uncalibrated_confusion(member: Member, corpus: Corpus) -> Confusion:
    """Compare the member's own best labels with the gold ones, as the papers do."""
    best = np.concatenate([member.logits(batch).argmax(axis=1) for batch in batches(corpus.texts)])
    return Confusion.of(corpus.require_gold(), np.array(member.labels.codes)[best])


def mean_and_spread(scores: Sequence[float]) -> str:
    """Format scores from 0 to 1 as their mean in percent, ± their standard deviation if several."""
    spread = f" ± {100 * stdev(scores):.2f}" if len(scores) > 1 else ""
    return f"{100 * fmean(scores):.2f}{spread}"
