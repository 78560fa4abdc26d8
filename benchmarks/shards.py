"""`nadi predict` on a folder of shards, beside fastText in a plain loop over the same files.

python -m benchmarks.shards [DATA] [--peers runs/peers] [--folders 100x10000 5000x100] [--no-peer]

A folder is given as its number of files and the rows in each. Both systems keep the Egyptian and
Sudanese records of JSON Lines files, unchanged, and both are timed with their start. Run
`python -m benchmarks.speed` once before, as it trains fastText into --peers.
"""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.scale import SCHEMA, measure, tweets
from nadi_core.data.writing import table_writer
from nadi_core.reports.tables import to_markdown

# The loop that a user of fastText would write.
FASTTEXT_LOOP = """
import json, sys
from pathlib import Path
from benchmarks.peers import FastText

peers, source, target = map(Path, sys.argv[1:])
model = FastText(peers)
target.mkdir()
for path in sorted(source.iterdir()):
    lines = path.read_bytes().splitlines(keepends=True)
    labels = model.labels([json.loads(line)["text"] for line in lines])
    kept = [line for line, label in zip(lines, labels) if label in ("EG", "SD")]
    (target / path.name).write_bytes(b"".join(kept))
"""


def write_shards(data: Path, folder: Path, files: int, rows: int, suffix: str) -> None:
    """Write `rows` tweets, hardly any two alike, into files of equal length."""
    for number, batch in enumerate(tweets(data, rows, rows // files)):
        with table_writer(folder / f"part-{number:05}{suffix}", SCHEMA, []) as write:
            write(batch)


def compare(source: Path, rows: int, peers: Path | None) -> pd.DataFrame:
    """Time each system on a folder. Rates are against the first, which is the peer if given."""
    target = source.with_name("kept")
    nadi = ["-m", "nadi_core", "predict", source, "-o", target, "--as-is", "--keep=EG,SD"]
    systems = {"fastText": ["-c", FASTTEXT_LOOP, peers, source, target]} if peers else {}
    systems |= {"nadi": nadi, "nadi, two jobs": [*nadi, "--jobs", 2]}
    results = []
    for system, words in systems.items():
        results.append({"System": system} | measure([sys.executable, *words]).columns(rows))
        shutil.rmtree(target)
    table = pd.DataFrame(results)
    return table.assign(Ratio=table["Seconds"][0] / table["Seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--peers", type=Path, default=Path("runs/peers"))
    parser.add_argument("--folders", nargs="+", default=["100x10000", "5000x100"])
    parser.add_argument("--no-peer", action="store_true", help="compare only one job with two")
    arguments = parser.parse_args()
    for shape in arguments.folders:
        files, rows_each = map(int, shape.split("x"))
        with TemporaryDirectory() as folder:
            source, rows = Path(folder, "shards"), files * rows_each
            write_shards(arguments.data, source, files, rows, ".jsonl")
            table = compare(source, rows, None if arguments.no_peer else arguments.peers)
        print(f"{files:,} files of {rows_each:,} rows", to_markdown(table, decimals=2), sep="\n")


if __name__ == "__main__":
    main()
