"""The gate: which texts hold no Arabic to judge, or nothing that could show a dialect."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from nadi_core.support.arrays import Floats, Ints, Mask, Objects
from nadi_core.text import characters
from nadi_core.text.compiling import compiled
from nadi_core.text.keys import LONGEST_WORD, write_gram_keys
from nadi_core.text.lexicon import ARABIC, COUNTED, FOREIGNNESS_SHIFT, MARKED, Lexicon, Tagged
from nadi_core.text.noise import prose_of
from nadi_core.text.normalising import MAX_TEXT_LENGTH
from nadi_core.text.texts import Texts
from nadi_core.text.tokenising import Tokens, tokenise

# A word table takes time in step with a text's length, so it can read a whole web page or a book.
MAX_DOCUMENT_LENGTH = 2_000_000

EMPTY = "the text is empty"
TOO_LONG = f"the text is longer than {MAX_TEXT_LENGTH:,} characters"
DOCUMENT_TOO_LONG = f"the text is longer than {MAX_DOCUMENT_LENGTH:,} characters"
NO_WORDS = "the text has no words"
OTHER_SCRIPT = "the text is not in Arabic script"
TOO_FEW_WORDS = "the text is in Latin letters, with too few words to tell whether it is Arabic"
OTHER_LANGUAGE = "the text is in another language that uses Arabic script"
ARABIZI = "the text is Arabic in Latin letters, which this model cannot read"
REVERSED = "the letters are in reverse order, as when text is copied from a PDF"
DOTLESS = "the text is written in dotless letters, which this model cannot read"
NO_EVIDENCE = "nothing here shows a dialect"

# A word's foreignness is its log-odds of being from another language, in these steps. It is the sum
# of weights for the word and for its n-grams of these lengths, each hashed to this many bits.
FOREIGNNESS_STEP = 1 / 8
LANGUAGE_GRAMS, BUCKET_BITS = (1, 4), 18

# What the compiled pass finds of a text. The last two ask for a closer look, which few texts need.
_NO_EVIDENCE, _OTHER_LANGUAGE, _DOTLESS, _MAY_BE_REVERSED, _MAY_BE_OTHER_SCRIPT = 1, 2, 4, 8, 16

# A text is in another script if it has this many of its letters for each Arabic one.
OTHER_LETTERS_EACH = 3
_OPENING = 40
# Arabic script, and signs that only look like letters.
_NO_OTHER_LETTERS = ((0x600, 0x900), (0x2100, 0x2150), (0xFB50, 0xFF00))


def reasons_to_decline(
    lexicon: Lexicon, texts: Texts, tokens: Tokens, tagged: Tagged, *, needs_evidence: bool
) -> Objects:
    """Return, for each text, why it gets `und`, or None if it can be judged.

    With `needs_evidence`, a text must hold an Arabic word that is no name and in no set phrase.
    """
    findings, letters, known = _inspect(
        texts.offsets, tokens, tagged, lexicon.gram_weights, lexicon.language_weights
    )
    reasons = np.empty(len(texts), object)
    if not findings.any():
        return reasons
    if needs_evidence:
        reasons[findings & _NO_EVIDENCE > 0] = NO_EVIDENCE
    reasons[findings & _OTHER_LANGUAGE > 0] = OTHER_LANGUAGE
    reasons[findings & _DOTLESS > 0] = DOTLESS
    if len(rows := np.flatnonzero(findings & _MAY_BE_REVERSED)):
        backwards = _known_letters(lexicon, Texts.of([text[::-1] for text in texts.strings(rows)]))
        reasons[rows[backwards > np.maximum(1.5 * known + 6, 0.7 * letters)[rows]]] = REVERSED
    if len(rows := np.flatnonzero(findings & _MAY_BE_OTHER_SCRIPT)):
        reasons[rows] = why_unreadable(texts.strings(rows), letters[rows], otherwise=reasons[rows])
    return reasons


def why_unreadable(texts: Sequence[str], arabic_letters: Ints, otherwise: Objects) -> Objects:
    """Give a reason to each text that is empty, has no words, or is mostly in another script.

    Any other text keeps the reason that it has in `otherwise`.
    """
    most = OTHER_LETTERS_EACH * arabic_letters
    # The opening of a long page in another script is nearly always enough to tell.
    openings = [
        text if len(text) <= end else text[:end].rpartition(" ")[0]
        for text, end in zip(texts, (_OPENING + 2 * most).tolist(), strict=True)
    ]
    letters = _count_other_letters(openings)
    if unsure := [r for r in np.flatnonzero(letters <= most).tolist() if texts[r] != openings[r]]:
        letters[unsure] = _count_other_letters([texts[row] for row in unsure])
    reasons = otherwise.copy()
    reasons[arabic_letters == 0] = NO_WORDS
    reasons[letters > most] = OTHER_SCRIPT
    reasons[[not text or text.isspace() for text in texts]] = EMPTY
    return reasons


def _count_other_letters(texts: Sequence[str]) -> Ints:
    points = prose_of(texts)
    is_letter = _other_letters().take(points, mode="clip")
    return np.asarray(np.diff(np.cumsum(is_letter)[points == ord("\n")], prepend=0))


@cache
def _other_letters() -> Mask:
    """Return which code points are letters of another script. No letter lies past this table."""
    every = np.arange(0x40000, dtype=np.uint32).view("U1")
    is_letter = np.strings.isalnum(every) & ~np.strings.isdecimal(every)
    for start, end in _NO_OTHER_LETTERS:
        is_letter[start:end] = False
    return np.asarray(is_letter)


def _known_letters(lexicon: Lexicon, texts: Texts) -> Ints:
    tokens, weights = tokenise(texts), (lexicon.gram_weights, lexicon.language_weights)
    return _inspect(texts.offsets, tokens, lexicon.tag(tokens), *weights)[2]


@compiled
def _inspect(
    offsets: Ints, tokens: Tokens, tagged: Tagged, gram_weights: Ints, language_weights: Floats
) -> tuple[Ints, Ints, Ints]:
    """Return each text's findings, its Arabic letters, and how many of those are in known words."""
    count, (bias, unusual_weight) = len(offsets) - 1, language_weights
    findings = np.zeros(count, np.uint8)
    all_letters, all_known = np.zeros(count, np.int64), np.zeros(count, np.int64)
    text_starts, letter_starts, flags = tokens.text_starts, tokens.letter_starts, tokens.flags
    roles, entries = tagged
    grams = np.empty(4 * (LONGEST_WORD + 2), np.uint32)
    for text in range(count):
        letters = known = counted = arabic = marked = dotless = dotted = 0
        foreignness = 0.0
        for word in range(text_starts[text], text_starts[text + 1]):
            first, last, entry = letter_starts[word], letter_starts[word + 1], entries[word]
            letters += last - first
            known += (last - first) * (entry & ARABIC > 0 or roles[word] != COUNTED)
            dotless += flags[word] & characters.DOTLESS > 0
            dotted += flags[word] & characters.DOTTED > 0
            if roles[word] != COUNTED:
                continue
            counted, marked = counted + 1, marked + (entry & MARKED > 0)
            if entry & ARABIC:
                arabic += 1
                foreignness += np.int64(entry >> FOREIGNNESS_SHIFT & 0xFF) - 128
                continue

            for at in range(
                write_gram_keys(tokens.letters, first, last, *LANGUAGE_GRAMS, grams, 0)
            ):
                foreignness += gram_weights[grams[at] >> 32 - BUCKET_BITS]
            foreignness += gram_weights[tokens.folded_keys[word] >> 32 - BUCKET_BITS]
            foreignness += unusual_weight * (flags[word] & characters.UNUSUAL > 0)
        other_bytes = offsets[text + 1] - offsets[text] - 2 * letters
        findings[text] = (
            _NO_EVIDENCE * (arabic == 0)
            | _OTHER_LANGUAGE * (foreignness * FOREIGNNESS_STEP / np.sqrt(counted + 1) + bias > 0)
            | _DOTLESS * (dotless > dotted)
            | _MAY_BE_REVERSED * (known < min(0.6 * letters, (letters - 6) / 1.5))
            # Words that show a dialect are judged, however much else stands round them.
            | _MAY_BE_OTHER_SCRIPT * (marked == 0 and other_bytes >= OTHER_LETTERS_EACH * letters)
        )
        all_letters[text], all_known[text] = letters, known
    return findings, all_letters, all_known
