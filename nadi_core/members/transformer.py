"""What the transformer members share: tokenising, running in batches, and their files."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoTokenizer

from nadi_core.arrays import Floats, Ints
from nadi_core.errors import ModelError
from nadi_core.members.preprocessing import Preprocessing, preprocess
from nadi_core.members.pretrained import open_part, quietly

FORMAT_VERSION = 1
_SETTINGS_FILE = "member.json"
_TOKENS_A_BATCH = 4096

Tokens = list[list[int]]


@dataclass(frozen=True, eq=False)
class Tokeniser:
    """Raw tweets to token ids."""

    pretrained: Any
    preprocessing: Preprocessing
    max_length: int

    @classmethod
    def open(
        cls, source: str | Path, config: Any, preprocessing: Preprocessing, max_length: int
    ) -> Self:
        pretrained = open_part(AutoTokenizer, source)
        if len(pretrained) <= len(pretrained.all_special_ids) + 1:
            raise ModelError(f"The model {source} has no tokeniser files.")
        return cls(pretrained, preprocessing, longest_input(config, max_length))

    def __call__(self, texts: Sequence[str], *, bare: bool = False) -> Tokens:
        """Each text's ids, cut to `max_length`; if `bare`, without special tokens round them."""
        if not texts:
            return []
        encoded = self.pretrained(
            self._defused(preprocess(texts, self.preprocessing)),
            truncation=True,
            max_length=self.max_length,
            add_special_tokens=not bare,
        )
        return list(encoded["input_ids"])

    def _defused(self, texts: list[str]) -> list[str]:
        """Texts in which `[SEP]` and its kin are only text.

        `split_special_tokens` would also break up a model's own placeholders for links and users.
        """
        for token in self.pretrained.special_tokens_map.values():
            texts = [text.replace(token, f"{token[0]} {token[1:]}") for text in texts]
        return texts

    def padded(self, tokens: Tokens, rows: Ints) -> tuple[Tensor, Tensor]:
        """The ids and the attention mask of some rows."""
        lengths = np.array([len(tokens[row]) for row in rows])
        mask = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        ids = np.full(mask.shape, self.pretrained.pad_token_id or 0, np.int64)
        ids[mask] = [token for row in rows for token in tokens[row]]
        return torch.from_numpy(ids), torch.from_numpy(mask.astype(np.int64))

    @torch.no_grad()
    def run(self, network: nn.Module, tokens: Tokens, method: str = "forward") -> Floats:
        """What a method of `network` gives for each row, on a GPU if there is one."""
        device = _serving_device()
        if next(network.parameters()).device.type != device.type:
            network.to(device)
        compute: Callable[..., Tensor] = getattr(network, method)
        # An empty result still needs its width.
        rows = tokens or self([""])
        order = np.argsort([-len(row) for row in rows], kind="stable")
        parts = [
            compute(*(tensor.to(device) for tensor in self.padded(rows, batch))).cpu().numpy()
            for batch in _batches(rows, order)
        ]
        return np.asarray(np.concatenate(parts)[np.argsort(order)][: len(tokens)])

    def save(self, folder: Path, network: Any, **settings: object) -> None:
        """Write this tokeniser, a transformers `network` and a member's own settings."""
        with quietly():
            self.pretrained.save_pretrained(folder)
            network.save_pretrained(folder)
        write_settings(
            folder, preprocessing=self.preprocessing, max_length=self.max_length, **settings
        )

    @classmethod
    def load(cls, folder: Path, config: Any) -> Self:
        settings = read_settings(folder)
        return cls.open(folder, config, settings["preprocessing"], settings["max_length"])


def longest_input(config: Any, wanted: int) -> int:
    """`wanted`, within the model's positions. RoBERTa's kin keep two of those for padding."""
    positions = getattr(config, "max_position_embeddings", None)
    return min(wanted, positions - 2) if positions else wanted


def write_settings(folder: Path, **settings: object) -> None:
    (folder / _SETTINGS_FILE).write_text(
        json.dumps({"format": FORMAT_VERSION, **settings}), "utf-8"
    )


def read_settings(folder: Path) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads((folder / _SETTINGS_FILE).read_bytes())
    if settings["format"] > FORMAT_VERSION:
        raise ModelError(f"The member at {folder} was written by a newer nadi; upgrade to open it.")
    return settings


def _serving_device() -> torch.device:
    """`NADI_DEVICE`, for hosts that claim a GPU which they lend only now and then; else any GPU."""
    chosen = os.environ.get("NADI_DEVICE")
    if not chosen and torch.accelerator.is_available():
        chosen = str(torch.accelerator.current_accelerator())
    return torch.device(chosen or "cpu")


def _batches(tokens: Tokens, longest_first: Ints) -> Iterator[Ints]:
    start = 0
    while start < len(longest_first):
        size = max(1, _TOKENS_A_BATCH // max(len(tokens[longest_first[start]]), 16))
        yield longest_first[start : start + size]
        start += size
