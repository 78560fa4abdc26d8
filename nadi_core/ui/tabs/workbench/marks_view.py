"""A multi-label set: figures by country, and the sentences behind them."""

from functools import partial
from typing import Any

import numpy as np

from nadi_core.analysis.evaluation.multi_label import MultiLabelEvaluation
from nadi_core.analysis.selection import matching
from nadi_core.analysis.shared_tasks.thresholds import can_fit_thresholds, fit_thresholds
from nadi_core.ui.tabs.answer_panels import explanation_panel
from nadi_core.ui.tabs.workbench.address import Address
from nadi_core.ui.tabs.workbench.compare_view import ranking
from nadi_core.ui.tabs.workbench.group_scores import group_scores, row_groups
from nadi_core.ui.tabs.workbench.panel import Paging, Panel, part
from nadi_core.ui.tabs.workbench.systems import System, Systems


def marks_view(address: Address, systems: Systems, system: System) -> Panel:
    request, tweets = systems.request, systems.tweets
    evaluation: MultiLabelEvaluation = system.evaluation
    gold, selection = evaluation.gold, address.selection
    codes = np.array(gold.labels.codes)
    kinds = {"missed": evaluation.missed, "overclaimed": evaluation.overclaimed}
    kind = next((tag for tag in selection.tags if tag in kinds), "all")
    marks = kinds.get(kind, gold.y_true)
    kept = matching(gold.corpus, selection.search)
    if selection.gold in gold.labels:
        kept &= marks[:, codes == selection.gold].any(axis=1)
    elif kind in kinds:
        kept &= marks.any(axis=1)
    rows = np.flatnonzero(kept)
    in_any_group = None if kept.all() else rows
    find_groups = partial(row_groups, request, tweets, address.grouping)
    if address.group and (groups := find_groups()):
        rows = rows[groups.names[rows] == address.group]
    rows = rows[np.argsort(-(evaluation.y_pred != gold.y_true)[rows].sum(axis=1), kind="stable")]
    parts = {"found": evaluation.y_pred & gold.y_true, **kinds}

    def sentence(row: int) -> dict[str, Any]:
        texts = {"id": gold.corpus.ids[row], "text": gold.corpus.texts[row]}
        return texts | {name: codes[mask[row]].tolist() for name, mask in parts.items()}

    thresholds = None
    if can_fit_thresholds(evaluation):
        fitting = fit_thresholds, gold, evaluation.scores
        thresholds, _ = request.try_result("job_analysis", *fitting, of=system.upload)
    paging, row = Paging.of(address.page, rows), tweets.row_of(address.tweet)
    values = {
        "thresholds": thresholds,
        "labels": evaluation.per_label,
        "kind": kind,
        "rows": rows,
        "paging": paging,
        "sentences": {tweets.key_of(row): sentence(row) for row in paging.rows},
        "sentence": None if row is None else sentence(row),
        "explanation": row is not None and explanation_panel(request, gold.corpus.texts[row]),
    }
    by_group = part("view", lambda: group_scores(request, system, find_groups(), in_any_group))
    return Panel(values) | by_group | part("ranking", ranking, systems, fewest=2)
