"""Cutting an encoder down, and comparing nadi's fine-tuning with a plain script's."""

import sys

import pytest


def test_a_cut_encoder_keeps_its_arabic_tokens_and_what_it_makes_of_them(bert, torch, tmp_path):
    from transformers import AutoModel, AutoTokenizer

    from train.small_encoder import cut_down

    cut_down(str(bert), tmp_path)
    whole, cut = (AutoTokenizer.from_pretrained(folder) for folder in (bert, tmp_path))
    assert whole.get_vocab().keys() - cut.get_vocab().keys() == {"[", "]", "[رابط]"}
    before, after = (
        AutoModel.from_pretrained(folder)(torch.tensor([tokeniser.encode("واش كان")]))[0]
        for folder, tokeniser in ((bert, whole), (tmp_path, cut))
    )
    torch.testing.assert_close(after, before, atol=1e-4, rtol=0)


def test_nadi_and_a_plain_script_both_fine_tune_a_narrow_copy(
    bert, tweets, tmp_path, monkeypatch, capsys
):
    from benchmarks import plain_transformers
    from train.small_encoder import cut_down

    cut_down(str(bert), tmp_path, width=32)
    words = [tmp_path, tweets.train, tweets.dev, "--seeds=1", "--set=learning_rate=0.003"]
    monkeypatch.setattr(sys, "argv", ["plain_transformers.py", *map(str, words)])
    plain_transformers.main()
    scores = [float(row.split("|")[2]) for row in capsys.readouterr().out.splitlines()[2:]]
    assert scores == pytest.approx([100, 100, 100], abs=5)
