"""The interface's words in English and Arabic, from the files in resources/web/strings/."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

from nadi_core.data.messages import translated
from nadi_core.ensemble.variety import DIALECT, UNCLEAR
from nadi_core.errors import AppError, NadiError
from nadi_core.labels import REGIONS_IN_ARABIC, describe
from nadi_core.resources import WEB
from nadi_core.text import gate

Language = Literal["en", "ar"]
LANGUAGES: tuple[Language, ...] = get_args(Language)
STRINGS = WEB / "strings"
# The wording of the gate's reason `NO_WORDS` has the key `reason_no_words`, and so on.
REASON_KEYS = {
    reason: f"reason_{name.lower()}"
    for name, reason in vars(gate).items()
    if name.isupper() and isinstance(reason, str) and " " in reason and reason.isascii()
}


@cache
def _strings(file: str) -> dict[str, dict[str, str]]:
    """Return the strings of one file, together with those that every tab has."""
    strings: dict[str, dict[str, str]] = {}
    for name in ("common", "shell", file):
        if (path := STRINGS / f"{name}.toml").exists():
            strings |= tomllib.loads(path.read_text("utf-8"))
    return strings


@dataclass(frozen=True)
class Translator:
    """Gives strings in one language: those of `file`, of shell.toml and of common.toml."""

    language: Language = "en"
    file: str = "shell"

    def __call__(self, key: str, /, **values: object) -> str:
        """Return a string as plain text, with `values` filled in as by `str.format`."""
        return _strings(self.file)[key][self.language].format(**values)

    def has(self, key: str) -> bool:
        return key in _strings(self.file)

    @property
    def rtl(self) -> bool:
        return self.language == "ar"

    def tab(self, name: str) -> str:
        return self(f"tab_{name}") if self.has(f"tab_{name}") else name.title()

    def error(self, error: NadiError) -> str:
        """Say why something was refused, with no mention of the command's flags.

        An error that can reach the page is an `AppError` or holds a `Message`, and so has Arabic
        wording. Should another arrive, the Arabic page says that it failed and quotes the cause.
        """
        if isinstance(error, AppError):
            return self(str(error))
        said = translated(error, self.language)
        if self.rtl and said == str(error):
            return self("untranslated", cause=said)
        return said

    def note(self, note: str) -> str:
        """Translate a note about a file, if it is a `Message`."""
        return translated(note, self.language)

    def reason(self, reason: str) -> str:
        """Say in a sentence why a model gave a text no dialect."""
        return self(REASON_KEYS[reason])

    def label(self, code: str) -> str:
        """Return the name of a label, a region or a variety."""
        if code in (DIALECT, UNCLEAR):
            return self(f"variety_{code}")
        if code in REGIONS_IN_ARABIC:
            return REGIONS_IN_ARABIC[code] if self.rtl else code
        return describe(code).arabic if self.rtl else describe(code).english

    def place(self, code: str) -> str:
        """Return `label` as it stands inside a sentence: "the Gulf", but "Kuwait"."""
        key = f"place_{code.replace(' ', '_')}"
        return self(key) if self.has(key) else self.label(code)

    def labels(self, codes: Iterable[str]) -> str:
        return self.join(map(self.label, codes))

    def join(self, items: Iterable[str]) -> str:
        """Join items with commas."""
        return ("، " if self.rtl else ", ").join(items)

    def series(self, items: Iterable[str]) -> str:
        """Join items as a sentence does: "A, B and C"."""
        if self.rtl:
            return " و".join(items)
        *first, last = items
        return f"{self.join(first)} and {last}" if first else last
