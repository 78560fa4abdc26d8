"""Systems side by side: two of them, a ranking of all, and what each member adds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nadi_core.analysis.comparison import compare, member_gains
from nadi_core.analysis.ranking import rank
from nadi_core.reports.figures import titled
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
    comparison = analysed(listing.request, compare, before, listing.system)
    t, names = listing.request.t, listing.systems.names
    both = t("compared", before=names[listing.against], after=names[listing.address.system])
    gains = {code: gain * 100 for code, gain in comparison.label_gains.items()}
    figures = {
        "difference": titled(difference_figure(t, comparison, listing.address.cell), both),
        "gains": titled(bars_by_label(t, gains, "+.1f"), both),
    }
    return Panel({"comparison": comparison}, figures)


def ranking(systems: Systems, fewest: int) -> Panel:
    """Rank the models and the files, but not the members, if there are at least `fewest`."""
    if len(systems.usable) < fewest:
        return Panel()
    opened = {systems.names[key]: systems.open(key) for key in systems.usable}
    named = tuple((name, system.evaluation) for name, system in opened.items())
    private = next((each.upload for each in reversed(opened.values()) if each.upload), None)
    ranked = systems.request.result("job_analysis", _rank, named, of=private)
    return Panel({"ranking": ranked})


def _rank(named: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    return rank([replace(evaluation, name=name) for name, evaluation in named]).to_dict()


def _member_gains(listing: TweetList) -> Panel:
    """Show what each member adds to the model on view, or else to the app's own."""
    request, whole = listing.request, listing.system
    if whole.model is None or whole.member:
        whole = listing.systems.open(OWN_MODEL)
    model, evaluation = whole.model, whole.evaluation
    gains = request.result("job_analysis", member_gains, model, evaluation, of=whole.upload)
    # A member that is not counted, or is counted alone, has a score but no gain to measure.
    measured = {each.name: each.gain for each in gains}
    members = [
        {"name": name, "alone": member.evaluation.macro_f1, "gain": measured.get(name)}
        for name, member in whole.members.items()
    ]
    return Panel({"gains": members if len(members) > 1 else [], "ensemble": evaluation.name})
