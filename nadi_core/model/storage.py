"""A model as a folder: a manifest, a card, and a folder for each member."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.atomic import atomic_path
from nadi_core.ensemble.calibration import DevLogits
from nadi_core.ensemble.combining import Combiner
from nadi_core.errors import InputError, ModelError
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member
from nadi_core.model.card import render_card
from nadi_core.model.kinds import member_class
from nadi_core.model.model import Model
from nadi_core.model.provenance import Provenance
from nadi_core.text import NORMALISATION

FORMAT_VERSION = 1
SHIPPED_MODEL = Path(__file__).parent.parent / "resources" / "model"
MANIFEST = "manifest.json"
CARD = "README.md"
_HASHES = "hashes.safetensors"
_DEV = "dev.safetensors"
_MEMBER_NAME = re.compile(r"\w[\w.+-]*")


def require_free(folder: Path, *, overwrite: bool = False) -> None:
    """Refuse a path that holds anything, unless it is a model and `overwrite` is set."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} exists and is not a model; choose a new or empty folder.")
    if not overwrite:
        raise InputError(f"{folder} holds a model already; pass --overwrite to replace it.")


def save_model(model: Model, folder: Path, *, overwrite: bool = False) -> None:
    """Write `model` with all its members and labels. The folder appears whole or not at all."""
    require_free(folder, overwrite=overwrite)
    provenance = model.provenance
    with atomic_path(folder) as draft:
        for name, member in model.members.items():
            _member_folder(draft, name).mkdir(parents=True)
            member.save(_member_folder(draft, name))
        hashes = {"train": provenance.training_hashes, "dev": provenance.dev_hashes}
        known = {role: np.unique(rows) for role, rows in hashes.items() if rows is not None}
        (draft / _HASHES).write_bytes(save(known))
        if model.dev is not None:
            logits = {f"logits/{n}": np.ascontiguousarray(s) for n, s in model.dev.logits.items()}
            (draft / _DEV).write_bytes(save({**logits, "gold": model.dev.gold}))
        paths = sorted(path for path in draft.rglob("*") if path.is_file())
        manifest = {
            "format": FORMAT_VERSION,
            "name": provenance.name,
            "normalisation": NORMALISATION,
            "labels": model.all_labels.codes,
            "members": {
                name: {"kind": member.kind, "labels": member.labels.codes}
                for name, member in model.members.items()
            },
            "combiner": asdict(model.combiner),
            "presets": {name: asdict(combiner) for name, combiner in model.presets.items()},
            "private": provenance.private,
            "recipe": provenance.recipe,
            "data": provenance.data,
            "notes": provenance.notes,
            "files": {path.relative_to(draft).as_posix(): _sha256(path) for path in paths},
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
        (draft / CARD).write_text(render_card(model), "utf-8")


def load_model(folder: Path) -> Model:
    """Open a model after checking each of its files. A member is read when first used."""
    if not (folder / MANIFEST).is_file():
        raise ModelError(f"There is no model at {folder}: {MANIFEST} is missing.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        _check(folder, manifest)
        return _open(folder, manifest)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"The model at {folder} has a damaged {MANIFEST}: {error!r}.") from error


def _check(folder: Path, manifest: Mapping[str, Any]) -> None:
    if manifest["format"] > FORMAT_VERSION or manifest["normalisation"] > NORMALISATION:
        raise ModelError(f"The model at {folder} was written by a newer nadi; upgrade to open it.")
    for name, digest in manifest["files"].items():
        if not (folder / name).is_file():
            raise ModelError(f"The model at {folder} is damaged: {name} is missing.")
        if _sha256(folder / name) != digest:
            raise ModelError(f"The model at {folder} is damaged: {name} has been altered.")


def _open(folder: Path, manifest: Mapping[str, Any]) -> Model:
    hashes = load_file(folder / _HASHES)
    dev = None
    if _DEV in manifest["files"]:
        stored = load_file(folder / _DEV)
        dev = DevLogits({n: stored[f"logits/{n}"] for n in manifest["members"]}, stored["gold"])
    labels = LabelSpace(tuple(manifest["labels"]))
    return Model(
        members=_StoredMembers(folder, manifest["members"]),
        all_labels=labels,
        labels=labels,
        combiner=Combiner.from_dict(manifest["combiner"]),
        provenance=Provenance(
            **{key: manifest[key] for key in ("name", "recipe", "data", "notes", "private")},
            training_hashes=hashes.get("train"),
            dev_hashes=hashes.get("dev"),
        ),
        dev=dev,
        presets={name: Combiner.from_dict(preset) for name, preset in manifest["presets"].items()},
        weights_digest=hashlib.sha256(json.dumps(manifest["files"]).encode()).hexdigest(),
    )


class _StoredMembers(Mapping[str, Member]):
    """Members read on first use, so that a subset pays only for its own."""

    def __init__(self, folder: Path, entries: Mapping[str, Mapping[str, Any]]) -> None:
        self._sources = {
            name: (entry["kind"], _member_folder(folder.resolve(), name), tuple(entry["labels"]))
            for name, entry in entries.items()
        }
        self._loaded: dict[str, Member] = {}

    def __getitem__(self, name: str) -> Member:
        kind, folder, codes = self._sources[name]
        if name not in self._loaded:
            with _LOADING:
                if name not in self._loaded:
                    self._loaded[name] = member_class(kind).load(folder, LabelSpace(codes))
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __getstate__(self) -> dict[str, Any]:
        # Another process reads the weights from the folder for itself.
        return {"_sources": self._sources, "_loaded": {}}


_LOADING = Lock()


def _member_folder(folder: Path, name: str) -> Path:
    if not _MEMBER_NAME.fullmatch(name):
        raise ModelError(f"{name!r} cannot name a member: use letters, digits, '-' and '_'.")
    return folder / "members" / name


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
