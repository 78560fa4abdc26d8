"""The listeners of the Errors and Map tabs.

The address is the only state: the page sends it with each event, and gets the tab back, drawn.
"""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import gradio as gr

from nadi_core.errors import NadiError
from nadi_core.limits import MAX_TEXT_LENGTH
from nadi_core.ui.components import payload, scripted
from nadi_core.ui.context import Context
from nadi_core.ui.errors.actions import UPLOADS, Done, add_model, give_verdict
from nadi_core.ui.errors.desk import Desk
from nadi_core.ui.errors.exports import export
from nadi_core.ui.errors.page import Unsaved, draw
from nadi_core.ui.errors.view import View
from nadi_core.ui.markup import render
from nadi_core.ui.visitors import address


class Call:
    """One event from the page."""

    def __init__(
        self, context: Context, tab: str, event: gr.EventData, request: gr.Request
    ) -> None:
        self._context, self._tab, self._sent = context, tab, payload(event)
        self._visitor = context.visitor(request)
        query = self._sent.get("url")
        self._query: dict[str, Any] = query if isinstance(query, dict) else {}
        edited = self.text("edited") if "edited" in self._sent else None
        self._unsaved = Unsaved(edited, self.text("typed"), bool(self._sent.get("narrow")))

    def text(self, key: str) -> str:
        # One character past the limit, so that the model still declines the text.
        return str(self._sent.get(key) or "")[: MAX_TEXT_LENGTH + 1]

    def desk(self, changes: dict[str, str] | None = None) -> Desk:
        return Desk(self._context, self._visitor, View.of(self._tab, self._query | (changes or {})))

    def answer(self, action: Callable[[Desk], Done] = lambda _: Done()) -> str:
        """The tab after `action`, with how that went and which event this answers, as JSON."""
        try:
            done = action(self.desk())
        except NadiError as error:
            done = Done(str(error), failed=True)
        page = draw(self.desk(done.address), self._unsaved)
        return json.dumps(page | asdict(done) | {"serial": self.text("serial")}, ensure_ascii=False)


def build_map(context: Context) -> None:
    build(context, "map")


def build(context: Context, tab: str = "errors") -> None:
    frame = f'<div class="workbench" data-workbench="{tab}"></div>'
    bench = scripted("workbench", html_template=frame)
    tip = scripted("workbench_tip", html_template='<div class="map-tip" hidden></div>')

    def show(event: gr.EventData, request: gr.Request) -> str:
        return Call(context, tab, event, request).answer()

    def judge(event: gr.EventData, request: gr.Request) -> str:
        call = Call(context, tab, event, request)
        return call.answer(lambda desk: give_verdict(desk, call.text("verdict"), call.text("note")))

    def receive(event: gr.EventData, request: gr.Request) -> str:
        call = Call(context, tab, event, request)
        add = UPLOADS.get(call.text("kind"), UPLOADS["corpus"])
        return call.answer(lambda desk: add(desk, desk.visitor.receive(event, "errors-upload")))

    def open_model(event: gr.EventData, request: gr.Request) -> str:
        call = Call(context, tab, event, request)
        return call.answer(lambda desk: add_model(desk, call.text("folder")))

    def download(event: gr.EventData, request: gr.Request) -> str:
        call = Call(context, tab, event, request)
        choices = map(call.text, ("export", "format", "dialect"))
        return address(export(call.desk(), *choices))

    def peek(event: gr.EventData, request: gr.Request) -> str:
        desk = Call(context, tab, event, request).desk()
        shown, row = desk.bench(desk.system), desk.view.row
        if shown is None or row is None or row >= len(desk.corpus):
            return ""
        return render("errors/tip.html", desk.t, evaluation=shown.evaluation, row=row)

    context.on(bench.select, show, outputs=bench)
    context.on(bench.expand, peek, outputs=tip)
    # No verdict is dropped, and each is stored in the order given.
    in_order = {"trigger_mode": "multiple", "concurrency_id": "verdicts", "concurrency_limit": 1}
    context.on(bench.submit, judge, outputs=bench, lane="click", **in_order)
    context.on(bench.download, download, outputs=context.download, lane="heavy")
    if tab == "errors":
        context.on(bench.upload, receive, outputs=bench, lane="heavy")
        context.on(bench.apply, open_model, outputs=bench, lane="heavy")
