"""Cutting an encoder down, and comparing nadi's fine-tuning with a plain script's."""

import shutil

import pytest


@pytest.fixture(scope="module")
def deep(bert, torch, tmp_path_factory):
    """A BERT of two layers, whose layer norms add as much to the variance as XLM-R's do."""
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("deep")
    shutil.copy(bert / "vocab.txt", folder)
    config = BertConfig.from_pretrained(bert, num_hidden_layers=2, layer_norm_eps=1e-5)
    torch.manual_seed(1)
    BertModel(config).save_pretrained(folder)
    return folder


def vocabulary_and_states(folder):
    """An encoder's tokens, and a text's states after the embeddings and after each layer."""
    from transformers import AutoModel, AutoTokenizer

    tokeniser, encoder = (each.from_pretrained(folder) for each in (AutoTokenizer, AutoModel))
    ids = tokeniser("واش كان", return_tensors="pt")["input_ids"]
    return tokeniser.get_vocab().keys(), encoder(ids, output_hidden_states=True).hidden_states


@pytest.mark.parametrize(("options", "layers"), [({}, 2), ({"layers": 1, "shrink": True}, 1)])
def test_a_copy_keeps_the_arabic_tokens_and_their_states(deep, torch, tmp_path, options, layers):
    from benchmarks.small_encoder import cut_down

    cut_down(str(deep), tmp_path, **options)
    (tokens, before), (kept, after) = map(vocabulary_and_states, (deep, tmp_path))
    assert tokens - kept == {"[", "]", "[رابط]"}
    torch.testing.assert_close(after, before[: 1 + layers], atol=1e-4, rtol=0)


def test_a_control_has_the_same_shape_and_other_weights(deep, tmp_path):
    from safetensors.numpy import load_file

    from benchmarks.small_encoder import cut_down

    for name in ("copy", "control"):
        cut_down(str(deep), tmp_path / name, pretrained=name == "copy")
    copy, control = (load_file(tmp_path / n / "model.safetensors") for n in ("copy", "control"))
    assert {name: w.shape for name, w in copy.items()} == {n: w.shape for n, w in control.items()}
    assert all((w != control[name]).any() for name, w in copy.items() if w.ndim == 2)


def test_nadi_and_a_plain_script_both_learn_and_are_not_run_twice(
    trained, tweets, tmp_path, capsys
):
    from benchmarks import plain_transformers

    def run():
        changes = ["learning_rate=0.005", "epochs=2", "batch_size=16"]
        encoder = str(trained / "members/bert")
        plain_transformers.main(encoder, tweets.train, tweets.dev, changes, 1, work=tmp_path)
        return capsys.readouterr()

    table, progress = run()
    scores = [float(row.split("|")[2]) for row in table.splitlines()[2:]]
    assert scores == pytest.approx([100, 100], abs=5)
    assert "epoch" in progress
    assert run() == (table, "")
