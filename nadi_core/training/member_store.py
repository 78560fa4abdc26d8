"""A folder of trained members and their dev scores, so that no member is trained twice."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors.numpy import load_file, save

from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member, member_logits
from nadi_core.members.kinds import TWEETS_FILE, known_kind, member_class
from nadi_core.model.storage import sha256_of
from nadi_core.support.arrays import Floats
from nadi_core.support.atomic import atomic_path
from nadi_core.text.batches import Batch, batches
from nadi_core.training.distributed import console, is_main, only_in_main, wait_for_all
from nadi_core.training.job import METRICS_LOG, Job, Plan, fit_member, read_settings

_DEV_SCORES_FILE = "dev.safetensors"
# Release 0.2.0 named a member's folder after a digest of its trainer's code. Version 1 of each kind
# keeps that digest as its name, so that the release's checkpoints and members are still found.
_NAMES_OF_VERSION_1 = {
    "linear": "5fce7aee218b",
    "bayes": "eef73d1ece7c",
    "cnn": "0c281214fc11",
    "encoder": "10d0a7754122",
    "generative": "10d0a7754122",
    "context": "10d0a7754122",
    "one-vs-rest": "5d52af504c3f",
}


@dataclass(frozen=True, eq=False)
class FinishedMember:
    """A trained member on disk. It can join a model and be saved with it without being loaded."""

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
        """The member's scores on its plan's dev set, of shape (dev rows, labels)."""
        return load_file(self.folder / _DEV_SCORES_FILE)["logits"]

    @property
    def holds_tweets(self) -> bool:
        """Whether the member's files include some of its training tweets."""
        return any(self.folder.rglob(TWEETS_FILE))

    @property
    def metrics(self) -> str:
        """A line of JSON for each epoch of each stage. It is empty for a member without epochs."""
        return (self.folder / METRICS_LOG).read_text("utf-8")


class MemberStore:
    """Keeps each member in a folder that is named after everything that decides its weights.

    The name is `KIND-REQUEST-ORIGIN`. REQUEST is a digest of the settings, the data and the seed.
    ORIGIN is a digest of the kind's version and of the files of a local base model.

    With `stop_after_epoch`, members are trained only that far. Their checkpoints are kept, so a
    second store on the same folder resumes them.
    """

    def __init__(self, folder: Path, stop_after_epoch: int | None = None) -> None:
        self.folder = folder
        self._stop_after_epoch = stop_after_epoch
        self._requested: set[Path] = set()

    def get(self, kind: str, settings: Mapping[str, Any], plan: Plan, seed: int) -> FinishedMember:
        """Return the member, after training it or resuming its training if that is needed."""
        home, stop = self._home(kind, settings, plan, seed), self._stop_after_epoch
        self._requested.add(home)
        result = home / ("finished" if stop is None else f"after-epoch-{stop}")
        job = Job(
            plan.stages,
            plan.dev,
            plan.labels,
            corpora=plan.corpora,
            work_dir=home / "training",
            seed=seed,
            stop_after_epoch=stop,
            shared_member=lambda kind, settings: self.get(kind, settings, plan, seed).open(),
        )
        with only_in_main(_locked(home)):
            wait_for_all()
            if not result.exists():
                member = fit_member(kind, settings, job)
                wait_for_all()
                if is_main():
                    with atomic_path(result) as draft:
                        _write(member, job, FinishedMember(kind, plan.labels, draft))
                    if stop is None:
                        shutil.rmtree(job.work_dir)
            wait_for_all()
        return FinishedMember(kind, plan.labels, result)

    def discard(self) -> None:
        """Delete the members that were asked for, and the folder if nothing else is in it."""
        for home in self._requested:
            shutil.rmtree(home)
        if not any(self.folder.iterdir()):
            self.folder.rmdir()

    def _home(self, kind: str, settings: Mapping[str, Any], plan: Plan, seed: int) -> Path:
        complete = read_settings(kind, settings)
        # A setting such as `accumulation` changes only how the work is done, and is left out.
        deciding = {f.name: getattr(complete, f.name) for f in fields(complete) if f.compare}
        data = [corpus.fingerprint for corpus in (*plan.stages, *plan.corpora, plan.dev)]
        request = f"{kind}-{_digest([deciding, data, plan.labels.codes, seed])}"
        home = self.folder / f"{request}-{_digest(_origin(kind, complete))}"
        if not home.exists() and any(self.folder.glob(f"{request}-*")):
            console().print(
                "  The base model or nadi's way of training has changed, so this starts afresh."
            )
        return home


def _digest(state: object) -> str:
    return hashlib.sha256(json.dumps(state, sort_keys=True, default=repr).encode()).hexdigest()[:12]


def _origin(kind: str, settings: Any) -> list[object]:
    """Return the kind's version, the digests of a local base model, and those of a wrapped kind."""
    version = known_kind(kind).version
    origin: list[object] = [_NAMES_OF_VERSION_1.get(kind, 1) if version == 1 else version]
    if hasattr(settings, "model") and (folder := Path(settings.model).expanduser()).is_dir():
        files = (path for path in folder.glob("[!.]*") if path.is_file())
        origin.append({path.name: sha256_of(path) for path in files})
    if hasattr(settings, "kind"):
        origin += _origin(settings.kind, read_settings(settings.kind, settings.settings))
    return origin


@contextmanager
def _locked(home: Path) -> Iterator[None]:
    """Keep other runs away from one member, and wait if another has it."""
    home.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home / "lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        console().print(f"Waiting for another run that is training {home}.")
        held = lock.acquire()
    with held:
        yield


def _write(member: Member, job: Job, draft: FinishedMember) -> None:
    """Write a member, its dev scores and the logs of its training into `draft.folder`."""
    (draft.folder / "member").mkdir(parents=True)
    member.save(draft.folder / "member")
    # Saving may quantise, and calibration has to fit the weights that are served.
    served = draft.open()
    logits = [member_logits(served, batch, job.labels) for batch in batches(job.dev.texts)]
    (draft.folder / _DEV_SCORES_FILE).write_bytes(
        save({"logits": np.ascontiguousarray(np.concatenate(logits))})
    )
    with (draft.folder / METRICS_LOG).open("w", encoding="utf-8") as log:
        for path in sorted(job.work_dir.rglob(METRICS_LOG)):
            part = path.parent.relative_to(job.work_dir).as_posix()
            for line in path.read_text("utf-8").splitlines():
                print(json.dumps({"part": part} | json.loads(line)), file=log)
