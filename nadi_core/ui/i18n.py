"""The interface's words in English and Arabic, from the files in `strings/`."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from nadi_core.labels import REGIONS_IN_ARABIC, describe

Language = Literal["en", "ar"]
LANGUAGES: tuple[Language, ...] = get_args(Language)
STRINGS = Path(__file__).parent / "strings"


@cache
def _strings(name: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((STRINGS / f"{name}.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Translator:
    """Looks a key up in one strings file, and then in the shell's."""

    language: Language = "en"
    file: str = "shell"

    def __call__(self, key: str, /, **values: object) -> str:
        """Plain text, with `values` filled in as by `str.format`."""
        entry = _strings(self.file).get(key) or _strings("shell")[key]
        return entry[self.language].format(**values)

    @property
    def rtl(self) -> bool:
        return self.language == "ar"

    def label(self, code: str) -> str:
        """The name of a label or of a region."""
        if code in REGIONS_IN_ARABIC:
            return REGIONS_IN_ARABIC[code] if self.rtl else code
        return describe(code).arabic if self.rtl else describe(code).english
