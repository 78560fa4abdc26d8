"""Listeners, in lanes of their own so that heavy work never holds up typing."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from inspect import isgeneratorfunction
from threading import BoundedSemaphore, Lock
from typing import Any, Literal

import gradio as gr

from nadi_core.errors import NadiError
from nadi_core.ui.i18n import Translator

Lane = Literal["typing", "click", "heavy", "file", "list"]

QUEUE_SIZE = 200


class Turnstile:
    """Runs one call at a time, lets a few wait, and tells the rest that the server is busy."""

    def __init__(self, places: int) -> None:
        self._places = BoundedSemaphore(places)
        self._running = Lock()

    @contextmanager
    def turn(self, t: Translator) -> Iterator[None]:
        if not self._places.acquire(blocking=False):
            raise NadiError(t("busy"))
        try:
            with self._running:
                yield
        finally:
            self._places.release()


_AT_ONCE: dict[Lane, int] = {"typing": 2, "click": 3}
# Slow calls wait here and not in the shared queue, where they could crowd out typing.
_TURNSTILES: dict[Lane, Turnstile] = {
    "heavy": Turnstile(4),
    "file": Turnstile(4),
    "list": Turnstile(8),
}


def lane_options(lane: Lane) -> dict[str, Any]:
    return {"concurrency_id": lane, "concurrency_limit": _AT_ONCE.get(lane)}


def in_lane(handler: Callable[..., Any], lane: Lane, t: Translator) -> Callable[..., Any]:
    """`handler`, taking its turn if it is slow, and showing a `NadiError` as a message."""

    @contextmanager
    def turn() -> Iterator[None]:
        try:
            with _TURNSTILES[lane].turn(t) if lane in _TURNSTILES else nullcontext():
                yield
        except NadiError as error:
            # Gradio shows the message as HTML, and it may quote a visitor's file.
            message = html.escape(str(error), quote=False)
            raise gr.Error(message, title=t("failed"), print_exception=False) from None

    @wraps(handler)
    def once(*arguments: Any) -> Any:
        with turn():
            return handler(*arguments)

    @wraps(handler)
    def streaming(*arguments: Any) -> Iterator[Any]:
        with turn():
            yield from handler(*arguments)

    return streaming if isgeneratorfunction(handler) else once
