"""`nadi predict` on a folder of shards, beside fastText in a plain loop over the same files.

python -m benchmarks.shards [DATA] [--peers runs/peers] [--rows 1000000] [--files 100 5000]

Both keep the Egyptian and Sudanese records of JSON Lines files, unchanged, and both are timed with
their start. Run `python -m benchmarks.speed` once before, as it trains fastText into --peers.
"""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scale import SCHEMA, measure, tweets
from nadi_core.data.writing import table_writer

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--peers", type=Path, default=Path("runs/peers"))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--files", type=int, nargs="+", default=[100, 5000])
    arguments = parser.parse_args()
    print("| Files | System | Rows a second | Times fastText | CPU seconds | Peak memory |")
    print("|--:|---|--:|--:|--:|--:|")
    for files in arguments.files:
        with TemporaryDirectory() as folder:
            source, target = Path(folder, "shards"), Path(folder, "kept")
            write_shards(arguments.data, source, files, arguments.rows, ".jsonl")
            nadi = ["-m", "nadi_core", "predict", source, "-o", target, "--as-is", "--keep=EG,SD"]
            systems = {
                "fastText": ["-c", FASTTEXT_LOOP, arguments.peers, source, target],
                "nadi": nadi,
                "nadi, `--jobs 2`": [*nadi, "--jobs", 2],
            }
            rates = {}
            for system, words in systems.items():
                seconds, cpu, peak = measure([sys.executable, *words])
                shutil.rmtree(target)
                rate = rates[system] = arguments.rows / seconds
                print(
                    f"| {files:,} | {system} | {rate:,.0f} | {rate / rates['fastText']:.1f} "
                    f"| {cpu:.1f} | {peak / 1e6:,.0f} MB |"
                )


if __name__ == "__main__":
    main()
