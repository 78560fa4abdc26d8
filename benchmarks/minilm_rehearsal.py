"""Run both papers' experiments on QADI, with models small enough for one CPU core.

python -m benchmarks.minilm_rehearsal --out runs/rehearsal --seeds 1 nlp-di table-2

Each part writes its tables to `OUT/PART.md`. The same command resumes a run that was stopped, and
with more `--seeds` it trains only the new ones. docs/papers.md has the results.
"""

import sys
import time
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import typer
import yaml

from benchmarks import plain_transformers
from benchmarks.small_encoder import cut_down
from nadi_core.cli.options import open_corpus
from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.errors import NadiError
from nadi_core.labels import LabelSpace
from nadi_core.support.atomic import atomic_path
from train import nadi2022, nadi2023, vocabulary_sweep

PARTS = ("nlp-di", "sweep", "trainer", "table-2", "table-3", "table-4", "table-5", "table-6")
# The size of NADI 2023's training set, which has 1,000 tweets for each country.
ROWS_A_COUNTRY = 1000
ROWS_OF_AN_EARLIER_STAGE = 9000

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The arguments of `cut_down` for each encoder. Those with random weights are controls.
FIRST_LAYER = {"layers": 1, "shrink": True}
ENCODERS: dict[str, dict[str, Any]] = {
    "minilm": {"model": MINILM, **FIRST_LAYER},
    "minilm-random": {"model": MINILM, "pretrained": False, **FIRST_LAYER},
    "xlm-r": {"model": "FacebookAI/xlm-roberta-base", **FIRST_LAYER},
    "mbert": {"model": "google-bert/bert-base-multilingual-cased", **FIRST_LAYER},
    "whole-minilm": {"model": MINILM},
    "whole-minilm-random": {"model": MINILM, "pretrained": False},
}
TABLE_2_ENCODERS = ("minilm", "minilm-random", "xlm-r", "mbert")
ENCODER_SETTINGS = {
    "preprocessing": "normalised",
    "max_length": 48,
    "epochs": 3,
    "batch_size": 128,
    "learning_rate": 0.0004,
    "dropout": 0.1,
    "head_size": 256,
}
# All twelve layers can be afforded only on a few rows, from which 18 countries cannot be learnt.
WHOLE_ENCODER_COUNTRIES = LabelSpace.of(["MA", "EG", "LB"])
WHOLE_ENCODER_ROWS_A_COUNTRY = 600
WHOLE_ENCODER_SETTINGS = {"max_length": 48, "epochs": 1, "batch_size": 8, "learning_rate": 4e-5}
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
    if "table-4" in (parts or PARTS) and not earlier:
        raise typer.BadParameter("table-4 needs --earlier. Give that, or name the other parts.")
    out.mkdir(parents=True, exist_ok=True)
    rows = _balanced(open_corpus(train, Columns()), ROWS_A_COUNTRY)
    _write(rows, out / "train.parquet")
    few = _balanced(rows.only(WHOLE_ENCODER_COUNTRIES), WHOLE_ENCODER_ROWS_A_COUNTRY)
    _write(few, out / "three-countries.parquet")
    _write(open_corpus(dev, Columns()), out / "dev.parquet")
    _write(open_corpus(test, Columns()), out / "test.parquet")
    stages = [out / f"earlier-{number}.parquet" for number in range(1, len(earlier or ()) + 1)]
    for source, stage in zip(earlier or (), stages, strict=True):
        _write(open_corpus(source, Columns()).sample(ROWS_OF_AN_EARLIER_STAGE), stage)
    for part in parts or PARTS:
        started = time.process_time()
        with redirect_stdout(StringIO()) as tables:
            _run(part, out, stages, seeds)
        (out / f"{part}.md").write_text(tables.getvalue(), "utf-8")
        print(tables.getvalue())
        print(f"Wrote {out / part}.md, after {time.process_time() - started:.0f} s of CPU time.")


def _run(part: str, out: Path, earlier: list[Path], seeds: int) -> None:
    train, dev, work = out / "train.parquet", out / "dev.parquet", out / "members"
    if part == "sweep":
        changes = _overrides(CNN_SETTINGS)
        vocabulary_sweep.main(train, dev, out / "sweep.png", overrides=changes, work=work)
    elif part == "nlp-di":
        cnns = ["unigram-cnn", "bpe-cnn"]
        systems = [*cnns, *(_plain_recipe(out, name) for name in ("xlm-r", "minilm"))]
        changes = [f"{cnn}.{change}" for cnn in cnns for change in _overrides(CNN_SETTINGS)]
        test = out / "test.parquet"
        nadi2022.main(train, dev, test, systems=systems, overrides=changes, seeds=seeds, work=work)
    elif part == "trainer":
        plain_transformers.main(
            _encoder(out, "whole-minilm"),
            out / "three-countries.parquet",
            dev,
            _overrides(WHOLE_ENCODER_SETTINGS),
            seeds,
            control=_encoder(out, "whole-minilm-random"),
            work=work,
        )
    else:
        table = int(part.removeprefix("table-"))
        changes = _overrides(ENCODER_SETTINGS)
        if table > 2:
            changes += [f"model={_encoder(out, 'minilm')}"]
        if table == 6:
            second = _encoder(out, "xlm-r")
            changes += [f"{name}.model={second}" for name in ("arabert", "arabert-staged")]
        nadi2023.main(
            table,
            files=[str(file) for file in ([*earlier, train] if table in (4, 6) else [train])],
            dev=str(dev),
            seeds=seeds if table < 5 else 1,
            overrides=changes,
            models=[_encoder(out, name) for name in TABLE_2_ENCODERS] if table == 2 else None,
            work=work,
        )


def _encoder(out: Path, name: str) -> str:
    """Return the folder of one of `ENCODERS`, after making it if it is not there."""
    folder = out / "encoders" / name
    if not folder.exists():
        with atomic_path(folder) as draft:
            cut_down(out=draft, **ENCODERS[name])
    return str(folder)


def _plain_recipe(out: Path, name: str) -> str:
    """Write a recipe for an encoder under BERT's own classifier, and return its path."""
    settings = ENCODER_SETTINGS | {"model": _encoder(out, name), "head": "plain"}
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
