"""Making one call in a process of its own, within a cap on memory and on time."""

import inspect
import io
import os
import pickle
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import c_double
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Lock
from types import FunctionType
from typing import IO, Any

import psutil

from nadi_core.errors import AppError, NadiError
from nadi_core.support.processes import SPAWN, follow_parent

_WATCH_SECONDS = 0.05
# A worker gets about a tenth of a core that the server wants too.
_NICENESS = 10
# The fork server listens on a socket in the temporary folder, and a socket's path must be short.
_LONGEST_TEMPORARY_PATH = 70
_STARTING = Lock()


@dataclass(frozen=True)
class JobLimits:
    """The most memory that a worker may hold, and the longest that it may run."""

    bytes: int
    seconds: float

    @classmethod
    def for_visitors(cls) -> "JobLimits":
        """Call this once the model is loaded: a worker loads it too, however large it is."""
        return cls(psutil.Process().memory_info().rss + 1_500_000_000, 5 * 60)

    @classmethod
    def for_owner(cls) -> "JobLimits":
        half_the_machine = psutil.virtual_memory().total // 2
        return cls(max(half_the_machine, cls.for_visitors().bytes), 2 * 60 * 60)


@cache
def _process_context() -> Any:
    """Return the context that starts workers.

    On Linux, workers are forked from a process that has done the work of `preloading`, in which no
    library has started its threads. Elsewhere each is a new interpreter.
    """
    if sys.platform != "linux" or len(tempfile.gettempdir().encode()) > _LONGEST_TEMPORARY_PATH:
        return SPAWN
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(["nadi_core.ui.server.preloading"])
    # It would otherwise import from the current folder, and not from where this process does.
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    with _environment(PYTHONPATH=search_path, PYTHONSAFEPATH="1"):
        forkserver.ensure_running()
    return get_context("forkserver")


@contextmanager
def _environment(**settings: str) -> Iterator[None]:
    earlier = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(earlier)


def run_in_worker(
    call: bytes, path: Path, limits: JobLimits, stopped: Event, report: Callable[[float], object]
) -> None:
    """Run `write_outcome` in a new process, and `report` the share that is done as it goes.

    The process is killed if `stopped` is set. If it dies or passes a limit, this raises `AppError`.
    """
    with _STARTING:
        context = _process_context()
    share = context.RawValue(c_double)
    child = context.Process(target=_work, args=(call, path, share, dict(os.environ)), daemon=True)
    child.start()
    deadline = time.monotonic() + limits.seconds
    try:
        while child.exitcode is None and not stopped.is_set():
            if _resident_bytes(child.pid) > limits.bytes:
                raise AppError("job_too_large")
            if time.monotonic() > deadline:
                raise AppError("job_too_long")
            child.join(_WATCH_SECONDS)
            report(share.value)
    finally:
        child.kill()
        child.join()
    if child.exitcode:
        raise AppError("crashed")


def _resident_bytes(pid: int | None) -> int:
    with suppress(psutil.Error):
        return int(psutil.Process(pid).memory_info().rss)
    return 0


def _work(call: bytes, path: Path, share: c_double, environment: dict[str, str]) -> None:
    follow_parent()
    os.environ.update(environment)
    tempfile.tempdir = str(path.parent)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    write_outcome(call, path, lambda done: setattr(share, "value", done))
    # The page would otherwise wait for Python to take its libraries apart.
    os._exit(0)


def pickle_call(work: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    """Pickle a call for a worker, while other threads may be using its arguments."""
    _CallWriter(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump((work, arguments))
    return file.getvalue()


def write_outcome(call: bytes, path: Path, report: Callable[[float], object]) -> None:
    """Make a pickled call, and pickle its result or its `NadiError` to `path`."""
    work, arguments = pickle.loads(call)
    takes_progress = "progress" in inspect.signature(work).parameters
    options = {"progress": lambda done, _stage: report(done)} if takes_progress else {}
    try:
        outcome = work(*arguments, **options)
    except NadiError as error:
        outcome = error
    except MemoryError:
        outcome = AppError("job_too_large")
    with path.open("wb") as file:
        _OutcomeWriter(file, arguments).dump(outcome)


def read_outcome(path: Path, arguments: tuple[Any, ...]) -> object:
    """Read what `write_outcome` wrote for a call with these arguments."""
    with path.open("rb") as file:
        return _OutcomeReader(file, arguments).load()


class _CallWriter(pickle.Pickler):
    """Walks a copy of each object's attributes, to which no thread can add a cached property."""

    def reducer_override(self, part: Any) -> Any:
        kind: Any = type(part)
        if isinstance(part, type | FunctionType) or kind.__reduce__ is not object.__reduce__:
            return NotImplemented
        if not hasattr(part, "__dict__"):
            return NotImplemented
        recipe = part.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        if isinstance(recipe, str):
            return recipe
        return tuple(dict(each) if each is vars(part) else each for each in recipe)


class _OutcomeWriter(pickle.Pickler):
    """Writes an argument within a result as its position among the arguments.

    The server then gets its own corpus or model back, and not a second copy.
    """

    def __init__(self, file: IO[bytes], arguments: tuple[Any, ...]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._positions = {id(argument): position for position, argument in enumerate(arguments)}

    def persistent_id(self, part: object) -> int | None:
        return self._positions.get(id(part))


class _OutcomeReader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], arguments: tuple[Any, ...]) -> None:
        super().__init__(file)
        self._arguments = arguments

    def persistent_load(self, position: int) -> object:
        return self._arguments[position]
