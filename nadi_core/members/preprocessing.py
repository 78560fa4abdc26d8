"""Tweets as each pretrained model saw them in its own training."""

import html
import re
from collections.abc import Sequence
from typing import Literal

from nadi_core.text import MAX_TEXT_LENGTH, normalise_all

Preprocessing = Literal["none", "normalised", "marbert", "arabert", "arabert-twitter"]

# Each also matches the placeholders that public copies of tweets have in its place.
_LINK = re.compile(r"https?://\S+|www\.\S+|\bURL\b|رابطويب")
_EMAIL = re.compile(r"\b[\w.+-]{1,64}@[\w-]+\.[\w.]+|\bEMAIL\b")
_MENTION = re.compile(r"@\w+|\bUSER\b|حسابشخصي")
_LINE_BREAK = re.compile(r"\bNEWLINE\b")
_DIACRITICS_AND_TATWEEL = re.compile("[\u064b-\u0652\u0670\u0640]")
_REPEATS = re.compile(r"(\D)\1{2,}")
_PICTURES = re.compile("[\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]")


def preprocess(texts: Sequence[str], style: Preprocessing) -> list[str]:
    # Tokenisers refuse the lone surrogates that a tweet cut in mid-emoji holds.
    texts = [text[:MAX_TEXT_LENGTH].encode(errors="ignore").decode() for text in texts]
    if style == "none":
        return texts
    if style == "normalised":
        return normalise_all(texts)
    if style == "marbert":
        return [_masked(text, "URL", "EMAIL", "USER") for text in texts]
    if style == "arabert":
        texts = [_PICTURES.sub(" ", text) for text in texts]
    masked = (_masked(text, "[رابط]", "[بريد]", "[مستخدم]") for text in texts)
    return [_REPEATS.sub(r"\1\1", text) for text in masked]


def _masked(text: str, link: str, email: str, mention: str) -> str:
    text = _DIACRITICS_AND_TATWEEL.sub("", html.unescape(text))
    for pattern, mask in ((_LINK, link), (_EMAIL, email), (_MENTION, mention), (_LINE_BREAK, "")):
        text = pattern.sub(f" {mask} ", text)
    return " ".join(text.split())
