"""Scores by a column of an uploaded set, whether its tweets have one label or several."""

from collections import Counter

from nadi_core.analysis.evaluation.groups import Grouping, RowGroups, groups_to_show, score_groups
from nadi_core.analysis.evaluation.single_label import rows_labelled
from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace
from nadi_core.support.arrays import Ints
from nadi_core.support.limits import Limits
from nadi_core.ui.server.visitors import Upload
from nadi_core.ui.tab import PageRequest
from nadi_core.ui.tabs.workbench.panel import Panel
from nadi_core.ui.tabs.workbench.systems import System
from nadi_core.ui.tabs.workbench.tweet_sets import TweetSet, read_upload, upload_limits


def row_groups(
    request: PageRequest, tweets: TweetSet, grouping: Grouping | None
) -> RowGroups | None:
    """Return each row's group, or None unless `grouping` names a column that the set has."""
    if grouping is None or grouping.column not in tweets.other_columns:
        return None
    reading = tweets.upload, request.site.model.all_labels, upload_limits(request)
    arguments = *reading, grouping, tweets.chosen
    return request.result("job_read", _read_groups, *arguments, of=tweets.upload)


def _read_groups(
    upload: Upload,
    labels: LabelSpace,
    limits: Limits,
    grouping: Grouping,
    chosen: LabelSpace | None,
) -> RowGroups:
    file = read_upload(upload, labels, limits, grouping.column)
    groups = grouping.assign(file.rows[file.group_column])
    # A choice of labels drops rows, except from a multi-label set, where it drops marks.
    if isinstance(file.gold, Corpus):
        return groups.take(rows_labelled(file.gold, chosen or file.gold.labels))
    return groups


def group_scores(
    request: PageRequest, system: System, groups: RowGroups | None, listed: Ints | None
) -> Panel:
    """Score each group. `listed` is None for a list of the whole set; else its rows are counted.

    A click on a group puts it in the place of the chosen one, so `listed` must ignore that choice.
    """
    if groups is None:
        return Panel()
    scoring = score_groups, system.evaluation, groups
    scores = request.result("job_analysis", *scoring, of=system.upload)
    sizes = None if listed is None else Counter(groups.names[listed])
    shown = {
        "group_scores": scores,
        "shown_groups": groups_to_show(scores),
        "in_list": {} if sizes is None else {each.value: sizes[each.value] for each in scores},
        "by_date": groups.by_date,
    }
    return Panel(shown)
