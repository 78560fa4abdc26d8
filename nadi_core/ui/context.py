"""What a tab is built with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import Dependency
from markupsafe import Markup

from nadi_core.model.model import Model
from nadi_core.retrieval.neighbours import NeighbourSearch
from nadi_core.ui.access import Audience
from nadi_core.ui.i18n import Language, Translator
from nadi_core.ui.jobs import Job, Jobs
from nadi_core.ui.lanes import Lane, in_lane, lane_options
from nadi_core.ui.markup import render
from nadi_core.ui.visitors import Visitor, Visitors
from nadi_core.workspace import Workspace


class Site:
    """All that the pages of one server share. Tabs reach corpora through it alone."""

    def __init__(
        self, model: Model, audience: Audience, uploads: Path, unfetched: Sequence[str] = ()
    ) -> None:
        self.model = model
        self.audience = audience
        # The corpora that a Space was meant to start with, and could not get.
        self.unfetched = unfetched
        self.workspace = Workspace(public_only=not audience.sees_private)
        self.shows_context = audience.sees_private or not model.provenance.private
        self.jobs = Jobs()
        self.visitors = Visitors(uploads)
        # The owner's latest download of corpora.
        self.download: Job | None = None

    def search(self) -> NeighbourSearch | None:
        """The default reference's index, or None while it is being built."""
        reference = self.workspace.default("reference")
        return self.jobs.result(
            reference,
            "search",
            "job_index",
            lambda progress: self.workspace.search(self.model, reference, progress),
        )


@dataclass(frozen=True)
class Context:
    """One tab of the page in one language."""

    site: Site
    language: Language
    # The box of the Classify tab.
    tweet: gr.Textbox
    # Fires when the tab is shown, its address changes, or work that it waits for is done.
    # The event's `url` is the query string, as a dict.
    opened: Callable[..., Dependency]
    # An output: a dict of strings to merge into the query string, where "" removes a key.
    url: gr.HTML
    # An output: the `visitors.address` of a file for the browser to save.
    download: gr.HTML

    @property
    def model(self) -> Model:
        return self.site.model

    @property
    def workspace(self) -> Workspace:
        """The corpora that this audience may see. No other is within reach."""
        return self.site.workspace

    def translator(self, strings: str = "shell") -> Translator:
        return Translator(self.language, strings)

    def visitor(self, request: gr.Request) -> Visitor:
        return self.site.visitors.of(request)

    def pending(self) -> Markup:
        """Stands in for what a job is preparing. While it shows, `opened` fires after each job."""
        return render("pending.html", self.translator())

    def on(
        self,
        triggers: Any,
        handler: Callable[..., Any],
        inputs: Any = None,
        outputs: Any = None,
        *,
        lane: Lane = "click",
        **options: Any,
    ) -> Dependency:
        """`gr.on` for a listener that is not in the API, and whose `NadiError` is a message."""
        defaults = {"show_progress": "hidden", "trigger_mode": "always_last", **lane_options(lane)}
        listener: Dependency = gr.on(
            triggers,
            in_lane(handler, lane, self.translator()),
            inputs,
            outputs,
            api_visibility="private",
            **defaults | options,
        )
        return listener
