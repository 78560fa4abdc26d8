"""What every request must pass: the limits, the API's sign-in, and a list of Gradio's routes.

The other routes would let a visitor have the server fetch an address or keep a file.
"""

import asyncio
import json
import re
from base64 import b64encode
from functools import partial
from pathlib import Path
from secrets import compare_digest
from typing import Any

from starlette.datastructures import URL, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nadi_core.reports.i18n import LANGUAGES, Translator
from nadi_core.reports.markup import render
from nadi_core.support.limits import UPLOAD
from nadi_core.ui.server.access import Audience, is_loopback
from nadi_core.ui.server.api import ENDPOINTS, ROUTE
from nadi_core.ui.server.gradio_internals import is_signed_in
from nadi_core.ui.server.visitors import Visitors

MAX_REQUEST_BYTES = 4_000_000

_API = "/gradio_api/"
_USED = re.compile(
    rf"call/(v2/)?({'|'.join(ENDPOINTS)})(/\w*)?|(queue|heartbeat)/[\w-]+|(info|reset)/?"
    r"|component_server/?|upload|upload_progress|cancel|startup-events|app_id|login_check|openapi\.json"
)
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
# The browser itself then refuses any request to another site.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
_FORM_BYTES = 10_000
# A visitor on a faster line would have the server parse their file, and leave typists waiting.
_UPLOAD_BYTES_A_SECOND = 20_000_000
_LANGUAGES = [Translator(language) for language in LANGUAGES]


class Guard:
    """ASGI middleware. The only files that it serves are in the visitors' own folders."""

    def __init__(
        self, app: ASGIApp, audience: Audience, visitors: Visitors, auth: tuple[str, str] | None
    ) -> None:
        self._app = app
        self._audience = audience
        self._visitors = visitors
        self._basic = auth and b"Basic " + b64encode(":".join(auth).encode())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        app = self._app
        if scope["type"] == "http":
            request = Request(scope, receive)
            try:
                receive = await self._admit(request)
            except HTTPException as refusal:
                app = _refusal(request, refusal.detail, refusal.status_code)
            else:
                framed = request.headers.get("sec-fetch-dest") == "iframe"
                if framed and not await is_signed_in(request):
                    # Safari keeps no cookie for a framed page, so signing in there would loop.
                    app = HTMLResponse(render("framed.html", Translator(), languages=_LANGUAGES))
        return await app(scope, receive, send_with_policy)

    async def _admit(self, request: Request) -> Receive:
        if self._audience.owner and _from_afar(request):
            raise HTTPException(
                403, "This nadi serves its own machine. To serve others, start it with --public."
            )
        if request.scope["path"] == ROUTE and request.method == "POST":
            given = request.headers.get("authorization", "").encode("latin-1")
            knows = self._basic is not None and compare_digest(given, self._basic)
            if not knows and not await is_signed_in(request):
                raise HTTPException(401, "This app has a password: send it as Basic authorization.")
            return await _checked_body(request, ROUTE)
        _, in_api, route = request.scope["path"].partition(_API)
        if route.startswith("file="):
            path = route.removeprefix("file=")
            if "\0" in path or not self._visitors.holds(Path(path)):
                raise HTTPException(403, "That file is not served.")
        elif in_api and not _USED.fullmatch(route):
            raise HTTPException(404, "Not found.")
        if route == "upload":
            self._admit_upload(int(request.headers.get("content-length", 0)))
            return request.receive if self._audience.owner else partial(_paced, request.receive)
        if request.method == "POST" and in_api:
            return await _checked_body(request, route)
        return request.receive

    def _admit_upload(self, size: int) -> None:
        if size > UPLOAD.bytes + _FORM_BYTES:
            raise HTTPException(413, f"The limit for an upload is {UPLOAD.bytes:,} bytes.")
        if not self._visitors.has_room_for(size):
            raise HTTPException(503, "The server is busy. Try again in a moment.")


async def _paced(receive: Receive) -> Message:
    message = await receive()
    await asyncio.sleep(len(message.get("body", b"")) / _UPLOAD_BYTES_A_SECOND)
    return message


def _refusal(request: Request, message: str, status: int) -> Response:
    if request.scope["path"] != ROUTE:
        return PlainTextResponse(message, status)
    challenge = {"WWW-Authenticate": 'Basic realm="nadi"'} if status == 401 else None
    return JSONResponse({"error": message}, status, challenge)


def _from_afar(request: Request) -> bool:
    """Whether a tunnel, a proxy, another site, or its name for this machine brought the request."""
    proxied = any(header in request.headers for header in _PROXY_HEADERS)
    origin = URL(request.headers.get("origin", "//localhost"))
    return proxied or not all(is_loopback(url.hostname or "") for url in (request.url, origin))


async def _checked_body(request: Request, route: str) -> Receive:
    """Read a call's body, and return a `receive` that gives it again."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise HTTPException(413, f"The limit for a request is {MAX_REQUEST_BYTES:,} bytes.")
    try:
        call = json.loads(body, object_hook=_refuse_file)
    except (ValueError, RecursionError):
        raise HTTPException(400, "The request is not JSON.") from None
    # Gradio would drop a second argument without a word.
    data = call.get("data") if isinstance(call, dict) else None
    has_one = isinstance(data, list) and len(data) == 1
    if route.strip("/").removeprefix("call/") in ENDPOINTS and not has_one:
        raise HTTPException(400, 'Send one argument, as {"data": [ARGUMENT]}.')
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


def _refuse_file(fields: dict[str, Any]) -> dict[str, Any]:
    # Gradio takes any object with a path for a file, and fetches it if the path is an address.
    if "path" in fields and "meta" in fields:
        raise HTTPException(400, "This app takes no file or address as an argument.")
    return fields
