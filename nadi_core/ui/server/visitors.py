"""What belongs to one page: its typed text, uploads and exports. They outlast a reload."""

import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from secrets import token_hex
from threading import Lock, RLock
from typing import Any
from urllib.parse import quote

from nadi_core.data.columns import Columns
from nadi_core.errors import AppError, NadiError
from nadi_core.ui.server.jobs import Jobs

IDLE_SECONDS = 3 * 60 * 60
# An open page calls once a minute. One that has lost its connection has this long to come back.
GRACE_SECONDS = 10 * 60
# A page that is being reloaded cannot be told from one that is closed, except by waiting.
CLOSED_SECONDS = 2 * 60
MAX_PAGES = 1_000
MAX_STORED_BYTES = 2_000_000_000
MAX_UPLOADS = 32
MAX_TYPED_CHARACTERS = 64_000
# Stands for a visitor's own set in an address. No corpus of a workspace can have this name.
UPLOADED = "_upload"
_FOLDER = "visitors"
# This job shows the first rows of almost any file, so its success says nothing about the file.
_PREVIEW_JOB = "job_preview"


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


@dataclass
class Replacement:
    """A file that was dropped in place of another, and has not yet been read with success.

    Until then the tab has two states, from before and after the drop. One is on view, and this
    holds the other, so that a refused file costs nothing.
    """

    slot: str
    name: str
    other_uploads: dict[str, Upload]
    other_address: dict[str, str]
    # Why the new file was refused. While this is set, the earlier state is on view.
    refusal: NadiError | None = None
    # Whether the visitor has asked to see the refused file again, to choose its columns.
    mending: bool = False


class Visitor:
    """One page's state on the server. Its threads may share it."""

    def __init__(self, root: Path, jobs: Jobs) -> None:
        # The file in each slot.
        self.uploads: dict[str, Upload] = {}
        # Anything small that a tab wants to find again, under a key of its choice.
        self.kept: dict[str, Any] = {}
        # The page's `data-typed` fields, which it asks for after a reload.
        self.typed: dict[str, str] = {}
        # By tab.
        self.replacements: dict[str, Replacement] = {}
        # When the page last called, and when someone last used it.
        self.heard = self.used = time.monotonic()
        self.closed = False
        self._root, self._jobs = root, jobs
        self._folders: dict[str, Path] = {}
        self._tab_of_slot: dict[str, str] = {}
        self._held: set[Upload] = set()
        self._numbers = count(1)
        self._lock = RLock()

    @property
    def has_files(self) -> bool:
        """Whether the page would lose something that it cannot send again."""
        return bool(self._folders) or any(map(bool, [*self.kept.values()]))

    def keep_typed(self, typed: Mapping[str, str]) -> None:
        if sum(len(name) + len(text) for name, text in typed.items()) <= MAX_TYPED_CHARACTERS:
            self.typed = dict(typed)

    def folder(self, purpose: str) -> Path:
        """Return a new, empty folder of this page's. The last one for `purpose` is deleted."""
        self._delete(purpose)
        self._folders[purpose] = Path(tempfile.mkdtemp(dir=self._root / _FOLDER))
        return self._folders[purpose]

    def owns(self, path: Path) -> bool:
        """Whether `path` lies in one of this page's folders."""
        return not set(path.resolve().parents).isdisjoint([*self._folders.values()])

    def receive(
        self, slot: str, file: str, tab: str = "", address: Mapping[str, str] | None = None
    ) -> None:
        """Put a file that the page has just sent in `slot`.

        If that displaces a usable file, a `Replacement` keeps the uploads and `address` of `tab`.
        """
        # The page names the path, so it counts only if it is where Gradio puts a new upload.
        source = Path(file.replace("\0", "")).resolve()
        if source.parent.parent != self._root or not source.is_file():
            raise AppError("upload_gone")
        with self._lock:
            if slot not in self.uploads and len(self.uploads) >= MAX_UPLOADS:
                source.unlink()
                raise AppError("too_many_files")
            self._drop_refused(tab)
            earlier, key = self.uploads.get(slot), token_hex(4)
            if (pending := self.replacements.get(tab)) and pending.slot == slot:
                pending.name, pending.mending = source.name, False
            elif earlier and not self._outcome_of_reading(earlier)[1]:
                state = self._uploads_of(tab), dict(address or {})
                self.replacements[tab] = Replacement(slot, source.name, *state)
            path = source.replace(self.folder(f"upload {key}") / source.name)
            self.uploads[slot], self._tab_of_slot[slot] = Upload(path, key=key), tab
            self._release_unused()

    def new_slot(self, field: str) -> str:
        """Return an unused slot, for a field that takes several files."""
        return f"{field}.{next(self._numbers)}"

    def split(self, slot: str, choices: Sequence[Mapping[str, str]]) -> None:
        """Replace an upload by one for each set of `choices`, such as one for each sheet."""
        with self._lock:
            if (whole := self.uploads.get(slot)) is None:
                raise AppError("upload_gone")
            if len(self.uploads) - 1 + len(choices) > MAX_UPLOADS:
                raise AppError("too_many_files")
            for chosen in choices:
                key, part = token_hex(4), self.new_slot(slot.partition(".")[0])
                path = self.folder(f"upload {key}") / whole.name
                path.hardlink_to(whole.path)
                self.uploads[part] = Upload(path, dict(chosen), key)
                self._tab_of_slot[part] = self._tab_of_slot[slot]
            self.discard(slot)

    def choose(self, slot: str, choices: Mapping[str, str]) -> None:
        """Have an upload read afresh with these choices. An empty value withdraws a choice."""
        with self._lock:
            if (old := self.uploads.get(slot)) is None:
                raise AppError("upload_gone")
            merged = {**old.choices, **choices}
            self.uploads[slot] = replace(old, choices={k: v for k, v in merged.items() if v})
            self._release_unused()

    def discard(self, slot: str) -> None:
        """Delete an upload, with all that was worked out from it."""
        with self._lock:
            if self.uploads.pop(slot, None) is not None:
                self._drop_refused(self._tab_of_slot.get(slot, ""))
                self._release_unused()

    def review_replacement(self, tab: str, address: Mapping[str, str]) -> dict[str, str] | None:
        """Forget the earlier files if the new one has been read, or go back to them if it failed.

        Returns:
            The address to go back to, or None if what is on view stays.
        """
        with self._lock:
            pending = self.replacements.get(tab)
            if pending is None or pending.refusal:
                return None
            if pending.slot not in self.uploads:
                return self.abandon_replacement(tab, address)
            was_read, refusal = self._outcome_of_reading(self.uploads[pending.slot])
            if was_read:
                del self.replacements[tab]
                self._release_unused()
            elif refusal and not pending.mending:
                pending.refusal = refusal
                return self._swap(tab, address)
            return None

    def mend_replacement(self, tab: str, address: Mapping[str, str]) -> dict[str, str] | None:
        """Put the refused file on view again, and return its address."""
        with self._lock:
            if (pending := self.replacements.get(tab)) is None or not pending.refusal:
                return None
            pending.refusal, pending.mending = None, True
            return self._swap(tab, address)

    def abandon_replacement(self, tab: str, address: Mapping[str, str]) -> dict[str, str] | None:
        """Delete the new file. If it was on view, return the address of the earlier state."""
        with self._lock:
            if (pending := self.replacements.get(tab)) is None:
                return None
            earlier = None if pending.refusal else self._swap(tab, address)
            del self.replacements[tab]
            self._release_unused()
            return earlier

    def leave(self) -> None:
        """Delete all of this page's files and results."""
        with self._lock:
            for state in (self.uploads, self.replacements, self.kept, self.typed):
                state.clear()
            self._release_unused()
            for purpose in list(self._folders):
                self._delete(purpose)

    def _outcome_of_reading(self, upload: Upload) -> tuple[bool, NadiError | None]:
        """Return whether a job has read the upload with success and, if none has, a refusal."""
        jobs = self._jobs.about(upload)
        ended = [job for job in jobs if job.done.is_set() and job.title != _PREVIEW_JOB]
        if any(job.error is None for job in ended):
            return True, None
        return False, next((job.error for job in ended if not job.was_stopped), None)

    def _uploads_of(self, tab: str) -> dict[str, Upload]:
        return {s: file for s, file in self.uploads.items() if self._tab_of_slot.get(s) == tab}

    def _swap(self, tab: str, address: Mapping[str, str]) -> dict[str, str]:
        pending, shown = self.replacements[tab], self._uploads_of(tab)
        elsewhere = {slot: file for slot, file in self.uploads.items() if slot not in shown}
        self.uploads, pending.other_uploads = elsewhere | pending.other_uploads, shown
        self._tab_of_slot |= dict.fromkeys(self.uploads.keys() - elsewhere.keys(), tab)
        other_address, pending.other_address = pending.other_address, dict(address)
        return other_address

    def _drop_refused(self, tab: str) -> None:
        """Delete any refused file that was waiting to be mended, since the visitor has moved on."""
        if tab in self.replacements and self.replacements[tab].refusal:
            del self.replacements[tab]

    def _release_unused(self) -> None:
        """Delete the files and results of the uploads that no state of the page holds."""
        states = [self.uploads, *(each.other_uploads for each in self.replacements.values())]
        held = {upload for uploads in states for upload in uploads.values()}
        unused, self._held = self._held - held, held
        self._tab_of_slot = {s: tab for s, tab in self._tab_of_slot.items() if s in self.uploads}
        self._jobs.forget(lambda job: job.upload in unused)
        for key in {upload.key for upload in unused} - {upload.key for upload in held}:
            self._delete(f"upload {key}")

    def _delete(self, purpose: str) -> None:
        if folder := self._folders.pop(purpose, None):
            shutil.rmtree(folder, ignore_errors=True)


def file_link(path: Path) -> str:
    """Return the link to a file in a visitor's folder. Only that visitor's page can fetch it."""
    return f"gradio_api/file={quote(path.as_posix())}"


class Visitors:
    """Every page's `Visitor`, by the page's secret. Gradio receives files in `root`."""

    def __init__(self, root: Path, jobs: Jobs, grace: float = GRACE_SECONDS) -> None:
        self.root = root.resolve()
        (self.root / _FOLDER).mkdir(exist_ok=True)
        self._jobs, self._grace = jobs, grace
        self._by_secret: dict[str, Visitor] = {}
        self._lock = Lock()

    def find(self, secret: str) -> Visitor | None:
        return self._by_secret.get(secret)

    def of(self, secret: str, *, idle: bool = False) -> Visitor:
        """Return the state of a page that has just called, which is new at its first call.

        `idle` says that the page calls only to show that it is still open.
        """
        with self._lock:
            if secret not in self._by_secret:
                self._make_room()
                self._by_secret[secret] = Visitor(self.root, self._jobs)
            visitor = self._by_secret[secret]
        visitor.heard, visitor.closed = time.monotonic(), False
        if not idle:
            visitor.used = visitor.heard
        return visitor

    def close(self, secret: str, typed: Mapping[str, str]) -> None:
        """Note that a page has gone. Its state waits a little, in case that was a reload."""
        if visitor := self.find(secret):
            visitor.keep_typed({**visitor.typed, **typed})
            visitor.heard, visitor.closed = time.monotonic(), True

    def leave(self, secret: str) -> None:
        """Delete a page's state now."""
        with self._lock:
            visitor = self._by_secret.pop(secret, None)
        if visitor is not None:
            visitor.leave()

    def _make_room(self) -> None:
        """Forget the page with least to lose. One that only types sends its text with each call."""
        if len(self._by_secret) >= MAX_PAGES:
            pages = self._by_secret
            pages.pop(min(pages, key=lambda s: (pages[s].has_files, pages[s].used))).leave()

    def has_room_for(self, size: int) -> bool:
        """Whether `size` more bytes fit beside all the files that pages hold."""
        for path in self.root.rglob("*"):
            with suppress(FileNotFoundError):
                size += path.stat().st_size
        return size <= MAX_STORED_BYTES

    def sweep(self) -> None:
        """Delete the state of pages that have gone, and uploads that no page claimed."""
        now = time.monotonic()
        for secret, visitor in list(self._by_secret.items()):
            patience = CLOSED_SECONDS if visitor.closed else self._grace
            if now - visitor.heard > patience or now - visitor.used > IDLE_SECONDS:
                self.leave(secret)
        for path in self.root.iterdir():
            with suppress(FileNotFoundError):
                if path.name != _FOLDER and time.time() - path.stat().st_mtime > GRACE_SECONDS:
                    # An upload that was broken off is a bare file.
                    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
