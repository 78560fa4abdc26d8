"""Making a calibrated model out of trained members."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nadi_core.analysis.metrics import macro_f1
from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import FOLDS, DevLogits, cross_validate, with_uncounted
from nadi_core.ensemble.combining import Combiner
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member, member_logits
from nadi_core.model.model import Model
from nadi_core.model.provenance import Provenance
from nadi_core.reports.tables import to_markdown
from nadi_core.text.batches import OF_NAMES, Names, Part, batches
from nadi_core.text.lexicon import Lexicon, shipped_lexicon
from nadi_core.training.ensembling.search import Chooser, chooser
from nadi_core.training.stages import with_countries

_BY_PROBABILITIES = chooser("probabilities")


def shared_labels(members: Mapping[str, Member]) -> LabelSpace:
    """Return the labels that every member knows."""
    labels = LabelSpace.of(set.intersection(*(set(m.labels) for m in members.values())))
    if len(labels) < 2:
        raise InputError(f"The members {', '.join(members)} share fewer than two labels.")
    return labels


def assemble(
    members: Mapping[str, Member],
    provenance: Provenance | Callable[[Collection[str]], Provenance],
    dev: Corpus | None = None,
    *,
    scores: DevLogits | None = None,
    choose: Chooser = _BY_PROBABILITIES,
    presets: Mapping[str, Sequence[str]] | None = None,
    reads: Mapping[str, Part] | None = None,
    names: Names | None = None,
    shown: Collection[str] = (),
) -> Model:
    """Build a model from trained members, over the labels that all of them know.

    Args:
        members: The candidates, by name.
        provenance: The model's record, or a function that makes it from the chosen members' names.
        dev: The corpus to calibrate on. Without one, all members are kept and none is calibrated.
        scores: The members' logits on `dev`, if they have been computed already.
        choose: Chooses among the members, and fits their combiner.
        presets: Named subsets of the members. Each keeps only its members that were chosen.
        reads: The part of a text that each member reads. Members that vote only under `--use-names`
            are always kept.
        names: What finds names in a text. By default it is the shipped lexicon.
        shown: Members whose votes are displayed but get no weight.
    """
    labels, reads = shared_labels(members), dict(reads or {})
    # A word table is trained on whole texts, and then sets their names aside by itself.
    reads |= {
        n: "without-names"
        for n, m in members.items()
        if m.kind == "table" and reads.get(n, "all") == "all"
    }
    record = provenance if callable(provenance) else lambda _: provenance
    if dev is None:
        combiner = Combiner.uncalibrated(list(members), len(labels))
        return Model(members, labels, labels, combiner, record(members))
    scores = scores or _score(members, dev, labels, reads, names)
    names_members = [name for name, part in reads.items() if part in OF_NAMES]
    counted = scores.without({*names_members, *shown})
    if not counted.logits:
        raise InputError(
            "No member is left to answer: each waits for --use-names, or is not counted."
        )
    combiner = with_uncounted(choose(counted), scores, shown)
    chosen = {name: members[name] for name in [*combiner.weights, *names_members]}
    calibrated = record(chosen).calibrated_on(dev, _dev_report(counted, combiner, choose))
    kept = scores.without(members.keys() - chosen.keys())
    model = Model(chosen, labels, labels, combiner, calibrated, kept)
    if partial_readers := {n: reads[n] for n in chosen if reads.get(n, "all") != "all"}:
        names = names or shipped_lexicon()
        gate = names if isinstance(names, Lexicon) else model.gate
        model = replace(model, reads=partial_readers, names=names, gate=gate)
        model = _with_readings_of_names(model, dev)
    subsets = {preset: chosen.keys() & some for preset, some in (presets or {}).items()}
    return replace(model, presets={p: model.select(s).combiner for p, s in subsets.items() if s})


def _with_readings_of_names(model: Model, dev: Corpus) -> Model:
    """Return the model with its word table as two more members, `with-names` and `names`.

    A model that has no table, or has members for names already, is returned as it is.
    """
    table = next((member for member in model.members.values() if member.kind == "table"), None)
    if table is None or model.dev is None or model.names_members or model.members.keys() & OF_NAMES:
        return model
    members: dict[str, Member] = dict.fromkeys(OF_NAMES, table)
    reads: dict[str, Part] = {part: part for part in OF_NAMES}
    scores = _score(members, dev, model.all_labels, reads, model.names)
    return replace(
        model,
        members={**model.members, **members},
        reads={**model.reads, **reads},
        dev=replace(model.dev, logits={**model.dev.logits, **scores.logits}),
    )


def _score(
    members: Mapping[str, Member],
    dev: Corpus,
    labels: LabelSpace,
    reads: Mapping[str, Part],
    names: Names | None,
) -> DevLogits:
    """Return each member's raw scores on the dev rows whose gold label is one of `labels`."""
    known = with_countries(dev, labels).only(labels)
    if len(known.labels) < 2:
        raise InputError(f"{dev.name} needs rows of at least two of {', '.join(labels)}.")
    parts = list(batches(known.texts, names))
    logits = {
        name: np.concatenate(
            [member_logits(member, b.only(reads.get(name, "all")), labels) for b in parts]
        )
        for name, member in members.items()
    }
    return DevLogits(logits, labels.columns(known.require_gold()))


def cross_validated_f1(dev: DevLogits, choose: Chooser) -> float:
    """Return macro-F1 when each row is scored by an ensemble chosen and calibrated without it."""
    return macro_f1(dev.gold, cross_validate(dev, choose).argmax(axis=1))


def _dev_report(pool: DevLogits, chosen: Combiner, choose: Chooser) -> str:
    """Return a Markdown table of macro-F1 on dev. `chosen` is the result of `choose(pool)`."""
    figures = {}
    for name, logits in pool.logits.items():
        title = name if name in chosen.weights else f"{name} (not chosen)"
        figures[title] = macro_f1(pool.gold, logits.argmax(axis=1))
    figures["The model, fitted on dev"] = macro_f1(pool.gold, chosen(pool.logits).argmax(axis=1))
    figures["The model, cross-validated"] = cross_validated_f1(pool, choose)
    table = pd.DataFrame(
        {"Member": figures.keys(), "Macro-F1": [100 * f1 for f1 in figures.values()]}
    )
    lines = [
        to_markdown(table, decimals=2),
        "",
        f"On {len(pool.gold):,} dev rows, with each member as it is before calibration.",
        f"Cross-validation repeats the choosing and calibrating in {FOLDS} folds, "
        "and is the better guide to new text.",
    ]
    return "\n".join(lines)
