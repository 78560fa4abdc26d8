"""The shipped list of names: a gazetteer, model-written lists, and rare words that act like names.

train/lexicon.py builds it. No list holds every official, player and village, so a classifier learns
from the listed names how such words are spelt and which words come next to them.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy.sparse import csr_array, hstack
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import normalize

from nadi_core.corpus import Corpus
from nadi_core.labels import COUNTRIES_21
from nadi_core.members.features import text_units
from nadi_core.support.arrays import Floats, Mask
from nadi_core.text.normalising import Words, fold_all, normalise_all

WORD_LISTS = Path(__file__).parent / "words"

_CLITICS = ("و", "ب", "ل", "ف", "وب", "ول", "وف", "ع", "يا")
# The classifier adds only words that occur fewer times than this, since setting a common word aside
# by mistake costs far more.
_RARE, _MIN_PROBABILITY = 12, 0.3
_CONTEXT_WORDS = 3000


def word_list(name: str) -> list[str]:
    lines = (WORD_LISTS / f"{name}.txt").read_text("utf-8").splitlines()
    return [word.replace("_", " ") for line in lines if line[:1] != "#" for word in line.split()]


def listed_names(gazetteer: Path, corpus: Corpus) -> dict[str, str | None]:
    """Map each form of each listed name, folded, to its Arab country or to None."""
    words = Words(corpus.normalised)
    by_label = text_units(words, "words").T @ corpus.labels.right_for(corpus.require_gold())
    counts = Counter(dict(zip(words.folded_strings, by_label.sum(axis=1), strict=True)))
    commonest = np.array(corpus.labels.codes)[(by_label / by_label.sum(axis=0)).argmax(axis=1)]
    home = dict(zip(words.folded_strings, commonest.tolist(), strict=True))

    written = [name for kind in ("people", "groups", "places") for name in word_list(kind)]
    names: dict[str, str | None] = dict.fromkeys(normalise_all(written))
    places = pq.read_table(gazetteer).sort_by([("kind", "ascending"), ("population", "ascending")])
    columns = (places[column].to_pylist() for column in ("text", "label", "kind"))
    for text, country, kind in zip(*columns, strict=True):
        name = normalise_all([text])[0]
        # Many towns are named with an everyday word. Such a word is common in other countries too,
        # and is not taken as a name.
        rare = counts[name] < 6 and len(name) > 3
        if kind != "city" or name in names or rare or home.get(name) == country:
            names[name] = country if country in COUNTRIES_21 else None

    everyday = set(normalise_all(word_list("everyday")))
    forms: dict[str, str | None] = {}
    for name in sorted(names.keys() - everyday - {""}):
        for form in _with_clitics(name):
            # A short form that is commoner than the name itself is some other word.
            if len(form) > 7 or counts[form] <= max(2, 0.7 * counts[name]):
                forms[form] = names[name]
    return {form: country for form, country in (forms | names).items() if form not in everyday}


def _with_clitics(name: str) -> list[str]:
    forms = [clitic + name for clitic in _CLITICS]
    if name.startswith("ال"):
        forms += [f"ل{name[1:]}", f"ول{name[1:]}", f"ه{name}", f"ك{name}"]
    return fold_all(forms)


def all_names(gazetteer: Path, corpus: Corpus) -> dict[str, str | None]:
    """Return the listed names and the rare words that act like them, each with any Arab country."""
    listed = listed_names(gazetteer, corpus)
    words = Words(corpus.normalised)
    spellings, counts = np.array(words.folded_strings, object), np.bincount(words.texts.values)
    is_listed, seen_twice = np.array([word in listed for word in spellings]), counts >= 2
    features = _features(words, is_listed, seen_twice)
    classifier = HistGradientBoostingClassifier(max_iter=150, random_state=0)
    likely = _held_out(classifier, features, is_listed[seen_twice]) > _MIN_PROBABILITY
    learnt = set(spellings[seen_twice][likely & (counts[seen_twice] < _RARE)])
    return dict.fromkeys(sorted(learnt - set(normalise_all(word_list("everyday"))))) | listed


def _features(words: Words, is_listed: Mask, chosen: Mask) -> Floats:
    """Return the classifier's features for the `chosen` words.

    They are a guess from the neighbouring words, a guess from the letters, the word's length, and
    the counts of related forms of the word.
    """
    ids, counts = words.texts.values, np.bincount(words.texts.values)
    context = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _CONTEXT_WORDS)
    context[is_listed] = _CONTEXT_WORDS + 1
    sides = []
    for shift in (1, -1):
        inside = np.roll(words.texts.owners, shift) == words.texts.owners
        beside = np.where(inside, context[np.roll(ids, shift)], _CONTEXT_WORDS + 2)
        cells = (ids.astype(np.int32), beside.astype(np.int32))
        sides.append(normalize(csr_array((np.ones(len(ids)), cells))[chosen].sqrt()))
    spellings = np.array(words.folded_strings, object)[chosen]
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=5)
    regression = LogisticRegression(C=3, solver="liblinear", dual=True, random_state=0)
    guesses = [
        _held_out(regression, each, is_listed[chosen])
        for each in (hstack(sides, "csr"), letters.fit_transform(spellings))
    ]
    # A name takes no article, suffix or conjugation.
    count = Counter(dict(zip(words.folded_strings, counts, strict=True)))
    kin = [
        [
            len(w),
            *(count[v] for v in (w, "ال" + w, w[1:], w[2:], w[:-1], w[:-2], w + "ها", "و" + w)),
        ]
        for w in spellings
    ]
    return np.column_stack([*guesses, kin])


def _held_out(classifier: object, features: object, is_name: Mask) -> Floats:
    folds = KFold(4, shuffle=True, random_state=0)
    probabilities = cross_val_predict(
        classifier, features, is_name, cv=folds, method="predict_proba"
    )
    return np.asarray(probabilities[:, 1])
