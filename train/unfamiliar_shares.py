"""Measure shares and adapting, on mixtures of sources that the model was not trained on.

python train/unfamiliar_shares.py labelled.parquet --source tatoeba --source mixat --model DIR

Each file has the columns text, label, and source or corpus. A mixture has one to four regions in
random shares, and takes each region's rows from one source.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import nadi_core
from nadi_core.analysis.metrics import accuracy, macro_f1
from nadi_core.labels import MSA, known_code, region_of
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.shares.estimate import estimate_shares

ROWS_A_SOURCE, ROWS_A_MIXTURE = 700, 1_000


def main(
    files: Annotated[list[Path], typer.Argument(help="Parquet files of labelled texts.")],
    source: Annotated[list[str], typer.Option(help="A source that the model never saw.")],
    model: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
    mixtures: Annotated[int, typer.Option(min=1)] = 100,
    seed: int = 0,
) -> None:
    loaded, random = nadi_core.load(model), np.random.default_rng(seed)
    table = pd.concat(pd.read_parquet(file).rename(columns={"corpus": "source"}) for file in files)
    pools: dict[str, list[tuple[str, Scores]]] = {}
    for (_, label), rows in table[table["source"].isin(source)].groupby(["source", "label"]):
        code = known_code(label) or label
        scores = loaded.scores(rows["text"].sample(frac=1, random_state=seed)[:ROWS_A_SOURCE])
        pools.setdefault(region_of(code), []).append((code, scores.take(scores.answered)))

    results = []
    for _ in range(mixtures):
        regions = random.permutation(list(pools))[: random.integers(1, 5)]
        sizes = random.multinomial(ROWS_A_MIXTURE, random.dirichlet(np.full(len(regions), 2)))
        codes, parts = zip(
            *(pools[r][random.integers(len(pools[r]))] for r in regions), strict=True
        )
        drawn = [random.choice(p.probabilities, n) for p, n in zip(parts, sizes, strict=True)]
        scores = Scores.of(np.concatenate(drawn), loaded.labels)
        results.append(_measure(loaded, scores, np.repeat(codes, sizes).tolist()))
    figures = 100 * pd.DataFrame(results).describe(percentiles=[0.1, 0.9]).T
    print("| Figure, in points | Mean | 10th percentile | 90th |\n|---|--:|--:|--:|")
    for name, row in figures.iterrows():
        print(f"| {name} | {row['mean']:.1f} | {row['10%']:.1f} | {row['90%']:.1f} |")


def _measure(model: Model, scores: Scores, gold: list[str]) -> dict[str, float]:
    estimate = estimate_shares(scores, model.dev_scores)
    true = pd.Series(map(region_of, gold)).value_counts(normalize=True)
    found = pd.DataFrame(estimate.by_region.values(), list(estimate.by_region))
    found["true"] = true.reindex(found.index, fill_value=0)
    found["holds"] = found["true"].between(found["low"] - 1e-9, found["high"] + 1e-9)
    present, absent = found[found["true"] > 0], found[found["true"] == 0]
    before, after = scores.predicted, estimate.adapt(scores).predicted
    return {
        "Share of absent regions": absent["share"].drop(MSA, errors="ignore").sum(),
        "The same, with MSA": absent["share"].sum(),
        "Intervals that hold, all regions": found["holds"].mean(),
        "Intervals that hold, present regions": present["holds"].mean(),
        "Width, present regions": (present["high"] - present["low"]).mean(),
        "Error, present regions": (present["share"] - present["true"]).abs().mean(),
        "Adapting: gain in accuracy": accuracy(gold, after) - accuracy(gold, before),
        "Adapting: gain in macro-F1": macro_f1(gold, after) - macro_f1(gold, before),
    }


if __name__ == "__main__":
    typer.run(main)
