"""Run the NLP_DI paper's experiments on any data, and print its Tables 1 to 3.

python train/nadi2022.py --train train.tsv --dev dev.tsv --test-a test_a.tsv --test-b test_b.tsv

Without a GPU, add `--system unigram-cnn --system bpe-cnn --system linear`.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.errors import NadiError
from nadi_core.labels import LabelSpace, describe
from nadi_core.members.base import Member
from nadi_core.reports.tables import to_markdown
from nadi_core.shares.binary import BinaryClassifiers, positive_means
from nadi_core.training.experiment import Experiment, mean_and_spread, uncalibrated_confusion
from nadi_core.training.job import setting_names
from nadi_core.training.recipes import MemberRecipe, load_recipe

SYSTEMS = ("unigram-cnn", "bpe-cnn", "arabert", "multi-dialect-bert")
SMOOTHING = 0.1
SIMULATIONS, REMOVED_FROM_DEV, REMOVED_FROM_TEST = 4, 3, 5
FIGURES = ("F-score", "Accuracy", "F1 of gold classes")


def main(
    train: Annotated[Path, typer.Option(help="Labelled tweets to train on.")],
    dev: Annotated[Path, typer.Option(help="Labelled tweets to choose on.")],
    test_a: Annotated[Path, typer.Option(help="Labelled tweets of every dialect.")],
    test_b: Annotated[
        Path | None, typer.Option(help="Those of some dialects. By default, TEST-A less five.")
    ] = None,
    systems: Annotated[
        list[str] | None,
        typer.Option("--system", help="A recipe of one member. The last is adapted to TEST-B."),
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", help="Change a system: SYSTEM.SETTING=VALUE.")
    ] = None,
    rows: Annotated[int | None, typer.Option(min=1, help="Train on this many random rows.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Train each model this many times.")] = 1,
    work: Annotated[Path, typer.Option(help="Where members are kept.")] = Path("runs/nadi2022"),
) -> None:
    recipes = _recipes(systems or SYSTEMS, overrides or ())
    corpus = read_corpus(train, gold="required")
    experiment = Experiment(
        corpus.sample(rows or len(corpus)), read_corpus(dev, gold="required"), work
    )
    labels, random = experiment.plan.labels, np.random.default_rng(0)
    whole = read_corpus(test_a, gold="required").only(labels)
    if test_b is None:
        partial = _less(whole, REMOVED_FROM_TEST, random)
    else:
        partial = read_corpus(test_b, gold="required").only(labels)
    members = {r.name: [experiment.member(each) for each in _repeats(r, seeds)] for r in recipes}
    _print("Table 1: dev", _results(members, experiment.plan.dev))

    base = recipes[-1]
    repeats = _repeats(base, seeds)
    classifiers = [experiment.classifiers(each) for each in repeats]
    simulated = [_less(experiment.plan.dev, REMOVED_FROM_DEV, random) for _ in range(SIMULATIONS)]
    _table_2(classifiers[0], partial, simulated, labels)
    flagged = [_flagged(each, partial, labels) for each in classifiers]
    for recipe, codes in zip(repeats, flagged, strict=True):
        print(f"- With seed {recipe.seeds[0]}, the classifiers flag {_names(codes)}.")
    print()

    adapted = {}
    if "label_smoothing" in setting_names(base.kind):
        smoothed = replace(base, settings=base.settings | {"label_smoothing": SMOOTHING})
        adapted[f"{base.name}, label smoothing"] = list(
            map(experiment.member, _repeats(smoothed, seeds))
        )
    adapted[f"binary classifiers + {base.name}"] = list(map(experiment.member, repeats, flagged))
    absent = set(labels) - set(partial.labels)
    adapted[f"{base.name}, told what is missing"] = [experiment.member(r, absent) for r in repeats]
    results = {"TEST-A": _results(members, whole), "TEST-B": _results(members | adapted, partial)}
    _print("Table 3: test", pd.concat(results, names=["Test set"]).reset_index("Test set"))


def _repeats(recipe: MemberRecipe, count: int) -> list[MemberRecipe]:
    return [replace(recipe, seeds=(recipe.seeds[0] + shift,)) for shift in range(count)]


def _recipes(systems: Sequence[str], overrides: Sequence[str]) -> list[MemberRecipe]:
    """Return each system's member, with the overrides that name it."""
    names = [load_recipe(system).members[0].name for system in systems]
    changes: dict[str, list[str]] = {name: [] for name in names}
    for override in overrides:
        name = override.partition(".")[0]
        if name not in changes:
            raise typer.BadParameter(f"{override!r} must begin with one of {', '.join(names)}.")
        changes[name].append(override)
    return [load_recipe(s, changes[n]).members[0] for s, n in zip(systems, names, strict=True)]


def _less(corpus: Corpus, count: int, random: np.random.Generator) -> Corpus:
    """Return the corpus without `count` random dialects, or without half if it has few."""
    codes = random.permutation(corpus.labels.codes)
    return corpus.only(LabelSpace.of(codes[min(count, len(codes) // 2) :]))


def _results(members: Mapping[str, Sequence[Member]], corpus: Corpus) -> pd.DataFrame:
    """Return a row of `FIGURES` for each system, over the members that its seeds gave."""
    rows = []
    for name, repeats in members.items():
        confusions = [uncalibrated_confusion(member, corpus) for member in repeats]
        figures = [(each.scorer_macro_f1, each.accuracy, each.macro_f1) for each in confusions]
        rows.append((name, *map(mean_and_spread, zip(*figures, strict=True))))
    return pd.DataFrame(rows, columns=["Model", *FIGURES])


def _flagged(classifiers: BinaryClassifiers, target: Corpus, labels: LabelSpace) -> list[str]:
    """Return the dialects that the binary classifiers take to be missing from `target`."""
    drops = classifiers.drops(classifiers.log_odds(target.texts, labels), labels)
    return [code for code, drop in drops.items() if drop.flagged]


def _names(codes: Iterable[str]) -> str:
    return ", ".join(describe(code).english for code in codes) or "no dialect"


def _table_2(
    classifiers: BinaryClassifiers, target: Corpus, simulated: Sequence[Corpus], labels: LabelSpace
) -> None:
    sets = {"TEST-B": target} | {f"DEV{n}": corpus for n, corpus in enumerate(simulated, 1)}
    log_odds = {name: classifiers.log_odds(corpus.texts, labels) for name, corpus in sets.items()}
    drops = classifiers.drops(log_odds["TEST-B"], labels)
    table = {
        "Dialect": [describe(code).english for code in drops],
        **{name: positive_means(odds) for name, odds in log_odds.items()},
        "Drop": [f"{drop.size:z.0%}" for drop in drops.values()],
        "Flagged": ["yes" if drop.flagged else "no" for drop in drops.values()],
    }
    _print("Table 2: mean positive probability", pd.DataFrame(table))
    for name, corpus in sets.items():
        print(f"- {name} lacks {_names(code for code in labels if code not in corpus.labels)}.")


def _print(title: str, table: pd.DataFrame) -> None:
    print(f"### {title}\n\n{to_markdown(table, decimals=4)}\n", flush=True)


if __name__ == "__main__":
    try:
        typer.run(main)
    except NadiError as error:
        sys.exit(str(error))
