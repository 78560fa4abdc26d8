"""Remove dialects from a labelled set at random, and measure how well each method copes.

python -m benchmarks.missing_dialects QADI_test.txt

With `--train` and `--dev`, the model is one linear member, which the paper's method retrains.
Any other model is not retrained: the dialects that the paper's method flags are ruled out.
"""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import nadi_core
from nadi_core.analysis.metrics import macro_f1
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.ensemble.adaptation import MIN_ROWS, estimate_shares
from nadi_core.errors import NadiError
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown
from nadi_core.scores import Scores
from nadi_core.shares.binary import BinaryClassifiers
from nadi_core.support.arrays import Floats, Ints, Strings
from nadi_core.training.experiment import Experiment
from nadi_core.training.recipes import load_recipe

REMOVED = (0, 3, 5)

# A figure's heading, to what one draw adds to its numerator and to its denominator.
Tally = Mapping[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Study:
    """A set that has been read once, by the model and by the binary classifiers."""

    model: Model
    classifiers: BinaryClassifiers
    gold: Strings
    scores: Scores
    log_odds: Floats
    # The paper's method's scores for the set, given the dialects that it has flagged.
    without: Callable[[Collection[str]], Scores]

    def draw(self, removed: int, size: int | None, uneven: bool, seed: int) -> Ints:
        """Return the rows of a set that lacks `removed` dialects."""
        random, labels = np.random.default_rng([removed, seed]), self.model.labels
        ranks = random.permutation(len(labels))[labels.columns(self.gold)] - removed
        rows = np.flatnonzero(ranks >= 0)
        if uneven:
            rows = rows[random.random(len(rows)) < (1 + ranks[rows]) ** -0.7]
        return random.permutation(rows)[:size]

    def measure(self, rows: Ints) -> tuple[Tally, Tally, Tally]:
        """Measure how well a draw's missing dialects, its labels and its shares are found."""
        labels, gold, scores = self.model.labels, self.gold[rows], self.scores.take(rows)
        absent = set(labels) - set(gold)
        estimate = estimate_shares(scores, self.model.dev_scores)
        if not estimate.judged:
            raise typer.BadParameter(f"In one draw, {estimate.reason}.")
        drops = self.classifiers.drops(self.log_odds[rows][scores.answered], labels)
        flagged = [code for code, drop in drops.items() if drop.flagged]
        finding = _hits("EM", estimate.missing, absent) | _hits("Paper", flagged, absent)

        methods = {
            "F1: no adaptation": scores,
            "Paper": self.without(flagged).take(rows),
            "EM": estimate.adapt(scores),
            "Oracle": _ruled_out(scores, absent),
        }
        f1 = {name: (100 * macro_f1(gold, s.predicted), 1) for name, s in methods.items()}

        true, counted = (
            _shares(codes[scores.answered], labels) for codes in (gold, scores.predicted)
        )
        low, high = np.array(list(estimate.intervals.values())).T
        shares = {
            "Share error: counting": (100 * np.abs(counted - true).mean(), 1),
            "EM": (100 * np.abs(list(estimate.shares.values()) - true).mean(), 1),
            "Intervals that hold": (np.mean((low <= true) & (true <= high)), 1),
            "Mean width": (100 * np.mean(high - low), 1),
        }
        return finding, f1, shares


def main(
    test: Annotated[Path, typer.Argument(help="Labelled tweets of every dialect.")],
    model: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
    removed: Annotated[
        list[int] | None, typer.Option(min=0, help="Dialects to remove. By default 0, 3 and 5.")
    ] = None,
    draws: Annotated[int, typer.Option(min=1, help="Draws for each number removed.")] = 20,
    size: Annotated[int | None, typer.Option(min=MIN_ROWS, help="Rows of each draw.")] = None,
    uneven: Annotated[bool, typer.Option(help="Keep 1 / k^0.7 of the k-th dialect.")] = False,
    train: Annotated[Path | None, typer.Option(help="Train a linear model on these.")] = None,
    dev: Annotated[Path | None, typer.Option(help="Calibrate it on these.")] = None,
    rows: Annotated[int | None, typer.Option(min=1, help="Train on this many random rows.")] = None,
    work: Annotated[Path, typer.Option(help="Where members are kept.")] = Path("runs/nadi2022"),
) -> None:
    corpus = read_corpus(test, gold="required")
    if train is None and dev is None:
        study = _of_model(nadi_core.load(model, labels="countries"), corpus)
    elif train is None or dev is None or model is not None:
        raise typer.BadParameter("Give both --train and --dev, or else --model.")
    else:
        training = read_corpus(train, gold="required")
        training = training.sample(rows or len(training))
        study = _retrained(Experiment(training, read_corpus(dev, gold="required"), work), corpus)
    results = {
        count: [study.measure(study.draw(count, size, uneven, seed)) for seed in range(draws)]
        for count in removed or REMOVED
    }
    for part in range(3):
        tallies = {count: [each[part] for each in result] for count, result in results.items()}
        print(to_markdown(_table(tallies), decimals=2), end="\n\n")


def _of_model(model: Model, test: Corpus) -> Study:
    classifiers, test = BinaryClassifiers.of(model), test.only(model.labels)
    scores, log_odds = model.scores(test.texts), classifiers.log_odds(test.texts, model.labels)
    gold = test.gold_array
    return Study(model, classifiers, gold, scores, log_odds, lambda out: _ruled_out(scores, out))


def _retrained(experiment: Experiment, test: Corpus) -> Study:
    recipe = load_recipe("linear").members[0]
    model, classifiers = experiment.model(recipe), experiment.classifiers(recipe)
    test = test.only(model.labels)
    return Study(
        model,
        classifiers,
        test.gold_array,
        model.scores(test.texts),
        classifiers.log_odds(test.texts, model.labels),
        lambda flagged: experiment.model(recipe, without=flagged).scores(test.texts),
    )


def _ruled_out(scores: Scores, codes: Collection[str]) -> Scores:
    return scores.restrict(LabelSpace.of(set(scores.labels) - set(codes)))


def _hits(method: str, named: Collection[str], absent: set[str]) -> dict[str, tuple[float, float]]:
    hits = len(absent & set(named))
    return {
        f"{method}: precision": (hits, len(named)),
        f"{method}: recall": (hits, len(absent)),
        f"{method}: false alarms a set": (len(named) - hits, 1),
    }


def _shares(codes: Strings, labels: LabelSpace) -> Floats:
    counts = Counter(codes)
    return np.array([counts[code] / len(codes) for code in labels])


def _table(results: Mapping[int, Sequence[Tally]]) -> pd.DataFrame:
    """Return a row for each number of dialects removed, with each figure over all its draws."""
    rows = {}
    for removed, tallies in results.items():
        parts, wholes = np.sum([list(tally.values()) for tally in tallies], axis=0).T
        rows[removed] = pd.Series(parts, list(tallies[0])) / wholes
    return pd.DataFrame(rows).T.reset_index(names="Removed")


if __name__ == "__main__":
    try:
        typer.run(main)
    except NadiError as error:
        sys.exit(str(error))
