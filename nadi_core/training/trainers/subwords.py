"""Learning a sub-word vocabulary, and a first vector for each of its pieces."""

import io

import numpy as np
from scipy.sparse import coo_array
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from sklearn.utils.extmath import randomized_svd

from nadi_core.errors import InputError
from nadi_core.members.cnn import PADDING, UNKNOWN
from nadi_core.support.arrays import Floats
from nadi_core.text.hashing import RaggedArray
from nadi_core.text.normalising import Words

# Rarer words hardly change the vocabulary, and take most of the time.
_WORDS_FOR_VOCABULARY = 120_000
_WINDOW = 4


def fit_splitter(words: Words, algorithm: str, vocabulary: int) -> SentencePieceProcessor:
    """Train SentencePiece on the folded words. Every character is among the pieces."""
    if not words.count:
        raise InputError("The training data has no Arabic text to learn sub-words from.")
    folded, ids = np.unique(words.folded_strings, return_inverse=True)
    counts = np.bincount(ids[words.texts.values])
    common = np.argsort(-counts, kind="stable")[:_WORDS_FOR_VOCABULARY]
    # Besides the characters, there are padding, unknown, and the mark that starts a word.
    smallest = len(set("".join(folded[common]))) + 3
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=(f"{folded[word]}\t{counts[word]}" for word in common),
        input_format="tsv",
        model_writer=model,
        model_type=algorithm if vocabulary > smallest else "char",
        vocab_size=max(vocabulary, smallest),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        pad_id=PADDING,
        unk_id=UNKNOWN,
        bos_id=-1,
        eos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    return SentencePieceProcessor(model_proto=model.getvalue())


def context_vectors(pieces: RaggedArray, vocabulary: int, size: int, seed: int) -> Floats:
    """Return a vector for each piece, such that pieces with similar neighbours are close.

    It is an SVD of the pieces' mutual information, which does the work of word2vec in seconds. The
    result has the shape (`vocabulary`, `size`), and its entries have a variance of about one.
    """
    owners, ids, shape = pieces.owners, pieces.values, (vocabulary, vocabulary)
    together = coo_array(shape, dtype=np.float32).tocsr()
    for gap in range(1, _WINDOW + 1):
        near = np.flatnonzero(owners[gap:] == owners[:-gap])
        together += coo_array((np.ones(len(near), np.float32), (ids[near], ids[near + gap])), shape)
    together = (together + together.T).tocoo()
    totals = together.sum(axis=1)
    contexts = totals**0.75 / max((totals**0.75).sum(), 1)
    information = np.log(together.data / totals[together.row] / contexts[together.col])
    together.data = information.clip(0).astype(np.float32)
    together.eliminate_zeros()
    directions, strengths, _ = randomized_svd(together.tocsr(), size, n_iter=3, random_state=seed)
    vectors = np.zeros((vocabulary, size), np.float32)
    vectors[:, : len(strengths)] = directions * np.sqrt(strengths)
    vectors -= vectors.mean(axis=0)
    return np.asarray(
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6) * size**0.5
    )
