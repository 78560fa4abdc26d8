"""Transliterating Arabic words into Latin letters at random, by the habits of each country.

A habit is a list of rules separated by `|`. A rule is a letter followed by its spellings, and a
spelling that is listed twice is twice as likely. `_` means that nothing is written. As the head of
a rule, `v` stands for a short vowel, `ال` for the article and `a` for a feminine ending.
"""

from functools import cache
from random import Random

from nadi_core.labels import region_of

_COMMON = (
    "ا a|ب b|ت t|ث th th t s|ج j|ح 7 7 h|خ kh kh 5|د d|ذ th z d|ر r|ز z|س s|ش sh|ص s|ض d|ط t"
    "|ظ z d th|ع 3 3 3 3 3 a|غ gh gh gh 8|ف f|ق q g|ك k|ل l|م m|ن n|ه h|ء 2 _|پ p|چ ch|ڤ v|گ g"
    "|و o o oo ou u|ي i i ee e ei|ى i i y|v a a a e e i o u|ال el al il|a a a a ah"
)
_PENINSULA = (
    "ق g g g q 8|ص s s 9|ط t t 6|ث th|ذ th|ظ th th 6' d|ض d th dh 9'|ح 7 7 7 h|غ gh gh 3'"
    "|ي i ee ee ai e|v a a a a e i i o u|ال al al el il"
)
_HABITS = {
    "Maghreb": "ش ch ch ch ch ch ch ch ch ch sh|ق 9 9 9 9 k q|ث t t th|ذ d d d dh|ظ d d dh"
    "|غ gh|خ kh kh kh 5|و ou ou ou o o|ي i|ى i|v a a a e e e o i|ال l l el el al|a a",
    "MA": "ال l l l l l al el|ق 9 9 9 9 9 9 9 k q|v a a a a e o i",
    "DZ": "ح h h h 7|خ kh|ج j j dj|ق k k k 9 9 q|ال l l el el el al",
    "TN": "ا a a a a e|ح 7 7 7 h|خ 5 5 kh|ث th|ذ th th dh d|ض dh dh th d|ظ dh th|و ou ou ou ou o"
    "|v a a a e e e e o i|ال el el l l",
    "LY": "ش sh sh sh ch|ق g g g q 9|و o o ou oo u|ي i i e ee|ى i i y|خ 5 kh",
    "EG": "ج g|ق 2 2 2 2 k _|ث s s t|ذ z z d|ظ z z d|ش sh sh sh sh sh sh sh sh 4|و o o o oo ou"
    "|ي e e ee ee i|ى y y y i|v a a a a e e e o|ال el|a a",
    "SD": "ق g g g q|ث s t|ذ z d|ظ z d|ال al al el|v a a a a i e u o",
    "Levant": "ق 2 2 2 2 k _|ث t s|ذ z z d|ظ z z d|ى i i e y|v a a a e e e i o|ال el el l il"
    "|a a a a e e eh",
    "LB": "ش sh sh sh ch|ا a a e|و ou ou o u|ي i i i e ee ei|ى e e i|ال l l el|a a a e e",
    "JO": "ق 2 2 g g q k",
    "PS": "ق 2 2 2 k q g",
    "Iraq": f"{_PENINSULA}|ص s|ط t t t 6|ك k k k k k ch",
    "Gulf": _PENINSULA,
    "Yemen": f"{_PENINSULA}|ص s|ط t|ق q g",
    "KW": "ج j j j j y ch",
    "BH": "ج j j j j y ch",
    "QA": "ج j j j j y ch",
    "AE": "ج j j j j y ch",
    # Persian and Urdu, which are written without digits.
    "fa": "ح h|خ kh|ع _ a|ق gh|غ gh|ث s|ذ z|ض z|ظ z|ء _|ژ zh|و oo o u|ي i|ى i|v a a e o|a e e eh",
    "ur": "ح h|خ kh|ع _ a|ق q|غ gh|ث s|ذ z|ض z|ظ z|ء _|ٹ t|ڈ d|ڑ r|ں n|ى i e ay|v a a a i u",
}
# Common words, folded, that the rules would get wrong.
_IRREGULAR = {
    "اله": "allah",
    "واله": "wallah walah wallahi",
    "علي": "3ala 3la",
    "حتي": "7ata 7atta hata",
    "الي": "eli elli li illi",
    "و": "w w w we wa",
}
_GUTTURALS = set("حخعغقصضطظ")


@cache
def _habit(code: str) -> dict[str, list[str]]:
    layers = (_COMMON, _HABITS.get(region_of(code)), _HABITS.get(code))
    rules = (rule.split() for layer in layers if layer for rule in layer.split("|"))
    return {letter: [each.strip("_") for each in spellings] for letter, *spellings in rules}


def romanise(word: str, code: str, random: Random) -> str:
    """Return one way in which a writer from the country `code` might type a folded word.

    The result may be several words, since the article and `و` are often written apart.
    """
    habit = _habit(code)
    if word in _IRREGULAR:
        return random.choice(_IRREGULAR[word].split())
    if word.startswith("وال"):
        return f"w {romanise(word[1:], code, random)}"
    if word.startswith("ال") and len(word) > 3:
        article = random.choice(habit["ال"])
        apart = random.random() < (0.2 if article == "l" else 0.6)
        return article + " " * apart + romanise(word[2:], code, random)

    sounds = [_sound(word, place, habit, random) for place in range(len(word))]
    clusters = region_of(code) == "Maghreb"
    # Some writers leave out most short vowels, as Arabic script does.
    fullness = 0.3 if random.random() < 0.2 else 1.0
    spelled, in_cluster = sounds[-1][0], False
    for place in reversed(range(len(word) - 1)):
        (letters, vowel), (_, next_is_vowel) = sounds[place], sounds[place + 1]
        if vowel or next_is_vowel:
            doubled = place and not vowel and len(letters) == 1 and random.random() < 0.06
            spelled, in_cluster = letters * (1 + doubled) + spelled, False
            continue
        if in_cluster or place == len(word) - 2:
            chance = 0.88
        else:
            chance = 0.3 if place else 0.4 if clusters else 0.8
        in_cluster = random.random() >= chance * fullness
        if not in_cluster:
            guttural = _GUTTURALS.intersection(word[place : place + 2]) and random.random() < 0.5
            letters += "a" if guttural else random.choice(habit["v"])
        spelled = letters + spelled
    return spelled


def _sound(word: str, place: int, habit: dict[str, list[str]], random: Random) -> tuple[str, bool]:
    """Return a spelling of the letter at `place`, and whether it is a vowel."""
    letter, last = word[place], place == len(word) - 1
    before, after = word[place - 1 : place], word[place + 1 : place + 2]
    if letter == "ا":
        if last and before == "و" and place > 2:
            return "", True
        return random.choice(habit["ا"] if place else "aaaei"), True
    if letter in "وي":
        plural = letter == "و" and word[place + 1 :] == "ا" and place > 1
        beside_vowel = before == "ا" or after in ("ا", "و") or (letter, after) == ("و", "ي")
        if not place or (beside_vowel and not plural):
            return "w" if letter == "و" else "y", False
        if letter == "ي" and word[place + 1 :] == "ه":
            return random.choice(("iy", "ey", "i", "y")), False
        return random.choice(habit["ى" if last and letter == "ي" else letter]), True
    # Folding has merged the feminine ending with the pronoun "him".
    if letter == "ه" and last and place > 1 and before not in "او":
        return ("o" if random.random() < 0.12 else random.choice(habit["a"])), True
    return random.choice(habit.get(letter, [""])), False
