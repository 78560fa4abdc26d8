"""Long work on a corpus in short steps, so that it shows progress and lets other threads run."""

from collections.abc import Callable

import numpy as np

from nadi_core.data.download import Progress
from nadi_core.workspace.cache import Arrays

_ROWS_A_STEP = 1_024


def by_steps(
    rows: int, compute: Callable[[slice], Arrays], progress: Progress, stage: str
) -> Arrays:
    """Join what `compute` gives for each run of rows."""
    whole: Arrays = {}
    for start in range(0, max(rows, 1), _ROWS_A_STEP):
        progress(start / max(rows, 1), stage)
        step = slice(start, start + _ROWS_A_STEP)
        for name, part in compute(step).items():
            # Filled in place: joining the parts at the end would need the memory twice.
            if name not in whole:
                whole[name] = np.empty((rows, *part.shape[1:]), part.dtype)
            whole[name][step] = part
    progress(1.0, stage)
    return whole
