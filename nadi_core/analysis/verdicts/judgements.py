"""What a judge says of a tweet, and the verdict on an error that follows from it.

A judgement says whether one tweet is valid in one dialect, so it holds for any model. Each judge's
is kept, and the majority decides. A verdict on an error follows from what was decided of its gold
and its predicted dialect.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from nadi_core.corpus import Corpus

Verdict = Literal["real", "also_valid", "wrong_label"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
# The judge who gives verdicts in the app. Any other has a name, or else that of a sheet's file.
RESEARCHER = "researcher"


@dataclass(frozen=True)
class Judgement:
    """What one judge says of one tweet in one dialect. `valid` is None for a note alone."""

    dialect: str
    valid: bool | None
    note: str = ""
    judge: str = RESEARCHER
    # The id of the blind sheet that it was given on, if any.
    sheet: str = field(default="", compare=False)
    # When it was given, in microseconds since 1970. Of a judge's two answers, the newer stands.
    given_at: int | None = field(default=None, compare=False)


# Each tweet's judgements, under its `tweet_key`.
Judgements = Mapping[str, Sequence[Judgement]]


def judged_rows(corpus: Corpus, judgements: Judgements) -> dict[int, Sequence[Judgement]]:
    """Return the judgements on each row that has any, under the row's position."""
    keys = corpus.keys if judgements else ()
    return {row: judgements[key] for row, key in enumerate(keys) if key in judgements}


def answers_on(judged: Iterable[Judgement], dialect: str) -> list[bool]:
    return [j.valid for j in judged if j.dialect == dialect and j.valid is not None]


def is_valid(judged: Iterable[Judgement], dialect: str) -> bool | None:
    """Return what most judges say of one tweet in `dialect`; None for no answer, or a tie."""
    answers = answers_on(judged, dialect)
    lead = 2 * sum(answers) - len(answers)
    return lead > 0 if lead else None


def verdict_of(judged: Sequence[Judgement], gold: str, predicted: str) -> Verdict | None:
    """Return the verdict that follows from the judgements, or None if they do not settle one."""
    if is_valid(judged, gold) is False:
        return "wrong_label"
    valid = is_valid(judged, predicted)
    return None if valid is None or predicted == gold else "also_valid" if valid else "real"


def own_verdict(
    judged: Iterable[Judgement], gold: str, predicted: str
) -> tuple[Verdict | None, str]:
    """Return the researcher's verdict on one error, whatever others say, and its note."""
    own = [judgement for judgement in judged if judgement.judge == RESEARCHER]
    verdict = verdict_of(own, gold, predicted)
    noted = gold if verdict == "wrong_label" else predicted
    return verdict, next((j.note for j in own if j.dialect == noted), "")
