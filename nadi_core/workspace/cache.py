"""Arrays that are computed once for a corpus, whichever thread or process asks first."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from nadi_core.corpus import Corpus
from nadi_core.support.atomic import atomic_path
from nadi_core.text.normalising import NORMALISATION

FORMAT_VERSION = 1
Arrays = dict[str, NDArray[Any]]
# Takes the share done (0 to 1) and the name of the stage, as `gradio.Progress` does.
Progress = Callable[[float, str], object]
_ROWS_PER_STEP = 1_024


def no_progress(done: float, stage: str) -> None:
    """Ignore a report of progress. This is the default `Progress`."""


def by_steps(
    rows: int, compute: Callable[[slice], Arrays], progress: Progress, stage: str
) -> Arrays:
    """Call `compute` for one slice of rows after another, and return its arrays joined."""
    whole: Arrays = {}
    for start in range(0, max(rows, 1), _ROWS_PER_STEP):
        progress(start / max(rows, 1), stage)
        step = slice(start, start + _ROWS_PER_STEP)
        for name, part in compute(step).items():
            # Filled in place: joining the parts at the end would need the memory twice.
            if name not in whole:
                whole[name] = np.empty((rows, *part.shape[1:]), part.dtype)
            whole[name][step] = part
    progress(1.0, stage)
    return whole


class _Slot:
    def __init__(self) -> None:
        self.lock = Lock()
        self.arrays: Arrays | None = None


class Cache:
    """Holds arrays for as long as their `Corpus` object lives, and on disk where asked.

    A key must name everything besides the corpus that the arrays depend on, such as the model.
    The arrays never hold a tweet's text.
    """

    def __init__(self, folder: Path, shipped: Path) -> None:
        self._folder, self._shipped = folder, shipped
        self._slots: WeakKeyDictionary[Corpus, dict[str, _Slot]] = WeakKeyDictionary()
        self._lock = Lock()

    def get(
        self, corpus: Corpus, key: str, build: Callable[[], Arrays], store: Callable[[], bool]
    ) -> Arrays:
        """Return the arrays for `key`. If they are built, `store()` says whether to save them."""
        with self._lock:
            slot = self._slots.setdefault(corpus, {}).setdefault(key, _Slot())
        with slot.lock:
            if slot.arrays is None:
                name = f"v{FORMAT_VERSION}.{NORMALISATION}-{corpus.fingerprint}-{key}.npz"
                own = self._folder / name
                found = _read(self._shipped / name) or _read(own)
                slot.arrays = found or (_build_file(own, build) if store() else build())
            return slot.arrays

    def forget(self, fingerprint: str) -> None:
        """Delete from disk all that was computed from the corpus with this fingerprint."""
        for path in self._folder.glob(f"*{fingerprint}*.npz*"):
            path.unlink(missing_ok=True)


def _read(path: Path) -> Arrays | None:
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile):
        # A damaged cache is as good as none.
        return None


def _build_file(path: Path, build: Callable[[], Arrays]) -> Arrays:
    """Build the arrays and save them. On a full or read-only disk they are only returned."""
    with ExitStack() as held:
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            held.enter_context(FileLock(f"{path}.lock"))
        arrays = _read(path)
        if arrays is None:
            arrays = build()
            with suppress(OSError), atomic_path(path) as draft:
                np.savez(draft, allow_pickle=False, **arrays)
        return arrays
