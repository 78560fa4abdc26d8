"""Finished members and their dev scores, kept so that nothing is trained twice."""

import ast
import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors.numpy import load_file, save

from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member, member_logits
from nadi_core.members.kinds import TWEETS_FILE, fit_function, member_class
from nadi_core.model.storage import sha256_of
from nadi_core.support.arrays import Floats
from nadi_core.support.atomic import atomic_path
from nadi_core.text.normalising import Batch, batches
from nadi_core.training.distributed import console, is_main, only_in_main, wait_for_all
from nadi_core.training.job import METRICS_LOG, Job, Plan, fit_member, read_settings

_DEV = "dev.safetensors"
# Modules that carry, store or report. A change in any other that a trainer imports may change
# the weights.
_NOT_DIGESTED = tuple(
    f"nadi_core.{name}"
    for name in (
        *("analysis", "arrays", "atomic", "corpus", "errors", "labels", "members.kinds"),
        *("training.check", "training.job", "training.member_store"),
        *("training.distributed", "training.progress", "validation"),
    )
)


@dataclass(frozen=True, eq=False)
class FinishedMember:
    """A member on disk. It can join a model and be saved with it without being loaded."""

    kind: str
    labels: LabelSpace
    folder: Path

    def open(self) -> Member:
        return member_class(self.kind).load(self.folder / "member", self.labels)

    def logits(self, batch: Batch) -> Floats:
        return self.open().logits(batch)

    def save(self, folder: Path) -> None:
        shutil.copytree(self.folder / "member", folder, dirs_exist_ok=True)

    @cached_property
    def dev_logits(self) -> Floats:
        """Rows of the plan's dev set by `labels`."""
        return load_file(self.folder / _DEV)["logits"]

    @property
    def holds_tweets(self) -> bool:
        return any(self.folder.rglob(TWEETS_FILE))

    @property
    def metrics(self) -> str:
        """A line of JSON for each epoch of each stage; empty for a member without epochs."""
        return (self.folder / METRICS_LOG).read_text("utf-8")


class MemberStore:
    """A folder for each member, named after everything that decides its weights.

    The name is `KIND-ASKED-SOURCES`: a digest of the settings, data and seed, and one of the code
    that fits the kind and the files of a local base model.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._touched: set[Path] = set()

    def get(self, kind: str, settings: Mapping[str, Any], plan: Plan, seed: int) -> FinishedMember:
        """The finished member, after training or resuming it if need be."""
        read = read_settings(kind, settings)
        data = [corpus.fingerprint for corpus in (*plan.stages, *plan.corpora, plan.dev)]
        asked = f"{kind}-{_digest([_deciding(read), data, plan.labels.codes, seed])}"
        home = self.folder / f"{asked}-{_digest(_sources(kind, read))}"
        if not home.exists() and any(self.folder.glob(f"{asked}-*")):
            console().print("  nadi's code or the base model has changed, so this starts afresh.")
        self._touched.add(home)
        finished, work = FinishedMember(kind, plan.labels, home / "finished"), home / "training"
        with only_in_main(_locked(home)):
            wait_for_all()
            if not finished.folder.exists():
                job = Job(
                    plan.stages, plan.dev, plan.labels, work, seed, self, corpora=plan.corpora
                )
                member = fit_member(kind, settings, job)
                wait_for_all()
                if is_main():
                    with atomic_path(finished.folder) as draft:
                        _finish(member, job, FinishedMember(kind, plan.labels, draft))
                    shutil.rmtree(work)
            wait_for_all()
        return finished

    def discard(self) -> None:
        """Delete the members that were asked for, and the folder if nothing else is in it."""
        for home in self._touched:
            shutil.rmtree(home)
        if not any(self.folder.iterdir()):
            self.folder.rmdir()


def _deciding(settings: Any) -> dict[str, Any]:
    """All settings but those that only change how the work is done, such as `accumulation`."""
    return {f.name: getattr(settings, f.name) for f in fields(settings) if f.compare}


def _digest(state: object) -> str:
    return hashlib.sha256(json.dumps(state, sort_keys=True, default=repr).encode()).hexdigest()[:12]


def _sources(kind: str, settings: Any) -> list[object]:
    """Digests of the kind's code, of a `model` that is a folder, and of a `kind` that it wraps."""
    sources: list[object] = [_code_digest(fit_function(kind).__module__)]
    if hasattr(settings, "model") and (folder := Path(settings.model).expanduser()).is_dir():
        files = (path for path in folder.glob("[!.]*") if path.is_file())
        sources.append({path.name: sha256_of(path) for path in files})
    if hasattr(settings, "kind"):
        sources += _sources(settings.kind, read_settings(settings.kind, settings.settings))
    return sources


@cache
def _code_digest(module: str) -> str:
    """Of a module and what it imports from nadi, whatever their comments and docstrings say."""
    code: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in code or not name.startswith("nadi_core.") or name.startswith(_NOT_DIGESTED):
            continue
        spec = find_spec(name)
        assert spec is not None and spec.origin is not None
        tree = ast.parse(Path(spec.origin).read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module:
                waiting.append(node.module)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""
        code[name] = ast.unparse(tree)
    return _digest(code)


@contextmanager
def _locked(home: Path) -> Iterator[None]:
    """Keep other runs away from one member."""
    home.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home / "lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        console().print(f"Waiting for another run that is training {home}.")
        held = lock.acquire()
    with held:
        yield


def _finish(member: Member, job: Job, draft: FinishedMember) -> None:
    (draft.folder / "member").mkdir(parents=True)
    member.save(draft.folder / "member")
    # Saving may quantise, and calibration has to fit the weights that are served.
    served = draft.open()
    logits = [member_logits(served, batch, job.labels) for batch in batches(job.dev.texts)]
    (draft.folder / _DEV).write_bytes(
        save({"logits": np.ascontiguousarray(np.concatenate(logits))})
    )
    with (draft.folder / METRICS_LOG).open("w", encoding="utf-8") as log:
        for path in sorted(job.work_dir.rglob(METRICS_LOG)):
            part = path.parent.relative_to(job.work_dir).as_posix()
            for line in path.read_text("utf-8").splitlines():
                print(json.dumps({"part": part} | json.loads(line)), file=log)
