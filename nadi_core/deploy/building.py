"""The folder that becomes a Space."""

import shutil
from importlib import metadata
from pathlib import Path

import yaml
from huggingface_hub import SpaceHardware

from nadi_core.atomic import atomic_path
from nadi_core.deploy.contents import APP_FILE, contents
from nadi_core.deploy.requirements import requirements
from nadi_core.deploy.spacefile import MODEL_FOLDER, SHIPPED, SPACEFILE, Spacefile, read_spacefile
from nadi_core.errors import InputError
from nadi_core.model.storage import CARD, SHIPPED_MODEL
from nadi_core.workspace.store import CorpusStore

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
    files = contents(spacefile, root, CorpusStore())
    model_folder = spacefile.model_folder(root) or SHIPPED_MODEL
    written = {
        "README.md": _readme(spacefile, model_folder / CARD),
        "requirements.txt": requirements(root, model_folder, spacefile.hardware),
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
    built = spacefile.model_dump() | {"model": model}
    return _BUILT + yaml.safe_dump(built, allow_unicode=True, sort_keys=False)
