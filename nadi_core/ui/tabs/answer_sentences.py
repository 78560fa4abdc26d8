"""The plain sentence about this text with which each panel opens."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from nadi_core.analysis.evidence import NEUTRAL_EFFECT, strongest
from nadi_core.analysis.explanation import Explanation
from nadi_core.ensemble.variety import DIALECT, SURE_ENOUGH, UNCLEAR
from nadi_core.labels import MSA, REGIONS, describe, is_right, region_of
from nadi_core.model.answers import Prediction
from nadi_core.model.model import Model
from nadi_core.reports.i18n import Translator
from nadi_core.retrieval.neighbours import tally
from nadi_core.ui.tabs.answer_words import Token, typical_words

_MAX_QUOTED, _LONGEST_QUOTE = 6, 40
# A word is said to be used most in up to this many countries, if they have this share of its map.
_MAX_PLACES, _MIN_LEAD = 4, 0.4
_PUNCTUATION = ".,:;!?()\"'…«»“”،؛؟"


def variety_shown(model: Model, answer: Prediction) -> str:
    """Return the answer's variety, or `unclear` if that would be true of any text.

    A model with only Gulf labels is always sure of "Gulf", and one without MSA of "dialect".
    """
    if answer.variety == DIALECT:
        holds_every_label = MSA not in model.labels
    else:
        holds_every_label = all(region_of(code) == answer.variety for code in model.labels)
    return UNCLEAR if holds_every_label and answer.variety not in model.labels else answer.variety


def about_variety(t: Translator, model: Model, variety: str) -> str:
    if variety == UNCLEAR:
        return t("is_unclear" if MSA in model.labels else "is_undecided")
    if variety in (DIALECT, MSA):
        return t("is_dialect" if variety == DIALECT else "is_msa")
    if variety not in model.labels:
        return t("is_region", place=t.place(variety))
    return t("is_country" if describe(variety).region else "is_label", place=t.place(variety))


def about_spans(t: Translator, codes: Iterable[str]) -> str:
    return t("parts_how", places=t.series(map(t.place, codes)))


def about_words(
    t: Translator, explanation: Explanation, variety: str, tokens: Sequence[Token]
) -> str:
    """Name two words that count for the answer: if possible, dialect words typical of its place."""
    weights = (token.weight for token in typical_words(tokens, explanation.weighed_for))
    typical = [weight for weight in weights if weight and weight.effect > NEUTRAL_EFFECT]
    pulling = typical[:2] or strongest(list(explanation.words), 2)[0]
    place = t.place(explanation.weighed_for)
    if not pulling:
        return t("no_word_points", place=place)
    words = t.series(quoted(t, unpunctuated(effect.word)) for effect in pulling)
    verb = "point" if explanation.weighed_for == variety else "lean"
    return t(f"words_{verb}" if pulling[1:] else f"word_{verb}s", words=words, place=place)


def about_usage(t: Translator, word: str, usage: Mapping[str, float]) -> str:
    """Say where a word is used most: in a few countries, in a region, or nowhere in particular."""
    if not usage:
        return t("word_unknown", word=quoted(t, word))
    ranked = sorted(usage, key=usage.__getitem__, reverse=True)
    leading = [code for code in ranked if usage[code] >= usage[ranked[0]] / 2]
    region = region_of(ranked[0])
    in_region = sum(share for code, share in usage.items() if region_of(code) == region)
    in_leading = sum(usage[code] for code in leading)
    if in_region >= SURE_ENOUGH and (len(leading) > 2 or in_leading < SURE_ENOUGH):
        leading = [region]
    elif len(leading) > _MAX_PLACES or in_leading < _MIN_LEAD:
        return t("used_widely", word=quoted(t, word))
    return t("used_most_in", word=quoted(t, word), places=t.series(map(t.place, leading)))


def about_votes(t: Translator, model: Model, explanation: Explanation) -> str:
    majority, counted = explanation.by_majority, model.voters.counted
    if len(majority.leaders) > 1:
        return t("votes_tied", places=t.series(map(t.place, majority.leaders)))
    if len(counted) > 1:
        place = t.place(majority.leaders[0])
        return t("votes_led", votes=majority.votes, voters=majority.voters, place=place)
    place = _place_to_agree_on(explanation.prediction)
    others = [guess for name, guess in explanation.members.items() if name not in counted]
    agreeing = sum(is_right(guess.dialect, place) for guess in others)
    key = "others_agree" if place == explanation.prediction.variety else "others_guess_alike"
    return t(key, agreeing=agreeing, others=len(others), place=t.place(place))


def about_neighbours(t: Translator, explanation: Explanation) -> str:
    counts = tally(explanation.neighbours)
    if not counts:
        return t("no_neighbours")
    place = _place_to_agree_on(explanation.prediction)
    agreeing = sum(count for code, count in counts.items() if is_right(code, place))
    if agreeing < max(counts.values()):
        place, agreeing = next(iter(counts.items()))
    total = len(explanation.neighbours)
    return t("neighbours_agree", count=agreeing, all=total, place=t.place(place))


def _place_to_agree_on(answer: Prediction) -> str:
    return answer.variety if answer.variety in REGIONS else answer.dialect


def member_titles(t: Translator, model: Model) -> dict[str, str]:
    """Say what each member is. Its own name is added only where two would be called the same."""

    def title(name: str) -> str:
        kind = "names" if model.reads.get(name) == "names" else model.members[name].kind
        keys = [key for key in (f"kind_{kind}_{name}", f"kind_{kind}") if t.has(key)]
        return t(keys[0]) if keys else name

    titles = {name: title(name) for name in model.member_names}
    uses = Counter(titles.values())
    return {
        name: title if uses[title] == 1 else t("named_member", kind=title, name=name)
        for name, title in titles.items()
    }


def unpunctuated(token: str) -> str:
    return token.strip(_PUNCTUATION) or token


def quoted(t: Translator, text: str) -> str:
    return t("quoted", text=text[:_LONGEST_QUOTE] + "…" * (len(text) > _LONGEST_QUOTE))


def quoted_list(t: Translator, texts: Iterable[str]) -> str:
    """Quote the first few of `texts`, each once."""
    quotes = list(dict.fromkeys(quoted(t, text) for text in texts))
    return t.join([*quotes[:_MAX_QUOTED], *["…"] * (len(quotes) > _MAX_QUOTED)])
