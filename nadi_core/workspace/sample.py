"""The corpus that stands in until real tweets are present."""

from functools import cache
from pathlib import Path

from nadi_core.corpus import Corpus

SAMPLE = "sample"
SAMPLE_FOLDER = Path(__file__).parent.parent / "resources" / "sample"
SHIPPED_MAPS = SAMPLE_FOLDER / "maps"


@cache
def sample_corpus() -> Corpus:
    """Return model-written sentences for each country and MSA. They do not measure accuracy.

    Returns:
        The corpus `sample`, with a gold label for every text.

    Example:
        >>> "KW" in sample_corpus().gold
        True
    """
    _, *lines = (SAMPLE_FOLDER / "sample.tsv").read_text("utf-8").splitlines()
    ids, texts, gold = zip(*(line.split("\t") for line in lines), strict=True)
    return Corpus(ids, texts, gold, SAMPLE, public=True, model_written=True)
