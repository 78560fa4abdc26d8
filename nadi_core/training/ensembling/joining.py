"""Joining the members of several models into one model, for `nadi ensemble`."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import count

import numpy as np
from rich.markdown import Markdown

from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import fit_combiner
from nadi_core.ensemble.combining import Rule
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.model.provenance import DEV_SCORES, Provenance, left_out_section
from nadi_core.text.batches import OF_NAMES
from nadi_core.training.assembly import assemble, shared_labels
from nadi_core.training.distributed import console
from nadi_core.training.ensembling.search import Search, chooser


def join_models(
    models: Sequence[Model],
    name: str,
    dev: Corpus,
    rule: Rule = "probabilities",
    search: Search | None = None,
) -> Model:
    """Return a model of all the models' members, calibrated on `dev`.

    The members are named `MODEL.MEMBER`, and only the labels that every model knows are kept. With
    a `search`, so are only the members that do best together.
    """
    sources = _named(models)
    places = {
        f"{key}.{member}": (key, member)
        for key, model in sources.items()
        for member in [*model.combiner.weights, *model.names_members]
    }
    members = {m: sources[key].members[own] for m, (key, own) in places.items()}
    reads = {m: sources[key].reads.get(own, "all") for m, (key, own) in places.items()}
    if sum(part not in OF_NAMES for part in reads.values()) < 2:
        raise InputError("An ensemble needs at least two members: give another model.")
    names = next((model.names for model in models if model.names), None)
    dev, left_out = _usable(dev, sources, shared_labels(members))
    choose = chooser(rule, search)
    if rule == "probabilities" and not search:
        choose = partial(fit_combiner, rule=rule, weights=_equal_by_model(models))

    def provenance(chosen: Collection[str]) -> Provenance:
        records = {places[m][0]: sources[places[m][0]].provenance for m in chosen}
        known = [r.training_hashes for r in records.values() if r.training_hashes is not None]
        earlier_dev = [r.dev_hashes for r in records.values() if r.dev_hashes is not None]
        recipes = {key: record.recipe for key, record in records.items()}
        notes = {f"{h} ({key})": text for key, r in records.items() for h, text in r.notes.items()}
        return Provenance(
            name=name,
            recipe={"rule": rule, "search": search and asdict(search), "models": recipes},
            data=[entry for record in records.values() for entry in record.data],
            notes=left_out_section(left_out) | notes,
            private=any(record.private for record in records.values()),
            # A partial list would pass rows as unseen that a member may have seen.
            training_hashes=np.concatenate(known) if len(known) == len(records) else None,
            dev_hashes=np.concatenate(earlier_dev) if earlier_dev else None,
        )

    model = assemble(members, provenance, dev, choose=choose, reads=reads, names=names)
    console().print(*left_out, Markdown(model.provenance.notes[DEV_SCORES]), sep="\n")
    return model


def _named(models: Sequence[Model]) -> dict[str, Model]:
    """Return each model under its name, with a number added if that name is taken."""
    named: dict[str, Model] = {}
    for model in models:
        if any(model.fingerprint == other.fingerprint for other in named.values()):
            raise InputError(f"The model {model.name} is given twice.")
        stem = re.sub(r"[^\w-]+", "-", model.name).strip("-") or "model"
        taken = {key.casefold() for key in named}
        keys = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        named[next(key for key in keys if key.casefold() not in taken)] = model
    return named


def _usable(
    dev: Corpus, sources: Mapping[str, Model], labels: LabelSpace
) -> tuple[Corpus, list[str]]:
    """Return the dev rows that no model was trained on, and notes on what is left out."""
    left_out = []
    for key, model in sources.items():
        lost = [code for code in model.all_labels if code not in labels]
        if lost:
            left_out.append(f"Only shared labels are kept, so {key} loses {', '.join(lost)}.")
        seen = model.seen(dev.texts)
        if seen is not None and seen.all():
            raise InputError(f"{key} was trained on every row of {dev.name}; use another dev set.")
        if seen is not None and seen.any():
            left_out.append(
                f"Left out {seen.sum():,} rows of {dev.name} that {key} was trained on."
            )
            dev = dev.take(~seen)
    return dev, left_out


def _equal_by_model(models: Sequence[Model]) -> list[float]:
    """Return weights that give each model an equal say, shared among its members as before."""
    return [
        weight / sum(model.combiner.weights.values()) / len(models)
        for model in models
        for weight in model.combiner.weights.values()
    ]
