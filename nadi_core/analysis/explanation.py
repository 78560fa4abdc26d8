"""All that can be said of one answer: the votes, the words, and the nearest labelled tweets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nadi_core.analysis.evidence import LeaveOneOut, WordEffect, names_set_aside
from nadi_core.ensemble.combining import combine
from nadi_core.labels import UNDETERMINED, describe
from nadi_core.model.answers import Prediction, Votes
from nadi_core.model.model import Model
from nadi_core.retrieval.neighbours import Neighbour, NeighbourSearch, NeighbourTable
from nadi_core.scores import Scores
from nadi_core.shares.pooling import pool_groups
from nadi_core.text.names import Mention
from nadi_core.text.normalising import row_hashes


@dataclass(frozen=True)
class Vote:
    dialect: str
    confidence: float

    @classmethod
    def of(cls, scores: Scores, row: int) -> "Vote":
        return cls(str(scores.predicted[row]), float(scores.confidence[row]))


@dataclass(frozen=True)
class Explanation:
    """An answer and its grounds. An `und` answer has no words, neighbours or context."""

    prediction: Prediction
    calibrated: bool
    members: Mapping[str, Vote]
    # The members' scores pooled, and their votes counted: that confidence is a share of the votes.
    by_score: Vote
    by_majority: Vote
    words: Sequence[WordEffect] = ()
    neighbours: Sequence[Neighbour] = ()
    # For each member that reads retrieved tweets, its (label, tweet) pairs.
    context: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    # For several tweets from one source, each tweet and its own answer.
    pooled: Sequence[tuple[str, Prediction]] = ()
    # The names that were not counted, each as typed and with its Arab country if it has one.
    mentions: Sequence[tuple[str, str | None]] = ()

    @property
    def arabizi(self) -> bool:
        """The text was read as Arabic in Latin letters, on which no member votes."""
        silent = all(vote.dialect == UNDETERMINED for vote in self.members.values())
        return silent and self.prediction.reason is None

    @property
    def countries(self) -> dict[str, float]:
        """The probabilities, with each city's counted for its country."""
        totals: dict[str, float] = {}
        for code, probability in self.prediction.probabilities.items():
            country = describe(code).country or code
            totals[country] = totals.get(country, 0.0) + probability
        return totals

    @property
    def region_probability(self) -> float:
        """The probability of all the labels in the answer's region."""
        ranked = self.prediction.probabilities.items()
        return sum(p for code, p in ranked if describe(code).region == self.prediction.region)


def explain(
    model: Model, text: str, search: NeighbourSearch | None = None, *, context: bool = True
) -> Explanation:
    """Explain one text. Neighbours need a `search`; `context=False` leaves out a model's tweets."""
    return explain_each(model, [text], search, context=context)[0]


def explain_each(
    model: Model,
    texts: Sequence[str],
    search: NeighbourSearch | None = None,
    *,
    context: bool = True,
) -> list[Explanation]:
    """`explain` for many texts. One run serves all their words, as a run's cost is mostly fixed."""
    names = names_set_aside(model, texts)
    trials = list(map(LeaveOneOut, texts, names))
    bounds = np.cumsum([0, *(len(trial.texts) for trial in trials)])
    variants = [text for trial in trials for text in trial.texts]
    votes = model.votes(variants, ["1"] * len(variants))
    firsts = bounds[:-1]
    members = {name: scores.take(firsts) for name, scores in votes.members.items()}
    whole = Votes(votes.ensemble.take(firsts), members, [votes.reasons[row] for row in firsts])
    neighbours = _nearest(model, texts, whole.ensemble, search) if search else None
    explanations = _of_votes(model, whole, spans_of=texts)
    for row in np.flatnonzero(whole.ensemble.answered).tolist():
        scores = votes.ensemble.take(range(*bounds[row : row + 2]))
        reader = model.arabizi if explanations[row].arabizi else None
        explanations[row] = replace(
            explanations[row],
            words=trials[row].effects(scores, arabizi=reader),
            neighbours=neighbours.of(row) if neighbours and not reader else (),
            context=model.context(texts[row]) if context else {},
        )
    return [
        replace(explanation, mentions=_as_typed(text, own))
        for explanation, text, own in zip(explanations, texts, names, strict=True)
    ]


def _nearest(
    model: Model, texts: Sequence[str], scores: Scores, search: NeighbourSearch
) -> NeighbourTable:
    # An `und` text is given the hash of no letters, which spares it the search.
    hashes = row_hashes(texts) * scores.answered
    # Part of a vector is the text's scores, which this model need not work out again.
    vectors = model.embed(texts, scores) if search.embed == model.embed else search.embed(texts)
    return search.table_of_vectors(vectors, hashes)


def _as_typed(text: str, names: Sequence[Mention]) -> list[tuple[str, str | None]]:
    """Each name once. Words of one country that stand side by side are one name."""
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


def explain_together(model: Model, texts: Sequence[str]) -> Explanation:
    """One answer for several tweets from one source."""
    if not texts:
        return explain(model, "")
    votes = model.votes(texts)

    def pooled(scores: Scores) -> Scores:
        return pool_groups(scores, ["1"] * len(scores), model.dev_scores)

    reason = None if votes.ensemble.answered.any() else votes.reasons[0]
    members = {name: pooled(scores) for name, scores in votes.members.items()}
    each = model.answers(votes).predictions()
    return replace(
        _of_votes(model, Votes(pooled(votes.ensemble), members, [reason]))[0],
        pooled=list(zip(texts, each, strict=True)),
    )


def _of_votes(
    model: Model, votes: Votes, spans_of: Sequence[str] | None = None
) -> list[Explanation]:
    scores = list(votes.members.values())
    winners = combine(scores, "majority").predicted.tolist()
    by_score = combine(scores) if model.combiner.rule == "majority" else votes.ensemble
    explanations = []
    for row, prediction in enumerate(model.answers(votes, spans_of).predictions()):
        members = {name: Vote.of(member, row) for name, member in votes.members.items()}
        ballots = sum(vote.dialect == winners[row] for vote in members.values())
        by_majority = Vote(winners[row], ballots / len(members))
        explanations.append(
            Explanation(prediction, model.calibrated, members, Vote.of(by_score, row), by_majority)
        )
    return explanations
