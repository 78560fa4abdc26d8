"""Which files go to a Space, and the checks that nothing private is among them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from nadi_core.data.sources import SOURCES
from nadi_core.deploy.spacefile import CORPORA_FOLDER, MODEL_FOLDER, Spacefile
from nadi_core.errors import InputError
from nadi_core.model.storage import CARD, MANIFEST, load_model
from nadi_core.workspace.corpora import file_source, read_entry
from nadi_core.workspace.sample import SAMPLE
from nadi_core.workspace.store import CorpusStore

APP_FILE = "app.py"
_NEEDED = (APP_FILE, "nadi_core/__init__.py")


def contents(spacefile: Spacefile, root: Path, workspace: CorpusStore) -> dict[str, Path]:
    """Each file to copy, by its path in the Space."""
    files = dict(_listed_files(spacefile.files, root, workspace))
    if not all(name in files for name in _NEEDED):
        raise InputError(f"The Spacefile's files must include {APP_FILE} and nadi_core.")
    if model := spacefile.model_folder(root):
        files |= _model_files(model)
    files |= _corpus_files(spacefile.corpora, workspace)
    _refuse_private(files.values(), workspace)
    return files


def _listed_files(
    names: list[str], root: Path, workspace: CorpusStore
) -> Iterator[tuple[str, Path]]:
    home = workspace.home.resolve()
    for name in names:
        listed = (root / name).resolve()
        if not listed.exists():
            raise InputError(f"The Spacefile lists {name}, which is not in {root}.")
        for path in [listed] if listed.is_file() else _visible_files(listed):
            target = path.resolve()
            if not target.is_relative_to(root):
                raise InputError(f"The Spacefile's {name} leads outside {root}, to {target}.")
            if target.is_relative_to(home):
                raise InputError(
                    f"The Spacefile's {name} leads into the workspace; "
                    "name public corpora under `corpora` instead."
                )
            yield path.relative_to(root).as_posix(), path


def _visible_files(folder: Path) -> Iterator[Path]:
    """Hidden files are where tokens and drafts are kept, so they go only when listed by name."""
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(p.startswith(".") or p == "__pycache__" for p in parts):
            yield path


def _model_files(folder: Path) -> dict[str, Path]:
    """Only what the manifest lists: a user may keep their data beside it."""
    load_model(folder)
    names = [MANIFEST, CARD, *json.loads((folder / MANIFEST).read_bytes())["files"]]
    return {f"{MODEL_FOLDER}/{name}": folder / name for name in names}


def _corpus_files(names: list[str], workspace: CorpusStore) -> dict[str, Path]:
    """The corpora to upload: all but the public sources, which the Space fetches for itself."""
    sources = {entry.name: entry.source for entry in workspace.entries()}
    files = {}
    for name in names:
        if name == SAMPLE:
            raise InputError(f"{SAMPLE} needs no listing: it is shown where there is no other.")
        if name in SOURCES and SOURCES[name].public and sources.get(name, name) == name:
            continue
        if name in SOURCES and name not in sources:
            raise _private(name)
        files[f"{CORPORA_FOLDER}/{name}.parquet"] = workspace.entry(name).path
    return files


def _refuse_private(paths: Iterable[Path], workspace: CorpusStore) -> None:
    originals = {entry.source: entry.name for entry in workspace.entries() if not entry.public}
    for path in paths:
        if corpus := originals.get(file_source(path)):
            raise _private(f"{path.name} (added as the corpus {corpus})")
        if path.suffix == ".parquet" and _is_private_corpus(path):
            raise _private(f"the corpus {path.stem}")
        if path.name == MANIFEST and _is_private_model(path):
            raise _private(f"the model at {path.parent}")


def _is_private_corpus(path: Path) -> bool:
    with suppress(InputError):
        return not read_entry(path).public
    return False


def _is_private_model(manifest: Path) -> bool:
    with suppress(ValueError, KeyError, TypeError):
        return bool(json.loads(manifest.read_bytes())["private"])
    return False


def _private(what: str) -> InputError:
    return InputError(f"The Spacefile names {what}, which is private and cannot be hosted.")
