"""Adapt the shipped model to corpora that were gathered in other ways than its training data.

python train/other_corpora.py ../shared/data/other_dialect_corpora.parquet
"""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

import nadi_core
from nadi_core.analysis.metrics import accuracy
from nadi_core.corpus import Corpus
from nadi_core.ensemble.adaptation import estimate_shares

ROWS = 2_000


def main(
    file: Annotated[Path, typer.Argument(help="Parquet, with columns text, label and corpus.")],
) -> None:
    model = nadi_core.load()
    print("| Corpus | Its labels | Found | Accuracy | Adapted |\n|---|---|---|--:|--:|")
    for name, table in pd.read_parquet(file).groupby("corpus"):
        corpus = Corpus.of(table["text"], table["label"]).sample(ROWS)
        gold, scores = corpus.require_gold(), model.scores(corpus.texts)
        estimate = estimate_shares(scores, model.dev_scores)
        labelled = {code: count / len(gold) for code, count in Counter(gold).items()}
        found = {c: share for c, share in estimate.shares.items() if estimate.status(c) == "found"}
        before, after = (accuracy(gold, s.predicted) for s in (scores, estimate.adapt(scores)))
        print(f"| {name} | {_listed(labelled)} | {_listed(found)} | {before:.0%} | {after:.0%} |")


def _listed(shares: Mapping[str, float]) -> str:
    ranking = sorted(shares, key=lambda code: -shares[code])
    return ", ".join(f"{code} {shares[code]:.0%}" for code in ranking)


if __name__ == "__main__":
    typer.run(main)
