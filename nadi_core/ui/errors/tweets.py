"""Tweets as the lists show them, a page at a time."""

from dataclasses import dataclass

from nadi_core.analysis.verdicts import Verdict, own_verdict
from nadi_core.arrays import Ints
from nadi_core.ui.errors.filters import Filters


@dataclass(frozen=True)
class Tweet:
    row: int
    id: str
    text: str
    gold: str
    predicted: str
    confidence: float | None
    # In a comparison, what the other system said.
    before: str | None
    tags: list[str]
    verdict: Verdict | None
    note: str


@dataclass(frozen=True)
class Page:
    number: int
    count: int
    size: int

    @classmethod
    def of(cls, asked: int, rows: int, size: int) -> "Page":
        count = max(-(-rows // size), 1)
        return cls(min(asked, count), count, size)

    def cut(self, rows: Ints) -> Ints:
        return rows[(self.number - 1) * self.size : self.number * self.size]


def tweets_at(filters: Filters, rows: Ints) -> list[Tweet]:
    evaluation, tags, judgements = filters.bench.evaluation, filters.tags(), filters.desk.judgements
    corpus, desk = evaluation.corpus, filters.desk
    other = desk.bench(filters.against) if filters.compares else None

    def tweet(row: int) -> Tweet:
        text = corpus.texts[row]
        gold, predicted = str(evaluation.gold[row]), str(evaluation.predicted[row])
        verdict = own_verdict(judgements.get(corpus.keys[row], ()), gold, predicted)
        confidence = float(evaluation.scores.confidence[row])
        return Tweet(
            row,
            corpus.ids[row],
            text,
            gold,
            predicted,
            confidence if confidence and evaluation.has_probabilities else None,
            str(other.evaluation.predicted[row]) if other else None,
            [tag for tag, mask in tags.items() if mask[row]],
            *verdict,
        )

    return [tweet(row) for row in rows.tolist()]
