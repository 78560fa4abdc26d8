"""Fine-tune one encoder with nadi's `plain` head and with a plain transformers script, and compare.

python benchmarks/plain_transformers.py MODEL TRAIN DEV [--set epochs=2] [--seeds 3]

Both get the same rows and settings, score dev and save a checkpoint after each epoch, and keep the
last epoch. Each is timed from opening the pretrained model to having its answers on dev.
"""

import argparse
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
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
from nadi_core.support.arrays import Floats
from nadi_core.text.batches import Batch
from nadi_core.training.experiment import mean_and_spread
from nadi_core.training.job import Job, read_settings
from nadi_core.training.recipes import load_recipe
from nadi_core.training.trainers.fine_tuning import EncoderSettings, fit_encoder


def with_nadi(job: Job, settings: EncoderSettings) -> Floats:
    return fit_encoder(job, settings).logits(Batch(job.dev.texts))


def with_transformers(job: Job, settings: EncoderSettings, torch_head: bool = False) -> Floats:
    set_seed(job.seed)
    tokeniser = AutoTokenizer.from_pretrained(settings.model)
    model = AutoModelForSequenceClassification.from_pretrained(
        settings.model, num_labels=len(job.labels)
    )
    if torch_head:
        # nadi's last layer starts as torch makes it, whereas transformers makes it smaller.
        model.classifier.reset_parameters()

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a hub name or a folder")
    parser.add_argument("train", help="labelled tweets to train on")
    parser.add_argument("dev", help="labelled tweets to score")
    parser.add_argument("--set", action="append", default=[], help="as in `nadi train`")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    changes = [f"model={options.model}", "preprocessing=normalised", "keep_last=true", *options.set]
    (member,) = load_recipe("multi-dialect-bert", changes).members
    settings = read_settings(member.kind, member.settings)
    train = read_corpus(options.train, gold="required")
    dev = read_corpus(options.dev, gold="required").only(train.labels)
    gold = train.labels.columns(dev.require_gold())

    ways: dict[str, Callable[[Job, EncoderSettings], Floats]] = {
        "nadi": with_nadi,
        "Trainer": with_transformers,
        "Trainer, last layer started as nadi's": partial(with_transformers, torch_head=True),
    }
    scores: dict[str, list[float]] = {name: [] for name in ways}
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for seed in range(options.seeds):
        for name, fine_tune in ways.items():
            with TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
                started = time.process_time()
                logits = fine_tune(Job((train,), dev, train.labels, Path(folder), seed), settings)
                seconds[name].append(time.process_time() - started)
            scores[name].append(f1_score(gold, logits.argmax(axis=1), average="macro"))
    print("| Trained by | Dev macro-F1 | With each seed | CPU seconds a run |\n|---|--:|--:|--:|")
    for name, figures in scores.items():
        each = ", ".join(f"{100 * figure:.1f}" for figure in figures)
        print(f"| {name} | {mean_and_spread(figures)} | {each} | {fmean(seconds[name]):.1f} |")


if __name__ == "__main__":
    main()
