"""How far each two judges agree, as Cohen's kappa."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nadi_core.analysis.verdicts.judgements import (
    Judgement,
)


@dataclass(frozen=True)
class Agreement:
    """Two judges, the questions that both answered, and how many they answered alike."""

    first: str
    second: str
    shared: int
    agreed: int
    # Cohen's; None if both gave one and the same answer throughout.
    kappa: float | None


def agreement(tweets: Iterable[Sequence[Judgement]]) -> list[Agreement]:
    """Return an entry for each two judges who answered a question in common."""
    shared = defaultdict(list)
    for judged in tweets:
        answers = sorted((j.judge, j.dialect, j.valid) for j in judged if j.valid is not None)
        for (first, dialect, a), (second, other, b) in combinations(answers, 2):
            if dialect == other:
                shared[first, second].append((a, b))
    found = []
    for (first, second), pairs in sorted(shared.items()):
        agreed, (yes_a, yes_b) = sum(a == b for a, b in pairs), np.mean(pairs, axis=0).tolist()
        chance = yes_a * yes_b + (1 - yes_a) * (1 - yes_b)
        kappa = (agreed / len(pairs) - chance) / (1 - chance) if chance < 1 else None
        found.append(Agreement(first, second, len(pairs), agreed, kappa))
    return found
