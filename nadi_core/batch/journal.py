"""The record that lets a second run over a folder skip the shards that are finished.

The journal is a hidden file in the output folder, with one JSON object a line, and it is only ever
appended to. Before anything is written, a run adds a line that lists the outputs that it means to
write. It adds another for each output that is in place, at once for a large file and in groups for
small ones. A line that a kill lost or cut short only means that its shard is done again.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from nadi_core.batch.shards import JOURNAL_NAME
from nadi_core.batch.summary import Summary
from nadi_core.errors import require_known_format

FORMAT_VERSION = 1


class Journal:
    """What earlier runs did in an output folder. An output goes by its path inside that folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The outputs that a run has claimed. No other file in the folder is ever replaced.
        self.claimed: set[str] = set()
        self._finished: dict[str, dict[str, Any]] = {}
        with suppress(FileNotFoundError), (folder / JOURNAL_NAME).open("rb") as file:
            for line in file:
                with suppress(ValueError, KeyError, TypeError):
                    self._take(json.loads(line))

    def _take(self, record: dict[str, Any]) -> None:
        require_known_format(record["format"], FORMAT_VERSION, self._folder / JOURNAL_NAME)
        if "claims" in record:
            self.claimed.update(record["claims"])
        else:
            self._finished[record["output"]] = record

    def finished(self, output: str, made_from: str) -> Summary | None:
        """Return the summary of an output that was `made_from` the same, and is still as it was."""
        record = self._finished.get(output, {})
        with suppress(OSError, KeyError, TypeError):
            has_same_source = record["made_from"] == made_from
            if has_same_source and record["written"] == _stamp(self._folder, output):
                return Summary(**record["summary"])
        return None


def claim_outputs(folder: Path, outputs: Iterable[str]) -> None:
    """Record that these outputs are about to be written."""
    _append(folder, [{"claims": list(outputs)}])


def record_finished(folder: Path, outputs: Iterable[tuple[str, str, Summary]]) -> None:
    """Record that outputs are in place, each with what it was made from and its summary."""
    records = [
        {"output": name, "made_from": source, "written": _stamp(folder, name), "summary": vars(own)}
        for name, source, own in outputs
    ]
    _append(folder, records)


def _stamp(folder: Path, output: str) -> list[int]:
    status = (folder / output).stat()
    return [status.st_size, status.st_mtime_ns]


def _append(folder: Path, records: Iterable[dict[str, Any]]) -> None:
    # A line break comes first, to end a line that a killed run left unfinished.
    lines = "".join("\n" + json.dumps({"format": FORMAT_VERSION} | record) for record in records)
    # One unbuffered write keeps the lines of several processes apart.
    with (folder / JOURNAL_NAME).open("ab", buffering=0) as file:
        file.write(lines.encode())
