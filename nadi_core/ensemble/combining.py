"""How members' raw scores become one set of probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from nadi_core.scores import Scores, log_softmax
from nadi_core.support.arrays import Floats

Rule = Literal["probabilities", "logits", "majority"]


def pool(log_probabilities: Floats, weights: Sequence[float], rule: Rule) -> Floats:
    """Pool log-probabilities of shape (n_members, n_rows, n_labels) into one matrix of logits."""
    weight = np.asarray(weights, dtype=log_probabilities.dtype)[:, None, None]
    if rule == "logits":
        return np.asarray((weight * log_probabilities).sum(axis=0))
    support = (weight * np.exp(log_probabilities)).sum(axis=0) / weight.sum()
    if rule == "majority":
        columns = np.arange(log_probabilities.shape[2])
        votes = (log_probabilities.argmax(axis=2)[..., None] == columns).sum(axis=0)
        # The mean probability is worth less than a vote, so it only breaks ties.
        support = votes + support / 2
    return np.asarray(np.log(np.maximum(support, 1e-30)))


def combine(members: Sequence[Scores], rule: Rule = "probabilities") -> Scores:
    """Combine scores of the same rows and labels with equal weights.

    A row is `und` if it is `und` in any of them.
    """
    first = members[0]
    for other in members[1:]:
        first.require_aligned(other)
    stacked = np.log(np.maximum([member.probabilities for member in members], 1e-30))
    pooled = np.exp(log_softmax(pool(stacked, [1 / len(members)] * len(members), rule)))
    answered = np.all([member.answered for member in members], axis=0)
    return replace(first, probabilities=pooled * answered[:, None])


@dataclass(frozen=True)
class Scaling:
    """An inverse temperature, and a bias for each label."""

    scale: float
    bias: tuple[float, ...]

    def __call__(self, logits: Floats) -> Floats:
        """Return calibrated log-probabilities."""
        return log_softmax(logits * self.scale + np.asarray(self.bias, dtype=logits.dtype))


@dataclass(frozen=True)
class Combiner:
    """Calibrates each member, pools them by `rule`, and calibrates the result."""

    rule: Rule
    weights: Mapping[str, float]
    member_scalings: Mapping[str, Scaling]
    scaling: Scaling

    @classmethod
    def uncalibrated(
        cls, members: Sequence[str], label_count: int, rule: Rule = "probabilities"
    ) -> "Combiner":
        unchanged = Scaling(1.0, (0.0,) * label_count)
        weights = dict.fromkeys(members, 1 / len(members))
        return cls(rule, weights, dict.fromkeys(members, unchanged), unchanged)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Combiner":
        """Rebuild a combiner from the result of `dataclasses.asdict`."""

        def scaling(fields: Mapping[str, Any]) -> Scaling:
            return Scaling(fields["scale"], tuple(fields["bias"]))

        members = {name: scaling(fields) for name, fields in stored["member_scalings"].items()}
        return cls(stored["rule"], stored["weights"], members, scaling(stored["scaling"]))

    @cached_property
    def changes_nothing(self) -> bool:
        """Whether one member counts, and its probabilities come out just as they went in."""
        if len(self.counted) > 1 or self.rule == "majority" or self.weights[self.counted[0]] != 1:
            return False
        scalings = self.scaling, self.member_scalings[self.counted[0]]
        return all(scaling.scale == 1 and not any(scaling.bias) for scaling in scalings)

    @cached_property
    def counted(self) -> list[str]:
        """The members that have a weight. Any others are only shown."""
        return [name for name, weight in self.weights.items() if weight]

    def members(self, logits: Mapping[str, Floats]) -> dict[str, Floats]:
        """Return the calibrated log-probabilities of each member whose logits are given."""
        return {n: self.member_scalings[n](logits[n]) for n in self.weights if n in logits}

    def ensemble(self, members: Mapping[str, Floats]) -> Floats:
        """Return the ensemble's calibrated log-probabilities, given the result of `members`."""
        stacked = np.stack([members[name] for name in self.counted])
        return self.scaling(pool(stacked, [self.weights[n] for n in self.counted], self.rule))

    def __call__(self, logits: Mapping[str, Floats]) -> Floats:
        return self.ensemble(self.members(logits))
