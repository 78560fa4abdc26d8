"""Fine-tuning speed of a BERT-base-sized encoder, beside a plain set-up with the paper's batch.

python benchmarks/gpu.py [TWEETS] [--model NAME] [--rows 4096]
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.reports.tables import to_markdown
from nadi_core.support.arrays import Ints
from nadi_core.training.job import Job, read_settings
from nadi_core.training.loop.epochs import train
from nadi_core.training.loop.examples import Examples
from nadi_core.training.recipes import read_recipe
from nadi_core.training.trainers.fine_tuning import EncoderSettings, untrained_encoder

# Title: the recipe, its precision, and whether every row is padded to `max_length`.
SET_UPS = {
    "fp32, batch 8, padded to 128 tokens": ("marbertv2", "fp32", True),
    "fp32, batch 8, padded to the longest": ("marbertv2", "fp32", False),
    "bf16, batch 8, padded to the longest (marbertv2)": ("marbertv2", "bf16", False),
    "bf16, batch 64, sorted by length (marbertv2-fast)": ("marbertv2-fast", "bf16", False),
}


def tweets_a_second(corpus: Corpus, settings: EncoderSettings, fixed_padding: bool) -> float:
    """Return the speed of the second epoch, which leaves out warming up, dev and checkpoints."""
    with TemporaryDirectory() as scratch:
        member = untrained_encoder(Job((corpus,), corpus, corpus.labels, Path(scratch)), settings)
        tokens = member.tokeniser(corpus.texts)

        def inputs(rows: Ints) -> Sequence[Tensor]:
            ids, mask = member.tokeniser.padded(tokens, rows)
            extra = settings.max_length - ids.shape[1] if fixed_padding else 0
            return [torch.nn.functional.pad(tensor, (0, extra)) for tensor in (ids, mask)]

        gold = corpus.labels.columns(corpus.require_gold())
        examples = Examples(gold, np.array(list(map(len, tokens))), inputs)
        dev = replace(examples, gold=gold[:8], lengths=examples.lengths[:8])
        history = train(member.network, examples, dev, settings, Path(scratch), seed=0)
    return history[-1]["rows_per_second"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tweets", nargs="?", default="../shared/data/qadi_train.parquet")
    parser.add_argument("--model", default=EncoderSettings.model, help="a hub name or a folder")
    parser.add_argument("--rows", type=int, default=4096, help="tweets an epoch")
    options = parser.parse_args()
    corpus = read_corpus(options.tweets, gold="required")
    corpus = corpus.sample(options.rows)

    paces = {}
    for title, (recipe, precision, fixed_padding) in SET_UPS.items():
        changes = {"model": options.model, "precision": precision, "epochs": 2}
        settings = read_settings("encoder", read_recipe(recipe).members[0].settings | changes)
        paces[title] = tweets_a_second(corpus, settings, fixed_padding)
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no CUDA device"
    print(f"{options.model}, {len(corpus):,} tweets, {device}\n")
    table = pd.DataFrame(paces.items(), columns=["Set-up", "Tweets a second"])
    table["Times the first"] = table["Tweets a second"] / table["Tweets a second"][0]
    print(to_markdown(table))


if __name__ == "__main__":
    main()
