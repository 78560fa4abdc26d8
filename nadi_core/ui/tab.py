"""What all tabs share. A tab's view turns the address and the visitor's files into HTML.

static/js/tab.js is the browser's half. Neither this file nor a tab imports Gradio, so that a
worker starts quickly.
"""

import inspect
import logging
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from markupsafe import Markup

from nadi_core.analysis.explanation import Explanation, explain_each
from nadi_core.corpus import Corpus
from nadi_core.data.messages import FileError
from nadi_core.errors import AppError, NadiError
from nadi_core.model.model import Model
from nadi_core.reports.figures import as_json
from nadi_core.reports.i18n import Translator
from nadi_core.reports.markup import notice, render
from nadi_core.text.normalising import MAX_TEXT_LENGTH
from nadi_core.ui.server.access import Audience
from nadi_core.ui.server.dynamic_batching import DynamicBatcher
from nadi_core.ui.server.jobs import BackgroundJob, Jobs
from nadi_core.ui.server.visitors import (
    GRACE_SECONDS,
    IDLE_SECONDS,
    Upload,
    Visitor,
    Visitors,
    file_link,
)
from nadi_core.ui.server.worker import JobLimits
from nadi_core.workspace import Workspace

P = ParamSpec("P")
T = TypeVar("T")

# What is worked out from all visitors' uploads, as pickled. It is about twice that in use.
MAX_UPLOAD_RESULT_BYTES = 250_000_000
_SECRET_LENGTHS = range(16, 129)


class PendingError(Exception):
    """A job is still under way. The page shows the rest, and asks again."""


def attempt(
    call: Callable[P, T], /, *arguments: P.args, **named: P.kwargs
) -> tuple[T | None, NadiError | None]:
    """Return `(result, None)`, or `(None, refusal)`, or `(None, None)` while a job is pending."""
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
        self.explainer: DynamicBatcher[str, Explanation] = DynamicBatcher(
            partial(explain_each, model, context=self.shows_context)
        )
        self.jobs = Jobs(math.inf if audience.owner else MAX_UPLOAD_RESULT_BYTES)
        self.upload_limits = JobLimits.for_owner() if audience.owner else JobLimits.for_visitors()
        self.visitors = Visitors(
            uploads, self.jobs, IDLE_SECONDS if audience.owner else GRACE_SECONDS
        )

    def holds_private_text(self) -> bool:
        return self.model.provenance.private or self.workspace.holds_private_text()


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
    # The name of the tab that calls.
    tab: str = ""
    # The jobs that were unfinished when this call asked for them, or could be tried again.
    jobs: list[BackgroundJob] = field(default_factory=list)
    waiting: bool = False

    @cached_property
    def reference(self) -> Corpus:
        return self.site.workspace.default("reference")

    def result(self, title: str, work: Callable[..., T], *arguments: Any, of: Upload | None) -> T:
        """Return `work(*arguments)` from a worker, or raise `PendingError` until it has ended.

        The result is kept. It is `of` an upload and goes with that, or else is shared by all pages.
        """
        # Work on the workspace's corpora is the owner's, whoever asks for it first.
        limits = self.site.upload_limits if of else None
        try:
            job = self.site.jobs.get(
                title, work, *arguments, of=of, page=self.visitor, limits=limits
            )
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

    def try_result(
        self, title: str, work: Callable[..., T], *arguments: Any, of: Upload | None
    ) -> tuple[T | None, NadiError | None]:
        """Like `result`, but return a pair as `attempt` does, and raise nothing."""
        return attempt(lambda: self.result(title, work, *arguments, of=of))

    def run(self, title: str, work: Callable[..., T], *arguments: Any) -> T:
        """Wait for `work(*arguments)` from a worker, as an action may. The result is not kept."""
        call, limits = partial(work, *arguments), self.site.upload_limits
        job = self.site.jobs.get(title, call, page=self.visitor, limits=limits)
        job.done.wait()
        self.site.jobs.forget(lambda other: other is job)
        return cast(T, job.outcome())

    def may_stop(self, job: BackgroundJob) -> bool:
        return self.site.audience.owner or job.upload in self.visitor.uploads.values()


@dataclass(frozen=True)
class Drawing:
    """A view of a whole tab. `figures` has a Plotly figure for each `data-figure` in `html`."""

    html: Markup
    figures: Mapping[str, Any] = field(default_factory=dict)
    # Corrections to the query string, where "" removes a key.
    address: Mapping[str, str] = field(default_factory=dict)
    # What the browser's title says before the tab's name.
    title: str = ""


@dataclass(frozen=True)
class ActionResult:
    """An action's message, its changes to the address, and a file for the browser to save."""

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
        events += [receive_file, add_file, choose_for_file, remove_file]
        events += [mend_replacement, abandon_replacement, *self.actions, *self.queries]
        return {event.__name__: event for event in events}

    def answer(self, site: Site, event: str, call: Mapping[str, Any]) -> dict[str, Any]:
        """Carry out one call from tab.js, and return what it needs to paint the tab."""
        t = Translator("ar" if call.get("language") == "ar" else "en", self.strings or self.name)
        secret = str(call.get("secret") or "")
        if len(secret) not in _SECRET_LENGTHS:
            return {"failed": True, "message": t("bad_call")}
        lost = bool(call.get("has_files")) and site.visitors.find(secret) is None
        visitor = site.visitors.of(secret, idle=bool(call.get("idle")))
        address, typed, fields = (sent_texts(call.get(p)) for p in ("address", "typed", "fields"))
        # A page that has just loaded does not know what was typed in it before.
        restored = visitor.typed if call.get("restore") else {}
        typed = restored | typed
        visitor.keep_typed(typed)
        request = PageRequest(site, visitor, t, address, typed, bool(call.get("narrow")), self.name)
        handler = self.events[event]
        outcome, fault = _handle(handler, request, fields)
        if handler in self.queries:
            return {"value": outcome, "failed": bool(fault), "message": fault, "lost": lost}
        result: ActionResult = outcome or ActionResult()
        moves = dict(result.address)
        drawing = self._draw(request, address | moves)
        if (earlier := visitor.review_replacement(self.name, request.address)) is not None:
            moves = _moves(address | moves, earlier)
            request = replace(request, jobs=[], waiting=False)
            drawing = self._draw(request, earlier)
        return {
            "html": str(_framed(request, drawing)),
            "figures": as_json(dict(drawing.figures)),
            "title": " · ".join(filter(None, (drawing.title, t.tab(self.name), "nadi"))),
            "moves": moves,
            "address": {**moves, **drawing.address},
            "message": fault or result.message,
            "failed": bool(fault),
            "download": result.download and file_link(result.download),
            "waiting": request.waiting,
            "has_files": visitor.has_files,
            "restored": restored,
            "lost": lost,
        }

    def _draw(self, request: PageRequest, address: Mapping[str, str]) -> Drawing:
        request.address = {key: value for key, value in address.items() if value}
        drawing, refusal = _handle(self.view, request, {})
        return drawing or Drawing(notice(refusal, "warning"))


def _framed(request: PageRequest, drawing: Drawing) -> Markup:
    """Add what every tab shows around its view: running jobs, and a file that was not taken."""
    replacement = request.visitor.replacements.get(request.tab)
    refusal = replacement.refusal if replacement else None
    folders = re.escape(f"{request.site.visitors.root}{os.sep}") + r"\w+.\w+."
    return render(
        "tab.html",
        request.t,
        html=drawing.html,
        request=request,
        replacement=replacement,
        reason=re.sub(folders, "", request.t.error(refusal)) if refusal else "",
        mendable=isinstance(refusal, FileError) and refusal.option is not None,
    )


def _moves(address: Mapping[str, str], wanted: Mapping[str, str] | None) -> dict[str, str]:
    """Return the changes that turn `address` into `wanted`, or none if that is None."""
    return {} if wanted is None else {**dict.fromkeys(address, ""), **wanted}


def sent_texts(sent: object) -> dict[str, str]:
    """Return a JSON object from a page as strings that are bounded and can be encoded."""
    # One character past the limit is kept, so that a text that is too long can be told. A browser
    # can send half of an emoji, which UTF-8 cannot carry back.
    return {
        _encodable(key): _encodable(str(value)[: MAX_TEXT_LENGTH + 1])
        for key, value in (sent.items() if isinstance(sent, dict) else ())
        if value is not None
    }


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _handle(
    handler: Callable[..., T], request: PageRequest, fields: Mapping[str, str]
) -> tuple[T | None, str]:
    """Call `handler` with its fields. Return its result, or None and why it failed."""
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
    request.visitor.receive(slot, file, request.tab, request.address)


def add_file(request: PageRequest, slot: str, file: str) -> None:
    """Take one more file for a field that holds several."""
    request.visitor.receive(request.visitor.new_slot(slot), file, request.tab)


def mend_replacement(request: PageRequest) -> ActionResult:
    wanted = request.visitor.mend_replacement(request.tab, request.address)
    return ActionResult(address=_moves(request.address, wanted))


def abandon_replacement(request: PageRequest) -> ActionResult:
    wanted = request.visitor.abandon_replacement(request.tab, request.address)
    return ActionResult(address=_moves(request.address, wanted))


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
