"""Starting and stopping the web server."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from threading import Event, Thread

import gradio as gr
from starlette.middleware import Middleware
from starlette.responses import RedirectResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from nadi_core.limits import UPLOAD
from nadi_core.model.model import Model
from nadi_core.ui.access import Audience
from nadi_core.ui.context import Site
from nadi_core.ui.guard import Guard
from nadi_core.ui.i18n import LANGUAGES, Translator
from nadi_core.ui.markup import STATIC, compile_templates
from nadi_core.ui.shell import build_app
from nadi_core.ui.visitors import Visitors

_SWEEP_SECONDS = 60
# uvicorn's 5 s is also httpx's, so a client could reuse a connection just as the server closes it.
_KEEP_ALIVE_SECONDS = 75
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
    """Serve the app, and yield its address. Uploads and exports are deleted at the end."""
    with tempfile.TemporaryDirectory(prefix="nadi-", ignore_cleanup_errors=True) as uploads:
        # Gradio takes these from the environment alone. By default it would tabulate its last
        # 10,000 events with pandas after every keystroke, for a monitoring page that is off.
        os.environ["GRADIO_TEMP_DIR"] = uploads
        os.environ["GRADIO_ANALYTICS_MAX_EVENTS"] = "1"
        os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(sys.maxsize)
        site = Site(model, audience, Path(uploads), unfetched)
        site.search()
        app = build_app(site)
        guard = Middleware(Guard, audience, site.visitors)
        _, address, shared_address = app.launch(
            server_name=host,
            server_port=port,
            auth=auth,
            auth_message="nadi: " + " · ".join(Translator(code)("tagline") for code in LANGUAGES),
            share=share,
            max_file_size=UPLOAD.bytes,
            app_kwargs={"routes": _static_routes(), "middleware": [guard]},
            head=_head(),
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
        # A shared page would otherwise load Gradio's scripts from its CDN.
        app.share = False
        app.server.config.timeout_keep_alive = _KEEP_ALIVE_SECONDS
        Thread(target=compile_templates, daemon=True).start()
        stopped = Event()
        Thread(target=_sweep, args=(site.visitors, stopped), daemon=True).start()
        try:
            yield shared_address or address
        finally:
            stopped.set()
            app.close(verbose=False)


def _theme() -> gr.themes.Base:
    """The page's colour before its own styles arrive, and on the sign-in page."""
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


def _static_routes() -> list[BaseRoute]:
    return [
        Route("/ar/", RedirectResponse("../ar")),
        Mount("/nadi-fonts", StaticFiles(directory=STATIC / "fonts")),
        Mount("/nadi-plotly", StaticFiles(directory=str(files("plotly") / "package_data"))),
    ]


def _head() -> str:
    """The styles go here because Gradio rewrites the selectors of its `css` option."""
    shared = [STATIC / "css" / f"{name}.css" for name in ("tokens", "gradio", "page", "parts")]
    sheets = dict.fromkeys([*shared, *sorted((STATIC / "css").glob("*.css"))])
    style = "\n".join(sheet.read_text("utf-8") for sheet in sheets)
    scripts = [(STATIC / "js" / f"{name}.js").read_text("utf-8") for name in ("page", "figure")]
    return f"<style>{style}</style><script>{''.join(scripts)}</script>"


def _sweep(visitors: Visitors, stopped: Event) -> None:
    while not stopped.wait(_SWEEP_SECONDS):
        visitors.sweep()
