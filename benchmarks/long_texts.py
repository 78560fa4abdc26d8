"""Measure spans, on long texts that are joined from labelled tweets.

python -m benchmarks.long_texts qadi_dev.parquet --model DIR
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import nadi_core
from nadi_core.data.reading import read_corpus
from nadi_core.labels import region_of
from nadi_core.model.model import Model
from nadi_core.reports.tables import to_markdown

# Passages a text, and tweets a passage.
SHAPES = ((2, 1), (2, 2), (2, 3), (2, 4), (2, 6), (2, 10), (4, 4), (1, 10), (1, 60))
# What stands between tweets. With None it is a space, and they lose their own punctuation too.
JOINS = {"Full stops": ". ", "Line breaks": "\n", "Spaces": " ", "No punctuation": None}


def main(
    file: Annotated[Path, typer.Argument(help="Labelled tweets that the model never saw.")],
    model: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
    texts: Annotated[int, typer.Option(min=1, help="Texts of each shape.")] = 200,
) -> None:
    loaded, random = nadi_core.load(model), np.random.default_rng(0)
    corpus = read_corpus(file, gold="required").answerable(loaded.labels)
    tweets = pd.Series(corpus.texts).groupby(corpus.gold_array).agg(list)
    results = {}
    for passages, size in SHAPES:
        drawn, gold = [], []
        for _ in range(texts):
            first, *others = random.permutation(tweets.index)
            second = next(code for code in others if region_of(code) != region_of(first))
            codes = ([first, second] * passages)[:passages]
            drawn.append([random.choice(tweets[code], size, replace=False) for code in codes])
            gold.append(list(map(region_of, codes)))
        for name, between in JOINS.items():
            joined = [[_joined(passage, between) for passage in text] for text in drawn]
            results[passages, size, name] = _measure(loaded, joined, gold)
    table = pd.DataFrame(results).T.rename_axis(["Passages", "Tweets each", "Joined by"])
    print(to_markdown((100 * table).reset_index()))


def _joined(tweets: Iterable[str], between: str | None) -> str:
    text = "".join(tweet + (between or " ") for tweet in tweets)
    return text if between else re.sub(r"[.!?؟؛…\n]", " ", text)


def _measure(model: Model, passages: list[list[str]], gold: list[list[str]]) -> pd.Series:
    texts, figures = list(map("".join, passages)), []
    for text, parts, regions, answer in zip(
        texts, passages, gold, model.predict(texts, spans=True), strict=True
    ):
        true, found = np.repeat(regions, list(map(len, parts))), np.full(len(text), "", object)
        for span in answer.spans or ():
            found[span.start : span.end] = region_of(span.dialect)
        words = [word.start() for word in re.finditer(r"\S+", text)]
        figures.append(
            {
                "Words in the right region": np.mean(found[words] == true[words]),
                "Each region plausible": set(regions) <= set(map(region_of, answer.plausible)),
                "One span": len(answer.spans or ()) == 1,
                "Confidence": answer.confidence,
            }
        )
    # No segmenting can do much better than to be told where the passages meet.
    told = model.scores([part for parts in passages for part in parts]).predicted
    right = np.array(list(map(region_of, told))) == np.concatenate(gold)
    sizes = [
        len(part.split()) / len("".join(parts).split()) for parts in passages for part in parts
    ]
    ceiling = {"Right, given the cuts": np.average(right, weights=sizes)}
    return pd.DataFrame(figures).assign(**ceiling).mean()


if __name__ == "__main__":
    typer.run(main)
