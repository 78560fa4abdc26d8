"""Fitting a model to one source from a few hundred labels, without torch.

A logistic regression on the words, the writing habits, the embedding and the probabilities corrects
the model's own scores. Cross-validation chooses how far it may, and calibrates the result.

A few hundred rows of one source say nothing about the dialects that it lacks, and a regression on
them alone would give those dialects' texts to the labels that it has. So it also rehearses: it is
trained to keep the model's own answers on the shipped sentences, which cover every dialect.
"""

from collections import Counter
from dataclasses import dataclass, replace
from uuid import uuid4

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse import csr_array, hstack
from scipy.special import logsumexp

from nadi_core.analysis.metrics import Confusion
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.ensemble.calibration import FOLDS, DevLogits, assign_folds
from nadi_core.ensemble.combining import Combiner
from nadi_core.errors import InputError
from nadi_core.labels import REGIONS, LabelSpace, region_of
from nadi_core.members.features import Source, common_keys, text_units, unit_features
from nadi_core.members.linear import LinearMember, length_factors
from nadi_core.members.weights import Weights
from nadi_core.model.model import Model
from nadi_core.model.provenance import Provenance, describe_corpus
from nadi_core.model.tuned import BaseEnsemble, TunedMember, answer_by_region
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.scores import Scores, log_softmax, softmax
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.batches import Batch, Part
from nadi_core.text.normalising import Words, row_hashes, same_as_any

MIN_ROWS, MAX_ROWS = 50, 20_000

_SHIPPED_SENTENCES = SHIPPED_MODEL.with_name("sample") / "sample.tsv"
# Each source of word features, and how much it counts. Only the commonest keys of each are kept.
_SOURCES: dict[Source, float] = {"grams": 1.0, "words": 1.5}
_MAX_KEYS = 15_000
# The length of a typical row of word features, beside about 1 for each block of dense ones.
_WORDS_LENGTH = 3.5
_BIAS_FEATURE = 4.0
_MAX_FACTORISED_ROWS = 3_000
# Gaussian priors on the weights, strongest first, and on the base's scale. Under a stronger one,
# only the biases move, and the rehearsal cannot hold other dialects in place.
_PENALTIES, _SCALE_PENALTY = (1.8, 0.4), 5.0
# The rehearsed sentences together count for this part of the labelled rows.
_REHEARSAL_WEIGHT = 0.2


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
        """Return the accuracy and the macro-F1, each before and after."""
        before, after = (_figures(self.corpus, scores) for scores in (self.before, self.after))
        return {name: (before[name], after[name]) for name in before}

    def report(self) -> str:
        lines = [
            f"Cross-validated {name}: {100 * before:.1f} before, {100 * after:.1f} after."
            for name, (before, after) in self.figures().items()
        ]
        return "\n".join([*lines, *self.notes])


def tune(model: Model, corpus: Corpus, name: str = "tuned") -> Tuning:
    """Fit a model to one source, from a labelled sample of it.

    Args:
        model: The model to start from. It is not changed.
        corpus: From 50 to 20,000 labelled texts. A label may be a country, a region or MSA. Draw
            them at random from the source, because the model also learns how common each label is.
        name: The new model's name.

    Returns:
        A `Tuning`, whose `model` is the tuned model and whose `report()` gives the cross-validated
        accuracy before and after. If no correction does better, the new model gives the same
        answers as `model`.

    Raises:
        InputError: If there are too few or too many rows, or fewer than two labels have five rows.

    Example:
        >>> import nadi_core
        >>> from nadi_core.workspace.sample import sample_corpus
        >>> tuning = tune(nadi_core.load(), sample_corpus().sample(200), "mine")
        >>> tuning.model.name, list(tuning.figures())
        ('mine', ['accuracy', 'macro-F1'])
    """
    model, labels = model.select(use_names=False), model.all_labels
    used, notes = _usable(model, corpus)
    original = BaseEnsemble(
        labels, {n: model.members[n] for n in model.member_names}, model.combiner
    )
    # A linear member reads the same n-grams as the correction, so its opinion costs little.
    linear = [n for n, member in original.members.items() if isinstance(member, LinearMember)]
    uncounted = tuple(n for n in linear if n not in model.combiner.counted)
    ensemble = replace(original, second_opinions=uncounted)

    part: Part = "without-names" if model.names else "all"
    batch = Batch([*used.texts, *_rehearsed_texts(used)], model.names, part)
    own = model.combiner(original.counted_logits(batch))
    start, blocks = ensemble.read(batch)
    features, right = _Features(batch.words, blocks), labels.right_for(used.require_gold())
    regression = _Regression(features.matrix, start, _targets(own, right), len(used), labels)
    own = own[: len(used)]

    # Copies of one text share a fold, or each would give away the other's label.
    copies = np.unique(used.row_hashes, return_inverse=True)[1]
    by_penalty = regression.cross_validate(assign_folds(len(used))[copies])
    penalty = min(by_penalty, key=lambda penalty: _calibrated(by_penalty[penalty], right))
    factor = _calibrated(by_penalty[penalty], right)[1]
    regions = tuple(code for code in used.labels if code in REGIONS)
    held_out = answer_by_region(factor * by_penalty[penalty], labels, regions)

    before = Scores(used.ids, labels, np.exp(own), model.msa_apart)
    old, new = (_figures(used, replace(before, probabilities=np.exp(p))) for p in (own, held_out))
    improved = new != old and all(new[figure] >= old[figure] for figure in old)
    if improved:
        scale, weights = regression.by_label(regression.fit(np.arange(len(used)), penalty))
        layers = features.layers(factor * weights, labels)
        member = TunedMember(ensemble, factor * scale, *layers, regions)
    else:
        scale, weights = regression.by_label(regression.unchanged)
        member, held_out = TunedMember(original, scale, *features.layers(weights, labels)), own
        notes.append("No correction did better, so the answers are those of the original.")

    # A row labelled by region stands for the likeliest country in it.
    gold = np.where(right, held_out, -np.inf).argmax(axis=1)
    tuned = replace(
        model,
        members={"tuned": member},
        combiner=Combiner.uncalibrated(["tuned"], len(labels), "logits"),
        dev=DevLogits({"tuned": held_out}, gold),
        presets={},
        reads={"tuned": part},
        weights_digest=uuid4().hex,
    )
    after = replace(before, probabilities=np.exp(held_out))
    result = Tuning(tuned, used, before, after, improved, tuple(notes))
    provenance = _provenance(name, model.provenance, used, result.report())
    return replace(result, model=replace(tuned, provenance=provenance))


def _usable(model: Model, corpus: Corpus) -> tuple[Corpus, list[str]]:
    """Return the rows to tune on, and a sentence on each kind that is left out or would mislead."""
    if len(corpus) > MAX_ROWS:
        raise InputError(
            f"Tuning takes at most {MAX_ROWS:,} rows, and {corpus.name} has {len(corpus):,}. "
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
    distinct = len(np.unique(used.row_hashes))
    if distinct < MIN_ROWS:
        raise InputError(
            f"Too few labels: tuning takes at least {MIN_ROWS} different labelled texts, and "
            f"{corpus.name} has {distinct}. {' '.join(notes)}".strip()
        )
    counts = Counter(used.require_gold())
    if sum(count >= FOLDS for count in counts.values()) < 2:
        listed = ", ".join(f"{count:,} of {code}" for code, count in counts.most_common())
        raise InputError(
            f"Only one class: tuning takes two labels with at least {FOLDS} rows each, and "
            f"{corpus.name} has {listed}."
        )
    if (seen := model.provenance.has_rows(used.row_hashes)) is not None and seen.any():
        notes.append(f"{seen.sum():,} rows were in the model's training data, which flatters it.")
    return used, notes


def _rehearsed_texts(corpus: Corpus) -> list[str]:
    """Return the shipped sentences, but for any that the user has labelled for themselves."""
    texts = read_corpus(_SHIPPED_SENTENCES, gold="ignored").texts
    labelled = same_as_any(row_hashes(texts), corpus.row_hashes)
    return [text for text, is_labelled in zip(texts, labelled, strict=True) if not is_labelled]


def _targets(own: Floats, right: Mask) -> Floats:
    """Return the probabilities to teach, for the labelled rows and then the rehearsed ones.

    `own` has the original model's log-probabilities for both. A rehearsed row keeps them. A row
    labelled by region keeps them among the region's countries: were any of those good enough, a few
    rows of one country would draw in the whole region.
    """
    allowed = np.pad(right, ((0, len(own) - len(right)), (0, 0)), constant_values=True)
    return softmax(np.where(allowed, own, -np.inf))


class _Features:
    """The regression's inputs: word features, then dense ones, then a constant.

    `matrix` has a row for each text. For a small set it is the Cholesky factor of the rows' dot
    products, on which a regression gives the same fit with a tenth of the weights.
    """

    def __init__(self, words: Words, dense_blocks: list[Floats]) -> None:
        dense = np.hstack(dense_blocks)
        self._keys: dict[Source, Ints] = {}
        blocks, values = [], []
        for source, weight in _SOURCES.items():
            index, counts = common_keys(words, source, 2)
            kept = np.sort(np.argsort(-counts, kind="stable")[:_MAX_KEYS])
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
        sparse, dense = csr_array(scale * sparse), np.hstack([standardised, constant])
        self._features = self.matrix = hstack([sparse, dense], "csr", np.float32)
        if len(dense) <= _MAX_FACTORISED_ROWS:
            # Copies of a text would make the products singular without the small diagonal.
            products = (sparse @ sparse.T).toarray() + dense @ dense.T + np.eye(len(dense)) / 100
            self.matrix = np.linalg.cholesky(products).astype(np.float32)

    def layers(self, weights: Floats, labels: LabelSpace) -> tuple[LinearMember, Floats]:
        """Turn weights for `matrix` into a member that reads words, and a dense layer."""
        if self.matrix is not self._features:
            weights = self._features.T @ solve_triangular(self.matrix.T, weights)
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
    """A logistic regression that starts from the `base` logits.

    The first `labelled` rows of each array are the corpus's, and the rest are rehearsed. Each
    label, and each region, is a class with weights of its own, and a region's weights count
    for all of its countries. The parameters are the change in the base's scale, followed by the
    weights as features by classes.
    """

    def __init__(
        self,
        features: csr_array | Floats,
        base: Floats,
        targets: Floats,
        labelled: int,
        labels: LabelSpace,
    ) -> None:
        self._features, self._base, self._targets = features, base, targets
        classes = labels.right_for([*labels, *map(region_of, labels)])
        self._classes = np.unique(classes, axis=0).astype(np.float32)
        self._rehearsed = np.arange(labelled, len(base))
        self.unchanged = np.zeros(1 + features.shape[1] * len(self._classes))

    def by_label(self, parameters: Floats) -> tuple[float, Floats]:
        """Return the base's scale, and the weights as features by labels."""
        weights = parameters[1:].reshape(-1, len(self._classes))
        return 1 + float(parameters[0]), weights @ self._classes

    def fit(self, labelled: Ints, penalty: float, start: Floats | None = None) -> Floats:
        """Return the parameters that best fit these labelled rows and the rehearsed ones."""
        rows, classes = np.append(labelled, self._rehearsed), self._classes
        features, base, targets = self._features[rows], self._base[rows], self._targets[rows]
        counts = np.ones((len(rows), 1), np.float32)
        counts[len(labelled) :] = _REHEARSAL_WEIGHT * len(labelled) / max(len(self._rehearsed), 1)
        penalties = np.append(_SCALE_PENALTY, np.full(len(self.unchanged) - 1, penalty))

        def objective(parameters: Floats) -> tuple[float, Floats]:
            weights = parameters[1:].reshape(-1, len(classes)).astype(np.float32)
            scale = np.float32(1 + parameters[0])
            predicted = log_softmax(scale * base + features @ weights @ classes)
            errors = counts * (np.exp(predicted) - targets)
            slopes = features.T @ (errors @ classes.T).astype(np.float32)
            pull = penalties * parameters
            loss = pull @ parameters / 2 - (counts * targets * predicted).sum(dtype=float)
            return loss, np.append((errors * base).sum(), slopes) + pull

        options = {"maxiter": 60, "maxcor": 5, "ftol": 1e-4}
        first = self.unchanged if start is None else start
        return np.asarray(
            minimize(objective, first, jac=True, method="L-BFGS-B", options=options).x
        )

    def cross_validate(self, folds: Ints) -> dict[float, Floats]:
        """Return, for each penalty, each labelled row's logits from a fit to the other folds."""
        held_out = {penalty: np.empty_like(self._base[: len(folds)]) for penalty in _PENALTIES}
        for fold in range(FOLDS):
            rows, parameters = np.flatnonzero(folds == fold), None
            for penalty, logits in held_out.items():
                parameters = self.fit(np.flatnonzero(folds != fold), penalty, parameters)
                scale, weights = self.by_label(parameters)
                logits[rows] = scale * self._base[rows] + self._features[rows] @ weights
        return held_out


def _loss(logits: Floats, right: Mask) -> float:
    """Return the negative log-likelihood, where any of a row's `right` labels will do."""
    return -float(logsumexp(np.where(right, log_softmax(logits), -np.inf), axis=1).sum())


def _calibrated(logits: Floats, right: Mask) -> tuple[float, float]:
    """Return the least `_loss` of the logits times any factor, and that factor."""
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
        training_hashes=None if seen is None else np.concatenate([seen, corpus.row_hashes]),
    )
