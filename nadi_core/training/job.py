"""What a member is trained from: its data, its settings, and a folder to work in."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member
from nadi_core.members.kinds import fit_function
from nadi_core.support.arrays import Ints, Mask
from nadi_core.support.validation import checked

# Each run of the training loop leaves these two files in its folder: its latest state, and a line
# of JSON for each epoch.
CHECKPOINT_FILE = "latest.safetensors"
METRICS_LOG = "metrics.jsonl"


@dataclass(frozen=True, eq=False)
class Plan:
    """The data that one member is trained on and judged on.

    A member that can learn in stages is trained on each of `stages` in turn, and any other on
    `train`, which is all of them together. Every gold label in them is one of `labels`, and they
    hold no row of `dev`.

    `corpora` has the same rows as `train`, in the same order, but divided by where they came from
    and with their original labels. An original label may be a region, such as the Gulf, where
    `train` has a guess at the country.

    A *main* corpus is one that has more than half of the labels, and any other is a *side* corpus.
    The difference matters because in a side corpus, such as a set of Moroccan headlines, the kind
    of text may be all that sets a label apart.
    """

    stages: tuple[Corpus, ...]
    dev: Corpus
    labels: LabelSpace
    _: KW_ONLY
    corpora: tuple[Corpus, ...] = ()

    @cached_property
    def train(self) -> Corpus:
        """All the training rows."""
        return Corpus.join(self.stages)

    @cached_property
    def original(self) -> Corpus:
        """All the training rows with their original labels, which may include regions."""
        return Corpus.join(self.corpora) if self.corpora else self.train

    @cached_property
    def original_gold(self) -> Ints:
        """For each training row, the position of its original label in `original.labels`."""
        return self.original.labels.columns(self.original.require_gold())

    @cached_property
    def accepted_answers(self) -> Mask:
        """Which answers are right for each original label: (original labels, `labels`).

        A country accepts only itself, and a region accepts each of its countries.
        """
        own = self.labels.columns(self.original.labels)[:, None]
        itself = own == np.arange(len(self.labels))
        return np.where(own >= 0, itself, self.labels.right_for(self.original.labels))

    @cached_property
    def corpus_of_row(self) -> Ints:
        """For each training row, the position of its corpus in `corpora`."""
        sizes = [len(corpus) for corpus in self.corpora or [self.train]]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def in_main_corpus(self) -> Mask:
        """For each training row, whether it is in a main corpus. With no main corpus, all are."""
        label_counts = np.array(
            [len(set(c.labels) & set(self.labels)) for c in self.corpora or [self.train]]
        )
        is_main = 2 * label_counts > len(self.labels)
        return np.asarray((is_main | ~is_main.any())[self.corpus_of_row])

    @cached_property
    def is_primary(self) -> Mask:
        """For each training row, whether it is among the best evidence that its label has.

        Those are the rows of the main corpora and, for a label that the main corpora lack, the
        rows of the side corpora. A row that is labelled by region is never primary.
        """
        gold = self.labels.columns(self.original.require_gold())
        only_in_side = ~np.isin(gold, gold[self.in_main_corpus])
        return np.asarray((gold >= 0) & (self.in_main_corpus | only_in_side))


@dataclass(frozen=True, eq=False)
class Job(Plan):
    """What a kind's `fit(job, settings)` is given: a plan, and how to carry it out."""

    # This member's own folder for checkpoints and logs. Training resumes from what it holds.
    work_dir: Path
    seed: int = 0
    # If set, each run of the training loop ends after this epoch, and can be resumed later.
    stop_after_epoch: int | None = None
    # Given a kind and its settings, returns that member trained on the same plan and seed. With
    # this, members that build on the same one share it.
    shared_member: Callable[[str, Mapping[str, Any]], Member] | None = None


def fit_member(kind: str, settings: Mapping[str, Any], job: Job) -> Member:
    """Train one member. Settings that are not given keep the kind's defaults."""
    job.work_dir.mkdir(parents=True, exist_ok=True)
    return fit_function(kind)(job, read_settings(kind, settings))


def read_settings(kind: str, settings: Mapping[str, Any]) -> Any:
    """Check a recipe's settings, and return them as the dataclass that the kind's `fit` takes."""
    return checked(_settings_class(kind), settings, f"the settings of kind {kind!r}")


def setting_names(kind: str) -> list[str]:
    """Return the names of all the settings that a kind has."""
    return [field.name for field in fields(_settings_class(kind))]


def _settings_class(kind: str) -> Any:
    return get_type_hints(fit_function(kind))["settings"]
