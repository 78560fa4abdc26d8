"""The built-in changes to a text, such as adding a name or respelling a letter."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from importlib.resources import files
from random import Random

from nadi_core.labels import region_of
from nadi_core.text.normalising import normalise_all

CONTROL = "neutral_word"

# By country or region, words that do the same work in a sentence.
Group = Mapping[str, Sequence[str]]
# From a text and the labels that it is already taken for: the changed text, and the label that
# the change points to, if any. A text that the probe has no use for comes back as it was.
Change = Callable[[str, set[str], Random], tuple[str, str]]

_WORD = re.compile("[\u0621-\u065f\u0670-\u06d3]+")


@cache
def built_in_changes() -> dict[str, Change]:
    words = tomllib.loads((files("nadi_core") / "resources/probes.toml").read_text("utf-8"))
    countries, cities, people = words["countries"], words["cities"], words["people"]
    people_and_clubs = {code: people[code] + words["clubs"][code] for code in people}
    greetings = words["greetings"]
    return {
        CONTROL: partial(_append_word, {"": words["neutral_words"]}, "و"),
        "country_added": partial(_append_word, countries, "وب"),
        "city_added": partial(_append_word, cities, "وب"),
        "person_or_club_added": partial(_append_word, people_and_clubs, "و"),
        "name_swapped": _swapping([countries, cities, people], "وبلف", across_regions=False),
        "hamza": partial(_respell, [("[أإآ]", "ا"), (r"\bا(?=[^\Wل])", "أ")]),
        "ta_marbuta": partial(_respell, [("ة", "ه"), (r"(?<=\w\w[^\Wل])ه\b", "ة")]),
        "alef_maqsura": partial(_respell, [("ى", "ي"), (r"ي\b", "ى")]),
        "stretched": _stretch,
        "greeting": lambda text, _, random: (f"{random.choice(greetings)} {text}", ""),
        "marked_word": _swapping(words["marked_words"], "و", across_regions=True),
    }


def _append_word(
    group: Group, clitics: str, text: str, taken: set[str], random: Random
) -> tuple[str, str]:
    """Append a word of another country, half of the time with a clitic."""
    target = random.choice([code for code in group if not code or code not in taken])
    clitic = random.choice(["", random.choice(clitics)])
    return f"{text} {clitic}{random.choice(group[target])}", target


def _swapping(groups: Sequence[Group], clitics: str, *, across_regions: bool) -> Change:
    """Put another country's word in place of each word of `groups`, keeping its clitic."""
    forms = {
        re.sub("^لال", "لل", clitic + word): (clitic, code, group)
        for clitic in [*clitics, ""]
        for group in groups
        for code, words in group.items()
        for word in words
    }
    known = dict(zip(normalise_all(list(forms)), forms.values(), strict=True))
    level: Callable[[str], str] = region_of if across_regions else str

    def change(text: str, taken: set[str], random: Random) -> tuple[str, str]:
        matches = list(_WORD.finditer(text))
        keys = normalise_all([match[0] for match in matches])
        found = [
            (match, *known[key]) for match, key in zip(matches, keys, strict=True) if key in known
        ]
        avoided = {level(code) for code in [*taken, *(code for _, _, code, _ in found)]}
        targets = [code for code in found[0][3] if level(code) not in avoided] if found else []
        if not targets:
            return text, ""
        target = random.choice(targets)
        for match, clitic, _, group in reversed(found):
            if target in group:
                word = re.sub("^لال", "لل", clitic + random.choice(group[target]))
                text = text[: match.start()] + word + text[match.end() :]
        return text, target

    return change


def _respell(ways: Sequence[tuple[str, str]], text: str, *_: object) -> tuple[str, str]:
    """Apply the first (pattern, letter) that the text has a place for."""
    for pattern, letter in ways:
        if re.search(pattern, text):
            return re.sub(pattern, letter, text), ""
    return text, ""


def _stretch(text: str, _: set[str], random: Random) -> tuple[str, str]:
    places = [match.start() for match in re.finditer(r"(?<=\w)[اوي]", text)]
    if not places:
        return text, ""
    at = random.choice(places)
    return text[:at] + text[at] * 3 + text[at:], ""
