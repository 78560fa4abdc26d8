"""Saving and opening a model, as a folder with a manifest, a card and a folder for each member."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.ensemble.calibration import DevLogits
from nadi_core.ensemble.combining import Combiner
from nadi_core.errors import InputError, ModelError, require_known_format
from nadi_core.labels import LabelSpace
from nadi_core.members.arabizi import ARABIZI_FILE, Arabizi
from nadi_core.members.base import Member
from nadi_core.members.kinds import member_class
from nadi_core.model.card import render_card
from nadi_core.model.model import Model
from nadi_core.model.provenance import Provenance
from nadi_core.resources import SHIPPED_LEXICON, SHIPPED_MODEL
from nadi_core.support.atomic import atomic_path, clear_abandoned_drafts
from nadi_core.text.lexicon import LEXICON_FILE, Lexicon, shipped_lexicon
from nadi_core.text.normalising import NORMALISATION
from nadi_core.text.stored_gate import GATE_FILE, StoredGate
from nadi_core.text.stored_names import NAMES_FILE, StoredNames

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
CARD = "README.md"
_HASHES = "hashes.safetensors"
_DEV = "dev.safetensors"
_MEMBER_NAME = re.compile(r"\w[\w.+-]*")


def require_free(folder: Path, *, overwrite: bool = False) -> None:
    """Refuse a path that holds anything, unless it is a model and `overwrite` is set."""
    clear_abandoned_drafts(folder.resolve().parent)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not files_written(folder):
        raise InputError(f"{folder} exists and is not a model; choose a new or empty folder.")
    if not overwrite:
        raise InputError(f"{folder} holds a model already; pass --overwrite to replace it.")


def files_written(folder: Path) -> set[str]:
    """Return the paths that `save_model` wrote in a folder, or none if it holds no nadi model."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if not {"format", "normalisation", "combiner"} <= set(manifest):
            return set()
        return {MANIFEST, CARD, *manifest["files"], *map(_log_path, manifest["members"])}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def save_model(
    model: Model, folder: Path, *, overwrite: bool = False, logs: Mapping[str, str] | None = None
) -> None:
    """Write `model` with all its members and labels. The folder appears whole or not at all.

    `logs` maps a member's name to its training log. When a model is overwritten, any files that the
    user has added to its folder are kept.
    """
    folder = folder.resolve()
    require_free(folder, overwrite=overwrite)
    provenance, card = model.provenance, render_card(model).encode()
    with atomic_path(folder, replace_folder=overwrite) as draft:
        entries = _save_members(model.members, draft)
        for part in {model.gate, model.names, model.arabizi}:
            if part is not None:
                part.save(draft)
        hashes = {"train": provenance.training_hashes, "dev": provenance.dev_hashes}
        known = {role: np.sort(rows) for role, rows in hashes.items() if rows is not None}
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
            "members": entries,
            "reads": model.reads,
            "combiner": asdict(model.combiner),
            "presets": {name: asdict(combiner) for name, combiner in model.presets.items()},
            "private": provenance.private,
            "recipe": provenance.recipe,
            "data": provenance.data,
            "notes": provenance.notes,
            "card": hashlib.sha256(card).hexdigest(),
            "files": {path.relative_to(draft).as_posix(): sha256_of(path) for path in paths},
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
        (draft / CARD).write_bytes(card)
        for name, log in (logs or {}).items():
            if log:
                (draft / _log_path(name)).parent.mkdir(exist_ok=True)
                (draft / _log_path(name)).write_text(log, "utf-8")
        # Another run may have taken the folder in the meantime.
        require_free(folder, overwrite=overwrite)
        if files_written(folder):
            _carry_over_own_files(folder, draft)


def _save_members(members: Mapping[str, Member], folder: Path) -> dict[str, dict[str, Any]]:
    """Write the members, and return their entries for the manifest.

    A word table votes under several names, one for each way of reading names, and is written once.
    """
    entries: dict[str, dict[str, Any]] = {}
    for name, member in members.items():
        entries[name] = {"kind": member.kind, "labels": member.labels.codes}
        if (first := next(other for other in entries if members[other] is member)) != name:
            entries[name]["same_as"] = first
        else:
            _member_folder(folder, name).mkdir(parents=True)
            member.save(_member_folder(folder, name))
    return entries


def _carry_over_own_files(folder: Path, draft: Path) -> None:
    """Copy the user's own files from the old model's folder into the draft of the new one."""
    written = {folder / name for name in files_written(folder)}
    written |= {parent for path in written for parent in path.parents}
    for path in sorted(set(folder.rglob("*")) - written):
        kept = draft / path.relative_to(folder)
        kept.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            kept.mkdir(mode=path.stat().st_mode, exist_ok=True)
        elif kept.exists():
            raise InputError(f"{path} is your own file, and the new model needs its name: move it.")
        else:
            try:
                os.link(path, kept, follow_symlinks=False)
            except (OSError, NotImplementedError):
                shutil.copy2(path, kept, follow_symlinks=False)
    card, as_written = folder / CARD, json.loads((folder / MANIFEST).read_bytes()).get("card")
    if card.is_file() and sha256_of(card) != as_written:
        names = (draft / f"README.old{number or ''}.md" for number in count())
        shutil.copy2(card, next(name for name in names if not name.exists()))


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
    for key, newest in (("format", FORMAT_VERSION), ("normalisation", NORMALISATION)):
        require_known_format(manifest[key], newest, f"The model at {folder}", ModelError)
    if _HASHES not in manifest["files"]:
        raise KeyError(_HASHES)
    for name, digest in manifest["files"].items():
        if not (folder / name).is_file():
            raise ModelError(f"The model at {folder} is damaged: {name} is missing.")
        if sha256_of(folder / name) != digest:
            raise ModelError(f"The model at {folder} is damaged: {name} has been altered.")


def _open(folder: Path, manifest: Mapping[str, Any]) -> Model:
    hashes = load_file(folder / _HASHES)
    dev = None
    if _DEV in manifest["files"]:
        stored = load_file(folder / _DEV)
        dev = DevLogits({n: stored[f"logits/{n}"] for n in manifest["members"]}, stored["gold"])
    labels, files = LabelSpace(tuple(manifest["labels"])), manifest["files"]
    # Format 2 has a gate and a list of names where format 3 has a lexicon. Format 1 has neither, so
    # which texts it declines depends on the shipped lexicon.
    lexicon = Lexicon.load(folder) if LEXICON_FILE in files else None
    gate = StoredGate.load(folder) if GATE_FILE in files else lexicon
    names = StoredNames.load(folder) if NAMES_FILE in files else lexicon
    digests = files if gate else [files, sha256_of(SHIPPED_LEXICON / LEXICON_FILE)]
    reads = manifest.get("reads", {})
    return Model(
        members=_StoredMembers(folder.resolve(), manifest),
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
        weights_digest=hashlib.sha256(json.dumps(digests).encode()).hexdigest(),
        gate=gate or shipped_lexicon(),
        reads=reads,
        names=names if NAMES_FILE in files or set(reads.values()) - {"all"} else None,
        arabizi=Arabizi.load(folder) if ARABIZI_FILE in files else None,
    )


class _StoredMembers(Mapping[str, Member]):
    """A model's members, each read on first use so that those that do not vote cost nothing."""

    def __init__(self, folder: Path, manifest: Mapping[str, Any]) -> None:
        # Every installation has the shipped model, so its path need not travel in a pickle.
        self._folder = None if folder == SHIPPED_MODEL.resolve() else folder
        self._entries: dict[str, dict[str, Any]] = manifest["members"]
        self._files = list(manifest["files"])
        self._loaded: dict[str, Member] = {}
        for name in self._entries:
            _member_folder(folder, name)

    def __getitem__(self, name: str) -> Member:
        entry = self._entries[name]
        name = entry.get("same_as", name)
        loaded = self._loaded if self._folder else _SHIPPED_MEMBERS
        if name not in loaded:
            folder = self._folder or SHIPPED_MODEL
            checked = {folder / file for file in self._files}
            with _LOADING, _showing_only(checked, _member_folder(folder, name)) as view:
                if name not in loaded:
                    labels = LabelSpace(tuple(entry["labels"]))
                    loaded[name] = member_class(entry["kind"]).load(view, labels)
        return loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __getstate__(self) -> dict[str, Any]:
        # Another process reads the weights from the folder for itself.
        return vars(self) | {"_loaded": {}}


_LOADING = Lock()
# Every copy of the shipped model in a process shares its members, even one that came in a pickle.
_SHIPPED_MEMBERS: dict[str, Member] = {}


@contextmanager
def _showing_only(checked: set[Path], folder: Path) -> Iterator[Path]:
    """Yield a view of `folder` that has only the checked files, so a member reads no others."""
    files = {path for path in folder.rglob("*") if path.is_file()}
    if files <= checked:
        yield folder
        return
    with TemporaryDirectory(prefix="nadi-", ignore_cleanup_errors=True) as view:
        for path in files & checked:
            link = view / path.relative_to(folder)
            link.parent.mkdir(parents=True, exist_ok=True)
            if os.name == "nt":
                shutil.copyfile(path, link)
            else:
                link.symlink_to(path)
        yield Path(view)


def _log_path(member: str) -> str:
    return f"logs/{member}.jsonl"


def _member_folder(folder: Path, name: str) -> Path:
    if not _MEMBER_NAME.fullmatch(name):
        raise ModelError(f"{name!r} cannot name a member: use letters, digits, '-' and '_'.")
    return folder / "members" / name


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
