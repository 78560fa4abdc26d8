"""Made-up tweets that a minute model can learn, and minute pretrained models to learn them."""

import gc
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from nadi_core.cli import main
from nadi_core.corpus import Corpus

MARKERS = {
    "MA": ["واش", "بزاف", "دابا"],
    "EG": ["ازيك", "دلوقتي", "عايز"],
    "LB": ["هلق", "كتير", "بدي"],
    "AE": ["شحالك", "وايد", "الحين"],
    "SO": ["صومال", "مقديشو", "هرجيسا"],
}
CODES = ("MA", "EG", "LB", "AE")
FILLERS = "اليوم البيت الناس الشغل في من على مع هذا كان قال الصبح الليل السوق الطريق الاكل".split()  # noqa: SIM905
WORDS = [*FILLERS, *(word for words in MARKERS.values() for word in words)]
QUICK = {"epochs": 3, "batch_size": 16, "learning_rate": 0.01, "preprocessing": "none"}


def made_up(rows, seed, codes=CODES, name="made-up"):
    """Each tweet is some common words, and two that give its label away."""
    draw = random.Random(seed)
    gold = [codes[row % len(codes)] for row in range(rows)]
    texts = []
    for code in gold:
        words = [*draw.sample(FILLERS, draw.randint(4, 7)), *draw.sample(MARKERS[code], 2)]
        texts.append(" ".join(draw.sample(words, len(words))))
    return Corpus.of(texts, gold, name)


def write(corpus, path, spellings=None):
    labels = [(spellings or {}).get(code, code) for code in corpus.gold]
    rows = zip(corpus.ids, corpus.texts, labels, strict=True)
    lines = ["#1_id\t#2_content\t#3_label", *map("\t".join, rows)]
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


@pytest.fixture(scope="session")
def tweets(tmp_path_factory):
    """Files in NADI's layout. The two older ones have other labels and spellings, as NADI's do."""
    folder = tmp_path_factory.mktemp("tweets")
    old = {"AE": "United_Arab_Emirates", "EG": "Egypt", "SO": "Somalia"}
    return SimpleNamespace(
        made_up=made_up,
        write=write,
        unseen=made_up(40, 4),
        oldest=write(made_up(40, 0, ("EG", "LB", "AE", "SO")), folder / "2020.tsv", old),
        older=write(made_up(32, 1, ("MA", "EG")), folder / "2021.tsv", old),
        train=write(made_up(256, 2), folder / "2023.tsv", {"AE": "UAE"}),
        dev=write(made_up(60, 3), folder / "dev.tsv", {"AE": "UAE"}),
    )


@pytest.fixture(scope="session")
def torch():
    """Torch, with the hub out of reach."""
    for package in ("accelerate", "transformers"):
        pytest.importorskip(package, reason="needs the train extra")
    module = pytest.importorskip("torch", reason="needs the train extra")
    # The collector would walk the million objects of these packages again and again.
    import transformers.modeling_utils  # noqa: F401

    gc.freeze()
    threads = module.get_num_threads()
    module.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("OMP_NUM_THREADS", "1")
        yield module
    module.set_num_threads(threads)
    gc.unfreeze()


@pytest.fixture(scope="session")
def bert(torch, tmp_path_factory):
    """Published as MARBERTv2 is: `.bin` weights, and no tokeniser file but the vocabulary."""
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("minute-bert", numbered=False)
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", "[رابط]", *WORDS]
    (folder / "vocab.txt").write_text("\n".join(vocabulary), "utf-8")
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=130,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    config.save_pretrained(folder)
    torch.manual_seed(0)
    # The conversion from TensorFlow leaves each matrix transposed in memory.
    weights = {name: w.t().contiguous().t() for name, w in BertModel(config).state_dict().items()}
    torch.save(weights, folder / "pytorch_model.bin")
    return folder


@pytest.fixture(scope="session")
def t5(torch, tmp_path_factory):
    """Published as AraT5 is, with `spiece.model` for its only tokeniser file."""
    from sentencepiece import SentencePieceTrainer
    from transformers import T5Config, T5ForConditionalGeneration

    folder = tmp_path_factory.mktemp("minute-t5", numbered=False)
    words = [*WORDS, "Morocco", "Egypt", "Lebanon", "UAE"]
    with (folder / "spiece.model").open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(["some other letters"]),
            model_writer=file,
            user_defined_symbols=[f"▁{word}" for word in words],
            vocab_size=120,
            hard_vocab_limit=False,
            pad_id=0,
            eos_id=1,
            unk_id=2,
            bos_id=-1,
            minloglevel=2,
        )
    sizes = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=220, dropout_rate=0.0, decoder_start_token_id=0, **sizes)
    torch.manual_seed(0)
    T5ForConditionalGeneration(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def recipe(bert, tmp_path_factory):
    """Write a recipe whose members are minute encoders unless they say otherwise."""

    def written(*members, **options):
        complete = [
            {"name": "bert", "kind": "encoder"}
            | member
            | {"settings": QUICK | {"model": str(bert)} | member.get("settings", {})}
            for member in members or [{}]
        ]
        path = tmp_path_factory.mktemp("recipe") / "minute.yaml"
        path.write_text(yaml.safe_dump({"format": 1, "members": complete, **options}), "utf-8")
        return path

    return written


@pytest.fixture(scope="session")
def linear(tmp_path_factory):
    """A recipe of one member that needs no torch."""
    path = tmp_path_factory.mktemp("recipe") / "one.yaml"
    path.write_text("{format: 1, members: [{name: linear, kind: linear}]}")
    return path


@pytest.fixture(scope="session")
def arguments(tweets):
    """The words of `nadi train`, on the usual files unless `train` names others."""

    def words(recipe, out, *more, train=(tweets.train,)):
        files = [word for file in train for word in ("--train", file)]
        return list(map(str, ["train", recipe, *files, "--dev", tweets.dev, "--out", out, *more]))

    return words


@pytest.fixture(scope="session")
def trained(recipe, arguments, tmp_path_factory):
    """The folder of a model with one encoder."""
    out = tmp_path_factory.mktemp("trained") / "first"
    assert main(arguments(recipe(), out)) == 0
    return out


@pytest.fixture(scope="session")
def accuracy(tweets):
    def on_unseen(model):
        return (model.scores(tweets.unseen.texts).predicted == tweets.unseen.gold).mean()

    return on_unseen


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]
