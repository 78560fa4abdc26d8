"""The reader's notes and refusals, as a kind and its values, so that a page can translate them."""

import tomllib
from collections.abc import Sequence
from functools import cache, partial
from importlib.resources import files
from typing import Any, Literal, Self

from nadi_core.errors import InputError

Option = Literal["sheet", "text", "id", "label", "prediction"]
_MOST_LISTED = 30


@cache
def _templates() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("nadi_core") / "resources/file_messages.toml").read_text("utf-8"))


class Message(str):
    """An English sentence that remembers its `kind`, a key of resources/file_messages.toml."""

    kind: str
    values: dict[str, Any]

    def __new__(cls, kind: str, /, **values: Any) -> Self:
        message = super().__new__(cls, _templates()[kind]["en"].format(**values))
        message.kind, message.values = kind, values
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Message, self.kind, **self.values), ()


class FileError(InputError):
    """A refused file. Where a choice would mend it, `option` is the field of `Columns` to set."""

    def __init__(
        self, kind: str, option: Option | None = None, choices: Sequence[str] = (), **values: Any
    ) -> None:
        self.kind, self.option, self.choices, self.values = kind, option, list(choices), values
        flag = "--sheet" if option == "sheet" else f"--{option}-column"
        super().__init__(self.reason() + (f" Name one with {flag}." if option else ""))

    def reason(self, language: str = "en") -> str:
        """The cause in `en` or `ar`, without the command's flag."""
        listed = [*self.choices[:_MOST_LISTED], *["…"] * (len(self.choices) > _MOST_LISTED)]
        return translated(Message(self.kind, choices=", ".join(listed), **self.values), language)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(FileError, self.kind, self.option, self.choices, **self.values), ()


def translated(said: object, language: str) -> str:
    """A note or an error in `en` or `ar`. One that is not the reader's stays as it is."""
    if isinstance(said, FileError):
        return said.reason(language)
    if not isinstance(said, Message):
        return str(said)
    values = {
        name: translated(value, language) if isinstance(value, Message) else value
        for name, value in said.values.items()
    }
    return _templates()[said.kind][language].format(**values)
