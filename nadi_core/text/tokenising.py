"""The tokeniser: one pass over the bytes of texts, which finds their words in Arabic script.

Training, predicting and explaining all read words through it. Links, handles, digits, emoji and
other scripts only separate words, and diacritics and tatweel are passed over.
"""

from typing import NamedTuple

import numpy as np

from nadi_core.support.arrays import Ints
from nadi_core.text import characters
from nadi_core.text.characters import FINAL_ONLY, FIRST_LETTER, FLAGS, KIND, UNUSUAL
from nadi_core.text.compiling import compiled, inner
from nadi_core.text.keys import word_keys
from nadi_core.text.texts import Texts

# A word's flags, beside those of its letters (see `characters`).
IN_HASHTAG, STARTS_SENTENCE = 16, 32
# The flags of a piece, which may be only part of a word: it is a single character; no space stands
# before it; a tatweel stands in that gap or beside it.
_LONE, _TIGHT, _STRETCHED = 64, 128, 256

_SLASH, _COLON, _DOT, _W, _OPENING, _CLOSING = b"/:.w[]"


class Tokens(NamedTuple):
    """The words of some texts. Text `t` has the words from `text_starts[t]` to the next start.

    Word `w` has the `letters` from `letter_starts[w]` to the next start, and was typed as the bytes
    from `starts[w]` to `ends[w]` of its text. Its `folded_keys` entry is that of its letters with
    none doubled, so that حلوو and حلو share it.
    """

    text_starts: Ints
    starts: Ints
    ends: Ints
    flags: Ints
    keys: Ints
    folded_keys: Ints
    letter_starts: Ints
    letters: Ints


def tokenise(texts: Texts) -> Tokens:
    """Return the words of all the texts."""
    return _tokenise(texts.utf8, texts.offsets, characters.character_table())


@compiled
def _tokenise(utf8: Ints, offsets: Ints, table: Ints) -> Tokens:
    texts, size = len(offsets) - 1, offsets[-1] - offsets[0]
    # A word takes at least two bytes and a separator, and three bytes make at most four letters.
    most = size // 3 + texts + 1
    tokens = Tokens(
        np.zeros(texts + 1, np.int64),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.uint16),
        np.empty(most, np.uint32),
        np.empty(most, np.uint32),
        np.empty(most + 1, np.int64),
        np.empty(size * 4 // 3 + 1, np.uint8),
    )
    tokens.letter_starts[0] = words = 0
    for text in range(texts):
        pieces = _cut(utf8[offsets[text] : offsets[text + 1]], table, tokens, words)
        tokens.text_starts[text + 1] = words = _join(tokens, words, pieces)
    return Tokens(
        tokens.text_starts,
        tokens.starts[:words],
        tokens.ends[:words],
        tokens.flags[:words],
        tokens.keys[:words],
        tokens.folded_keys[:words],
        tokens.letter_starts[: words + 1],
        tokens.letters[: tokens.letter_starts[words]],
    )


@inner
def _decode(text: Ints, at: int) -> tuple[int, int]:
    """Return the code point at this byte, and its size. Any past 0xFFFF, such as an emoji, is 0."""
    lead = np.int64(text[np.uint64(at)])
    if 0xC0 <= lead < 0xE0 and at + 1 < len(text):
        return (lead & 0x1F) << 6 | text[np.uint64(at + 1)] & 0x3F, 2
    if 0xE0 <= lead < 0xF0 and at + 2 < len(text):
        return (lead & 0xF) << 12 | (text[at + 1] & 0x3F) << 6 | text[at + 2] & 0x3F, 3
    return (int(lead), 1) if lead < 0x80 else (0, 4 if lead >= 0xF0 else 1)


@inner
def _cut(text: Ints, table: Ints, tokens: Tokens, piece: int) -> int:
    """Write each unbroken run of letters into `tokens` from `piece` on; return the new end."""
    starts, ends, all_flags, letters = tokens.starts, tokens.ends, tokens.flags, tokens.letters
    letter_starts = tokens.letter_starts
    at, flags, in_hashtag, in_handle = 0, STARTS_SENTENCE, False, False
    while at < len(text):
        point, size = _decode(text, at)
        kind = table[np.uint64(point), KIND]
        if kind == characters.LETTER and not in_handle:
            start, written, count, last_flags = at, letter_starts[piece], 0, 0
            while kind in (characters.LETTER, characters.INVISIBLE, characters.TATWEEL):
                if kind == characters.LETTER:
                    column = FIRST_LETTER
                    while table[np.uint64(point), column]:
                        letters[np.uint64(written)] = table[np.uint64(point), column]
                        written, column = written + 1, column + 1
                    flags |= UNUSUAL if last_flags & FINAL_ONLY else 0
                    last_flags = table[np.uint64(point), FLAGS]
                    flags, count = flags | last_flags, count + 1
                stretched = kind == characters.TATWEEL
                at += size
                point, size = _decode(text, at) if at < len(text) else (0, 0)
                kind = table[np.uint64(point), KIND]
            # One word in square brackets is a placeholder, as for a link or a caption's music.
            if not (point == _CLOSING and start and text[start - 1] == _OPENING):
                starts[piece], ends[piece], letter_starts[piece + 1] = start, at, written
                all_flags[piece] = flags | in_hashtag * IN_HASHTAG | (count == 1) * _LONE
                piece += 1
            flags = _TIGHT | stretched * _STRETCHED
            continue
        if _starts_link(text, at):
            while at + size < len(text) and text[at + size] > ord(" "):
                size += 1
        at += size
        if kind == characters.TATWEEL:
            flags |= _STRETCHED
        elif kind not in (characters.LETTER, characters.INVISIBLE, characters.UNDERSCORE):
            in_hashtag = kind == characters.HASH or (in_hashtag and kind == characters.LATIN)
            in_handle = kind == characters.AT
            if kind not in (characters.PUNCTUATION, characters.STOP):
                flags &= ~_TIGHT
            if kind == characters.LINE_END or kind == characters.STOP:
                flags |= STARTS_SENTENCE
    return piece


@inner
def _starts_link(text: Ints, at: int) -> bool:
    """Whether `://` or `www.` starts at this byte."""
    if text[at] == _COLON and at + 2 < len(text):
        return bool(text[at + 1] == _SLASH and text[at + 2] == _SLASH)
    if text[at] == _W and at + 3 < len(text):
        return bool(text[at + 1] == _W and text[at + 2] == _W and text[at + 3] == _DOT)
    return False


@inner
def _join(tokens: Tokens, first: int, last: int) -> int:
    """Make the pieces from `first` to `last` into words, in place, and return where those end."""
    starts, ends, flags, letters = tokens.starts, tokens.ends, tokens.flags, tokens.letters
    letter_starts, keys, folded_keys = tokens.letter_starts, tokens.keys, tokens.folded_keys
    word, piece, read = first, first, letter_starts[first]
    while piece < last:
        end = _last_piece(flags, piece, last)
        stop, written = letter_starts[end + 1], letter_starts[word]
        # A letter said three times or more is only drawn out, and counts once. Two stay two.
        previous, run = 0, 0
        for at in range(read, stop):
            letter = letters[np.uint64(at)]
            run = run + 1 if letter == previous else 1
            letters[np.uint64(written)] = previous = letter
            written += (run <= 2) - (run == 3)
        own_flags = flags[piece]
        for later in range(piece + 1, end + 1):
            own_flags |= flags[later] & ~STARTS_SENTENCE
        starts[word], ends[word], flags[word] = starts[piece], ends[end], own_flags
        keys[word], folded_keys[word] = word_keys(letters, letter_starts[word], written)
        letter_starts[word + 1] = written
        word, piece, read = word + 1, end + 1, stop
    return word


@inner
def _last_piece(flags: Ints, piece: int, last: int) -> int:
    """Return the last piece of the word that starts with `piece`.

    People break a word to slip past filters: و.ا.ي.د, وايـ.ـد, or و ا ي د.
    """
    end = piece
    while end + 1 < last and flags[end + 1] & _TIGHT:
        if not (flags[end] & flags[end + 1] & _LONE or flags[end + 1] & _STRETCHED):
            break
        end += 1
    if end > piece or not flags[piece] & _LONE:
        return end
    while end + 1 < last and flags[end + 1] & (_LONE | _TIGHT) == _LONE:
        end += 1
    # Two lone letters are often real words, such as و and ع.
    return end if end >= piece + 2 else piece
