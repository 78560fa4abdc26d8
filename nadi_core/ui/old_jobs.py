"""Slow work, done once and in the background, with progress that every page shows."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Event, Lock, RLock, Thread
from typing import TypeVar
from weakref import WeakKeyDictionary

from nadi_core.corpus import Corpus
from nadi_core.data.download import Progress, no_progress
from nadi_core.errors import NadiError

T = TypeVar("T")

MAX_JOBS = 16
# Work that proves to be this quick, such as reading a cache, shows no progress at all.
_PATIENCE_SECONDS = 0.05
# A failure is told for this long, and then the work is tried again.
_RETRY_SECONDS = 30


@dataclass(eq=False)
class Job:
    # A key of strings/shell.toml. Everyone sees it, so it names no corpus or file.
    title: str
    share: float = 0.0
    error: str | None = None
    done: Event = field(default_factory=Event)
    ended: float = math.inf

    @property
    def worth_retrying(self) -> bool:
        return self.error is not None and time.monotonic() - self.ended > _RETRY_SECONDS


class Jobs:
    """Jobs with the same title take turns, so that a slow map holds up only other maps."""

    def __init__(self) -> None:
        self.finished = 0
        self.active: tuple[Job, ...] = ()
        self._by_corpus: WeakKeyDictionary[Corpus, dict[Hashable, Job]] = WeakKeyDictionary()
        self._turns: defaultdict[str, Lock] = defaultdict(Lock)
        self._lock = RLock()

    def result(
        self, corpus: Corpus, key: Hashable, title: str, work: Callable[[Progress], T]
    ) -> T | None:
        """What `work` gives for `corpus`, or None while it is being done for the first time.

        `work` must keep its own result, as the workspace's methods do: later calls run it again.
        """
        with self._lock:
            jobs = self._by_corpus.setdefault(corpus, {})
            first = key not in jobs or jobs[key].worth_retrying
            job = jobs[key] = self.start(title, work) if first else jobs[key]
        if not job.done.wait(_PATIENCE_SECONDS if first else 0):
            return None
        if job.error is not None:
            raise NadiError(job.error)
        return work(no_progress)

    def start(self, title: str, work: Callable[[Progress], object]) -> Job:
        with self._lock:
            if len(self.active) >= MAX_JOBS:
                raise NadiError("The server is busy. Try again in a moment.")
            job = Job(title)
            self.active += (job,)
            Thread(target=self._run, args=(job, work, self._turns[title]), daemon=True).start()
        return job

    def _run(self, job: Job, work: Callable[[Progress], object], turn: Lock) -> None:
        try:
            with turn:
                work(lambda share, _stage: setattr(job, "share", share))
        except NadiError as error:
            job.error = str(error)
        except Exception:
            logging.getLogger(__name__).exception("A background job failed.")
            job.error = "This could not be prepared. The server's log says why."
        job.ended = time.monotonic()
        job.done.set()
        with self._lock:
            self.active = tuple(other for other in self.active if other is not job)
            self.finished += 1
