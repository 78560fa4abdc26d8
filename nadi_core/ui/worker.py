"""Work on an upload in a process of its own, so that it takes neither the GIL nor the memory."""

import os
import signal
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.errors import InputError, NadiError

T = TypeVar("T")
Report = Callable[[int, float | None], None]

_SILENCE_SECONDS = 0.5


@dataclass(frozen=True)
class Step:
    """The rows done, and their share of the file where that is known."""

    rows: int = 0
    share: float | None = None


def apart(work: Callable[[Report], T]) -> Generator[Step | T, None, None]:
    """The steps that `work` reports, and last its result. Closing the iterator stops the work."""
    spawn = get_context("spawn")
    reader, writer = spawn.Pipe(duplex=False)
    child = spawn.Process(target=_work, args=(writer, work), daemon=True)
    child.start()
    writer.close()
    news: Step | T | NadiError = Step()
    try:
        while isinstance(news, Step):
            # Old news is repeated, since the caller can stop only between two yields.
            if reader.poll(_SILENCE_SECONDS):
                news = reader.recv()
            if isinstance(news, NadiError):
                raise news
            yield news
    except EOFError:
        raise NadiError("The file could not be processed: the worker stopped.") from None
    finally:
        child.kill()
        child.join()
        reader.close()


def _work(news: Connection, work: Callable[[Report], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        news.send(work(lambda rows, share: news.send(Step(rows, share))))
    except NadiError as error:
        # A subclass may carry a whole file, and need not be picklable.
        news.send((InputError if isinstance(error, InputError) else NadiError)(str(error)))


def read_apart(path: Path, sample: int | None = None, **options: Any) -> tuple[Corpus, int]:
    """`read_corpus`, cut to a random `sample` of rows, and how many rows the file has."""
    steps = apart(partial(_read, path, sample, options))
    (result,) = (news for news in steps if not isinstance(news, Step))
    return result


def _read(path: Path, sample: int | None, options: dict[str, Any], _: Report) -> tuple[Corpus, int]:
    corpus = read_corpus(path, **options)
    return corpus.sample(sample) if sample else corpus, len(corpus)
