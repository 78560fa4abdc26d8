"""Files and folders that appear whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".draft-"
# A scratch folder holds what is being written, what that replaces, and its writer's lock.
_NEW, _OLD, _LOCK = "new", "old", "nadi.lock"


@contextmanager
def atomic_path(target: Path, *, replace_folder: bool = False) -> Iterator[Path]:
    """Yield a path to write a file or a folder at, and move it to `target` on success.

    The draft keeps the target's name, for writers that go by the suffix, and lies on the same
    disk, so that the move is a rename. A file or an empty folder at `target` is replaced; a folder
    that holds anything only if `replace_folder`.
    """
    with _naming_a_full_disk(target), scratch_folder(target.parent) as scratch:
        draft = scratch / target.name
        yield draft
        if draft.is_dir() and target.is_dir():
            if replace_folder:
                target.rename(scratch.with_name(_OLD) / target.name)
            else:
                target.rmdir()
        draft.replace(target)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder that goes at the end, or after a kill with the next write in `parent`."""
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned_drafts(parent)
    scratch = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with FileLock(scratch / _LOCK):
            (scratch / _OLD).mkdir()
            (scratch / _NEW).mkdir()
            yield scratch / _NEW
    finally:
        _clear(scratch)


def clear_abandoned_drafts(folder: Path) -> None:
    """Delete what killed writers left in `folder`, and put back what they had moved aside."""
    for scratch in folder.glob(f"{_PREFIX}*"):
        # A living writer holds its lock, which makes this a TimeoutError.
        with suppress(OSError):
            if {_NEW, _OLD, _LOCK} == {path.name for path in scratch.iterdir()}:
                with FileLock(scratch / _LOCK, timeout=0):
                    _clear(scratch)


def _clear(scratch: Path) -> None:
    for old in scratch.glob(f"{_OLD}/*"):
        if (scratch / _NEW / old.name).exists():
            # The writer was stopped between its two renames.
            old.rename(scratch.parent / old.name)
    shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _naming_a_full_disk(target: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Safetensors and shutil keep only the words of the system's error.
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(code) in str(error):
                advice = "so it was not written; free some space, or choose another disk"
                raise OSError(code, f"{os.strerror(code)}, {advice}", str(target)) from error
        raise
