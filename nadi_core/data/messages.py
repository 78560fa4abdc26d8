"""Notes and refusals as a kind and its values, so that a page can show them in Arabic too."""

import tomllib
from collections.abc import Sequence
from functools import cache, partial
from importlib.resources import files
from typing import Any, Literal, Self

from nadi_core.errors import InputError

Option = Literal["sheet", "text", "id", "label", "prediction", "date_order"]
_FLAGS = {"sheet": "--sheet", "date_order": "--date-order"}
_MAX_LISTED = 30


@cache
def _templates() -> dict[str, dict[str, str]]:
    """Return the English and Arabic wording of every kind, from resources/*_messages.toml."""
    templates: dict[str, dict[str, str]] = {}
    for file in (files("nadi_core") / "resources").iterdir():
        if file.name.endswith("_messages.toml"):
            templates |= tomllib.loads(file.read_text("utf-8"))
    return templates


class Message(str):
    """An English sentence that remembers its `kind`, a key of a resources/*_messages.toml."""

    kind: str
    values: dict[str, Any]

    def __new__(cls, kind: str, /, **values: Any) -> Self:
        message = super().__new__(cls, _templates()[kind]["en"].format(**values))
        message.kind, message.values = kind, values
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Message, self.kind, **self.values), ()


class FileError(InputError):
    """A refused file. If a choice would mend it, `option` names the choice, among `choices`."""

    def __init__(
        self, kind: str, option: Option | None = None, choices: Sequence[str] = (), **values: Any
    ) -> None:
        self.kind, self.option, self.choices, self.values = kind, option, list(choices), values
        advice = f" Name one with {_FLAGS.get(option, f'--{option}-column')}." if option else ""
        super().__init__(self.reason() + advice)

    def reason(self, language: str = "en") -> str:
        """Return the cause in `en` or `ar`, without the command's flag."""
        message = Message(self.kind, choices=listed(self.choices), **self.values)
        return translated(message, language)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), self.kind, self.option, self.choices, **self.values), ()


def listed(names: Sequence[str]) -> str:
    """Join names with commas, and cut a long list short."""
    return ", ".join([*names[:_MAX_LISTED], *["…"] * (len(names) > _MAX_LISTED)])


def translated(said: object, language: str) -> str:
    """Return a note or an error in `en` or `ar`. One that holds no `Message` stays as it is."""
    if isinstance(said, FileError):
        return said.reason(language)
    if isinstance(said, Exception) and said.args and isinstance(said.args[0], Message):
        said = said.args[0]
    if not isinstance(said, Message):
        return str(said)
    values = {
        name: translated(value, language) if isinstance(value, Message) else value
        for name, value in said.values.items()
    }
    return _templates()[said.kind][language].format(**values)
