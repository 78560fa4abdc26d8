"""Making a calibrated model out of trained members."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits, fit_combiner
from nadi_core.ensemble.combining import Combiner
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member
from nadi_core.model.model import Model, batches, member_logits
from nadi_core.model.provenance import Provenance
from nadi_core.text import row_hashes

# From members' dev scores to a calibrated combiner of all of them, or of some.
Chooser = Callable[[DevLogits], Combiner]
_BY_PROBABILITIES = partial(fit_combiner, rule="probabilities")


def shared_labels(members: Mapping[str, Member]) -> LabelSpace:
    """The labels that every member knows."""
    labels = LabelSpace.of(set.intersection(*(set(m.labels) for m in members.values())))
    if len(labels) < 2:
        raise InputError(f"The members {', '.join(members)} share fewer than two labels.")
    return labels


def score_dev(members: Mapping[str, Member], dev: Corpus, labels: LabelSpace) -> DevLogits:
    """Each member's raw scores on the dev rows whose gold label is one of `labels`."""
    known = dev.only(labels)
    if len(known.labels) < 2:
        raise InputError(f"{dev.name} needs rows of at least two of {', '.join(labels)}.")
    parts = list(batches(known.texts))
    logits = {
        name: np.concatenate([member_logits(member, batch, labels) for batch in parts])
        for name, member in members.items()
    }
    return DevLogits(logits, labels.columns(known.require_gold()))


def assemble(
    members: Mapping[str, Member],
    provenance: Provenance,
    dev: Corpus | None = None,
    *,
    scores: DevLogits | None = None,
    choose: Chooser = _BY_PROBABILITIES,
    presets: Mapping[str, Sequence[str]] | None = None,
) -> Model:
    """A model of the members that `choose` keeps, calibrated on `dev` if there is one.

    Its labels are those that all of `members` share. Pass `scores` where `score_dev` has been run
    already. A preset keeps those of its members that were chosen.
    """
    labels = shared_labels(members)
    if dev is None:
        combiner = Combiner.uncalibrated(list(members), len(labels))
        return Model(members, labels, labels, combiner, provenance)
    scores = scores or score_dev(members, dev, labels)
    combiner = choose(scores)
    chosen = {name: members[name] for name in combiner.weights}
    kept = DevLogits({name: scores.logits[name] for name in chosen}, scores.gold)
    provenance = replace(provenance, dev_hashes=row_hashes(dev.texts))
    model = Model(chosen, labels, labels, combiner, provenance, kept)
    subsets = {preset: chosen.keys() & names for preset, names in (presets or {}).items()}
    return replace(model, presets={p: model.select(s).combiner for p, s in subsets.items() if s})
