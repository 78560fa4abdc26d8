"""Running a recipe, from corpora to a model folder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits
from nadi_core.ensemble.search import chooser
from nadi_core.errors import InputError
from nadi_core.members.base import Member
from nadi_core.model.assembly import assemble, shared_labels
from nadi_core.model.model import Model
from nadi_core.model.provenance import Provenance
from nadi_core.model.storage import load_model, require_free, save_model
from nadi_core.training.kinds import read_settings
from nadi_core.training.processes import console, is_main, process_count, wait_for_all
from nadi_core.training.recipes import Recipe
from nadi_core.training.records import (
    DEV_SCORES,
    LEFT_OUT,
    ORIGIN,
    bullets,
    describe_corpus,
    dev_report,
    source_name,
)
from nadi_core.training.stages import TrainingData
from nadi_core.training.store import Finished, MemberStore


def run_recipe(
    recipe: Recipe,
    corpora: Sequence[Corpus],
    dev: Corpus,
    out: Path,
    *,
    work: Path | None = None,
    overwrite: bool = False,
    name: str | None = None,
    notes: Mapping[str, str] | None = None,
) -> Model:
    """Train the recipe's members on `corpora`, join them on `dev`, and save the model at `out`.

    Checkpoints and finished members lie in `work`, and a run resumes from them. By default that is
    `OUT.work`, which goes once every member is in the model. `notes` are sections of the card.
    """
    out = out.resolve()
    require_free(out, overwrite=overwrite)
    if work is not None and work.resolve().is_relative_to(out):
        raise InputError(f"The work folder {work} cannot lie inside the model's folder.")
    store = MemberStore(work or out.with_name(f"{out.name}.work"))
    data = TrainingData(corpora, dev)
    finished = train_members(recipe, data, store)
    if is_main():
        model = _join(recipe, data, finished, name or out.name, notes or {})
        save_model(model, out, overwrite=overwrite)
        for member in model.members:
            if finished[member].metrics:
                (out / "logs").mkdir(exist_ok=True)
                (out / "logs" / f"{member}.jsonl").write_text(finished[member].metrics, "utf-8")
        if len(model.members) < len(finished):
            console().print(f"The members that were not chosen are kept in {store.folder}.")
        elif work is None:
            store.discard()
    wait_for_all()
    return load_model(out)


def train_members(recipe: Recipe, data: TrainingData, store: MemberStore) -> dict[str, Finished]:
    """Every member of the recipe, by name."""
    plans = {member.data: data.plan(member.data) for member in recipe.members}
    for note in data.notes:
        console().print(note)
    runs = [(member, *run) for member in recipe.members for run in member.runs.items()]
    if process_count() > 1:
        console().print(f"Training in {process_count()} processes.")
    finished = {}
    for number, (member, name, seed) in enumerate(runs, 1):
        plan = plans[member.data]
        sizes = ", then ".join(f"{len(stage):,}" for stage in plan.stages)
        console().print(f"[{number}/{len(runs)}] {name}: {sizes} rows, {len(plan.labels)} labels")
        finished[name] = store.get(member.kind, member.settings, plan, seed)
        if len(set(finished[name].dev_logits.argmax(axis=1))) == 1:
            console().print(f"  {name} gives every dev row one label: try another learning_rate.")
    return finished


def pooled_scores(
    recipe: Recipe, data: TrainingData, finished: Mapping[str, Finished]
) -> DevLogits:
    """The members' stored dev scores, on the rows and labels that they share."""
    labels = shared_labels(cast(Mapping[str, Member], finished))
    logits = {}
    for member in recipe.members:
        for name in filter(finished.__contains__, member.runs):
            gold = labels.columns(data.plan(member.data).dev.require_gold())
            columns = finished[name].labels.columns(labels)
            logits[name] = finished[name].dev_logits[gold >= 0][:, columns]
    return DevLogits(logits, gold[gold >= 0])


def _join(
    recipe: Recipe,
    data: TrainingData,
    finished: Mapping[str, Finished],
    name: str,
    notes: Mapping[str, str],
) -> Model:
    pool = pooled_scores(recipe, data, finished)
    choose = chooser(recipe.rule, recipe.search)
    combiner = choose(pool)
    report = dev_report(pool, combiner, choose)
    console().print(report)
    chosen = list(combiner.weights)
    plan_of = {run: member.data for member in recipe.members for run in member.runs}
    uses = {plan_of[run] for run in chosen}
    dropped = {LEFT_OUT: bullets(data.notes)} if data.notes else {}
    provenance = Provenance(
        name=name,
        recipe=_record(recipe),
        data=[
            *(describe_corpus(c, "train") for c in data.used(uses)),
            describe_corpus(data.dev, "dev"),
        ],
        notes={**dropped, DEV_SCORES: report, **_origins(recipe, chosen), **recipe.notes, **notes},
        private=any(
            finished[run].holds_tweets and not data.plan(plan_of[run]).stages[-1].public
            for run in chosen
        ),
        training_hashes=data.hashes(uses),
    )
    presets = {p: [run for run in recipe.preset_runs(p) if run in chosen] for p in recipe.presets}
    members = {run: finished[run] for run in chosen}
    return assemble(
        cast(Mapping[str, Member], members),
        provenance,
        data.dev,
        rule=recipe.rule,
        presets={preset: runs for preset, runs in presets.items() if runs},
        dev_logits=pooled_scores(recipe, data, members),
    )


def _origins(recipe: Recipe, chosen: Sequence[str]) -> dict[str, str]:
    """The card's section on the pretrained models that the chosen members started from."""
    members = [member for member in recipe.members if set(member.runs) & set(chosen)]
    sources = [getattr(read_settings(m.kind, m.settings), "model", None) for m in members]
    names = ", ".join(sorted({f"`{source_name(source)}`" for source in sources if source}))
    return {ORIGIN: f"Fine-tuned from {names}, whose terms apply."} if names else {}


def _record(recipe: Recipe) -> dict[str, Any]:
    """The recipe with every default spelt out, and without the paths of its files."""
    members = [
        replace(member, settings=asdict(read_settings(member.kind, member.settings)))
        for member in recipe.members
    ]
    return asdict(replace(recipe, members=tuple(members), stages={}, dev=None, notes={}))
