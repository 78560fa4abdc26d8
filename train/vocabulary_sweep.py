"""Choose the vocabulary of each sub-word CNN on dev, as NLP_DI does, and plot the sweep.

python train/vocabulary_sweep.py --train train.tsv --dev dev.tsv --plot sweep.png
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure

from nadi_core.analysis.metrics import Confusion
from nadi_core.data.reading import read_corpus
from nadi_core.errors import NadiError
from nadi_core.reports.tables import to_markdown
from nadi_core.text.normalising import normalise_all
from nadi_core.training.experiment import Experiment, uncalibrated_confusion
from nadi_core.training.recipes import MemberRecipe, load_recipe

RECIPES = {"Unigram": "unigram-cnn", "BPE": "bpe-cnn"}
# The largest vocabulary, as a share of the number of distinct words.
LARGEST_SHARE = 0.4
# The sizes that the paper found best on NADI 2022. It does not give its curves.
PAPERS_BEST = {"Unigram": 20_045, "BPE": 7_045}

Curves = Mapping[str, Mapping[int, Confusion]]


def main(
    train: Annotated[Path, typer.Option(help="Labelled tweets to train on.")],
    dev: Annotated[Path, typer.Option(help="Labelled tweets to choose on.")],
    plot: Annotated[Path, typer.Option(help="The picture to write: SVG, PNG or PDF.")],
    rows: Annotated[int | None, typer.Option(min=1, help="Train on this many random rows.")] = None,
    sizes: Annotated[int, typer.Option(min=2, help="How many sizes to try.")] = 5,
    overrides: Annotated[list[str] | None, typer.Option("--set", help="As in nadi train.")] = None,
    work: Annotated[Path, typer.Option(help="Where members are kept.")] = Path("runs/nadi2022"),
) -> None:
    corpus = read_corpus(train, gold="required")
    corpus = corpus.sample(rows or len(corpus))
    experiment = Experiment(corpus, read_corpus(dev, gold="required"), work)
    tried = vocabulary_sizes(corpus.texts, sizes)
    plot.parent.mkdir(parents=True, exist_ok=True)
    curves = {}
    for name, recipe in RECIPES.items():
        (member,) = load_recipe(recipe, overrides or ()).members
        # With characters alone the two algorithms agree, so one run serves both.
        curves[name] = {tried[0]: _on_dev(experiment, member, vocabulary=1, pieces="unigram")}
        curves[name] |= {size: _on_dev(experiment, member, vocabulary=size) for size in tried[1:]}
    _print(curves, tried)
    _figure(curves, tried, len(corpus)).savefig(plot, dpi=160)


def vocabulary_sizes(texts: Sequence[str], count: int) -> list[int]:
    """Return sizes in even steps on a log scale, from the character set to the largest."""
    text = " ".join(normalise_all(texts))
    smallest = len(set(text))
    largest = max(LARGEST_SHARE * len(set(text.split())), smallest)
    return sorted({round(size) for size in np.geomspace(smallest, largest, count)})


def _on_dev(experiment: Experiment, recipe: MemberRecipe, **changes: object) -> Confusion:
    member = experiment.member(replace(recipe, settings=recipe.settings | changes))
    return uncalibrated_confusion(member, experiment.plan.dev)


def _print(curves: Curves, sizes: Sequence[int]) -> None:
    scores = {name: [100 * curve[n].macro_f1 for n in sizes] for name, curve in curves.items()}
    print(to_markdown(pd.DataFrame({"Vocabulary": [f"{n:,}" for n in sizes]} | scores)))
    print("\nThe best on dev:", end="")
    for name, curve in curves.items():
        best = max(sizes, key=lambda size: curve[size].macro_f1)
        print(f" --set {RECIPES[name]}.vocabulary={best}", end="")
    print()


def _figure(curves: Curves, sizes: Sequence[int], rows: int) -> Figure:
    figure = Figure(figsize=(7.6, 4.2), layout="constrained")
    axes = figure.subplots()
    for (name, curve), style in zip(curves.items(), ("o-", "s--"), strict=True):
        scores = [100 * curve[size].macro_f1 for size in sizes]
        (line,) = axes.plot(sizes, scores, style, label=f"{name}, our run")
        best = f"{name}, the paper's best size ({PAPERS_BEST[name]:,})"
        axes.axvline(PAPERS_BEST[name], color=line.get_color(), linestyle=":", label=best)
        low, high = 100 * np.array([curve[size].interval for size in sizes]).T
        axes.fill_between(sizes, low, high, alpha=0.15, linewidth=0)
    axes.set(xscale="log", xlabel="Vocabulary size", ylabel="Dev macro-F1, with its 95% interval")
    axes.set_title(f"Sub-word CNNs trained on {rows:,} tweets", loc="left")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(frameon=False, loc="outside lower center", ncols=2, fontsize="small")
    return figure


if __name__ == "__main__":
    try:
        typer.run(main)
    except NadiError as error:
        sys.exit(str(error))
