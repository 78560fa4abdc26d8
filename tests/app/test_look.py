"""The interface's words and colours."""

import re
import tomllib
from dataclasses import replace
from itertools import combinations
from string import Formatter

import numpy as np
import pytest

from nadi_core.data.messages import FileError
from nadi_core.errors import InputError
from nadi_core.labels import COUNTRIES_21, COUNTRIES_AND_MSA, MSA
from nadi_core.reports.i18n import LANGUAGES, REASON_KEYS, STRINGS, Translator
from nadi_core.reports.markup import STATIC, handles_upright, percent, probability
from nadi_core.reports.palette import RIGHT, WRONG, colour, ink_on
from nadi_core.reports.tile_map import NARROW_PLACES, WIDE_PLACES
from nadi_core.text.gate import MAX_DOCUMENT_LENGTH

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def channels(code):
    return np.array(list(bytes.fromhex(code[1:]))) / 255


def linear(rgb):
    return np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)


def lab(code, vision):
    xyz = TO_XYZ @ np.clip(VISIONS[vision] @ linear(channels(code)), 0, 1)
    x, y, z = np.cbrt(xyz / TO_XYZ.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def contrast(*pair):
    darker, lighter = sorted(TO_XYZ[1] @ linear(rgb) + 0.05 for rgb in pair)
    return lighter / darker


@pytest.mark.parametrize("vision", VISIONS)
def test_colours_stay_apart_for_colour_blind_readers(vision):
    def distance(one, other):
        return np.linalg.norm(lab(one, vision) - lab(other, vision))

    assert min(distance(*pair) for pair in combinations(map(colour, COUNTRIES_AND_MSA), 2)) > 10
    assert distance(colour("KW"), colour("BH")) > 20
    assert distance(RIGHT, WRONG) > 50


@pytest.mark.parametrize("theme", [0, 1], ids=["light", "dark"])
def test_text_has_the_contrast_that_wcag_aa_asks(theme):
    sheet = (STATIC / "css/tokens.css").read_text().split(".dark")[theme]
    tokens = {name: channels(code) for name, code in re.findall(r"--([\w-]+): (#\w+)", sheet)}
    inks = ("ink", "ink-soft", "ink-faint", "accent", "right", "wrong")
    pairs = [(ink, ground) for ink in inks for ground in ("paper", "surface", "sunken")]
    pairs += [("on-accent", "accent"), ("warning", "warning-soft"), ("accent", "accent-soft")]
    assert [pair for pair in pairs if contrast(*map(tokens.get, pair)) < 4.5] == []

    tint = int(re.search(r"--deepest-tint: (\d+)%", sheet)[1]) / 100
    for code in map(colour, [*COUNTRIES_21, MSA]):
        assert contrast(channels(code), channels(ink_on(code))) >= 4.5
        assert contrast(tint * channels(code) + (1 - tint) * tokens["sunken"], tokens["ink"]) >= 4.5


@pytest.mark.parametrize("path", sorted(STRINGS.glob("*.toml")), ids=lambda path: path.stem)
def test_every_string_is_in_both_languages_with_the_same_fields(path):
    for key, entry in tomllib.loads(path.read_text("utf-8")).items():
        assert set(entry) == set(LANGUAGES), key
        english, arabic = ({f[1] for f in Formatter().parse(entry[c]) if f[1]} for c in LANGUAGES)
        assert english == arabic, key


def test_whatever_is_declined_is_told_why_in_either_language(model):
    texts = ["", "و" * (MAX_DOCUMENT_LENGTH + 1), "🙂", "hello", "این یک جمله به زبان فارسی است"]
    texts += ["ههههه", "شلونكم الجو اليوم وايد حلو ودي أروح البحر"[::-1], "ezayak 3amel eh"]
    reasons = {answer.reason for answer in replace(model, arabizi=None).predict(texts)}
    assert len(reasons - {None}) == len(texts)
    english, arabic = ({Translator(c).reason(r) for r in reasons} for c in LANGUAGES)
    assert len(english) == len(arabic) == len(texts)
    assert not re.search("[a-z]", "".join(arabic))


def test_every_reason_of_the_gate_has_its_wording():
    assert len(REASON_KEYS) >= 8
    assert [key for key in REASON_KEYS.values() if not Translator().has(key)] == []


def test_the_arabic_page_explains_in_arabic_even_an_error_that_has_no_translation():
    arabic, error = Translator("ar"), InputError("Something unforeseen.")
    assert re.fullmatch("[^a-z]+Something unforeseen.\u2069", arabic.error(error))
    assert Translator("en").error(error) == str(error)
    assert "بالإنجليزية" not in arabic.error(FileError("old_workbook", file="a.xls"))


def test_every_country_has_a_tile_and_a_city_its_countrys_colour():
    assert set(WIDE_PLACES) == set(NARROW_PLACES) == {*COUNTRIES_21, MSA}
    assert colour("CAI") == colour("EG")


def test_a_handle_is_isolated_and_the_rest_stays_text():
    assert handles_upright("@a_1 هلا <b> x@y") == "<bdi>@a_1</bdi> هلا &lt;b&gt; x@y"


def test_a_percentage_is_never_rounded_to_certainty():
    shown = [percent(share) for share in (0, 0.004, 0.5, 0.996, 1)]
    assert shown == ["0%", "<1%", "50%", ">99%", "100%"]
    assert probability(1.0) == ">99%"
