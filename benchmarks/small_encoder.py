"""Cut a multilingual encoder down to a size that a CPU can fine-tune.

python -m benchmarks.small_encoder FacebookAI/xlm-roberta-base --layers 1 --out small-xlm-r

The copy has only the tokens that are written in Arabic letters, which are all that
`preprocessing: normalised` leaves. On such text, it computes what the encoder's first layers do.
"""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import torch
import typer
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing
from torch import nn
from transformers import AutoModel, AutoTokenizer, PreTrainedTokenizerFast

# SentencePiece marks the start of a word with ▁, and WordPiece marks its inside with ##.
_ARABIC_TOKEN = re.compile("(▁|##)?[ء-يگڤپچ]+|▁")
_EMBEDDING_SCALE = 0.005
# Runs this short do not overfit, and drawing dropout's masks is slow on a CPU.
_NO_DROPOUT: dict[str, Any] = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


def cut_down(
    model: Annotated[str, typer.Argument(help="A BERT-like encoder: a hub name or a folder.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    layers: Annotated[
        int | None, typer.Option(min=1, help="Keep this many of the first layers, and not all.")
    ] = None,
    pretrained: Annotated[
        bool, typer.Option("--pretrained/--random", help="Random weights make a control.")
    ] = True,
    shrink: Annotated[
        bool, typer.Option(help="Scale the embeddings down, so that they learn sooner.")
    ] = False,
) -> None:
    """Save a small copy of an encoder."""
    whole = AutoTokenizer.from_pretrained(model)
    kept = {
        token: old_id
        for token, old_id in sorted(whole.get_vocab().items(), key=lambda item: item[1])
        if token in whole.all_special_tokens or _ARABIC_TOKEN.fullmatch(token)
    }
    tokeniser = _with_only(whole, list(kept))
    torch.manual_seed(0)
    encoder = AutoModel.from_pretrained(model, **_NO_DROPOUT)
    encoder.encoder.layer = encoder.encoder.layer[:layers]
    vectors = encoder.get_input_embeddings().weight[list(kept.values())].detach()
    encoder.set_input_embeddings(nn.Embedding.from_pretrained(vectors))
    encoder.config.num_hidden_layers = len(encoder.encoder.layer)
    encoder.config.update({"vocab_size": len(kept), "pad_token_id": tokeniser.pad_token_id})
    if not pretrained:
        encoder = AutoModel.from_config(encoder.config)
    if shrink:
        shrink_embeddings(encoder)
    encoder.save_pretrained(out)
    tokeniser.save_pretrained(out)


@torch.no_grad()
def shrink_embeddings(encoder: Any) -> None:
    """Scale the embeddings down, so that they learn in fewer steps.

    Adam moves each weight by about the learning rate, whatever its size. A layer norm follows the
    embeddings, so their scale does not change what the encoder computes.
    """
    factor = float(_EMBEDDING_SCALE / encoder.get_input_embeddings().weight.std())
    for table in encoder.embeddings.children():
        if isinstance(table, nn.Embedding):
            table.weight *= factor
    # The layer norm adds this to the variance, which is now smaller.
    encoder.config.layer_norm_eps *= factor**2


def _with_only(whole: Any, tokens: list[str]) -> PreTrainedTokenizerFast:
    """Return a copy of a Unigram or WordPiece tokeniser whose vocabulary is `tokens`, in order."""
    ids = {token: new_id for new_id, token in enumerate(tokens)}
    stored = json.loads(whole.backend_tokenizer.to_str())
    if stored["model"]["type"] == "Unigram":
        scores = dict(stored["model"]["vocab"])
        stored["model"]["vocab"] = [[token, scores.get(token, 0.0)] for token in tokens]
        stored["model"]["unk_id"] = ids[whole.unk_token]
    else:
        stored["model"]["vocab"] = ids
    backend = Tokenizer.from_str(json.dumps(stored | {"added_tokens": []}))
    first, last = whole.cls_token, whole.sep_token
    backend.post_processor = TemplateProcessing(
        single=f"{first} $A {last}", special_tokens=[(first, ids[first]), (last, ids[last])]
    )
    return PreTrainedTokenizerFast(tokenizer_object=backend, **whole.special_tokens_map)


if __name__ == "__main__":
    typer.run(cut_down)
