"""Starting and stopping the web server."""

import ctypes
import gc
import json
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from threading import Event, Thread

import gradio as gr
import pyarrow as pa
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from nadi_core.model.model import Model
from nadi_core.reports.i18n import LANGUAGES, Translator
from nadi_core.reports.markup import STATIC, compile_templates
from nadi_core.support.atomic import scratch_folder
from nadi_core.support.limits import UPLOAD
from nadi_core.ui.blocks import build_blocks, head
from nadi_core.ui.server.access import Audience
from nadi_core.ui.server.api import ROUTE, Api
from nadi_core.ui.server.gradio_internals import adjust_server, keep_no_event_log
from nadi_core.ui.server.guard import SECRET_HEADER, Guard
from nadi_core.ui.server.owner_key import OwnerKey
from nadi_core.ui.server.visitors import Visitors
from nadi_core.ui.tab import PageRequest, Site, attempt, sent_texts
from nadi_core.ui.tabs.answer_panels import neighbour_search
from nadi_core.ui.tabs.answer_words import concordance

_SWEEP_SECONDS = 20
# Gradio keeps a copy of the page's state for each caller, the API's too, and by default 10,000.
_SESSIONS_KEPT = 200
_PAPER, _DARK_PAPER = "#f7f6f2", "#101416"


@contextmanager
def serving(
    model: Model,
    audience: Audience,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    auth: tuple[str, str] | None = None,
    share: bool = False,
    unfetched: Sequence[str] = (),
) -> Iterator[str]:
    """Serve the app, and yield its address, which for the owner includes the key.

    Uploads and exports are deleted at the end.
    """
    with scratch_folder() as uploads:
        os.environ["GRADIO_TEMP_DIR"] = str(uploads)
        keep_no_event_log()
        site, api = Site(model, audience, uploads, unfetched), Api(model)
        # The first page will want these indexes of the reference, so start on them now.
        for index in (neighbour_search, concordance):
            attempt(index, PageRequest(site, site.visitors.of(""), Translator()))
        blocks = build_blocks(site, api)
        key = OwnerKey(site.holds_private_text) if audience.needs_key else None
        guard = Middleware(Guard, audience, site.visitors, auth, key)
        _, address, shared_address = blocks.launch(
            server_name=host,
            server_port=port,
            auth=auth,
            auth_message="nadi: " + " · ".join(Translator(code)("tagline") for code in LANGUAGES),
            share=share,
            max_file_size=UPLOAD.bytes,
            app_kwargs={"routes": _routes(site.visitors, api), "middleware": [guard]},
            head=head(),
            theme=_theme(),
            state_session_capacity=_SESSIONS_KEPT,
            favicon_path=STATIC / "icon.svg",
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            mcp_server=False,
            ssr_mode=False,
            pwa=False,
            inline=False,
            quiet=True,
            prevent_thread_lock=True,
        )
        adjust_server(blocks)
        stopped = Event()
        Thread(target=_free_unused, args=(site.visitors, stopped), daemon=True).start()
        try:
            yield key.added_to(address) if key else shared_address or address
        finally:
            stopped.set()
            site.jobs.forget(lambda _: True)
            blocks.close(verbose=False)


def _theme() -> gr.themes.Base:
    """Return the page's colours for before its own styles arrive, and on the sign-in page."""
    theme = gr.themes.Base(primary_hue="teal", font=["Plex", "system-ui"], font_mono=["monospace"])
    return theme.set(
        body_background_fill=_PAPER,
        body_background_fill_dark=_DARK_PAPER,
        background_fill_primary=_PAPER,
        background_fill_primary_dark=_DARK_PAPER,
        panel_background_fill=_PAPER,
        panel_background_fill_dark=_DARK_PAPER,
        input_border_width="1px",
        button_primary_background_fill="*primary_800",
    )


def _routes(visitors: Visitors, api: Api) -> list[BaseRoute]:
    async def leave(request: Request) -> Response:
        """A page that closes or reloads sends its secret here, with what was typed last."""
        if secret := request.headers.get(SECRET_HEADER):
            with suppress(ValueError, RecursionError):
                visitors.close(secret, sent_texts(json.loads(await request.body() or "{}")))
        return Response(status_code=204)

    async def to_arabic(request: Request) -> Response:
        return RedirectResponse(f"../ar?{request.url.query}".rstrip("?"))

    return [
        Route(ROUTE, api.respond, methods=["POST"]),
        Route("/nadi-leave", leave, methods=["POST"]),
        Route("/ar/", to_arabic),
        Mount("/nadi-fonts", StaticFiles(directory=STATIC / "fonts")),
        Mount("/nadi-plotly", StaticFiles(directory=str(files("plotly") / "package_data"))),
    ]


def _free_unused(visitors: Visitors, stopped: Event) -> None:
    """Every so often, delete what closed pages left, and give its memory back to the system."""
    compile_templates()
    while not stopped.wait(_SWEEP_SECONDS):
        visitors.sweep()
        # A dropped result may be part of a cycle, and Python's own full collections are rare.
        gc.collect()
        pa.default_memory_pool().release_unused()
        # glibc would keep the memory of dropped results for good, in the gaps between live ones.
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)
