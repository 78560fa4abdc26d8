"""Dynamic batching: calls that come at once share one run of a model with a high fixed cost."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Condition
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_LONGEST_WAIT_SECONDS = 0.04


class DynamicBatcher(Generic[Item, Result]):
    """`run(items, *options)` gives a result for each item. Items with equal options go together.

    A batch waits a moment for as many calls as were under way when the last one ended. A crowd
    would otherwise split into small batches that take turns. A lone caller never waits.
    """

    def __init__(self, run: Callable[..., Sequence[Result]]) -> None:
        self._run = run
        self._thread = ThreadPoolExecutor(1)
        self._waiting: dict[tuple[Any, ...], list[tuple[Item, Future[Result]]]] = {}
        self._arrival = Condition()
        self._crowd = 0

    def submit(self, item: Item, *options: Hashable) -> Future[Result]:
        future: Future[Result] = Future()
        # A caller who hangs up can then not cancel it under the others of its batch.
        future.set_running_or_notify_cancel()
        with self._arrival:
            if options not in self._waiting:
                self._thread.submit(self._run_batch, options)
            self._waiting.setdefault(options, []).append((item, future))
            if self._batch_is_full():
                self._arrival.notify()
        return future

    def _batch_is_full(self) -> bool:
        return sum(map(len, self._waiting.values())) >= self._crowd

    def _run_batch(self, options: tuple[Any, ...]) -> None:
        with self._arrival:
            self._arrival.wait_for(self._batch_is_full, _LONGEST_WAIT_SECONDS)
            batch = self._waiting.pop(options)
        try:
            results = self._run([item for item, _ in batch], *options)
        except Exception as error:
            for _, future in batch:
                future.set_exception(error)
        else:
            with self._arrival:
                self._crowd = len(batch) + sum(map(len, self._waiting.values()))
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
