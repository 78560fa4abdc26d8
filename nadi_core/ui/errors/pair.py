"""The pair view: two dialects' errors side by side, their words, and their own map."""

from dataclasses import dataclass, replace
from typing import Any

from nadi_core.analysis.confusions import confused_pairs
from nadi_core.analysis.words import MisleadingWord, WordCounts, misleading_words
from nadi_core.arrays import Ints
from nadi_core.errors import NadiError
from nadi_core.retrieval.neighbours import Neighbour
from nadi_core.text import row_hashes
from nadi_core.ui.errors.desk import Desk, shared_shelf
from nadi_core.ui.errors.filters import Filters
from nadi_core.ui.errors.panels import Panel
from nadi_core.ui.errors.tweets import Page, Tweet, tweets_at
from nadi_core.ui.figures.charts import bars_by_label
from nadi_core.ui.figures.scatter import Group, map_figure
from nadi_core.ui.palette import colour

OPENING_PAIR = ("KW", "BH")

_ERRORS_A_PAGE = 3
_RANKED_PAIRS = 10
_EXAMPLES = 3


@dataclass(frozen=True)
class Direction:
    """The errors one way round, and a page of them with their nearest tweets."""

    gold: str
    predicted: str
    count: int
    tweets: list[tuple[Tweet, list[Neighbour]]]


def chosen_pair(filters: Filters) -> tuple[str, str] | None:
    """The pair in the address, or else the opening one, the most confused or any."""
    confusion = filters.bench.evaluation.confusion
    gold = confusion.gold_labels
    worst = [(pair.first, pair.second) for pair in confused_pairs(confusion)[:1]]
    for pair in (filters.desk.view.pair, OPENING_PAIR, *worst, gold[:2]):
        if len(pair) == len(set(pair) & set(gold)) == 2:
            return pair[0], pair[1]
    return None


def pair_errors(filters: Filters, pair: tuple[str, str]) -> list[Ints] | None:
    """The selected errors of each direction."""
    selection = replace(filters.desk.view.selection, outcome="all")
    found = [filters.rows(replace(selection, gold=a, predicted=b)) for a, b in (pair, pair[::-1])]
    ready = [rows for rows in found if rows is not None]
    return ready if len(ready) == 2 else None


def reference_words(desk: Desk) -> WordCounts | None:
    shelf = shared_shelf(desk.context.site, desk.reference)
    return desk.later(shelf, "words", lambda _: WordCounts(desk.reference))


def misled_by(filters: Filters, pair: tuple[str, str]) -> list[list[MisleadingWord]] | None:
    """The misleading words of each direction; none for a file of predictions."""
    bench = filters.bench
    if (model := bench.model) is None:
        return []

    def probe(_: object) -> list[list[MisleadingWord]]:
        probed = model.select(bench.member and [bench.member])
        return [misleading_words(probed, bench.evaluation, *way) for way in (pair, pair[::-1])]

    return filters.desk.later(bench.shelf, ("misleading", pair), probe)


def pair_panel(filters: Filters, pair: tuple[str, str], errors: list[Ints] | None) -> Panel:
    desk, confusion = filters.desk, filters.bench.evaluation.confusion
    page = Page.of(desk.view.page, max(map(len, errors)) if errors else 0, _ERRORS_A_PAGE)
    search = desk.context.site.search()

    def direction(way: tuple[str, str], rows: Ints) -> Direction:
        tweets = tweets_at(filters, page.cut(rows))
        texts = [tweet.text for tweet in tweets]
        tables = []
        if search and texts:
            vectors, hashes = search.embed(texts), row_hashes(texts)
            tables = [search.table_of_vectors(vectors, hashes, 1, code) for code in way]
        nearest = [[n for table in tables for n in table.of(i)] for i in range(len(texts))]
        return Direction(*way, len(rows), list(zip(tweets, nearest, strict=True)))

    ways = pair, pair[::-1]
    directions = [direction(*each) for each in zip(ways, errors, strict=True)] if errors else None
    # These start background work, which would slow what is above.
    words = reference_words(desk)
    parts = [_pair_map(filters, pair), _word(desk, words, pair)]
    values = {
        "pair": pair,
        "pairs": confused_pairs(confusion)[:_RANKED_PAIRS],
        "rows_of": {label.code: label.rows for label in confusion.per_label},
        "directions": directions,
        "page": page,
        "searched": search is not None,
        "separating": words and [words.separating(*way) for way in ways],
        "misleading": misled_by(filters, pair),
    }
    return Panel(values | parts[0].values | parts[1].values, parts[0].figures | parts[1].figures)


def _pair_map(filters: Filters, pair: tuple[str, str]) -> Panel:
    desk, evaluation = filters.desk, filters.bench.evaluation
    selection = replace(desk.view.selection, gold="", predicted="", outcome="all")
    try:
        tweet_map, selected = desk.tweet_map("tsne", pair), filters.rows(selection)
    except NadiError as error:
        return Panel({"mapped": False, "failure": str(error)})
    if tweet_map is None or selected is None:
        return Panel({"mapped": False, "failure": ""})
    # Neighbouring countries have like colours, so each has a shape too.
    groups = []
    for taken in (False, True):
        for (gold, other), symbol in zip((pair, pair[::-1]), ("circle", "diamond"), strict=True):
            rows = (evaluation.gold == gold) & ((evaluation.predicted == other) == taken)
            groups.append(Group(colour(gold), rows, symbol=symbol, outlined=taken))
    lasso = selection.lasso if set(desk.view.lasso_on.split(",")) == set(pair) else ()
    figure = map_figure(tweet_map, groups, selected, lasso=lasso)
    return Panel({"mapped": True, "failure": ""}, {"pair-map": figure})


def _word(desk: Desk, words: WordCounts | None, pair: tuple[str, str]) -> Panel:
    """The word that is open: its rate by country, and examples, the pair's first."""
    if words is None or not desk.view.word:
        return Panel({"word": None})
    word, gold = desk.view.word, desk.reference.require_gold()
    rates, rows = words.rates(word), words.rows(word).tolist()
    chosen = [row for code in pair for row in [r for r in rows if gold[r] == code][:_EXAMPLES]]
    chosen += [row for row in rows if gold[row] not in pair][: 2 * _EXAMPLES - len(chosen)]
    values: dict[str, Any] = {
        "text": word,
        "tweets": len(rows),
        "labels": len(rates),
        "examples": [(gold[row], desk.reference.texts[row]) for row in chosen],
    }
    figure = bars_by_label(desk.t, {rate.code: rate.rate for rate in rates}, ".2%")
    return Panel({"word": values}, {"word": figure})
