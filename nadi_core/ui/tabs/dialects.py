"""The Dialects tab: a set's shares, by group, and adapting to them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from markupsafe import Markup

from nadi_core.analysis.comparison import Comparison, compare
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.corpus import Corpus
from nadi_core.data.reading import corpus_of
from nadi_core.data.table import open_table
from nadi_core.data.writing import write_table
from nadi_core.errors import InputError
from nadi_core.labels import REGIONS, region_of
from nadi_core.model.model import Model
from nadi_core.reports.figures.matrix import confusion_figure
from nadi_core.reports.html import write_shares_report
from nadi_core.reports.markup import notice, render
from nadi_core.scores import Scores
from nadi_core.shares.binary import FLAGGED_DROP
from nadi_core.shares.groups import MAX_GROUPS, MIN_GROUP_ROWS
from nadi_core.shares.survey import Survey, survey
from nadi_core.support.arrays import Ints
from nadi_core.support.arrow import cell_texts
from nadi_core.support.limits import MAX_VISITOR_ROWS, UPLOAD
from nadi_core.ui.server.visitors import UPLOADED, Upload
from nadi_core.ui.tab import Done, Drawing, Tab, Visit, attempt
from nadi_core.ui.tabs.picker import file_picker
from nadi_core.workspace import Progress, Workspace

SLOT = "dialects"


@dataclass(frozen=True, eq=False)
class ScoredSet:
    corpus: Corpus
    scores: Scores
    # The rest is about an upload: which of its rows the corpus has, and how many it has itself.
    kept: Ints | None = None
    file_rows: int = 0
    other_columns: Sequence[str] = ()
    notes: Sequence[str] = ()
    label_fault: InputError | None = None


@dataclass(frozen=True, eq=False)
class Findings:
    """The last two fields need gold labels, and a set that is large enough to judge."""

    survey: Survey
    # How many predictions adapting changes.
    changed: int
    # By label and by region.
    gold_shares: dict[str, float] = field(default_factory=dict)
    adapting: Comparison | None = None


class Choice:
    """What an address asks for: its `source`, and `without`, `by` and `binary`."""

    def __init__(self, visit: Visit) -> None:
        self._visit, workspace = visit, visit.site.workspace
        entries = workspace.entries("evaluation") + workspace.entries()
        self.sources = {entry.name: entry.name for entry in entries}
        if uploaded := visit.visitor.uploads.get(SLOT):
            self.sources[UPLOADED] = uploaded.name
        asked = visit.address.get("source", "")
        self.source = asked if asked in self.sources else entries[0].name
        self.upload = uploaded if self.source == UPLOADED else None
        self.binary = "binary" in visit.address

    def scored(self) -> ScoredSet:
        visit, workspace, model = self._visit, self._visit.site.workspace, self._visit.site.model
        if upload := self.upload:
            most = None if visit.site.audience.owner else MAX_VISITOR_ROWS
            return visit.result(
                "job_scores", _score_upload, workspace, model, upload, most, of=upload
            )
        corpus = workspace.corpus(self.source)
        return visit.result("job_scores", _score, workspace, model, corpus, of=None)

    def without(self, scored: ScoredSet) -> tuple[str, ...]:
        asked = self._visit.address.get("without", "").split(",")
        return tuple(code for code in scored.corpus.labels if code in asked)

    def by(self, scored: ScoredSet) -> str | None:
        # The address has the column's place, as its name is the visitor's own.
        columns = {str(place): name for place, name in enumerate(scored.other_columns)}
        return columns.get(self._visit.address.get("by", ""))

    def findings(self, scored: ScoredSet) -> Findings:
        visit, upload = self._visit, self.upload
        asked = upload, self.without(scored), self.by(scored), self.binary
        return visit.result("job_analysis", _examine, visit.site.model, scored, *asked, of=upload)


def view(visit: Visit) -> Drawing:
    t, choice = visit.t, Choice(visit)
    if not visit.site.model.calibrated:
        return Drawing(notice(t("uncalibrated"), "warning"))
    findings, (scored, refusal) = None, attempt(choice.scored)
    if scored:
        findings, refusal = attempt(choice.findings, scored)
    # Only a fault in an upload has choices that may mend it.
    if refusal and not (choice.upload and isinstance(refusal, InputError)):
        raise refusal
    picker = Markup()
    if choice.upload:
        picker = file_picker(visit, choice.upload, ("text", "label"), None if scored else refusal)
    html = render(
        "dialects/tab.html",
        t,
        choice=choice,
        picker=picker,
        scored=scored,
        findings=findings,
        refused=refusal is not None,
        flagged_drop=FLAGGED_DROP,
        max_groups=MAX_GROUPS,
        least_rows=MIN_GROUP_ROWS,
    )
    figures = {}
    if findings and findings.adapting:
        for moment in ("before", "after"):
            figures[moment] = confusion_figure(t, getattr(findings.adapting, moment))
            # In the Errors tab a cell leads to its tweets; here it leads nowhere.
            for trace in figures[moment]["data"]:
                trace.pop("customdata", None)
    return Drawing(html, figures, title=choice.source if not choice.upload else "")


def download(visit: Visit, kind: str) -> Done:
    """What `nadi dialects` would write for the set that is shown: `json`, `html` or `csv`."""
    choice = Choice(visit)
    findings, refusal = attempt(lambda: choice.findings(choice.scored()))
    if not findings:
        raise refusal or InputError(visit.t("nothing_shown"))
    path = visit.visitor.folder("dialects-result") / "dialects"
    if kind == "json":
        text = json.dumps(findings.survey.to_dict(), ensure_ascii=False, indent=2)
        (path := path.with_suffix(".json")).write_text(text, "utf-8")
    elif kind == "html":
        name = choice.sources[choice.source]
        write_shares_report(findings.survey, name, path := path.with_suffix(".html"), visit.t)
    else:
        write_table(findings.survey.table(), path := path.with_suffix(".csv"))
    return Done(download=path)


def _score(workspace: Workspace, model: Model, corpus: Corpus, progress: Progress) -> ScoredSet:
    return ScoredSet(corpus, workspace.votes(model, corpus, progress).ensemble)


def _score_upload(
    workspace: Workspace, model: Model, upload: Upload, most: int | None, progress: Progress
) -> ScoredSet:
    columns, fault = upload.columns, None
    try:
        with open_table(upload.path, columns, UPLOAD) as table:
            corpus = corpus_of(table, labels=model.all_labels)
    except InputError as error:
        # Shares need no labels, so a fault in those is no reason to refuse the file.
        with open_table(upload.path, columns, UPLOAD) as table:
            corpus, fault = corpus_of(table, gold="ignored"), error
    kept = np.sort(np.random.default_rng(0).permutation(len(corpus))[:most])
    others = [name for name in table.header.choices if name != table.text_column]
    sample = corpus.take(kept)
    scores = workspace.votes(model, sample, progress).ensemble
    return ScoredSet(sample, scores, kept, len(corpus), others, table.notes, fault)


def _examine(
    model: Model,
    scored: ScoredSet,
    upload: Upload | None,
    without: Sequence[str],
    by: str | None,
    binary: bool,
) -> Findings:
    corpus, scores = scored.corpus, scored.scores
    rows = np.flatnonzero([code not in without for code in corpus.gold or corpus.ids])
    corpus, scores, cells = corpus.take(rows), scores.take(rows), []
    if upload and by and scored.kept is not None:
        with open_table(upload.path, replace(upload.columns, group=by), UPLOAD) as table:
            column = cell_texts(table.whole([by]).rows[by])
        cells = [column[row] for row in scored.kept[rows]]
    found = survey(model, [(corpus.texts, scores, cells)], by=by, binary=binary)
    adapted = found.estimate.adapt(scores)
    changed = int(np.sum(adapted.predicted != scores.predicted))
    if corpus.gold is None or not found.estimate.judged or not corpus.answerable(scores.labels):
        return Findings(found, changed)
    comparison = compare(Evaluation(corpus, scores), Evaluation(corpus, adapted))
    gold = corpus.take(scores.answered).require_gold()
    return Findings(found, changed, _gold_shares(gold, scores), comparison)


def _gold_shares(gold: Sequence[str], scores: Scores) -> dict[str, float]:
    """Each region's, and each label's unless some rows name only its region."""
    by_label, by_region = Counter(gold), Counter(map(region_of, gold))
    vague = set(by_label) & set(REGIONS)
    counts = {code: by_label[code] for code in scores.labels if region_of(code) not in vague}
    counts |= {region: by_region[region] for region in map(region_of, scores.labels)}
    return {name: count / len(gold) for name, count in counts.items()}


TAB = Tab("dialects", view, actions=[download])
