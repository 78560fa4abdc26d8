"""Measure dialect shares, with and without a labelled sample, on sources that training never saw.

python benchmarks/unfamiliar_shares.py unseen_dev.parquet --choose-on wider_dev.parquet

Each file has the columns text, label and source. A mixture has one to four regions in random
shares, and takes each region's rows from one random source. The sample's labels are the file's own,
by region. `--choose-on` reports the margin that another file's sources call for, leaving out any
source that the first file has too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import nadi_core
from nadi_core.ensemble.adaptation import ShareEstimate, estimate_shares
from nadi_core.labels import REGIONS, known_code, region_of
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown
from nadi_core.scores import Scores
from nadi_core.shares.groups import Grouping
from nadi_core.shares.survey import ScoredRows, Survey, survey

# The margin is the least that makes this many of the present regions' intervals hold.
AIM = 0.88
COMPARED_MIXTURES = 100


@dataclass(frozen=True, eq=False)
class Sources:
    """The answered rows of labelled sources, which a model has scored once."""

    model: Model
    table: pd.DataFrame
    scores: Scores

    @classmethod
    def of(cls, model: Model, table: pd.DataFrame) -> "Sources":
        scores = model.scores(table["text"].tolist())
        table = table[scores.answered].reset_index(drop=True)
        codes = table["label"].map(lambda label: known_code(label) or label)
        table = table.assign(label=codes, region=codes.map(region_of))
        # No row here was trained on, and looking each sample up would take most of the time.
        model = replace(model, provenance=replace(model.provenance, training_hashes=None))
        return cls(model, table, scores.take(scores.answered))

    def mixtures(self, rows: int, random: np.random.Generator) -> Iterator[np.ndarray]:
        """Yield the rows of one random mixture after another."""
        pools: dict[str, list[np.ndarray]] = {}
        for (region, _, _), own in self.table.groupby(["region", "source", "label"]):
            pools.setdefault(region, []).append(own.index.to_numpy())
        while True:
            regions = random.permutation(list(pools))[: random.integers(1, 5)]
            sizes = random.multinomial(rows, random.dirichlet(np.full(len(regions), 2)))
            chosen = (pools[region][random.integers(len(pools[region]))] for region in regions)
            parts = [random.choice(pool, size) for pool, size in zip(chosen, sizes, strict=True)]
            yield random.permutation(np.concatenate(parts))

    def surveys(self, rows: np.ndarray, labels: int, groups: list[str]) -> dict[str, Survey]:
        """Return the survey of some rows with no labels, and with `labels` of them."""
        batch = ScoredRows([""] * len(rows), self.scores.take(rows), groups)
        grouping = Grouping("group") if groups else None
        plain = survey(self.model, [batch], grouping=grouping, draw=True)
        gold = self.table["region"].to_numpy()[rows]
        sample = {at: gold[at] for at in plain.require_sample().positions[:labels]}
        return {"No labels": plain, f"{labels} labels": plain.corrected(sample)}

    def judged(self, estimate: ShareEstimate, rows: np.ndarray, level: str) -> pd.DataFrame:
        """Return a row for each region, or each country that is named, beside its true share."""
        gold = self.table[level].iloc[rows]
        shares = estimate.by_region
        if level == "label":
            named = [region for region in shares if region not in set(gold) & set(REGIONS)]
            shares = {c: s for region in named for c, s in estimate.countries_of(region).items()}
        found = pd.DataFrame(
            map(vars, shares.values()), list(shares), ["share", "low", "high"], float
        )
        return found.assign(true=gold.value_counts(normalize=True).reindex(shares, fill_value=0))


def main(
    file: Annotated[Path, typer.Argument(help="A Parquet file of sources that training lacks.")],
    choose_on: Annotated[Path | None, typer.Option(help="Other sources, for the margin.")] = None,
    model: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
    mixtures: Annotated[int, typer.Option(min=2)] = 200,
    rows: Annotated[int, typer.Option(min=200, help="The rows of a mixture.")] = 2_000,
    labels: Annotated[int, typer.Option(min=60, help="The size of the labelled sample.")] = 300,
    seed: int = 0,
) -> None:
    loaded, table = nadi_core.load(model), pd.read_parquet(file)
    sources, random = Sources.of(loaded, table), np.random.default_rng(seed)
    drawn = [each for _, each in zip(range(mixtures), sources.mixtures(rows, random), strict=False)]
    print(to_markdown(_shares(sources, drawn, labels)), end="\n\n")
    print(to_markdown(_differences(sources, drawn[:COMPARED_MIXTURES], labels)), end="\n\n")
    if choose_on:
        others = pd.read_parquet(choose_on)
        others = Sources.of(loaded, others[~others["source"].isin(table["source"])])
        errors = []
        for _, mixture in zip(range(mixtures), others.mixtures(rows, random), strict=False):
            plain = estimate_shares(others.scores.take(mixture), loaded.dev_scores)
            present = others.judged(plain, mixture, "region").query("true > 0")
            errors += (present["share"] - present["true"]).abs().tolist()
        margin = 100 * np.quantile(errors, AIM)
        print(f"On {choose_on.name}, {AIM:.0%} of present regions are within {margin:.1f} points.")


def _shares(sources: Sources, mixtures: list[np.ndarray], labels: int) -> pd.DataFrame:
    found: dict[tuple[str, str], list[pd.DataFrame]] = {}
    gains, rough = [], []
    for rows in mixtures:
        surveys = sources.surveys(rows, labels, [])
        for method, each in surveys.items():
            regions = sources.judged(each.estimate, rows, "region")
            found.setdefault((method, "All regions"), []).append(regions)
            found.setdefault((method, "Present regions"), []).append(regions.query("true > 0"))
        plain, scores = surveys["No labels"].estimate, sources.scores.take(rows)
        countries = sources.judged(plain, rows, "label")
        found.setdefault(("No labels", "Countries that are named"), []).append(countries)
        right = scores.labels.right_for(sources.table["label"].iloc[rows])
        before, after = (
            right[range(len(rows)), s.best].mean() for s in (scores, plain.adapt(scores))
        )
        gains.append(100 * (after - before))
        rough.append(plain.rough)
    losses = np.array(gains) < -2
    print(
        f"{np.mean(rough):.1%} of the mixtures are called rough. Adapting gains "
        f"{np.mean(gains):.1f} points of accuracy, and loses over 2 in {np.mean(losses):.1%}.\n"
    )
    return pd.DataFrame(
        {"Method": method, "Of": level} | _figures(pd.concat(parts))
        for (method, level), parts in sorted(found.items())
    )


def _differences(sources: Sources, mixtures: list[np.ndarray], labels: int) -> pd.DataFrame:
    """Compare the two halves of one mixture, which do not differ, and then two mixtures."""
    results = []
    for one, other in zip(mixtures[::2], mixtures[1::2], strict=False):
        half = len(one) // 2
        pairs = {"Halves of a mixture": one, "Two mixtures": np.append(one[:half], other[half:])}
        for kind, rows in pairs.items():
            groups = ["a"] * half + ["b"] * (len(rows) - half)
            gold = sources.table["region"].to_numpy()[rows]
            for method, found in sources.surveys(rows, labels, groups).items():
                in_group = {"a": gold[:half], "b": gold[half:]}
                regions = [
                    each for each in found.differences if each.name in found.estimate.by_region
                ]
                true = [
                    np.mean(in_group[each.second] == each.name)
                    - np.mean(in_group[each.first] == each.name)
                    for each in regions
                ]
                hold = all(d.low <= x <= d.high for d, x in zip(regions, true, strict=True))
                results.append((method, kind, 100 * hold, 100 * any(d.differs for d in regions)))
    names = ["Method", "Groups", "All intervals hold", "Said to differ"]
    return pd.DataFrame(results, columns=names).groupby(names[:2], as_index=False).mean()


def _figures(found: pd.DataFrame) -> dict[str, float]:
    return {
        "Intervals that hold": 100
        * found["true"].between(found["low"] - 1e-9, found["high"] + 1e-9).mean(),
        "Mean width": 100 * (found["high"] - found["low"]).mean(),
        "Mean error": 100 * (found["share"] - found["true"]).abs().mean(),
    }


if __name__ == "__main__":
    typer.run(main)
