"""Calibrating the shipped word table on QADI's dev set and on unseen sources together.

A recipe calibrates on one dev set, labelled by country. But QADI shares its authors with training,
so confidence that is right there is too high on users' text. train/shipped_model.py calls this.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits, fit_scaling, with_uncounted
from nadi_core.ensemble.combining import Combiner
from nadi_core.labels import COUNTRIES, MSA
from nadi_core.members.table.head import Head
from nadi_core.members.table.member import TableMember
from nadi_core.model.model import Model
from nadi_core.scores import softmax
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch, Part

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
    table = replace(
        table, heads={part: _calibrated_head(table, part, qadi, unseen) for part in table.heads}
    )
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


def _calibrated_head(
    table: TableMember, part: Part, qadi: Corpus, unseen: Sequence[Corpus]
) -> Head:
    """Fit a bias for each country on QADI, and then three numbers on all the rows.

    Those are the scale of the countries' logits, and the scale and bias of the odds of any dialect.
    """
    rows = Corpus.join([qadi, *unseen])
    probabilities = table.probabilities(Batch(rows.texts, part=part)).astype(np.float64)
    countries = np.log(probabilities[:, :-1])
    any_dialect = np.log(probabilities[:, :-1].sum(axis=1) / probabilities[:, -1])
    fitted = fit_scaling(countries[: len(qadi)], COUNTRIES.columns(qadi.require_gold()))
    bias = np.array(fitted.bias) / fitted.scale
    accepted, weights = table.labels.right_for(rows.require_gold()), _row_weights(qadi, unseen)

    def loss(numbers: Floats) -> float:
        is_dialect = expit(numbers[1] * any_dialect + numbers[2])[:, None]
        p = np.hstack([is_dialect * softmax(numbers[0] * (countries + bias)), 1 - is_dialect])
        return float(-weights @ np.log((p * accepted).sum(axis=1) + _WRONG_LABELS))

    # With names the task is QADI's own, an author's country, so the unseen sources have no say.
    is_default = part == "without-names"
    scale, odds_scale, odds_bias = (
        minimize(loss, [1.0, 1.0, 0.0]).x if is_default else (fitted.scale, 1, 0)
    )
    head = table.heads[part]
    output = head.output + np.pad(bias[:, None], ((0, 0), (head.output.shape[1] - 1, 0)))
    return head._replace(
        any_dialect=(odds_scale * head.any_dialect + [0, odds_bias]).astype(np.float32),
        output=(scale * output).astype(np.float32),
    )


def _row_weights(qadi: Corpus, unseen: Sequence[Corpus]) -> Floats:
    """Return weights under which each pair of an unseen source and a label counts equally."""
    sizes = [(source.gold_array[:, None] == source.gold_array).sum(axis=1) for source in unseen]
    equal, is_msa = 1 / np.concatenate(sizes), Corpus.join(unseen).gold_array == MSA
    totals = np.where(is_msa, equal[is_msa].sum() / _WEIGHTS[2], equal[~is_msa].sum() / _WEIGHTS[1])
    return np.concatenate([np.full(len(qadi), _WEIGHTS[0] / len(qadi)), equal / totals])
