"""Texts on their way through a model, so that the gate and all the members share the work."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from nadi_core.support.caching import cached_property
from nadi_core.text.lexicon import Lexicon, Tagged, shipped_lexicon
from nadi_core.text.normalising import Words
from nadi_core.text.stored_names import StoredNames
from nadi_core.text.texts import Texts
from nadi_core.text.tokenising import Tokens, tokenise

# What a member reads of a text. `with-names` is all of it too.
Part = Literal["all", "without-names", "with-names", "names"]
# A member that reads one of these votes only when names are to count.
OF_NAMES: tuple[Part, ...] = ("with-names", "names")

# What can find the names in a text.
Names = Lexicon | StoredNames

# A word table is quickest on batches that stay in the processor's cache. Other members work on each
# distinct word once, and so gain from larger ones.
SMALL_BATCH_BYTES, LARGE_BATCH_BYTES = 1 << 18, 1 << 21


class Batch:
    """Some texts, and each form in which a member may read them. A form is made on first use.

    `raw` and `words` have only this batch's `part` of each text. `tokens` and `tagged` have all the
    words, since a word table chooses among them for itself.
    """

    def __init__(
        self, texts: Sequence[str], names: Names | None = None, part: Part = "all"
    ) -> None:
        self.texts, self.names, self.part = texts, names, part
        self._parts: dict[Part, Batch] = {}
        self._tagging = _Tagging(texts, names)
        # What each word table has made of this batch.
        self.readings: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self.texts)

    def only(self, part: Part) -> "Batch":
        """Return the same texts for a member that reads this part of them."""
        if part == self.part:
            return self
        if part not in self._parts:
            self._parts[part] = Batch(self.texts, self.names, part)
            self._parts[part]._tagging = self._tagging
        return self._parts[part]

    @property
    def tokens(self) -> Tokens:
        return self._tagging.tokens

    @property
    def tagged(self) -> Tagged:
        return self._tagging.tagged

    @cached_property
    def raw(self) -> Sequence[str]:
        """The texts as strings."""
        texts = list(self.texts)
        if self.names is None or self.part in ("all", "with-names"):
            return texts
        kept = []
        for text, mentions in zip(texts, self.names.mentions(texts), strict=True):
            edges = [edge for mention in mentions for edge in (mention.start, mention.end)]
            edges = edges if self.part == "names" else [0, *edges, len(text)]
            kept.append(" ".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)))
        return kept

    @cached_property
    def words(self) -> Words:
        """The texts as word ids, for the members that count or embed words for themselves."""
        if isinstance(self.names, StoredNames) and self.part == "without-names":
            return self.names.other_words(self.texts)
        return Words(self.raw)


class _Tagging:
    """The tokens of a batch and their roles, which all its parts share."""

    def __init__(self, texts: Sequence[str], names: Names | None) -> None:
        self._texts, self._names = texts, names

    @cached_property
    def tokens(self) -> Tokens:
        return tokenise(Texts.of(self._texts))

    @cached_property
    def tagged(self) -> Tagged:
        lexicon = self._names if isinstance(self._names, Lexicon) else shipped_lexicon()
        return lexicon.tag(self.tokens)


def batches(
    texts: Sequence[str], names: Names | None = None, size: int = LARGE_BATCH_BYTES
) -> Iterator[Batch]:
    """Yield the texts in batches of about `size` bytes. There is always at least one."""
    return (Batch(some, names) for some in Texts.of(texts).split(size))
