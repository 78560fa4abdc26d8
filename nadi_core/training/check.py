"""`nadi train --check`: a trial of a recipe in minutes, to find a failure before a long run.

Each member is trained for one epoch on a small sample, and is then resumed for a second. The sample
includes the longest rows, which need the most memory. The second epoch gives the pace.
"""

import gc
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.errors import ModelError, NadiError
from nadi_core.support.atomic import scratch_folder
from nadi_core.training.distributed import (
    console,
    from_main,
    only_in_main,
    process_count,
    wait_for_all,
)
from nadi_core.training.job import CHECKPOINT_FILE, METRICS_LOG, Plan
from nadi_core.training.member_store import MemberStore
from nadi_core.training.recipes import MemberRecipe, Recipe
from nadi_core.training.stages import TrainingData

# The size of the sample: in batches, or in rows for a member that does not train in batches.
_SAMPLE_BATCHES = 10
_SAMPLE_ROWS = 2000

# For the folder of each run of the training loop, the figures of each of its epochs.
_Logs = dict[Path, list[dict[str, float]]]


@dataclass(frozen=True)
class CheckResult:
    """What the trial found for a group of members that differ only in their seeds."""

    name: str
    runs: int
    failure: str | None = None
    # Estimates for one of the members. Sizes are in bytes.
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
            folder = from_main(scratch or place)
            try:
                result = _try_member(result, members[0], plans[members[0].name], folder)
            except Exception as error:
                # The other processes could not know, and would wait for this one.
                if process_count() > 1:
                    raise
                cause = str(error) if isinstance(error, NadiError) else repr(error)
                result = replace(result, failure=" ".join(cause.split()))
            wait_for_all()
        results.append(result)
    return results


def _try_member(result: CheckResult, member: MemberRecipe, plan: Plan, folder: Path) -> CheckResult:
    """Train one member on a sample of `plan`, resume it, and return `result` with its costs."""
    batch = member.all_settings.get("batch_size", 0)
    rows = _SAMPLE_BATCHES * batch or _SAMPLE_ROWS
    stages = tuple(_sample(stage, rows, longest=batch) for stage in plan.stages)
    sample = Plan(stages, _sample(plan.dev, rows // 2, longest=0), plan.labels)
    _gpu_peak()
    logs: _Logs = {}
    for epoch in (1, 2):
        gc.collect()
        started, earlier = time.perf_counter(), logs
        store = MemberStore(folder, stop_after_epoch=epoch)
        trained = store.get(member.kind, member.settings, sample, member.seeds[0])
        elapsed, logs = time.perf_counter() - started, _read_logs(folder)
        # The figures include timings, so an epoch that was run again would have other figures.
        if any(logs[run][0] != epochs[0] for run, epochs in earlier.items()):
            raise ModelError("It did not resume from its checkpoint.")
        if not logs:
            # This kind learns in one pass, so there is nothing to resume.
            break
    if not np.isfinite(trained.dev_logits).all():
        raise ModelError("Once saved and opened again, it gives scores that are not numbers.")
    return replace(
        result,
        seconds=_full_run_seconds(plan, sample, logs, elapsed),
        disk=sum(path.stat().st_size for path in trained.folder.rglob("*")),
        gpu_memory=_gpu_peak(),
    )


def _read_logs(folder: Path) -> _Logs:
    runs = [checkpoint.parent for checkpoint in folder.rglob(CHECKPOINT_FILE)]
    texts = {run: (run / METRICS_LOG).read_text("utf-8") for run in runs}
    return {run: list(map(json.loads, text.splitlines())) for run, text in texts.items()}


def _full_run_seconds(plan: Plan, sample: Plan, logs: _Logs, elapsed: float) -> float:
    """Estimate the time to train on `plan`, given that the last call on `sample` took `elapsed`."""
    scale, dev_scale = len(plan.train) / len(sample.train), len(plan.dev) / len(sample.dev)
    if not logs:
        return elapsed * scale
    # A transformer has a folder for each stage, and trains its head on the last stage.
    ratios = [len(full) / len(few) for full, few in zip(plan.stages, sample.stages, strict=True)]
    scales = {f"stage-{n}": ratio for n, ratio in enumerate(ratios, 1)} | {"head": ratios[-1]}
    # Outside its epochs a network mostly loads and saves, which takes as long on any data.
    total = elapsed
    for run, (*_, last) in logs.items():
        train, dev = last["train_seconds"], last["dev_seconds"]
        total += last["epochs"] * (train * scales.get(run.name, scale) + dev * dev_scale)
        if last["epoch"] == 2:
            total -= train + dev
    return total


def _sample(corpus: Corpus, rows: int, longest: int) -> Corpus:
    """Return about `rows` random rows with every label among them, and the `longest` ones."""
    order = np.random.default_rng(0).permutation(len(corpus))
    one_a_label = order[np.unique(corpus.gold_array[order], return_index=True)[1]]
    by_length = np.argsort([-len(text) for text in corpus.texts])
    chosen = np.concatenate([order[:rows], one_a_label, by_length[:longest]])
    return corpus.take(np.unique(chosen))


def _gpu_peak() -> int | None:
    """Return the most CUDA memory that torch has held since the last call, if it uses any."""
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
    """Return a line for each member, and the totals if all of them passed."""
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
