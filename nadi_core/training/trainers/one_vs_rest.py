"""Training one binary classifier for each dialect, each on a balanced sample."""

from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.members.base import Member
from nadi_core.members.one_vs_rest import ANSWERS, NO, YES, OneVsRestMember
from nadi_core.training.job import Job, Plan, read_settings
from nadi_core.training.member_store import MemberStore


@dataclass(frozen=True)
class OneVsRestSettings:
    """The kind of member that each classifier is, and that kind's own settings."""

    kind: str = "linear"
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        read_settings(self.kind, self.settings)


def balanced_sample(corpus: Corpus, code: str, random: np.random.Generator) -> Corpus:
    """Return the rows of `code` labelled yes, and as many random other rows labelled no.

    A dialect that has most of the rows is itself sampled down to the number of the others.
    """
    own = corpus.gold_array == code
    size = min(own.sum(), (~own).sum())
    sides = [random.choice(np.flatnonzero(side), size, replace=False) for side in (own, ~own)]
    rows = np.sort(np.concatenate(sides))
    return replace(corpus.take(rows), gold=tuple(YES if own[row] else NO for row in rows))


def fit(job: Job, settings: OneVsRestSettings) -> OneVsRestMember:
    absent = [code for code in job.labels if code not in job.dev.labels]
    if absent:
        raise InputError(
            f"Each binary classifier needs dev rows of its own, "
            f"and {job.dev.name} has none of {', '.join(absent)}."
        )
    # Finished classifiers wait on disk, so a run resumes, and holds one in memory at a time.
    store = MemberStore(job.work_dir, job.stop_after_epoch)
    random = np.random.default_rng(job.seed)
    classifiers = []
    for code in job.labels:
        stages = tuple(filter(len, (balanced_sample(stage, code, random) for stage in job.stages)))
        if not stages:
            raise InputError(f"No training file has both {code} and another label to tell it from.")
        plan = Plan(stages, balanced_sample(job.dev, code, random), ANSWERS)
        classifiers.append(
            cast(Member, store.get(settings.kind, settings.settings, plan, job.seed))
        )
    return OneVsRestMember(job.labels, classifiers)
