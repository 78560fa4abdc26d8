"""The one training loop, for any torch module, on a CPU, a GPU or several of either."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
from accelerate.utils import gather_object
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from nadi_core.analysis.metrics import macro_f1
from nadi_core.errors import ModelError
from nadi_core.members.transformers.device import chosen_device
from nadi_core.support.arrays import Ints
from nadi_core.training.check import TRIAL, TRIAL_EPOCHS
from nadi_core.training.checkpoints import Checkpoints
from nadi_core.training.distributed import accelerator, process_count, wait_for_all
from nadi_core.training.progress import ProgressBar

# Torch is seeded afresh for each block of steps, and checkpoints fall between blocks. So a resumed
# run draws the same random numbers without any generator's state being stored.
_BLOCK_STEPS = 20
# Rows are sorted by length within pools of this many batches, so that batches still vary.
_POOL_BATCHES = 50
_WARM_UP = 0.06

# (module, inputs, gold columns) to the mean loss of a batch.
Loss = Callable[[nn.Module, Sequence[Tensor], Tensor], Tensor]


@dataclass(frozen=True)
class LoopSettings:
    """What the settings of every neural kind inherit."""

    epochs: PositiveInt = 10
    # Rows a step, over all processes together.
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 1e-5
    weight_decay: NonNegativeFloat = 0.01
    label_smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.0
    max_gradient_norm: PositiveFloat | None = None
    # Keep the last epoch and not the best on dev, where the difference is mostly luck.
    keep_last: bool = False
    # "auto" is bf16 on a GPU that has it.
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    # Each batch is run in this many pieces. It only saves memory, so a run resumes across a change.
    accumulation: PositiveInt = field(default=1, compare=False)


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows as a module reads them: `module(*inputs(rows))` gives logits, rows by labels.

    `inputs` may be random, if it draws from torch's generator.
    """

    gold: Ints
    lengths: Ints
    inputs: Callable[[Ints], Sequence[Tensor]]


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Only CUDA copies without waiting: MPS would read a freed tensor (pytorch#139550)."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def batches_by_length(lengths: Ints, size: int, generator: np.random.Generator) -> list[Ints]:
    """Every row once, in shuffled batches of rows of about one length."""
    shuffled = generator.permutation(len(lengths))
    pool = np.arange(len(lengths)) // (size * _POOL_BATCHES)
    ordered = shuffled[np.lexsort((lengths[shuffled], pool))]
    starts = generator.permutation(np.arange(0, len(ordered), size))
    return [ordered[start : start + size] for start in starts]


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
) -> list[dict[str, float]]:
    """Train `module`, leave it on the CPU with its best epoch's weights, and give the metrics.

    A run that `folder` holds is resumed. If `examples` is a function, each epoch calls it.
    The optimiser is AdamW, with warm-up and linear decay. The default `loss` is cross-entropy.
    """
    trial = TRIAL.get()
    epochs = TRIAL_EPOCHS if trial else settings.epochs
    with _memory_advice(settings):
        trainer = _Trainer(module, settings, loss)
        checkpoints = Checkpoints(folder, module, trainer.optimiser, settings.keep_last)
        run = checkpoints.resume()
        wait_for_all()
        with ProgressBar(title) as bar:
            while run.epoch < epochs:
                generator = np.random.default_rng([seed, run.epoch])
                rows = examples(generator) if callable(examples) else examples
                batches = batches_by_length(rows.lengths, settings.batch_size, generator)
                if trial:
                    batches = trial.batches(run.epoch, batches, rows.lengths)
                done = (run.epoch + np.arange(len(batches)) / len(batches)) / epochs
                middles = done + 0.5 / len(batches) / epochs
                factors = np.minimum(middles / _WARM_UP, (1 - middles) / (1 - _WARM_UP)).tolist()
                for start in range(run.step, len(batches), _BLOCK_STEPS):
                    bar.move_to(done[start])
                    block = slice(start, start + _BLOCK_STEPS)
                    started = time.perf_counter()
                    trainer.seed(seed, run.epoch, start)
                    loss_sum = trainer.learn(rows, batches[block], factors[block])
                    run.advance(_BLOCK_STEPS, loss_sum, time.perf_counter() - started)
                    checkpoints.save_if_due(run)
                train_seconds, started = run.seconds, time.perf_counter()
                run = run.next_epoch(len(batches), len(rows.gold), trainer.dev_macro_f1(dev))
                seconds = train_seconds, time.perf_counter() - started
                checkpoints.save(run, finished=run.epoch == epochs)
                bar.report(run.history[-1], epochs)
                if trial:
                    trial.epoch_ended(run.epoch, folder, title, settings.epochs, *seconds)
        wait_for_all()
        checkpoints.load_best(run)
    module.cpu().eval()
    return run.history


class _Trainer:
    """A module and its optimiser on this process's device."""

    def __init__(self, module: nn.Module, settings: LoopSettings, loss: Loss | None) -> None:
        wait_for_all()
        self.accelerator = accelerator()
        # Each of several processes has a GPU of its own.
        self._device = self.accelerator.device if process_count() > 1 else chosen_device()
        self._settings = settings
        self._module = module
        self._parallel = self.accelerator.prepare_model(module.to(self._device))
        self._learning = [parameter for parameter in module.parameters() if parameter.requires_grad]
        self.optimiser = torch.optim.AdamW(
            self._learning, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        # Accelerate marks a module as prepared, and would not wrap it again for a later stage.
        vars(module).pop("_is_accelerate_prepared", None)
        self._loss = loss or self._cross_entropy
        self._bf16 = settings.precision == "bf16" or (
            settings.precision == "auto"
            and self._device.type == "cuda"
            and torch.cuda.is_bf16_supported(including_emulation=False)
        )

    def seed(self, *position: int) -> None:
        entropy = np.random.SeedSequence([*position, self.accelerator.process_index])
        torch.manual_seed(int(entropy.generate_state(1)[0]))

    def learn(self, rows: Examples, batches: Sequence[Ints], factors: Iterable[float]) -> float:
        """Take a step on each batch, at its factor of the learning rate. Gives the summed loss."""
        self._parallel.train()
        summed = torch.zeros((), device=self._device)
        for batch, factor in zip(batches, factors, strict=True):
            for piece, share in self._pieces(batch):
                gold = torch.as_tensor(rows.gold[piece], dtype=torch.long, device=self._device)
                with self._precision():
                    loss = self._loss(self._parallel, self._inputs(rows, piece), gold) * share
                self.accelerator.backward(loss)
                summed += loss.detach()
            if self._settings.max_gradient_norm:
                nn.utils.clip_grad_norm_(self._learning, self._settings.max_gradient_norm)
            self.optimiser.param_groups[0]["lr"] = self._settings.learning_rate * factor
            self.optimiser.step()
            self.optimiser.zero_grad()
        total = float(self.accelerator.reduce(summed, "mean"))
        if not math.isfinite(total):
            raise ModelError("Training diverged: run it again with a lower learning_rate.")
        return total

    @torch.no_grad()
    def dev_macro_f1(self, dev: Examples) -> float:
        self._parallel.eval()
        size = math.ceil(4 * self._settings.batch_size / self._settings.accumulation)
        ordered = np.argsort(dev.lengths, kind="stable")
        mine = ordered[self.accelerator.process_index :: self.accelerator.num_processes]
        pairs: list[tuple[int, int]] = []
        for start in range(0, len(mine), size):
            rows = mine[start : start + size]
            with self._precision():
                best = self._module(*self._inputs(dev, rows)).argmax(dim=1)
            pairs += zip(best.tolist(), dev.gold[rows].tolist(), strict=True)
        predicted, gold = np.array(gather_object(pairs)).T
        return macro_f1(gold, predicted)

    def _pieces(self, batch: Ints) -> Iterator[tuple[Ints, float]]:
        """This process's pieces of a batch, each with the weight that makes gradients add up."""
        rank, processes = self.accelerator.process_index, self.accelerator.num_processes
        count = processes * self._settings.accumulation
        for piece in (batch[start::count] for start in range(rank, count, processes)):
            # A process with no rows left still has to join the exchange of gradients.
            yield piece if len(piece) else batch[:1], processes * len(piece) / len(batch)

    def _inputs(self, examples: Examples, rows: Ints) -> list[Tensor]:
        return [to_device(tensor, self._device) for tensor in examples.inputs(rows)]

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16)

    def _cross_entropy(self, module: nn.Module, inputs: Sequence[Tensor], gold: Tensor) -> Tensor:
        smoothing = self._settings.label_smoothing
        return nn.functional.cross_entropy(module(*inputs), gold, label_smoothing=smoothing)


@contextmanager
def _memory_advice(settings: LoopSettings) -> Iterator[None]:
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
