"""Measure spans, on long texts that are joined from labelled tweets.

python train/long_texts.py qadi_dev.parquet --model DIR
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import nadi_core
from nadi_core.data.reading import read_corpus
from nadi_core.labels import is_right, region_of

# Passages a text, tweets a passage, and what stands between tweets.
SHAPES = ((1, 10, "\n"), (1, 150, "\n"), (2, 4, " "), (2, 4, ". "), (2, 10, " "), (4, 4, "\n"))


def main(
    file: Annotated[Path, typer.Argument(help="Labelled tweets that the model never saw.")],
    model: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
    texts: Annotated[int, typer.Option(min=1, help="Texts of each shape.")] = 60,
) -> None:
    loaded, random = nadi_core.load(model), np.random.default_rng(0)
    corpus = read_corpus(file, gold="required").answerable(loaded.labels)
    tweets = np.array(corpus.texts, object)
    regions = np.array([region_of(code) for code in loaded.labels])
    print("| Passages | Tweets each | Between | Words in the right region | Answer right ", end="")
    print("| Each region plausible | Confidence |\n|--:|--:|---|--:|--:|--:|--:|")
    for passages, size, between in SHAPES:
        figures = []
        for _ in range(texts):
            first, *others = random.permutation(corpus.labels.codes).tolist()
            second = next(code for code in others if region_of(code) != region_of(first))
            gold = ([first, second] * passages)[:passages]
            chosen = (random.choice(tweets[corpus.gold_array == code], size) for code in gold)
            parts = [between.join(each) + between for each in chosen]
            text, true = (
                "".join(parts),
                np.repeat(list(map(region_of, gold)), list(map(len, parts))),
            )
            scores = loaded.scores(text)
            found = np.full(len(text), "", object)
            for span in loaded.spans(text, scores)[0]:
                found[span.start : span.end] = region_of(span.dialect)
            starts = np.diff([not letter.isspace() for letter in text], prepend=0) > 0
            plausible = set(regions[loaded.plausible(scores)[0]])
            figures.append(
                (
                    np.mean(found[starts] == true[starts]),
                    any(is_right(scores.predicted[0], code) for code in gold),
                    set(true) <= plausible,
                    scores.confidence[0],
                )
            )
        cells = " | ".join(f"{figure:.0%}" for figure in np.mean(figures, axis=0))
        print(f"| {passages} | {size} | {between!r} | {cells} |")


if __name__ == "__main__":
    typer.run(main)
