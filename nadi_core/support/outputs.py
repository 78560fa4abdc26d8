"""The one guard that keeps an output from destroying an input, or anything that nadi stores."""

import json
import os
import re
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from nadi_core.errors import InputError
from nadi_core.support.home import CORPORA_FOLDER, VERDICTS_FILE, workspace_home

FilePath = str | os.PathLike[str]
_STANDARD_STREAM = "-"
_SAMPLE = Path(__file__).resolve().parent.parent / "resources" / "sample" / "sample.tsv"
_MANIFEST = "manifest.json"


def check_output(
    path: FilePath,
    suffixes: Collection[str] | None = None,
    inputs: Iterable[FilePath | None] = (),
) -> None:
    """Refuse a path that a command must not write to. Call it before the work starts.

    Any other file may be replaced, so that a command can be run again.

    Args:
        path: The file to be written, or "-" for standard output.
        suffixes: The suffixes that fit what is written, such as `[".html"]`. A further suffix
            of compression is ignored. With None, any name fits.
        inputs: The files that the command reads. "-" is the file behind standard input, if any.

    Raises:
        InputError: If the suffix does not fit, or the path is a folder, an input, a stored corpus,
            the verdicts or a file of a model.
    """
    if str(path) == _STANDARD_STREAM:
        if _is_among(_status(path, stream=1), inputs):
            raise InputError("Standard output leads to an input file; choose another.")
        return
    path = Path(path)
    # Writers resolve the path too, so "absent/../input.csv" would reach the input.
    if path.resolve().is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if _is_among(_status(path.resolve()), inputs):
        raise InputError(f"{path} is an input file; choose another name.")
    writable_path(path)
    name = re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name.lower())
    if suffixes is not None and not name.endswith(tuple(suffixes)):
        fitting = " or ".join(suffixes)
        raise InputError(f"{path.name} does not fit what is written; end the name in {fitting}.")


def writable_path(path: Path) -> Path:
    """Return the real path that a write to `path` reaches, with every link followed.

    Raises:
        InputError: That is a stored corpus, the verdicts or a file of a model.
    """
    real = path.resolve()
    # A new file destroys nothing, and finding the workspace for each file of a folder is slow.
    if not real.is_file() and CORPORA_FOLDER not in (path.parent.name, real.parent.name):
        return real
    if real.parent == (workspace_home() / CORPORA_FOLDER).resolve():
        raise InputError(f"{path} is in the workspace's folder of corpora; choose another place.")
    if not real.is_file():
        return real
    if real == _SAMPLE or _is_stored_corpus(real):
        raise InputError(f"{path} is a corpus of a workspace; choose another name.")
    if real.name.startswith(VERDICTS_FILE):
        raise InputError(f"{path} holds a workspace's verdicts; choose another name.")
    if model := next((folder for folder in real.parents if _model_owns(folder, real)), None):
        raise InputError(f"{path} is a file of the model in {model}; choose another name.")
    return real


def _status(path: FilePath, stream: int = 0) -> os.stat_result | None:
    """Return the status of a regular file, or of the one behind a standard stream for "-"."""
    with suppress(OSError):
        status = os.fstat(stream) if str(path) == _STANDARD_STREAM else Path(path).stat()
        return status if stat.S_ISREG(status.st_mode) else None
    return None


def _is_among(written: os.stat_result | None, inputs: Iterable[FilePath | None]) -> bool:
    read = (_status(source) for source in inputs if source)
    return written is not None and any(os.path.samestat(written, each) for each in read if each)


def _is_stored_corpus(path: Path) -> bool:
    """Recognise a corpus of any workspace, and not only of the one in use."""
    if path.parent.name != CORPORA_FOLDER or path.suffix != ".parquet":
        return False
    from pyarrow.parquet import read_metadata

    with suppress(ValueError, OSError):
        return b"nadi" in (read_metadata(path).metadata or {})
    return False


def _model_owns(folder: Path, path: Path) -> bool:
    """Whether `folder` holds a model that `path` is part of. Users may keep other files there."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        logs = (f"logs/{member}.jsonl" for member in manifest["members"])
        owned = (_MANIFEST, "README.md", *manifest["files"], *logs)
        return any((folder / name).exists() and path.samefile(folder / name) for name in owned)
    return False
