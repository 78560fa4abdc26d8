"""The HTTP API: `POST /v1/classify`, and Gradio's two endpoints."""

import asyncio
import html
from collections.abc import Awaitable
from itertools import chain, islice
from typing import Any, TypeVar

import gradio as gr
from starlette.requests import Request
from starlette.responses import JSONResponse

from nadi_core.corpus import row_numbers
from nadi_core.errors import InputError, NadiError
from nadi_core.model.model import Model
from nadi_core.ui.server.batcher import Batcher

ROUTE = "/v1/classify"
ENDPOINTS = ("classify", "classify_batch")
MAX_BATCH_TEXTS = 1_000
# More than this would wait for over a few seconds.
MAX_WAITING_TEXTS = 8_000
MAX_WAITING_CHARACTERS = 4_000_000

Answer = dict[str, Any]
T = TypeVar("T")


class OverloadError(NadiError):
    """Too many texts are waiting already."""


class Api:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._batcher: Batcher[list[str], list[Answer]] = Batcher(self._predict)
        self._texts = self._characters = 0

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
        if self._texts >= MAX_WAITING_TEXTS or self._characters >= MAX_WAITING_CHARACTERS:
            raise OverloadError("The server is busy. Try again in a moment.")
        characters = sum(map(len, texts))
        self._texts, self._characters = self._texts + len(texts), self._characters + characters
        try:
            return await asyncio.wrap_future(self._batcher.submit(texts, spans))
        finally:
            self._texts, self._characters = self._texts - len(texts), self._characters - characters

    def _predict(self, calls: list[list[str]], spans: bool) -> list[list[Answer]]:
        ids = [id_ for texts in calls for id_ in row_numbers(len(texts))]
        answers = iter(self._model.predict(chain.from_iterable(calls), ids, spans=spans))
        return [[answer.to_dict() for answer in islice(answers, len(texts))] for texts in calls]

    async def respond(self, request: Request) -> JSONResponse:
        """`POST /v1/classify`. The guard has checked the sign-in, and that the body is JSON."""
        try:
            body = await request.json()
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


def add_endpoints(api: Api) -> None:
    async def classify(text: str) -> dict[str, Any]:
        """Tell which country's Arabic one text is written in."""
        return await _for_gradio(api.one(text))

    async def classify_batch(texts: list[str]) -> list[dict[str, Any]]:
        """One prediction for each of a list of texts, in order."""
        return await _for_gradio(api.many(texts))

    for endpoint in (classify, classify_batch):
        gr.api(endpoint, concurrency_limit=None)  # type: ignore[attr-defined]


async def _for_gradio(answer: Awaitable[T]) -> T:
    try:
        return await answer
    except NadiError as error:
        raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from None
