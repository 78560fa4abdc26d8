"""The words that led a model to take one dialect for another."""

from collections import defaultdict
from dataclasses import dataclass
from operator import add

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.evidence import LeaveOneOut, blanked, names_set_aside, phrases_set_aside
from nadi_core.analysis.words.counts import (
    spellings_by_word,
)
from nadi_core.model.model import Model
from nadi_core.text.normalising import spell_all

# `misleading_words` examines at most this many errors, and this many words of each.
_PROBED_ERRORS = 100
_PROBED_WORDS = 60


@dataclass(frozen=True)
class MisleadingWord:
    word: str
    # Summed over the errors: the log-odds of the wrong dialect lost by deleting the word.
    pull: float
    errors: int


def misleading_words(
    model: Model, evaluation: Evaluation, gold: str, predicted: str, count: int = 12
) -> list[MisleadingWord]:
    """Return the words that made the model answer `predicted` for tweets labelled `gold`.

    They are found by deleting each word in turn from the 100 most confident of those errors.

    Args:
        model: The model that made the errors.
        evaluation: Its answers for a labelled corpus.
        gold: The gold label of the errors to study.
        predicted: The label that they were given.
        count: How many words to return at most, the most misleading first.

    Example:
        >>> import nadi_core
        >>> from nadi_core.corpus import Corpus
        >>> model = nadi_core.load(labels="EG,MA")
        >>> evaluation = Evaluation.of(model, Corpus.of(["أنا رايح البيت دلوقتي"], ["MA"]))
        >>> misleading_words(model, evaluation, "MA", "EG")[0].word
        'دلوقتي'
    """
    errors = np.flatnonzero((evaluation.gold == gold) & (evaluation.predicted == predicted))
    sides = model.labels.right_for([predicted, gold])
    if not len(errors) or not sides.any(axis=1).all():
        return []
    errors = errors[np.argsort(-evaluation.scores.confidence[errors], kind="stable")]
    typed = evaluation.corpus.take(errors[:_PROBED_ERRORS]).texts
    unread = map(add, names_set_aside(model, typed), phrases_set_aside(model, typed))
    texts = spell_all(list(map(blanked, typed, unread)))
    trials = [LeaveOneOut(" ".join(text.split()[:_PROBED_WORDS])) for text in texts]
    scores = model.scores([text for trial in trials for text in trial.texts])
    wrong, right = np.log((sides @ scores.probabilities.T).clip(1e-12))
    ends = np.cumsum([len(trial.texts) for trial in trials])
    pulls: dict[str, list[float]] = defaultdict(list)
    for trial, odds in zip(trials, np.split(wrong - right, ends[:-1]), strict=True):
        for word, row in trial.rows.items():
            pulls[word].append(float(odds[0] - odds[row]))
    spellings = spellings_by_word(texts)
    found = [MisleadingWord(spellings[word][0], sum(p), len(p)) for word, p in pulls.items()]
    return sorted((word for word in found if word.pull > 0), key=lambda word: -word.pull)[:count]
