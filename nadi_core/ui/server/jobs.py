"""Slow work of any kind. Each job has a worker process, and so takes no time from typing."""

import inspect
import logging
import math
import os
import pickle
import tempfile
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from ctypes import c_double
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from threading import Event, Lock, RLock, Thread
from typing import IO, Any

from nadi_core.errors import AppError, InputError, NadiError
from nadi_core.support.processes import SPAWN, follow_parent

MAX_UNFINISHED = 16
MAX_KEPT = 500
_STOP_SECONDS = 0.1
_PICKLING_RETRIES = 20
# A worker gets about a tenth of a core that the server wants too.
_NICENESS = 10


@dataclass(eq=False)
class BackgroundJob:
    # A key of the strings. Jobs with one title take turns, so a slow map holds up only maps.
    title: str
    # The upload that the job is about, or None if every page may share it.
    upload: Hashable = None
    id: str = field(default_factory=lambda: token_hex(6))
    # The share that is done, or None while the job waits for its turn.
    share: float | None = None
    # What the work returned, or its `NadiError`.
    result: Any = None
    # The size of the pickled result.
    bytes: int = 0
    done: Event = field(default_factory=Event)

    @property
    def error(self) -> NadiError | None:
        return self.result if isinstance(self.result, NadiError) else None

    @property
    def worth_retrying(self) -> bool:
        return self.error is not None and not isinstance(self.error, InputError)

    def outcome(self) -> Any:
        """The result, or None if there is none yet. A failed job raises its error."""
        if self.error is not None:
            # A copy, since a traceback would keep the caller's text alive for as long as the job.
            raise copy(self.error)
        return self.result


class Jobs:
    """Runs jobs and keeps their results, forgetting first those that were used longest ago.

    The results about uploads stay within `upload_bytes` together.
    """

    def __init__(self, upload_bytes: float = math.inf) -> None:
        self._upload_bytes = upload_bytes
        self._jobs: OrderedDict[Hashable, BackgroundJob] = OrderedDict()
        self._turns: defaultdict[str, Lock] = defaultdict(Lock)
        self._lock = RLock()
        # malloc keeps freed memory for the thread that had it. If each job's own thread read its
        # result, the server would grow with every upload, though it holds no more than before.
        self._pickling = ThreadPoolExecutor(1)

    def get(
        self, title: str, work: Callable[..., Any], *arguments: Hashable, of: Hashable = None
    ) -> BackgroundJob:
        """The job for `work(*arguments)`, started if it is new. It may be `of` an upload.

        `work` is also given `progress` if it has such a parameter.
        """
        key = (of, work, arguments)
        with self._lock:
            if key not in self._jobs:
                if sum(not job.done.is_set() for job in self._jobs.values()) >= MAX_UNFINISHED:
                    raise AppError("busy")
                job = self._jobs[key] = BackgroundJob(title, of)
                order = (job, work, arguments, self._turns[title])
                Thread(target=self._run, args=order, daemon=True).start()
            self._jobs.move_to_end(key)
            return self._jobs[key]

    def find(self, id_: str) -> BackgroundJob | None:
        with self._lock:
            return next((job for job in self._jobs.values() if job.id == id_), None)

    def stop(self, job: BackgroundJob) -> None:
        """End an unfinished job. It stays on record as stopped, so that no view starts it again."""
        self._finish(job, AppError("stopped"))

    def forget(self, which: Callable[[BackgroundJob], bool]) -> None:
        """Stop these jobs and drop their results. They start again if they are asked for."""
        with self._lock:
            forgotten = [self._jobs.pop(key) for key, job in [*self._jobs.items()] if which(job)]
            for job in forgotten:
                self.stop(job)

    def _run(
        self, job: BackgroundJob, work: Callable[..., Any], arguments: tuple[Any, ...], turn: Lock
    ) -> None:
        # A worker that is killed cannot delete its own temporary files, which may hold tweets.
        scratch = tempfile.TemporaryDirectory(prefix="nadi-", ignore_cleanup_errors=True)
        try:
            with scratch, turn:
                if job.done.is_set():
                    return
                job.share, path = 0.0, Path(scratch.name, "outcome")
                in_worker(self._pickling.submit(_pickled, (work, arguments)).result(), path, job)
                job.bytes = path.stat().st_size
                with path.open("rb") as file:
                    outcome = self._pickling.submit(_OutcomeReader(file, arguments).load).result()
        except AppError as error:
            outcome = error.with_traceback(None)
        except Exception:
            logging.getLogger(__name__).exception("A background job failed.")
            outcome = AppError("crashed")
        self._finish(job, outcome)

    def _finish(self, job: BackgroundJob, outcome: object) -> None:
        with self._lock:
            if not job.done.is_set():
                job.result = outcome
                job.done.set()
                self._make_room(job.upload)

    def _make_room(self, in_use: Hashable) -> None:
        sizes: dict[Hashable, int] = {}
        for job in self._jobs.values():
            # An upload takes the place of its job that was used last.
            sizes[job.upload] = sizes.pop(job.upload, 0) + job.bytes
        sizes.pop(None, None)
        excess, stale = sum(sizes.values()) - self._upload_bytes, set()
        for upload, size in sizes.items():
            # Small results, such as a long Batch run's, are not worth making again.
            if excess > 0 and upload != in_use and size > self._upload_bytes / MAX_KEPT:
                excess -= size
                stale.add(upload)
        # All of an upload's jobs go together, since one's arguments keep another's result alive.
        for key, job in [*self._jobs.items()]:
            if job.done.is_set() and (job.upload in stale or len(self._jobs) > MAX_KEPT):
                del self._jobs[key]


def _pickled(call: object) -> bytes:
    # Another thread may meanwhile give a model or a corpus a cached property, which fails the walk.
    for _ in range(_PICKLING_RETRIES):
        with suppress(RuntimeError):
            return pickle.dumps(call)
    return pickle.dumps(call)


def in_worker(call: bytes, path: Path, job: BackgroundJob) -> None:
    """`write_outcome` in a new process, which is killed if the job is stopped."""
    share = SPAWN.RawValue(c_double)
    child = SPAWN.Process(target=_worker, args=(call, path, share), daemon=True)
    child.start()
    while child.exitcode is None and not job.done.is_set():
        child.join(_STOP_SECONDS)
        job.share = share.value
    child.kill()
    child.join()
    if child.exitcode:
        raise AppError("crashed")


def _worker(call: bytes, path: Path, share: c_double) -> None:
    follow_parent()
    tempfile.tempdir = str(path.parent)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    write_outcome(call, path, lambda done, _stage: setattr(share, "value", done))
    # The page would otherwise wait for Python to take its libraries apart.
    os._exit(0)


def write_outcome(call: bytes, path: Path, progress: Callable[[float, str], object]) -> None:
    """Make a pickled call, and pickle its result or its `NadiError`."""
    work, arguments = pickle.loads(call)
    reports = {"progress": progress} if "progress" in inspect.signature(work).parameters else {}
    try:
        outcome = work(*arguments, **reports)
    except NadiError as error:
        outcome = error
    with path.open("wb") as file:
        _OutcomeWriter(file, arguments).dump(outcome)


class _OutcomeWriter(pickle.Pickler):
    """An argument within a result is written as its position. So the server gets no second copy
    of a corpus or a model, but its own."""

    def __init__(self, file: IO[bytes], arguments: tuple[Any, ...]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._positions = {id(argument): position for position, argument in enumerate(arguments)}

    def persistent_id(self, part: object) -> int | None:
        return self._positions.get(id(part))


class _OutcomeReader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], arguments: tuple[Any, ...]) -> None:
        super().__init__(file)
        self._arguments = arguments

    def persistent_load(self, position: int) -> object:
        return self._arguments[position]
