"""The Dialects tab: a set's shares, the dialects that it lacks, and what adapting does."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import gradio as gr
import numpy as np

from nadi_core.analysis.comparison import Comparison, compare
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.corpus import Corpus
from nadi_core.data.download import Progress
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.limits import MAX_VISITOR_ROWS, UPLOAD
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.shares.binary import FLAGGED_DROP
from nadi_core.shares.estimate import MIN_ROWS
from nadi_core.shares.survey import Survey, survey
from nadi_core.ui.components import dropzone, figure_json, panel, payload, plot
from nadi_core.ui.context import Context
from nadi_core.ui.figures.matrix import confusion_figure
from nadi_core.ui.i18n import Translator
from nadi_core.ui.markup import notice, render
from nadi_core.ui.visitors import address
from nadi_core.ui.worker import read_apart

# No corpus of a workspace can have this name.
UPLOADED = "_upload"

Drawn = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Findings:
    """The last two fields need gold labels, and a set that is large enough to judge."""

    survey: Survey
    # How many predictions adapting changes.
    changed: int
    gold_shares: dict[str, float] | None = None
    adapting: Comparison | None = None


def examine(
    model: Model, corpus: Corpus, scores: Scores, without: Collection[str] = ()
) -> Findings:
    """Survey `corpus`, less the rows whose gold label is in `without`, and adapt its `scores`."""
    if without:
        kept = ~np.isin(corpus.require_gold(), list(without))
        corpus, scores = corpus.take(kept), scores.take(kept)
    surveyed = survey(model, [(corpus.texts, scores)], binary=True)
    adapted = surveyed.estimate.adapt(scores)
    changed = int(np.sum(adapted.predicted != scores.predicted))
    if corpus.gold is None or not surveyed.estimate.judged:
        return Findings(surveyed, changed)
    counts = Counter(corpus.take(scores.answered).require_gold())
    shares = {code: counts[code] / counts.total() for code in scores.labels}
    comparison = compare(Evaluation(corpus, scores), Evaluation(corpus, adapted))
    return Findings(surveyed, changed, shares, comparison)


@dataclass(frozen=True, eq=False)
class _Question:
    """A set, and the `rest` of it that is left without some of its dialects."""

    corpus: Corpus
    without: tuple[str, ...]
    rest: Corpus

    @classmethod
    def of(cls, corpus: Corpus, without: tuple[str, ...]) -> "_Question":
        kept = LabelSpace.of(set(corpus.labels) - set(without))
        return cls(corpus, without, corpus.only(kept) if without else corpus)


@dataclass
class _Page:
    """What one open page has brought and asked."""

    upload: Corpus | None = None
    # The rows of the file, of which `upload` may be a sample.
    file_rows: int = 0
    # Why the upload's labels could not be read.
    label_fault: str = ""
    question: _Question | None = None


def build(context: Context) -> None:
    tab = _Tab(context)
    t = tab.t
    panel(render("introduction.html", t))
    with gr.Row(elem_classes="dialects-source"):
        chooser = panel(elem_id="dialects-chooser")
        zone = dropzone(t, t("drop"), t("drop_hint"), elem_id="dialects-file")
    report = panel()
    with gr.Row(elem_classes="dialects-matrices"):
        before, after = _matrix(t, "before"), _matrix(t, "after")

    outputs = [chooser, report, before, after, context.url]
    context.on(context.opened, tab.opened, None, outputs)
    context.on(chooser.click, tab.choose, None, outputs)
    context.on(zone.upload, tab.upload, None, outputs, lane="heavy")
    context.on(report.click, tab.download, None, context.download)


def _matrix(t: Translator, moment: str) -> gr.HTML:
    with gr.Column(elem_classes="card", elem_id=f"{moment}-adapting"):
        panel(render("dialects/matrix.html", t, moment=moment))
        return plot("540px")


class _Tab:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.t = context.translator("dialects")
        # Pages share the findings of a whole corpus. Those of an upload or a part go with the page.
        self._findings: WeakKeyDictionary[Corpus, Findings] = WeakKeyDictionary()

    def opened(self, event: gr.EventData, request: gr.Request) -> Drawn:
        return self._draw(self._page(request), event.url)

    def choose(self, event: gr.EventData, request: gr.Request) -> Drawn:
        choice = payload(event)
        query = {"set": choice["value"]} if "value" in choice else choice
        return self._draw(self._page(request), query)

    def upload(self, event: gr.EventData, request: gr.Request) -> Drawn:
        path = self._context.visitor(request).receive(event, "dialects")
        labels, page = self._context.model.all_labels, self._page(request)
        sample = None if self._context.site.audience.owner else MAX_VISITOR_ROWS
        read = partial(read_apart, path, sample, limits=UPLOAD)
        try:
            found, fault = read(labels=labels), ""
        except InputError as error:
            # Shares need no labels, and a label column may be about something else altogether.
            found, fault = read(gold="ignored"), str(error)
        (page.upload, page.file_rows), page.label_fault = found, fault
        return self._draw(page, {"set": UPLOADED})

    def download(self, request: gr.Request) -> str:
        """What `nadi dialects --json` would print for the set that is shown."""
        question = self._page(request).question
        if question is None or question.rest not in self._findings:
            raise InputError(self.t("nothing_shown"))
        path = self._context.visitor(request).folder("dialects-result") / "dialects.json"
        survey = self._findings[question.rest].survey
        path.write_text(json.dumps(survey.to_dict(), ensure_ascii=False, indent=2), "utf-8")
        return address(path)

    def _page(self, request: gr.Request) -> _Page:
        page: _Page = self._context.visitor(request).kept.setdefault("dialects", _Page())
        return page

    def _draw(self, page: _Page, query: Mapping[str, Any]) -> Drawn:
        """The chooser, the report, both matrices and the address, for an untrusted query."""
        workspace = self._context.workspace
        sets = {e.name: e.name for e in workspace.entries("evaluation") + workspace.entries()}
        default = next(iter(sets))
        if page.upload is not None:
            sets = {UPLOADED: page.upload.name} | sets
        name = str(query.get("set")) if str(query.get("set")) in sets else default
        uploaded = page.upload if name == UPLOADED else None
        corpus = uploaded or workspace.corpus(name)
        asked = str(query.get("without")).split(",")
        without = tuple(code for code in corpus.labels if code in asked)
        if not page.question or (page.question.corpus, page.question.without) != (corpus, without):
            page.question = _Question.of(corpus, without)

        chooser = render(
            "dialects/chooser.html",
            self.t,
            sets=sets,
            chosen=name,
            corpus=corpus,
            without=without,
            file_rows=page.file_rows if uploaded else len(corpus),
            label_fault=page.label_fault if uploaded else "",
        )
        query = {"set": "" if name == default else name, "without": ",".join(without)}
        return chooser, *self._report(page.question), query

    def _report(self, question: _Question) -> tuple[str, str, str]:
        context, t = self._context, self.t
        if not context.model.calibrated:
            return notice(t, t("uncalibrated"), "warning"), "", ""

        def find(progress: Progress) -> Findings:
            if question.rest not in self._findings:
                scores = context.workspace.votes(context.model, question.corpus, progress).ensemble
                found = examine(context.model, question.corpus, scores, question.without)
                self._findings[question.rest] = found
            return self._findings[question.rest]

        findings = context.site.jobs.result(question.rest, self, "job_analysis", find)
        if findings is None:
            return context.pending(), "", ""
        estimate = findings.survey.estimate
        if not estimate.judged:
            too_small = t("too_small", least=MIN_ROWS, rows=estimate.answered)
            return notice(t, too_small, "warning"), "", ""
        report = render("dialects/report.html", t, findings=findings, flagged_drop=FLAGGED_DROP)
        if findings.adapting is None:
            return report, "", ""
        before, after = (
            figure_json(confusion_figure(t, confusion))
            for confusion in (findings.adapting.before, findings.adapting.after)
        )
        return report, before, after
