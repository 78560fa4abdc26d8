"""The evidence that a word's row is made from: how its uses are spread over the labels.

A word has several *views*, such as its spelling, its consonants and its n-grams, and each is
counted over the primary rows or over all rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from nadi_core.errors import InputError
from nadi_core.members.features import incidence
from nadi_core.members.table.rows import LETTER_GRAMS, NAME_SALT, choose_words
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.characters import ARABIC_BLOCK
from nadi_core.text.hashing import RaggedArray
from nadi_core.text.keys import LONGEST_WORD, gram_keys
from nadi_core.text.lexicon import COUNTED, shipped_lexicon
from nadi_core.text.texts import Texts
from nadi_core.text.tokenising import tokenise
from nadi_core.training.job import Plan

# Each count: the view, the rows that it is counted over, and its smoothing.
WORD_COUNTS = (
    ("spelling", "primary", 0.3),
    ("folded", "primary", 0.3),
    ("folded", "all", 0.3),
    ("folded", "side", 0.3),
    ("consonants", "primary", 0.3),
    ("short grams", "primary", 0.5),
    ("short grams", "all", 0.5),
    ("long grams", "primary", 0.3),
    ("long grams", "all", 0.3),
)
# The view that is all there is of an unknown word, and the view of a pair.
LETTER_COUNTS = (("letters", "primary", 0.5), ("letters", "all", 0.5))
PAIR_COUNTS = (("pair", "primary", 0.3), ("pair", "all", 0.3))
Counts = tuple[tuple[str, str, float], ...]

# A word or a pair gets a row if it is used twice, or once in a primary row.
MIN_SUPPORT = 2

_VOWELS = [ord(letter) - ARABIC_BLOCK for letter in "اوي"]
_MAX_WORDS_A_TEXT = 80
# Among all rows, each label of each corpus counts about as much as this many rows would.
_USUAL_GROUP = 4000


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The distinct words and pairs of the training rows, and which of them each text has.

    `words` and `pairs` have an entry for each word of each text, without repeats. Pair 0 stands for
    all that have too little `support`. `views` has a sparse matrix for each view, of words or pairs
    by keys.
    """

    words: RaggedArray
    pairs: RaggedArray
    word_keys: Ints
    pair_keys: Ints
    letter_keys: Ints
    is_name: Mask
    views: dict[str, csr_array]

    @classmethod
    def of(cls, plan: Plan, max_grams: int) -> "Vocabulary":
        tokens = tokenise(Texts.of(plan.original.texts))
        roles = shipped_lexicon().tag(tokens).roles
        read = choose_words(tokens, roles, True, True)
        if not len(read.keys):
            raise InputError(f"{plan.train.name} has too little Arabic text to learn from.")
        folded = RaggedArray(np.unique(read.folded_keys, return_inverse=True)[1], read.text_starts)
        place = np.arange(len(read.keys)) - read.text_starts[folded.owners]
        kept = folded.firsts & (place < _MAX_WORDS_A_TEXT)
        starts = folded.where(kept).starts

        word_keys, examples, words = np.unique(read.keys[kept], True, True)
        pair_keys, pairs = np.unique(read.pair_keys[kept], return_inverse=True)
        enough = np.bincount(pairs, support(plan)[folded.owners[kept]]) >= MIN_SUPPORT
        pairs = np.where(enough, np.cumsum(enough), 0)[pairs]
        positions = read.positions[kept][examples]
        letters = RaggedArray(tokens.letters, tokens.letter_starts).take(positions)
        is_name = np.asarray(roles[positions] != COUNTED, bool)
        views, letter_keys = _word_views(letters, is_name, max_grams)
        views["pair"] = _one_key_each(np.arange(enough.sum() + 1))
        return cls(
            RaggedArray(words, starts),
            RaggedArray(pairs, starts),
            word_keys,
            np.append(0, pair_keys[enough]),
            letter_keys,
            is_name,
            views,
        )

    @cached_property
    def word_bags(self) -> csr_array:
        """A sparse matrix of shape (texts, words), with a 1 where the text has the word."""
        return incidence(self.words, len(self.word_keys))

    @cached_property
    def pair_bags(self) -> csr_array:
        """A sparse matrix of shape (texts, pairs), with a 1 where the text has the pair."""
        return incidence(self.pairs.where(self.pairs.values > 0), len(self.pair_keys))

    def bags(self, view: str) -> csr_array:
        return self.pair_bags if view == "pair" else self.word_bags


def _word_views(
    letters: RaggedArray, is_name: Mask, max_grams: int
) -> tuple[dict[str, csr_array], Ints]:
    """Return each view of the words, and the keys of the n-grams that `letters` has columns for."""
    salt = (is_name * NAME_SALT).astype(np.uint32)
    is_first = np.zeros(len(letters.values), bool)
    is_first[letters.starts[:-1]] = True
    folded = letters.where(is_first | (letters.values != np.roll(letters.values, 1)))
    consonants = letters.where(is_first | ~np.isin(letters.values, _VOWELS))

    def grams(spelling: RaggedArray, shortest: int, longest: int) -> RaggedArray:
        keys = RaggedArray(*gram_keys(spelling.values, spelling.starts, shortest, longest))
        return RaggedArray(keys.values ^ salt[keys.owners], keys.starts)

    def counted(keys: RaggedArray) -> csr_array:
        distinct, columns = np.unique(keys.values, return_inverse=True)
        return incidence(RaggedArray(columns, keys.starts), len(distinct))

    def whole(spelling: RaggedArray) -> csr_array:
        # The one n-gram that runs from a word's first edge to its last is the word itself.
        prefixes = grams(spelling, 2, LONGEST_WORD + 2)
        last = prefixes.starts[:-1] + spelling.lengths.clip(max=LONGEST_WORD)
        return _one_key_each(prefixes.values[last])

    own = grams(letters, *LETTER_GRAMS)
    keys, uses = np.unique(own.values[~is_name[own.owners]], return_counts=True)
    letter_keys = np.sort(keys[np.argsort(-uses, kind="stable")[:max_grams]])
    kept = own.where(np.isin(own.values, letter_keys))
    columns = RaggedArray(np.searchsorted(letter_keys, kept.values), kept.starts)
    short, long = grams(letters, 2, 4), grams(folded, 5, 6)
    views = {
        "spelling": _one_key_each(np.arange(len(letters))),
        "folded": whole(folded),
        "consonants": whole(consonants),
        "short grams": _damped(counted(short), short),
        "long grams": _damped(counted(long), long),
        "letters": _damped(incidence(columns, len(letter_keys)), own),
    }
    return views, letter_keys


def _one_key_each(keys: Ints) -> csr_array:
    distinct, columns = np.unique(keys, return_inverse=True)
    return incidence(RaggedArray.evenly(columns), len(distinct))


def _damped(view: csr_array, grams: RaggedArray) -> csr_array:
    """Divide each word's cells by the square root of its number of n-grams."""
    return csr_array(diags_array(grams.lengths.clip(1).astype(np.float32) ** -0.5) @ view)


class LabelCounts:
    """Gives the evidence of words and pairs, as it is when some training rows are left out."""

    def __init__(self, plan: Plan, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        accepted = plan.accepted_answers[plan.original_gold]
        # A row that is labelled by region is shared among the region's countries.
        shares = csr_array(accepted / accepted.sum(axis=1, keepdims=True), dtype=np.float32)
        evened = np.sqrt(_USUAL_GROUP / group_sizes(plan)).clip(0.3, 2)
        weights = {"primary": plan.is_primary, "all": evened, "side": evened * ~plan.is_primary}
        self._mass = {
            rows: csr_array(diags_array(weight.astype(np.float32)) @ shares)
            for rows, weight in weights.items()
        }
        everything = np.ones(len(plan.original), bool)
        self._totals = {
            (view, rows): self._count(view, rows, everything).toarray()
            for view, rows, _ in (*WORD_COUNTS, *LETTER_COUNTS, *PAIR_COUNTS)
        }

    def _count(self, view: str, rows: str, among: Mask) -> csr_array:
        """Return the uses of each key under each label, in the rows `among`."""
        by_unit = self._vocabulary.bags(view)[among].T @ self._mass[rows][among]
        return csr_array(self._vocabulary.views[view].sign().T @ by_unit)

    def of_keys(self, view: str, rows: str, smoothing: float, keys: Ints, left_out: Mask) -> Floats:
        """Return log(1 + count / smoothing) by key and label, as if labels had equal text."""
        counts = self._totals[view, rows][keys] - self._count(view, rows, left_out)[keys].toarray()
        sizes = (~left_out * self._vocabulary.words.lengths) @ self._mass[rows]
        # The side corpora lack some labels, whose few uses must not be blown up.
        scales = (np.median(sizes) / sizes.clip(1)).clip(0, 1 if rows == "side" else 9)
        return np.asarray(np.log1p(counts.clip(0) * (scales / smoothing).astype(np.float32)))

    def evidence(self, counts: Counts, units: Ints, left_out: Mask) -> list[Floats]:
        """Return, for each count, the evidence of these words or pairs: (units, labels + 1)."""
        evidence = []
        for view, rows, smoothing in counts:
            own = self._vocabulary.views[view][units]
            used = np.zeros(own.shape[1], bool)
            used[own.indices] = True
            keys = np.flatnonzero(used)
            evidence.append(
                centred(own[:, keys] @ self.of_keys(view, rows, smoothing, keys, left_out))
            )
        return evidence


def centred(evidence: Floats) -> Floats:
    """Return each row less its mean, and then a column for the mean, which shows frequency."""
    mean = evidence.mean(axis=1, keepdims=True)
    return np.hstack([evidence - mean, mean / 4])


def support(plan: Plan) -> Ints:
    """Return what a use in each training row counts towards `MIN_SUPPORT`."""
    return np.asarray(1 + plan.is_primary)


def group_sizes(plan: Plan) -> Ints:
    """Return, for each training row, how many rows of its corpus have its label."""
    groups = plan.corpus_of_row * len(plan.original.labels) + plan.original_gold
    return np.asarray(np.bincount(groups)[groups])
