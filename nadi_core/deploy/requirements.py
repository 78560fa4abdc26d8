"""What a Space must install for a given model and hardware."""

import json
import tomllib
from pathlib import Path

from huggingface_hub import SpaceHardware

from nadi_core.errors import InputError
from nadi_core.model.storage import MANIFEST

_TRANSFORMER_KINDS = {"encoder", "generative", "context", "imported"}


def requirements(root: Path, model: Path, hardware: str) -> str:
    """The ranges in the pyproject.toml of `root`. Pins would clash with what Spaces adds."""
    if not (root / "pyproject.toml").is_file():
        raise InputError(f"There is no pyproject.toml in {root}; deploy from a clone of nadi.")
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    lines = list(project["dependencies"])
    if _kinds(model) & _TRANSFORMER_KINDS:
        training = project["optional-dependencies"]["train"]
        lines += [line for line in training if line.startswith(("torch", "transformers"))]
    if hardware == SpaceHardware.ZERO_A10G:
        lines.append("spaces")
    return "".join(f"{line}\n" for line in lines)


def _kinds(model: Path) -> set[str]:
    """The kinds of a model's members, and of the classifiers in its one-vs-rest members."""
    entries = list(json.loads((model / MANIFEST).read_bytes())["members"].values())
    for index in model.glob("members/**/classifiers.json"):
        entries += json.loads(index.read_bytes())["classifiers"]
    return {entry["kind"] for entry in entries}
