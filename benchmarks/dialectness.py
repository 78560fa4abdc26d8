"""Measure dialectness, on texts joined from sentences of sources that training never saw.

python -m benchmarks.dialectness [DATA] [--model FOLDER]

A sentence is TV speech, which is taken to be all dialect, or one that is labelled MSA.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import nadi_core
from nadi_core.labels import MSA
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown
from train.shipped_data import DATA

_TEXTS = 1000


def mixtures(rows: pd.DataFrame, between: str) -> tuple[list[str], list[float]]:
    """Return texts of four sentences, and the share of each one's words that is TV speech."""
    random, speech = np.random.default_rng(0), rows[rows.source == "casablanca"]
    standard = rows.text[rows.label == MSA].to_numpy()
    by_country = [own.to_numpy() for _, own in speech.text.groupby(speech.label)]
    texts, shares = [], []
    for _ in range(_TEXTS):
        in_dialect, spoken = random.random(4) < 0.5, by_country[random.integers(len(by_country))]
        sentences = [random.choice(spoken if own else standard) for own in in_dialect]
        texts.append(between.join(sentences))
        shares.append(float(np.average(in_dialect, weights=[len(s.split()) for s in sentences])))
    return texts, shares


def standard_pages(rows: pd.DataFrame, sentences: int) -> list[str]:
    """Return pages of MSA, each from one source of edited text."""
    random = np.random.default_rng(0)
    edited = rows[(rows.label == MSA) & rows.source.isin(["saudinews_body", "xquad_question"])]
    sources = [own.to_numpy() for _, own in edited.text.groupby(edited.source)]
    return [". ".join(random.choice(own, sentences, replace=False)) for own in sources * 100]


def measure(model: Model, rows: pd.DataFrame) -> dict[str, float]:
    figures = {}
    for name, between in (("full stops", ". "), ("spaces", " ")):
        texts, shares = mixtures(rows, between)
        found = np.array(model.votes(texts, members=False).dialectness)
        figures[f"Mean error on four sentences, joined by {name}"] = np.nanmean(abs(found - shares))
    for sentences in (5, 50):
        answers = model.scores(standard_pages(rows, sentences)).predicted
        figures[f"Pages of {sentences} MSA sentences that get MSA"] = np.mean(answers == MSA)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    rows = pd.read_parquet(options.data / "unseen_dev.parquet")
    figures = measure(nadi_core.load(options.model), rows)
    print(to_markdown(pd.DataFrame(figures.items(), columns=["Measure", "Result"]), decimals=3))


if __name__ == "__main__":
    main()
