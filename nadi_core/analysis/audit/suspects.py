"""Ranking the rows of a labelled corpus by how likely each one's label is to be wrong."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from nadi_core.analysis.leaks import find_duplicates
from nadi_core.corpus import Corpus
from nadi_core.data.messages import Message
from nadi_core.ensemble.variety import varieties
from nadi_core.errors import InputError
from nadi_core.labels import KNOWN, MSA, UNDETERMINED
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Ints, Mask, Strings

MAX_LABELS = 200
LIKELY = 0.5
# This share of the rows is listed even where none is likely wrong, as the ones to read first.
_LISTED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Audit:
    """What `audit` found. Each array has an entry for each row of `corpus`."""

    corpus: Corpus
    # The probability of each label of the corpus, judging by the text alone.
    scores: Scores
    # The probability that the row's label is wrong, and the likeliest other label.
    suspicion: Floats
    suggested: Strings
    # A mask for each finding: "suspect", "copy_conflict" and "no_dialect".
    findings: dict[str, Mask]
    # The number of rows that the model was trained on, and so had no say on.
    seen: int

    @cached_property
    def order(self) -> Ints:
        """The positions of all rows, with the likeliest errors first."""
        return np.argsort(-self.suspicion, kind="stable")

    @cached_property
    def listed(self) -> Ints:
        """The part of `order` to read: the first tenth of it, and every row with a finding."""
        kept = np.any(list(self.findings.values()), axis=0)[self.order]
        kept[: int(np.ceil(len(kept) * _LISTED_SHARE))] = True
        return np.asarray(self.order[kept])

    def table(self, rows: Ints | None = None) -> pd.DataFrame:
        """Return the `listed` rows, or those given, as `nadi audit` writes them."""
        rows = self.listed if rows is None else rows
        part = self.corpus.take(rows)
        found = (" ".join(n for n, mask in self.findings.items() if mask[row]) for row in rows)
        return pd.DataFrame(
            {
                "id": part.ids,
                "text": part.texts,
                "label": part.gold,
                "suggested": self.suggested[rows],
                "score": self.suspicion[rows].round(4),
                "findings": list(found),
            }
        )


def audit(model: Model, corpus: Corpus) -> Audit:
    """Judge each row's label by models that never saw the row.

    Classifiers that are cross-validated on the corpus itself are joined to the evidence of `model`.

    Args:
        model: A model whose evidence is used for the rows that it was not trained on.
        corpus: The labelled rows. The labels may be countries, regions, cities or your own.

    Returns:
        Each row's probability of being wrongly labelled, the label to consider in its place, the
        copies that have different labels, and the rows of a dialect that show no dialect.

    Raises:
        InputError: The corpus has fewer than two labels, or more than 200.

    Example:
        >>> import nadi_core
        >>> texts = ["إنت عامل إيه النهارده", "واش نتا مزيان بزاف", "مش عايز أروح دلوقتي خالص"]
        >>> found = audit(nadi_core.load(), Corpus.of(texts, ["EG", "MA", "MA"]))
        >>> found.table().loc[0, ["id", "label", "suggested"]].tolist()
        ['3', 'MA', 'EG']
    """
    # scikit-learn takes a second to import, which the app's other jobs should not wait for.
    from nadi_core.analysis.audit import evidence, noise, typing_habits

    labels, gold = corpus.labels, corpus.labels.columns(corpus.require_gold())
    if not 2 <= len(labels) <= MAX_LABELS:
        values = {"corpus": corpus.name, "count": len(labels), "most": MAX_LABELS}
        raise InputError(Message("audit_labels", **values))
    from_model, model_probabilities = evidence.model_evidence(model, corpus)
    habits = typing_habits.outline_grams(corpus.texts)
    from_model.append(evidence.habits_evidence(corpus, habits))
    from_corpus = evidence.cross_validated_evidence(corpus, model_probabilities, habits)
    posterior = noise.fit_posterior(from_model, from_corpus, labels, gold)
    suspicion, suggested = posterior.wrong, np.array(labels.codes)[posterior.instead]

    variety = varieties(model.scores(corpus.texts)).predicted
    is_dialect = np.isin(corpus.gold_array, [code for code in KNOWN if code != MSA])
    no_dialect = is_dialect & np.isin(variety, [MSA, UNDETERMINED])
    suspect = suspicion >= LIKELY
    findings = {
        "suspect": suspect,
        "copy_conflict": find_duplicates(corpus).conflicting,
        "no_dialect": no_dialect,
    }
    return Audit(
        corpus,
        Scores(corpus.ids, labels, posterior.probabilities),
        suspicion,
        np.where(no_dialect & ~suspect, variety, suggested),
        findings,
        seen=int(evidence.seen_by(model, corpus).sum()),
    )
