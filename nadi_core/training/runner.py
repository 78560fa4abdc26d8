"""Running a recipe, from corpora to a model folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout

from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits
from nadi_core.errors import InputError
from nadi_core.members.base import Member
from nadi_core.model.assembly import assemble, shared_labels
from nadi_core.model.model import Model
from nadi_core.model.provenance import (
    DEV_SCORES,
    LEFT_OUT,
    ORIGIN,
    Provenance,
    bullets,
    describe_corpus,
    source_name,
)
from nadi_core.model.storage import load_model, require_free, save_model
from nadi_core.names import Names
from nadi_core.training.distributed import console, is_main, process_count, wait_for_all
from nadi_core.training.job import read_settings
from nadi_core.training.member_store import FinishedMember, MemberStore
from nadi_core.training.recipes import Recipe
from nadi_core.training.search import chooser, dev_report
from nadi_core.training.stages import TrainingData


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
    names: Names | None = None,
) -> Model:
    """Train the recipe's members on `corpora`, join them on `dev`, and save the model at `out`.

    Checkpoints and finished members lie in `work`, and a run resumes from them. By default that is
    `OUT.work`, which goes once every member is in the model. `notes` are sections of the card.
    `names` are those that members may set aside, by default the shipped model's.
    """
    out = out.resolve()
    require_free(out, overwrite=overwrite)
    if work is not None and work.resolve().is_relative_to(out):
        raise InputError(f"The work folder {work} cannot lie inside the model's folder.")
    store = MemberStore(work or out.with_name(f"{out.name}.work"))
    data = TrainingData(corpora, dev, recipe.early_without, names)
    with _sole_run_for(out):
        finished = train_members(recipe, data, store)
        if is_main():
            model = _join(recipe, data, finished, name or out.name, notes or {})
            logs = {member: finished[member].metrics for member in model.members}
            save_model(model, out, overwrite=overwrite, logs=logs)
            if len(model.members) < len(finished):
                console().print(f"The members that were not chosen are kept in {store.folder}.")
            elif work is None:
                store.discard()
    wait_for_all()
    return load_model(out)


@contextmanager
def _sole_run_for(out: Path) -> Iterator[None]:
    if not is_main():
        yield
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out.with_name(f".{out.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another run is training into {out}; choose another --out.") from error
    try:
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


def train_members(
    recipe: Recipe, data: TrainingData, store: MemberStore
) -> dict[str, FinishedMember]:
    """Every member of the recipe, by name."""
    plans = {member.name: data.plan(member.data, member.reads) for member in recipe.members}
    for note in data.notes:
        console().print(note)
    runs = [(member, *run) for member in recipe.members for run in member.runs.items()]
    if process_count() > 1:
        console().print(f"Training in {process_count()} processes.")
    finished = {}
    for number, (member, name, seed) in enumerate(runs, 1):
        plan = plans[member.name]
        sizes = ", then ".join(f"{len(stage):,}" for stage in plan.stages)
        console().print(f"[{number}/{len(runs)}] {name}: {sizes} rows, {len(plan.labels)} labels")
        finished[name] = store.get(member.kind, member.settings, plan, seed)
        if len(set(finished[name].dev_logits.argmax(axis=1))) == 1 and member.reads != "names":
            console().print(f"  {name} gives every dev row one label: try another learning_rate.")
    return finished


def pooled_scores(
    recipe: Recipe, data: TrainingData, finished: Mapping[str, FinishedMember]
) -> DevLogits:
    """The members' stored dev scores, on the rows and labels that they share."""
    labels = shared_labels(cast(Mapping[str, Member], finished))
    logits = {}
    for member in recipe.members:
        for name in member.runs:
            gold = labels.columns(data.plan(member.data, member.reads).dev.require_gold())
            columns = finished[name].labels.columns(labels)
            logits[name] = finished[name].dev_logits[gold >= 0][:, columns]
    return DevLogits(logits, gold[gold >= 0])


def _join(
    recipe: Recipe,
    data: TrainingData,
    finished: Mapping[str, FinishedMember],
    name: str,
    notes: Mapping[str, str],
) -> Model:
    members = cast(Mapping[str, Member], finished)
    scores, choose = pooled_scores(recipe, data, finished), chooser(recipe.rule, recipe.search)
    presets = {preset: recipe.preset_runs(preset) for preset in recipe.presets}
    reads = {run: member.reads for member in recipe.members for run in member.runs}
    model = assemble(
        members,
        Provenance(name),
        data.dev,
        scores=scores,
        choose=choose,
        presets=presets,
        reads=reads,
        names=data.names,
        shown=[run for member in recipe.members if not member.counted for run in member.runs],
    )
    uncounted = model.members.keys() - set(model.combiner.counted)
    report = dev_report(scores.without(uncounted), model.combiner, choose)
    console().print(report)
    chosen = list(model.members)
    plan_of = {run: member.data for member in recipe.members for run in member.runs}
    uses = {plan_of[run] for run in chosen}
    dropped = {LEFT_OUT: bullets(data.notes)} if data.notes else {}
    provenance = replace(
        model.provenance,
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
    return replace(model, provenance=provenance)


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
