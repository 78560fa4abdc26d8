"""Taking optimiser steps and scoring on dev, on a CPU, a GPU or several of either."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import torch
from accelerate.utils import gather_object
from torch import Tensor, nn

from nadi_core.analysis.metrics import macro_f1
from nadi_core.errors import ModelError
from nadi_core.members.transformers.device import chosen_device
from nadi_core.support.arrays import Ints
from nadi_core.training.distributed import accelerator, process_count, wait_for_all
from nadi_core.training.loop.examples import Examples
from nadi_core.training.loop.settings import LoopSettings

# Given the module, a batch's inputs and its gold labels, returns the batch's mean loss.
Loss = Callable[[nn.Module, Sequence[Tensor], Tensor], Tensor]


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy a tensor. Only CUDA may skip waiting: MPS would read freed memory (pytorch#139550)."""
    return tensor.to(device, non_blocking=device.type == "cuda")


class Learner:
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
        """Seed torch from a position in the run, differently in each process."""
        entropy = np.random.SeedSequence([*position, self.accelerator.process_index])
        torch.manual_seed(int(entropy.generate_state(1)[0]))

    def learn(self, rows: Examples, batches: Sequence[Ints], factors: Iterable[float]) -> float:
        """Take a step on each batch, at its factor of the learning rate. Return the total loss."""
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
        """Yield this process's pieces of a batch, with weights that make the gradients add up."""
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
