"""Fitting a model to one source from a few hundred labels, without torch.

A logistic regression on the words, the embedding and the probabilities corrects the model's own
scores. Cross-validation chooses how far it may, and calibrates the result.
"""

from collections import Counter
from dataclasses import dataclass, replace
from uuid import uuid4

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse import csr_array, hstack
from scipy.special import logsumexp

from nadi_core.analysis.metrics import Confusion
from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import FOLDS, DevLogits, assign_folds
from nadi_core.ensemble.combining import Combiner, Scaling
from nadi_core.errors import InputError
from nadi_core.labels import MSA, LabelSpace
from nadi_core.members.features import Source, common_keys, text_units, unit_features
from nadi_core.members.linear import LinearMember, Weights, length_factors
from nadi_core.model.model import Model
from nadi_core.model.provenance import Provenance, describe_corpus
from nadi_core.model.tuned import BaseEnsemble, TunedMember, corrected
from nadi_core.scores import Scores, log_softmax, normalise_rows, softmax
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.names import Part, Parts
from nadi_core.text.normalising import Words, row_hashes

FEWEST_ROWS, MOST_ROWS = 50, 20_000

# Each source of word features, and how much it counts. Only the commonest keys of each are kept.
_SOURCES: dict[Source, float] = {"grams": 1.0, "words": 1.5}
_MOST_KEYS = 15_000
# The length of a typical row of word features, beside about 1 for each block of dense ones.
_WORDS_LENGTH = 3.5
_BIAS_FEATURE = 2.0
# Gaussian priors on the weights, strongest first, and on the base's scale.
_PENALTIES, _SCALE_PENALTY = (30.0, 3.0, 0.4), 50.0
# A label with no example is weighted down until it is expected in this many of the rows.
_UNTAUGHT_ROWS = 0.5
# A country keeps at least this weight, so that it stays answerable.
_LEAST_WEIGHT = 0.003


@dataclass(frozen=True, eq=False)
class Tuning:
    """A tuned model, and what cross-validation says of it."""

    model: Model
    # The rows that were used: those with Arabic to judge, and a label that the model can give.
    corpus: Corpus
    # Their scores from the original model, and from corrections fitted without them.
    before: Scores
    after: Scores
    # False if no correction did better. The model then gives the original's labels.
    improved: bool
    notes: tuple[str, ...]

    def figures(self) -> dict[str, tuple[float, float]]:
        """Accuracy and macro-F1, each before and after."""
        before, after = (_figures(self.corpus, scores) for scores in (self.before, self.after))
        return {name: (before[name], after[name]) for name in before}

    def report(self) -> str:
        lines = [
            f"Cross-validated {name}: {100 * before:.1f} before, {100 * after:.1f} after."
            for name, (before, after) in self.figures().items()
        ]
        return "\n".join([*lines, *self.notes])


def tune(model: Model, corpus: Corpus, name: str = "tuned") -> Tuning:
    """Fit `model` to a labelled corpus. A label may be a country, a region or MSA."""
    model, labels = model.select(use_names=False), model.all_labels
    used, notes = _usable(model, corpus)
    ensemble = BaseEnsemble(
        labels, {n: model.members[n] for n in model.member_names}, model.combiner
    )
    part: Part = "without-names" if model.names else "all"
    batch = Parts(used.texts, model.names)[part]
    base, blocks = ensemble.read(batch)
    features = _Features(batch.words, blocks)
    regression = _Regression(features.matrix, base, used, labels)
    right, taught = regression.right, regression.taught

    # Copies of one text share a fold, or each would give away the other's label.
    copies = np.unique(row_hashes(used.texts), return_inverse=True)[1]
    by_penalty = regression.cross_validate(assign_folds(len(used))[copies])
    penalty = min(by_penalty, key=lambda p: _calibrated(by_penalty[p][:, taught], right[:, taught]))
    weight = _untaught_weights(base, taught, labels)
    held_out = corrected(base, by_penalty[penalty], taught, weight)

    before = Scores(used.ids, labels, np.exp(base))
    old, new = (_figures(used, replace(before, probabilities=np.exp(p))) for p in (base, held_out))
    improved = new != old and all(new[figure] >= old[figure] for figure in old)
    if improved:
        parameters = regression.fit(np.arange(len(used)), penalty)
    else:
        parameters, weight, held_out = regression.unchanged, np.ones(len(labels)), base
        notes.append("No correction did better, so only the confidence has been fitted.")
    scale, weights = regression.by_label(parameters)
    member = TunedMember(ensemble, scale, *features.layers(weights, labels), taught, weight)

    scaling = Scaling(_calibrated(held_out, right)[1], (0.0,) * len(labels))
    # A row labelled by region stands for the likeliest country in it.
    gold = np.where(right, held_out, -np.inf).argmax(axis=1)
    tuned = replace(
        model,
        members={"tuned": member},
        combiner=replace(Combiner.uncalibrated(["tuned"], len(labels), "logits"), scaling=scaling),
        dev=DevLogits({"tuned": held_out}, gold),
        presets={},
        reads={"tuned": part},
        weights_digest=uuid4().hex,
    )
    after = replace(before, probabilities=np.exp(scaling(held_out)))
    result = Tuning(tuned, used, before, after, improved, tuple(notes))
    provenance = _provenance(name, model.provenance, used, result.report())
    return replace(result, model=replace(tuned, provenance=provenance))


def _usable(model: Model, corpus: Corpus) -> tuple[Corpus, list[str]]:
    """The rows to tune on, and a sentence on each kind that is left out or would mislead."""
    if len(corpus) > MOST_ROWS:
        raise InputError(
            f"Tuning takes at most {MOST_ROWS:,} rows, and {corpus.name} has {len(corpus):,}. "
            "Take a sample, or use `nadi train`."
        )
    notes = []
    known = corpus.answerable(model.all_labels)
    if unknown := [code for code in corpus.labels if code not in known.labels]:
        count = len(corpus) - len(known)
        notes.append(
            f"Left out {count:,} rows of labels that the model lacks: {', '.join(unknown)}."
        )
    # The members, which are what is tuned, do not read Arabizi.
    used = known.take(replace(model, arabizi=None).scores(known.texts).answered)
    if len(used) < len(known):
        notes.append(
            f"Left out {len(known) - len(used):,} rows that are `und` or in Latin letters."
        )
    distinct = len(np.unique(row_hashes(used.texts)))
    if distinct < FEWEST_ROWS:
        raise InputError(
            f"Too few labels: tuning takes at least {FEWEST_ROWS} different labelled texts, and "
            f"{corpus.name} has {distinct}. {' '.join(notes)}".strip()
        )
    counts = Counter(used.require_gold())
    if sum(count >= FOLDS for count in counts.values()) < 2:
        listed = ", ".join(f"{count:,} of {code}" for code, count in counts.most_common())
        raise InputError(
            f"Only one class: tuning takes two labels with at least {FOLDS} rows each, and "
            f"{corpus.name} has {listed}."
        )
    if (seen := model.seen(used.texts)) is not None and seen.any():
        notes.append(f"{seen.sum():,} rows were in the model's training data, which flatters it.")
    return used, notes


def _untaught_weights(base: Floats, taught: Mask, labels: LabelSpace) -> Floats:
    """Each label's weight. One with no example loses only as much as it was given wrongly."""
    probabilities, weights = np.exp(base, dtype=np.float64), np.ones(len(labels))
    least = np.where(np.array(labels.codes) == MSA, 1e-6, _LEAST_WEIGHT)
    for _ in range(50):
        expected = normalise_rows(probabilities * weights).sum(axis=0)
        weights = np.where(taught, 1, (weights * _UNTAUGHT_ROWS / expected).clip(least, 1))
    return weights


class _Features:
    """`matrix` is rows by features: each source's keys, then the dense ones, then a constant."""

    def __init__(self, words: Words, dense_blocks: list[Floats]) -> None:
        dense = np.hstack(dense_blocks)
        self._keys: dict[Source, Ints] = {}
        blocks, values = [], []
        for source, weight in _SOURCES.items():
            index, counts = common_keys(words, source, 2)
            kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_KEYS])
            self._keys[source] = index.keys[kept]
            blocks.append(text_units(words, source) @ unit_features(words, source, index)[:, kept])
            values.append(weight * (1 + np.log1p(len(dense) / counts[kept])))
        idf = np.concatenate(values)
        sparse = hstack(blocks).multiply(idf).multiply(length_factors(text_units(words, "words")))
        scale = _WORDS_LENGTH / max(np.sqrt(sparse.power(2).sum() / len(dense)), 1)
        spreads = [np.full(b.shape[1], np.sqrt(b.var(axis=0).sum()) + 1e-6) for b in dense_blocks]
        self._values, self._centre = scale * idf, dense.mean(axis=0)
        self._spread = np.concatenate(spreads)
        standardised = (dense - self._centre) / self._spread
        constant = np.full((len(dense), 1), _BIAS_FEATURE)
        self.matrix = hstack([scale * sparse, standardised, constant], "csr", np.float32)

    def layers(self, weights: Floats, labels: LabelSpace) -> tuple[LinearMember, Floats]:
        """`weights` (features by labels) as a member that reads words, and the dense part."""
        sparse = weights[: len(self._values)]
        dense = weights[len(self._values) : -1] / self._spread[:, None]
        ends = np.cumsum([len(keys) for keys in self._keys.values()])
        parts = zip(
            self._keys.items(), np.split(sparse * self._values[:, None], ends[:-1]), strict=True
        )
        tables = {source: Weights.quantised(keys, part) for (source, keys), part in parts}
        bias = _BIAS_FEATURE * weights[-1] - self._centre @ dense
        return LinearMember(labels, tables, bias.astype(np.float32)), dense.astype(np.float32)


class _Regression:
    """A logistic regression that starts from the base's scores, and takes regions as labels.

    Each gold class has its own weights, and a region's count for all of its countries. The
    parameters are the change in the base's scale, and then the weights, features by classes.
    """

    def __init__(
        self, features: csr_array, base: Floats, corpus: Corpus, labels: LabelSpace
    ) -> None:
        self._features, self._base = features, base
        self._classes = labels.right_for(corpus.labels).astype(np.float32)
        self.right = labels.right_for(corpus.require_gold())
        self.taught: Mask = np.asarray(self.right.any(axis=0))
        self.unchanged = np.zeros(1 + features.shape[1] * len(self._classes))

    def by_label(self, parameters: Floats) -> tuple[float, Floats]:
        """The base's scale, and the weights as features by labels."""
        return 1 + float(parameters[0]), parameters[1:].reshape(
            -1, len(self._classes)
        ) @ self._classes

    def fit(self, rows: Ints, penalty: float, start: Floats | None = None) -> Floats:
        features, classes = self._features[rows], self._classes[:, self.taught]
        base, right = self._base[rows][:, self.taught], self.right[rows][:, self.taught]
        penalties = np.append(_SCALE_PENALTY, np.full(len(self.unchanged) - 1, penalty))

        def objective(parameters: Floats) -> tuple[float, Floats]:
            weights = parameters[1:].reshape(-1, len(classes)).astype(np.float32)
            logits = (1 + parameters[0]) * base + features @ weights @ classes
            errors = softmax(logits) - softmax(np.where(right, logits, -np.inf))
            slopes = features.T @ (errors @ classes.T).astype(np.float32)
            pull = penalties * parameters
            loss = _loss(logits, right) + pull @ parameters / 2
            return loss, np.append((errors * base).sum(), slopes) + pull

        options = {"maxiter": 60, "maxcor": 5, "ftol": 1e-4}
        first = self.unchanged if start is None else start
        return np.asarray(
            minimize(objective, first, jac=True, method="L-BFGS-B", options=options).x
        )

    def cross_validate(self, folds: Ints) -> dict[float, Floats]:
        """For each penalty, each row's logits from a fit to the other folds."""
        held_out = {penalty: np.empty_like(self._base) for penalty in _PENALTIES}
        for fold in range(FOLDS):
            rows, parameters = np.flatnonzero(folds == fold), None
            for penalty, logits in held_out.items():
                parameters = self.fit(np.flatnonzero(folds != fold), penalty, parameters)
                scale, weights = self.by_label(parameters)
                logits[rows] = scale * self._base[rows] + self._features[rows] @ weights
        return held_out


def _loss(logits: Floats, right: Mask) -> float:
    """Less the log of the probability that the rows' right labels have together."""
    return -float(logsumexp(np.where(right, log_softmax(logits), -np.inf), axis=1).sum())


def _calibrated(logits: Floats, right: Mask) -> tuple[float, float]:
    """The least `_loss` of the logits times any factor, and that factor."""
    best = minimize_scalar(lambda factor: _loss(factor * logits, right), bounds=(0.3, 2))
    return float(best.fun), float(best.x)


def _figures(corpus: Corpus, scores: Scores) -> dict[str, float]:
    confusion = Confusion.of(corpus.require_gold(), scores.predicted)
    return {"accuracy": confusion.accuracy, "macro-F1": confusion.macro_f1}


def _provenance(name: str, base: Provenance, corpus: Corpus, report: str) -> Provenance:
    seen = base.training_hashes
    inherited = {f"{heading} ({base.name})": text for heading, text in base.notes.items()}
    return replace(
        base,
        name=name,
        recipe={"tuned": base.recipe},
        data=[*base.data, describe_corpus(corpus, "train")],
        notes={"Tuning": f"This is {base.name}, tuned on {corpus.name}.\n\n{report}", **inherited},
        training_hashes=None if seen is None else np.concatenate([seen, row_hashes(corpus.texts)]),
    )
