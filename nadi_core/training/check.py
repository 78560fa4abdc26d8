"""A trial of a recipe in minutes, to learn before a long run that a member would fail."""

import gc
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.errors import ModelError, NadiError
from nadi_core.support.arrays import Ints
from nadi_core.support.atomic import scratch_folder
from nadi_core.training.distributed import (
    console,
    from_main,
    only_in_main,
    process_count,
    wait_for_all,
)
from nadi_core.training.job import Plan
from nadi_core.training.member_store import FinishedMember, MemberStore
from nadi_core.training.recipes import MemberRecipe, Recipe
from nadi_core.training.stages import TrainingData

TRIAL_EPOCHS = 2
_STEPS = 10
# For a member that does not train in batches.
_ROWS = 2000


class _StopAndResumeError(Exception):
    """Stands in for a kill."""


@dataclass
class Trial:
    """While one is set in `TRIAL`, the training loop runs two short epochs and reports here.

    The first epoch is the longest rows, for the peak of memory, and is followed by a stop. The
    second is ordinary rows after resuming, for the pace.
    """

    # How many times larger the real data is: each stage by its name, all stages, and dev.
    stage_scales: Mapping[str, float]
    scale: float
    dev_scale: float
    # The time that all real epochs would take, and that the timed ones took since the last stop.
    projected: float = 0.0
    timed: float = 0.0
    stopped: set[Path] = field(default_factory=set)
    _share_run: float = 1.0

    def batches(self, epoch: int, batches: Sequence[Ints], lengths: Ints) -> list[Ints]:
        *ordinary, _ = sorted(batches, key=lambda rows: lengths[rows].max())
        longest = np.argsort(lengths)[-max(map(len, batches)) :]
        # The optimiser's state is only there from the second step on.
        chosen: list[Ints] = ordinary if epoch and ordinary else [longest, longest]
        self._share_run = len(chosen) / len(batches)
        return chosen

    def epoch_ended(
        self, epoch: int, folder: Path, title: str, epochs: int, train: float, dev: float
    ) -> None:
        """`train` and `dev` are seconds, and `epochs` is how many the real run has."""
        if epoch == TRIAL_EPOCHS:
            scale = self.stage_scales.get(title, self.scale) / self._share_run
            self.projected += epochs * (train * scale + dev * self.dev_scale)
            self.timed += train + dev
        elif folder in self.stopped:
            raise ModelError("It did not resume from its checkpoint.")
        else:
            self.stopped.add(folder)
            self.timed = 0
            raise _StopAndResumeError


TRIAL: ContextVar[Trial | None] = ContextVar("trial", default=None)


@dataclass(frozen=True)
class CheckResult:
    """What the trial found of some members that differ only in their seeds. Sizes are in bytes."""

    name: str
    runs: int
    failure: str | None = None
    # Of one run.
    seconds: float = 0.0
    disk: int = 0
    gpu_memory: int | None = None


def check_recipe(recipe: Recipe, data: TrainingData, place: Path) -> list[CheckResult]:
    """Train, stop, resume, save and reload each distinct member, in a scratch folder in `place`."""
    plans = {member.name: data.plan(member.data, member.reads) for member in recipe.members}
    alike: dict[str, list[MemberRecipe]] = {}
    for member in recipe.members:
        asked = repr([member.kind, member.data, member.reads, member.all_settings])
        alike.setdefault(asked, []).append(member)
    results = []
    for number, members in enumerate(alike.values(), 1):
        result = CheckResult(", ".join(m.name for m in members), sum(len(m.seeds) for m in members))
        console().print(f"[{number}/{len(alike)}] {result.name}")
        with only_in_main(scratch_folder(place)) as scratch:
            store = MemberStore(from_main(scratch or place))
            try:
                result = _try(result, members[0], plans[members[0].name], store)
            except Exception as error:
                # The other processes could not know, and would wait for this one.
                if process_count() > 1:
                    raise
                cause = str(error) if isinstance(error, NadiError) else repr(error)
                result = replace(result, failure=" ".join(cause.split()))
            wait_for_all()
        results.append(result)
    return results


def _try(result: CheckResult, member: MemberRecipe, plan: Plan, store: MemberStore) -> CheckResult:
    batch = member.all_settings.get("batch_size", 0)
    rows = _STEPS * batch or _ROWS
    stages = [_sample(stage, rows, batch, f"stage {n}") for n, stage in enumerate(plan.stages, 1)]
    small = Plan(tuple(stages), _sample(plan.dev, rows // 2, 0, plan.dev.name), plan.labels)
    trial = Trial(
        {few.name: len(full) / len(few) for few, full in zip(stages, plan.stages, strict=True)},
        sum(map(len, plan.stages)) / len(small.train),
        len(plan.dev) / len(small.dev),
    )
    _gpu_peak()
    finished: FinishedMember | None = None
    token = TRIAL.set(trial)
    try:
        while finished is None:
            gc.collect()
            started = time.perf_counter()
            with suppress(_StopAndResumeError):
                finished = store.get(member.kind, member.settings, small, member.seeds[0])
    finally:
        TRIAL.reset(token)
    if not np.isfinite(finished.dev_logits).all():
        raise ModelError("Once saved and opened again, it gives scores that are not numbers.")
    # Outside the loop, a network mostly loads and saves, which takes as long on any data.
    rest = (time.perf_counter() - started - trial.timed) * (1 if trial.stopped else trial.scale)
    disk = sum(path.stat().st_size for path in finished.folder.rglob("*"))
    return replace(result, seconds=trial.projected + rest, disk=disk, gpu_memory=_gpu_peak())


def _sample(corpus: Corpus, rows: int, longest: int, name: str) -> Corpus:
    """About `rows` random rows with every label among them, and the `longest` ones."""
    order = np.random.default_rng(0).permutation(len(corpus))
    one_a_label = order[np.unique(corpus.gold_array[order], return_index=True)[1]]
    by_length = np.argsort([-len(text) for text in corpus.texts])
    chosen = np.concatenate([order[:rows], one_a_label, by_length[:longest]])
    return replace(corpus.take(np.unique(chosen)), name=name)


def _gpu_peak() -> int | None:
    """The most CUDA memory that torch has held since the last call; None if it uses none."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return None
    devices = range(torch.cuda.device_count())
    peak = max(map(torch.cuda.max_memory_reserved, devices))
    gc.collect()
    torch.cuda.empty_cache()
    for device in devices:
        torch.cuda.reset_peak_memory_stats(device)
    return int(peak)


def check_report(results: Sequence[CheckResult]) -> str:
    """A line for each member, and the totals if all of them passed."""
    lines = []
    for each in results:
        if each.failure:
            lines.append(f"{each.name}: FAILED. {each.failure}")
            continue
        gpu = f", {_size(each.gpu_memory)} of GPU memory at the peak" if each.gpu_memory else ""
        cost = f"about {_duration(each.seconds)} and {_size(each.disk)} on disk"
        lines.append(f"{each.name}: passed. {each.runs} × {cost}{gpu}.")
    if sys.platform != "win32":
        import resource

        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
        lines.append(f"Peak memory of this process: {_size(peak)}. More rows take more.")
    if not any(each.failure for each in results):
        seconds = sum(each.runs * each.seconds for each in results)
        # Each member ends in both the work folder and the model. Before that, one in training has
        # its best weights, and two checkpoints of weights and Adam's moments.
        disk = 2 * sum(each.runs * each.disk for each in results)
        disk = max(disk, disk // 2 + 7 * max(each.disk for each in results))
        lines.append(f"The whole run: roughly {_duration(seconds)}, and {_size(disk)} of disk.")
    return "\n".join(lines)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"
