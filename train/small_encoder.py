"""Cut a multilingual encoder down to a size that a CPU can fine-tune in a minute.

python train/small_encoder.py FacebookAI/xlm-roberta-base --width 96 --out small-xlm-r

The copy has only the tokens that are written in Arabic letters, so it suits
`preprocessing: normalised`. It keeps the encoder's first layers. With `--width` it is far quicker,
but keeps only the word vectors, made narrower, under new layers that have had no pretraining.
"""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import torch
import typer
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, PreTrainedTokenizerFast

# SentencePiece marks the start of a word with ▁, and WordPiece marks its inside with ##.
_ARABIC_TOKEN = re.compile("(▁|##)?[ء-يگڤپچ]+|▁")
# Embeddings are followed by a layer norm, so their scale does not change what the encoder computes.
# Adam moves each weight by about the learning rate, so small ones learn in fewer steps.
_EMBEDDING_SCALE = 0.005


def cut_down(
    model: Annotated[str, typer.Argument(help="A BERT-like encoder: a hub name or a folder.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    layers: Annotated[int, typer.Option(min=1, help="How many layers the copy has.")] = 1,
    width: Annotated[
        int | None,
        typer.Option(min=32, help="Keep only the word vectors, in this many dimensions."),
    ] = None,
) -> None:
    """Save a small copy of an encoder."""
    whole = AutoTokenizer.from_pretrained(model)
    kept = {
        token: old_id
        for token, old_id in sorted(whole.get_vocab().items(), key=lambda item: item[1])
        if token in whole.all_special_tokens or _ARABIC_TOKEN.fullmatch(token)
    }
    torch.manual_seed(0)
    encoder = AutoModel.from_pretrained(model, num_hidden_layers=layers)
    vectors = encoder.get_input_embeddings().weight[list(kept.values())].detach()
    tokeniser = _with_only(whole, list(kept))
    if width is None:
        encoder.set_input_embeddings(nn.Embedding.from_pretrained(vectors))
        _shrink_embeddings(encoder)
    else:
        encoder = encoder_over(_principal_components(vectors, width), layers)
    encoder.config.update({"vocab_size": len(kept), "pad_token_id": tokeniser.pad_token_id})
    encoder.save_pretrained(out)
    tokeniser.save_pretrained(out)


@torch.no_grad()
def encoder_over(vectors: Tensor, layers: int = 1) -> Any:
    """Return a new BERT with these word vectors, whose layers start by averaging a text's words.

    A BERT that starts wholly at random needs several epochs before its first token sees the others.
    """
    tokens, width = vectors.shape
    config = BertConfig(
        vocab_size=tokens,
        hidden_size=width,
        intermediate_size=width,
        num_hidden_layers=layers,
        num_attention_heads=width // 32,
        attention_probs_dropout_prob=0.0,
    )
    encoder: Any = BertModel(config)
    encoder.embeddings.word_embeddings.weight.copy_(vectors)
    encoder.embeddings.position_embeddings.weight.zero_()
    encoder.embeddings.token_type_embeddings.weight.zero_()
    _shrink_embeddings(encoder)
    for layer in encoder.encoder.layer:
        layer.attention.self.value.weight.copy_(torch.eye(width))
        # A mean of many words is short, and would be lost beside the first token's own vector.
        layer.attention.output.dense.weight.copy_(3 * torch.eye(width))
    return encoder


@torch.no_grad()
def _shrink_embeddings(encoder: Any) -> None:
    factor = _EMBEDDING_SCALE / encoder.get_input_embeddings().weight.std()
    for table in encoder.embeddings.children():
        if isinstance(table, nn.Embedding):
            table.weight *= factor


def _principal_components(vectors: Tensor, count: int) -> Tensor:
    centred = vectors - vectors.mean(dim=0)
    directions: Tensor = torch.linalg.svd(centred, full_matrices=False).Vh[:count]
    return centred @ directions.T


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
