"""Measure how right and how sure pooling is, on groups of tweets drawn from one country.

python -m benchmarks.pooled_accuracy QADI_test.txt
"""

import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import nadi_core
from nadi_core.analysis.metrics import accuracy
from nadi_core.data.reading import read_corpus
from nadi_core.ensemble.variety import varieties
from nadi_core.errors import NadiError
from nadi_core.reports.tables import to_markdown
from nadi_core.shares.pooling import pool_groups

SIZES = (1, 2, 3, 5, 10, 20)
GROUPS_PER_COUNTRY = 200


def main(
    test: Annotated[Path, typer.Argument(help="Labelled tweets.")],
    model: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
) -> None:
    loaded = nadi_core.load(model, labels="countries")
    corpus = read_corpus(test, gold="required").only(loaded.labels)
    scores, gold = loaded.scores(corpus.texts), corpus.gold_array
    random = np.random.default_rng(0)
    group_gold = np.repeat(corpus.labels.codes, GROUPS_PER_COUNTRY)
    shuffled = [random.permutation(np.flatnonzero(gold == code)) for code in group_gold]
    results = []
    for size in SIZES:
        rows = [group[:size] for group in shuffled]
        names = [str(number) for number, group in enumerate(rows) for _ in group]
        chosen = np.concatenate(rows)
        texts = [corpus.texts[row] for row in chosen]
        pooled = pool_groups(scores.take(chosen), names, loaded.dev_scores, texts)
        right = accuracy(group_gold, pooled.predicted)
        named = varieties(pooled).predicted
        has_country = np.isin(named, loaded.labels.codes)
        country_right = np.mean(named[has_country] == group_gold[has_country])
        results.append(
            {
                "Tweets a group": size,
                "Accuracy": f"{right:.1%}",
                "Mean confidence": f"{pooled.confidence.mean():.1%}",
                "Given a country": f"{has_country.mean():.1%}",
                "That is right": f"{country_right:.1%}",
            }
        )
    print(to_markdown(pd.DataFrame(results)))


if __name__ == "__main__":
    try:
        typer.run(main)
    except NadiError as error:
        sys.exit(str(error))
