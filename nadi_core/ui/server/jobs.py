"""Slow work of any kind. Each job has a worker process, and so takes no time from typing."""

import logging
import math
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from secrets import token_hex
from threading import Event, RLock, Thread
from typing import Any

from nadi_core.errors import AppError, InputError, NadiError
from nadi_core.support.atomic import scratch_folder
from nadi_core.ui.server.turns import Place, Queue
from nadi_core.ui.server.worker import JobLimits, pickle_call, read_outcome, run_in_worker

# Jobs that are running or waiting: in all, and for one page.
MAX_UNFINISHED = 256
MAX_UNFINISHED_PER_PAGE = 64
MAX_KEPT = 500


@dataclass(eq=False)
class BackgroundJob:
    """One call in a worker, from when it is asked for until its result is forgotten."""

    # A key of the strings. Each title has its own queue, so a slow map holds up only maps.
    title: str
    # The upload that the job is about, or None if every page may share it.
    upload: Hashable = None
    # The page that asked for it first.
    page: Hashable = None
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
    def was_stopped(self) -> bool:
        return isinstance(self.result, AppError) and str(self.result) == "stopped"

    @property
    def worth_retrying(self) -> bool:
        return self.error is not None and not isinstance(self.error, InputError)

    def outcome(self) -> Any:
        """Return the result, or None if there is none yet. A failed job raises its error."""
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
        self._queues: defaultdict[str, Queue] = defaultdict(Queue)
        self._default_limits = JobLimits.for_owner()
        self._lock = RLock()
        # malloc keeps freed memory for the thread that had it. If each job's own thread read its
        # result, the server would grow with every upload, though it holds no more than before.
        self._pickling = ThreadPoolExecutor(1)

    def get(
        self,
        title: str,
        work: Callable[..., Any],
        *arguments: Hashable,
        of: Hashable = None,
        page: Hashable = None,
        limits: JobLimits | None = None,
    ) -> BackgroundJob:
        """Return the job for `work(*arguments)`, and start it if it is new.

        Args:
            title: The kind of job, as a key of the strings.
            work: A function that can be pickled. It is given `progress` if it has that parameter.
            arguments: Its arguments. With `work` and `of`, they identify the job.
            of: The upload that the job is about, if any.
            page: The page that asks, in whose turn the job runs.
            limits: Its cap on memory and time. The default is the owner's.

        Raises:
            AppError: If too many jobs are unfinished.
        """
        key = (of, work, arguments)
        with self._lock:
            if key not in self._jobs:
                pages = [job.page for job in self._jobs.values() if not job.done.is_set()]
                if len(pages) >= MAX_UNFINISHED or pages.count(page) >= MAX_UNFINISHED_PER_PAGE:
                    raise AppError("busy")
                job = self._jobs[key] = BackgroundJob(title, of, page)
                place = self._queues[title].join(page)
                order = (job, place, work, arguments, limits or self._default_limits)
                Thread(target=self._run, args=order, daemon=True).start()
            self._jobs.move_to_end(key)
            return self._jobs[key]

    def about(self, upload: Hashable) -> list[BackgroundJob]:
        """Return the jobs on record that are `of` this upload."""
        with self._lock:
            return [job for job in self._jobs.values() if job.upload is upload]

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
        self,
        job: BackgroundJob,
        place: Place,
        work: Callable[..., Any],
        arguments: tuple[Any, ...],
        limits: JobLimits,
    ) -> None:
        try:
            # A worker that is killed cannot delete its own temporary files, which may hold tweets.
            with self._queues[job.title].turn(place, job.done), scratch_folder() as scratch:
                if job.done.is_set():
                    return
                job.share, path = 0.0, scratch / "outcome"
                call = self._pickling.submit(pickle_call, work, arguments).result()
                run_in_worker(call, path, limits, job.done, partial(setattr, job, "share"))
                job.bytes = path.stat().st_size
                outcome = self._pickling.submit(read_outcome, path, arguments).result()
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
        """Forget the stalest results until the bounds hold, but none about the upload `in_use`."""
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
