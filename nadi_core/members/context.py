"""An encoder that reads a tweet followed by its nearest training tweets and their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from nadi_core.arrays import Floats
from nadi_core.labels import LabelSpace
from nadi_core.members.encoder import EncoderMember
from nadi_core.members.transformer import Tokens, read_settings, write_settings
from nadi_core.retrieval.context import Context, ContextIndex
from nadi_core.text import Batch


@dataclass(frozen=True, eq=False)
class ContextMember:
    """`retriever` finds the context, and `reader` classifies.

    The label tokens are the last rows of the reader's embeddings. The tokeniser does not know
    them, so no tweet can forge one.
    """

    kind: ClassVar[str] = "context"
    labels: LabelSpace
    retriever: EncoderMember
    reader: EncoderMember
    index: ContextIndex
    k: int
    context_length: int

    @property
    def label_tokens(self) -> dict[str, int]:
        first = self.reader.network.encoder.get_input_embeddings().num_embeddings - len(self.labels)
        return {code: first + column for column, code in enumerate(self.labels)}

    def tokens(self, texts: Sequence[str]) -> Tokens:
        return [ids for ids, _ in self._inputs(texts)]

    def logits(self, batch: Batch) -> Floats:
        return self.reader.tokeniser.run(self.reader.network, self.tokens(batch.raw))

    def embed(self, batch: Batch) -> Floats:
        return self.retriever.embed(batch)

    def context(self, text: str) -> Context:
        return self._inputs([text])[0][1]

    def _inputs(self, texts: Sequence[str]) -> list[tuple[list[int], Context]]:
        """For each text, its ids with as much context as fits, and the tweets that got in."""
        tokenise, label_tokens = self.reader.tokeniser, self.label_tokens
        contexts = self.index.nearest(texts, self.embed(Batch(texts)), self.k)
        retrieved = list({tweet for context in contexts for _, tweet in context})
        tokens_of = dict(zip(retrieved, tokenise(retrieved, bare=True), strict=True))
        inputs = []
        for (*ids, end), context in zip(tokenise(texts), contexts, strict=True):
            read = []
            for code, tweet in context:
                room = self.context_length - len(ids) - 1
                if room < 2:
                    break
                ids += [label_tokens[code], *tokens_of[tweet]][:room]
                read.append((code, tweet))
            inputs.append(([*ids, end], read))
        return inputs

    def save(self, folder: Path) -> None:
        for name, part in (("retriever", self.retriever), ("reader", self.reader)):
            (folder / name).mkdir()
            part.save(folder / name)
        self.index.save(folder)
        write_settings(folder, k=self.k, context_length=self.context_length)

    @classmethod
    def load(cls, folder: Path, labels: LabelSpace) -> Self:
        settings = read_settings(folder)
        retriever, reader = (
            EncoderMember.load(folder / p, labels) for p in ("retriever", "reader")
        )
        index = ContextIndex.load(folder)
        return cls(labels, retriever, reader, index, settings["k"], settings["context_length"])
