"""The page around the tabs, once in each language."""

from collections.abc import Callable

import gradio as gr
from gradio.components.navbar import Navbar
from markupsafe import Markup

from nadi_core.ui import api, batch, classify, corpora, dialects
from nadi_core.ui.components import scripted
from nadi_core.ui.context import Context, Site
from nadi_core.ui.errors import tab as errors
from nadi_core.ui.i18n import Language, Translator
from nadi_core.ui.lanes import QUEUE_SIZE, lane_options
from nadi_core.ui.markup import STATIC, render

TABS: dict[str, Callable[[Context], None]] = {
    "classify": classify.build,
    "errors": errors.build,
    "map": errors.build_map,
    "dialects": dialects.build,
    "batch": batch.build,
    "corpora": corpora.build,
}


def build_app(site: Site) -> gr.Blocks:
    """The English page at `/`, the Arabic one at `/ar`, and the API."""
    app = gr.Blocks(title="nadi", analytics_enabled=False, fill_width=True)

    def leave(request: gr.Request) -> None:
        site.visitors.leave(request)
        # Gradio would keep the page's last inputs and outputs in memory until it needs the room.
        app.state_holder.session_data.pop(request.session_hash or "", None)
        app.state_holder.time_last_used.pop(request.session_hash or "", None)

    with app:
        _build_page(app, site, "en")
        api.build(site.model)
        app.unload(leave)
    with app.route("nadi", "ar", show_in_navbar=False):
        _build_page(app, site, "ar")
    for listener in app.fns.values():
        if listener.api_name not in api.ENDPOINTS:
            listener.api_visibility = "private"
    app.queue(max_size=QUEUE_SIZE, api_open=False)
    return app


def _build_page(app: gr.Blocks, site: Site, language: Language) -> None:
    t = Translator(language)
    Navbar(visible=False)
    icon = Markup((STATIC / "icon.svg").read_text("utf-8"))
    header = scripted("header", render("header.html", t, icon=icon, tabs=TABS, site=site))
    jobs = scripted("jobs", elem_id="jobs")
    unseen = {"html_template": "", "elem_classes": "unseen"}
    url, download = scripted("url", **unseen), scripted("download", **unseen)
    openers = {name: scripted("opener", name, **unseen) for name in TABS}
    tweet = classify.tweet_box(Translator(language, "classify"))
    with gr.Tabs(elem_id="tabs") as tabs:
        for name, build in TABS.items():
            with gr.Tab(t(f"tab_{name}"), id=name, elem_id=f"tab-{name}"):
                build(Context(site, language, tweet, openers[name].expand, url, download))
    gr.HTML(render("footer.html", t, model=site.model), apply_default_css=False)

    def show_jobs() -> str:
        return render("jobs.html", t, finished=site.jobs.finished, jobs=site.jobs.active)

    jobs.tick(show_jobs, outputs=jobs, show_progress="hidden", **lane_options("click"))
    header.select(None, outputs=tabs, js="() => ({ __type__: 'update', selected: nadi.tab() })")
    app.load(None, js="() => { nadi.open(); }")
