"""The Gradio app: the masthead, the tabs and the endpoints."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import gradio as gr
from anyio import CapacityLimiter, to_thread
from markupsafe import Markup

from nadi_core.reports.i18n import LANGUAGES, Translator
from nadi_core.reports.markup import STATIC, render
from nadi_core.text.normalising import MAX_TEXT_LENGTH
from nadi_core.ui.server.api import Api, add_endpoints
from nadi_core.ui.tab import Site, Tab
from nadi_core.ui.tabs import batch, classify, corpora, dialects
from nadi_core.ui.tabs.workbench import tabs as workbench

# Each is a `Tab`, or a function that makes ordinary Gradio components.
TABS: dict[str, Tab | Callable[[Site, Translator], None]] = {
    "classify": classify.TAB,
    "errors": workbench.ERRORS,
    "map": workbench.MAP,
    "dialects": dialects.TAB,
    "batch": batch.TAB,
    "corpora": corpora.TAB,
}

MAX_WAITING_CALLS = 200
# An action may wait for a job, and a few of those must not hold up everyone else's clicks.
_ACTIONS_AT_ONCE = 16


def build_blocks(site: Site, api: Api) -> gr.Blocks:
    """Build the English page at `/`, the Arabic one at `/ar`, and the API."""
    blocks = gr.Blocks(title="nadi", analytics_enabled=False, fill_width=True)
    functions = {
        name: _server_functions(site, tab) for name, tab in TABS.items() if isinstance(tab, Tab)
    }

    def page(t: Translator) -> None:
        gr.Navbar(visible=False)  # type: ignore[attr-defined]
        icon = Markup((STATIC / "icon.svg").read_text("utf-8"))
        _in_both_languages("masthead.html", icon=icon, tabs=TABS, site=site)
        for name, tab in TABS.items():
            with gr.Column(elem_id=f"tab-{name}", elem_classes="tab"):
                if isinstance(tab, Tab):
                    gr.HTML(
                        html_template=f'<div class="tab-root" data-name="{name}"></div>',
                        elem_id=f"root-{name}",
                        js_on_load=f"nadi.mount(element, server, upload, {tab.script!r});",
                        server_functions=functions[name],
                        apply_default_css=False,
                    )
                else:
                    tab(site, t)
        _in_both_languages("footer.html", model=site.model)

    with blocks:
        page(Translator("en"))
        add_endpoints(api)
    with blocks.route("nadi", "ar", show_in_navbar=False):
        page(Translator("ar"))
    blocks.queue(max_size=MAX_WAITING_CALLS, api_open=False)
    return blocks


def _server_functions(site: Site, tab: Tab) -> list[Callable[..., Any]]:
    """Return a function for each of the tab's events. The page calls them without the queue."""
    # Each tab has threads of its own, so that none holds up another.
    views, actions = CapacityLimiter(tab.threads), CapacityLimiter(_ACTIONS_AT_ONCE)

    def function(event: str) -> Callable[[Any], Awaitable[Any]]:
        lane = views if event == "show" or tab.events[event] in tab.queries else actions

        async def call(sent: Any) -> Any:
            # The page takes no answer to mean that it should try again.
            if not isinstance(sent, dict) or lane.statistics().tasks_waiting >= MAX_WAITING_CALLS:
                return None
            return await to_thread.run_sync(tab.answer, site, event, sent, limiter=lane)

        call.__name__ = event
        return call

    return [function(event) for event in tab.events]


def _in_both_languages(template: str, **values: object) -> None:
    versions = {code: str(render(template, Translator(code), **values)) for code in LANGUAGES}
    script = "nadi.translated(element.firstChild, JSON.parse(props.value));"
    gr.HTML(
        json.dumps(versions),
        html_template="<div></div>",
        js_on_load=script,
        apply_default_css=False,
    )


def head() -> str:
    """Return all the styles and scripts, for the page's <head>.

    They go there because Gradio rewrites the selectors of its `css` option, and searches each
    `js_on_load` many times over for every new visitor.
    """
    shared = [STATIC / "css" / f"{name}.css" for name in ("tokens", "gradio", "page", "parts")]
    sheets = dict.fromkeys([*shared, *sorted((STATIC / "css").glob("*.css"))])
    style = "\n".join(sheet.read_text("utf-8") for sheet in sheets)
    style += "".join(f'html:not([data-open="{n}"]) #tab-{n} {{ display: none; }}' for n in TABS)
    settings = json.dumps({"tabs": list(TABS), "longestText": MAX_TEXT_LENGTH, "scripts": {}})
    script = "\n".join(path.read_text("utf-8") for path in sorted((STATIC / "js").glob("*.js")))
    return f"<style>{style}</style><script>window.nadi = {settings};\n{script}</script>"
