"""What every request must pass: who may call, which routes exist, and how large a call may be.

Gradio's other routes would let a visitor have the server fetch an address or keep a file.
"""

import json
import re
from base64 import b64encode
from contextlib import ExitStack, suppress
from pathlib import Path
from secrets import compare_digest
from typing import Any

from starlette.datastructures import URL
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nadi_core.reports.i18n import LANGUAGES, Translator
from nadi_core.reports.markup import render
from nadi_core.support.limits import UPLOAD
from nadi_core.ui.server.access import Audience, is_loopback
from nadi_core.ui.server.api import ENDPOINTS, ROUTE
from nadi_core.ui.server.bodies import BUSY, BodyBudget, read_body, replaying, streaming_upload
from nadi_core.ui.server.gradio_internals import is_signed_in
from nadi_core.ui.server.owner_key import PARAMETER, OwnerKey
from nadi_core.ui.server.visitors import Visitors

SECRET_HEADER = "x-nadi-secret"

_GRADIO_PREFIX = "/gradio_api/"
# What `gradio_client` and curl need in order to classify. None of it shows a stored text.
_API_ROUTES = re.compile(
    rf"call/(v2/)?({'|'.join(ENDPOINTS)})(/\w*)?|(queue|heartbeat)/[\w-]+|(info|reset)/?"
    r"|cancel|startup-events|app_id|login_check|openapi\.json"
)
_PAGE_ROUTES = re.compile(r"component_server/?|upload|upload_progress|file=.*", re.DOTALL)
_PAGES = ("/", "/ar")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
# The browser itself then refuses any request to another site.
_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
# What a form adds to the size of the file in it.
_FORM_BYTES = 10_000
_LANGUAGES = [Translator(language) for language in LANGUAGES]


class Guard:
    """ASGI middleware that refuses a request, or else passes it on with its body read."""

    def __init__(
        self,
        app: ASGIApp,
        audience: Audience,
        visitors: Visitors,
        auth: tuple[str, str] | None,
        key: OwnerKey | None,
    ) -> None:
        self._app = app
        self._audience = audience
        self._visitors = visitors
        self._basic = auth and b"Basic " + b64encode(":".join(auth).encode())
        self._key = key
        self._budget = BodyBudget()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"content-security-policy", _POLICY)]
            await send(message)

        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        # A caller who hangs up is no fault of the server's, and there is nobody to answer.
        with suppress(ClientDisconnect), ExitStack() as held:
            try:
                self._check_origin(request)
                app: ASGIApp | None = await self._entry_page(request)
                if app is None:
                    app, receive = self._app, await self._admit(request, held)
            except HTTPException as refusal:
                app = _refusal(request, refusal.detail, refusal.status_code)
            await app(scope, receive, send_with_policy)

    def _check_origin(self, request: Request) -> None:
        if self._audience.owner and _is_remote(request):
            raise HTTPException(
                403, "This nadi serves its own machine. To serve others, start it with --public."
            )

    async def _entry_page(self, request: Request) -> Response | None:
        """Return the page that leads to the app, for a browser that cannot open it yet."""
        if request.scope["path"] not in _PAGES or request.method not in ("GET", "HEAD"):
            return None
        if self._key and (redirect := self._key.exchange(request)):
            return redirect
        if self._key and not self._key.admits(request):
            query = [item for item in request.query_params.items() if item[0] != PARAMETER]
            languages = _LANGUAGES[:: -1 if request.scope["path"] == "/ar" else 1]
            page = render("locked.html", languages[0], languages=languages, query=query)
            return HTMLResponse(page, 401)
        if request.headers.get("sec-fetch-dest") == "iframe" and not await is_signed_in(request):
            # Safari keeps no cookie for a framed page, so signing in there would loop.
            return HTMLResponse(render("framed.html", Translator(), languages=_LANGUAGES))
        return None

    async def _admit(self, request: Request, held: ExitStack) -> Receive:
        """Raise an `HTTPException`, or return the `receive` that the app is to read from."""
        path = request.scope["path"]
        _, in_gradio, route = path.partition(_GRADIO_PREFIX)
        if path == ROUTE:
            await self._check_password(request)
        elif in_gradio and not _API_ROUTES.fullmatch(route):
            self._check_page_route(request, route)
        if route == "upload":
            self._check_upload(request)
            return streaming_upload(request.receive, paced=not self._audience.owner)
        if request.method in ("GET", "HEAD"):
            return request.receive
        held.enter_context(self._budget.reserved_for(request))
        body = await read_body(request)
        if in_gradio and request.method == "POST":
            _check_gradio_call(body, route)
        return replaying(body, request.receive)

    async def _check_password(self, request: Request) -> None:
        if self._basic is None or request.method != "POST":
            return
        given = request.headers.get("authorization", "").encode("latin-1")
        if not compare_digest(given, self._basic) and not await is_signed_in(request):
            raise HTTPException(401, "This app has a password: send it as Basic authorization.")

    def _check_page_route(self, request: Request, route: str) -> None:
        if not _PAGE_ROUTES.fullmatch(route):
            raise HTTPException(404, "Not found.")
        if self._key and not self._key.admits(request):
            raise HTTPException(401, "Open the address with the key that `nadi serve` printed.")
        if route.startswith("file="):
            visitor = self._visitors.find(request.headers.get(SECRET_HEADER, ""))
            path = route.removeprefix("file=")
            if "\0" in path or visitor is None or not visitor.owns(Path(path)):
                raise HTTPException(403, "A file is served only to the page that made it.")

    def _check_upload(self, request: Request) -> None:
        if "transfer-encoding" in request.headers:
            raise HTTPException(411, "An upload must state its length.")
        size = int(request.headers.get("content-length", 0))
        if size > UPLOAD.bytes + _FORM_BYTES:
            raise HTTPException(413, f"The limit for an upload is {UPLOAD.bytes:,} bytes.")
        if not self._visitors.has_room_for(size):
            raise HTTPException(503, BUSY)


def _refusal(request: Request, message: str, status: int) -> Response:
    headers = {
        401: {"WWW-Authenticate": 'Basic realm="nadi"'} if request.scope["path"] == ROUTE else {},
        408: {"Connection": "close"},
        429: {"Retry-After": "1"},
    }.get(status)
    if request.scope["path"] == ROUTE:
        return JSONResponse({"error": message}, status, headers)
    return PlainTextResponse(message, status, headers)


def _is_remote(request: Request) -> bool:
    """Whether the request came through a proxy or a tunnel, or names another host or origin."""
    proxied = any(header in request.headers for header in _PROXY_HEADERS)
    origin = URL(request.headers.get("origin", "//localhost"))
    return proxied or not all(is_loopback(url.hostname or "") for url in (request.url, origin))


def _check_gradio_call(body: bytes, route: str) -> None:
    try:
        call = json.loads(body, object_hook=_refuse_file)
    except (ValueError, RecursionError):
        raise HTTPException(400, "The request is not JSON.") from None
    # Gradio would drop a second argument without a word.
    data = call.get("data") if isinstance(call, dict) else None
    has_one = isinstance(data, list) and len(data) == 1
    if route.strip("/").removeprefix("call/") in ENDPOINTS and not has_one:
        raise HTTPException(400, 'Send one argument, as {"data": [ARGUMENT]}.')


def _refuse_file(fields: dict[str, Any]) -> dict[str, Any]:
    # Gradio takes any object with a path for a file, and fetches it if the path is an address.
    if "path" in fields and "meta" in fields:
        raise HTTPException(400, "This app takes no file or address as an argument.")
    return fields
