"""Why a model gave an answer: the words that count, its members' votes and similar tweets."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from nadi_core.analysis.evidence import LeaveOneOut, WordEffect, names_set_aside, phrases_set_aside
from nadi_core.ensemble.combining import combine
from nadi_core.labels import REGIONS, UNDETERMINED, LabelSpace, describe, region_of
from nadi_core.model.answers import Prediction, Votes
from nadi_core.model.model import Model
from nadi_core.model.table_spans import Word
from nadi_core.retrieval.neighbours import Neighbour, NeighbourSearch, NeighbourTable
from nadi_core.scores import Scores
from nadi_core.shares.pooling import GroupEvidence, pool_groups
from nadi_core.support.arrays import Floats, Mask
from nadi_core.text.lexicon import Mention
from nadi_core.text.normalising import row_hashes

# The table's words are given for this many characters, as a map for each is large.
_MAX_MARKED = 5_000


@dataclass(frozen=True)
class Guess:
    """The label that one member, or the ensemble, finds likeliest, and its probability."""

    dialect: str
    confidence: float

    @classmethod
    def of(cls, scores: Scores, row: int) -> Self:
        return cls(str(scores.predicted[row]), float(scores.confidence[row]))


@dataclass(frozen=True)
class Majority:
    """The result of a vote. There are several `leaders` if it is a tie, each with `votes` votes."""

    leaders: tuple[str, ...]
    votes: int
    voters: int

    @classmethod
    def of(cls, ballots: Sequence[str]) -> Self:
        counts = Counter(ballots)
        most = max(counts.values())
        return cls(tuple(code for code in counts if counts[code] == most), most, len(ballots))


@dataclass(frozen=True)
class Explanation:
    """An answer and its grounds. An `und` answer has no word effects, neighbours or context.

    Attributes:
        prediction: The answer, with its spans.
        calibrated: Whether the model's probabilities were calibrated on a dev set.
        members: Each member's own guess, whether or not it is counted in the answer.
        by_score: The guess of the counted members when their scores are combined.
        by_majority: The result when each counted member has one vote.
        weighed_for: The label or region that `words` are weighed for. It is the answer's variety
            if that is a region, and otherwise the likeliest label.
        words: What each word adds to the log-odds of `weighed_for`.
        table_words: What the model's word table knows of each word in the first 5,000 characters.
            It is empty if the model has no table.
        neighbours: The most similar reference tweets, nearest first.
        context: For each member that reads retrieved tweets, its (label, tweet) pairs.
        mentions: The names that were not counted, each as typed and with the Arab country that it
            may stand for.
        pooled: For several texts from one source, each text and its own answer.
        copies: The positions in `pooled` of the texts that repeat an earlier one.
    """

    prediction: Prediction
    calibrated: bool
    members: Mapping[str, Guess]
    by_score: Guess
    by_majority: Majority
    weighed_for: str = UNDETERMINED
    words: Sequence[WordEffect] = ()
    table_words: Sequence[Word] = ()
    neighbours: Sequence[Neighbour] = ()
    context: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    mentions: Sequence[tuple[str, str | None]] = ()
    pooled: Sequence[tuple[str, Prediction]] = ()
    copies: Sequence[int] = ()

    @property
    def arabizi(self) -> bool:
        """Whether the text was read as Arabic in Latin letters, on which no member votes."""
        silent = all(guess.dialect == UNDETERMINED for guess in self.members.values())
        return silent and self.prediction.reason is None

    @property
    def countries(self) -> dict[str, float]:
        """The probability of each country, which includes that of its cities."""
        totals: dict[str, float] = {}
        for code, probability in self.prediction.probabilities.items():
            country = describe(code).country or code
            totals[country] = totals.get(country, 0.0) + probability
        return totals

    @property
    def region_probability(self) -> float:
        """The probability of all the labels in the likeliest label's region."""
        ranked = self.prediction.probabilities.items()
        return sum(p for code, p in ranked if describe(code).region == self.prediction.region)


def explain(
    model: Model, text: str, search: NeighbourSearch | None = None, *, context: bool = True
) -> Explanation:
    """Return a model's answer for one text, with all that the Classify tab shows of its grounds.

    Args:
        model: The model whose answer is explained.
        text: The text. Its words are weighed if it has up to `MAX_EVIDENCE_LENGTH` characters.
        search: An index of reference tweets, from `Workspace.search`. Without one, the explanation
            has no neighbours.
        context: Whether to include the training tweets that a member retrieved and read.

    Returns:
        The explanation. A text that the model declines is no error: its prediction is `und`.

    Example:
        >>> import nadi_core
        >>> explanation = explain(nadi_core.load(), "أنا رايح البيت دلوقتي")
        >>> explanation.prediction.dialect
        'EG'
        >>> max(explanation.words, key=lambda word: word.effect).word
        'دلوقتي'
    """
    return explain_each(model, [text], search, context=context)[0]


def explain_each(
    model: Model,
    texts: Sequence[str],
    search: NeighbourSearch | None = None,
    *,
    context: bool = True,
) -> list[Explanation]:
    """Return `explain` for each text. This is quicker, as the texts share the model's runs."""
    votes = model.votes(texts, spans=True)
    names, phrases = names_set_aside(model, texts), phrases_set_aside(model, texts)
    explanations = [
        replace(
            explanation, mentions=_as_typed(text, own), table_words=model.words(text[:_MAX_MARKED])
        )
        for explanation, text, own in zip(_explain_votes(model, votes), texts, names, strict=True)
    ]
    answered = np.flatnonzero(votes.ensemble.answered).tolist()
    trials = {row: LeaveOneOut(texts[row], names[row], phrases[row]) for row in answered}
    trial_scores = model.scores([text for trial in trials.values() for text in trial.texts])
    neighbours = _nearest(model, texts, votes.ensemble, search) if search else None
    end = 0
    for row, trial in trials.items():
        start, end = end, end + len(trial.texts)
        explanation = _with_words_weighed(
            model, explanations[row], trial, trial_scores.take(range(start, end))
        )
        explanations[row] = replace(
            explanation,
            neighbours=neighbours.of(row) if neighbours and not explanation.arabizi else (),
            context=model.context(texts[row]) if context else {},
        )
    return explanations


def explain_together(model: Model, texts: Sequence[str]) -> Explanation:
    """Return one answer for several texts from one source, in which copies count once."""
    if not texts:
        return explain(model, "")
    votes, one_group = model.votes(texts), ["1"] * len(texts)
    evidence = GroupEvidence(model.labels, model.dev_scores)
    counted = evidence.add(votes.ensemble, one_group, texts)
    together = Votes(
        evidence.scores(["1"]),
        {
            name: pool_groups(scores, one_group, model.dev_scores, texts)
            for name, scores in votes.members.items()
        },
        [None if counted.any() else votes.reasons[0]],
        dialectness=_overall_dialectness(votes.dialectness, texts, counted),
    )
    return replace(
        _explain_votes(model, together)[0],
        pooled=list(zip(texts, model.answers(votes).predictions(), strict=True)),
        copies=np.flatnonzero(votes.ensemble.answered & ~counted).tolist(),
    )


def _explain_votes(model: Model, votes: Votes) -> list[Explanation]:
    """Return an explanation for each row, with only the answer and the members' votes."""
    counted = model.voters.counted
    by_score = votes.ensemble
    if model.combiner.rule == "majority":
        by_score = combine([votes.members[name] for name in counted])
    explanations = []
    for row, prediction in enumerate(model.answers(votes).predictions()):
        guesses = {name: Guess.of(scores, row) for name, scores in votes.members.items()}
        majority = Majority.of([guesses[name].dialect for name in counted])
        explanations.append(
            Explanation(prediction, model.calibrated, guesses, Guess.of(by_score, row), majority)
        )
    return explanations


def _with_words_weighed(
    model: Model, explanation: Explanation, trial: LeaveOneOut, scores: Scores
) -> Explanation:
    """Add each word's effect to an explanation, given the `scores` of the trial's texts."""
    label, variety = explanation.prediction.dialect, explanation.prediction.variety
    reader = model.arabizi if explanation.arabizi else None
    if variety in REGIONS and reader is None:
        label, scores = variety, _with_region_merged(scores, variety)
    return replace(explanation, weighed_for=label, words=trial.effects(scores, label, reader))


def _with_region_merged(scores: Scores, region: str) -> Scores:
    """Return the scores with one column for `region` in place of those of its labels."""
    inside = np.array([region_of(code) == region for code in scores.labels])
    others = [code for code in scores.labels if region_of(code) != region]
    p = scores.probabilities
    merged = np.column_stack([p[:, inside].sum(axis=1), p[:, ~inside]])
    return replace(scores, labels=LabelSpace((region, *others)), probabilities=merged)


def _overall_dialectness(each: Floats | None, texts: Sequence[str], counted: Mask) -> Floats | None:
    """Return the share of the counted texts' words that lie in dialect, as an array of one."""
    if each is None or not (known := counted & ~np.isnan(each)).any():
        return None
    lengths = np.array([len(text.split()) for text in texts])
    return np.array([np.average(each[known], weights=lengths[known])])


def _nearest(
    model: Model, texts: Sequence[str], scores: Scores, search: NeighbourSearch
) -> NeighbourTable:
    # A hash of zero stands for a text without letters, so an `und` text is not searched for.
    hashes = row_hashes(texts) * scores.answered
    # Part of a vector is the text's scores, which this model need not work out again.
    vectors = model.embed(texts, scores) if search.embed == model.embed else search.embed(texts)
    return search.table_of_vectors(vectors, hashes)


def _as_typed(text: str, names: Sequence[Mention]) -> list[tuple[str, str | None]]:
    """Return each name once. Words of one country that stand side by side make one name."""
    joined: list[Mention] = []
    for name in names:
        if (
            joined
            and joined[-1].country == name.country
            and text[joined[-1].end : name.start] == " "
        ):
            name = replace(name, start=joined.pop().start)
        joined.append(name)
    return list(dict.fromkeys((text[name.start : name.end], name.country) for name in joined))
