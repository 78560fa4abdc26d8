"""One model out of several."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import count

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits, fit_combiner, fit_scaling
from nadi_core.ensemble.combining import Combiner, Rule, pool
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.model.assembly import assemble, score_dev, shared_labels
from nadi_core.model.model import Model
from nadi_core.model.provenance import DEV_SCORES, LEFT_OUT, Provenance, bullets, describe_corpus
from nadi_core.names import OF_NAMES
from nadi_core.text import row_hashes
from nadi_core.training.distributed import console
from nadi_core.training.search import Search, chooser, dev_report
from nadi_core.training.stages import with_countries


def join_models(
    models: Sequence[Model],
    name: str,
    dev: Corpus,
    rule: Rule = "probabilities",
    search: Search | None = None,
) -> Model:
    """The models' members, named `MODEL.MEMBER`, over the labels that all of them know."""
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
    labels = shared_labels(members)
    dev, left_out = _usable(dev, sources, labels)
    scores = score_dev(members, dev, labels, reads, names)

    def by_model(rows: DevLogits) -> Combiner:
        return _reweighted(fit_combiner(rows, rule), rows, _equal_by_model(sources))

    choose = by_model if rule == "probabilities" and not search else chooser(rule, search)
    model = assemble(
        members, Provenance(name), dev, scores=scores, choose=choose, reads=reads, names=names
    )
    used = {key: sources[key] for key in dict.fromkeys(places[m][0] for m in model.members)}
    notes = {DEV_SCORES: dev_report(scores.without(model.names_members), model.combiner, choose)}
    if left_out:
        notes = {LEFT_OUT: bullets(left_out)} | notes
    console().print("\n".join([*left_out, notes[DEV_SCORES]]))
    recipe = {"rule": rule, "search": search and asdict(search)}
    return replace(model, provenance=_provenance(name, used, dev, recipe, notes))


def _named(models: Sequence[Model]) -> dict[str, Model]:
    """Each model under its name, with a number where that is taken."""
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
    """The dev rows that no model was trained on, and a sentence on each thing that is lost."""
    left_out = []
    for key, model in sources.items():
        lost = [code for code in model.all_labels if code not in labels]
        if lost:
            left_out.append(f"Only shared labels are kept, so {key} loses {', '.join(lost)}.")
        seen = model.seen(dev.texts)
        if seen is not None and seen.all():
            raise InputError(f"{key} was trained on every row of {dev.name}; use another dev set.")
        if seen is not None and seen.any():
            left_out.append(f"Dropped {seen.sum():,} rows of {dev.name} that {key} was trained on.")
            dev = dev.take(~seen)
    return with_countries(dev, labels), left_out


def _equal_by_model(sources: Mapping[str, Model]) -> dict[str, float]:
    """An equal say for each model, which its members share as they did within it."""
    return {
        f"{key}.{member}": weight / sum(model.combiner.weights.values()) / len(sources)
        for key, model in sources.items()
        for member, weight in model.combiner.weights.items()
    }


def _reweighted(combiner: Combiner, dev: DevLogits, weights: Mapping[str, float]) -> Combiner:
    members = np.stack(list(combiner.members(dev.logits).values()))
    scaling = fit_scaling(pool(members, list(weights.values()), combiner.rule), dev.gold)
    return replace(combiner, weights=weights, scaling=scaling)


def _provenance(
    name: str,
    sources: Mapping[str, Model],
    dev: Corpus,
    recipe: Mapping[str, object],
    notes: Mapping[str, str],
) -> Provenance:
    records = {key: model.provenance for key, model in sources.items()}
    training = [r.training_hashes for r in records.values() if r.training_hashes is not None]
    earlier_dev = [r.dev_hashes for r in records.values() if r.dev_hashes is not None]
    data = [entry for record in records.values() for entry in record.data]
    data.append(describe_corpus(dev, "dev"))
    inherited = {
        f"{heading} ({key})": text
        for key, record in records.items()
        for heading, text in record.notes.items()
    }
    return Provenance(
        name=name,
        recipe={**recipe, "models": {key: record.recipe for key, record in records.items()}},
        data=list({(entry["fingerprint"], entry["role"]): entry for entry in data}.values()),
        notes={**notes, **inherited},
        private=any(record.private for record in records.values()),
        # A partial list would pass rows as unseen that a member may have seen.
        training_hashes=np.concatenate(training) if len(training) == len(records) else None,
        dev_hashes=np.concatenate([*earlier_dev, row_hashes(dev.texts)]),
    )
