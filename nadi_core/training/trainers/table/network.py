"""The network that turns a word's evidence into its row, and the heads that read the sum of rows.

A row depends on one word or pair alone, so once trained the network is run over the vocabulary and
thrown away. Only the heads are kept, and members/table/head.py computes the same as `Heads` here.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nadi_core.labels import MSA, LabelSpace
from nadi_core.members.table.head import LONG_PASSAGE, MIN_MARK, Head
from nadi_core.members.table.rows import FIRST_DIALECT, MARK, WEIGHT
from nadi_core.text.compiling import BLOCK
from nadi_core.training.trainers.table.evidence import LETTER_BLOCKS, PAIR_BLOCKS, WORD_BLOCKS

_MIN_SPARE_COLUMNS = 6
_HEAD_UNITS = 64
_DROPOUT = 0.15
# The most that the style of a text can add to the log-odds of any dialect, or take from them.
_MAX_FROM_STYLE = 1.5


class RowNetwork(nn.Module):
    """Makes a row from blocks of evidence, by deciding how far to trust each block."""

    def __init__(
        self, blocks: int, labels: LabelSpace, width: int, layers: list[int], spare: int
    ) -> None:
        super().__init__()
        self.dialects = [column for column, code in enumerate(labels) if code != MSA]
        self.blocks, self.width = blocks, width
        sizes = [blocks * (len(labels) + 1) + 1, *layers]
        hidden = (
            m
            for a, b in pairwise(sizes)
            for m in (nn.Linear(a, b), nn.ReLU(), nn.Dropout(_DROPOUT))
        )
        self.hidden = nn.Sequential(*hidden)
        self.output = nn.Linear(sizes[-1], blocks + FIRST_DIALECT + spare)

    def forward(self, evidence: Tensor, is_name: Tensor) -> Tensor:
        outputs = self.output(self.hidden(torch.cat([evidence.flatten(1), is_name[:, None]], 1)))
        trust, mark, weight, spare = outputs.tensor_split([self.blocks + n for n in range(3)], 1)
        trusted = ((1 + trust[:, :, None]) * evidence).sum(1)[:, self.dialects] / WORD_BLOCKS
        row = torch.cat([3 * mark, weight, trusted, spare], 1)
        return functional.pad(row, (0, self.width - row.shape[1]))


class TableNetwork(nn.Module):
    """All that training learns: the rows of words, of pairs and of unknown words, and two heads."""

    def __init__(self, labels: LabelSpace, hidden: int) -> None:
        super().__init__()
        dialects = len(labels) - (MSA in labels)
        self.width = -(-(FIRST_DIALECT + dialects + _MIN_SPARE_COLUMNS) // BLOCK) * BLOCK
        spare = self.width - FIRST_DIALECT - dialects
        self.words = RowNetwork(WORD_BLOCKS, labels, self.width, [hidden, hidden], spare)
        self.pairs = RowNetwork(PAIR_BLOCKS, labels, self.width, [32], 0)
        # This is linear, so an unknown word's row is a sum of rows of its n-grams.
        self.letters = nn.Linear(LETTER_BLOCKS * (len(labels) + 1), self.width)
        self.without_names, self.with_names = (
            HeadNetwork(self.width, dialects),
            HeadNetwork(self.width, dialects),
        )
        with torch.no_grad():
            # Most words are plain, and an unknown word's letters start as plain naive Bayes.
            self.words.output.bias[WORD_BLOCKS + MARK] = -1
            self.letters.weight.mul_(0.2).view(self.width, LETTER_BLOCKS, -1)[
                FIRST_DIALECT + torch.arange(dialects), :, self.words.dialects
            ] = 1 / WORD_BLOCKS
            self.letters.bias[MARK] = -3


def sum_features(rows: Tensor, text_of_row: Tensor, texts: int) -> Tensor:
    """Return the head's features for each text (see `Head`), from the rows of its words."""
    squashed = [functional.softplus(rows[:, :FIRST_DIALECT]), torch.ones(len(rows), 1)]
    parts = torch.cat([*squashed, rows[:, FIRST_DIALECT:]], 1)
    total = torch.zeros(texts, parts.shape[1]).index_add(0, text_of_row, parts)
    total = total * LONG_PASSAGE / total[:, FIRST_DIALECT, None].clamp(min=LONG_PASSAGE)
    marks, weights, count = (total[:, column, None] for column in (MARK, WEIGHT, FIRST_DIALECT))
    evidence = total[:, FIRST_DIALECT + 1 :] * (1 + weights).rsqrt()
    return torch.cat([(marks + MIN_MARK).log(), count.log1p(), evidence], 1)


class HeadNetwork(nn.Module):
    def __init__(self, width: int, dialects: int) -> None:
        super().__init__()
        self.any_dialect = nn.Parameter(torch.tensor([1.0, 0.0]))
        self.hidden, self.output = nn.Linear(width, _HEAD_UNITS), nn.Linear(_HEAD_UNITS, dialects)
        self.style = nn.Linear(_HEAD_UNITS, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of the dialects, and the log-odds that there is any dialect."""
        own = features[:, FIRST_DIALECT : FIRST_DIALECT + self.output.out_features]
        hidden, (of_marks, bias) = self.hidden(features).relu(), self.any_dialect
        informality = _MAX_FROM_STYLE * self.style(hidden)[:, 0].tanh()
        return own + self.output(hidden), of_marks * features[:, MARK] + bias + informality

    @torch.no_grad()
    def exported(self, *, knows_msa: bool) -> Head:
        """Return the weights as serving takes them. Without an MSA label, all is dialect."""
        ones = torch.ones(self.output.out_features, 1)
        return Head(
            np.array([*self.any_dialect, _MAX_FROM_STYLE] if knows_msa else [0, 30, 0], np.float32),
            torch.cat([self.style.weight[0], self.style.bias]).numpy(),
            torch.cat([self.hidden.weight.T, self.hidden.bias[None]]).numpy().copy(),
            torch.cat([self.output.weight, ones, self.output.bias[:, None]], 1).numpy(),
        )
