"""Each view as a function of what it needs. It gives its template's values, figures and tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from nadi_core.analysis.comparison import (
    Comparison,
    MemberGain,
    compare,
    member_gains,
    on_shared_labels,
)
from nadi_core.analysis.confusions import by_region, confused_pairs
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import Confusion, LabelFigures, calibration_error
from nadi_core.analysis.multilabel import MultiLabelEvaluation, fit_thresholds
from nadi_core.analysis.probes import Pairs, ProbeResult, read_pairs, run_probes
from nadi_core.analysis.ranking import rank
from nadi_core.analysis.selection import matching
from nadi_core.analysis.sheets import answered_sheet, multilabel_table
from nadi_core.analysis.tags import TAGS, TagFigures, scores_by_names, tag_figures
from nadi_core.analysis.trust import Coverage, ReliabilityBin, coverage_curve, reliability
from nadi_core.analysis.verdicts import Judgements
from nadi_core.arrays import Ints, Mask
from nadi_core.corpus import Corpus
from nadi_core.data.messages import FileError
from nadi_core.errors import NadiError
from nadi_core.labels import LabelSpace
from nadi_core.text import row_hashes
from nadi_core.ui.explanation import explanation_panel, reason_in
from nadi_core.ui.figures import Figure, name_of
from nadi_core.ui.figures.charts import bars_by_label, coverage_figure, reliability_figure
from nadi_core.ui.figures.matrix import confusion_figure, difference_figure
from nadi_core.ui.figures.scatter import PointGroup, map_figure
from nadi_core.ui.i18n import Translator
from nadi_core.ui.palette import RIGHT, WRONG, colour
from nadi_core.ui.picker import file_picker
from nadi_core.ui.tab import Visit
from nadi_core.ui.workbench.address import Address
from nadi_core.ui.workbench.systems import (
    SET_SLOT,
    UPLOADED,
    System,
    TweetSet,
    analysed,
    embedded,
    open_set,
    open_system,
    prediction_files,
    system_names,
    tweet_map,
    upload_limits,
    whole_systems,
)
from nadi_core.ui.workbench.tweet_list import Download, Paging, columns_of

MOST_PREDICTION_FILES = 8
PAIRS_SLOT = "pairs"


@dataclass(frozen=True)
class Panel:
    """A table is made only when it is downloaded."""

    values: dict[str, Any]
    figures: dict[str, Figure] = field(default_factory=dict)
    tables: dict[str, Callable[[], Download]] = field(default_factory=dict)

    def __or__(self, other: "Panel") -> "Panel":
        return Panel(
            self.values | other.values, self.figures | other.figures, self.tables | other.tables
        )


def matrix_view(t: Translator, address: Address, confusion: Confusion) -> Panel:
    shown = by_region(confusion) if address.regions else confusion
    cell, gold = (address.selection.gold, address.selection.predicted), shown.gold_labels

    def counts() -> Download:
        return {"gold": gold} | {c: [shown.count(row, c) for row in gold] for c in shown.labels}

    return Panel(
        {"labels": shown.per_label, "pairs": confused_pairs(confusion)[:3]},
        {"matrix": confusion_figure(t, shown, shares=address.shares, chosen=cell)},
        {"matrix": counts, "labels": partial(columns_of, LabelFigures, shown.per_label)},
    )


def why_view(evaluation: Evaluation, tags: Mapping[str, Mask]) -> Panel:
    found = tag_figures(evaluation, tags)
    values = {"needs": TAGS, "found": {figures.tag: figures for figures in found}}
    values["by_names"] = scores_by_names(evaluation)
    return Panel(values, tables={"tags": partial(columns_of, TagFigures, found)})


def trust_view(visit: Visit, system: System, threshold: float) -> Panel:
    found = analysed(visit, _calibration, system) if system.evaluation.has_probabilities else None
    if found is None:
        return Panel({"error": None})
    error, bins, curve = found
    chosen = next((point for point in curve if point.threshold >= threshold), None)
    figures = {
        "reliability": reliability_figure(visit.t, bins),
        "coverage": coverage_figure(visit.t, curve, chosen),
    }
    return Panel({"error": error, "chosen": chosen}, figures)


def _calibration(evaluation: Evaluation) -> tuple[float, list[ReliabilityBin], list[Coverage]]:
    both = evaluation.scores, evaluation.gold
    return calibration_error(*both), reliability(*both), coverage_curve(*both)


def probes_view(visit: Visit, address: Address, corpus: Corpus, system: System) -> Panel:
    """The table of probes, the pairs of the chosen one, and the pair that is open."""
    file, picker = visit.visitor.uploads.get(PAIRS_SLOT), None
    own: Sequence[Pairs] | None = ()
    if file is not None:
        refusal = None
        try:
            own = visit.result("job_read", read_pairs, file.path, upload_limits(visit), of=file)
        except NadiError as error:
            refusal = error
        picker = file_picker(visit, file, (), refusal)
    results: list[ProbeResult] | None = None
    if system.model is not None and own is not None:
        pairs, private = tuple(own), file if own else system.upload
        results = visit.result("job_probes", run_probes, system.model, corpus, pairs, of=private)
    member = system.member
    values: dict[str, Any] = {"probes": results, "member": member, "picker": picker, "case": None}
    if not results:
        return Panel(values | {"probe": None})
    # It opens on the probe that most surely goes against its expectation.
    worst = max(results, key=lambda probe: probe.interval(member)[0] * (not probe.should_move))
    probe = next((probe for probe in results if probe.name == address.probe), worst)
    order = np.argsort(probe.changed(member) == probe.should_move, kind="stable")
    values |= {"probe": probe, "paging": (paging := Paging.of(address.page, len(order), 5))}
    values["cases"] = paging.cut(order)
    if address.case is not None and address.case < len(order):
        values["case"] = address.case
        values["explanation"] = explanation_panel(visit, probe.after[address.case])

    def figures() -> Download:
        low, high = zip(*(each.interval(member) for each in results), strict=True)
        return {
            "probe": [each.name for each in results],
            "should_move": [each.should_move for each in results],
            "pairs": [len(each.before) for each in results],
            "changed": [each.share(member) for each in results],
            "low": low,
            "high": high,
        }

    def cases() -> Download:
        was, now = probe.answers[member].tolist()
        texts = {"before": probe.before, "after": probe.after}
        return texts | {"answer_before": was, "answer_after": now}

    return Panel(values, tables={"probes": figures, "probe-pairs": cases})


def compare_view(visit: Visit, address: Address, before: System | None, after: System) -> Panel:
    comparison = analysed(visit, _compare, after, before) if before else None
    if comparison is None:
        return Panel({"comparison": None})
    cell = address.selection.gold, address.selection.predicted
    points = {code: gain * 100 for code, gain in comparison.label_gains.items()}
    figures = {
        "difference": difference_figure(visit.t, comparison, cell),
        "gains": bars_by_label(visit.t, points, "+.1f"),
    }
    changes: Download = {
        "code": list(points),
        "f1_before": [label.f1 for label in comparison.before.per_label],
        "f1_after": [label.f1 for label in comparison.after.per_label],
    }
    return Panel({"comparison": comparison}, figures, {"changes": lambda: changes})


def _compare(after: Evaluation, before: Evaluation) -> Comparison:
    return compare(*on_shared_labels([before, after]))


def ranking_view(visit: Visit, tweets: TweetSet, fewest: int) -> Panel:
    """All the whole systems in order, if there are at least `fewest`."""
    opened, ranking = whole_systems(visit, tweets), None
    if len(opened) < fewest:
        return Panel({"ranked": False})
    systems = {key: system for key, system in opened.items() if system is not None}
    if len(systems) == len(opened):
        names = system_names(visit, tweets)
        named = tuple((names[key], system.evaluation) for key, system in systems.items())
        private = next((each.upload for each in reversed(systems.values()) if each.upload), None)
        ranking = visit.result("job_analysis", _rank, named, of=private)

    def table() -> Download:
        rows = ranking["systems"] if ranking else []
        return {
            "system": [row["name"] for row in rows],
            "macro_f1": [row["macro_f1"] for row in rows],
            "low": [row["macro_f1_interval"][0] for row in rows],
            "high": [row["macro_f1_interval"][1] for row in rows],
            "accuracy": [row["accuracy"] for row in rows],
        }

    return Panel({"ranked": True, "ranking": ranking}, tables={"ranking": table})


def _rank(named: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    systems = [replace(evaluation, name=name) for name, evaluation in named]
    single_label = isinstance(systems[0], Evaluation)
    return rank(on_shared_labels(systems) if single_label else systems).to_dict()


def members_view(visit: Visit, whole: System | None) -> Panel:
    """What each member adds to a whole model."""
    gains = whole and visit.result(
        "job_analysis", member_gains, whole.model, whole.evaluation, of=whole.upload
    )
    values = {"gains": gains, "ensemble": whole and whole.evaluation.name}
    return Panel(values, tables={"members": partial(columns_of, MemberGain, gains or ())})


def verdicts_view(corpus: Corpus, judgements: Judgements) -> Panel:
    tables: dict[str, Callable[[], Download]] = {
        "verdicts": partial(answered_sheet, corpus, judgements),
        "multi-label": partial(multilabel_table, corpus, judgements),
    }
    return Panel({"judged": bool(judgements)}, tables=tables)


def files_view(visit: Visit, tweets: TweetSet | None) -> Panel:
    """How each upload was read, or why it was refused, and the slot for the next one."""
    pickers, refusal = [], None
    if file := visit.visitor.uploads.get(SET_SLOT):
        roles: tuple[str, ...] = ("text", "label", "id")
        try:
            opened = open_set(visit, UPLOADED)
            roles = ("text", "id") if opened and opened.marks else roles
        except NadiError as error:
            refusal = error
        pickers.append(("", refusal, file_picker(visit, file, roles, refusal)))
    if tweets is None:
        return Panel({"pickers": pickers, "slot": None})
    files, names, refused = prediction_files(visit, tweets.key), system_names(visit, tweets), []
    for slot, file in files.items():
        column, refusal = file.choices.get("prediction"), None
        try:
            system = open_system(visit, tweets, slot)
            column = system.evaluation.column if system else None
        except NadiError as error:
            refusal = error
            refused.append(slot)
        unclear = isinstance(refusal, FileError) and refusal.option == "prediction"
        roles = ("prediction",) if column or unclear else ()
        picker = file_picker(visit, file, roles, refusal, {"prediction": column})
        pickers.append((names[slot] if names[slot] != file.name else "", refusal, picker))
    slots = (f"file.{tweets.key}.{number}" for number in range(1, MOST_PREDICTION_FILES + 1))
    free = [*refused, *(slot for slot in slots if slot not in files), ""]
    return Panel({"pickers": pickers, "slot": free[0]})


def map_view(
    visit: Visit, address: Address, tweets: TweetSet, evaluation: Evaluation, lit: Ints | None
) -> Panel:
    """The map, with the rows `lit` and the typed tweet pinned. PCA stands in for a slower one."""
    t, model, typed = visit.t, visit.site.model, visit.typed.get("tweet", "")
    try:
        drawn = tweet_map(visit, tweets, method := address.method)
        sketch = drawn is None and method != "pca"
        drawn = drawn or tweet_map(visit, tweets, method := "pca")
    except NadiError as error:
        return Panel({"tweet_map": None, "unmapped": t.error(error)})
    if drawn is None:
        return Panel({"tweet_map": None, "unmapped": ""})
    codes = evaluation.predicted if address.colouring == "predicted" else evaluation.gold
    labels = LabelSpace.of(set(codes.tolist()))
    if address.colouring == "correct":
        groups = [PointGroup(RIGHT, evaluation.correct), PointGroup(WRONG, ~evaluation.correct)]
    else:
        groups = [PointGroup(colour(code), codes == code, name_of(t, code)) for code in labels]
    pin, remark = None, ""
    if typed.strip():
        (answer,) = model.predict(typed)
        vector = model.embed([typed])[0]
        if answer.reason is not None:
            remark = reason_in(Translator(t.language, "classify"), answer.reason)
        elif not row_hashes([typed])[0]:
            remark = t("not_placed")
        elif (both := embedded(visit, tweets)) is None:
            remark = t("pending")
        else:
            caption = t("your_tweet", dialect=name_of(t, answer.dialect))
            pin = drawn.place(vector, both[0].vectors), caption
    figure = map_figure(
        drawn,
        groups,
        np.arange(len(evaluation)) if lit is None else lit,
        lasso=address.selection.lasso if address.lasso_on == method else (),
        pin=pin,
    )
    values = {"tweet_map": drawn, "unmapped": "", "method": method, "sketch": sketch}
    outcomes = {"correct": RIGHT, "errors": WRONG}
    return Panel(
        values | {"labels": labels, "outcomes": outcomes, "remark": remark}, {"map": figure}
    )


def marks_view(visit: Visit, address: Address, tweets: TweetSet, system: System) -> Panel:
    """A multi-label set: figures by country, and the sentences behind them."""
    evaluation: MultiLabelEvaluation = system.evaluation
    gold, selection = evaluation.gold, address.selection
    codes = np.array(gold.labels.codes)
    kinds = {"missed": evaluation.missed, "overclaimed": evaluation.overclaimed}
    kind = next((tag for tag in selection.tags if tag in kinds), "all")
    marks = kinds.get(kind, gold.valid | evaluation.claimed)
    kept = matching(gold.corpus, selection.search)
    if selection.gold in gold.labels:
        kept &= marks[:, codes == selection.gold].any(axis=1)
    elif kind in kinds:
        kept &= marks.any(axis=1)
    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(-(evaluation.claimed != gold.valid)[rows].sum(axis=1), kind="stable")]
    parts = {"found": evaluation.claimed & gold.valid, **kinds}

    def sentence(row: int) -> dict[str, Any]:
        texts = {"id": gold.corpus.ids[row], "text": gold.corpus.texts[row]}
        return texts | {name: codes[mask[row]].tolist() for name, mask in parts.items()}

    def table() -> Download:
        listed = [sentence(row) for row in rows.tolist()]
        texts = {name: [each[name] for each in listed] for name in ("id", "text")}
        return texts | {name: [" ".join(each[name]) for each in listed] for name in parts}

    paging, row = Paging.of(address.page, len(rows)), tweets.row_of(address.tweet)
    values = {
        "labels": evaluation.per_label,
        "thresholds": evaluation.can_fit_thresholds
        and visit.result("job_analysis", fit_thresholds, gold, evaluation.scores, of=system.upload),
        "kind": kind,
        "rows": rows,
        "paging": paging,
        "sentences": {tweets.key_of(row): sentence(row) for row in paging.cut(rows)},
        "sentence": None if row is None else sentence(row),
        "explanation": row is not None and explanation_panel(visit, gold.corpus.texts[row]),
    }
    labels = partial(columns_of, LabelFigures, evaluation.per_label)
    return Panel(values, tables={"tweets": table, "labels": labels})
