"""The one shape of a tab: a function turns the address and the visitor's files into a drawing.

static/js/tab.js is the browser's half. Neither this file nor a tab imports Gradio, so that a
worker starts quickly.
"""

import inspect
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from markupsafe import Markup

from nadi_core.analysis.explanation import Explanation, explain_each
from nadi_core.corpus import Corpus
from nadi_core.errors import AppError, NadiError
from nadi_core.model.model import Model
from nadi_core.reports.figures import as_json
from nadi_core.reports.i18n import Translator
from nadi_core.reports.markup import notice, render
from nadi_core.text.normalising import MAX_TEXT_LENGTH
from nadi_core.ui.server.access import Audience
from nadi_core.ui.server.batcher import Batcher
from nadi_core.ui.server.jobs import BackgroundJob, Jobs
from nadi_core.ui.server.visitors import (
    GRACE_SECONDS,
    IDLE_SECONDS,
    Upload,
    Visitor,
    Visitors,
    file_link,
)
from nadi_core.workspace import Workspace

P = ParamSpec("P")
T = TypeVar("T")

# What is worked out from all visitors' uploads, as pickled. It is about twice that in use.
MAX_UPLOAD_RESULT_BYTES = 500_000_000
_SHORTEST_SECRET = 16


class PendingError(Exception):
    """A job is still under way. The page shows the rest, and asks again."""


def attempt(
    call: Callable[P, T], /, *arguments: P.args, **named: P.kwargs
) -> tuple[T | None, NadiError | None]:
    """What `call` returns, or else its refusal; neither while it waits for a job."""
    try:
        return call(*arguments, **named), None
    except PendingError:
        return None, None
    except NadiError as refusal:
        return None, refusal.with_traceback(None)


class Site:
    """All that the pages of one server share. Its workspace has only what the audience may see."""

    def __init__(
        self, model: Model, audience: Audience, uploads: Path, unfetched: Sequence[str] = ()
    ) -> None:
        self.model = model
        # Jobs know a model by its identity, so each variant is made once.
        self.with_names = model.select(use_names=True)
        restricted = model.labels != model.all_labels
        self.with_all_labels = model.select(labels=model.all_labels) if restricted else model
        self.audience = audience
        # The corpora that a Space was meant to start with, and could not get.
        self.unfetched = unfetched
        self.workspace = Workspace(public_only=not audience.sees_private)
        self.shows_context = audience.sees_private or not model.provenance.private
        # Takes a text and a `NeighbourSearch`, so that a crowd of typists shares the model's runs.
        self.explainer: Batcher[str, Explanation] = Batcher(
            partial(explain_each, model, context=self.shows_context)
        )
        self.jobs = Jobs(math.inf if audience.owner else MAX_UPLOAD_RESULT_BYTES)
        self.visitors = Visitors(
            uploads, self.jobs, IDLE_SECONDS if audience.owner else GRACE_SECONDS
        )


@dataclass
class PageRequest:
    """One call from a page. Anyone can write its `address` and `typed`, so neither is trusted."""

    site: Site
    visitor: Visitor
    t: Translator
    # The query string.
    address: Mapping[str, str] = field(default_factory=dict)
    # The `data-typed` fields that have been edited. They are never in the address.
    typed: Mapping[str, str] = field(default_factory=dict)
    # Whether the screen is as narrow as a phone's.
    narrow: bool = False
    # The jobs that were unfinished when this call asked for them, or could be tried again.
    jobs: list[BackgroundJob] = field(default_factory=list)
    waiting: bool = False

    @cached_property
    def reference(self) -> Corpus:
        return self.site.workspace.default("reference")

    def result(self, title: str, work: Callable[..., T], *arguments: Any, of: Upload | None) -> T:
        """`work(*arguments)` from a worker. Until it has ended, this raises `PendingError`.

        The result is kept. It is `of` an upload and goes with that, or else is shared by all pages.
        """
        try:
            job = self.site.jobs.get(title, work, *arguments, of=of)
        except AppError:
            # The server is busy, and the page keeps asking until it is not.
            self.waiting = True
            raise
        done = job.done.is_set()
        if (not done or job.worth_retrying) and job not in self.jobs:
            self.jobs.append(job)
        if not done:
            self.waiting = True
            raise PendingError
        return cast(T, job.outcome())

    def tried(
        self, title: str, work: Callable[..., T], *arguments: Any, of: Upload | None
    ) -> tuple[T | None, NadiError | None]:
        """An `attempt` at `result`."""
        return attempt(lambda: self.result(title, work, *arguments, of=of))

    def run(self, title: str, work: Callable[..., T], *arguments: Any) -> T:
        """`work(*arguments)` from a worker, for an action that waits for it. Nothing is kept."""
        job = self.site.jobs.get(title, partial(work, *arguments))
        job.done.wait()
        self.site.jobs.forget(lambda other: other is job)
        return cast(T, job.outcome())

    def may_stop(self, job: BackgroundJob) -> bool:
        return self.site.audience.owner or job.upload in self.visitor.uploads.values()


@dataclass(frozen=True)
class Drawing:
    """A whole tab. `figures` has a Plotly figure for each `data-figure` in `html`."""

    html: Markup
    figures: Mapping[str, Any] = field(default_factory=dict)
    # Corrections to the query string, where "" removes a key.
    address: Mapping[str, str] = field(default_factory=dict)
    # What the browser's title says before the tab's name.
    title: str = ""


@dataclass(frozen=True)
class ActionResult:
    """What an action has to say, where it leads, and a file for the browser to save."""

    message: str = ""
    address: Mapping[str, str] = field(default_factory=dict)
    download: Path | None = None


@dataclass(frozen=True)
class Tab:
    """A view, and what can be done in it.

    The page calls `actions` and `queries` by name, with the `PageRequest` and a string for each
    other parameter. After an action the tab is drawn again; a query only returns some JSON.
    """

    name: str
    view: Callable[[PageRequest], Drawing]
    actions: Sequence[Callable[..., ActionResult | None]] = ()
    queries: Sequence[Callable[..., Any]] = ()
    # A file of strings/, by default the tab's name, and the entry of `nadi.scripts` to run.
    strings: str = ""
    script: str = ""
    # Views that may be under way at once. More only slow each other, unless they share a batch.
    threads: int = 2

    @cached_property
    def events(self) -> dict[str, Callable[..., Any]]:
        events: list[Callable[..., Any]] = [show, stop_job, restart_job]
        events += [receive_file, choose_for_file, remove_file, *self.actions, *self.queries]
        return {event.__name__: event for event in events}

    def answer(self, site: Site, event: str, call: Mapping[str, Any]) -> dict[str, Any]:
        """Carry out one call of tab.js, and give what that paints."""
        t = Translator("ar" if call.get("language") == "ar" else "en", self.strings or self.name)
        secret = str(call.get("secret") or "")
        if len(secret) < _SHORTEST_SECRET:
            return {"failed": True, "message": t("bad_call")}
        lost = bool(call.get("has_files")) and secret not in site.visitors
        visitor = site.visitors.of(secret, idle=bool(call.get("idle")))
        address, typed, fields = (_texts(call.get(part)) for part in ("address", "typed", "fields"))
        request = PageRequest(site, visitor, t, address, typed, bool(call.get("narrow")))
        handler = self.events[event]
        outcome, fault = _handle(handler, request, fields)
        if handler in self.queries:
            return {"value": outcome, "failed": bool(fault), "message": fault, "lost": lost}
        done: ActionResult = outcome or ActionResult()
        request.address = {
            key: value for key, value in {**address, **done.address}.items() if value
        }
        drawing, refusal = _handle(self.view, request, {})
        drawing = drawing or Drawing(notice(refusal, "warning"))
        return {
            "html": str(render("tab.html", t, html=drawing.html, request=request)),
            "figures": as_json(dict(drawing.figures)),
            "title": " · ".join(filter(None, (drawing.title, t.tab(self.name), "nadi"))),
            "moves": dict(done.address),
            "address": {**done.address, **drawing.address},
            "message": fault or done.message,
            "failed": bool(fault),
            "download": done.download and file_link(done.download),
            "waiting": request.waiting,
            "has_files": visitor.has_files,
            "lost": lost,
        }


def _texts(sent: object) -> dict[str, str]:
    # One character past the limit, so that the model still declines the text. A browser can send
    # half of an emoji, which UTF-8 cannot carry back.
    return {
        key: str(value)[: MAX_TEXT_LENGTH + 1].encode(errors="replace").decode()
        for key, value in (sent.items() if isinstance(sent, dict) else ())
        if value is not None
    }


def _handle(
    handler: Callable[..., T], request: PageRequest, fields: Mapping[str, str]
) -> tuple[T | None, str]:
    """What `handler` returns for its fields, or else why it did not, in the page's language."""
    _, *parameters = inspect.signature(handler).parameters.values()
    wanted = [p.name for p in parameters if p.name in fields or p.default is p.empty]
    try:
        return handler(request, **{name: fields.get(name, "") for name in wanted}), ""
    except PendingError:
        return None, request.t("pending")
    except NadiError as error:
        return None, request.t.error(error)
    except Exception:
        logging.getLogger(__name__).exception("A call from a page failed.")
        return None, request.t("crashed")


def show(request: PageRequest) -> None:
    """Change nothing, and so only draw the tab."""


def receive_file(request: PageRequest, slot: str, file: str) -> None:
    request.visitor.receive(slot, file)


def choose_for_file(request: PageRequest, slot: str, role: str, value: str) -> None:
    if role not in ("sheet", "text", "id", "label", "prediction"):
        raise AppError("bad_call")
    # Another sheet has other columns.
    stale = ("text", "id", "label", "prediction") if role == "sheet" else ()
    request.visitor.choose(slot, dict.fromkeys(stale, "") | {role: value})


def remove_file(request: PageRequest, slot: str) -> None:
    request.visitor.discard(slot)


def stop_job(request: PageRequest, job: str) -> None:
    if (found := request.site.jobs.find(job)) and request.may_stop(found):
        request.site.jobs.stop(found)


def restart_job(request: PageRequest, job: str) -> None:
    request.site.jobs.forget(lambda found: found.id == job and found.worth_retrying)


Visit, Done = PageRequest, ActionResult
