"""Measure dialect shares, with and without a labelled sample, on sources that training never saw.

python -m benchmarks.unfamiliar_shares unseen_dev.parquet --choose-on wider_dev.parquet

Each file has the columns text, label and source. A pool is the rows of one source that have one
label, and a mixture takes rows from some pools in random shares. A broad mixture has six random
pools. A narrow one has one to four random regions, with one pool each. The sample's labels are the
file's own, by region. `--choose-on` reports the margin that another file's sources call for,
leaving out any source that the first file has too.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import nadi_core
from nadi_core.ensemble.adaptation import ShareEstimate, ShareEstimator
from nadi_core.labels import REGIONS, known_code, region_of
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown
from nadi_core.scores import Scores
from nadi_core.shares.groups import Grouping
from nadi_core.shares.survey import ScoredRows, Survey, survey

# The margin is the least that makes this many intervals hold, in this many narrow mixtures.
AIM, MARGIN_MIXTURES = 0.9, 1_000
BROAD_POOLS, COMPARED_MIXTURES = 6, 100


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

    @cached_property
    def pools(self) -> dict[str, list[np.ndarray]]:
        """The rows of each pool, by its region."""
        pools: dict[str, list[np.ndarray]] = {}
        for (region, _, _), own in self.table.groupby(["region", "source", "label"]):
            pools.setdefault(region, []).append(own.index.to_numpy())
        return pools

    def broad_mixture(self, rows: int, random: np.random.Generator) -> np.ndarray:
        pools = [pool for own in self.pools.values() for pool in own]
        return _mixed(
            [pools[n] for n in random.permutation(len(pools))[:BROAD_POOLS]], rows, random
        )

    def narrow_mixture(self, rows: int, random: np.random.Generator) -> np.ndarray:
        regions = random.permutation(list(self.pools))[: random.integers(1, 5)]
        chosen = [self.pools[each][random.integers(len(self.pools[each]))] for each in regions]
        return _mixed(chosen, rows, random)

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
    if choose_on:
        others = pd.read_parquet(choose_on)
        others = Sources.of(loaded, others[~others["source"].isin(table["source"])])
        margin = _margin(others, rows, np.random.default_rng(seed))
        print(f"On {choose_on.name}, {AIM:.0%} of the shares are within {margin:.1%}.\n")
    for kind, draw in {"Broad": sources.broad_mixture, "Narrow": sources.narrow_mixture}.items():
        drawn = [draw(rows, random) for _ in range(mixtures)]
        print(f"{kind} mixtures:")
        print(to_markdown(_shares(sources, drawn, labels)), end="\n\n")
    print(to_markdown(_differences(sources, drawn[:COMPARED_MIXTURES], labels)))


def _mixed(pools: list[np.ndarray], rows: int, random: np.random.Generator) -> np.ndarray:
    """Return rows from these pools, in random shares and in a random order."""
    sizes = random.multinomial(rows, random.dirichlet(np.full(len(pools), 2)))
    parts = [random.choice(pool, size) for pool, size in zip(pools, sizes, strict=True)]
    return random.permutation(np.concatenate(parts))


def _margin(sources: Sources, rows: int, random: np.random.Generator) -> float:
    estimator, errors = ShareEstimator(sources.model.dev_scores), []
    for _ in range(MARGIN_MIXTURES):
        mixture = sources.narrow_mixture(rows, random)
        estimate = estimator(sources.scores.probabilities[mixture], rows, 0)
        judged = sources.judged(estimate, mixture, "region")
        errors += (judged["share"] - judged["true"]).abs().tolist()
    return float(np.quantile(errors, AIM))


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
        f"{np.mean(gains):.1f} points of accuracy, and loses over 2 in {np.mean(losses):.1%}; "
        f"its worst change is {min(gains):.1f}.\n"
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
