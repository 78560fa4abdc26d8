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
_WEIGHTS = (1.0, 1.0, 1.08)
# The share of labels that are taken to be simply wrong.
_WRONG_LABELS = 0.008
# MSA is no answer to where an author is from, so with names a close call goes to a country. This is
# a choice, in log-odds, and is not fitted.
_LEANING_TO_A_COUNTRY = 0.5


def calibrated(model: Model, dev: Corpus, unseen: Sequence[Corpus]) -> Model:
    """Return the model with its table calibrated, and with combiners that leave it as it is."""
    table = model.members["table"]
    assert isinstance(table, TableMember) and model.dev is not None
    qadi = dev.only(COUNTRIES)
    rows, weights = Corpus.join([qadi, *unseen]), _row_weights(qadi, unseen)
    table = _calibrate_names_head(_calibrate_default_head(table, rows, weights), qadi)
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


def _calibrate_default_head(table: TableMember, rows: Corpus, weights: Floats) -> TableMember:
    """Fit the scale of the countries' logits, and the scale and bias of the odds of any dialect.

    A bias for each country was no gain on QADI, and cost a point on other sources.
    """
    head, batch = table.heads["without-names"], Batch(rows.texts)
    accepted = table.labels.right_for(rows.require_gold())

    def adjusted(numbers: Floats) -> TableMember:
        scale, odds_scale, odds_bias = numbers.astype(np.float32)
        any_dialect = odds_scale * head.any_dialect + np.array([0, odds_bias, 0], np.float32)
        own = head._replace(any_dialect=any_dialect, output=scale * head.output)
        return replace(table, heads={**table.heads, "without-names": own})

    def loss(numbers: Floats) -> float:
        batch.readings.clear()
        probabilities = adjusted(numbers).probabilities(batch)
        return float(-weights @ np.log((probabilities * accepted).sum(axis=1) + _WRONG_LABELS))

    start = np.array([1.0, 1.3, -1.0])
    # The odds also decide where a text is cut, which has no gradient.
    options = {"xatol": 0.005, "fatol": 1e-5, "initial_simplex": start + 0.3 * np.eye(4, 3)}
    return adjusted(minimize(loss, start, method="Nelder-Mead", options=options).x)


def _calibrate_names_head(table: TableMember, qadi: Corpus) -> TableMember:
    """Fit the scale of the head that reads names, on QADI alone, since its task is QADI's own."""
    logits = table.logits(Batch(qadi.texts, part="with-names"))[:, :-1]
    scale = fit_scaling(logits, COUNTRIES.columns(qadi.require_gold())).scale
    head = table.heads["with-names"]
    any_dialect = head.any_dialect + np.array([0, _LEANING_TO_A_COUNTRY, 0], np.float32)
    head = head._replace(any_dialect=any_dialect, output=scale * head.output)
    return replace(table, heads={**table.heads, "with-names": head})


def _row_weights(qadi: Corpus, unseen: Sequence[Corpus]) -> Floats:
    """Return weights under which each pair of an unseen source and a label counts equally."""
    sizes = [(source.gold_array[:, None] == source.gold_array).sum(axis=1) for source in unseen]
    equal, is_msa = 1 / np.concatenate(sizes), Corpus.join(unseen).gold_array == MSA
    totals = np.where(is_msa, equal[is_msa].sum() / _WEIGHTS[2], equal[~is_msa].sum() / _WEIGHTS[1])
    return np.concatenate([np.full(len(qadi), _WEIGHTS[0] / len(qadi)), equal / totals])
