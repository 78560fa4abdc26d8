"""The kinds of member that can be trained. Each is a module with `Settings` and `fit`."""

from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from nadi_core.errors import InputError, ModelError
from nadi_core.members.base import Member
from nadi_core.training.job import Job

KINDS = ("linear", "bayes", "cnn", "encoder", "generative", "context", "one-vs-rest")

Record = TypeVar("Record")


def fit_member(kind: str, settings: Mapping[str, Any], job: Job) -> Member:
    """Train one member. Settings that are not given keep the kind's defaults."""
    job.work_dir.mkdir(parents=True, exist_ok=True)
    return cast(Member, _module(kind).fit(job, read_settings(kind, settings)))


def read_settings(kind: str, settings: Mapping[str, Any]) -> Any:
    """The kind's `Settings`, checked."""
    return checked(_module(kind).Settings, settings, f"the settings of kind {kind!r}")


def setting_names(kind: str) -> list[str]:
    return [field.name for field in fields(_module(kind).Settings)]


def checked(record: type[Record], values: object, where: str) -> Record:
    """A dataclass from plain data, refusing unknown names and values of the wrong type."""
    try:
        return TypeAdapter(record).validate_python(values, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "unexpected_keyword_argument":
            raise InputError(f"Unknown name {name!r} in {where}.") from error
        raise InputError(f"Bad {name or 'content'} in {where}: {first['msg']}.") from error


def _module(kind: str) -> ModuleType:
    if kind not in KINDS:
        raise InputError(f"Unknown kind of member {kind!r}; the kinds are {', '.join(KINDS)}.")
    try:
        # On demand, so that a recipe with no neural member never imports torch.
        return import_module(f"nadi_core.training.{kind.replace('-', '_')}")
    except ModuleNotFoundError as error:
        raise ModelError(
            f"Training a member of kind {kind!r} needs {error.name}: "
            'run `pip install ".[train]"` in a clone of nadi.'
        ) from error
