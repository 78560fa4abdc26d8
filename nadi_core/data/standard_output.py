"""Standard output that never loses bytes in silence."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


@contextmanager
def checked_standard_output() -> Iterator[None]:
    """Within this, whatever is printed is written whole, or raises an `OSError`.

    Under PYTHONUNBUFFERED, Python would drop the bytes that a full disk does not take.
    """
    stream = sys.__stdout__
    if stream is None or stream is not sys.stdout:
        yield
        return
    stream.flush()
    try:
        with open(stream.fileno(), "w", 1, "utf-8", closefd=False) as whole, redirect_stdout(whole):
            yield
    except OSError as error:
        # This is how Windows reports a pipe that its reader has closed.
        if os.name == "nt" and error.errno == errno.EINVAL and error.filename is None:
            raise BrokenPipeError from error
        raise
