"""The interface's words in English and Arabic, from the files in `strings/`."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, get_args

from nadi_core.data.messages import translated
from nadi_core.errors import AppError, NadiError
from nadi_core.labels import REGIONS_IN_ARABIC, describe
from nadi_core.resources import WEB
from nadi_core.text import gate
from nadi_core.text.normalising import MAX_TEXT_LENGTH

Language = Literal["en", "ar"]
LANGUAGES: tuple[Language, ...] = get_args(Language)
STRINGS = WEB / "strings"
_REASONS = {
    gate.EMPTY: "reason_empty",
    gate.TOO_LONG: "reason_too_long",
    gate.NO_WORDS: "reason_no_words",
    gate.OTHER_SCRIPT: "reason_other_script",
    gate.OTHER_LANGUAGE: "reason_other_language",
    gate.ARABIZI: "reason_arabizi",
    gate.REVERSED: "reason_reversed",
    gate.NO_EVIDENCE: "reason_no_evidence",
}


@cache
def _strings(name: str) -> dict[str, dict[str, str]]:
    path = STRINGS / f"{name}.toml"
    return tomllib.loads(path.read_text("utf-8")) if path.exists() else {}


@dataclass(frozen=True)
class Translator:
    """Looks a key up in one strings file, and then in the shell's."""

    language: Language = "en"
    file: str = "shell"

    def __call__(self, key: str, /, **values: object) -> str:
        """Plain text, with `values` filled in as by `str.format`."""
        entry = _strings(self.file).get(key) or _strings("shell")[key]
        return entry[self.language].format(**values)

    def has(self, key: str) -> bool:
        return key in _strings(self.file) or key in _strings("shell")

    def tab(self, name: str) -> str:
        return self(f"tab_{name}") if self.has(f"tab_{name}") else name.title()

    def error(self, error: NadiError) -> str:
        """Why something was refused, for someone who has no command line."""
        return self(str(error)) if isinstance(error, AppError) else translated(error, self.language)

    def reason(self, reason: str) -> str:
        """Why the gate declined a text, as a sentence."""
        return replace(self, file="classify")(_REASONS[reason], limit=MAX_TEXT_LENGTH)

    def note(self, note: str) -> str:
        """A note of the reader's about a file."""
        return translated(note, self.language)

    @property
    def rtl(self) -> bool:
        return self.language == "ar"

    def label(self, code: str) -> str:
        """The name of a label or of a region."""
        if code in REGIONS_IN_ARABIC:
            return REGIONS_IN_ARABIC[code] if self.rtl else code
        return describe(code).arabic if self.rtl else describe(code).english

    def labels(self, codes: Iterable[str]) -> str:
        return self.join(map(self.label, codes))

    def join(self, items: Iterable[str]) -> str:
        return ("، " if self.rtl else ", ").join(items)
