"""Whose job runs next. Pages take turns, so that no page can keep the others waiting."""

import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Condition, Event

# Once a job has run this long, another page's job may start beside it.
LONG_JOB_SECONDS = 10.0
_MAX_AT_ONCE = 2
_LOOK_AGAIN_SECONDS = 0.5


@dataclass(eq=False)
class Place:
    """A job's place in a `Queue`."""

    page: Hashable
    started: float | None = None


class Queue:
    """The line for one kind of job. A page that has had its turn goes to the back."""

    def __init__(self) -> None:
        self._places: list[Place] = []
        self._changed = Condition()

    def join(self, page: Hashable) -> Place:
        """Take the last place in the line. It must then be passed to `turn`."""
        with self._changed:
            self._places.append(Place(page))
            return self._places[-1]

    @contextmanager
    def turn(self, place: Place, stopped: Event) -> Iterator[None]:
        """Wait until it is this place's turn, or until `stopped` is set, and leave afterwards."""
        with self._changed:
            while self._next() is not place and not stopped.is_set():
                self._changed.wait(_LOOK_AGAIN_SECONDS)
            place.started = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                self._places.remove(place)
                self._places.sort(key=lambda other: other.page == place.page)
                self._changed.notify_all()

    def _next(self) -> Place | None:
        started = {place.page: place.started for place in self._places if place.started}
        all_long = all(time.monotonic() - when >= LONG_JOB_SECONDS for when in started.values())
        if len(started) >= _MAX_AT_ONCE or not all_long:
            return None
        return next((place for place in self._places if place.page not in started), None)
