"""The one shape of a tab: a function turns the address and the visitor's files into a drawing.

static/js/tab.js is the browser's half. Neither this file nor a tab imports Gradio, so that a
worker starts quickly.
"""

import inspect
import logging
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from markupsafe import Markup

from nadi_core.analysis.explanation import Explanation, explain_each
from nadi_core.errors import NadiError
from nadi_core.limits import MAX_TEXT_LENGTH
from nadi_core.model.model import Model
from nadi_core.ui.access import Audience
from nadi_core.ui.batcher import Batcher
from nadi_core.ui.figures import as_json
from nadi_core.ui.i18n import Translator
from nadi_core.ui.jobs import AppError, BackgroundJob, Jobs
from nadi_core.ui.markup import notice, render
from nadi_core.ui.visitors import GRACE_SECONDS, IDLE_SECONDS, Upload, Visitor, Visitors, file_link
from nadi_core.workspace import Workspace

T = TypeVar("T")

# What is worked out from all visitors' uploads, as pickled. It is two or three times that in use.
MAX_UPLOAD_RESULT_BYTES = 1_000_000_000
_SHORTEST_SECRET = 16


class Site:
    """All that the pages of one server share. Its workspace has only what the audience may see."""

    def __init__(
        self, model: Model, audience: Audience, uploads: Path, unfetched: Sequence[str] = ()
    ) -> None:
        self.model = model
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
class Visit:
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

    def result(
        self,
        title: str,
        work: Callable[..., Any],
        *arguments: Any,
        of: Upload | None,
        key: Hashable = None,
        then: Callable[[Any], Any] | None = None,
    ) -> Any:
        """`work(*arguments)` from a worker, or None while the page waits for it.

        The result is kept under `key`, which by default is the work and its arguments. It is `of`
        an upload and goes with that, or else is shared by all pages. `then` runs once, in the
        server, and turns the result into what is kept.
        """
        key = (of, (work, arguments) if key is None else key)
        try:
            job = self.site.jobs.get(key, title, partial(work, *arguments), of, then)
        except AppError:
            # The server is busy, and the page keeps asking until it is not.
            self.waiting = True
            raise
        done = job.done.is_set()
        if (not done or job.worth_retrying) and job not in self.jobs:
            self.jobs.append(job)
        self.waiting |= not done
        return job.outcome() if done else None

    def run(self, title: str, work: Callable[..., T], *arguments: Any) -> T:
        """`work(*arguments)` from a worker, for an action that waits for it. Nothing is kept."""
        job = self.site.jobs.get(object(), title, partial(work, *arguments))
        job.done.wait()
        self.site.jobs.forget(lambda other: other is job)
        result: T = job.outcome()
        return result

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
class Done:
    """What an action has to say, where it leads, and a file for the browser to save."""

    message: str = ""
    address: Mapping[str, str] = field(default_factory=dict)
    download: Path | None = None


@dataclass(frozen=True)
class Tab:
    """A view, and what can be done in it.

    The page calls `actions` and `queries` by their names, with the `Visit` and a string for each
    other parameter. After an action the tab is drawn again; a query only returns some JSON.
    """

    name: str
    view: Callable[[Visit], Drawing]
    actions: Sequence[Callable[..., Done | None]] = ()
    queries: Sequence[Callable[..., Any]] = ()
    # A file of strings/, by default the tab's name, and one of static/js/ to run after tab.js.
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
        visit = Visit(site, visitor, t, address, typed, bool(call.get("narrow")))
        handler = self.events[event]
        outcome, fault = _attempt(visit, partial(_with_fields, handler, visit, fields))
        if handler in self.queries:
            return {"value": outcome, "failed": bool(fault), "message": fault, "lost": lost}
        done: Done = outcome or Done()
        visit.address = {key: value for key, value in {**address, **done.address}.items() if value}
        drawing, refusal = _attempt(visit, partial(self.view, visit))
        drawing = drawing or Drawing(notice(t, refusal, "warning"))
        return {
            "html": str(render("tab.html", t, html=drawing.html, visit=visit)),
            "figures": as_json(dict(drawing.figures)),
            "title": " · ".join(filter(None, (drawing.title, t.tab(self.name), "nadi"))),
            "moves": dict(done.address),
            "address": {**done.address, **drawing.address},
            "message": fault or done.message,
            "failed": bool(fault),
            "download": done.download and file_link(done.download),
            "waiting": visit.waiting,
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


def _with_fields(handler: Callable[..., T], visit: Visit, fields: Mapping[str, str]) -> T:
    _, *parameters = inspect.signature(handler).parameters.values()
    wanted = [p.name for p in parameters if p.name in fields or p.default is p.empty]
    return handler(visit, **{name: fields.get(name, "") for name in wanted})


def _attempt(visit: Visit, call: Callable[[], T]) -> tuple[T | None, str]:
    """What `call` returns, or else why it failed, in the page's language."""
    try:
        return call(), ""
    except NadiError as error:
        return None, visit.t.error(error)
    except Exception:
        logging.getLogger(__name__).exception("A call from a page failed.")
        return None, visit.t("crashed")


def show(visit: Visit) -> None:
    """Change nothing, and so only draw the tab."""


def receive_file(visit: Visit, slot: str, file: str) -> None:
    visit.visitor.receive(slot, file)


def choose_for_file(visit: Visit, slot: str, role: str, value: str) -> None:
    if role not in ("sheet", "text", "id", "label", "prediction"):
        raise AppError("bad_call")
    # Another sheet has other columns.
    stale = ("text", "id", "label", "prediction") if role == "sheet" else ()
    visit.visitor.choose(slot, dict.fromkeys(stale, "") | {role: value})


def remove_file(visit: Visit, slot: str) -> None:
    visit.visitor.discard(slot)


def stop_job(visit: Visit, job: str) -> None:
    if (found := visit.site.jobs.find(job)) and visit.may_stop(found):
        visit.site.jobs.stop(found)


def restart_job(visit: Visit, job: str) -> None:
    visit.site.jobs.forget(lambda found: found.id == job and found.worth_retrying)
