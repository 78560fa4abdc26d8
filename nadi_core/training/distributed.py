"""Training in several processes, as `accelerate launch` starts them.

In a run of one process, only `accelerator` imports torch.
"""

import os
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import Console

if TYPE_CHECKING:
    from accelerate import Accelerator

Value = TypeVar("Value")


def is_main() -> bool:
    """Whether this process is the one that writes and reports."""
    return os.environ.get("RANK", "0") == "0"


def only_in_main(context: AbstractContextManager[Value]) -> AbstractContextManager[Value | None]:
    return context if is_main() else nullcontext()


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def console() -> Console:
    """Return a console that prints to standard error in the main process, and nowhere in others."""
    return Console(stderr=True, quiet=not is_main(), markup=False, highlight=False, soft_wrap=True)


def accelerator() -> "Accelerator":
    from accelerate import Accelerator, DistributedDataParallelKwargs

    from nadi_core.members.transformers.device import chosen_device

    # Precision is a member's own setting, whereas accelerate fixes it once for the process.
    return Accelerator(
        cpu=chosen_device().type == "cpu",
        device_placement=False,
        mixed_precision="no",
        # Many encoders carry a pooler that the head does not read.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def wait_for_all() -> None:
    """Wait for the other processes, for as long as they live."""
    if process_count() > 1:
        from torch import distributed

        distributed.barrier(_patient_group())


def from_main(value: Value) -> Value:
    """Return the main process's `value` in every process."""
    values = [value]
    if process_count() > 1:
        from torch import distributed

        distributed.broadcast_object_list(values, group=_patient_group())
    return values[0]


@cache
def _patient_group() -> Any:
    """Return a process group with a long timeout.

    NCCL gives up after ten minutes, and the main process may be busy on its own for hours.
    """
    from torch import distributed

    accelerator()
    return distributed.new_group(backend="gloo", timeout=timedelta(days=14))
