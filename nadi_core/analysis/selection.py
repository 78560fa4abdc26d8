"""One selection of an evaluation's rows, which every view narrows and shows."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace, region_of
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.normalising import normalise, normalise_all

Outcome = Literal["all", "errors", "correct"]
Polygon = tuple[tuple[float, float], ...]

# Diacritics, tatweel, joiners, direction marks and the selectors of an emoji's style.
_UNREAD = "[\u0610-\u061a\u061c\u0640\u064b-\u065f\u0670\u200b-\u200f\u202a-\u202e\ufe0e\ufe0f]"


@dataclass(frozen=True)
class Selection:
    """Conditions that a row of an evaluation must all meet.

    Args:
        gold: A gold label, or a region.
        predicted: A predicted label, or a region.
        outcome: "all", "errors" or "correct".
        tags: Names of masks that the row must be under.
        confidence: The lowest and the highest confidence. Bare labels have none, and ignore it.
        search: Words that the text must all hold, or else the row's id.
        lasso: The corners of an area of a map.
        between: Two labels. The row must be an error in which one was taken for the other.
        by_region: Take `gold` and `predicted` as regions even where a label has the same name.

    Example:
        >>> import nadi_core
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "واش نتا مزيان بزاف"], ["EG", "KW"])
        >>> Selection(gold="Gulf", outcome="errors").rows(Evaluation.of(nadi_core.load(), corpus))
        array([1])
    """

    gold: str = ""
    predicted: str = ""
    outcome: Outcome = "all"
    tags: tuple[str, ...] = ()
    confidence: tuple[float, float] = (0.0, 1.0)
    search: str = ""
    lasso: Polygon = ()
    between: tuple[str, ...] = ()
    by_region: bool = False

    def rows(
        self,
        evaluation: Evaluation,
        tags: Mapping[str, Mask] | None = None,
        coordinates: Floats | None = None,
    ) -> Ints:
        """Return the positions of the selected rows: errors first, and the most confident first.

        Raises:
            InputError: A tag is not among `tags`, or a lasso comes without the rows' `coordinates`.
        """
        confidence, (low, high) = evaluation.confidence, self.confidence
        labels, (gold, predicted) = evaluation.encoded
        kept = np.ones(len(evaluation), bool)
        if evaluation.has_probabilities and (low > 0 or high < 1):
            kept &= evaluation.scores.answered & (confidence >= low) & (confidence <= high)
        if self.gold:
            kept &= self._named(self.gold, labels, evaluation.corpus.labels)[gold]
        if self.predicted:
            kept &= self._named(self.predicted, labels, labels)[predicted]
        if self.between:
            in_pair = np.isin(labels.codes, self.between)
            kept &= in_pair[gold] & in_pair[predicted] & ~evaluation.correct
        if self.outcome != "all":
            kept &= evaluation.correct == (self.outcome == "correct")
        for tag in self.tags:
            if tags is None or tag not in tags:
                raise InputError(f"These rows have no tag {tag!r}.")
            kept &= tags[tag]
        kept &= matching(evaluation.corpus, self.search)
        if self.lasso:
            if coordinates is None:
                raise InputError("A lasso needs the map's coordinates.")
            kept &= inside(self.lasso, coordinates)
        rows = np.flatnonzero(kept)
        return rows[np.lexsort((-confidence[rows], evaluation.correct[rows]))]

    def _named(self, name: str, labels: LabelSpace, occurring: LabelSpace) -> Mask:
        """Mark which of `labels` a name stands for: itself if it occurs, or else its region's."""
        as_region = self.by_region or name not in occurring
        return np.array(
            [name == code or (as_region and name == region_of(code)) for code in labels]
        )


def inside(polygon: Polygon, points: Floats) -> Mask:
    """Mark the points, of shape (n, 2), that lie in the polygon by the even-odd rule."""
    x, y = np.ascontiguousarray(points.T)
    crossed = np.zeros(len(points), bool)
    for (x1, y1), (x2, y2) in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        if y1 != y2:
            crossed ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return crossed


def search_patterns(search: str) -> list[str]:
    """Return a regular expression for each part of a search, to be matched without regard to case.

    An Arabic letter stands for all its variants, and may have diacritics or tatweel after it. A
    doubled letter stays doubled. All else is matched as typed.
    """
    variants = _letter_variants()
    typed = re.sub(f"{_UNREAD}|[\ud800-\udfff]", "", unicodedata.normalize("NFC", search))
    patterns = []
    for part in typed.split():
        letters = "".join(normalise(character) or character for character in part)
        pieces = []
        for piece in re.findall("لا|.", letters):
            spelt = "".join(f"{variants.get(one) or re.escape(one)}{_UNREAD}*" for one in piece)
            # Text from a PDF may have the ligature of lam and alef.
            pieces.append(f"(?:{spelt}|{variants[piece]})" if piece == "لا" else spelt)
        patterns.append("".join(pieces))
    return patterns


@cache
def _letter_variants() -> dict[str, str]:
    """Map each folded letter to a character class of all the letters that fold to it."""
    characters = [chr(point) for point in (*range(0x600, 0x780), *range(0xFB50, 0xFEFD))]
    variants: dict[str, str] = defaultdict(str)
    for character, folded in zip(characters, normalise_all(characters), strict=True):
        variants[folded] += character
    return {folded: f"[{found}]" for folded, found in variants.items() if folded}


def matching(corpus: Corpus, search: str) -> Mask:
    """Mark the rows that hold every part of `search`, or whose id it is."""
    found, search = np.ones(len(corpus), bool), search.strip()
    if not search:
        return found
    texts = pa.array(corpus.texts, pa.large_string())
    for pattern in search_patterns(search):
        found &= np.asarray(pc.match_substring_regex(texts, pattern, ignore_case=True))
    return np.asarray(found | [id_ == search for id_ in corpus.ids])
