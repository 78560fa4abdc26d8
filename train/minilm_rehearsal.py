"""Run both papers' experiments on QADI, with models small enough for one CPU core.

python -m train.minilm_rehearsal --out runs/rehearsal --earlier first.tsv --earlier second.tsv

Each part writes its tables to `OUT/PART.md`. The same command resumes a run that was stopped, and
with more `--seeds` it trains only the new ones. docs/papers.md has the results.
"""

import shutil
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import typer
import yaml
from transformers import AutoConfig

from nadi_core.cli.options import open_corpus
from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.errors import NadiError
from nadi_core.support.atomic import atomic_path
from train import nadi2022, nadi2023, vocabulary_sweep
from train.small_encoder import cut_down, encoder_over

PARTS = ("nlp-di", "sweep", "table-2", "table-3", "table-4", "table-5", "table-6")
# The size of NADI 2023's training set, which has 1,000 tweets for each country.
ROWS_A_COUNTRY = 1000
ROWS_OF_AN_EARLIER_STAGE = 9000

ENCODERS = {
    "minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "xlm-r": "FacebookAI/xlm-roberta-base",
    "mbert": "google-bert/bert-base-multilingual-cased",
}
WIDTH = 96
ENCODER_SETTINGS = {
    "preprocessing": "normalised",
    "max_length": 48,
    "epochs": 2,
    "batch_size": 64,
    "learning_rate": 0.001,
    "dropout": 0.1,
    "head_size": 256,
}
# The smaller of the two networks of Kim et al. (2016).
CNN_SETTINGS = {"maps": [25, 50, 75, 100, 125, 150], "highways": 1, "epochs": 4}


def main(
    out: Annotated[Path, typer.Option(help="The folder for data, members and tables.")],
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"Some of {', '.join(PARTS)}. By default, all.")
    ] = None,
    train: Annotated[str, typer.Option(help="A file or a corpus to draw from.")] = "qadi-train",
    dev: Annotated[str, typer.Option(help="A file or a corpus to choose on.")] = "qadi-dev",
    test: Annotated[str, typer.Option(help="A file or a corpus for TEST-A.")] = "qadi-test",
    earlier: Annotated[
        list[str] | None, typer.Option(help="Noisier data for Tables 4 and 6. Give it twice.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Repeats, but for Tables 5 and 6.")] = 3,
) -> None:
    if unknown := set(parts or ()) - set(PARTS):
        raise typer.BadParameter(f"{min(unknown)} is not one of {', '.join(PARTS)}.")
    out.mkdir(parents=True, exist_ok=True)
    _write(_balanced(open_corpus(train, Columns()), ROWS_A_COUNTRY), out / "train.parquet")
    _write(open_corpus(dev, Columns()), out / "dev.parquet")
    _write(open_corpus(test, Columns()), out / "test.parquet")
    stages = [out / f"earlier-{number}.parquet" for number in range(1, len(earlier or ()) + 1)]
    for source, stage in zip(earlier or (), stages, strict=True):
        _write(open_corpus(source, Columns()).sample(ROWS_OF_AN_EARLIER_STAGE), stage)
    _make_encoders(out)
    for part in parts or PARTS:
        started = time.process_time()
        with (out / f"{part}.md").open("w", encoding="utf-8") as file, redirect_stdout(file):
            _run(part, out, stages, seeds)
        print(f"Wrote {file.name}, after {time.process_time() - started:.0f} s of CPU time.")


def _run(part: str, out: Path, earlier: list[Path], seeds: int) -> None:
    train, dev, work = out / "train.parquet", out / "dev.parquet", out / "members"
    if part == "sweep":
        changes = _overrides(CNN_SETTINGS)
        vocabulary_sweep.main(train, dev, out / "sweep.png", overrides=changes, work=work)
    elif part == "nlp-di":
        cnns = ["unigram-cnn", "bpe-cnn"]
        systems = [*cnns, *(_plain_recipe(out, name) for name in ("mbert", "minilm"))]
        changes = [f"{cnn}.{change}" for cnn in cnns for change in _overrides(CNN_SETTINGS)]
        test = out / "test.parquet"
        nadi2022.main(train, dev, test, systems=systems, overrides=changes, seeds=seeds, work=work)
    else:
        table = int(part.removeprefix("table-"))
        changes = _overrides(ENCODER_SETTINGS)
        if table > 2:
            changes += [f"model={out / 'minilm'}"]
        if table == 6:
            changes += [f"{name}.model={out / 'xlm-r'}" for name in ("arabert", "arabert-staged")]
        nadi2023.main(
            table,
            files=[str(file) for file in ([*earlier, train] if table in (4, 6) else [train])],
            dev=str(dev),
            seeds=seeds if table < 5 else 1,
            overrides=changes,
            models=[str(out / name) for name in (*ENCODERS, "random")] if table == 2 else None,
            work=work,
        )


def _make_encoders(out: Path) -> None:
    """Make each narrow encoder, and a control that has MiniLM's tokens with random vectors."""
    for name, model in ENCODERS.items():
        if not (out / name).exists():
            with atomic_path(out / name) as draft:
                cut_down(model, draft, width=WIDTH)
    if not (out / "random").exists():
        with atomic_path(out / "random") as draft:
            config = AutoConfig.from_pretrained(shutil.copytree(out / "minilm", draft))
            torch.manual_seed(0)
            encoder_over(torch.randn(config.vocab_size, WIDTH)).save_pretrained(draft)
            config.save_pretrained(draft)


def _plain_recipe(out: Path, name: str) -> str:
    """Write a recipe for an encoder under BERT's own classifier, and return its path."""
    settings = ENCODER_SETTINGS | {"model": str(out / name), "head": "plain"}
    recipe = {"format": 1, "members": [{"name": name, "kind": "encoder", "settings": settings}]}
    (out / f"{name}.yaml").write_text(yaml.safe_dump(recipe), "utf-8")
    return str(out / f"{name}.yaml")


def _overrides(settings: dict[str, Any]) -> list[str]:
    return [f"{name}={value}" for name, value in settings.items()]


def _balanced(corpus: Corpus, rows_a_label: int) -> Corpus:
    shuffled = np.random.default_rng(0).permutation(len(corpus))
    gold = corpus.gold_array[shuffled]
    chosen = [shuffled[gold == code][:rows_a_label] for code in corpus.labels]
    return corpus.take(np.concatenate(chosen))


def _write(corpus: Corpus, path: Path) -> None:
    pq.write_table(pa.table({"text": corpus.texts, "label": corpus.require_gold()}), path)


if __name__ == "__main__":
    try:
        typer.run(main)
    except NadiError as error:
        sys.exit(str(error))
