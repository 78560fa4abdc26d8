"""Spreading tasks over processes, of which this one is the first.

Every process has the whole list of tasks, and takes the next one from a shared counter. So this
process is already at work while the others start, and none waits to be handed a task.
"""

import gc
import pickle
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from multiprocessing import active_children
from typing import Any, TypeVar

from nadi_core.errors import ModelError
from nadi_core.support.processes import SPAWN, follow_parent

Task = TypeVar("Task")
Result = TypeVar("Result")
# A task calls this with each further amount of work that it has done.
Advance = Callable[[float], None]

_REPORT_SECONDS = 0.1
_TASKS_TAKEN, _WORK_DONE = range(2)
# In a worker, the two counters. Shared memory can be handed over only as a process starts.
_worker_counters: Any


def run_tasks(
    work: Callable[[Task, Advance], Result],
    tasks: Sequence[Task],
    processes: int,
    report: Callable[[float], object],
) -> list[Result]:
    """Return `work(task, advance)` for each task, in no fixed order.

    `report` is called in this process with the amount of work that all of them have done so far.
    """
    workers = min(processes, len(tasks)) - 1
    if workers < 1:
        return _run_alone(work, tasks, report)
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    counters, others = SPAWN.Array("d", 2), set(active_children())
    with ProcessPoolExecutor(workers, SPAWN, _start_worker, (counters, gc.get_threshold())) as pool:
        try:
            # The pool would pickle in another thread, while this one already changes the caches.
            order = pickle.dumps((work, tasks))
            futures = [pool.submit(_work_in_worker, order) for _ in range(workers)]
            results = _take_tasks(work, tasks, counters, report)
            while wait(futures, _REPORT_SECONDS).not_done:
                report(counters[_WORK_DONE])
            report(counters[_WORK_DONE])
            return results + [result for future in futures for result in future.result()]
        except BrokenProcessPool as error:
            raise ModelError(
                "A worker stopped, perhaps for lack of memory. Run the command again with fewer "
                "--jobs, and it will skip the files that are finished."
            ) from error
        except BaseException:
            # Leaving the pool would otherwise wait until the workers had done every task.
            for worker in set(active_children()) - others:
                worker.terminate()
            raise


def _run_alone(
    work: Callable[[Task, Advance], Result],
    tasks: Sequence[Task],
    report: Callable[[float], object],
) -> list[Result]:
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done
        report(done := done + amount)

    return [work(task, advance) for task in tasks]


def _take_tasks(
    work: Callable[[Task, Advance], Result],
    tasks: Sequence[Task],
    counters: Any,
    report: Callable[[float], object],
) -> list[Result]:
    def add(counter: int, amount: float) -> float:
        with counters.get_lock():
            counters[counter] += amount
            return float(counters[counter])

    def advance(amount: float) -> None:
        report(add(_WORK_DONE, amount))

    results = []
    while (taken := int(add(_TASKS_TAKEN, 1))) <= len(tasks):
        results.append(work(tasks[taken - 1], advance))
    return results


def _start_worker(counters: Any, gc_threshold: tuple[int, int, int]) -> None:
    global _worker_counters
    _worker_counters = counters
    follow_parent()
    gc.set_threshold(*gc_threshold)


def _work_in_worker(order: bytes) -> list[Any]:
    work, tasks = pickle.loads(order)
    results = _take_tasks(work, tasks, _worker_counters, lambda _done: None)
    # The run waits for this process to exit, and collecting garbage would be most of that time.
    gc.freeze()
    return results
