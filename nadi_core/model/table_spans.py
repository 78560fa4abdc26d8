"""A text's spans and words, from what a word table found in its one pass over the text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from nadi_core.labels import MSA, LabelSpace
from nadi_core.members.table.member import TableMember
from nadi_core.model.spans import Span
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch, Names
from nadi_core.text.lexicon import ROLE_NAMES
from nadi_core.text.texts import Texts

# Between two spans, the cut falls after the last end of a sentence, or else at the last space.
_UP_TO_A_CUT = re.compile(r".*(?:[.!?؟؛…][\"'»”)\]]*(?![!-~])|\n)|.*\s|", re.DOTALL)
# A word is marked if its log-odds of dialect against MSA are at least this.
_MARKED = 0.5


@dataclass(frozen=True)
class Word:
    """`text[start:end]` is a word whose `role` is "counted", "name" or "set phrase".

    A `marked` word shows dialect. `usage` says where the word is used, as each dialect's
    probability given that word alone; it is None for a word that the table does not have.
    """

    start: int
    end: int
    role: str
    marked: bool
    usage: dict[str, float] | None


class WordRun(NamedTuple):
    """Words in a row, from character `start` to `end`, that are all in MSA or all in one dialect.

    `probabilities` are those of the run's passage, by the table's labels. `log_odds` is the sum of
    its words' evidence for dialect against MSA.
    """

    start: int
    end: int
    words: int
    in_dialect: bool
    passage: int
    probabilities: Mapping[str, float]
    log_odds: float


def word_runs(table: TableMember, batch: Batch) -> dict[int, list[WordRun]]:
    """Return the runs of each text that has more than one."""
    reading, texts = table.read(batch), Texts.of(batch.texts)
    found, text_starts, positions = (
        reading.answered,
        reading.words.text_starts,
        reading.words.positions,
    )
    changes = np.flatnonzero(np.diff(found.in_dialect)) + 1
    cuts = np.setdiff1d(np.union1d(changes, found.passage_starts), text_starts)
    rows = np.searchsorted(text_starts, cuts, "right") - 1
    probabilities, runs = table.by_label(found.passage_probabilities), {}
    for row in np.unique(rows).tolist():
        bounds = np.array([text_starts[row], *cuts[rows == row], text_starts[row + 1]])
        starts = texts.character_offsets(row, batch.tokens.starts[positions[bounds[:-1]]])
        ends = texts.character_offsets(row, batch.tokens.ends[positions[bounds[1:] - 1]])
        passages = (np.searchsorted(found.passage_starts, bounds[:-1], "right") - 1).tolist()
        runs[row] = [
            WordRun(
                start,
                end,
                last - first,
                bool(found.in_dialect[first]),
                passage,
                dict(zip(table.labels, probabilities[passage].tolist(), strict=True)),
                float(found.log_odds[first:last].sum()),
            )
            for start, end, passage, (first, last) in zip(
                starts, ends, passages, pairwise(bounds.tolist()), strict=True
            )
        ]
    return runs


def table_spans(
    texts: Texts, scores: Scores, runs: Mapping[int, list[WordRun]]
) -> list[list[Span]]:
    """Return each text's spans. They agree with its row of `scores`, whatever else has voted.

    A text that is answered with MSA is one span of MSA, and any other has a span of its answer.
    """
    spans = []
    for row, (code, sure) in enumerate(
        zip(scores.predicted.tolist(), scores.confidence.tolist(), strict=True)
    ):
        text = texts[row]
        whole = [Span(0, len(text), code, sure)] if sure else []
        mixed = (
            _mixed_spans(text, runs[row], code, sure, scores.labels)
            if whole and code != MSA and row in runs
            else []
        )
        spans.append(mixed if len(mixed) > 1 else whole)
    return spans


def _mixed_spans(
    text: str, runs: list[WordRun], answer: str, sure: float, labels: LabelSpace
) -> list[Span]:
    # Where MSA cannot be an answer, the runs in dialect share out the whole text.
    runs = [run for run in runs if run.in_dialect or MSA in labels]
    passages = {run.passage: _among(run.probabilities, labels) for run in runs if run.in_dialect}
    if not passages:
        return []
    verdicts = {
        number: max(own.items(), key=lambda pair: pair[1]) for number, own in passages.items()
    }
    if len(passages) == 1:
        verdicts = dict.fromkeys(passages, (answer, sure))
    elif answer not in (code for code, _ in verdicts.values()):
        nearest = max(passages, key=lambda number: passages[number][answer])
        verdicts[nearest] = answer, passages[nearest][answer]

    def verdict(run: WordRun) -> tuple[str, float]:
        return (
            verdicts[run.passage]
            if run.in_dialect
            else (MSA, 1 / (1 + np.exp(min(run.log_odds, 0))))
        )

    groups = [list(group) for _, group in groupby(runs, lambda run: verdict(run)[0])]
    cuts = [
        0,
        *(_cut(text, left[-1].end, right[0].start) for left, right in pairwise(groups)),
        len(text),
    ]
    spans = []
    for group, (start, end) in zip(groups, pairwise(cuts), strict=True):
        own = text[start:end]
        confidence = np.average(
            [verdict(run)[1] for run in group], weights=[run.words for run in group]
        )
        spans.append(
            Span(
                end - len(own.lstrip()),
                start + len(own.rstrip()),
                verdict(group[0])[0],
                float(confidence),
            )
        )
    return spans


def _among(probabilities: Mapping[str, float], labels: LabelSpace) -> dict[str, float]:
    """Return the probability of each dialect of `labels`, given that the answer is among them."""
    total = sum(probabilities[code] for code in labels)
    return {code: probabilities[code] / total for code in labels if code != MSA}


def _cut(text: str, end_of_left: int, start_of_right: int) -> int:
    found = _UP_TO_A_CUT.match(text[end_of_left:start_of_right])
    return end_of_left + (found.end() if found else 0)


def table_words(table: TableMember, text: str, names: Names | None) -> list[Word]:
    """Return each word of a text, with what the table knows of it."""
    texts = Texts.of(text)
    batch = Batch(texts, names)
    tokens, roles, reading = batch.tokens, batch.tagged.roles, table.read(batch)
    marked = np.zeros(len(roles), bool)
    marked[reading.words.positions] = reading.answered.log_odds >= _MARKED
    starts, ends = (texts.character_offsets(0, bounds) for bounds in (tokens.starts, tokens.ends))
    usages = _usages(
        table, [text[start:end] for start, end in zip(starts, ends, strict=True)], names
    )
    columns = starts, ends, [ROLE_NAMES[role] for role in roles], marked.tolist(), usages
    return [Word(*fields) for fields in zip(*columns, strict=True)]


def _usages(
    table: TableMember, words: list[str], names: Names | None
) -> list[dict[str, float] | None]:
    alone = table.read(Batch(words, names, "with-names"))
    known = np.diff(np.append(0, np.cumsum(~alone.unknown))[alone.words.text_starts]) > 0
    of_dialects: Floats = alone.answered.probabilities[:, :-1]
    shares = (of_dialects / of_dialects.sum(axis=1, keepdims=True)).tolist()
    return [
        dict(zip(table.dialects, own, strict=True)) if has else None
        for own, has in zip(shares, known, strict=True)
    ]
