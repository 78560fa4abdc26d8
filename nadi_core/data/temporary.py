"""Temporary files that have no name, so that nothing outlives even a killed process."""

import tempfile
from contextlib import suppress
from typing import IO, Any, cast

from nadi_core.data.messages import FileError

_KEPT_IN_MEMORY = 4_000_000


class _TemporaryFile(tempfile.SpooledTemporaryFile[bytes]):
    def write(self, data: Any) -> int:
        try:
            written = super().write(data)
            self.flush()
        except OSError as error:
            raise FileError("temporary_folder_full", folder=tempfile.gettempdir()) from error
        return written

    def __exit__(self, *_: object) -> None:
        # After a failed write, closing tries the same bytes again.
        with suppress(OSError):
            self.close()


def temporary_file() -> IO[bytes]:
    """Return a file to use in `with`. A write that fails names the folder that is full."""
    return cast(IO[bytes], _TemporaryFile(_KEPT_IN_MEMORY))
