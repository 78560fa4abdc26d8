"""The map of a set, with the selected tweets lit and a typed one pinned."""

from typing import Any

import numpy as np

from nadi_core.analysis.projection import TweetMap
from nadi_core.labels import LabelSpace
from nadi_core.reports.figures import name_of
from nadi_core.reports.figures.scatter import Point, PointGroup, map_figure
from nadi_core.reports.markup import render
from nadi_core.reports.palette import RIGHT, WRONG, colour
from nadi_core.text.normalising import row_hashes
from nadi_core.ui.tab import PageRequest, PendingError, attempt
from nadi_core.ui.tabs.workbench.address import whole_number
from nadi_core.ui.tabs.workbench.panel import Panel
from nadi_core.ui.tabs.workbench.systems import OWN_MODEL, Systems
from nadi_core.ui.tabs.workbench.tweet_list import TweetList
from nadi_core.ui.tabs.workbench.tweet_sets import TweetSet, embedded, named_set, tweet_map


def map_view(listing: TweetList) -> Panel:
    request, address, evaluation = listing.request, listing.address, listing.system.evaluation
    try:
        drawn = tweet_map(request, listing.tweets, method := address.method)
    except PendingError:
        # PCA stands in for a slower map.
        drawn = tweet_map(request, listing.tweets, method := "pca")
    codes = evaluation.predicted if address.colouring == "predicted" else evaluation.gold
    labels = LabelSpace.of(set(codes.tolist()))
    if address.colouring == "correct":
        groups = [PointGroup(RIGHT, evaluation.correct), PointGroup(WRONG, ~evaluation.correct)]
    else:
        groups = [
            PointGroup(colour(code), codes == code, name_of(request.t, code)) for code in labels
        ]
    lit, _ = attempt(lambda: listing.selected)
    pin, remark = _pin(request, listing.tweets, drawn)
    figure = map_figure(
        drawn,
        groups,
        np.arange(len(evaluation)) if lit is None else lit,
        lasso=address.selection.lasso if address.lasso_on == method else (),
        pin=pin,
    )
    values = {"tweet_map": drawn, "method": method, "legend": labels, "remark": remark}
    return Panel(values | {"outcomes": {"correct": RIGHT, "errors": WRONG}}, {"map": figure})


def _pin(
    request: PageRequest, tweets: TweetSet, drawn: TweetMap
) -> tuple[tuple[Point, str] | None, str]:
    """Return the typed tweet's place and caption, or else why it has none."""
    t, model, typed = request.t, request.site.model, request.typed.get("tweet", "")
    if not typed.strip():
        return None, ""
    votes = model.votes(typed, members=False)
    (answer,) = model.answers(votes).predictions()
    if answer.reason or not row_hashes([typed])[0]:
        return None, t.reason(answer.reason) if answer.reason else t("not_placed")
    both, refusal = attempt(embedded, request, tweets)
    if both is None:
        return None, t.error(refusal) if refusal else t("pending")
    place = drawn.place(model.embed(typed, votes.ensemble)[0], both[0].vectors)
    return (place, t("your_tweet", dialect=name_of(t, answer.dialect))), ""


def peek(request: PageRequest, corpus: str, row: str) -> dict[str, Any] | None:
    """Return the key and the tooltip of a point of a map."""
    tweets, key, at = (
        named_set(request, corpus),
        request.address.get("system", ""),
        whole_number(row),
    )
    systems = Systems(request, tweets)
    system = systems.open(key if key in systems.names else OWN_MODEL)
    if at is None or at >= len(tweets.corpus):
        return None
    html = render("workbench/tip.html", request.t, evaluation=system.evaluation, row=at, inks={})
    return {"tweet": tweets.key_of(at), "html": str(html)}
