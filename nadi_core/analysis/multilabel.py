"""NADI 2024's metric, for tweets that may each be valid in several dialects."""

from dataclasses import asdict
from typing import Any

import numpy as np

from nadi_core.analysis.metrics import LabelFigures
from nadi_core.arrays import Mask
from nadi_core.data.multilabel import MultiLabelCorpus
from nadi_core.labels import LabelSpace


def multilabel_summary(gold: MultiLabelCorpus, labels: LabelSpace, chosen: Mask) -> dict[str, Any]:
    """The means of each labelled country's binary figures, given `chosen` (rows by `labels`).

    A labelled country outside `labels` was never chosen. `confusion` counts the rows that
    are valid in one country and marked as another.
    """
    columns = labels.columns(gold.labels)
    marked = chosen[:, columns] & (columns >= 0)
    hits, valid, claimed = (mask.sum(axis=0) for mask in (marked & gold.valid, gold.valid, marked))
    precision, recall = hits / claimed.clip(1), hits / valid.clip(1)
    f1 = 2 * hits / (valid + claimed).clip(1)
    figures = zip(gold.labels, *(c.tolist() for c in (valid, precision, recall, f1)), strict=True)
    together = gold.valid.T.astype(np.intp) @ marked
    return {
        "metric": "nadi2024",
        "rows": len(gold.corpus),
        "macro_f1": float(f1.mean()),
        "accuracy": float(np.mean(marked == gold.valid)),
        "precision": float(precision.mean()),
        "recall": float(recall.mean()),
        "per_label": [asdict(LabelFigures(*row)) for row in figures],
        "confusion": {
            code: {other: n for other, n in zip(gold.labels, row, strict=True) if n}
            for code, row in zip(gold.labels, together.tolist(), strict=True)
        },
    }
