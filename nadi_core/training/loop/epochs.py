"""Training a torch module epoch by epoch, so that the run can be stopped and resumed."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import nn

from nadi_core.errors import ModelError
from nadi_core.support.arrays import Floats
from nadi_core.training.distributed import wait_for_all
from nadi_core.training.loop.checkpoints import Checkpoints
from nadi_core.training.loop.examples import Examples, draw_batches
from nadi_core.training.loop.progress import ProgressBar
from nadi_core.training.loop.settings import LoopSettings
from nadi_core.training.loop.steps import Learner, Loss

# Torch is seeded afresh for each block of steps, and checkpoints fall between blocks. So a resumed
# run draws the same random numbers without any generator's state being stored.
_BLOCK_STEPS = 20
# The share of a run during which the learning rate rises.
_WARM_UP = 0.06


def train(
    module: nn.Module,
    examples: Examples | Callable[[np.random.Generator], Examples],
    dev: Examples,
    settings: LoopSettings,
    folder: Path,
    seed: int,
    *,
    loss: Loss | None = None,
    title: str = "training",
    stop_after_epoch: int | None = None,
) -> list[dict[str, float]]:
    """Train a module with AdamW, and leave it on the CPU with the weights of its best epoch.

    Args:
        module: Returns logits, of shape (rows, labels), for the inputs of `examples`.
        examples: The training rows, or a function that draws each epoch's rows.
        dev: The rows on which each epoch is scored.
        settings: The number of epochs, the batch size, the learning rate and so on.
        folder: Where checkpoints go. A run that it already holds is resumed.
        seed: Decides the order of the rows and the dropout.
        loss: The loss to minimise, if it is not cross-entropy.
        title: The run's name in the progress bar.
        stop_after_epoch: Return after this epoch. A later call goes on from there.

    Returns:
        For each epoch so far, its loss, its macro-F1 on dev and its speed.

    Raises:
        ModelError: If the run diverges or runs out of memory.
    """
    epochs = settings.epochs
    with _advising_on_memory(settings):
        learner = Learner(module, settings, loss)
        checkpoints = Checkpoints(folder, module, learner.optimiser, settings.keep_last)
        run = checkpoints.resume()
        wait_for_all()
        with ProgressBar(title) as bar:
            while run.epoch < min(epochs, stop_after_epoch or epochs):
                generator = np.random.default_rng([seed, run.epoch])
                rows = examples(generator) if callable(examples) else examples
                batches = draw_batches(rows.lengths, settings.batch_size, generator)
                done = (run.epoch + np.arange(len(batches)) / len(batches)) / epochs
                factors = _learning_rate_factors(done + 0.5 / len(batches) / epochs).tolist()
                for start in range(run.step, len(batches), _BLOCK_STEPS):
                    bar.move_to(done[start])
                    block = slice(start, start + _BLOCK_STEPS)
                    started = time.perf_counter()
                    learner.seed(seed, run.epoch, start)
                    loss_sum = learner.learn(rows, batches[block], factors[block])
                    run.advance(_BLOCK_STEPS, loss_sum, time.perf_counter() - started)
                    checkpoints.save_if_due(run)
                started = time.perf_counter()
                dev_macro_f1 = learner.dev_macro_f1(dev)
                run = run.next_epoch(
                    epochs=epochs,
                    loss=run.summed_loss / len(batches),
                    dev_macro_f1=dev_macro_f1,
                    rows_per_second=len(rows.gold) / run.seconds,
                    train_seconds=run.seconds,
                    dev_seconds=time.perf_counter() - started,
                )
                checkpoints.save(run, finished=run.epoch == epochs)
                bar.report(run.history[-1], epochs)
        wait_for_all()
        checkpoints.load_best(run)
    module.cpu().eval()
    return run.history


def _learning_rate_factors(progress: Floats) -> Floats:
    """Return the share of the peak learning rate at some points of a run, each from 0 to 1.

    It rises in a straight line during the warm-up, and then falls in a straight line to zero.
    """
    return np.asarray(np.minimum(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))


@contextmanager
def _advising_on_memory(settings: LoopSettings) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU, torch raises a plain RuntimeError.
        exhausted = any(words in str(error) for words in ("out of memory", "allocate memory"))
        if not exhausted and not isinstance(error, MemoryError | torch.OutOfMemoryError):
            raise
        raise ModelError(
            "Training ran out of memory. Run the same command with "
            f"`--set accumulation={2 * settings.accumulation}`: it takes each batch in smaller "
            "pieces, and goes on from any checkpoint."
        ) from error
