"""Fetching one file over HTTP."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from nadi_core.errors import NadiError

# Takes the share done (0 to 1) and the name of the stage, as `gradio.Progress` does.
Progress = Callable[[float, str], object]

_SILENCE_SECONDS = 30


def no_progress(done: float, stage: str) -> None:
    """The `Progress` of a caller that shows none."""


def download(
    url: str, target: Path, advance: Callable[[float], object], sha256: str | None
) -> None:
    """Write `url` to `target`, telling `advance` the share done. Any fault is a `NadiError`."""
    import httpx

    digest = hashlib.sha256()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=_SILENCE_SECONDS) as response:
            if not response.is_success:
                status = f"{response.status_code} {response.reason_phrase}"
                raise NadiError(f"Could not download {url}: the server answered {status}.")
            size = int(response.headers.get("content-length", 0))
            with target.open("wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    digest.update(chunk)
                    advance(response.num_bytes_downloaded / size if size else 0.0)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise NadiError(f"Could not download {url}: {cause}.") from error
    if sha256 not in (None, digest.hexdigest()):
        raise NadiError(f"{url} is not the file that was published: its SHA-256 differs.")
