"""The HTTP API: `POST /v1/classify`, and Gradio's two endpoints."""

import asyncio
import html
import json
import timeit
from collections.abc import Awaitable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import gradio as gr
from starlette.requests import Request
from starlette.responses import JSONResponse

from nadi_core.errors import InputError, NadiError
from nadi_core.model.model import Model
from nadi_core.text.gate import TOO_LONG
from nadi_core.text.normalising import MAX_TEXT_LENGTH
from nadi_core.ui.server.bodies import BUSY
from nadi_core.ui.server.dynamic_batching import DynamicBatcher

ROUTE = "/v1/classify"
ENDPOINTS = ("classify", "classify_batch")
MAX_BATCH_TEXTS = 1_000
# More than this would wait for over a few seconds.
MAX_WAITING_TEXTS = 10_000
MAX_WAITING_CHARACTERS = 5_000_000
# Long calls leave the rest of the room to short ones.
_LONG_CALLS_SHARE = 0.8
_SHORT_TEXTS, _SHORT_CHARACTERS = 8, 2_000
_SLICE_TEXTS, _SLICE_CHARACTERS = 250, 50_000
# A model this quick runs on the event loop: handing a call to a thread would cost as much.
_QUICK_SECONDS = 0.001
_WARM_UP_TEXT = "شلونك اليوم شخبارك"

Answer = dict[str, Any]
T = TypeVar("T")


class OverloadError(NadiError):
    """Too many texts are waiting already."""


class Api:
    """Answers calls to classify. Short calls never wait for long ones.

    Making it runs the model, so that nothing is left to load or compile at the first call.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._predict([[_WARM_UP_TEXT]], spans=True)
        times = timeit.repeat(lambda: self._predict([[_WARM_UP_TEXT]], False), number=1, repeat=5)
        self._is_quick = min(times) < _QUICK_SECONDS
        self._short_calls: DynamicBatcher[list[str], list[Answer]] = DynamicBatcher(self._predict)
        self._gathering: dict[bool, list[tuple[list[str], asyncio.Future[list[Answer]]]]] = {}
        self._long_calls = ThreadPoolExecutor(1)
        self._waiting_texts = self._waiting_characters = 0

    async def one(self, text: object, spans: bool = False) -> Answer:
        if not isinstance(text, str):
            raise InputError("/classify takes one string.")
        return (await self.many([text], spans))[0]

    async def many(self, texts: object, spans: bool = False) -> list[Answer]:
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise InputError("/classify_batch takes a list of strings.")
        if len(texts) > MAX_BATCH_TEXTS:
            raise InputError(
                f"There are {len(texts):,} texts, and the limit is {MAX_BATCH_TEXTS:,} a call."
            )
        characters = sum(map(len, texts))
        if len(texts) > _SHORT_TEXTS or characters > _SHORT_CHARACTERS:
            with self._counted(len(texts), characters, share=_LONG_CALLS_SHARE):
                return await self._in_slices(texts, spans)
        if self._is_quick:
            return await self._on_the_loop(texts, spans)
        with self._counted(len(texts), characters, share=1):
            return await asyncio.wrap_future(self._short_calls.submit(texts, spans))

    def _on_the_loop(self, texts: list[str], spans: bool) -> Awaitable[list[Answer]]:
        """Answer this call with the others that the event loop has ready, and wait for no more.

        Most of a quick model's time for one text is fixed, so ten cost little more than one.
        """
        loop = asyncio.get_running_loop()
        if spans not in self._gathering:
            loop.call_soon(self._answer_gathered, spans)
        self._gathering.setdefault(spans, []).append((texts, future := loop.create_future()))
        # A caller who hangs up must not cancel the future under the others.
        return asyncio.shield(future)

    def _answer_gathered(self, spans: bool) -> None:
        calls, futures = zip(*self._gathering.pop(spans), strict=True)
        try:
            answers = self._predict(list(calls), spans)
        except Exception as error:
            for future in futures:
                future.set_exception(error)
        else:
            for future, own in zip(futures, answers, strict=True):
                future.set_result(own)

    @contextmanager
    def _counted(self, texts: int, characters: int, share: float) -> Iterator[None]:
        """Count a call as waiting, or refuse it if that `share` of the room is taken."""
        if (
            self._waiting_texts >= share * MAX_WAITING_TEXTS
            or self._waiting_characters >= share * MAX_WAITING_CHARACTERS
        ):
            raise OverloadError(BUSY)
        self._waiting_texts += texts
        self._waiting_characters += characters
        try:
            yield
        finally:
            self._waiting_texts -= texts
            self._waiting_characters -= characters

    async def _in_slices(self, texts: list[str], spans: bool) -> list[Answer]:
        """Each slice goes to the back of the line, so long calls take turns with one another."""
        answers: list[Answer] = []
        for part in _slices(texts):
            turn = self._long_calls.submit(self._predict, [part], spans, len(answers) + 1)
            answers += (await asyncio.wrap_future(turn))[0]
        return answers

    def _predict(self, calls: list[list[str]], spans: bool, first: int = 1) -> list[list[Answer]]:
        """Run the model once for several calls. Each call's rows are numbered from `first`."""
        texts = [text for call in calls for text in call]
        ids = [str(first + row) for call in calls for row in range(len(call))]
        readable = ["" if len(text) > MAX_TEXT_LENGTH else text for text in texts]
        predictions = self._model.predict(readable, ids, spans=spans)
        answers = (
            prediction.to_dict() | ({"reason": TOO_LONG} if len(text) > MAX_TEXT_LENGTH else {})
            for text, prediction in zip(texts, predictions, strict=True)
        )
        return [list(islice(answers, len(call))) for call in calls]

    async def respond(self, request: Request) -> JSONResponse:
        """Answer `POST /v1/classify`. The guard has checked the sign-in and the body's size."""
        try:
            body = _parse_json(await request.body())
            spans = body.pop("spans", False) if isinstance(body, dict) else False
            match body:
                case _ if not isinstance(spans, bool):
                    raise InputError('"spans" is true or false.')
                case {"text": str(text), **rest} if not rest:
                    return JSONResponse(await self.one(text, spans))
                case {"texts": [*texts], **rest} if not rest and set(map(type, texts)) <= {str}:
                    return JSONResponse(await self.many(texts, spans))
                case dict() if unknown := sorted(body.keys() - {"text", "texts"}):
                    raise InputError(f"There is no field {unknown[0]!a}.")
            raise InputError('Send {"text": "…"} or {"texts": ["…", "…"]}.')
        except OverloadError as error:
            return JSONResponse({"error": str(error)}, 429, {"Retry-After": "1"})
        except InputError as error:
            return JSONResponse({"error": str(error)}, 400)


def _parse_json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise InputError("The request is not JSON.") from None


def _slices(texts: list[str]) -> Iterator[list[str]]:
    start = characters = 0
    for end, text in enumerate(texts, start=1):
        characters += len(text)
        if end - start == _SLICE_TEXTS or characters >= _SLICE_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, characters = end, 0


def add_endpoints(api: Api) -> None:
    """Give the Gradio app that is being built its `/classify` and `/classify_batch`."""

    async def classify(text: str) -> dict[str, Any]:
        """Tell which country's Arabic one text is written in."""
        return await _with_gradio_errors(api.one(text))

    async def classify_batch(texts: list[str]) -> list[dict[str, Any]]:
        """One prediction for each of a list of texts, in order."""
        return await _with_gradio_errors(api.many(texts))

    for endpoint in (classify, classify_batch):
        gr.api(endpoint, concurrency_limit=None)  # type: ignore[attr-defined]


async def _with_gradio_errors(answer: Awaitable[T]) -> T:
    try:
        return await answer
    except NadiError as error:
        raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from None
