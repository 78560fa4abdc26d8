"""The view of two dialects: their errors side by side, their words, and their own map."""

from dataclasses import replace
from typing import Any

from nadi_core.analysis.confusions import confused_pairs
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.words.misleading import MisleadingWord, misleading_words
from nadi_core.model.model import Model
from nadi_core.reports.figures import PAIR_COLOURS
from nadi_core.reports.figures.charts import bars_by_label
from nadi_core.reports.figures.scatter import PointGroup, map_figure
from nadi_core.support.arrays import Ints
from nadi_core.text.normalising import row_hashes
from nadi_core.ui.tab import attempt
from nadi_core.ui.tabs.answer_panels import neighbour_search
from nadi_core.ui.tabs.workbench.panel import Paging, Panel, part
from nadi_core.ui.tabs.workbench.tweet_list import TweetList
from nadi_core.ui.tabs.workbench.tweet_sets import tweet_map

Pair = tuple[str, str]

_ERRORS_PER_PAGE = 3
_EXAMPLES = 3
_NAMES = 6


def pair_view(listing: TweetList) -> Panel:
    if (pair := listing.pair) is None:
        return Panel({"pair": None})
    confusion = listing.system.evaluation.confusion
    pairs = confused_pairs(confusion)
    values = {
        "pair": pair,
        "inks": dict(zip(pair, PAIR_COLOURS, strict=True)),
        "pair_colours": PAIR_COLOURS,
        "pairs": pairs,
        "rows_of": {label.code: label.rows for label in confusion.per_label},
    }
    return (
        Panel(values)
        | part("directions", _directions, listing, pair)
        | part(
            "apart",
            lambda: Panel({"apart": listing.pair_figures, "pair_tags": listing.pair_tags()}),
        )
        | part("separating", _separating, listing, pair)
        | part("misleading", _misleading, listing, pair)
        | part("word", _open_word, listing, pair)
        | part("pair_map", _pair_map, listing, pair)
    )


def _directions(listing: TweetList, pair: Pair) -> Panel:
    """Show a page of the errors in each direction, with their nearest reference tweets."""
    errors, (search, _) = listing.pair_errors, attempt(neighbour_search, listing.request)
    paging = Paging.of(listing.address.page, max(errors, key=len), _ERRORS_PER_PAGE)

    def direction(way: Pair, rows: Ints) -> dict[str, Any]:
        tweets = listing.at(
            rows[(paging.number - 1) * _ERRORS_PER_PAGE :][:_ERRORS_PER_PAGE].tolist()
        )
        texts = [tweet.text for tweet in tweets]
        tables, hashes = [], row_hashes(texts)
        if search and texts:
            vectors = search.embed(texts)
            tables = [search.table_of_vectors(vectors, hashes, 1, code) for code in way]
        nearest = [
            [neighbour for table in tables for neighbour in table.of(at)] if in_arabic else None
            for at, in_arabic in enumerate(hashes)
        ]
        return {"codes": way, "count": len(rows), "tweets": zip(tweets, nearest, strict=True)}

    return Panel({"directions": list(map(direction, (pair, pair[::-1]), errors)), "paging": paging})


def _separating(listing: TweetList, pair: Pair) -> Panel:
    words = listing.reference_words()
    found = [
        [*words.separating(*way, names=False), *words.separating(*way, _NAMES, names=True)]
        for way in (pair, pair[::-1])
    ]
    return Panel({"separating": found})


def _misleading(listing: TweetList, pair: Pair) -> Panel:
    system = listing.system
    if system.model is None:
        return Panel()
    arguments = system.model, system.member, system.evaluation, pair
    found = listing.request.result("job_analysis", _find_misleading, *arguments, of=system.upload)
    return Panel({"misleading": found})


def _find_misleading(
    model: Model, member: str | None, evaluation: Evaluation, pair: Pair
) -> list[list[MisleadingWord]]:
    probed = model.select([member]) if member else model
    return [misleading_words(probed, evaluation, *way) for way in (pair, pair[::-1])]


def _open_word(listing: TweetList, pair: Pair) -> Panel:
    """Show a word's rate in each country, and examples, with those of the pair first."""
    if not (word := listing.address.word):
        return Panel()
    words = listing.reference_words()
    corpus, rows = words.corpus, words.rows(word)
    gold, labels = corpus.gold_array[rows], corpus.require_gold()
    chosen = [row for code in pair for row in rows[gold == code][:_EXAMPLES]]
    chosen += list(rows[(gold != pair[0]) & (gold != pair[1])][: 2 * _EXAMPLES - len(chosen)])
    examples = [(labels[row], corpus.texts[row]) for row in chosen]
    rates = {rate.code: rate.rate for rate in words.rates(word)}
    return Panel(
        {"word": {"text": word, "rows": rows, "examples": examples}},
        {"word": bars_by_label(listing.request.t, rates, ".2%")},
    )


def _pair_map(listing: TweetList, pair: Pair) -> Panel:
    address, evaluation = listing.address, listing.system.evaluation
    selection = replace(address.selection, gold="", predicted="", outcome="all", between=())
    drawn, lit = tweet_map(listing.request, listing.tweets, "tsne", pair), listing.rows(selection)
    looks = list(zip((pair, pair[::-1]), PAIR_COLOURS, ("circle", "diamond"), strict=True))
    # Those taken for the other dialect are outlined, and drawn last.
    groups = []
    for taken in (False, True):
        for (gold, other), ink, symbol in looks:
            rows = (evaluation.gold == gold) & ((evaluation.predicted == other) == taken)
            groups.append(PointGroup(ink, rows, symbol=symbol, outlined=taken))
    lasso = selection.lasso if set(address.lasso_on.split(",")) == set(pair) else ()
    return Panel(figures={"pair-map": map_figure(drawn, groups, lit, lasso=lasso)})
