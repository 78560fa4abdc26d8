"""The ensemble search: choosing the subset of members that does best on stored dev scores."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nadi_core.ensemble.calibration import DevLogits, fit_combiner, fit_scaling
from nadi_core.ensemble.combining import Combiner, Rule
from nadi_core.errors import InputError
from nadi_core.support.arrays import Floats, Ints

# Given the members' dev scores, returns a calibrated combiner of all the members or of some.
Chooser = Callable[[DevLogits], Combiner]

# To bound the memory, only this many pooled scores are held at once.
_CELLS = 4_000_000


@dataclass(frozen=True)
class Search:
    """Try `trials` random subsets, of `smallest` to `largest` members."""

    smallest: int = 2
    largest: int = 20
    trials: int = 10_000
    seed: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.smallest <= self.largest or self.trials < 1:
            raise InputError("A search needs 1 <= smallest <= largest, and at least one trial.")

    def subsets(self, members: int) -> list[Sequence[int]]:
        """Return the subsets to try, or every subset if there are no more than `trials`.

        The smallest come first, so that a tie goes to the cheaper ensemble.
        """
        sizes = range(min(self.smallest, members), min(self.largest, members) + 1)
        if sum(math.comb(members, size) for size in sizes) <= self.trials:
            return [subset for size in sizes for subset in combinations(range(members), size)]
        generator = np.random.default_rng(self.seed)
        drawn = np.sort(generator.choice(sizes, self.trials))
        return [sorted(generator.permutation(members)[:size].tolist()) for size in drawn]


def chooser(rule: Rule, search: Search | None = None) -> Chooser:
    """Return a function that makes an ensemble: it searches if asked, and then calibrates."""
    return lambda dev: fit_combiner(best_subset(dev, rule, search) if search else dev, rule)


def best_subset(dev: DevLogits, rule: Rule, search: Search) -> DevLogits:
    """Return the scores of the members whose equally weighted ensemble has the best macro-F1."""
    names = list(dev.logits)
    calibrated = np.stack([fit_scaling(scores, dev.gold)(scores) for scores in dev.logits.values()])
    terms = _terms(calibrated, rule).reshape(len(names), -1)
    subsets = search.subsets(len(names))
    membership = np.zeros((len(subsets), len(names)), terms.dtype)
    for row, subset in enumerate(subsets):
        membership[row, list(subset)] = 1
    parts = np.array_split(
        membership, min(len(subsets), 1 + len(subsets) * terms[0].size // _CELLS)
    )
    predicted = ((part @ terms).reshape(len(part), len(dev.gold), -1).argmax(2) for part in parts)
    best = np.concatenate([_macro_f1s(dev.gold, stack) for stack in predicted]).argmax()
    return dev.without(set(names) - {names[member] for member in subsets[best]})


def _macro_f1s(gold: Ints, predicted: Ints) -> Floats:
    """Return the macro-F1 of each row of `predicted`, which has the shape (ensembles, dev rows)."""
    total = np.zeros(len(predicted))
    labels, counts = np.unique(gold, return_counts=True)
    for label, count in zip(labels, counts, strict=True):
        given = predicted == label
        total += 2 * given[:, gold == label].sum(axis=1) / (given.sum(axis=1) + count)
    return total / len(labels)


def _terms(log_probabilities: Floats, rule: Rule) -> Floats:
    """Return what each member adds to a sum that ranks the labels as `rule` does."""
    if rule == "logits":
        return log_probabilities
    probabilities = np.exp(log_probabilities)
    if rule == "probabilities":
        return probabilities
    votes = probabilities.argmax(axis=2)[..., None] == np.arange(probabilities.shape[2])
    return np.asarray(votes + probabilities / (2 * len(probabilities)))
