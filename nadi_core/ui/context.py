"""The earlier frame, for the tabs that have not moved to `Tab` yet."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import gradio as gr
from markupsafe import Markup

from nadi_core.ui import tab
from nadi_core.ui.components import scripted
from nadi_core.ui.i18n import Translator
from nadi_core.ui.lanes import Lane, in_lane, lane_options
from nadi_core.ui.markup import render
from nadi_core.ui.old_jobs import Jobs
from nadi_core.ui.old_visitors import Visitor, Visitors


@cache
class Site:
    def __init__(self, site: tab.Site) -> None:
        self.new, self.audience, self.shows_context = site, site.audience, site.shows_context
        self.model, self.workspace = site.model, site.workspace
        self.jobs, self.visitors = Jobs(), Visitors(site.visitors.root)


@dataclass(frozen=True)
class Context:
    site: Any
    t: Translator
    opened: Any
    url: gr.HTML
    download: gr.HTML

    model = property(lambda self: self.site.model)
    workspace = property(lambda self: self.site.workspace)

    def result(self, *arguments: Any, **options: Any) -> Any:
        visit = tab.Visit(self.site.new, self.site.new.visitors.of(""), self.t)
        return visit.result(*arguments, **options)

    def translator(self, strings: str = "shell") -> Translator:
        return Translator(self.t.language, strings)

    def visitor(self, request: gr.Request) -> Visitor:
        return self.site.visitors.of(request)

    def pending(self) -> Markup:
        return render("pending.html", self.t)

    def on(
        self,
        triggers: Any,
        handler: Any,
        inputs: Any = None,
        outputs: Any = None,
        *,
        lane: Lane = "click",
        **options: Any,
    ) -> Any:
        defaults = {"show_progress": "hidden", "trigger_mode": "always_last", **lane_options(lane)}
        handler = in_lane(handler, lane, self.t)
        return gr.on(
            triggers, handler, inputs, outputs, api_visibility="private", **defaults | options
        )


def old_tab(name: str, build: Callable[[Context], None]) -> Callable[[tab.Site, Translator], None]:
    def mount(site: tab.Site, t: Translator) -> None:
        unseen = {"html_template": "", "elem_classes": "unseen"}
        url, download = scripted("url", **unseen), scripted("download", **unseen)
        build(Context(Site(site), t, scripted("opener", name, **unseen).expand, url, download))

    return mount
