"""Old names, until their users have moved to `batches` and `lexicon`."""

from collections.abc import Sequence

from nadi_core.text.batches import OF_NAMES, Batch, Names, Part
from nadi_core.text.lexicon import Mention
from nadi_core.text.lexicon import shipped_lexicon as shipped_names

__all__ = ["OF_NAMES", "Mention", "Names", "Part", "Parts", "shipped_names"]


class Parts(Batch):
    def __init__(self, texts: Sequence[str], names: Names | None = None) -> None:
        super().__init__(texts, names)

    def __getitem__(self, part: Part) -> Batch:
        return self.only(part)
