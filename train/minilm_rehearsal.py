"""Run every part of the NADI 2023 system with real weights, at a size that a CPU can train.

python train/minilm_rehearsal.py --out runs/minilm --bf16
"""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.training.recipes import load_recipe
from nadi_core.training.runner import run_recipe

DATA = Path("../shared/data")


def main(
    out: Annotated[Path, typer.Option(help="The new model's folder.")],
    data: Annotated[Path, typer.Option(help="The folder of QADI's files.")] = DATA,
    rows: Annotated[int, typer.Option(min=5, help="Rows a country in the last stage.")] = 600,
    bf16: Annotated[bool, typer.Option(help="For a CPU with AMX or AVX-512 BF16.")] = False,
) -> None:
    noisy = _slice(data / "other_dialect_corpora.parquet", rows // 3)
    clean = _slice(data / "qadi_train.parquet", rows)
    dev = _slice(data / "qadi_dev.parquet", rows // 4)
    recipe = load_recipe("minilm", ["precision=bf16"] if bf16 else [])
    run_recipe(recipe, [noisy, clean], dev, out, work=out.with_name(f"{out.name}.work"))
    print(f"Saved {out}, after {time.process_time() / 60:.1f} minutes of CPU time.")


def _slice(path: Path, rows_a_label: int) -> Corpus:
    corpus = read_corpus(path, gold="required")
    shuffled = np.random.default_rng(0).permutation(len(corpus))
    gold = corpus.gold_array[shuffled]
    chosen = [shuffled[gold == code][:rows_a_label] for code in corpus.labels]
    return corpus.take(np.concatenate(chosen))


if __name__ == "__main__":
    typer.run(main)
