"""Files and folders that appear whole or not at all, and scratch folders that clear themselves."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import IO

from filelock import FileLock

from nadi_core.errors import InputError
from nadi_core.support.outputs import writable_path

_PREFIX = ".draft-"
# A scratch folder holds what is being written, what that replaces, and its writer's lock.
_NEW, _OLD, _LOCK = "new", "old", "nadi.lock"
# On Windows, what is made in a private folder stays closed to others after it is moved out.
_SCRATCH_MODE = 0o777 if os.name == "nt" else 0o700
_OPEN_FILES = "/proc/self/fd"
_HAS_NAMELESS_FILES = hasattr(os, "O_TMPFILE") and Path(_OPEN_FILES).is_dir()


@contextmanager
def atomic_path(
    target: Path, *, replace_folder: bool = False, guarded: bool = True
) -> Iterator[Path]:
    """Yield a path to write a file or a folder at, and move it to `target` on success.

    The draft keeps the target's name, for writers that go by the suffix, and lies on the same
    disk, so that the move is a rename. A file or an empty folder at `target` is replaced; a folder
    that holds anything only if `replace_folder`. A stored corpus, the verdicts and a model's files
    are refused, unless the code that stores them passes `guarded=False`.
    """
    if guarded:
        writable_path(target)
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
def atomic_file(target: Path) -> Iterator[IO[bytes]]:
    """Yield a file to write, which becomes `target` on success. It is quicker than `atomic_path`.

    A link is followed, and a file that is replaced keeps its permissions.
    """
    real = writable_path(target)
    if (replaces := real.exists()) and not real.is_file():
        raise InputError(f"{target} is not a file; name a file to write.")
    with _naming_a_full_disk(real), _draft_of(real) as file:
        if replaces and sys.platform != "win32":
            os.fchmod(file.fileno(), real.stat().st_mode)
        yield file


@contextmanager
def _draft_of(target: Path) -> Iterator[IO[bytes]]:
    """Where the system allows it, a draft has no name until it is whole, so a kill leaves nothing.

    Elsewhere it lies in a scratch folder, under a name with no suffix.
    """
    if not (folder := target.parent).is_dir():
        folder.mkdir(parents=True, exist_ok=True)
    if (nameless := _open_nameless(folder)) is not None:
        with nameless:
            yield nameless
            _give_name(nameless, target)
    else:
        with scratch_folder(folder) as scratch:
            with (scratch / "draft").open("wb") as file:
                yield file
            (scratch / "draft").replace(target)


def _open_nameless(folder: Path) -> IO[bytes] | None:
    if _HAS_NAMELESS_FILES:
        # Not every file system has such files.
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _give_name(file: IO[bytes], target: Path) -> None:
    file.flush()
    # Passing a descriptor makes Python call `linkat`, which follows the link in /proc.
    link_as = partial(os.link, f"{_OPEN_FILES}/{file.fileno()}", src_dir_fd=file.fileno())
    try:
        link_as(target)
    except FileExistsError:
        # A link cannot replace a file, so it gets another name first.
        link_as(whole := target.with_name(f".whole-{token_hex(6)}"))
        try:
            whole.replace(target)
        finally:
            whole.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield a hidden folder in `parent`, or else in the system's temporary folder.

    It is deleted at the end or, if this process is killed, when the next one is made beside it.
    """
    parent = parent or Path(tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned_drafts(parent)
    scratch = parent / f"{_PREFIX}{token_hex(4)}"
    scratch.mkdir(_SCRATCH_MODE)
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
            if _is_ours(scratch):
                with FileLock(scratch / _LOCK, timeout=0):
                    _clear(scratch)
                # Windows cannot delete the lock while it is held.
                shutil.rmtree(scratch, ignore_errors=True)


def _is_ours(scratch: Path) -> bool:
    """Every account can write to the temporary folder, so its name alone proves nothing."""
    if hasattr(os, "getuid") and scratch.lstat().st_uid != os.getuid():
        return False
    return {_NEW, _OLD, _LOCK} == {path.name for path in scratch.iterdir()}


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
