"""A row's text as its author wrote it: whole, and in Arabic letters again if it was garbled."""

import html
import re
from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa

from nadi_core.support.arrow import has_any, is_text, strings, utf8

WHOLE_TEXT = "whole_text"

# Where X's APIs and their scrapers keep a post's text, fullest first.
_OWN_TEXT = (
    "note_tweet.text",
    "note_tweet.note_tweet_results.result.text",
    "extended_tweet.full_text",
    "legacy.full_text",
    "full_text",
    "rawContent",
    "text",
)
# A retweet's own text is cut short, and the post that it repeats is whole.
_RETWEETED = ("retweeted_status.", "retweeted_status_result.result.", "retweetedTweet.")
_TEXT_PATHS = [post + text for post in (*_RETWEETED, "") for text in _OWN_TEXT]


def whole_text_paths(names: Collection[str]) -> list[str]:
    """Dotted paths, the first filled one of which is the whole text. None if no text is cut."""
    paths = [path for path in _TEXT_PATHS if path in names or path.split(".")[0] in names]
    plain = [path for path in paths if "." not in path]
    return paths if plain and len(paths) > 1 and WHOLE_TEXT not in names else []


def _unescaped(text: str) -> str:
    from ftfy import fixes

    text = re.sub(r"""^\s*[bu](['"])(.*)\1\s*$""", r"\2", text, flags=re.DOTALL)
    return fixes.fix_surrogates(fixes.decode_escapes(text))


def _from_latin(text: str) -> str:
    import ftfy

    # cp1252 has no character for the second byte of ف, the one Arabic letter that is lost so.
    return ftfy.fix_encoding(re.sub(r"Ù(?:[?\ufffd]|(?=[ØÙ\0-\x7f]|$))", "Ù\x81", text))


def _misread(as_: str, written_in: str) -> Callable[[str], str]:
    return lambda text: text.encode(as_).decode(written_in)


# How Arabic looks after each kind of damage, and the call that undoes it.
_DAMAGE: list[tuple[str, Callable[[str], str]]] = [
    (r"(?:\\u06\w\w){2}|(?:\\x[dD][89]\\x\w\w){2}", _unescaped),
    (r"(?:&#(?:1[56]\d\d|[xX]0?6\w\w);){2}", html.unescape),
    (r"(?:<U\+06\w\w>){2}", lambda t: re.sub(r"<U\+(\w+)>", lambda m: chr(int(m[1], 16)), t)),
    (r"(?:[ØÙÿŸ].){2}|Ã[˜™\x98\x99]Â", _from_latin),
    (r"(?:[طظ].){2}", _misread("cp1256", "utf-8")),
    (
        r"(?s)^(?!.*(?:[\u0600-\u06ff]|[a-z][Á-í])).*?(?=[Á-í]{4})[Á-í]{0,3}[Çáí]",
        _misread("cp1252", "cp1256"),
    ),
]
_MENDS = [(re.compile(pattern).search, mend) for pattern, mend in _DAMAGE]
# Each of those has one of these bytes, which few sound texts have.
_SUSPECT_BYTES = b"\\&<\xc2\xc3"


def mended(text: str) -> str:
    """The text with a wrong encoding or written-out escapes undone, and otherwise as it is."""
    for is_damaged, mend in _MENDS:
        if is_damaged(text):
            # Sound text that only looks damaged does not decode.
            with suppress(ValueError):
                text = mend(text)
    return text


def mended_column(column: pa.Array) -> tuple[pa.Array, int]:
    """`mended` of each text, and how many that changed."""
    if not is_text(column):
        return column, 0
    data, offsets = utf8(column)
    rows = np.flatnonzero(has_any(column, _SUSPECT_BYTES)).tolist()
    texts = {row: str(data[offsets[row] : offsets[row + 1]], "utf-8") for row in rows}
    changed = {row: new for row, text in texts.items() if (new := mended(text)) != text}
    if changed:
        whole = [changed.get(row, text) for row, text in enumerate(column.to_pylist())]
        column = strings(whole).cast(column.type)
    return column, len(changed)
