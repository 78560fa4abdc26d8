"""Fine-tune one encoder with nadi's `plain` head and with a plain transformers script, and compare.

python -m benchmarks.plain_transformers MODEL TRAIN DEV --set epochs=2

Both get the same rows and settings, score dev and save a checkpoint after each epoch, and keep the
last epoch. Each is timed from opening the pretrained model to having its answers on dev.
"""

import sys
import time
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from joblib import Memory
from sklearn.metrics import f1_score
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
    set_seed,
)

from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.members.transformers.preprocessing import preprocess
from nadi_core.reports.tables import to_markdown
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch
from nadi_core.training.experiment import mean_and_spread
from nadi_core.training.job import Job, read_settings
from nadi_core.training.recipes import load_recipe
from nadi_core.training.trainers.fine_tuning import EncoderSettings, fit_encoder


def with_nadi(job: Job, settings: EncoderSettings) -> Floats:
    return fit_encoder(job, settings).logits(Batch(job.dev.texts))


def with_transformers(job: Job, settings: EncoderSettings) -> Floats:
    set_seed(job.seed)
    tokeniser = AutoTokenizer.from_pretrained(settings.model)
    model = AutoModelForSequenceClassification.from_pretrained(
        settings.model, num_labels=len(job.labels), classifier_dropout=settings.dropout
    )

    def dataset(corpus: Corpus) -> Any:
        texts = preprocess(corpus.texts, settings.preprocessing)
        rows = tokeniser(texts, truncation=True, max_length=settings.max_length)["input_ids"]
        gold = job.labels.columns(corpus.require_gold()).tolist()
        return [{"input_ids": ids, "label": label} for ids, label in zip(rows, gold, strict=True)]

    arguments = TrainingArguments(
        str(job.work_dir),
        num_train_epochs=settings.epochs,
        per_device_train_batch_size=settings.batch_size,
        per_device_eval_batch_size=4 * settings.batch_size,
        learning_rate=settings.learning_rate,
        weight_decay=settings.weight_decay,
        warmup_steps=0.06,
        eval_strategy="epoch",
        save_strategy="epoch",
        seed=job.seed,
        disable_tqdm=True,
        dataloader_pin_memory=False,
    )
    train, dev = dataset(job.train), dataset(job.dev)
    trainer = Trainer(model, arguments, None, train, dev, processing_class=tokeniser)
    trainer.train()
    return np.asarray(trainer.predict(dev).predictions)


FINE_TUNERS = {"nadi": with_nadi, "Trainer": with_transformers}


def f1_and_seconds(
    fine_tuner: str, settings: EncoderSettings, train: Corpus, dev: Corpus, seed: int
) -> tuple[float, float]:
    """Fine-tune once, and return the macro-F1 on dev and the CPU time."""
    with TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        job = Job((train,), dev, train.labels, Path(folder), seed)
        started = time.process_time()
        logits = FINE_TUNERS[fine_tuner](job, settings)
        seconds = time.process_time() - started
    gold = train.labels.columns(dev.require_gold())
    return f1_score(gold, logits.argmax(axis=1), average="macro"), seconds


def main(
    model: Annotated[str, typer.Argument(help="A hub name or a folder.")],
    train: Annotated[Path, typer.Argument(help="Labelled tweets to train on.")],
    dev: Annotated[Path, typer.Argument(help="Labelled tweets to score.")],
    overrides: Annotated[list[str] | None, typer.Option("--set", help="As in nadi train.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Train this many times in each way.")] = 3,
    control: Annotated[
        str | None, typer.Option(help="The same encoder with random weights, for nadi to train.")
    ] = None,
    work: Annotated[Path | None, typer.Option(help="Keep results here, to resume.")] = None,
) -> None:
    changes = [f"model={model}", "preprocessing=normalised", "keep_last=true", *(overrides or ())]
    (member,) = load_recipe("multi-dialect-bert", changes).members
    settings = read_settings(member.kind, member.settings)
    ways = {name: (name, settings) for name in FINE_TUNERS}
    if control:
        ways["nadi, from random weights"] = ("nadi", replace(settings, model=control))
    run = Memory(work, verbose=0).cache(f1_and_seconds)

    def corpora() -> tuple[Corpus, Corpus]:
        # Read afresh for each run: a corpus caches what it computes, which would change its key.
        rows = read_corpus(train, gold="required")
        return rows, read_corpus(dev, gold="required").only(rows.labels)

    runs = pd.DataFrame(
        [(name, *run(*ways[name], *corpora(), seed)) for seed in range(seeds) for name in ways],
        columns=["Trained by", "f1", "seconds"],
    ).groupby("Trained by", sort=False)
    table = {
        "Dev macro-F1": runs.f1.agg(lambda scores: mean_and_spread(list(scores))),
        "With each seed": runs.f1.agg(lambda scores: ", ".join(f"{100 * s:.1f}" for s in scores)),
        "CPU seconds for one run": runs.seconds.mean(),
    }
    print(to_markdown(pd.DataFrame(table).reset_index(), decimals=0))


if __name__ == "__main__":
    typer.run(main)
