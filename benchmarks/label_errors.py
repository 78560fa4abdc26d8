"""The "likely label error" tag beside cleanlab, on QADI's dev set with wrong labels planted.

python -m benchmarks.label_errors [DATA]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from cleanlab.filter import find_label_issues

import nadi_core
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.tags import likely_label_errors
from nadi_core.data.reading import read_corpus
from nadi_core.support.arrays import Mask

PLANTED_SHARE = 0.05


def confident_learning(evaluation: Evaluation) -> Mask:
    scores = evaluation.scores
    gold = scores.labels.columns(evaluation.gold)
    return np.asarray(find_label_issues(gold, scores.probabilities, n_jobs=1))


def plant(evaluation: Evaluation) -> Evaluation:
    """Give some rows another country's label, both drawn at random."""
    random, labels = np.random.default_rng(0), evaluation.scores.labels
    columns = labels.columns(evaluation.gold)
    rows = random.choice(len(columns), int(len(columns) * PLANTED_SHARE), replace=False)
    columns[rows] += random.integers(1, len(labels), len(rows))
    gold = tuple(labels.codes[column % len(labels)] for column in columns)
    return replace(evaluation, corpus=replace(evaluation.corpus, gold=gold))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    dev = read_corpus(parser.parse_args().data / "qadi_dev.parquet")
    given = Evaluation.of(nadi_core.load(labels="countries"), dev)
    given = given.take(given.scores.answered)
    noisy = plant(given)
    planted = noisy.gold != given.gold
    print("| Method | Flags, of dev as it is | Finds, of the planted | Planted, of its flags |")
    print("|---|---|---|---|")
    for name, find in (("The tag", likely_label_errors), ("cleanlab", confident_learning)):
        found = find(noisy)
        shares = find(given).mean(), found[planted].mean(), planted[found].mean()
        print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |")


if __name__ == "__main__":
    main()
