"""Where a system goes wrong and why: the matrix, tags, groups, calibration, leaks and probes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nadi_core.analysis.confusions import by_region, confused_pairs
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import calibration_error
from nadi_core.analysis.probes.pairs import Pairs, read_pairs
from nadi_core.analysis.probes.running import run_probes
from nadi_core.analysis.tags import TAGS, scores_by_names, tag_figures
from nadi_core.analysis.trust import Coverage, ReliabilityBin, coverage_curve, reliability
from nadi_core.reports.figures import titled
from nadi_core.reports.figures.charts import coverage_figure, reliability_figure
from nadi_core.reports.figures.matrix import confusion_figure
from nadi_core.support.arrays import Ints
from nadi_core.ui.tab import attempt
from nadi_core.ui.tabs.answer_panels import explanation_panel
from nadi_core.ui.tabs.picker import file_picker
from nadi_core.ui.tabs.workbench.group_scores import group_scores
from nadi_core.ui.tabs.workbench.panel import Paging, Panel, part
from nadi_core.ui.tabs.workbench.systems import analysed
from nadi_core.ui.tabs.workbench.tweet_list import TweetList
from nadi_core.ui.tabs.workbench.tweet_sets import upload_limits

PAIRS_SLOT = "pairs"


def matrix_view(listing: TweetList) -> Panel:
    address, confusion = listing.address, listing.system.evaluation.confusion
    shown = by_region(confusion) if address.selection.by_region else confusion
    figure = confusion_figure(listing.request.t, shown, shares=address.shares, chosen=address.cell)
    return Panel(
        {"matrix": shown, "labels": shown.per_label, "pairs": confused_pairs(confusion)[:3]},
        {"matrix": titled(figure, listing.systems.names[address.system])},
    )


def why_view(listing: TweetList) -> Panel:
    evaluation, (tags, _) = listing.system.evaluation, attempt(listing.all_tags)
    tags, listed = tags or listing.system.tags, _narrowed_rows(listing)
    found = {each.tag: each for each in tag_figures(evaluation, tags)}
    in_list = {} if listed is None else {tag: int(tags[tag][listed].sum()) for tag in found}
    values = {"needs": TAGS, "found": found, "by_names": scores_by_names(evaluation)}
    return Panel(values | {"in_list": in_list})


def _narrowed_rows(listing: TweetList) -> Ints | None:
    """Return the listed rows, or None if they are the whole set or are not known yet."""
    rows, _ = attempt(lambda: listing.selected)
    return None if rows is None or len(rows) == len(listing.tweets.corpus) else rows


def groups_view(listing: TweetList) -> Panel:
    """Score each value of the chosen column of an uploaded set."""
    listed = _narrowed_rows(replace(listing, address=replace(listing.address, group="")))
    return group_scores(listing.request, listing.system, listing.groups, listed)


def leaks_view(listing: TweetList) -> Panel:
    return Panel({"leaks": listing.leaks()})


def trust_view(listing: TweetList) -> Panel:
    if not listing.system.evaluation.has_probabilities:
        return Panel()
    t, threshold = listing.request.t, listing.address.selection.confidence[0]
    error, bins, curve = analysed(listing.request, _calibration, listing.system)
    chosen = next((point for point in curve if point.threshold >= threshold), None)
    return Panel(
        {"error": error, "chosen": chosen},
        {"reliability": reliability_figure(t, bins), "coverage": coverage_figure(t, curve, chosen)},
    )


def _calibration(evaluation: Evaluation) -> tuple[float, list[ReliabilityBin], list[Coverage]]:
    both = evaluation.scores, evaluation.gold
    return calibration_error(*both), reliability(*both), coverage_curve(*both)


def probes_view(listing: TweetList) -> Panel:
    request, own, picker = listing.request, None, ""
    if file := request.visitor.uploads.get(PAIRS_SLOT):
        reading = read_pairs, file.path, upload_limits(request)
        own, refusal = request.try_result("job_read", *reading, of=file)
        picker = file_picker(request, file, (), refusal)
        if own is None and not refusal:
            return Panel({"picker": picker}, unready={"results": None})
    return Panel({"picker": picker}) | part("results", _probes, listing, tuple(own or ()))


def _probes(listing: TweetList, own: Sequence[Pairs]) -> Panel:
    """Show the table of probes, the pairs of the chosen one, and the pair that is open."""
    request, address, system = listing.request, listing.address, listing.system
    upload, member = request.visitor.uploads[PAIRS_SLOT] if own else system.upload, system.member
    probing = run_probes, system.model, listing.tweets.corpus, own
    if not system.model or not (results := request.result("job_probes", *probing, of=upload)):
        return Panel()
    # It opens on the probe that most surely goes against its expectation.
    worst = max(results, key=lambda probe: probe.interval(member)[0] * (not probe.should_move))
    probe = next((probe for probe in results if probe.name == address.probe), worst)
    order = np.argsort(probe.changed(member) == probe.should_move, kind="stable")
    values = {"probes": results, "probe": probe, "paging": Paging.of(address.page, order, 5)}
    if address.case is not None and address.case < len(order):
        values["explanation"] = explanation_panel(request, probe.after[address.case])
    return Panel(values)
