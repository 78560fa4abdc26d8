"""Calibrating a model on its dev set: fitting its combiner, and the threshold of plausible sets."""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nadi_core.ensemble.combining import Combiner, Rule, Scaling, pool
from nadi_core.scores import log_softmax
from nadi_core.support.arrays import Floats, Ints

COVERAGE = 0.9
FOLDS = 5

# These L2 penalties are in units of one dev row's loss. They keep a small or separable dev set from
# driving a scale or a bias to infinity, and hardly matter on thousands of rows.
_BIAS_PENALTY = 1.0
_WEIGHT_PENALTY = 0.05


@dataclass(frozen=True, eq=False)
class DevLogits:
    """Each member's raw scores on the dev set, of shape (n_rows, n_labels), and the gold columns.

    A model stores these, so that any subset of its members or labels can be calibrated later.
    """

    logits: Mapping[str, Floats]
    gold: Ints

    def take(self, rows: Ints) -> "DevLogits":
        return DevLogits({name: s[rows] for name, s in self.logits.items()}, self.gold[rows])

    def without(self, members: Container[str]) -> "DevLogits":
        return DevLogits({n: s for n, s in self.logits.items() if n not in members}, self.gold)


def fit_log_linear(logits: Floats, gold: Ints) -> tuple[list[float], tuple[float, ...]]:
    """Fit a weight for each source of logits and a bias for each label, by maximum likelihood.

    `logits` has the shape (n_sources, n_rows, n_labels). A label that the dev set lacks is left out
    of the fit and gets no bias, so that it can still be predicted.
    """
    from scipy.optimize import minimize

    sources, rows, label_count = logits.shape
    present, target = np.unique(gold, return_inverse=True)
    features = log_softmax(logits[:, :, present].astype(np.float64))
    start = np.concatenate([np.full(sources, 1 / sources), np.zeros(len(present))])
    penalty = np.repeat([_WEIGHT_PENALTY, _BIAS_PENALTY], [sources, len(present)])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_p = log_softmax(np.tensordot(parameters[:sources], features, 1) + parameters[sources:])
        residual = np.exp(log_p)
        residual[np.arange(rows), target] -= 1
        gradient = np.concatenate([np.tensordot(features, residual, 2), residual.sum(axis=0)])
        drift = parameters - start
        total = (penalty * drift**2).sum() / 2 - log_p[np.arange(rows), target].sum()
        return float(total) / rows, (gradient + penalty * drift) / rows

    bounds = [(1e-4, None)] * sources + [(None, None)] * len(present)
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    bias = np.zeros(label_count)
    bias[present] = fitted[sources:]
    return fitted[:sources].tolist(), tuple(bias.tolist())


def fit_scaling(logits: Floats, gold: Ints, *, with_bias: bool = True) -> Scaling:
    (scale,), bias = fit_log_linear(logits[None], gold)
    return Scaling(scale, bias if with_bias else (0.0,) * len(bias))


def fit_combiner(
    dev: DevLogits, rule: Rule = "logits", weights: Sequence[float] | None = None
) -> Combiner:
    """Calibrate each member, and then their pooled scores.

    Under the `logits` rule the members' weights are fitted too. The other rules use `weights`, or
    equal weights if none are given.
    """
    scalings = {name: fit_scaling(logits, dev.gold) for name, logits in dev.logits.items()}
    members = np.stack([scalings[name](logits) for name, logits in dev.logits.items()])
    if rule == "logits":
        weights, bias = fit_log_linear(members, dev.gold)
        scaling = Scaling(1.0, bias)
    else:
        weights = weights or [1 / len(members)] * len(members)
        # A bias could overturn the majority.
        scaling = fit_scaling(pool(members, weights, rule), dev.gold, with_bias=rule != "majority")
    return Combiner(rule, dict(zip(dev.logits, weights, strict=True)), scalings, scaling)


def with_uncounted(
    combiner: Combiner, dev: DevLogits, shown: Container[str], earlier: Combiner | None = None
) -> Combiner:
    """Return the combiner with the `shown` members of `dev` added, calibrated but with weight 0.

    A member that the `earlier` combiner has calibrated is not fitted again.
    """
    known = earlier.member_scalings if earlier else {}
    extra = {
        name: known.get(name) or fit_scaling(logits, dev.gold)
        for name, logits in dev.logits.items()
        if name in shown
    }
    weights = {
        n: combiner.weights.get(n, 0.0) for n in dev.logits if n in {*combiner.weights, *extra}
    }
    return replace(combiner, weights=weights, member_scalings={**extra, **combiner.member_scalings})


def assign_folds(rows: int) -> Ints:
    """Return each row's fold, from 0 to `FOLDS - 1`. The folds are seeded, and even in size."""
    return np.random.default_rng(0).permutation(rows) % FOLDS


def cross_validate(dev: DevLogits, fit: Callable[[DevLogits], Combiner] = fit_combiner) -> Floats:
    """Return each dev row's log-probabilities, from a combiner that was fitted without that row."""
    fold_of_row = assign_folds(len(dev.gold))
    held_out = np.empty_like(next(iter(dev.logits.values())))
    for fold in np.unique(fold_of_row):
        combiner = fit(dev.take(np.flatnonzero(fold_of_row != fold)))
        rows = np.flatnonzero(fold_of_row == fold)
        held_out[rows] = combiner(dev.take(rows).logits)
    return held_out


def conformal_threshold(probabilities: Floats, gold: Ints, coverage: float = COVERAGE) -> float:
    """Return the highest threshold at which `Scores.plausible` reaches the wanted coverage.

    Coverage is the share of rows whose plausible set holds the gold label.
    """
    gold_probability = probabilities[np.arange(len(gold)), gold]
    # The best label is in the set whatever the threshold.
    conformity = np.where(probabilities.argmax(axis=1) == gold, 1.0, gold_probability)
    misses = math.floor((1 - coverage) * (len(gold) + 1))
    return float(np.sort(conformity)[misses - 1]) if misses else 0.0
