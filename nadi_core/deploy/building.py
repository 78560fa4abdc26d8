"""The folder that becomes a Space, and the checks that nothing private is in it."""

import json
import shutil
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import yaml
from huggingface_hub import SpaceHardware

from nadi_core.deploy.spacefile import (
    CORPORA_FOLDER,
    MODEL_FOLDER,
    SHIPPED,
    SPACEFILE,
    Spacefile,
    read_spacefile,
)
from nadi_core.errors import InputError
from nadi_core.members.kinds import KINDS, known_kind
from nadi_core.model.storage import CARD, MANIFEST, load_model
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.support.atomic import atomic_path
from nadi_core.workspace.corpora import CorpusStore, file_source, read_entry
from nadi_core.workspace.sample import SAMPLE
from nadi_core.workspace.sources import SOURCES

APP_FILE = "app.py"
_NEEDED = (APP_FILE, "nadi_core/__init__.py")
# The default of Spaces is too old for pandas.
_PYTHON = "3.12"
_BUILT = "# Built by `nadi deploy`. The app reads this file at start; Hugging Face does not.\n"


def build_space(spacefile_path: Path, folder: Path) -> None:
    """Write the Space into `folder`, which must be new or empty, whole or not at all."""
    spacefile = read_spacefile(spacefile_path)
    known_hardware = [hardware.value for hardware in SpaceHardware]
    if spacefile.hardware not in known_hardware:
        raise InputError(
            f"Unknown hardware {spacefile.hardware!r}; Spaces has {', '.join(known_hardware)}."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists; choose a new or empty folder.")
    root = spacefile_path.resolve().parent
    files = _contents(spacefile, root, CorpusStore())
    model_folder = spacefile.model_folder(root) or SHIPPED_MODEL
    written = {
        "README.md": _readme(spacefile, model_folder / CARD),
        "requirements.txt": _requirements(root, model_folder, spacefile.hardware),
        SPACEFILE: _spacefile_as_built(spacefile),
    }
    with atomic_path(folder.resolve()) as draft:
        for name, source in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, draft / name)
        for name, text in written.items():
            (draft / name).write_text(text, "utf-8")


def _readme(spacefile: Spacefile, card: Path) -> str:
    settings = {
        "python_version": _PYTHON,
        **spacefile.space,
        "sdk": "gradio",
        "sdk_version": metadata.version("gradio"),
        "app_file": APP_FILE,
    }
    front_matter = yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)
    return f"---\n{front_matter}---\n\n{card.read_text('utf-8')}"


def _spacefile_as_built(spacefile: Spacefile) -> str:
    model = SHIPPED if spacefile.model == SHIPPED else MODEL_FOLDER
    built = asdict(spacefile) | {"model": model}
    return _BUILT + yaml.safe_dump(built, allow_unicode=True, sort_keys=False)


def _requirements(root: Path, model: Path, hardware: str) -> str:
    """Return requirements.txt, with pyproject.toml's ranges: pins would clash with Spaces' own."""
    if not (root / "pyproject.toml").is_file():
        raise InputError(f"There is no pyproject.toml in {root}; deploy from a clone of nadi.")
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    lines = list(project["dependencies"])
    needed = {package for kind in _kinds(model) for package in known_kind(kind).to_serve}
    ranges = {line.partition(">")[0]: line for line in project["optional-dependencies"]["train"]}
    if hardware == SpaceHardware.ZERO_A10G:
        # ZeroGPU accepts only certain versions of torch, and picks one if no range is given.
        ranges["torch"] = "torch"
        lines.append("spaces")
    lines += [ranges.get(package, package) for package in sorted(needed)]
    return "".join(f"{line}\n" for line in lines)


def _kinds(model: Path) -> set[str]:
    """Return the kinds of a model's members, and of the members that those wrap."""
    manifest = json.loads((model / MANIFEST).read_bytes())
    entries = list(manifest["members"].values())
    for name in manifest["files"]:
        if Path(name).name in {kind.index for kind in KINDS.values()}:
            json.loads((model / name).read_bytes(), object_hook=entries.append)
    return {entry["kind"] for entry in entries if isinstance(entry.get("kind"), str)}


def _contents(spacefile: Spacefile, root: Path, workspace: CorpusStore) -> dict[str, Path]:
    """Return each file to copy, by its path in the Space."""
    files = dict(_listed_files(spacefile.files, root, workspace))
    if not all(name in files for name in _NEEDED):
        raise InputError(f"The Spacefile's files must include {APP_FILE} and nadi_core.")
    if model := spacefile.model_folder(root):
        files |= _model_files(model)
    files |= _corpus_files(spacefile.corpora, workspace)
    if private := _first_private(files.values(), workspace):
        raise _private_error(private)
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
    """Yield the files under `folder`, but no hidden ones, which may hold tokens or drafts."""
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(p.startswith(".") or p == "__pycache__" for p in parts):
            yield path


def _model_files(folder: Path) -> dict[str, Path]:
    """Return only the files that the manifest lists, as a user may keep data beside them."""
    load_model(folder)
    names = [MANIFEST, CARD, *json.loads((folder / MANIFEST).read_bytes())["files"]]
    return {f"{MODEL_FOLDER}/{name}": folder / name for name in names}


def _corpus_files(names: list[str], workspace: CorpusStore) -> dict[str, Path]:
    """Return the corpora to upload. The Space fetches public sources for itself."""
    sources = {entry.name: entry.source for entry in workspace.entries()}
    files = {}
    for name in names:
        if name == SAMPLE:
            raise InputError(f"{SAMPLE} needs no listing: it is shown where there is no other.")
        if name in SOURCES and SOURCES[name].public and sources.get(name, name) == name:
            continue
        if name in SOURCES and name not in sources:
            raise _private_error(name)
        files[f"{CORPORA_FOLDER}/{name}.parquet"] = workspace.entry(name).path
    return files


def _first_private(paths: Iterable[Path], workspace: CorpusStore) -> str | None:
    """Return the first of these files that holds private tweets, as a message would name it."""
    for reason in workspace.damaged().values():
        # Its original could be among the files, and would not be recognised.
        raise InputError(f"The files cannot be checked for private text. {reason}")
    originals = {entry.source: entry.name for entry in workspace.entries() if not entry.public}
    for path in paths:
        if corpus := originals.get(file_source(path)):
            return f"{path.name} (added as the corpus {corpus})"
        # Any other program's Parquet file or manifest is neither a corpus nor a model.
        with suppress(InputError, ValueError, KeyError, TypeError):
            if path.suffix == ".parquet" and not read_entry(path).public:
                return f"the corpus {path.stem}"
            if path.name == MANIFEST and json.loads(path.read_bytes())["private"]:
                return f"the model at {path.parent}"
    return None


def _private_error(what: str) -> InputError:
    return InputError(f"The Spacefile names {what}, which is private and cannot be hosted.")
