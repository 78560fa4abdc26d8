"""Calls that come at once share a run of the model, whose cost is mostly fixed."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """`run(items, *options)` gives a result for each item. Items with equal options go together.

    Nothing waits for a batch to fill: a batch is whatever came while the last one ran.
    """

    def __init__(self, run: Callable[..., Sequence[Result]]) -> None:
        self._run = run
        self._thread = ThreadPoolExecutor(1)
        self._waiting: dict[tuple[Any, ...], list[tuple[Item, Future[Result]]]] = {}
        self._lock = Lock()

    def submit(self, item: Item, *options: Hashable) -> Future[Result]:
        future: Future[Result] = Future()
        # A caller who hangs up can then not cancel it under the others of its batch.
        future.set_running_or_notify_cancel()
        with self._lock:
            if options not in self._waiting:
                self._thread.submit(self._run_batch, options)
            self._waiting.setdefault(options, []).append((item, future))
        return future

    def _run_batch(self, options: tuple[Any, ...]) -> None:
        with self._lock:
            batch = self._waiting.pop(options)
        try:
            results = self._run([item for item, _ in batch], *options)
        except Exception as error:
            for _, future in batch:
                future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
