"""The Map tab's panel."""

import numpy as np

from nadi_core.arrays import Ints
from nadi_core.errors import NadiError
from nadi_core.labels import LabelSpace
from nadi_core.ui.errors.filters import Filters
from nadi_core.ui.errors.panels import Panel
from nadi_core.ui.explanation import reason_in
from nadi_core.ui.figures import name_of
from nadi_core.ui.figures.scatter import Group, map_figure
from nadi_core.ui.palette import RIGHT, WRONG, colour


def map_panel(filters: Filters, selected: Ints | None, typed: str) -> Panel:
    """The map, with the `selected` rows lit and the `typed` tweet pinned."""
    desk, evaluation = filters.desk, filters.bench.evaluation
    t, view, model = desk.t, desk.view, desk.context.model
    codes = evaluation.predicted if view.colouring == "predicted" else evaluation.gold
    labels = LabelSpace.of(set(codes.tolist()))
    try:
        tweet_map = desk.tweet_map(view.method)
    except NadiError as error:
        return Panel({"failure": str(error)})
    if tweet_map is None:
        return Panel({"failure": "", "tweet_map": None})
    if view.colouring == "correct":
        groups = [Group(RIGHT, evaluation.correct), Group(WRONG, ~evaluation.correct)]
    else:
        groups = [Group(colour(code), codes == code, name_of(t, code)) for code in labels]
    pin, declined, placing = None, "", False
    if typed.strip():
        (answer,) = model.predict(typed)
        if answer.reason is not None:
            declined = reason_in(desk.context.translator("classify"), answer.reason)
        elif desk.index() is None:
            placing = True
        elif place := desk.workspace.place(model, desk.corpus, tweet_map, typed):
            pin = place, t("your_tweet", dialect=name_of(t, answer.dialect))
    figure = map_figure(
        tweet_map,
        groups,
        np.arange(len(evaluation)) if selected is None else selected,
        lasso=view.selection.lasso if view.lasso_on == view.method else (),
        pin=pin,
    )
    values = {
        "failure": "",
        "tweet_map": tweet_map,
        "labels": labels,
        "inks": {"correct": RIGHT, "errors": WRONG},
        "declined": declined,
        "placing": placing,
    }
    return Panel(values, {"map": figure})
