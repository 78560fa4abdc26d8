"""The gate: which texts hold no Arabic to judge, or nothing that could show a dialect."""

import re

import numpy as np

from nadi_core.support.arrays import Floats, Ints, Objects
from nadi_core.text import characters
from nadi_core.text.compiling import compiled
from nadi_core.text.keys import LONGEST_WORD, write_gram_keys
from nadi_core.text.lexicon import ARABIC, COUNTED, FOREIGNNESS_SHIFT, MARKED, Lexicon, Tagged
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
# Links, handles, addresses and placeholders.
_NOT_WORDS = re.compile(
    r"(?<![!-~])[!-~]*?(?:://|www\.|\.[a-z]{2,4}/)\S*"
    r"|(?<![\w.+-])[\w.+-]*@[\w.]+"
    r"|USER|URL|NUM|EMOJI|NEWLINE|HASHTAG|EMAIL"
)
_OTHER_LETTER = re.compile(r"[^\W\d_\u0600-\u08ff\u2100-\u214f\ufb50-\ufeff]")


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
        backwards = _known_letters(lexicon, Texts.of([texts[row][::-1] for row in rows.tolist()]))
        reasons[rows[backwards > np.maximum(1.5 * known + 6, 0.7 * letters)[rows]]] = REVERSED
    for row in np.flatnonzero(findings & _MAY_BE_OTHER_SCRIPT).tolist():
        reasons[row] = why_unreadable(texts[row], letters[row]) or reasons[row]
    return reasons


def why_unreadable(text: str, arabic_letters: int) -> str | None:
    """Return the reason if a text is empty, has no words, or is mostly in another script."""
    if not text.strip():
        return EMPTY
    most = OTHER_LETTERS_EACH * arabic_letters
    # The opening of a long page in another script is nearly always enough to tell.
    for part in (text[: _OPENING + 2 * most].rpartition(" ")[0], text):
        if len(_OTHER_LETTER.findall(_NOT_WORDS.sub(" ", part))) > most:
            return OTHER_SCRIPT
    return None if arabic_letters else NO_WORDS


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
