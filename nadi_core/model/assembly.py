"""Making a calibrated model out of trained members."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits, fit_combiner
from nadi_core.ensemble.combining import Combiner, Rule
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member
from nadi_core.model.model import Model, batches, member_logits
from nadi_core.model.provenance import Provenance
from nadi_core.text import row_hashes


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
    rule: Rule = "probabilities",
    presets: Mapping[str, Sequence[str]] | None = None,
    dev_logits: DevLogits | None = None,
) -> Model:
    """A model over the members' shared labels, calibrated on `dev` if there is one.

    Pass `dev_logits` where `score_dev` has been run already.
    """
    labels = shared_labels(members)
    if dev is None:
        combiner = Combiner.uncalibrated(list(members), len(labels), rule)
    else:
        dev_logits = dev_logits or score_dev(members, dev, labels)
        combiner = fit_combiner(dev_logits, rule)
        provenance = replace(provenance, dev_hashes=row_hashes(dev.texts))
    model = Model(members, labels, labels, combiner, provenance, dev_logits)
    subsets = {name: model.select(names).combiner for name, names in (presets or {}).items()}
    return replace(model, presets=subsets)
