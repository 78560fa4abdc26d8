"""Running a model on each probe's pairs, and counting the answers that change."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from nadi_core.analysis.metrics import Interval, wilson_interval
from nadi_core.analysis.probes.changes import built_in_changes
from nadi_core.analysis.probes.pairs import Pairs
from nadi_core.corpus import Corpus
from nadi_core.data.columns import has_arabic
from nadi_core.labels import UNDETERMINED, is_right
from nadi_core.model.model import Model
from nadi_core.support.arrays import Mask, Strings

PROBED_ROWS = 2000


@dataclass(frozen=True, eq=False, kw_only=True)
class ProbeResult(Pairs):
    """How a model answered the pairs of one probe.

    `answers` maps each member's name, or None for the whole model, to an array of shape
    (2, n_pairs): the label before the change, and the label after it.
    """

    answers: Mapping[str | None, Strings]
    # The pairs whose first text the whole model got right; None without gold labels.
    was_right: Mask | None = None

    def changed(self, member: str | None = None) -> Mask:
        before, after = self.answers[member]
        return np.asarray(before != after)

    def share(self, member: str | None = None) -> float:
        """Return the share of the answers that changed."""
        return float(self.changed(member).mean())

    def interval(self, member: str | None = None) -> Interval:
        """Return Wilson's 95% interval of `share`."""
        return wilson_interval(self.share(member), len(self.before))

    def followed(self, member: str | None = None) -> float | None:
        """Return the share of answers that moved to the target, or None if no pair has one."""
        if not any(self.targets):
            return None
        arrived = list(map(is_right, self.answers[member][1], self.targets))
        return float(np.mean(self.changed(member) & arrived))

    def moves(self, member: str | None = None) -> list[tuple[str, str, int]]:
        """Return (from, to, count) for the changed answers, with the commonest move first."""
        counts = Counter(map(tuple, self.answers[member].T[self.changed(member)].tolist()))
        return [(before, after, count) for (before, after), count in counts.most_common()]

    def to_dict(self) -> dict[str, Any]:
        """Return the figures, with the first few pairs that went against the expectation."""
        failed = np.flatnonzero(self.changed() != self.should_move)[:5].tolist()
        of_right = [] if self.was_right is None else self.changed()[self.was_right].tolist()
        return {
            "should_move": self.should_move,
            "model_written": self.model_written,
            "pairs": len(self.before),
            "changed": self.share(),
            "interval": list(self.interval()),
            "changed_of_right": float(np.mean(of_right)) if of_right else None,
            "followed": self.followed(),
            "members": {member: self.share(member) for member in self.answers if member},
            "moves": [{"from": a, "to": b, "pairs": n} for a, b, n in self.moves()[:10]],
            "examples": [
                {"before": self.before[at], "after": self.after[at], "answers": codes}
                for at, codes in zip(failed, self.answers[None].T[failed].tolist(), strict=True)
            ],
        }


def run_probes(
    model: Model,
    corpus: Corpus,
    own_pairs: Sequence[Pairs] = (),
    progress: Callable[[float, str], object] | None = None,
) -> list[ProbeResult]:
    """Change texts in set ways, and record which of the model's answers change with them.

    Args:
        model: The model to probe.
        corpus: The texts. A seeded sample of 2,000 is taken, and those that get an answer are used.
        own_pairs: More pairs to try, as `read_pairs` gives them.
        progress: Is called with the share that is done, and the name of the next probe.

    Returns:
        A result for each probe that found a text to change, and then one for each of `own_pairs`.

    Example:
        >>> import nadi_core
        >>> control, *others = run_probes(nadi_core.load(), Corpus.of(["إنت عامل إيه النهارده"]))
        >>> control.name, control.share()
        ('neutral_word', 0.0)
    """
    rows = np.sort(np.random.default_rng(0).permutation(len(corpus))[:PROBED_ROWS])
    sample = corpus.take(rows)
    answers = _answers(model, sample.texts)
    gold = sample.gold or [""] * len(sample)
    right = np.array(list(map(is_right, answers[None], gold)))
    # The changes are in Arabic script, so they say nothing about Arabizi.
    in_script = np.array(list(map(has_arabic, sample.texts)))
    answered = np.flatnonzero((answers[None] != UNDETERMINED) & in_script).tolist()
    results, probes = [], built_in_changes()
    for done, (name, change) in enumerate(probes.items()):
        if progress:
            progress(done / len(probes), name)
        random = Random(name)
        made = {
            at: change(sample.texts[at], {answers[None][at], gold[at]}, random) for at in answered
        }
        kept = [at for at, (text, _) in made.items() if text != sample.texts[at]]
        if kept:
            after, targets = zip(*(made[at] for at in kept), strict=True)
            before = sample.take(kept).texts
            pairs = Pairs(name, name == "marked_word", before, after, targets, rows[kept])
            result = _result(model, pairs, {m: codes[kept] for m, codes in answers.items()})
            results.append(replace(result, was_right=right[kept] if sample.gold else None))
    return results + [_result(model, own, _answers(model, own.before)) for own in own_pairs]


def _answers(model: Model, texts: Sequence[str]) -> dict[str | None, Strings]:
    votes = model.votes(texts)
    return {None: votes.ensemble.predicted, **{n: s.predicted for n, s in votes.members.items()}}


def _result(model: Model, pairs: Pairs, before: Mapping[str | None, Strings]) -> ProbeResult:
    after = _answers(model, pairs.after)
    return ProbeResult(**vars(pairs), answers={m: np.array([before[m], after[m]]) for m in after})
