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
import typer

from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.errors import NadiError
from nadi_core.labels import LabelSpace, describe
from nadi_core.members.base import Member
from nadi_core.shares.binary import BinaryClassifiers, positive_means
from nadi_core.training.experiment import Experiment, uncalibrated_confusion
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
    members = {recipe.name: experiment.member(recipe) for recipe in recipes}
    _print("Table 1: dev", ("Model", *FIGURES), _results(members, experiment.plan.dev))

    base = recipes[-1]
    simulated = [_less(experiment.plan.dev, REMOVED_FROM_DEV, random) for _ in range(SIMULATIONS)]
    flagged = _table_2(experiment.classifiers(base), partial, simulated, labels)

    adapted = {}
    if "label_smoothing" in setting_names(base.kind):
        smoothed = replace(base, settings=base.settings | {"label_smoothing": SMOOTHING})
        adapted[f"{base.name}, label smoothing"] = experiment.member(smoothed)
    adapted[f"binary classifiers + {base.name}"] = experiment.member(base, without=flagged)
    results = [("TEST-A", *row) for row in _results(members, whole)]
    results += [("TEST-B", *row) for row in _results(members | adapted, partial)]
    _print("Table 3: test", ("Test set", "Model", *FIGURES), results)


def _recipes(systems: Sequence[str], overrides: Sequence[str]) -> list[MemberRecipe]:
    """Each system's member, with the overrides that name it."""
    names = [load_recipe(system).members[0].name for system in systems]
    changes: dict[str, list[str]] = {name: [] for name in names}
    for override in overrides:
        name = override.partition(".")[0]
        if name not in changes:
            raise typer.BadParameter(f"{override!r} must begin with one of {', '.join(names)}.")
        changes[name].append(override)
    return [load_recipe(s, changes[n]).members[0] for s, n in zip(systems, names, strict=True)]


def _less(corpus: Corpus, count: int, random: np.random.Generator) -> Corpus:
    """The corpus without `count` random dialects, or half of them where it has few."""
    codes = random.permutation(corpus.labels.codes)
    return corpus.only(LabelSpace.of(codes[min(count, len(codes) // 2) :]))


def _results(members: Mapping[str, Member], corpus: Corpus) -> Iterable[Sequence[str]]:
    for name, member in members.items():
        confusion = uncalibrated_confusion(member, corpus)
        figures = confusion.scorer_macro_f1, confusion.accuracy, confusion.macro_f1
        yield name, *(f"{100 * figure:.2f}" for figure in figures)


def _table_2(
    classifiers: BinaryClassifiers, target: Corpus, simulated: Sequence[Corpus], labels: LabelSpace
) -> list[str]:
    """Print the table, and give the dialects that it flags."""
    sets = {"TEST-B": target} | {f"DEV{n}": corpus for n, corpus in enumerate(simulated, 1)}
    log_odds = {name: classifiers.log_odds(corpus.texts, labels) for name, corpus in sets.items()}
    means = np.column_stack([positive_means(odds) for odds in log_odds.values()])
    drops = classifiers.drops(log_odds["TEST-B"], labels)
    rows = []
    for (code, drop), levels in zip(drops.items(), means, strict=True):
        name = f"**{describe(code).english}**" if drop.flagged else describe(code).english
        rows.append((name, *(f"{level:.4f}" for level in levels), f"{drop.size:z.0%}"))
    _print("Table 2: mean positive probability", ("Dialect", *sets, "Drop"), rows)
    for name, corpus in sets.items():
        lacking = [describe(code).english for code in labels if code not in corpus.labels]
        print(f"- {name} lacks {', '.join(lacking) or 'no dialect'}.")
    print()
    return [code for code, drop in drops.items() if drop.flagged]


def _print(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]
    print(f"### {title}", "", *lines, "", sep="\n", flush=True)


if __name__ == "__main__":
    try:
        typer.run(main)
    except NadiError as error:
        sys.exit(str(error))
