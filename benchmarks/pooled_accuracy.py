"""Measure pooling, on groups of tweets drawn at random from one dialect.

python benchmarks/pooled_accuracy.py QADI_test.txt
"""

import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import nadi_core
from nadi_core.analysis.metrics import accuracy
from nadi_core.data.reading import read_corpus
from nadi_core.errors import NadiError
from nadi_core.shares.pooling import pool_groups

SIZES = (1, 2, 3, 5, 10, 20)
GROUPS_A_DIALECT = 200


def main(
    test: Annotated[Path, typer.Argument(help="Labelled tweets.")],
    model: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
) -> None:
    loaded = nadi_core.load(model, labels="countries")
    corpus = read_corpus(test, gold="required").only(loaded.labels)
    scores, gold = loaded.scores(corpus.texts), corpus.gold_array
    random = np.random.default_rng(0)
    group_gold = np.repeat(corpus.labels.codes, GROUPS_A_DIALECT)
    shuffled = [random.permutation(np.flatnonzero(gold == code)) for code in group_gold]
    print("| Tweets a group | Accuracy | Mean confidence |\n|--:|--:|--:|")
    for size in SIZES:
        rows = [group[:size] for group in shuffled]
        names = [str(number) for number, group in enumerate(rows) for _ in group]
        pooled = pool_groups(scores.take(np.concatenate(rows)), names, loaded.dev_scores)
        right = accuracy(group_gold, pooled.predicted)
        print(f"| {size} | {right:.1%} | {pooled.confidence.mean():.1%} |")


if __name__ == "__main__":
    try:
        typer.run(main)
    except NadiError as error:
        sys.exit(str(error))
