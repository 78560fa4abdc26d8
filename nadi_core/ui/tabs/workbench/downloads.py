"""The tables that the page offers to download, each made from the values of its view."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from nadi_core.analysis.comparison import Comparison
from nadi_core.analysis.evaluation.multi_label import MultiLabelEvaluation
from nadi_core.analysis.metrics import Confusion
from nadi_core.analysis.probes.running import ProbeResult
from nadi_core.analysis.sheets import answered_sheet, blind_sheet, multilabel_table
from nadi_core.analysis.verdicts.judgements import judged_rows, own_verdict
from nadi_core.support.arrays import Ints, Mask
from nadi_core.ui.tabs.workbench.tweet_list import CHECKS, TweetList


def download_table(name: str, values: Mapping[str, Any], dialect: str = "") -> pd.DataFrame:
    """Return the table called `name`, or an empty one if the page's `values` do not have it.

    `dialect` is the speaker's, for a blind sheet.
    """
    match name, values:
        case "tweets", {"listing": listing, "rows": rows}:
            return _tweets(listing, rows)
        case "tweets", {"sentences": _, "evaluation": marks, "rows": rows}:
            return _sentences(marks, rows)
        case "blind-sheet", {"listing": listing, "rows": rows}:
            return blind_sheet(listing.system.evaluation, rows, dialect)
        case "verdicts", {"listing": listing}:
            return answered_sheet(listing.tweets.whole.corpus, listing.judgements)
        case "multi-label", {"listing": listing}:
            return multilabel_table(listing.tweets.whole.corpus, listing.judgements)
        case "suspects", {"audit": audit}:
            return audit.table()
        case "matrix", {"matrix": confusion}:
            return _matrix(confusion)
        case (
            ("labels", {"labels": records})
            | ("pairs", {"pairs": records})
            | ("members", {"gains": records})
        ):
            return pd.DataFrame(records)
        case "tags", {"found": by_tag}:
            return pd.DataFrame(list(by_tag.values()))
        case "groups", {"group_scores": groups}:
            table = _with_interval(pd.DataFrame(groups), ["value", "rows", "errors"])
            return table.rename(columns={"value": "group"})
        case "ranking", {"ranking": ranking}:
            table = _with_interval(pd.DataFrame(ranking["systems"]), ["name"])
            return table.rename(columns={"name": "system"})
        case "changes", {"comparison": comparison}:
            return _changes(comparison)
        case "separating-words", {"separating": words, "pair": pair}:
            return _by_label("typical_of", pair, words)
        case "misleading-words", {"misleading": words, "pair": pair}:
            return _by_label("pulled_to", pair[::-1], words)
        case "word-examples", {"word": word, "reference": reference}:
            held = reference.take(word["rows"])
            return pd.DataFrame({"id": held.ids, "text": held.texts, "label": held.gold})
        case "probes", {"probes": probes, "system": system}:
            return _probes(probes, system.member)
        case "probe-pairs", {"probe": probe, "system": system}:
            was, now = probe.answers[system.member]
            table = pd.DataFrame({"before": probe.before, "after": probe.after})
            return table.assign(answer_before=was, answer_after=now)
    return pd.DataFrame()


def _tweets(listing: TweetList, rows: Ints) -> pd.DataFrame:
    evaluation, corpus = listing.system.evaluation, listing.tweets.corpus
    columns = {"id": corpus.ids, "text": corpus.texts, "gold": evaluation.gold}
    table = pd.DataFrame(columns | {"predicted": evaluation.predicted})
    table["confidence"] = pd.Series(listing.confidence).round(4).replace(0, np.nan)
    if listing.before is not None:
        table["before"] = listing.before
    tags = pd.DataFrame(listing.shown_tags)
    is_verdict = tags.columns.isin(CHECKS)
    table["tags"] = _joined(list(tags), tags.to_numpy() & ~is_verdict)
    table["verdict"] = _joined(list(tags), tags.to_numpy() & is_verdict)
    notes = {
        row: own_verdict(judged, evaluation.gold[row], evaluation.predicted[row])[1]
        for row, judged in judged_rows(corpus, listing.judgements).items()
    }
    return table.iloc[rows].assign(note=[notes.get(row, "") for row in rows.tolist()])


def _sentences(marks: MultiLabelEvaluation, rows: Ints) -> pd.DataFrame:
    corpus, codes = marks.gold.corpus, marks.gold.labels.codes
    table = pd.DataFrame({"id": corpus.ids, "text": corpus.texts})
    table["found"] = _joined(codes, marks.y_pred & marks.gold.y_true)
    table["missed"] = _joined(codes, marks.missed)
    table["overclaimed"] = _joined(codes, marks.overclaimed)
    return table.iloc[rows]


def _joined(names: Sequence[str], marked: Mask) -> list[str]:
    """Return, for each row of `marked`, the names of its marked columns with spaces between."""
    return [" ".join(compress(names, row)) for row in marked.tolist()]


def _matrix(confusion: Confusion) -> pd.DataFrame:
    codes = list(confusion.labels)
    table = pd.DataFrame(confusion.counts, codes, codes).loc[confusion.gold_labels]
    return table.reset_index(names="gold", allow_duplicates=True)


def _with_interval(scores: pd.DataFrame, first: list[str]) -> pd.DataFrame:
    """Return the `first` columns, then macro-F1 with each end of its interval, and accuracy."""
    scores[["low", "high"]] = scores["macro_f1_interval"].tolist()
    return scores[[*first, "macro_f1", "low", "high", "accuracy"]]


def _changes(comparison: Comparison) -> pd.DataFrame:
    before, after = (
        pd.DataFrame(side.per_label)[["code", "f1"]]
        for side in (comparison.before, comparison.after)
    )
    return before.merge(after, on="code", suffixes=("_before", "_after"))


def _by_label(heading: str, codes: Sequence[str], words: Sequence[list[Any]]) -> pd.DataFrame:
    table = pd.DataFrame([word for some in words for word in some])
    table.insert(0, heading, np.repeat(codes, list(map(len, words))))
    return table


def _probes(probes: Sequence[ProbeResult], member: str | None) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (p.name, p.should_move, len(p.before), p.share(member), *p.interval(member))
            for p in probes
        ],
        columns=["probe", "should_move", "pairs", "changed", "low", "high"],
    )
