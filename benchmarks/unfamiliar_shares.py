"""Measure shares and adapting, on mixtures of sources that the model was not trained on.

python benchmarks/unfamiliar_shares.py labelled.parquet --source tatoeba --source mixat --model DIR

Each file has the columns text, label, and source or corpus. A mixture has one to four regions in
random shares, and takes each region's rows from one source. With `--choose`, each source is also
judged under the allowance for a shift that mixtures of the other sources call for.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import nadi_core
from nadi_core.analysis.metrics import accuracy
from nadi_core.ensemble.adaptation import ShareEstimate, ShareEstimator
from nadi_core.labels import MSA, known_code, region_of
from nadi_core.scores import Scores

ROWS_A_SOURCE, ROWS_A_MIXTURE = 700, 1_000
# Multiples of the allowance to choose from, and how many intervals the choice must make hold.
ALLOWANCES, AIM = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0), 0.88


def main(
    files: Annotated[list[Path], typer.Argument(help="Parquet files of labelled texts.")],
    source: Annotated[list[str], typer.Option(help="A source that the model never saw.")],
    model: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
    mixtures: Annotated[int, typer.Option(min=1)] = 200,
    choose: Annotated[bool, typer.Option(help="Leave each source out in turn.")] = False,
    seed: int = 0,
) -> None:
    loaded, random = nadi_core.load(model), np.random.default_rng(seed)
    table = pd.concat(pd.read_parquet(file).rename(columns={"corpus": "source"}) for file in files)
    pools: dict[str, list[tuple[str, str, Scores]]] = {}
    for (name, label), rows in table[table["source"].isin(source)].groupby(["source", "label"]):
        code = known_code(label) or label
        scores = loaded.scores(rows["text"].sample(frac=1, random_state=seed)[:ROWS_A_SOURCE])
        pools.setdefault(region_of(code), []).append((name, code, scores.take(scores.answered)))

    estimators = {a: ShareEstimator(loaded.dev_scores, a) for a in (ALLOWANCES if choose else [1])}
    results: dict[tuple[float, int], pd.DataFrame] = {}
    gains = []
    for number in range(mixtures):
        regions = random.permutation(list(pools))[: random.integers(1, 5)]
        sizes = random.multinomial(ROWS_A_MIXTURE, random.dirichlet(np.full(len(regions), 2)))
        chosen = (pools[region][random.integers(len(pools[region]))] for region in regions)
        names, codes, parts = zip(*chosen, strict=True)
        drawn = [random.choice(p.probabilities, n) for p, n in zip(parts, sizes, strict=True)]
        scores, gold = Scores.of(np.concatenate(drawn), loaded.labels), np.repeat(codes, sizes)
        truth = pd.DataFrame({"source": names, "true": sizes / ROWS_A_MIXTURE}, regions)
        estimates = {
            a: each(scores.probabilities, len(scores), 0) for a, each in estimators.items()
        }
        results |= {(a, number): _judged(estimate, truth) for a, estimate in estimates.items()}
        adapted = estimates[1].adapt(scores)
        gains.append(accuracy(gold, adapted.predicted) - accuracy(gold, scores.predicted))
    found = pd.concat(results, names=["allowance", "mixture", "region"]).reset_index()
    print((100 * _figures(found.query("allowance == 1"), gains)).to_string(float_format="%.1f"))
    if choose:
        held_out = _left_out(found.query("true > 0"))
        figures = ["allowance", "holds", "width"]
        print(held_out.groupby("source")[figures].mean().to_string(float_format="%.2f"))
        print(held_out[figures].mean().to_string(float_format="%.3f"))


def _judged(estimate: ShareEstimate, truth: pd.DataFrame) -> pd.DataFrame:
    """A row a region: its estimate, its truth and source, and whether its interval holds."""
    found = pd.DataFrame(estimate.by_region.values(), list(estimate.by_region))
    found = found.join(truth).fillna({"true": 0})
    holds = found["true"].between(found["low"] - 1e-9, found["high"] + 1e-9)
    return found.assign(holds=holds, width=found["high"] - found["low"])


def _figures(found: pd.DataFrame, gains: list[float]) -> pd.Series:
    present, absent = found.query("true > 0"), found.query("true == 0")
    return pd.Series(
        {
            "Share of absent regions": absent["share"][absent["region"] != MSA].sum() / len(gains),
            "The same, with MSA": absent["share"].sum() / len(gains),
            "Intervals that hold, all regions": found["holds"].mean(),
            "Intervals that hold, present regions": present["holds"].mean(),
            "Width, present regions": present["width"].mean(),
            "Error, present regions": (present["share"] - present["true"]).abs().mean(),
            "Accuracy gained by adapting": np.mean(gains),
            "Mixtures that lose over 2 points": np.mean(np.array(gains) < -0.02),
        }
    )


def _left_out(present: pd.DataFrame) -> pd.DataFrame:
    """Each source's rows, under the least allowance that meets `AIM` on mixtures without it."""
    kept = []
    for _, own in present.groupby("source"):
        others = present[~present["mixture"].isin(own["mixture"])]
        enough = others.groupby("allowance")["holds"].mean() >= AIM
        kept.append(own[own["allowance"] == min(enough.index[enough], default=ALLOWANCES[-1])])
    return pd.concat(kept)


if __name__ == "__main__":
    typer.run(main)
