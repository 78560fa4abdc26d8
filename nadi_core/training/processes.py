"""Working as one of several processes. A lone process never imports accelerate through this."""

import os
from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from accelerate import Accelerator


def is_main() -> bool:
    """Whether this process is the one that writes and reports."""
    return os.environ.get("RANK", "0") == "0"


def accelerator() -> "Accelerator":
    import torch
    from accelerate import Accelerator, DistributedDataParallelKwargs

    # Precision is a member's own setting, whereas accelerate fixes it once for the process.
    return Accelerator(
        cpu=not torch.accelerator.is_available(),
        mixed_precision="no",
        # Many encoders carry a pooler that the head does not read.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def wait_for_all() -> None:
    if process_count() > 1:
        accelerator().wait_for_everyone()


def console() -> Console:
    """Standard error in the main process, and silence in the others."""
    return Console(stderr=True, quiet=not is_main(), markup=False, highlight=False, soft_wrap=True)
