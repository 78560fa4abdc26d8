"""The words of a corpus: where each occurs, which separate two dialects, and which mislead."""

from nadi_core.analysis.words.counts import WordCounts
from nadi_core.analysis.words.misleading import misleading_words

__all__ = ["WordCounts", "misleading_words"]
