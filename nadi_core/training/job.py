"""What a member is trained from: its data, its settings, and a folder to work in."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError

from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.members.base import Member
from nadi_core.members.kinds import fit_function

if TYPE_CHECKING:
    from nadi_core.training.member_store import MemberStore

# Each run of the training loop leaves a file of this name, with a line of JSON an epoch.
METRICS_LOG = "metrics.jsonl"

Record = TypeVar("Record")


@dataclass(frozen=True, eq=False)
class Plan:
    """What one member trains on and is judged on.

    Every gold label is in `labels`, and no dev row is in a stage. A member that learns in one pass
    trains on `train`, and the others on each stage in turn.
    """

    stages: tuple[Corpus, ...]
    dev: Corpus
    labels: LabelSpace

    @cached_property
    def train(self) -> Corpus:
        return Corpus.join(self.stages)


@dataclass(frozen=True, eq=False)
class Job(Plan):
    """What a kind's `fit(job, settings)` is given."""

    # This member's own folder for checkpoints and logs. What it holds is resumed from.
    work_dir: Path
    seed: int = 0
    # Where to get another member that this one builds on.
    store: "MemberStore | None" = None


def fit_member(kind: str, settings: Mapping[str, Any], job: Job) -> Member:
    """Train one member. Settings that are not given keep the kind's defaults."""
    job.work_dir.mkdir(parents=True, exist_ok=True)
    return fit_function(kind)(job, read_settings(kind, settings))


def read_settings(kind: str, settings: Mapping[str, Any]) -> Any:
    """The kind's dataclass of settings, checked."""
    return checked(_settings_class(kind), settings, f"the settings of kind {kind!r}")


def setting_names(kind: str) -> list[str]:
    return [field.name for field in fields(_settings_class(kind))]


def _settings_class(kind: str) -> Any:
    return get_type_hints(fit_function(kind))["settings"]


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
