"""Systems side by side: two of them, a ranking of all, and what each member adds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nadi_core.analysis.comparison import Comparison, compare, member_gains, on_shared_labels
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.ranking import rank
from nadi_core.reports.figures.charts import bars_by_label
from nadi_core.reports.figures.matrix import difference_figure
from nadi_core.ui.tabs.workbench.panel import Panel, part
from nadi_core.ui.tabs.workbench.systems import OWN_MODEL, Systems, analysed
from nadi_core.ui.tabs.workbench.tweet_list import TweetList


def compare_view(listing: TweetList) -> Panel:
    return (
        Panel({"against": listing.against})
        | part("comparison", _comparison, listing)
        | part("ranking", ranking, listing.systems, fewest=3)
        | part("gains", _member_gains, listing)
    )


def _comparison(listing: TweetList) -> Panel:
    before = listing.systems.open(listing.against)
    comparison = analysed(listing.visit, _compare, listing.system, before)
    points = {code: gain * 100 for code, gain in comparison.label_gains.items()}
    figures = {
        "difference": difference_figure(listing.visit.t, comparison, listing.address.cell),
        "gains": bars_by_label(listing.visit.t, points, "+.1f"),
    }
    labels = zip(comparison.before.per_label, comparison.after.per_label, strict=True)
    changes = ({"code": now.code, "f1_before": was.f1, "f1_after": now.f1} for was, now in labels)
    return Panel({"comparison": comparison}, figures, {"changes": changes})


def _compare(after: Evaluation, before: Evaluation) -> Comparison:
    return compare(*on_shared_labels([before, after]))


def ranking(systems: Systems, fewest: int) -> Panel:
    """All the whole systems in order, if there are at least `fewest`."""
    if len(systems.unrefused) < fewest:
        return Panel()
    opened = {systems.names[key]: systems.open(key) for key in systems.unrefused}
    named = tuple((name, system.evaluation) for name, system in opened.items())
    private = next((each.upload for each in reversed(opened.values()) if each.upload), None)
    ranked = systems.visit.result("job_analysis", _rank, named, of=private)
    table = (
        {"system": row["name"], "macro_f1": row["macro_f1"]}
        | dict(zip(("low", "high"), row["macro_f1_interval"], strict=True))
        | {"accuracy": row["accuracy"]}
        for row in ranked["systems"]
    )
    return Panel({"ranking": ranked}, tables={"ranking": table})


def _rank(named: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    systems = [replace(evaluation, name=name) for name, evaluation in named]
    single_label = isinstance(systems[0], Evaluation)
    return rank(on_shared_labels(systems) if single_label else systems).to_dict()


def _member_gains(listing: TweetList) -> Panel:
    """Of the model on view, or else of the app's own."""
    visit, whole = listing.visit, listing.system
    if whole.model is None or whole.member:
        whole = listing.systems.open(OWN_MODEL)
    model, evaluation = whole.model, whole.evaluation
    gains = visit.result("job_analysis", member_gains, model, evaluation, of=whole.upload)
    return Panel({"gains": gains, "ensemble": evaluation.name}, tables={"members": gains})
