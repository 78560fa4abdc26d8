"""The labels that the app's owner gives to a set's random sample. The files hold no text."""

import json
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from nadi_core.data.messages import Message
from nadi_core.errors import InputError, require_known_format
from nadi_core.shares.sample import Labels
from nadi_core.support.atomic import atomic_file

FORMAT_VERSION = 1
_FOLDER = "samples"


@dataclass(frozen=True)
class SampleLabelStore:
    """One set's labels in the workspace at `home`. `key` is a digest of the set's texts."""

    home: Path
    key: str

    @property
    def path(self) -> Path:
        return self.home / _FOLDER / f"{self.key}.json"

    def labels(self) -> dict[int, str]:
        """Return the label codes, by the position of their rows in the set."""
        if not self.path.exists():
            return {}
        try:
            stored = json.loads(self.path.read_bytes())
            require_known_format(stored["format"], FORMAT_VERSION, self.path)
            return {int(position): code for position, code in stored["labels"].items()}
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(Message("sample_store_damaged", file=str(self.path))) from error

    def update(self, changes: Labels) -> None:
        """Store these labels, where "" takes one back. They are on disk when this returns."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # Two pages may label one set at once.
        with FileLock(self.path.with_name(".lock")):
            labels = {at: code for at, code in {**self.labels(), **changes}.items() if code}
            with atomic_file(self.path) as file:
                file.write(json.dumps({"format": FORMAT_VERSION, "labels": labels}).encode())
