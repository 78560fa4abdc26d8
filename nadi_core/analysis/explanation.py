"""All that can be said of one answer: the votes, the words, and the nearest labelled tweets."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from nadi_core.analysis.evidence import LeaveOneOut, WordEffect
from nadi_core.ensemble.combining import combine
from nadi_core.labels import describe
from nadi_core.model.answers import Prediction, Votes
from nadi_core.model.model import Model
from nadi_core.retrieval.neighbours import Neighbour, NeighbourSearch
from nadi_core.scores import Scores
from nadi_core.shares.pooling import pool_groups


@dataclass(frozen=True)
class Vote:
    dialect: str
    confidence: float

    @classmethod
    def of(cls, scores: Scores) -> "Vote":
        return cls(str(scores.predicted[0]), float(scores.confidence[0]))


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
    # One run of the model serves the answer and the words, as a run's cost is mostly fixed.
    trial = LeaveOneOut(text)
    votes = model.votes(trial.texts)
    members = {name: scores.take([0]) for name, scores in votes.members.items()}
    whole = Votes(votes.ensemble.take([0]), members, votes.reasons[:1])
    explanation = _of_votes(model, whole, spans_of=[text])
    if explanation.prediction.reason is not None:
        return explanation
    return replace(
        explanation,
        words=trial.effects(votes.ensemble),
        neighbours=search.nearest(text) if search else (),
        context=model.context(text) if context else {},
    )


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
        _of_votes(model, Votes(pooled(votes.ensemble), members, [reason])),
        pooled=list(zip(texts, each, strict=True)),
    )


def _of_votes(model: Model, votes: Votes, spans_of: Sequence[str] | None = None) -> Explanation:
    (prediction,) = model.answers(votes, spans_of).predictions()
    scores = list(votes.members.values())
    members = {name: Vote.of(member) for name, member in votes.members.items()}
    winner = Vote.of(combine(scores, "majority")).dialect
    ballots = Counter(vote.dialect for vote in members.values())
    return Explanation(
        prediction,
        model.calibrated,
        members,
        by_score=Vote.of(combine(scores) if model.combiner.rule == "majority" else votes.ensemble),
        by_majority=Vote(winner, ballots[winner] / len(members)),
    )
