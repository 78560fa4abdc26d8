"""What a member is trained from: its data, its settings, and a folder to work in."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member
from nadi_core.members.kinds import fit_function
from nadi_core.support.arrays import Ints, Mask
from nadi_core.support.validation import checked

if TYPE_CHECKING:
    from nadi_core.training.member_store import MemberStore

# Each run of the training loop leaves a file of this name, with a line of JSON an epoch.
METRICS_LOG = "metrics.jsonl"


@dataclass(frozen=True, eq=False)
class Plan:
    """What one member trains on and is judged on.

    Every gold label is in `labels`, and no dev row is in a stage. A member that learns in one pass
    trains on `train`, and the others on each stage in turn.
    """

    stages: tuple[Corpus, ...]
    dev: Corpus
    labels: LabelSpace
    _: KW_ONLY
    # The rows of `train` corpus by corpus, with their gold as it was given, which may be a region.
    corpora: tuple[Corpus, ...] = ()

    @cached_property
    def train(self) -> Corpus:
        return Corpus.join(self.stages)

    @cached_property
    def given(self) -> Corpus:
        return Corpus.join(self.corpora) if self.corpora else self.train

    @cached_property
    def right(self) -> Mask:
        """`given.labels` by `labels`: a label stands for itself, and a region for its countries."""
        own = self.labels.columns(self.given.labels)[:, None]
        itself = own == np.arange(len(self.labels))
        return np.where(own >= 0, itself, self.labels.right_for(self.given.labels))

    @cached_property
    def given_gold(self) -> Ints:
        """Each training row's place in `given.labels`."""
        return self.given.labels.columns(self.given.require_gold())

    @cached_property
    def corpus_of_row(self) -> Ints:
        sizes = [len(corpus) for corpus in self.corpora or [self.train]]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def broad(self) -> Mask:
        """The rows of corpora that hold most of the labels; all rows if none does.

        In the other corpora, what sets a label apart may be only the kind of text.
        """
        counts = np.array(
            [len(set(c.labels) & set(self.labels)) for c in self.corpora or [self.train]]
        )
        most = 2 * counts > len(self.labels)
        return np.asarray((most | ~most.any())[self.corpus_of_row])

    @cached_property
    def core(self) -> Mask:
        """The `broad` rows, and those of any label that they lack, but none labelled by region."""
        gold = self.labels.columns(self.given.require_gold())
        return np.asarray((gold >= 0) & (self.broad | ~np.isin(gold, gold[self.broad])))


@dataclass(frozen=True, eq=False)
class Job(Plan):
    """What a kind's `fit(job, settings)` is given."""

    # This member's own folder for checkpoints and logs. What it holds is resumed from.
    work_dir: Path
    seed: int = 0
    # Where to get another member that this one builds on.
    store: "MemberStore | None" = None


def fit_member(kind: str, settings: Mapping[str, Any], job: Job) -> Member:
    """Train one member. Settings that are not given keep the kind's defaults."""
    job.work_dir.mkdir(parents=True, exist_ok=True)
    return fit_function(kind)(job, read_settings(kind, settings))


def read_settings(kind: str, settings: Mapping[str, Any]) -> Any:
    """The kind's dataclass of settings, checked."""
    return checked(_settings_class(kind), settings, f"the settings of kind {kind!r}")


def setting_names(kind: str) -> list[str]:
    return [field.name for field in fields(_settings_class(kind))]


def _settings_class(kind: str) -> Any:
    return get_type_hints(fit_function(kind))["settings"]
