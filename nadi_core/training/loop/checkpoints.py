"""Saving and restoring a run's weights, optimiser and position, as safetensors."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from nadi_core.errors import ModelError, require_known_format
from nadi_core.support.atomic import atomic_path
from nadi_core.training.distributed import is_main
from nadi_core.training.job import CHECKPOINT_FILE, METRICS_LOG

FORMAT_VERSION = 1
SECONDS_BETWEEN_SAVES = 300
_OPTIMISER = "optimiser/0/"


@dataclass
class RunState:
    """Where a run is: its next step, its totals in this epoch, and each earlier epoch's figures."""

    epoch: int = 0
    step: int = 0
    summed_loss: float = 0.0
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)

    def advance(self, steps: int, summed_loss: float, seconds: float) -> None:
        self.step += steps
        self.summed_loss += summed_loss
        self.seconds += seconds

    def next_epoch(self, **figures: float) -> "RunState":
        """Return the state at the start of the next epoch, with this one's figures recorded."""
        record = {"epoch": self.epoch + 1, **figures}
        return RunState(self.epoch + 1, history=[*self.history, record])


class Checkpoints:
    """The latest state of a run, and its best epoch's weights. Only the main process writes."""

    def __init__(self, folder: Path, module: nn.Module, optimiser: Optimizer, keep_last: bool):
        self._folder, self._latest = folder, folder / CHECKPOINT_FILE
        self._module, self._optimiser, self._keep_last = module, optimiser, keep_last
        self._last_saved = time.monotonic()

    def save_if_due(self, run: RunState) -> None:
        if time.monotonic() - self._last_saved >= SECONDS_BETWEEN_SAVES:
            self.save(run)

    def save(self, run: RunState, *, finished: bool = False) -> None:
        """Keep all that the run needs to go on. A finished run needs only its best weights."""
        if not is_main():
            return
        if run.step == 0 and self._best_epoch(run) == run.epoch:
            with atomic_path(self._epoch(run.epoch)) as draft:
                save_file(self._weights(), draft)
        with atomic_path(self._folder / METRICS_LOG) as draft:
            draft.write_text("".join(json.dumps(line) + "\n" for line in run.history), "utf-8")
        moments = {
            f"{_OPTIMISER}{parameter}/{name}": value.contiguous()
            for parameter, state in self._optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        record = json.dumps({"format": FORMAT_VERSION, "place": asdict(run)})
        with atomic_path(self._latest) as draft:
            save_file({} if finished else self._weights() | moments, draft, {"run": record})
        for epoch in set(range(1, run.epoch + 1)) - {self._best_epoch(run)}:
            self._epoch(epoch).unlink(missing_ok=True)
        self._last_saved = time.monotonic()

    def resume(self) -> RunState:
        """Restore the module and the optimiser if there is a checkpoint, and return the state."""
        if not self._latest.exists():
            return RunState()
        with safe_open(self._latest, "pt") as file:
            record = json.loads(file.metadata()["run"])
        require_known_format(record["format"], FORMAT_VERSION, self._latest, ModelError)
        # Copies, because the optimiser keeps them, and Windows cannot replace a mapped file.
        stored = {name: tensor.clone() for name, tensor in load_file(self._latest).items()}
        self._module.load_state_dict(stored, strict=False)
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in stored.items():
            if key.startswith(_OPTIMISER):
                parameter, name = key.removeprefix(_OPTIMISER).split("/")
                state.setdefault(int(parameter), {})[name] = value
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        return RunState(**record["place"])

    def load_best(self, run: RunState) -> None:
        self._module.load_state_dict(load_file(self._epoch(self._best_epoch(run))), strict=False)

    def _best_epoch(self, run: RunState) -> int:
        """Return the epoch to keep, counted from 1: the best on dev, or the last if asked."""
        if self._keep_last or not run.history:
            return run.epoch
        return int(max(run.history, key=lambda record: record["dev_macro_f1"])["epoch"])

    def _epoch(self, epoch: int) -> Path:
        return self._folder / f"epoch-{epoch}.safetensors"

    def _weights(self) -> dict[str, Tensor]:
        """Return the tensors that training changes. Frozen ones are left out, tied ones once."""
        changing = {name: p for name, p in self._module.named_parameters() if p.requires_grad}
        buffers = dict(self._module.named_buffers())
        return {name: t.detach().contiguous() for name, t in (changing | buffers).items()}
