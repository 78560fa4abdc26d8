"""Running a recipe, from corpora to a model folder."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout
from rich.markdown import Markdown

from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits
from nadi_core.errors import InputError
from nadi_core.members.base import Member
from nadi_core.model.model import Model
from nadi_core.model.provenance import (
    DEV_SCORES,
    ORIGIN,
    Provenance,
    describe_corpus,
    left_out_section,
    source_name,
)
from nadi_core.model.storage import load_model, require_free, save_model
from nadi_core.training.assembly import assemble, shared_labels
from nadi_core.training.distributed import (
    console,
    is_main,
    only_in_main,
    process_count,
    wait_for_all,
)
from nadi_core.training.ensembling.search import chooser
from nadi_core.training.member_store import FinishedMember, MemberStore
from nadi_core.training.recipes import Recipe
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
    data = TrainingData(corpora, dev, recipe.early_without)
    with only_in_main(_locking_output(out)):
        finished = train_members(recipe, data, store)
        if is_main():
            with_notes = replace(recipe, notes={**recipe.notes, **(notes or {})})
            model = _assemble(with_notes, data, finished, name or out.name)
            console().print(Markdown(model.provenance.notes[DEV_SCORES]))
            logs = {name: each.metrics for name, each in finished.items() if name in model.members}
            save_model(model, out, overwrite=overwrite, logs=logs)
            if len(logs) < len(finished):
                console().print(f"The members that were not chosen are kept in {store.folder}.")
            elif work is None:
                store.discard()
    wait_for_all()
    return load_model(out)


@contextmanager
def _locking_output(out: Path) -> Iterator[None]:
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
    """Train each member of the recipe that `store` lacks, and return them all by name."""
    # All the plans come first, so that a fault in the data shows before any training.
    plans = {name: data.plan(member.data, member.reads) for name, member in recipe.runs.items()}
    if process_count() > 1:
        console().print(f"Training in {process_count()} processes.")
    finished = {}
    for number, (name, member) in enumerate(recipe.runs.items(), 1):
        plan = plans[name]
        sizes = ", then ".join(f"{len(stage):,}" for stage in plan.stages)
        console().print(f"[{number}/{len(plans)}] {name}: {sizes} rows, {len(plan.labels)} labels")
        finished[name] = store.get(member.kind, member.settings, plan, member.runs[name])
        if len(set(finished[name].dev_logits.argmax(axis=1))) == 1 and member.reads != "names":
            console().print(f"  {name} gives every dev row one label: try another learning_rate.")
    return finished


def pooled_scores(
    recipe: Recipe, data: TrainingData, finished: Mapping[str, FinishedMember]
) -> DevLogits:
    """Return the members' stored dev scores, on the rows and labels that they share."""
    labels = shared_labels(cast(Mapping[str, Member], finished))
    logits = {}
    for name, member in recipe.runs.items():
        gold = labels.columns(data.plan(member.data, member.reads).dev.require_gold())
        logits[name] = finished[name].dev_logits[gold >= 0][
            :, finished[name].labels.columns(labels)
        ]
    return DevLogits(logits, gold[gold >= 0])


def _assemble(
    recipe: Recipe, data: TrainingData, finished: Mapping[str, FinishedMember], name: str
) -> Model:
    def provenance(chosen: Collection[str]) -> Provenance:
        members = [recipe.runs[run] for run in chosen]
        modes = {member.data for member in members}
        bases = {f"`{source_name(base)}`" for m in members if (base := m.all_settings.get("model"))}
        origin = {ORIGIN: f"Fine-tuned from {', '.join(sorted(bases))}, whose terms apply."}
        spelt_out = tuple(replace(m, settings=m.all_settings) for m in recipe.members)
        return Provenance(
            name=name,
            # The paths of the recipe's files are nobody else's business.
            recipe=asdict(replace(recipe, members=spelt_out, stages={}, dev=None, notes={})),
            data=[describe_corpus(corpus, "train") for corpus in data.corpora(modes)],
            notes=left_out_section(data.notes) | (origin if bases else {}) | recipe.notes,
            private=any(
                finished[run].holds_tweets and not data.plan(member.data).stages[-1].public
                for run, member in zip(chosen, members, strict=True)
            ),
            training_hashes=data.hashes(modes),
        )

    return assemble(
        cast(Mapping[str, Member], finished),
        provenance,
        data.dev,
        scores=pooled_scores(recipe, data, finished),
        choose=chooser(recipe.rule, recipe.search),
        presets={preset: recipe.preset_runs(preset) for preset in recipe.presets},
        reads={run: member.reads for run, member in recipe.runs.items()},
        shown=[run for run, member in recipe.runs.items() if not member.counted],
    )
