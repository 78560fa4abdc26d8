"""The rows that the training loop reads, and how it puts them into batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from nadi_core.support.arrays import Ints

# Rows are sorted by length within pools of this many batches, so that batches still vary.
_POOL_BATCHES = 50
# Smaller batches are drawn wholly at random. With 8 rows of one length in each, an encoder learnt
# less than it did under transformers' Trainer (docs/papers.md).
_SMALLEST_SORTED_BATCH = 64


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows in the form that a torch module reads."""

    # For each row, the position of its label among the module's outputs.
    gold: Ints
    # For each row, its number of tokens.
    lengths: Ints
    # Given some rows' positions, returns their tensors, so that `module(*inputs(rows))` is their
    # logits. It may be random, as long as it draws from torch's generator.
    inputs: Callable[[Ints], Sequence[Tensor]]


def draw_batches(lengths: Ints, size: int, generator: np.random.Generator) -> list[Ints]:
    """Put every row into one random batch. A large batch gets rows of about one length."""
    shuffled = generator.permutation(len(lengths))
    pool_size = size * _POOL_BATCHES if size >= _SMALLEST_SORTED_BATCH else size
    pool = np.arange(len(lengths)) // pool_size
    ordered = shuffled[np.lexsort((lengths[shuffled], pool))]
    starts = generator.permutation(np.arange(0, len(ordered), size))
    return [ordered[start : start + size] for start in starts]
