"""What the transformer members share: opening a model, tokenising, running, and their files.

A model comes from the hub or a folder, and none of its own code is run.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from huggingface_hub.utils.tqdm import are_progress_bars_disabled, enable_progress_bars
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from transformers import AutoTokenizer
from transformers.utils import logging

from nadi_core.errors import ModelError, require_known_format
from nadi_core.labels import LabelSpace
from nadi_core.members.transformers.device import chosen_device
from nadi_core.members.transformers.preprocessing import OF_FORMAT_1, Style, preprocess
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.batches import Batch

FORMAT_VERSION = 2
_SETTINGS_FILE = "member.json"
_PIECES_FILE = "spiece.model"
_TOKENS_PER_BATCH = 4096

TokenIds = list[list[int]]


def open_part(auto_class: Any, source: str | Path, **options: Any) -> Any:
    """Call `from_pretrained` on a folder or a hub name, and turn any failure into a ModelError."""
    # Otherwise a model that has only .bin weights starts a conversion job on the hub.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    location = Path(source).expanduser()
    try:
        with _quietly():
            return auto_class.from_pretrained(
                str(location if location.is_dir() else source), trust_remote_code=False, **options
            )
    except Exception as error:
        # Transformers, the hub's client, tokenizers and safetensors share no narrower base class.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if location.is_dir() or not isinstance(error, OSError):
            raise ModelError(f"Transformers cannot open the model {source}: {cause}.") from error
        raise ModelError(
            f"The model {source} is not a folder and could not be downloaded. Check its name and "
            "the connection, run `hf auth login` if it is gated, or download it elsewhere and give "
            f"its folder in place of the name ({cause})."
        ) from error


def open_network(auto_class: Any, source: str | Path, *, complete: bool = False) -> Any:
    """Load a network in fp32. If `complete`, refuse one that lacks some of its weights."""
    network, loading = open_part(auto_class, source, dtype=torch.float32, output_loading_info=True)
    if complete and loading["missing_keys"]:
        raise ModelError(
            f"{source} has no trained weights for {min(loading['missing_keys'])}; "
            "fine-tune it with `nadi train`."
        )
    # Weights converted from TensorFlow are stored transposed. A fused optimiser pairs them with
    # a checkpoint's moments by their place in memory, and those are contiguous.
    for parameter in network.parameters():
        parameter.data = parameter.data.contiguous()
    return network


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep download bars, but not transformers' reports on each load and save."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    had_download_bars = not are_progress_bars_disabled()
    logging.set_verbosity_error()
    if had_bars:
        logging.disable_progress_bar()
    if had_download_bars:
        enable_progress_bars()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@dataclass(frozen=True, eq=False)
class Tokeniser:
    """Turns raw tweets into token ids, after preprocessing them as the model expects."""

    pretrained: Any
    preprocessing: Style
    max_length: int
    # The model's own SentencePiece, if it has one. Transformers would read a BPE one as Unigram.
    pieces: SentencePieceProcessor | None = None

    @classmethod
    def open(cls, source: str | Path, config: Any, preprocessing: Style, max_length: int) -> Self:
        pretrained = open_part(AutoTokenizer, source)
        if len(pretrained) <= len(pretrained.all_special_ids) + 1:
            raise ModelError(f"The model {source} has no tokeniser files.")
        return cls(
            pretrained, preprocessing, longest_input(config, max_length), _own_pieces(pretrained)
        )

    def __call__(self, texts: Sequence[str], *, bare: bool = False) -> TokenIds:
        """Return each text's ids, cut to `max_length`. If `bare`, add no special tokens."""
        if not texts:
            return []
        prepared = self._escape_special_tokens(preprocess(texts, self.preprocessing))
        if self.pieces is not None:
            return self._by_sentencepiece(self.pieces, prepared, bare)
        encoded = self.pretrained(
            prepared, truncation=True, max_length=self.max_length, add_special_tokens=not bare
        )
        return list(encoded["input_ids"])

    def _by_sentencepiece(
        self, pieces: SentencePieceProcessor, texts: list[str], bare: bool
    ) -> TokenIds:
        unknown = self.pretrained.unk_token
        frame = self.pretrained(unknown, add_special_tokens=not bare)["input_ids"]
        place = frame.index(self.pretrained.unk_token_id)
        before, after = frame[:place], frame[place + 1 :]
        # Words that were added to the vocabulary later, which SentencePiece does not have.
        added = {
            word: id_
            for word, id_ in self.pretrained.get_added_vocab().items()
            if id_ >= len(pieces) and word not in self.pretrained.all_special_tokens
        }
        words = "|".join(map(re.escape, sorted(added, key=len, reverse=True)))
        rows = []
        for text in texts:
            ids: list[int] = []
            for part in re.split(f"({words})", text) if added else [text]:
                ids += [added[part]] if part in added else pieces.encode(part)
            rows.append([*before, *ids[: self.max_length - len(before) - len(after)], *after])
        return rows

    def _escape_special_tokens(self, texts: list[str]) -> list[str]:
        """Break up `[SEP]` and the other special tokens in texts, so that they are read as text.

        `split_special_tokens` would also break up a model's own placeholders for links and users.
        """
        for token in self.pretrained.special_tokens_map.values():
            texts = [text.replace(token, f"{token[0]} {token[1:]}") for text in texts]
        return texts

    def padded(self, tokens: TokenIds, rows: Ints) -> tuple[Tensor, Tensor]:
        """Return the padded ids and the attention mask of some rows."""
        lengths = np.array([len(tokens[row]) for row in rows])
        mask = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        ids = np.full(mask.shape, self.pretrained.pad_token_id or 0, np.int64)
        ids[mask] = [token for row in rows for token in tokens[row]]
        return torch.from_numpy(ids), torch.from_numpy(mask.astype(np.int64))

    def save(self, folder: Path, network: Any, **settings: object) -> None:
        """Write this tokeniser, a transformers `network` and a member's own settings."""
        with _quietly():
            self.pretrained.save_pretrained(folder)
            network.save_pretrained(folder)
        if self.pieces is not None:
            (folder / _PIECES_FILE).write_bytes(self.pieces.serialized_model_proto())
        own = {"preprocessing": self.preprocessing, "max_length": self.max_length}
        write_member_file(folder, **own, **settings)

    @classmethod
    def load(cls, folder: Path, config: Any) -> Self:
        settings = read_member_file(folder)
        style = settings["preprocessing"]
        opened = cls.open(folder, config, style, settings["max_length"])
        if settings["format"] > 1:
            return opened
        # A member reads tweets as it did in training.
        return replace(opened, preprocessing=OF_FORMAT_1.get(style, style), pieces=None)


@dataclass(frozen=True, eq=False)
class TransformerMember:
    """A network that gives logits from the ids and the attention mask of a tokeniser."""

    labels: LabelSpace
    tokeniser: Tokeniser
    network: Any

    def logits(self, batch: Batch) -> Floats:
        return self.run(self.network, self.tokeniser(batch.raw))

    @torch.no_grad()
    def run(self, method: Callable[[Tensor, Tensor], Tensor], tokens: TokenIds) -> Floats:
        """Run the network, or a `method` of it, on rows in batches, on a GPU if there is one."""
        device = chosen_device()
        if next(self.network.parameters()).device.type != device.type:
            self.network.to(device)
        # An empty result still needs its width.
        rows = tokens or self.tokeniser([""])
        order = np.argsort([-len(row) for row in rows], kind="stable")
        parts, start = [], 0
        while start < len(order):
            size = max(1, _TOKENS_PER_BATCH // max(len(rows[order[start]]), 16))
            ids, mask = self.tokeniser.padded(rows, order[start : start + size])
            parts.append(method(ids.to(device), mask.to(device)).cpu().numpy())
            start += size
        return np.asarray(np.concatenate(parts)[np.argsort(order)][: len(tokens)])


def _own_pieces(pretrained: Any) -> SentencePieceProcessor | None:
    """Return the tokeniser's SentencePiece model, unless it renumbers it or folds case first."""
    path = Path(pretrained.init_kwargs.get("vocab_file") or "")
    if path.name != _PIECES_FILE or getattr(pretrained, "do_lower_case", False):
        return None
    pieces = SentencePieceProcessor(model_proto=path.read_bytes())
    ids = list(range(len(pieces)))
    return pieces if pretrained.convert_tokens_to_ids(pieces.id_to_piece(ids)) == ids else None


def longest_input(config: Any, wanted: int) -> int:
    """Limit `wanted` to the model's positions, less the two that RoBERTa keeps for padding."""
    positions = getattr(config, "max_position_embeddings", None)
    return min(wanted, positions - 2) if positions else wanted


def write_member_file(folder: Path, **settings: object) -> None:
    (folder / _SETTINGS_FILE).write_text(
        json.dumps({"format": FORMAT_VERSION, **settings}), "utf-8"
    )


def read_member_file(folder: Path) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads((folder / _SETTINGS_FILE).read_bytes())
    require_known_format(settings["format"], FORMAT_VERSION, f"The member at {folder}", ModelError)
    return settings
