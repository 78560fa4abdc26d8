"""Listeners, in lanes of their own so that heavy work never holds up typing."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from inspect import isgeneratorfunction
from threading import BoundedSemaphore
from typing import Any, Literal

import gradio as gr

from nadi_core.errors import NadiError
from nadi_core.ui.i18n import Translator

Lane = Literal["typing", "click", "batch", "heavy"]

QUEUE_SIZE = 200
# Heavy work waits here instead of in the shared queue, where it could crowd out typing.
HEAVY_ADMITTED = 4
_LIMITS: dict[Lane, int | None] = {"typing": 2, "click": 3, "batch": 1, "heavy": None}
_heavy_admitted = BoundedSemaphore(HEAVY_ADMITTED)
_heavy_running = BoundedSemaphore(1)


def lane_options(lane: Lane) -> dict[str, Any]:
    return {"concurrency_id": lane, "concurrency_limit": _LIMITS[lane]}


@contextmanager
def _heavy_turn(t: Translator) -> Iterator[None]:
    if not _heavy_admitted.acquire(blocking=False):
        raise NadiError(t("busy"))
    try:
        with _heavy_running:
            yield
    finally:
        _heavy_admitted.release()


def in_lane(handler: Callable[..., Any], lane: Lane, t: Translator) -> Callable[..., Any]:
    """`handler`, taking its turn if it is heavy, and showing a `NadiError` as a message."""

    @contextmanager
    def turn() -> Iterator[None]:
        try:
            with _heavy_turn(t) if lane == "heavy" else nullcontext():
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
