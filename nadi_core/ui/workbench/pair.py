"""The view of two dialects: their errors side by side, their words, and their own map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nadi_core.analysis.confusions import ConfusedPair, confused_pairs
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.words import MisleadingWord, SeparatingWord, WordCounts, misleading_words
from nadi_core.arrays import Ints
from nadi_core.errors import NadiError
from nadi_core.model.model import Model
from nadi_core.retrieval.neighbours import Neighbour
from nadi_core.text import row_hashes
from nadi_core.ui.explanation import neighbour_search
from nadi_core.ui.figures.charts import bars_by_label
from nadi_core.ui.figures.scatter import PointGroup, map_figure
from nadi_core.ui.i18n import Translator
from nadi_core.ui.tab import Visit
from nadi_core.ui.workbench.systems import System, reference_words, tweet_map
from nadi_core.ui.workbench.tweet_list import Download, ListedTweet, Paging, TweetList, columns_of
from nadi_core.ui.workbench.views import Panel

Pair = tuple[str, str]

# Neighbouring countries' own colours are alike, so any pair is drawn in blue and orange.
PAIR_COLOURS = ("#0076d2", "#e8850c")

_ERRORS_A_PAGE = 3
_RANKED_PAIRS = 10
_EXAMPLES = 3
_NAMES = 6


@dataclass(frozen=True)
class Direction:
    """The errors one way round, and a page of them with their nearest tweets if in Arabic."""

    gold: str
    predicted: str
    count: int
    tweets: list[tuple[ListedTweet, list[Neighbour] | None]]


def pair_errors(listing: TweetList, pair: Pair) -> list[Ints] | None:
    """The selected errors of each direction."""
    selection = replace(listing.address.selection, outcome="all")
    found = [listing.rows(replace(selection, gold=a, predicted=b)) for a, b in (pair, pair[::-1])]
    ready = [rows for rows in found if rows is not None]
    return ready if len(ready) == 2 else None


def pair_view(visit: Visit, listing: TweetList, pair: Pair, errors: list[Ints] | None) -> Panel:
    confusion, search = listing.system.evaluation.confusion, neighbour_search(visit)
    paging = Paging.of(listing.address.page, max(map(len, errors or []), default=0), _ERRORS_A_PAGE)

    def direction(way: Pair, rows: Ints) -> Direction:
        tweets = listing.at(paging.cut(rows))
        texts = [tweet.text for tweet in tweets]
        tables, hashes = [], row_hashes(texts)
        if search and texts:
            vectors = search.embed(texts)
            tables = [search.table_of_vectors(vectors, hashes, 1, code) for code in way]
        nearest = [
            [neighbour for table in tables for neighbour in table.of(at)] if in_arabic else None
            for at, in_arabic in enumerate(hashes)
        ]
        return Direction(*way, len(rows), list(zip(tweets, nearest, strict=True)))

    pairs = confused_pairs(confusion)
    values = {
        "inks": dict(zip(pair, PAIR_COLOURS, strict=True)),
        "pair_colours": PAIR_COLOURS,
        "pairs": pairs[:_RANKED_PAIRS],
        "rows_of": {label.code: label.rows for label in confusion.per_label},
        "directions": list(map(direction, (pair, pair[::-1]), errors)) if errors else None,
        "paging": paging,
        "apart": listing.pair_figures,
    }
    words = reference_words(visit)
    return (
        Panel(values, tables={"pairs": partial(columns_of, ConfusedPair, pairs)})
        | _words(visit, listing.system, words, pair)
        | _open_word(visit.t, listing.address.word, words, pair)
        | _pair_map(visit, listing, pair)
    )


def _words(visit: Visit, system: System, words: WordCounts | None, pair: Pair) -> Panel:
    """Each direction's separating words, and those that misled; none for a file of predictions."""
    ways = pair, pair[::-1]
    separating = [
        [*words.separating(*way, names=False), *words.separating(*way, _NAMES, names=True)]
        for way in ways
        if words
    ]
    misleading = []
    if system.model is not None:
        arguments = system.model, system.member, system.evaluation, pair
        misleading = visit.result("job_analysis", _misleading, *arguments, of=system.upload)
    tables = {
        "separating-words": partial(_by_label, "typical_of", pair, SeparatingWord, separating),
        "misleading-words": partial(_by_label, "pulled_to", pair[::-1], MisleadingWord, misleading),
    }
    return Panel({"separating": separating, "misleading": misleading}, tables=dict(tables))


def _misleading(
    model: Model, member: str | None, evaluation: Evaluation, pair: Pair
) -> list[list[MisleadingWord]]:
    probed = model.select([member]) if member else model
    return [misleading_words(probed, evaluation, *way) for way in (pair, pair[::-1])]


def _by_label(
    heading: str, codes: Pair, kind: type, lists: Sequence[Sequence[object]] | None
) -> Download:
    words = [(code, word) for code, some in zip(codes, lists or (), strict=False) for word in some]
    return {heading: [code for code, _ in words]} | columns_of(kind, (word for _, word in words))


def _open_word(t: Translator, word: str, words: WordCounts | None, pair: Pair) -> Panel:
    """A word's rate by country, and examples, the pair's first."""
    if words is None or not word:
        return Panel({"word": None})
    corpus, rows = words.corpus, words.rows(word)
    gold = corpus.gold_array[rows]
    chosen = [row for code in pair for row in rows[gold == code][:_EXAMPLES]]
    chosen += list(rows[~np.isin(gold, pair)][: 2 * _EXAMPLES - len(chosen)])
    examples = [(corpus.require_gold()[row], corpus.texts[row]) for row in chosen]

    def download() -> Download:
        found = corpus.take(rows)
        return {"id": found.ids, "text": found.texts, "label": found.require_gold()}

    return Panel(
        {"word": {"text": word, "tweets": len(rows), "examples": examples}},
        {"word": bars_by_label(t, {rate.code: rate.rate for rate in words.rates(word)}, ".2%")},
        {"word-examples": download},
    )


def _pair_map(visit: Visit, listing: TweetList, pair: Pair) -> Panel:
    address, evaluation = listing.address, listing.system.evaluation
    selection = replace(address.selection, gold="", predicted="", outcome="all")
    try:
        drawn, lit = tweet_map(visit, listing.tweets, "tsne", pair), listing.rows(selection)
    except NadiError as error:
        return Panel({"mapped": False, "unmapped": visit.t.error(error)})
    if drawn is None or lit is None:
        return Panel({"mapped": False, "unmapped": ""})
    looks = zip((pair, pair[::-1]), PAIR_COLOURS, ("circle", "diamond"), strict=True)
    groups = [
        PointGroup(
            ink,
            (evaluation.gold == gold) & ((evaluation.predicted == other) == taken),
            "",
            symbol,
            taken,
        )
        for (gold, other), ink, symbol in looks
        for taken in (False, True)
    ]
    lasso = selection.lasso if set(address.lasso_on.split(",")) == set(pair) else ()
    figure = map_figure(drawn, sorted(groups, key=lambda group: group.outlined), lit, lasso=lasso)
    return Panel({"mapped": True, "unmapped": ""}, {"pair-map": figure})
