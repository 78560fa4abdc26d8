"""How much nadi takes in. docs/files.md states each of these."""

from dataclasses import dataclass

from nadi_core.text import MAX_TEXT_LENGTH

__all__ = ["MAX_LINE_LENGTH", "MAX_TEXT_LENGTH", "UPLOAD", "Limits"]

# A line is held in memory whole, so this bounds what one row can cost.
MAX_LINE_LENGTH = 20_000_000


@dataclass(frozen=True)
class Limits:
    """Bounds on an uploaded file. Files named on the command line have none."""

    bytes: int
    rows: int
    unpacked_bytes: int


# Above the largest public corpus: QADI's 458,000 tweets, which are 50 MB as Parquet.
UPLOAD = Limits(bytes=100_000_000, rows=500_000, unpacked_bytes=250_000_000)
