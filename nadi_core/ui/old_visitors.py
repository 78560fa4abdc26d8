"""What belongs to one open page: its uploads, exports and objects, all deleted when it closes."""

import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from threading import Lock
from typing import Any
from urllib.parse import quote

import gradio as gr

from nadi_core.errors import InputError

IDLE_SECONDS = 3 * 60 * 60
UNCLAIMED_SECONDS = 10 * 60
MAX_STORED_BYTES = 2_000_000_000
_FOLDER = "visitors"


@dataclass
class Visitor:
    uploads: Path
    # Anything that a tab keeps for this page alone, under a key of the tab's choosing.
    kept: dict[str, Any] = field(default_factory=dict)
    last_seen: float = field(default_factory=time.monotonic)
    _folders: dict[str, Path] = field(default_factory=dict)

    def folder(self, purpose: str) -> Path:
        """An empty folder with a name nobody can guess. The last one for `purpose` is deleted."""
        if purpose in self._folders:
            shutil.rmtree(self._folders[purpose], ignore_errors=True)
        self._folders[purpose] = Path(tempfile.mkdtemp(token_hex(16), dir=self.uploads / _FOLDER))
        return self._folders[purpose]

    def receive(self, event: gr.EventData, purpose: str) -> Path:
        """Take the file of a dropzone's `upload` event, in place of the last for `purpose`."""
        # The page names the path, so it counts only if it is where Gradio puts a new upload.
        source = Path(str(event.file)).resolve()
        if source.parent.parent != self.uploads or not source.is_file():
            raise InputError("That upload is no longer here. Choose the file again.")
        return source.replace(self.folder(purpose) / source.name)

    def leave(self) -> None:
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)


def address(path: Path) -> str:
    """The link to a file in a visitor's folder."""
    return f"gradio_api/file={quote(path.as_posix())}"


class Visitors:
    """Every open page's `Visitor`. `uploads` is the folder that Gradio receives files in."""

    def __init__(self, uploads: Path) -> None:
        self.uploads = uploads.resolve()
        (self.uploads / _FOLDER).mkdir(exist_ok=True)
        self._by_session: dict[str | None, Visitor] = {}
        self._lock = Lock()

    def of(self, request: gr.Request) -> Visitor:
        with self._lock:
            visitor = self._by_session.setdefault(request.session_hash, Visitor(self.uploads))
        visitor.last_seen = time.monotonic()
        return visitor

    def leave(self, request: gr.Request) -> None:
        self._remove(request.session_hash)

    def holds(self, path: Path) -> bool:
        """Whether `path` is in some visitor's folder."""
        return path.resolve().is_relative_to(self.uploads / _FOLDER)

    def has_room_for(self, size: int) -> bool:
        for path in self.uploads.rglob("*"):
            with suppress(FileNotFoundError):
                size += path.stat().st_size
        return size <= MAX_STORED_BYTES

    def sweep(self) -> None:
        """Delete what was left by pages that never said goodbye, and uploads that nobody took."""
        for session, visitor in list(self._by_session.items()):
            if time.monotonic() - visitor.last_seen > IDLE_SECONDS:
                self._remove(session)
        for path in self.uploads.iterdir():
            with suppress(FileNotFoundError):
                if path.name != _FOLDER and time.time() - path.stat().st_mtime > UNCLAIMED_SECONDS:
                    # An upload that was broken off is a bare file.
                    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()

    def _remove(self, session: str | None) -> None:
        with self._lock:
            visitor = self._by_session.pop(session, None)
        if visitor is not None:
            visitor.leave()
