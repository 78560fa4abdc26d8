"""One colour for each dialect, the same in every view and in both themes.

Each region has a range of hues. Within those, the colours of the 18 countries and MSA were searched
for the greatest distance between any two under simulated protanopia, deuteranopia and tritanopia.
Nineteen colours are still too many to tell apart at a glance, so a name goes with every one.
"""

import zlib
from functools import cache, lru_cache

from nadi_core.ensemble.variety import DIALECT, UNCLEAR
from nadi_core.labels import MSA, UNDETERMINED, describe

_COUNTRIES = {
    "MA": "#c66f18",
    "DZ": "#fa6863",
    "TN": "#b92f0c",
    "LY": "#fcb681",
    "MR": "#8a4b2a",
    "EG": "#c5b201",
    "SD": "#eeda37",
    "PS": "#027138",
    "JO": "#55ebc3",
    "LB": "#6bb9ac",
    "SY": "#23a86f",
    "IQ": "#a01675",
    "KW": "#0076d2",
    "BH": "#13bfff",
    "QA": "#7891ff",
    "AE": "#a1d4ff",
    "SA": "#7a88bc",
    "OM": "#3d4bc6",
    "YE": "#8c50a2",
    "DJ": "#8a9a2b",
    "SO": "#5c6a1a",
    MSA: "#737373",
    UNDETERMINED: "#c2c2c6",
}
_REGIONS = {
    "Maghreb": "TN",
    "Nile": "SD",
    "Levant": "SY",
    "Iraq": "IQ",
    "Gulf": "KW",
    "Yemen": "YE",
    "Horn of Africa": "DJ",
}

RIGHT = "#2f86d6"
WRONG = "#e0701a"
# For what belongs to no one place: a word's map, and an answer that is only "a dialect".
ANYWHERE = "#12808a"
_NO_PLACE = {DIALECT: ANYWHERE, UNCLEAR: "#8d979b"}


@lru_cache(maxsize=1024)
def colour(code: str) -> str:
    """Return the colour of a label, a region or a variety, as `#rrggbb`.

    A city has its country's colour, and a user's own label borrows that of some country.
    """
    known = _NO_PLACE.get(code) or _COUNTRIES.get(
        _REGIONS.get(code) or describe(code).country or code
    )
    return known or list(_COUNTRIES.values())[zlib.crc32(code.encode()) % (len(_COUNTRIES) - 2)]


@cache
def ink_on(background: str) -> str:
    """Return black or white, whichever has more contrast with a `#rrggbb` colour."""
    channels = (int(background[start : start + 2], 16) / 255 for start in (1, 3, 5))
    red, green, blue = (((channel + 0.055) / 1.055) ** 2.4 for channel in channels)
    return "#000000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 else "#ffffff"
