"""One colour for each dialect, the same in every view and in both themes.

A region has a hue and its countries differ in lightness, which colour-blind readers see too.
Nineteen colours are still too many to tell apart at a glance, so a name goes with every one.
"""

import zlib

from nadi_core.labels import MSA, UNDETERMINED, describe

_COUNTRIES = {
    "MA": "#b8431a",
    "DZ": "#f08a5d",
    "TN": "#84351c",
    "LY": "#f9bda0",
    "MR": "#d8672f",
    "EG": "#e0ac00",
    "SD": "#f2de6b",
    "PS": "#12a182",
    "JO": "#0b6e58",
    "LB": "#a9e8d0",
    "SY": "#55c9a5",
    "IQ": "#c4508f",
    "KW": "#1f5fd0",
    "BH": "#6cc3f5",
    "QA": "#34408f",
    "AE": "#2f94e0",
    "SA": "#2a74a0",
    "OM": "#b9d4fa",
    "YE": "#a685e8",
    "DJ": "#8a9a2b",
    "SO": "#5c6a1a",
    MSA: "#85858c",
    UNDETERMINED: "#c2c2c6",
}
_REGIONS = {
    "Maghreb": "#d55e00",
    "Nile": "#e8b923",
    "Levant": "#12a182",
    "Iraq": _COUNTRIES["IQ"],
    "Gulf": "#1f6fc4",
    "Yemen": _COUNTRIES["YE"],
    "Horn of Africa": _COUNTRIES["DJ"],
}

RIGHT = "#2f86d6"
WRONG = "#e0701a"
# Plotly colour scales. They fade to clear, so that they suit a light page and a dark one.
SEQUENTIAL = [[0.0, "rgba(47,134,214,0)"], [1.0, "rgba(47,134,214,1)"]]
DIVERGING = [[0.0, "rgba(224,112,26,1)"], [0.5, "rgba(136,123,120,0)"], [1.0, "rgba(47,134,214,1)"]]


def colour(code: str) -> str:
    """The colour of a label or a region. A city has its country's; a user's label borrows one."""
    known = _COUNTRIES.get(describe(code).country or code) or _REGIONS.get(code)
    return known or list(_COUNTRIES.values())[zlib.crc32(code.encode()) % (len(_COUNTRIES) - 2)]


def ink_on(background: str) -> str:
    """Black or white, whichever has more contrast with a `#rrggbb` colour."""
    channels = (int(background[start : start + 2], 16) / 255 for start in (1, 3, 5))
    red, green, blue = (((channel + 0.055) / 1.055) ** 2.4 for channel in channels)
    return "#000000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 else "#ffffff"
