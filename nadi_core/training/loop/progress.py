"""Showing the progress of a run."""

import time
from collections.abc import Mapping
from datetime import timedelta

from rich.markup import escape
from rich.progress import Progress

from nadi_core.training.distributed import console

_SECONDS_BETWEEN_LINES = 60


class ProgressBar(Progress):
    """Progress with the time left: a bar on a terminal, and a line a minute in a log."""

    def __init__(self, title: str) -> None:
        hidden = not console().is_terminal
        super().__init__(
            console=console(), transient=True, disable=hidden, speed_estimate_period=3600
        )
        self._title, self._last_line = title, time.monotonic()
        self._task = self.add_task(f"  {escape(title)}", total=1)

    def move_to(self, done: float) -> None:
        self.update(self._task, completed=done)
        if self.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._say(f"{done:.0%}")

    def report(self, record: Mapping[str, float], epochs: int) -> None:
        self.update(self._task, completed=record["epoch"] / epochs)
        self._say(
            f"epoch {record['epoch']} of {epochs}, loss {record['loss']:.3f}, "
            f"dev macro-F1 {100 * record['dev_macro_f1']:.1f}"
        )

    def _say(self, news: str) -> None:
        self._last_line, left = time.monotonic(), self.tasks[0].time_remaining
        forecast = f", {timedelta(seconds=left)} left" if left else ""
        self.console.print(f"  {self._title}: {news}{forecast}")
