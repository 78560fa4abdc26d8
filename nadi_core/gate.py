"""Which texts hold no Arabic to judge. The gate stands before the members of every model."""

import re
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from nadi_core.arrays import Floats, Ints
from nadi_core.ngrams import Runs, gram_keys, split, word_keys
from nadi_core.text import MAX_TEXT_LENGTH, Batch, Words

EMPTY = "the text is empty"
TOO_LONG = f"the text is longer than {MAX_TEXT_LENGTH:,} characters"
NO_WORDS = "the text has no words"
OTHER_SCRIPT = "the text is not in Arabic script"
OTHER_LANGUAGE = "the text is in another language that uses Arabic script"

WEIGHTS = Path(__file__).parent / "resources" / "gate.safetensors"
BUCKET_BITS = 17

# Persian and Urdu are learnt from data. These four have none, so their own letters count against
# Arabic. Letters that Arabic writers borrow for ornament count for less, and چ گ ڤ پ ڨ ڭ nothing.
_LETTERS_OF = {
    "Pashto": "ټډړږښګڼۍېځڅ",
    "Sorani": "ڕڵێ",
    "Sindhi": "ٻڀٽٿڃڄڇڌڍڊڏڙڦڻ۽",
    "Uyghur": "ۇۋې",
}
_ORNAMENTS = "ەۆۈٺڪڳڱ۾"
_LETTER_WEIGHT, _ORNAMENT_WEIGHT = 24.0, 12.0

# A text is in another script if it has this many of its letters for each Arabic one.
_OTHER_LETTERS_EACH = 3
# Links, handles, addresses and placeholders.
_NOT_WORDS = re.compile(
    r"(?<![!-~])[!-~]*?(?:://|www\.|\.[a-z]{2,4}/)\S*"
    r"|(?<![\w.+-])[\w.+-]*@[\w.]+"
    r"|USER|URL|NUM|EMOJI|NEWLINE|HASHTAG|EMAIL"
)
_OTHER_LETTER = re.compile(r"[^\W\d_\u0600-\u08ff\u2100-\u214f\ufb50-\ufeff]")


def reasons_to_decline(batch: Batch) -> list[str | None]:
    """For each text, why it gets `und`, or None."""
    words = batch.words
    sizes = np.fromiter(map(len, batch.raw), np.intp, len(batch))
    letters = _text_sums(words, split(words.spelled).lengths - 1)
    foreign = foreignness(words) > 0
    reasons: list[str | None] = [None] * len(batch)
    doubtful = foreign | (sizes > MAX_TEXT_LENGTH) | (sizes >= letters * (_OTHER_LETTERS_EACH + 1))
    for row in np.flatnonzero(doubtful).tolist():
        reasons[row] = _reason(batch.raw[row], letters[row], foreign[row])
    return reasons


def _reason(text: str, arabic_letters: float, foreign: bool) -> str | None:
    if len(text) > MAX_TEXT_LENGTH:
        return TOO_LONG
    if not text.strip():
        return EMPTY
    other_letters = len(_OTHER_LETTER.findall(_NOT_WORDS.sub(" ", text)))
    if other_letters > _OTHER_LETTERS_EACH * arabic_letters:
        return OTHER_SCRIPT
    if not arabic_letters:
        return NO_WORDS
    return OTHER_LANGUAGE if foreign else None


def word_buckets(words: Words) -> list[Runs]:
    """Each word's hashed features: its letters as spelled, its folded n-grams, and itself."""
    whole = Runs(word_keys(words.folded), np.arange(words.count + 1))
    features = [gram_keys(words.spelled, (1,)), gram_keys(words.folded, (2, 3)), whole]
    return [Runs(each.values >> (32 - BUCKET_BITS), each.starts) for each in features]


def foreignness(words: Words) -> Floats:
    """For each text, a score that is positive if it is in another language of Arabic script."""
    weights, bias, letter_weights = _model()
    by_word = _sums(letter_weights.take(words.spelled), split(words.spelled).starts)
    for buckets in word_buckets(words):
        by_word += _sums(weights.take(buckets.values), buckets.starts)
    return np.asarray(_text_sums(words, by_word) / np.sqrt(words.texts.lengths + 1) + bias)


@cache
def _model() -> tuple[Floats, Floats, Floats]:
    stored = load_file(WEIGHTS)
    letter_weights = np.zeros(0x900, np.float32)
    letter_weights[list(map(ord, "".join(_LETTERS_OF.values())))] = _LETTER_WEIGHT
    letter_weights[list(map(ord, _ORNAMENTS))] = _ORNAMENT_WEIGHT
    return stored["weights"].astype(np.float32), stored["bias"], letter_weights


def _text_sums(words: Words, by_word: Floats | Ints) -> Floats:
    texts = words.texts
    return np.asarray(np.bincount(texts.owners, by_word[texts.values], len(texts)), np.float64)


def _sums(values: Floats, starts: Ints) -> Floats:
    """The sum of each run, none of which is empty."""
    return np.asarray(np.add.reduceat(values, starts[:-1]) if len(values) else values)
