"""Slow work of any kind. Each job has a worker process, and so takes no time from typing."""

import inspect
import logging
import math
import os
import pickle
import tempfile
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from secrets import token_hex
from threading import Event, Lock, RLock, Thread
from typing import Any

from nadi_core.errors import InputError, NadiError
from nadi_core.processes import SPAWN, follow_parent

MAX_UNFINISHED = 16
MAX_KEPT = 500
_STOP_SECONDS = 0.1

# A picklable call without arguments. It is given `progress` if it has such a parameter.
Work = Callable[..., Any]


class AppError(NadiError):
    """A refusal by the app itself. Its one argument is a key of strings/shell.toml."""


@dataclass(eq=False)
class BackgroundJob:
    # A key of the strings. Jobs with one title take turns, so a slow map holds up only maps.
    title: str
    # The upload that the job is about, or None if every page may share it.
    upload: object = None
    id: str = field(default_factory=lambda: token_hex(6))
    # The share that is done, or None while the job waits for its turn.
    share: float | None = None
    result: Any = None
    error: NadiError | None = None
    # The size of the pickled result.
    bytes: int = 0
    stopped: Event = field(default_factory=Event)
    done: Event = field(default_factory=Event)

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

    def get(
        self,
        key: Hashable,
        title: str,
        work: Work,
        upload: object = None,
        then: Callable[[Any], Any] | None = None,
    ) -> BackgroundJob:
        """The job for `key`, started if it is new. `then` turns its result into what is kept."""
        with self._lock:
            if key not in self._jobs:
                if sum(not job.done.is_set() for job in self._jobs.values()) >= MAX_UNFINISHED:
                    raise AppError("busy")
                job = self._jobs[key] = BackgroundJob(title, upload)
                arguments = (job, work, then, self._turns[title])
                Thread(target=self._run, args=arguments, daemon=True).start()
            self._jobs.move_to_end(key)
            return self._jobs[key]

    def find(self, id_: str) -> BackgroundJob | None:
        with self._lock:
            return next((job for job in self._jobs.values() if job.id == id_), None)

    def stop(self, job: BackgroundJob) -> None:
        """End an unfinished job. It stays on record as stopped, so that no view starts it again."""
        with self._lock:
            job.stopped.set()
            self._finish(job, None, AppError("stopped"))

    def forget(self, which: Callable[[BackgroundJob], bool]) -> None:
        """Stop these jobs and drop their results. They start again if they are asked for."""
        with self._lock:
            for key in [key for key, job in self._jobs.items() if which(job)]:
                self.stop(self._jobs.pop(key))

    def _run(
        self, job: BackgroundJob, work: Work, then: Callable[[Any], Any] | None, turn: Lock
    ) -> None:
        try:
            with turn:
                if job.stopped.is_set():
                    return
                job.share = 0.0
                pickled = in_worker(work, job)
            job.bytes = len(pickled)
            result = pickle.loads(pickled)
            if isinstance(result, NadiError):
                raise result
            self._finish(job, then(result) if then else result, None)
        except NadiError as error:
            self._finish(job, None, error)
        except Exception:
            logging.getLogger(__name__).exception("A background job failed.")
            self._finish(job, None, AppError("crashed"))

    def _finish(self, job: BackgroundJob, result: object, error: NadiError | None) -> None:
        with self._lock:
            if job.done.is_set():
                return
            job.result, job.error = result, error
            held = sum(kept.bytes for kept in self._jobs.values() if kept.upload is not None)
            for key, old in list(self._jobs.items()):
                frees = old.bytes if old.upload is not None else 0
                too_much = len(self._jobs) > MAX_KEPT or (frees and held > self._upload_bytes)
                if too_much and old.done.is_set():
                    held -= frees
                    del self._jobs[key]
            job.done.set()


def in_worker(work: Work, job: BackgroundJob) -> bytes:
    """The pickled result of `work`, or its pickled `NadiError`."""
    reader, writer = SPAWN.Pipe(duplex=False)
    # A worker that is killed cannot delete its own temporary files, which may hold tweets.
    with reader, tempfile.TemporaryDirectory(prefix="nadi-", ignore_cleanup_errors=True) as scratch:
        with writer:
            child = SPAWN.Process(target=_worker, args=(work, writer, scratch), daemon=True)
            child.start()
        try:
            while not job.stopped.is_set():
                if reader.poll(_STOP_SECONDS):
                    if (share := reader.recv()) is None:
                        return reader.recv_bytes()
                    job.share = share
            raise AppError("stopped")
        except EOFError:
            raise AppError("crashed") from None
        finally:
            child.kill()
            child.join()


def _worker(work: Work, news: Connection, scratch: str) -> None:
    follow_parent()
    tempfile.tempdir = scratch
    if hasattr(os, "nice"):
        os.nice(4)
    pickled = pickled_outcome(work, lambda share, _stage: news.send(float(share)))
    news.send(None)
    news.send_bytes(pickled)


def pickled_outcome(work: Work, progress: Callable[[float, str], object]) -> bytes:
    try:
        reports = "progress" in inspect.signature(work).parameters
        return pickle.dumps(work(progress=progress) if reports else work(), pickle.HIGHEST_PROTOCOL)
    except NadiError as error:
        return pickle.dumps(error)
