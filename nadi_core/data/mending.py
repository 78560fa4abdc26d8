"""Undoing the damage that a wrong encoding, or written-out escapes, did to an Arabic text."""

import html
import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from nadi_core.support.arrow import has_any, strings


def _unescaped(text: str) -> str:
    from ftfy import fixes

    text = re.sub(r"""^\s*[bu](['"])(.*)\1\s*$""", r"\2", text, flags=re.DOTALL)
    return fixes.fix_surrogates(fixes.decode_escapes(text))


def _fix_latin_mojibake(text: str) -> str:
    import ftfy

    # cp1252 has no character for the second byte of ف, the one Arabic letter that is lost so.
    return ftfy.fix_encoding(re.sub(r"Ù(?:[?\ufffd]|(?=[ØÙ\0-\x7f]|$))", "Ù\x81", text))


def _recoder(as_: str, written_in: str) -> Callable[[str], str]:
    return lambda text: text.encode(as_).decode(written_in)


# How Arabic looks after each kind of damage, and the call that undoes it.
_DAMAGE: list[tuple[str, Callable[[str], str]]] = [
    (r"(?:\\u06\w\w){2}|(?:\\x[dD][89]\\x\w\w){2}", _unescaped),
    (r"(?:&#(?:1[56]\d\d|[xX]0?6\w\w);){2}", html.unescape),
    (r"(?:<U\+06\w\w>){2}", lambda t: re.sub(r"<U\+(\w+)>", lambda m: chr(int(m[1], 16)), t)),
    (r"(?:[ØÙÿŸ].){2}|Ã[˜™\x98\x99]Â", _fix_latin_mojibake),
    (r"(?:[طظ].){2}", _recoder("cp1256", "utf-8")),
    (
        r"(?s)^(?!.*(?:[\u0600-\u06ff]|[a-z][Á-í])).*?(?=[Á-í]{4})[Á-í]{0,3}[Çáí]",
        _recoder("cp1252", "cp1256"),
    ),
]
_MENDS = [(re.compile(pattern).search, mend) for pattern, mend in _DAMAGE]
# Each kind of damage leaves one of these characters, and so bytes, which few sound texts have.
_SUSPECT = re.compile(r"[\\&<\x80-\xff]").search
_SUSPECT_BYTES = b"\\&<\xc2\xc3"


def mended(text: str) -> str:
    """Return the text in Arabic letters again if it was garbled, and otherwise as it is."""
    for is_damaged, mend in _MENDS if _SUSPECT(text) else ():
        if is_damaged(text):
            # Sound text that only looks damaged does not decode.
            with suppress(ValueError):
                text = mend(text)
    return text


def mended_column(column: pa.Array) -> tuple[pa.Array, int]:
    """Return the column with each text mended, and the number of texts that changed."""
    rows = np.flatnonzero(has_any(column, _SUSPECT_BYTES)).tolist()
    texts = {row: column[row].as_py() or "" for row in rows}
    changed = {row: new for row, text in texts.items() if (new := mended(text)) != text}
    if changed:
        whole = [changed.get(row, text) for row, text in enumerate(column.to_pylist())]
        column = strings(whole).cast(column.type)
    return column, len(changed)
