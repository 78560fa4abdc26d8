"""Drawing the tab, and downloading what it shows."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from markupsafe import Markup

from nadi_core.data.dates import DateOrderError
from nadi_core.data.messages import FileError
from nadi_core.errors import InputError
from nadi_core.reports.figures.matrix import confusion_figure
from nadi_core.reports.markup import notice, render
from nadi_core.reports.sample_sheet import label_choices
from nadi_core.reports.shares import template_values, write_shares_report, write_shares_table
from nadi_core.shares.binary import FLAGGED_DROP
from nadi_core.shares.groups import PERIODS
from nadi_core.shares.survey import Survey
from nadi_core.ui.tab import ActionResult, Drawing, PageRequest, attempt
from nadi_core.ui.tabs.dialects.choice import DATE_ORDERS, Choice, address_key
from nadi_core.ui.tabs.dialects.jobs import Findings, ScoredSet
from nadi_core.ui.tabs.dialects.labelling import SAMPLE_SIZES, Labelling
from nadi_core.ui.tabs.picker import file_picker


@dataclass(frozen=True)
class Shown:
    """What the tab shows of a set. A download is made from the same."""

    findings: Findings
    # The findings' survey, named, and corrected by the sample's labels if they suffice.
    survey: Survey
    # None while dialects are taken out of the set, as the sample was drawn from all of it.
    labelling: Labelling | None
    # Why the chosen column makes no groups, and why the labels cannot be used yet.
    group_fault: FileError | None
    sample_fault: FileError | None

    @classmethod
    def of(cls, request: PageRequest, choice: Choice, scored: ScoredSet) -> "Shown":
        t, (findings, group_fault) = request.t, choice.findings(scored)
        survey, name = findings.survey, choice.sources[choice.source]
        notes = [*scored.notes, *survey.notes]
        if scored.file_rows > len(scored.corpus):
            notes.append(t("sampled", rows=f"{len(scored.corpus):,}", all=f"{scored.file_rows:,}"))
        if without := t.labels(choice.without(scored)):
            name = t("set_without", name=name, labels=without)
            notes.append(t("taken_out", labels=without))
        groups = survey.groups.estimates if survey.groups else ()
        first, second = choice.named("first", groups), choice.named("second", groups)
        compared = (first, second) if first and second and first != second else None
        survey = replace(survey, name=name, notes=notes, compared=compared)

        labelling = Labelling(request, scored, survey.sample) if survey.sample else None
        sample_fault = None
        if labelling and (labels := labelling.labels()):
            try:
                survey = survey.corrected(labels)
            except FileError as fault:
                sample_fault = fault
        return cls(findings, survey, labelling, group_fault, sample_fault)


def view(request: PageRequest) -> Drawing:
    t, choice = request.t, Choice(request)
    if not request.site.model.calibrated:
        return Drawing(notice(t("uncalibrated"), "warning"))
    shown, (scored, refusal) = None, attempt(choice.scored)
    if scored:
        shown, refusal = attempt(Shown.of, request, choice, scored)
    # The picker explains a fault in an upload, beside the choices that may mend it.
    unreadable = choice.upload and not scored and isinstance(refusal, InputError)
    picker = Markup()
    if choice.upload:
        # A column named `country` may hold where the authors live, so it is not taken unasked.
        taken = {} if scored and scored.corpus.gold else {"label": None}
        fault = refusal if unreadable else None
        picker = file_picker(request, choice.upload, ("text", "label"), fault, taken)
    html = render(
        "dialects/tab.html",
        t,
        request=request,
        choice=choice,
        picker=picker,
        scored=scored,
        shown=shown,
        refusal=refusal,
        unreadable=unreadable,
        keyed=lambda names: [(address_key(name), name) for name in names],
        periods=[(period, t(f"by_{period}")) for period in PERIODS],
        date_orders=[(order, t(f"order_{order}")) for order in DATE_ORDERS],
        order_needed=shown is not None and isinstance(shown.group_fault, DateOrderError),
        sample_sizes=SAMPLE_SIZES,
        label_choices=label_choices(request.site.model.labels),
        flagged_drop=FLAGGED_DROP,
        **(template_values(shown.survey, t) if shown else {}),
    )
    figures = {}
    if shown and shown.findings.adapting:
        for moment in ("before", "after"):
            figures[moment] = confusion_figure(t, getattr(shown.findings.adapting, moment))
            # In the Errors tab a cell leads to its tweets; here it leads nowhere.
            for trace in figures[moment]["data"]:
                trace.pop("customdata", None)
    return Drawing(
        html, figures, title="" if choice.upload else choice.sources.get(choice.source, "")
    )


def download(request: PageRequest, kind: str, source: str = "") -> ActionResult:
    """Offer what `nadi dialects` would write for the set shown: `json`, `html`, `pdf` or `csv`."""
    choice = Choice(request, source)
    survey = Shown.of(request, choice, choice.scored()).survey
    suffix = kind if kind in ("json", "html", "pdf") else "csv"
    path = request.visitor.folder("dialects-result") / f"{choice.file_stem}-dialects.{suffix}"
    if suffix == "json":
        path.write_text(json.dumps(survey.to_dict(), ensure_ascii=False, indent=2), "utf-8")
    elif suffix == "html":
        write_shares_report(survey, path, request.t)
    elif suffix == "pdf":
        request.run("job_analysis", _write_figure, replace(survey, sample=None), path)
    else:
        write_shares_table(survey, path)
    return ActionResult(download=path)


def _write_figure(survey: Survey, path: Path) -> None:
    # Only the worker imports matplotlib, whose settings are not safe to share among threads.
    from nadi_core.reports.shares_figure import write_shares_figure

    write_shares_figure(survey, path)
