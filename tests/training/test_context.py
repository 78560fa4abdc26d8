"""Retrieved context: what a member may read, and what it never may."""

import json
from dataclasses import replace

import numpy as np
import pytest

import nadi_core
from nadi_core.cli import main
from nadi_core.corpus import Corpus
from nadi_core.data.reading import read_corpus
from nadi_core.members.kinds import TWEETS_FILE
from nadi_core.text.normalising import row_hashes

READER = {"name": "reader", "kind": "context", "settings": {"k": 5}}


@pytest.fixture(scope="module")
def run(recipe, arguments, tweets, tmp_path_factory):
    """A model trained on a file with disguised copies of its own rows and of dev rows."""
    from nadi_core.members.transformers.retrieved_context import ContextMember

    folder = tmp_path_factory.mktemp("context")
    train, dev = read_corpus(tweets.train), read_corpus(tweets.dev)
    copied = Corpus.join([train.take(range(20)), dev.take(range(10))])
    copies = replace(copied, texts=tuple(f"@sam {text}!!" for text in copied.texts))
    file = tweets.write(Corpus.join([train, copies]), folder / "train.tsv")
    reads, inputs = [], ContextMember._inputs

    def recorded(self, texts):
        found = inputs(self, texts)
        reads.extend((text, context) for text, (_, context) in zip(texts, found, strict=True))
        return found

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ContextMember, "_inputs", recorded)
        assert main(arguments(recipe(READER), folder / "model", train=[file])) == 0
    return folder / "model", reads


@pytest.fixture(scope="module")
def reader(run):
    return nadi_core.load(run[0]).members["reader"]


def test_it_learns(run, accuracy):
    assert accuracy(nadi_core.load(run[0])) > 0.9


def test_no_row_read_itself_or_a_copy_in_training(run):
    _, reads = run
    assert sum(text.startswith("@sam") for text, _ in reads) == 20
    for text, context in reads:
        own, *others = row_hashes([text, *(tweet for _, tweet in context)])
        assert len(set(others)) == 5
        assert own not in others


def test_no_dev_row_enters_the_index(run, tweets):
    held = json.loads((run[0] / "members/reader" / TWEETS_FILE).read_bytes())
    assert [text for _, text in held] == list(read_corpus(tweets.train).texts)


def test_a_new_tweet_reads_its_nearest_by_euclidean_distance(run, reader, tweets):
    from nadi_core.text.batches import Batch

    text = tweets.unseen.texts[0]
    vectors = reader.embed(Batch([text, *(tweet for _, tweet in reader.index.tweets)]))
    distances = np.linalg.norm(vectors[1:] - vectors[0], axis=1)
    context = nadi_core.load(run[0]).context(text)["reader"]
    found = distances[[reader.index.tweets.index(pair) for pair in context]]
    np.testing.assert_allclose(found, np.sort(distances)[:5], atol=0.01)


def test_each_tweet_follows_its_labels_own_token(reader, tweets):
    text, tokenise = tweets.unseen.texts[0], reader.reader.tokeniser
    *expected, end = tokenise([text])[0]
    for code, tweet in reader.context(text):
        expected += [reader.label_tokens[code], *tokenise([tweet], bare=True)[0]]
    assert reader.tokens([text]) == [[*expected, end]]
    assert min(reader.label_tokens.values()) >= len(tokenise.pretrained)


@pytest.mark.parametrize(("room", "tweets_read"), [(-3, 0), (0, 0), (1, 0), (3, 1), (13, 2)])
def test_context_is_cut_before_the_tweet(reader, tweets, room, tweets_read):
    text = tweets.unseen.texts[0]
    (alone,) = reader.reader.tokeniser([text])
    short = replace(reader, context_length=len(alone) + room)
    (ids,) = short.tokens([text])
    assert ids[: len(alone) - 1] == alone[:-1]
    assert len(ids) <= len(alone) + max(room, 0)
    assert len(short.context(text)) == tweets_read


def test_the_model_is_as_private_as_its_corpus(run, nadi, recipe, arguments, tweets, tmp_path):
    assert nadi_core.load(run[0]).provenance.private
    assert "Do not publish it" in (run[0] / "README.md").read_text("utf-8")
    assert nadi("data", "add", "open", tweets.train, "--role", "reference", "--public")[0] == 0
    warm = recipe(READER | {"settings": {"k": 1, "epochs": 1, "warm_epochs": 1, "batch_size": 128}})
    assert nadi(*arguments(warm, tmp_path / "m", train=["open"]))[0] == 0
    assert not nadi_core.load(tmp_path / "m").provenance.private


def test_a_small_index_gives_what_it_has(torch):
    from nadi_core.members.transformers.retrieved_context import ContextIndex

    corpus = Corpus.of(["واش دابا", "واش  دابا!", "ازيك", "hello"], ["MA", "EG", "EG", "LB"])
    index = ContextIndex.build(corpus, lambda texts: np.eye(len(texts), dtype=np.float32))
    assert index.nearest(["وااااش دابا"], np.eye(2)[:1], k=10) == [[("EG", "ازيك")]]
