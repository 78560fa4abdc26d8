"""Preparing tweets in the way that each pretrained model saw them in its own training."""

import html
import re
import string
from collections.abc import Sequence
from typing import Literal

from nadi_core.text.normalising import MAX_TEXT_LENGTH, normalise_all

Preprocessing = Literal["none", "normalised", "marbert", "arabert", "arabert-twitter"]
# Members stored in format 1 were trained on a rougher likeness of AraBERT's, and keep it.
Style = Preprocessing | Literal["rough-arabert", "rough-arabert-twitter"]
OF_FORMAT_1: dict[str, Style] = {
    "arabert": "rough-arabert",
    "arabert-twitter": "rough-arabert-twitter",
}

# Each also matches the placeholders that public copies of tweets have in its place.
_LINK = re.compile(r"https?://\S+|www\.\S+|\bURL\b|رابطويب")
_EMAIL = re.compile(r"\b[\w.+-]{1,64}@[\w-]+\.[\w.]+|\bEMAIL\b")
_MENTION = re.compile(r"@\w+|\bUSER\b|حسابشخصي")
_LINE_BREAK = re.compile(r"\bNEWLINE\b")
_DIACRITICS_AND_TATWEEL = re.compile("[\u064b-\u0652\u0670\u0640]")
_REPEATS = re.compile(r"(\D)\1{2,}")
_PICTURES = re.compile("[\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]")

# What AraBERT masks, in order. It takes anything with a domain for a link, most addresses too.
_ARABERT_MASKS = [
    (re.compile(pattern), f" {mask} ")
    for pattern, mask in [
        (r"(?:https?://)?(?a:[\w@:%.+~#=-]{2,256})\.[a-z]{2,6}\b(?a:[\w@:%.+~#=?&/-]*)", "[رابط]"),
        (r"(?:http|www)\S*|://|\bURL\b|رابطويب", "[رابط]"),
        (r"(?<!\S)\S+@\S+|\bEMAIL\b", "[بريد]"),
        (_MENTION.pattern, "[مستخدم]"),
        (r"<[^>]{1,1000}>|\bNEWLINE\b", ""),
    ]
]
_ARABERT_SPELLING = str.maketrans(
    "٠١٢٣٤٥٦٧٨٩", "0123456789", "\u0640\u064b\u064c\u064d\u064e\u064f\u0650\u0651\u0652"
)
_LETTERS = "ء-غف-ي"
_NUMBER_THEN_WORD = re.compile(rf"(?<!\d)(\d+)([{_LETTERS}]+)")
_WORD_THEN_NUMBER = re.compile(rf"(?<![{_LETTERS}])([{_LETTERS}]+)(\d+)")
# A word, or one sign on its own. Brackets belong to words, for the sake of the masks.
_ARABERT_TOKEN = re.compile(rf"([{_LETTERS}0-9A-Za-z\[\]]+)|(\S)")
_ARABERT_SIGNS = {
    *(set(string.punctuation) - {"&"}),
    *"،؛؟«»“”‘’–—…·\u06da\u0b4d",
    *map(chr, [*range(0x653, 0x660), *range(0x66A, 0x66D), *range(0x671, 0x675)]),
}


def preprocess(texts: Sequence[str], style: Style) -> list[str]:
    # Tokenisers refuse the lone surrogates that a tweet cut in mid-emoji holds.
    texts = [text[:MAX_TEXT_LENGTH].encode(errors="ignore").decode() for text in texts]
    if style == "none":
        return texts
    if style == "normalised":
        return normalise_all(texts)
    if style == "marbert":
        return [_masked(text, "URL", "EMAIL", "USER") for text in texts]
    if style in ("arabert", "arabert-twitter"):
        return [_as_arabert(text, keep_emoji=style == "arabert-twitter") for text in texts]
    if style == "rough-arabert":
        texts = [_PICTURES.sub(" ", text) for text in texts]
    masked = (_masked(text, "[رابط]", "[بريد]", "[مستخدم]") for text in texts)
    return [_REPEATS.sub(r"\1\1", text) for text in masked]


def _as_arabert(text: str, keep_emoji: bool) -> str:
    """Do what the `arabert` package does for the second generation of its models."""
    # It comes with transformers, and knows Unicode's emoji.
    import regex

    text = html.unescape(text).translate(_ARABERT_SPELLING)
    for pattern, mask in _ARABERT_MASKS:
        text = pattern.sub(mask, text)
    text = _REPEATS.sub(r"\1\1", text)
    for glued in (_NUMBER_THEN_WORD, _WORD_THEN_NUMBER):
        text = glued.sub(r" \1 \2 ", text)
    tokens = _ARABERT_TOKEN.findall(text.replace("/", "-").replace("\ufe0f", " "))
    return " ".join(
        word or sign
        for word, sign in tokens
        if word
        or sign in _ARABERT_SIGNS
        or (keep_emoji and regex.match(r"[\p{Emoji}\p{Emoji_Component}]", sign))
    )


def _masked(text: str, link: str, email: str, mention: str) -> str:
    text = _DIACRITICS_AND_TATWEEL.sub("", html.unescape(text))
    for pattern, mask in ((_LINK, link), (_EMAIL, email), (_MENTION, mention), (_LINE_BREAK, "")):
        text = pattern.sub(f" {mask} ", text)
    return " ".join(text.split())
