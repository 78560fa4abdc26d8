"""Reading files that people write by hand, such as recipes, into checked dataclasses."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import yaml
from pydantic import TypeAdapter, ValidationError

from nadi_core.errors import InputError

Record = TypeVar("Record")
# Building an adapter takes far longer than using it.
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def parse_yaml(text: str | bytes, where: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{where} is not valid YAML: {' '.join(str(error).split())}") from error


def checked(record: type[Record], values: object, where: str) -> Record:
    """Build a dataclass from plain data, and refuse unknown names and values of the wrong type."""
    try:
        return cast(Record, _adapter(record).validate_python(values, extra="forbid"))
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "unexpected_keyword_argument":
            raise InputError(f"Unknown name {name!r} in {where}.") from error
        raise InputError(f"Bad {name or 'content'} in {where}: {first['msg']}.") from error
