"""Closes the parts of Gradio's server that this app has no use for.

Left open, they would let a visitor have the server fetch an address or keep a file.
"""

import json
import re
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nadi_core.ui.access import Audience, is_loopback

MAX_REQUEST_BYTES = 4_000_000

_API = "/gradio_api/"
_USED = re.compile(
    r"(queue|call|heartbeat)/.+|(info|reset)/?|upload|upload_progress|cancel"
    r"|startup-events|app_id|login_check|openapi\.json"
)
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class _RefusalError(Exception):
    """Its arguments are a message and an HTTP status."""


class Guard:
    """ASGI middleware. `downloads` is the one folder whose files are served."""

    def __init__(self, app: ASGIApp, audience: Audience, downloads: Path) -> None:
        self._app = app
        self._audience = audience
        self._downloads = downloads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                receive = await self._admit(Request(scope, receive))
            except _RefusalError as refusal:
                return await PlainTextResponse(*refusal.args)(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _admit(self, request: Request) -> Receive:
        if self._audience.owner and not self._audience.signed_in and _from_afar(request):
            raise _RefusalError(
                "This nadi serves its own machine. To serve others, start it with --public.", 403
            )
        _, in_api, route = request.scope["path"].partition(_API)
        if route.startswith("file="):
            if not Path(route.removeprefix("file=")).resolve().is_relative_to(self._downloads):
                raise _RefusalError("That file is not served.", 403)
        elif in_api and not _USED.fullmatch(route):
            raise _RefusalError("Not found.", 404)
        if request.method == "POST" and in_api and route != "upload":
            return await _checked_body(request)
        return request.receive


def _from_afar(request: Request) -> bool:
    """Whether a tunnel, a proxy, or another site's name for this machine brought the request."""
    proxied = any(header in request.headers for header in _PROXY_HEADERS)
    return proxied or not is_loopback(request.url.hostname or "")


async def _checked_body(request: Request) -> Receive:
    """Read a call's body, and return a `receive` that gives it again."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise _RefusalError(f"The limit for a request is {MAX_REQUEST_BYTES:,} bytes.", 413)
    try:
        json.loads(body or b"null", object_hook=_refuse_file)
    except (ValueError, RecursionError):
        raise _RefusalError("The request is not JSON.", 400) from None
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


def _refuse_file(fields: dict[str, Any]) -> dict[str, Any]:
    # Gradio takes any object with a path for a file, and fetches it if the path is an address.
    if "path" in fields and "meta" in fields:
        raise _RefusalError("This app takes no file or address as an argument.", 400)
    return fields
