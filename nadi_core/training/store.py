"""Finished members and their dev scores, kept so that nothing is trained twice."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors.numpy import load_file, save

from nadi_core.arrays import Floats
from nadi_core.atomic import atomic_path
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member
from nadi_core.model.kinds import member_class
from nadi_core.model.model import batches, member_logits
from nadi_core.retrieval.context import TWEETS_FILE
from nadi_core.text import NORMALISATION, Batch
from nadi_core.training.job import Job
from nadi_core.training.kinds import fit_member, read_settings
from nadi_core.training.processes import console, is_main, wait_for_all
from nadi_core.training.progress import METRICS_LOG
from nadi_core.training.stages import Plan

FORMAT_VERSION = 1
_DEV = "dev.safetensors"


@dataclass(frozen=True, eq=False)
class Finished:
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


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredJob(Job):
    """A job whose member may build on other members of the same store."""

    store: "MemberStore"


class MemberStore:
    """A folder for each member, named after everything that decides its weights."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._touched: set[Path] = set()

    def get(self, kind: str, settings: Mapping[str, Any], plan: Plan, seed: int) -> Finished:
        """The finished member, after training or resuming it if need be."""
        home = self.folder / f"{kind}-{_key(kind, settings, plan, seed)}"
        self._touched.add(home)
        finished, work = Finished(kind, plan.labels, home / "finished"), home / "training"
        with _turn_at(home):
            if not finished.folder.exists():
                job = StoredJob(plan.stages, plan.dev, plan.labels, work, seed, store=self)
                member = fit_member(kind, settings, job)
                wait_for_all()
                if is_main():
                    with atomic_path(finished.folder) as draft:
                        _finish(member, job, Finished(kind, plan.labels, draft))
                    shutil.rmtree(work)
        return finished

    def discard(self) -> None:
        """Delete the members that were asked for, and the folder if nothing else is in it."""
        for home in self._touched:
            shutil.rmtree(home)
        if not any(self.folder.iterdir()):
            self.folder.rmdir()


@contextmanager
def _turn_at(home: Path) -> Iterator[None]:
    """Keep other runs away from one member, while this run's processes work on it in step."""
    home.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        if is_main():
            lock = FileLock(home / "lock")
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                console().print(f"Waiting for another run that is training {home}.")
                held.enter_context(lock)
        wait_for_all()
        yield
        wait_for_all()


def _key(kind: str, settings: Mapping[str, Any], plan: Plan, seed: int) -> str:
    read = read_settings(kind, settings)
    deciding = {field.name: getattr(read, field.name) for field in fields(read) if field.compare}
    data = [corpus.fingerprint for corpus in (*plan.stages, plan.dev)]
    state = [FORMAT_VERSION, NORMALISATION, deciding, data, plan.labels.codes, seed]
    return hashlib.sha256(json.dumps(state, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def _finish(member: Member, job: Job, draft: Finished) -> None:
    (draft.folder / "member").mkdir(parents=True)
    member.save(draft.folder / "member")
    # Saving may quantise, and calibration has to fit the weights that are served.
    served = draft.open()
    logits = [member_logits(served, batch, job.labels) for batch in batches(job.dev.texts)]
    (draft.folder / _DEV).write_bytes(
        save({"logits": np.ascontiguousarray(np.concatenate(logits))})
    )
    with (draft.folder / METRICS_LOG).open("w", encoding="utf-8") as log:
        # A kill can leave a half-written log in a hidden folder.
        logs = [p for p in job.work_dir.rglob(METRICS_LOG) if not p.parent.name.startswith(".")]
        for path in sorted(logs):
            part = path.parent.relative_to(job.work_dir).as_posix()
            for line in path.read_text("utf-8").splitlines():
                print(json.dumps({"part": part} | json.loads(line)), file=log)
