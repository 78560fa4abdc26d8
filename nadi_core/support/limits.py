"""How much nadi takes in. docs/files.md states each of these."""

from dataclasses import dataclass

# A line is held in memory whole, so this bounds what one row can cost.
MAX_LINE_LENGTH = 20_000_000
# Excel's own limit, which counts the header.
MAX_SHEET_ROWS = 1_048_576
# Excel's own limit too, in units of UTF-16.
MAX_CELL_LENGTH = 32_767
# Each key of JSON records is a column of every row, so a new key in each would take quadratic time.
MAX_JSON_KEYS = 1_000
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
    # Its commas and opening brackets, each of which may become an object of 70 bytes or more.
    json_values: int = 4_000_000


# Above the largest public corpus: QADI's 540,590 tweets, some 60 MB as Parquet.
UPLOAD = Limits(bytes=100_000_000, rows=600_000, unpacked_bytes=250_000_000)
