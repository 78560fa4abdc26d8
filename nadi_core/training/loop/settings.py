"""The settings of the training loop."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt


@dataclass(frozen=True)
class LoopSettings:
    """The settings that every neural kind of member has. Each kind adds its own to them."""

    epochs: PositiveInt = 10
    # The number of rows in one step, over all processes together.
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
