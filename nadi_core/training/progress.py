"""What a run shows of its progress."""

import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Self

from rich.progress import Progress

from nadi_core.training.distributed import console

_SECONDS_BETWEEN_LINES = 60


class Meter:
    """Progress with the time left: a bar on a terminal, and a line a minute in a log."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._console = console()
        self._bar = Progress(console=self._console, transient=True)
        self._task = self._bar.add_task(f"  {title}", total=1)
        # A resumed run's pace is judged from where it resumed.
        self._done_at_start: float | None = None
        self._start = self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def update(self, done: float) -> None:
        if self._done_at_start is None:
            self._done_at_start = done
            self._bar.reset(self._task, completed=done)  # type: ignore[arg-type]
        if self._console.is_terminal:
            self._bar.update(self._task, completed=done)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._say(f"{done:.0%}", done)

    def report(self, record: Mapping[str, float], epochs: int) -> None:
        self._say(
            f"epoch {record['epoch']} of {epochs}, loss {record['loss']:.3f}, "
            f"dev macro-F1 {100 * record['dev_macro_f1']:.1f}",
            record["epoch"] / epochs,
        )

    def _say(self, news: str, done: float) -> None:
        self._last_line = time.monotonic()
        if self._done_at_start is not None and self._done_at_start < done < 1:
            pace = (self._last_line - self._start) / (done - self._done_at_start)
            news += f", {timedelta(seconds=round(pace * (1 - done)))} left"
        self._console.print(f"  {self._title}: {news}")
