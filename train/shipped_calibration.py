"""Calibrating the shipped word table on QADI's dev set and on unseen sources together.

A recipe calibrates on one dev set, labelled by country. But QADI shares its authors with training,
so confidence that is right there is too high on users' text. train/shipped_model.py calls this.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits, fit_scaling, with_uncounted
from nadi_core.ensemble.combining import Combiner
from nadi_core.labels import COUNTRIES, MSA
from nadi_core.members.table.member import TableMember
from nadi_core.model.model import Model
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch

# How much QADI's dialect, the unseen sources' dialect and their MSA count. The last sets how
# readily a text is called MSA.
_WEIGHTS = (1.0, 1.0, 1.6)
# The share of labels that are taken to be simply wrong.
_WRONG_LABELS = 0.01


def calibrated(model: Model, dev: Corpus, unseen: Sequence[Corpus]) -> Model:
    """Return the model with its table calibrated, and with combiners that leave it as it is."""
    table = model.members["table"]
    assert isinstance(table, TableMember) and model.dev is not None
    qadi = dev.only(COUNTRIES)
    table = _with_names_calibrated(_calibrated_table(table, qadi, unseen), qadi)
    readers = [name for name, member in model.members.items() if member.kind == "table"]
    logits = {
        name: table.logits(Batch(dev.texts, model.names, model.reads[name])) for name in readers
    }
    scores = DevLogits({**model.dev.logits, **logits}, model.dev.gold)
    alone = {
        name: Combiner.uncalibrated([name], len(model.all_labels), "logits") for name in readers
    }
    shown = model.combiner.weights.keys() - {"table"}
    # Names alone are not what the head was trained on, so that reading is calibrated as usual.
    names = replace(alone["names"], scaling=fit_scaling(logits["names"], scores.gold))
    return replace(
        model,
        members={**model.members, **dict.fromkeys(readers, table)},
        dev=scores,
        combiner=with_uncounted(alone["table"], scores, shown, model.combiner),
        presets={**dict.fromkeys(model.presets, alone["table"]), **alone, "names": names},
    )


def _calibrated_table(table: TableMember, qadi: Corpus, unseen: Sequence[Corpus]) -> TableMember:
    """Fit the scale of the countries' logits, and the scale and bias of the odds of any dialect.

    A bias for each country was no gain on QADI, and cost a point on other sources.
    """
    rows = Corpus.join([qadi, *unseen])
    accepted, weights = table.labels.right_for(rows.require_gold()), _row_weights(qadi, unseen)

    def adjusted(numbers: Floats) -> TableMember:
        head = table.heads["without-names"]
        scale, *any_dialect = numbers.astype(np.float32)
        head = head._replace(any_dialect=np.array(any_dialect), output=scale * head.output)
        return replace(table, heads={**table.heads, "without-names": head})

    def loss(numbers: Floats) -> float:
        batch.readings.clear()
        probabilities = adjusted(numbers).probabilities(batch)
        return float(-weights @ np.log((probabilities * accepted).sum(axis=1) + _WRONG_LABELS))

    batch, start = Batch(rows.texts), [1.0, *table.heads["without-names"].any_dialect]
    # The odds also decide where a text is cut, which has no gradient.
    best = minimize(loss, start, method="Powell", options={"xtol": 0.01, "ftol": 1e-4})
    return adjusted(best.x)


def _with_names_calibrated(table: TableMember, qadi: Corpus) -> TableMember:
    """With names the task is QADI's own, an author's country, so the unseen sources have no say."""
    logits = table.logits(Batch(qadi.texts, part="with-names"))[:, :-1]
    scale = fit_scaling(logits, COUNTRIES.columns(qadi.require_gold())).scale
    head = table.heads["with-names"]
    return replace(
        table, heads={**table.heads, "with-names": head._replace(output=scale * head.output)}
    )


def _row_weights(qadi: Corpus, unseen: Sequence[Corpus]) -> Floats:
    """Return weights under which each pair of an unseen source and a label counts equally."""
    sizes = [(source.gold_array[:, None] == source.gold_array).sum(axis=1) for source in unseen]
    equal, is_msa = 1 / np.concatenate(sizes), Corpus.join(unseen).gold_array == MSA
    totals = np.where(is_msa, equal[is_msa].sum() / _WEIGHTS[2], equal[~is_msa].sum() / _WEIGHTS[1])
    return np.concatenate([np.full(len(qadi), _WEIGHTS[0] / len(qadi)), equal / totals])
