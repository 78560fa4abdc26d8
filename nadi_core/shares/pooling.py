"""Pooling: one answer for several texts from one source, such as an author or a channel.

Texts that agree make the answer surer than any of them is alone, and texts that disagree make it
less sure.
"""

import re
from collections.abc import Sequence

import numpy as np

from nadi_core.corpus import row_numbers
from nadi_core.ensemble.likelihood import DevScores, assumed_prior, pooled
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.latin import LatinWords
from nadi_core.text.normalising import normalise_all

# Added to each likelihood, so that one quoted sentence cannot rule a dialect out for its group.
_LIKELIHOOD_FLOOR = 0.002
# These two make the confidence match the accuracy (benchmarks/pooled_accuracy.py). The first is the
# correlation between the errors on one source's texts. The second is how sharply a group stops
# counting as one dialect as its texts disagree.
_CORRELATION, _STRICTNESS = 0.03, 0.7

_HASHTAG = re.compile(r"[#＃]\S+")
# A retweet is cut off at 140 characters, so tweets are compared by their first letters. Longer
# texts are compared whole, as documents from one source often open alike.
_LONGEST_TWEET, _LETTERS_COMPARED = 320, 70
# Real Arabizi was at hand from only a few countries, so its reader takes a greeting that all Arabs
# use for theirs. Such errors would add up. So a group's Arabizi texts of up to this many words are
# averaged, and count as one text between them.
_FEW_WORDS = 5


class GroupEvidence:
    """The evidence for each group's dialect, gathered from rows that come a batch at a time.

    It keeps a few sums for each group, and eight bytes for each distinct text.

    Args:
        labels: The columns of the scores that will be added.
        dev: The model's `dev_scores`. Without them, the scores are taken to assume that all labels
            are equally common.
    """

    def __init__(self, labels: LabelSpace, dev: DevScores | None = None) -> None:
        self._labels = labels
        self._prior = np.full(len(labels), 1 / len(labels)) if dev is None else assumed_prior(dev)
        # The support that a label's own rows give it on average: more if it is easy to tell.
        self._usual_support = np.ones(len(labels))
        if dev is not None:
            support, gold = _support(dev[0].probabilities), labels.columns(dev[1])
            for label in np.unique(gold):
                self._usual_support[label] = support[gold == label, label].mean()
        self._positions: dict[str, int] = {}
        # Each group has two rows of sums, the second for its short Arabizi. A row holds each
        # label's log-likelihood, then their support, then their probability, and last a count.
        self._sums = np.zeros((0, 2, 3 * len(labels) + 1))
        # The sorted hashes of the (group, wording) pairs that have been counted.
        self._counted = np.zeros(0, np.int64)
        self._msa_apart = False

    def __len__(self) -> int:
        return len(self._positions)

    def add(
        self, scores: Scores, groups: Sequence[str], texts: Sequence[str] | None = None
    ) -> Mask:
        """Add each row to its group, and return which rows counted.

        A row that is `und` does not count. If the rows' `texts` are given, neither does a copy or a
        retweet of a text that the group already has.
        """
        if len(groups) != len(scores):
            raise InputError(f"There are {len(scores):,} rows but {len(groups):,} group names.")
        positions = [self._positions.setdefault(group, len(self)) for group in groups]
        if len(self) > len(self._sums):
            self._sums = np.pad(self._sums, ((0, len(self)), (0, 0), (0, 0)))
        counts, short_arabizi = scores.answered.copy(), np.zeros(len(scores), bool)
        if texts is not None:
            wordings, short_arabizi = _wordings(texts)
            hashes = np.fromiter(map(hash, zip(positions, wordings, strict=True)), np.int64)
            counts[counts] = self._are_new(hashes[counts])
        p = scores.probabilities
        log_likelihoods = np.log(p / self._prior + _LIKELIHOOD_FLOOR)
        support = _support(p) / self._usual_support
        rows = np.column_stack([log_likelihoods, support, p, np.ones(len(p))])
        places = np.array(positions, np.intp), short_arabizi.astype(np.intp)
        np.add.at(self._sums, places, rows * counts[:, None])
        self._msa_apart = scores.msa_apart
        return counts

    def _are_new(self, hashes: Ints) -> Mask:
        """Return which of `hashes` are met for the first time, and remember those."""
        distinct, firsts = np.unique(hashes, return_index=True)
        places = np.searchsorted(self._counted, distinct)
        unseen = places == np.searchsorted(self._counted, distinct, side="right")
        self._counted = np.insert(self._counted, places[unseen], distinct[unseen])
        new = np.zeros(len(hashes), bool)
        new[firsts[unseen]] = True
        return new

    def scores(self, groups: Sequence[str], ids: Sequence[str] | None = None) -> Scores:
        """Return the pooled scores of each of `groups`. A group with no answered row is `und`."""
        added, averaged = self._sums[[self._positions[group] for group in groups]].swapaxes(0, 1)
        sums = added + averaged / np.maximum(averaged[:, -1:], 1)
        (log_likelihoods, support, probabilities), sizes = np.hsplit(sums[:, :-1], 3), sums[:, -1:]
        rows = np.maximum(sizes, 1)
        as_one = pooled(log_likelihoods, rows[:, 0], self._prior, _CORRELATION)
        # As far as the best label's support falls short of 1, the group is a mix of its rows.
        best = np.take_along_axis(support, as_one.argmax(axis=1)[:, None], axis=1)
        independent = rows / (1 + _CORRELATION * (rows - 1))
        agreement = np.exp(-_STRICTNESS * independent * np.maximum(1 - best / rows, 0) ** 2)
        mixed = (agreement * as_one + (1 - agreement) * probabilities / rows) * (sizes > 0)
        row_ids = row_numbers(len(groups)) if ids is None else tuple(ids)
        return Scores(row_ids, self._labels, mixed.astype(np.float32), self._msa_apart)


def _wordings(texts: Sequence[str]) -> tuple[list[str], Mask]:
    """Return what each text shares with its copies, and which are short and in Latin letters.

    Copies share their letters, and may differ in handles, links, hashtags, emoji and "RT".
    """
    arabic = normalise_all([_HASHTAG.sub(" ", text) for text in texts])
    letters, short_arabizi = [each.replace(" ", "") for each in arabic], np.zeros(len(texts), bool)
    if latin_rows := [row for row, own in enumerate(letters) if not own]:
        latin = LatinWords.of([texts[row] for row in latin_rows])
        of_rows = np.split(latin.texts.values, latin.texts.starts[1:-1])
        for row, words in zip(latin_rows, of_rows, strict=True):
            letters[row] = "".join(latin.distinct[word] for word in words)
            short_arabizi[row] = 0 < len(words) <= _FEW_WORDS
    wordings = [
        (own[:_LETTERS_COMPARED] if len(text) <= _LONGEST_TWEET else own) or text
        for text, own in zip(texts, letters, strict=True)
    ]
    return wordings, short_arabizi


def _support(probabilities: Floats) -> Floats:
    """Return the probabilities scaled so that a true label's is 1 on average, if calibrated."""
    return np.asarray(probabilities / ((probabilities**2).sum(axis=1, keepdims=True) + 1e-9))


def pool_groups(
    scores: Scores,
    groups: Sequence[str],
    dev: DevScores | None = None,
    texts: Sequence[str] | None = None,
) -> Scores:
    """Return one row of scores for each group.

    Args:
        scores: A model's scores for some texts.
        groups: The name of each row's group, such as its author.
        dev: The model's `dev_scores`, which tell how common it takes each label to be.
        texts: The rows' texts. With them, copies and retweets count once in their group.

    Returns:
        Scores whose ids are the groups' names, in the order in which those first appear.

    Raises:
        InputError: There is not one group name for each row.

    Example:
        >>> import nadi_core
        >>> model = nadi_core.load()
        >>> texts = ["إنت عامل إيه النهارده", "مش عايز حاجة دلوقتي", "واش كاين شي جديد دابا"]
        >>> by_author = pool_groups(model.scores(texts), ["a", "a", "b"], model.dev_scores, texts)
        >>> by_author.ids, by_author.predicted.tolist()
        (('a', 'b'), ['EG', 'MA'])
    """
    evidence = GroupEvidence(scores.labels, dev)
    evidence.add(scores, groups, texts)
    names = list(dict.fromkeys(groups))
    return evidence.scores(names, names)
