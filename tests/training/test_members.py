"""Each kind of transformer member, trained through the real command."""

import json
import shutil

import numpy as np
import pytest

import nadi_core
from nadi_core.members.transformers.preprocessing import preprocess
from nadi_core.model.storage import save_model
from nadi_core.text.batches import Batch

AWKWARD = ["", " ", "hello", "😀\ud83d", "[SEP] </s> [CLS]", "واش " * 20_000]


@pytest.fixture(scope="module")
def writer(recipe, t5, arguments, tmp_path_factory):
    from nadi_core.cli import main

    out = tmp_path_factory.mktemp("writer") / "model"
    member = {"name": "t5", "kind": "generative", "settings": {"model": str(t5)}}
    assert main(arguments(recipe(member), out)) == 0
    return out


def test_an_encoder_learns(trained, accuracy):
    model = nadi_core.load(trained)
    assert accuracy(model) > 0.9
    assert model.calibrated
    assert not model.provenance.private


def test_the_defaults_are_table_1(torch):
    from nadi_core.training.recipes import load_recipe, read_settings

    (member,) = load_recipe("marbertv2").members
    settings = read_settings(member.kind, member.settings)
    assert (settings.learning_rate, settings.batch_size, settings.epochs) == (1e-5, 8, 10)
    assert (settings.head, settings.head_size, settings.dropout) == ("two-layer", 768, 0.3)
    assert settings.label_smoothing == 0


def test_the_head_has_two_layers_and_reads_the_first_token(trained, torch):
    from transformers import AutoModel

    member = nadi_core.load(trained).members["bert"]
    layers = [m for m in member.network.head if not isinstance(m, torch.nn.Dropout)]
    assert [type(layer).__name__ for layer in layers] == ["Linear", "ReLU", "Linear"]
    ids = torch.tensor(member.tokeniser(["واش كان"]))
    assert ids[0, 0] == member.tokeniser.pretrained.cls_token_id
    first = AutoModel.from_pretrained(trained / "members/bert")(ids)[0][:, 0].detach()
    np.testing.assert_allclose(member.embed(Batch(["واش كان"])), first, atol=1e-5)


def test_a_plain_head_learns_with_smoothed_labels(nadi, recipe, arguments, accuracy, tmp_path):
    smoothed = recipe({"settings": {"head": "plain", "label_smoothing": 0.1}})
    assert nadi(*arguments(smoothed, tmp_path / "m"))[0] == 0
    model = nadi_core.load(tmp_path / "m")
    assert accuracy(model) > 0.9
    assert [tuple(p.shape) for p in model.members["bert"].network.head.parameters()] == [
        (4, 32),
        (4,),
    ]
    last = json.loads((tmp_path / "m/logs/bert.jsonl").read_text().splitlines()[-1])
    smoothed_target = np.array([0.925, 0.025, 0.025, 0.025])
    assert last["loss"] >= -(smoothed_target * np.log(smoothed_target)).sum()


def test_a_plain_head_is_berts_standard_classifier(
    nadi, recipe, arguments, tweets, torch, tmp_path
):
    from transformers import AutoModelForSequenceClassification

    plain = recipe({"settings": {"head": "plain", "epochs": 1, "head_epochs": 1}})
    assert nadi(*arguments(plain, tmp_path / "m"))[0] == 0
    member, text = nadi_core.load(tmp_path / "m").members["bert"], tweets.unseen.texts[0]
    folder = tmp_path / "m/members/bert"
    standard = AutoModelForSequenceClassification.from_pretrained(folder, num_labels=4)
    standard.classifier = member.network.head[-1]
    expected = standard(torch.tensor(member.tokeniser([text]))).logits.detach()
    np.testing.assert_allclose(member.logits(Batch([text])), expected, atol=1e-5)


def test_the_head_can_learn_before_the_encoder(nadi, recipe, arguments, trained, tmp_path):
    knowing = {"model": str(trained / "members/bert"), "learning_rate": 1e-12, "epochs": 1}
    pair = recipe(
        {"settings": knowing}, {"name": "first", "settings": knowing | {"head_epochs": 3}}
    )
    assert nadi(*arguments(pair, tmp_path / "m"))[0] == 0
    dev = nadi_core.load(tmp_path / "m").dev
    right = {
        name: (scores.argmax(axis=1) == dev.gold).mean() for name, scores in dev.logits.items()
    }
    assert right["bert"] < 0.9 < right["first"]


def test_bf16_learns(nadi, recipe, arguments, accuracy, trained, tmp_path):
    assert nadi(*arguments(recipe(), tmp_path / "m", "--set", "precision=bf16"))[0] == 0
    model = nadi_core.load(tmp_path / "m")
    assert accuracy(model) > 0.9
    assert not np.array_equal(model.dev.logits["bert"], nadi_core.load(trained).dev.logits["bert"])


def test_a_generative_member_learns_to_write_the_label(writer, accuracy, tweets, torch):
    model = nadi_core.load(writer)
    assert accuracy(model) > 0.9
    member = model.members["t5"]
    ids = torch.tensor(member.tokeniser([tweets.unseen.texts[1]]))
    written = member.network.writer.generate(ids, max_new_tokens=12)[0]
    assert member.tokeniser.pretrained.decode(written, skip_special_tokens=True) == "Egypt"


def test_a_generative_score_is_the_probability_of_the_whole_name(writer, tweets, torch):
    member, text = nadi_core.load(writer).members["t5"], tweets.unseen.texts[0]
    ids = torch.tensor(member.tokeniser([text]))
    expected = [
        -len(answer) * member.network.writer(ids, labels=torch.tensor([answer])).loss.item()
        for answer in member.network.answers
    ]
    np.testing.assert_allclose(member.logits(Batch([text]))[0], expected, atol=1e-3)


@pytest.mark.parametrize("folder", ["trained", "writer"])
def test_any_text_is_scored_and_rows_are_independent(folder, request, tweets):
    (member,) = nadi_core.load(request.getfixturevalue(folder)).members.values()
    texts = [*AWKWARD, *tweets.unseen.texts[:3]]
    together = member.logits(Batch(texts))
    assert np.isfinite(together).all()
    alone = np.concatenate([member.logits(Batch([text])) for text in texts])
    np.testing.assert_allclose(together, alone, atol=1e-3)


def test_a_stray_file_does_not_change_a_transformer(writer, tweets, tmp_path):
    folder = shutil.copytree(writer, tmp_path / "model")
    (folder / "members/t5/adapter_config.json").write_text("{")
    (folder / "members/t5/added_tokens.json").write_text("{")
    save_model(nadi_core.load(folder), tmp_path / "again")
    answers = [nadi_core.load(f).predict(tweets.unseen.texts) for f in (writer, tmp_path / "again")]
    assert answers[0] == answers[1]


def test_a_model_needs_neither_its_source_nor_a_pickle(trained, bert):
    files = [path for path in trained.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} <= {".json", ".jsonl", ".safetensors", ".md", ".txt"}
    card = (trained / "README.md").read_text("utf-8")
    assert "Fine-tuned from `minute-bert`" in card
    assert str(bert) not in card


def test_a_tweet_cannot_forge_a_separator_but_keeps_the_models_placeholders(bert, tmp_path):
    from transformers import AddedToken, AutoConfig, AutoTokenizer

    from nadi_core.members.transformers.base import Tokeniser

    pretrained = AutoTokenizer.from_pretrained(bert)
    pretrained.add_tokens([AddedToken("[رابط]", special=True)], special_tokens=True)
    pretrained.save_pretrained(tmp_path)
    tokeniser = Tokeniser.open(tmp_path, AutoConfig.from_pretrained(bert), "arabert-twitter", 64)
    (ids,) = tokeniser(["واش [SEP] https://example.com/a"])
    assert ids.count(pretrained.sep_token_id) == 1
    assert ids[-2] == pretrained.convert_tokens_to_ids("[رابط]")


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("none", "@sam حـلوووو جدًا 😀 https://t.co/x"),
        ("normalised", "حلو جدا"),
        ("marbert", "USER حلوووو جدا 😀 URL"),
        ("arabert", "[مستخدم] حلوو جدا [رابط]"),
        ("arabert-twitter", "[مستخدم] حلوو جدا 😀 [رابط]"),
    ],
)
def test_each_model_has_its_own_preprocessing(torch, style, expected):
    assert preprocess(["@sam حـلوووو جدًا 😀 https://t.co/x"], style) == [expected]


@pytest.mark.parametrize(
    ("text", "twitter", "others"),
    [
        ("حلو😂😂😂وايد❤️", "حلو 😂 😂 وايد ❤", "حلو وايد"),
        ("عندي٣كتب و20دينار", "عندي 3 كتب و 20 دينار", None),
        ("چذي♡ café 你好", "ذي caf", None),
        ("#يوم_الجمعة 1/2؟؟؟", "# يوم _ الجمعة 1 - 2 ؟ ؟", None),
        ("<b>شوف</b> example.org/a &amp; بس", "شوف [رابط] بس", None),
    ],
)
def test_araberts_preprocessing_is_its_authors(torch, text, twitter, others):
    """The expected texts are what version 1.0.1 of their package gives."""
    assert preprocess([text], "arabert-twitter") == [twitter]
    assert preprocess([text], "arabert") == [others or twitter]


def test_a_member_of_format_1_reads_as_it_was_trained(trained, tmp_path):
    from nadi_core.members.transformers.encoder import EncoderMember

    member, glued = nadi_core.load(trained).members["bert"], "واش😂"

    def opened(name, version):
        folder = shutil.copytree(trained / "members/bert", tmp_path / name)
        stored = {"preprocessing": "arabert-twitter", "max_length": 64, "head_size": 768}
        (folder / "member.json").write_text(json.dumps({"format": version, **stored}))
        return EncoderMember.load(folder, member.labels)

    old, new = opened("old", 1), opened("new", 2)
    (tmp_path / "joined").mkdir()
    old.save(tmp_path / "joined")
    saved_again = EncoderMember.load(tmp_path / "joined", member.labels)
    words = [len(each.tokeniser([glued], bare=True)[0]) for each in (old, saved_again, new)]
    assert words == [1, 1, 2]


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_ids_are_sentencepieces_own(t5, tweets, tmp_path, algorithm):
    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
    from transformers import AutoModelForSeq2SeqLM

    from nadi_core.members.transformers.base import Tokeniser

    base, saved = shutil.copytree(t5, tmp_path / "base"), tmp_path / "saved"
    special = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    SentencePieceTrainer.train(
        sentence_iterator=iter(tweets.made_up(200, 0).texts),
        model_prefix=base / "spiece",
        model_type=algorithm,
        vocab_size=90,
        hard_vocab_limit=False,
        minloglevel=2,
        **special,
    )
    texts = [*tweets.unseen.texts, "الناسالبيت  دلوقتيﻻ 😀x"]
    expected = SentencePieceProcessor(str(base / "spiece.model")).encode(texts)
    network = AutoModelForSeq2SeqLM.from_pretrained(base)
    tokeniser = Tokeniser.open(base, network.config, "none", 24)
    tokeniser.save(saved, network)
    for each in (tokeniser, Tokeniser.load(saved, network.config)):
        assert each(texts) == [[*ids[:23], 1] for ids in expected]
        assert each(texts, bare=True) == [ids[:24] for ids in expected]

    tokeniser.pretrained.add_tokens(["[رابط]"])
    assert tokeniser(["[رابط]"]) == [[len(tokeniser.pretrained) - 1, 1]]


def test_masked_copies_of_a_tweet_read_like_the_original():
    copies = ["@sam حلو http://t.co/x", "@USER حلو URL", "حسابشخصي حلو رابطويب"]
    assert set(preprocess(copies, "marbert")) == {"USER حلو URL"}


def test_the_wrong_sort_of_pretrained_model_is_refused(nadi, recipe, arguments, t5, bert, tmp_path):
    wordless = shutil.copytree(bert, tmp_path / "wordless", ignore=lambda *_: ["vocab.txt"])
    for member, words in [
        ({"settings": {"model": str(t5)}}, "train it as kind `generative`"),
        ({"kind": "generative"}, "cannot open the model"),
        ({"settings": {"model": str(wordless)}}, "no tokeniser files"),
    ]:
        status, _, errors = nadi(*arguments(recipe(member), tmp_path / "m"))
        assert status == 1
        assert words in errors.splitlines()[-1]
