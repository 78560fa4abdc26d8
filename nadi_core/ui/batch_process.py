"""A file classified in a process of its own, so that it takes neither the GIL nor the memory."""

import os
import signal
from collections.abc import Generator
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path

from nadi_core.batch import Options, Summary, predict_file
from nadi_core.errors import NadiError
from nadi_core.model.model import Model

# The rows done, and their share of the file where that is known.
Step = tuple[int, float | None]

_SILENCE_SECONDS = 0.5


def predict_apart(
    model: Model, source: Path, target: Path, options: Options
) -> Generator[Step | Summary, None, None]:
    """`predict_file`'s progress, and last its summary. Closing the iterator stops the work."""
    spawn = get_context("spawn")
    reader, writer = spawn.Pipe(duplex=False)
    child = spawn.Process(target=_work, args=(writer, model, source, target, options), daemon=True)
    child.start()
    writer.close()
    news: Step | Summary | NadiError = (0, None)
    try:
        while not isinstance(news, Summary):
            # Old news is repeated, since the caller can stop only between two yields.
            if reader.poll(_SILENCE_SECONDS):
                news = reader.recv()
            if isinstance(news, NadiError):
                raise news
            yield news
    except EOFError:
        raise NadiError(f"{source.name} could not be classified: the worker stopped.") from None
    finally:
        child.kill()
        child.join()
        reader.close()


def _work(news: Connection, model: Model, source: Path, target: Path, options: Options) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        news.send(predict_file(model, source, target, options, lambda *step: news.send(step)))
    except NadiError as error:
        news.send(NadiError(str(error)))
