"""What belongs to one open page: its uploads and exports, all deleted when it closes."""

import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from secrets import token_hex
from threading import Lock
from typing import Any
from urllib.parse import quote

from nadi_core.data.columns import Columns
from nadi_core.errors import AppError
from nadi_core.ui.server.jobs import Jobs

IDLE_SECONDS = 3 * 60 * 60
# An open page calls once a minute. One that has lost its connection has this long to come back.
GRACE_SECONDS = 10 * 60
MAX_STORED_BYTES = 2_000_000_000
MAX_UPLOADS = 12
# Stands for a visitor's own set in an address. No corpus of a workspace can have this name.
UPLOADED = "_upload"
_FOLDER = "visitors"


@dataclass(frozen=True, eq=False)
class Upload:
    """A visitor's file, and how they chose to have it read. Another choice makes a new `Upload`."""

    path: Path
    # A column for "text", "id", "label" or "prediction", the "sheet", or a setting of a tab's.
    choices: Mapping[str, str] = field(default_factory=dict)
    # Names the file in links and events.
    key: str = field(default_factory=lambda: token_hex(4))

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def columns(self) -> Columns:
        chosen = self.choices.get
        return Columns(
            text=chosen("text"), id=chosen("id"), label=chosen("label"), sheet=chosen("sheet")
        )


class Visitor:
    """`uploads` has a file for each slot, and `kept` any small thing under a key of a tab's."""

    def __init__(self, root: Path, jobs: Jobs) -> None:
        self.uploads: dict[str, Upload] = {}
        self.kept: dict[str, Any] = {}
        # When the page last called, and when someone last used it.
        self.heard = self.used = time.monotonic()
        self._root, self._jobs = root, jobs
        self._folders: dict[str, Path] = {}

    @property
    def has_files(self) -> bool:
        return bool(self._folders)

    def folder(self, purpose: str) -> Path:
        """An empty folder with a name nobody can guess. The last one for `purpose` is deleted."""
        self._delete(purpose)
        self._folders[purpose] = Path(tempfile.mkdtemp(token_hex(16), dir=self._root / _FOLDER))
        return self._folders[purpose]

    def receive(self, slot: str, file: str) -> None:
        """Take a file that the page has just sent, in place of the last one in `slot`."""
        # The page names the path, so it counts only if it is where Gradio puts a new upload.
        source = Path(file.replace("\0", "")).resolve()
        if source.parent.parent != self._root or not source.is_file():
            raise AppError("upload_gone")
        self.discard(slot)
        if len(self.uploads) >= MAX_UPLOADS:
            source.unlink()
            raise AppError("too_many_files")
        self.uploads[slot] = Upload(source.replace(self.folder(f"upload {slot}") / source.name))

    def choose(self, slot: str, choices: Mapping[str, str]) -> None:
        """Have an upload read afresh with these choices, where "" withdraws one."""
        if (old := self.uploads.get(slot)) is None:
            raise AppError("upload_gone")
        merged = {**old.choices, **choices}
        self.uploads[slot] = replace(old, choices={k: v for k, v in merged.items() if v})
        self._jobs.forget(lambda job: job.upload is old)

    def discard(self, slot: str) -> None:
        """Delete an upload, with all that was worked out from it."""
        if (old := self.uploads.pop(slot, None)) is not None:
            self._jobs.forget(lambda job: job.upload is old)
            self._delete(f"upload {slot}")

    def leave(self) -> None:
        for slot in list(self.uploads):
            self.discard(slot)
        for purpose in list(self._folders):
            self._delete(purpose)

    def _delete(self, purpose: str) -> None:
        if folder := self._folders.pop(purpose, None):
            shutil.rmtree(folder, ignore_errors=True)


def file_link(path: Path) -> str:
    """The link to a file in a visitor's folder."""
    return f"gradio_api/file={quote(path.as_posix())}"


class Visitors:
    """Every open page's `Visitor`, by the page's secret. Gradio receives files in `root`."""

    def __init__(self, root: Path, jobs: Jobs, grace: float = GRACE_SECONDS) -> None:
        self.root = root.resolve()
        (self.root / _FOLDER).mkdir(exist_ok=True)
        self._jobs, self._grace = jobs, grace
        self._by_secret: dict[str, Visitor] = {}
        self._lock = Lock()

    def __contains__(self, secret: str) -> bool:
        return secret in self._by_secret

    def of(self, secret: str, *, idle: bool = False) -> Visitor:
        """`idle` says that the page calls only to show that it is still open."""
        with self._lock:
            visitor = self._by_secret.setdefault(secret, Visitor(self.root, self._jobs))
        visitor.heard = time.monotonic()
        if not idle:
            visitor.used = visitor.heard
        return visitor

    def leave(self, secret: str) -> None:
        with self._lock:
            visitor = self._by_secret.pop(secret, None)
        if visitor is not None:
            visitor.leave()

    def holds(self, path: Path) -> bool:
        """Whether `path` is in some visitor's folder."""
        return path.resolve().is_relative_to(self.root / _FOLDER)

    def has_room_for(self, size: int) -> bool:
        for path in self.root.rglob("*"):
            with suppress(FileNotFoundError):
                size += path.stat().st_size
        return size <= MAX_STORED_BYTES

    def sweep(self) -> None:
        """Delete what was left by pages that never said goodbye, and uploads that nobody took."""
        now = time.monotonic()
        for secret, visitor in list(self._by_secret.items()):
            if now - visitor.heard > self._grace or now - visitor.used > IDLE_SECONDS:
                self.leave(secret)
        for path in self.root.iterdir():
            with suppress(FileNotFoundError):
                if path.name != _FOLDER and time.time() - path.stat().st_mtime > GRACE_SECONDS:
                    # An upload that was broken off is a bare file.
                    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
