"""The whole of a tab, drawn from its address: the headline, a panel, the list and an open tweet."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nadi_core.analysis.confusions import by_region
from nadi_core.analysis.leaks import without_seen
from nadi_core.analysis.verdicts import VERDICTS
from nadi_core.arrays import Ints
from nadi_core.errors import NadiError
from nadi_core.ui.errors import panels
from nadi_core.ui.errors.desk import UPLOAD, Desk
from nadi_core.ui.errors.filters import Filters
from nadi_core.ui.errors.maps import map_panel
from nadi_core.ui.errors.pair import chosen_pair, pair_errors, pair_panel
from nadi_core.ui.errors.panels import Panel
from nadi_core.ui.errors.tweets import Page, tweets_at
from nadi_core.ui.errors.view import VIEWS
from nadi_core.ui.explanation import explanation_panel
from nadi_core.ui.figures import as_json, compact
from nadi_core.ui.markup import render

TWEETS_A_PAGE = 10

_PANELS = {
    "matrix": panels.matrix,
    "why": panels.why,
    "trust": panels.trust,
    "compare": panels.compare,
    "verdicts": panels.uploads,
    "leaks": panels.leaks,
    "files": panels.uploads,
}


@dataclass(frozen=True)
class Unsaved:
    """What a page shows that is not in its address, as typed text never is."""

    # The open tweet as it has been edited, and the tweet typed for the map.
    edited: str | None = None
    typed: str = ""
    # Whether the screen is as narrow as a phone's.
    narrow: bool = False


def draw(desk: Desk, unsaved: Unsaved) -> dict[str, Any]:
    """What `static/js/workbench.js` paints: HTML, and a figure for each canvas."""
    content = Panel({"evaluation": None, "failure": ""})
    try:
        if bench := desk.bench(desk.system):
            content = _content(Filters(desk, bench), unsaved)
    except NadiError as error:
        content = Panel({"evaluation": None, "failure": str(error)})
    values = {"desk": desk, "view": desk.view, "views": VIEWS, "upload": UPLOAD, "unsaved": unsaved}
    html = render("errors/page.html", desk.t, **values | content.values)
    figures = {
        name: compact(figure) if unsaved.narrow else figure
        for name, figure in content.figures.items()
    }
    return {"html": html, "figures": as_json(figures)}


def _content(filters: Filters, unsaved: Unsaved) -> Panel:
    view, bench = filters.desk.view, filters.bench
    pair = chosen_pair(filters) if view.name == "pair" else None
    rows, errors, refusal = None, None, ""
    try:
        if pair is None:
            rows = filters.rows(view.selection)
        elif errors := pair_errors(filters, pair):
            rows = np.concatenate(errors)
    except NadiError as error:
        refusal = str(error)
    if view.name == "map":
        panel = map_panel(filters, rows, unsaved.typed)
    elif view.name == "pair":
        panel = pair_panel(filters, pair, errors) if pair else Panel({"pair": None})
    else:
        panel = _PANELS[view.name](filters)
    page = Page.of(view.page, 0 if rows is None else len(rows), TWEETS_A_PAGE)
    values = {
        "evaluation": bench.evaluation,
        "filters": filters,
        "regions": by_region(bench.evaluation.confusion),
        "unseen": without_seen(bench.evaluation),
        "correction": filters.correction,
        "rows": rows,
        "refusal": refusal,
        "page": page,
        "tweets": [] if rows is None else tweets_at(filters, page.cut(rows)),
        "opened": _open_tweet(filters, rows, unsaved.edited),
    }
    return Panel(values | panel.values, panel.figures)


def _open_tweet(filters: Filters, rows: Ints | None, edited: str | None) -> dict[str, Any] | None:
    desk, row = filters.desk, filters.desk.view.row
    if row is None or row >= len(desk.corpus):
        return None
    (tweet,) = tweets_at(filters, np.array([row]))
    listed = [] if rows is None else rows.tolist()
    # A verdict can take the open tweet out of its list, which then goes on from the top.
    place = listed.index(row) if row in listed else -1
    text = tweet.text if edited is None else edited
    scores = desk.context.model.scores([tweet.text, text])
    columns = scores.labels.columns(dict.fromkeys([tweet.gold, *scores.predicted.tolist()]))
    moves = [(scores.labels.codes[c], *scores.probabilities[:, c]) for c in columns if c >= 0]
    return {
        "tweet": tweet,
        "text": text,
        "moves": moves if text != tweet.text else [],
        "previous": listed[place - 1] if place > 0 else None,
        "next": listed[place + 1] if place + 1 < len(listed) else None,
        "verdicts": VERDICTS,
        "explanation": explanation_panel(desk.context, text, tweet.gold),
    }
