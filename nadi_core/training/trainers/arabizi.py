"""Fitting the model for Arabizi, from how often each language and country uses each word."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from math import ceil, sqrt
from operator import add
from random import Random

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from nadi_core.corpus import Corpus
from nadi_core.labels import COUNTRIES
from nadi_core.members.arabizi import Arabizi, latin_words, word_sums
from nadi_core.members.features import incidence
from nadi_core.members.linear import length_factors
from nadi_core.members.weights import Weights
from nadi_core.scores import log_softmax
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.hashing import KeyIndex, word_keys
from nadi_core.text.latin import LatinWords
from nadi_core.text.normalising import code_points, normalise_all
from nadi_core.training.trainers.romanise import romanise

# A usage maps each word to how often it is used. The counts need not be whole numbers.
Usage = Mapping[str, float]

# The number of keys in each table. With these, the three come to less than 4 MB.
_GROUP_KEYS, _CARRIED_KEYS, _ATTESTED_KEYS = 130_000, 75_000, 40_000
_WORDS_PER_GROUP = 120_000
# A word is common if it has this share of the words of Arabizi, or of any other group.
_COMMON_SHARE = 1.5e-5
# Counts are raised to this power, so that rare words weigh more than their share. They teach what
# an unseen word looks like.
_FLATTENING = 0.7
# Naive Bayes shrinks each country's counts towards the mean by adding this many uses of a key.
_SMOOTHING = 8.0
# The weight of each of the four kinds of key in `LatinWords.keys`.
_KEY_WEIGHTS = (0.2, 0.6, 0.15, 0.4)


def usage_of(texts: Iterable[str]) -> Usage:
    words = LatinWords.of(list(texts))
    return Counter(words.distinct[at] for at in words.texts.values.tolist())


def blend(parts: Iterable[tuple[Usage, float]]) -> Usage:
    """Merge several usages into one, after scaling each so that its counts add up to its weight."""
    blended: dict[str, float] = defaultdict(float)
    for usage, weight in parts:
        scale = weight / (sum(usage.values()) or 1)
        for word, count in usage.items():
            blended[word] += count * scale
    return blended


def romanised_usage(texts: Sequence[str], code: str, random: Random) -> Usage:
    """Return the usage of Arabic-script texts, in the Latin spellings of the country `code`."""
    counts = Counter(word for text in normalise_all(texts) for word in dict.fromkeys(text.split()))
    usage: dict[str, float] = defaultdict(float)
    for word, count in counts.items():
        tries = ceil(min(count, 2 * sqrt(count)))
        for spelling, times in Counter(romanise(word, code, random) for _ in range(tries)).items():
            for part in latin_words(spelling) if "'" in spelling else spelling.split():
                usage[part] += times * count / tries
    return usage


def _counts(usages: Sequence[Usage]) -> tuple[LatinWords, csr_array]:
    """Return the words of all the usages, and their counts, of shape (n_usages, n_words)."""
    words = LatinWords.of_words(usages)
    counts = np.concatenate([np.fromiter(usage.values(), np.float32) for usage in usages])
    return words, csr_array((counts, words.texts.values, words.texts.starts))


def _commonest_keys(words: LatinWords, weights: Floats, count: int) -> KeyIndex:
    """Return the `count` keys with the greatest total weight, given a weight for each word."""
    keys, places = np.unique(np.concatenate([k.values for k in words.keys]), return_inverse=True)
    totals = np.bincount(places, np.concatenate([weights[k.owners] for k in words.keys]))
    return KeyIndex(np.sort(keys[np.argsort(-totals, kind="stable")[:count]]))


def _features(words: LatinWords, index: KeyIndex) -> csr_array:
    """Return the counts of each word's known keys, of shape (n_words, len(index))."""
    return reduce(add, (incidence(index.find_known(keys), len(index)) for keys in words.keys))


def _index_of(words: Iterable[str]) -> KeyIndex:
    return KeyIndex(np.unique(word_keys(code_points(list(words)))))


def _thinned(usage: Usage, random: Random) -> Usage:
    """Return the flattened shares of the words, with a random sample in place of the rarest."""
    shares = blend([({word: count**_FLATTENING for word, count in usage.items()}, 1)])
    floor = 1 / _WORDS_PER_GROUP
    return {word: max(s, floor) for word, s in shares.items() if s > floor * random.random()}


def _fit_groups(usages: Sequence[Usage], random: Random) -> Weights:
    """Fit a logistic regression from a word to its group of languages, all weighing the same."""
    words, shares = _counts([_thinned(usage, random) for usage in usages])
    index = _commonest_keys(words, shares.sum(axis=0), _GROUP_KEYS)
    features = _features(words, index)[words.texts.values]
    model = LogisticRegression(C=0.3, fit_intercept=False, tol=2e-4, max_iter=300)
    model.fit(features, words.texts.owners, shares.data * _WORDS_PER_GROUP)
    return Weights.quantised(index.keys, model.coef_.T)


def fit_carried(usages: Sequence[Usage]) -> Weights:
    """Fit `Arabizi.carried` by naive Bayes, given each country's transliterated usage."""
    words, counts = _counts(usages)
    sizes = counts.sum(axis=1)
    index = _commonest_keys(words, counts.T @ (1 / sizes), 4 * _CARRIED_KEYS)
    seen = (counts @ _features(words, index)).toarray().T
    expected = (seen / sizes).mean(axis=1, keepdims=True) * sizes
    ratios = np.log((seen + _SMOOTHING) / (expected + _SMOOTHING))
    key_weights = np.zeros(len(index) + 1)
    for keys, weight in zip(words.keys, _KEY_WEIGHTS, strict=True):
        key_weights[index.find(keys.values)] = weight
    weights = (ratios - ratios.mean(axis=1, keepdims=True)) * key_weights[:-1, None]
    kept = np.sort(np.argsort(-weights.var(axis=1) * expected.sum(axis=1))[:_CARRIED_KEYS])
    return Weights.quantised(index.keys[kept], weights[kept])


def fit_arabizi(
    groups: Sequence[Usage],
    carried: Weights,
    real: Corpus,
    *,
    names: Iterable[str],
    likely_names: Iterable[str],
) -> Arabizi:
    """Fit the whole model for Arabizi.

    Args:
        groups: A usage for each of `GROUPS`.
        carried: The result of `fit_carried`.
        real: Real Arabizi, from two countries or more.
        names: Words that are always names.
        likely_names: Words that are names unless they are common in Arabizi.
    """
    common = [{w for w, share in blend([(u, 1)]).items() if share > _COMMON_SHARE} for u in groups]
    reader = Arabizi(
        names=_index_of({*names, *set(likely_names) - common[0]}),
        common=_index_of(set().union(*common)),
        groups=_fit_groups(groups, Random(0)),
        carried=carried,
        attested=Weights.quantised(np.zeros(0, np.uint32), np.zeros((0, 1))),
        attested_columns=np.zeros(1, np.intp),
    )
    words = LatinWords.of(real.texts)
    odds, arabic_words = reader.recognise(words)
    recognised, bag = odds > 0, incidence(arabic_words, len(words.distinct))
    bag = csr_array(bag.multiply(length_factors(bag)))[recognised]
    gold = COUNTRIES.columns(real.require_gold())[recognised]

    # `carried` has not seen the real texts, so they calibrate it as it would be used: on a new
    # source.
    scale = _likeliest_scale(bag @ word_sums(words.keys, carried), gold)
    reader = replace(reader, carried=replace(carried, steps=carried.steps * np.float16(scale)))

    index = _commonest_keys(words, bag.sum(axis=0), _ATTESTED_KEYS)
    model = LogisticRegression(C=0.1, fit_intercept=False, class_weight="balanced", max_iter=300)
    weights = model.fit(bag @ _features(words, index), gold).coef_.T
    if len(model.classes_) == 2:
        weights = weights * [-0.5, 0.5]
    attested = Weights.quantised(index.keys, weights)
    return replace(reader, attested=attested, attested_columns=model.classes_)


def _likeliest_scale(logits: Floats, gold: Ints) -> float:
    """Return the inverse temperature that makes the gold labels likeliest.

    Unlike `fit_scaling`, this counts the probability that goes to labels that `gold` lacks.
    """

    def loss(scale: float) -> float:
        return float(-log_softmax(logits * scale)[np.arange(len(gold)), gold].mean())

    return float(minimize_scalar(loss, bounds=(0.05, 5)).x)
