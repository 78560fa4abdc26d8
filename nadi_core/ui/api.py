"""The HTTP API: `POST /v1/classify`, and Gradio's two endpoints. One batcher answers them all."""

import asyncio
import html
from dataclasses import dataclass
from itertools import islice
from typing import Any

import gradio as gr
from anyio import to_thread
from starlette.requests import Request
from starlette.responses import JSONResponse

from nadi_core.errors import InputError, NadiError
from nadi_core.model.model import Model

ROUTE = "/v1/classify"
ENDPOINTS = ("classify", "classify_batch")
MAX_BATCH_TEXTS = 1_000
# More than this would wait for over a few seconds.
MAX_WAITING_TEXTS = 8_000
MAX_WAITING_CHARACTERS = 4_000_000

Answer = dict[str, Any]


class OverloadError(NadiError):
    """Too many texts are waiting already."""


@dataclass
class _Call:
    texts: list[str]
    spans: bool
    answers: asyncio.Future[list[Answer]]


class Batcher:
    """Calls that come while the model is at work go through it together, for a run's fixed cost."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._waiting: list[_Call] = []
        self._texts = self._characters = 0
        self._draining: asyncio.Task[None] | None = None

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
        call = _Call(texts, spans, asyncio.get_running_loop().create_future())
        self._waiting.append(call)
        self._texts += len(texts)
        self._characters += sum(map(len, texts))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        # The future must outlive a caller who hangs up, as the others of its batch do.
        return await asyncio.shield(call.answers)

    async def _drain(self) -> None:
        while self._waiting:
            # Spans take a second reading, which those who did not ask for them are spared.
            spans = self._waiting[0].spans
            calls = [call for call in self._waiting if call.spans == spans]
            self._waiting = [call for call in self._waiting if call.spans != spans]
            self._texts -= sum(len(call.texts) for call in calls)
            self._characters -= sum(len(text) for call in calls for text in call.texts)
            try:
                answers = iter(await to_thread.run_sync(self._predict, calls))
            except Exception as error:
                for call in calls:
                    call.answers.set_exception(error)
            else:
                for call in calls:
                    call.answers.set_result(list(islice(answers, len(call.texts))))

    def _predict(self, calls: list[_Call]) -> list[Answer]:
        texts = [text for call in calls for text in call.texts]
        ids = [str(number) for call in calls for number in range(1, len(call.texts) + 1)]
        return [one.to_dict() for one in self._model.predict(texts, ids, spans=calls[0].spans)]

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


def add_endpoints(batcher: Batcher) -> None:
    async def classify(text: str) -> dict[str, Any]:
        """Tell which country's Arabic one text is written in."""
        try:
            return await batcher.one(text)
        except NadiError as error:
            raise _for_gradio(error) from None

    async def classify_batch(texts: list[str]) -> list[dict[str, Any]]:
        """One prediction for each of a list of texts, in order."""
        try:
            return await batcher.many(texts)
        except NadiError as error:
            raise _for_gradio(error) from None

    gr.api(classify, api_name="classify", concurrency_limit=None)
    gr.api(classify_batch, api_name="classify_batch", concurrency_limit=None)


def _for_gradio(error: NadiError) -> gr.Error:
    return gr.Error(html.escape(str(error), quote=False), print_exception=False)
