"""A survey of dialect shares as a figure for a paper."""

from math import ceil
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nadi_core.ensemble.intervals import Share
from nadi_core.errors import InputError
from nadi_core.reports.palette import colour
from nadi_core.reports.paper_figures import COLUMN_INCHES, PAPER_STYLE
from nadi_core.reports.shares import Wording
from nadi_core.shares.groups import Groups
from nadi_core.shares.survey import Survey
from nadi_core.support.arrays import Floats
from nadi_core.support.atomic import atomic_path

_PANELS_ACROSS = 3
# Of groups that are not periods, only the first are drawn. They are the largest.
_MAX_GROUPS = 30


def write_shares_figure(survey: Survey, path: Path) -> None:
    """Draw the shares with their intervals, as PDF, SVG or PNG according to the suffix of `path`.

    With groups, each region that is found has a panel of its own.
    """
    if not survey.estimate.judged:
        raise InputError(f"There is no figure to draw: {survey.estimate.reason}.")
    say = Wording(survey)
    with mpl.rc_context(PAPER_STYLE):
        regions = survey.groups.found() if survey.groups else []
        figure = (
            _by_group(say, survey.groups, regions) if survey.groups and regions else _whole(say)
        )
        figure.supxlabel(f"Share of the texts (%), with its {say.interval.lower()}", size="medium")
        with atomic_path(path) as draft:
            figure.savefig(draft, dpi=300)


def _whole(say: Wording) -> Figure:
    rows = [row for row in say.survey.estimate.outline() if row[1].status != "missing"]
    figure = Figure((COLUMN_INCHES, 0.6 + 0.17 * len(rows)), layout="constrained")
    axes = figure.add_subplot()
    names = [name for name, _, _ in rows]
    _bars(axes, list(range(len(rows))), [each for _, each, _ in rows], list(map(colour, names)))
    axes.set_yticks(range(len(rows)), map(say.name, names))
    for tick, (_, _, is_country) in zip(axes.get_yticklabels(), rows, strict=True):
        tick.set_fontweight("normal" if is_country else "bold")
    axes.invert_yaxis()
    return figure


def _by_group(say: Wording, groups: Groups, regions: list[str]) -> Figure:
    down, names = ceil(len(regions) / _PANELS_ACROSS), list(groups.estimates)
    across = ceil(len(regions) / down)
    height = 1.6 if groups.times else 0.5 + 0.17 * min(len(names), _MAX_GROUPS)
    figure = Figure((2 * COLUMN_INCHES, 0.3 + down * height), layout="constrained")
    panels = figure.subplots(down, across, sharey=True, sharex=not groups.times, squeeze=False)
    for axes in panels.flat[len(regions) :]:
        axes.remove()
    for axes, region in zip(panels.flat, regions, strict=False):
        axes.set_title(say.name(region))
        places, _, shares = zip(*groups.series(region), strict=True)
        if groups.times:
            middle, low, high = _percentages(list(shares))
            axes.fill_between(places, low, high, color=colour(region), alpha=0.25, lw=0)
            axes.plot(places, middle, "o-", color=colour(region), lw=1, ms=2, clip_on=False)
            step = ceil(len(names) / 4)
            ticks = [name.split("/")[0] for name in names[::step]]
            axes.set_xticks(groups.times[::step], ticks, rotation=30, ha="right")
            axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        else:
            _bars(axes, list(places[:_MAX_GROUPS]), list(shares[:_MAX_GROUPS]), [colour(region)])
            shown = [name[:24] for name in names[:_MAX_GROUPS]]
            axes.set_yticks(range(len(shown)), shown)
            axes.set_ylim(len(shown) - 0.4, -0.6)
            axes.tick_params(labelbottom=True)
    if groups.times:
        panels[0, 0].set_ylim(bottom=0)
    return figure


def _bars(axes: Axes, places: list[int], shares: list[Share], colours: list[str]) -> None:
    middle, low, high = _percentages(shares)
    whiskers = {"lw": 0.6, "capsize": 1.5, "capthick": 0.6}
    axes.barh(places, middle, color=colours, xerr=[middle - low, high - middle], error_kw=whiskers)


def _percentages(shares: list[Share]) -> Floats:
    """Return three rows: the shares, and the low and the high ends of their intervals."""
    return np.asarray(100 * np.array([(each.share, each.low, each.high) for each in shares]).T)
