"""How much nadi takes in. docs/command.md states each of these, and `text.py`'s limit."""

from dataclasses import dataclass

# A line is held in memory whole, so this bounds what one row can cost.
MAX_LINE_LENGTH = 20_000_000
# Excel's own limit, which counts the header.
MAX_SHEET_ROWS = 1_048_576
# A set's scores and embeddings stay in memory while its page is open, and visitors may be many.
MAX_VISITOR_ROWS = 50_000


@dataclass(frozen=True)
class Limits:
    """Bounds on an uploaded file. Files named on the command line have none."""

    bytes: int
    rows: int
    unpacked_bytes: int
    columns: int = 1_000
    # The characters of one JSON document, which is held in memory whole.
    json_length: int = 50_000_000


# Above the largest public corpus: QADI's 540,590 tweets, some 60 MB as Parquet.
UPLOAD = Limits(bytes=100_000_000, rows=600_000, unpacked_bytes=250_000_000)
