"""The rate of each example of docs/corpora.md on two local workers, beside `nadi predict`.

python -m benchmarks.engines [DATA] [--rows 1000000] [--engines datatrove dask datasets ray]

Every timing includes the engine's start. The tests run the examples through `run_example` too.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.shards import write_shards
from nadi_core.reports.tables import to_markdown

GUIDE = Path(__file__).parent.parent / "docs/corpora.md"
ENGINES = ("datatrove", "dask", "datasets", "ray")
# New network and process namespaces: only loopback exists, and no process outlives the command.
_ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"),
    *("sh", "-c", 'ip link set lo up && "$@"', "sh"),
]
_SHARDS = 20
_PATIENCE_SECONDS = 600


def can_isolate() -> bool:
    """Tell whether a command can have a network of its own, without which Ray is not run."""
    return bool(shutil.which("unshare")) and not subprocess.run([*_ISOLATED, "true"]).returncode


def run_example(engine: str, folder: Path) -> None:
    """Run the guide's example as it is printed. It reads `shards` and writes `dialects`."""
    blocks = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    (code,) = (block for block in blocks if re.match(rf"(from|import) {engine}\b", block))
    (folder / "example.py").write_text(code, "utf-8")
    # Ray's sockets need a short path.
    with TemporaryDirectory(dir="/tmp") as home:
        launcher = _ISOLATED if engine == "ray" else []
        offline = {"HF_HOME": home, "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
        environment = _ray_environment(home) if engine == "ray" else os.environ | offline
        command = [*launcher, sys.executable, "example.py"]
        subprocess.run(command, cwd=folder, env=environment, check=True, timeout=_PATIENCE_SECONDS)


def _ray_environment(home: str) -> dict[str, str]:
    # Without this file, Ray asks cloud metadata addresses which provider it runs on.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        "HOME": home,
        "RAY_TMPDIR": home,
        "RAY_ADDRESS": "local",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
        # Take 127.0.0.1 as the node's address, in place of looking up a route to the internet.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # With two cores, Ray throttles the start of its default eight for minutes.
        "RAY_DATA_PARQUET_FOOTER_NUM_ACTORS": "1",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    arguments = parser.parse_args()
    if "ray" in arguments.engines and not can_isolate():
        sys.exit("Ray needs a network namespace of its own (unshare and ip).")
    seconds = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_shards(arguments.data, folder / "shards", _SHARDS, arguments.rows, ".parquet")
        for engine in ("nadi predict", *arguments.engines):
            start = time.perf_counter()
            if engine in ENGINES:
                run_example(engine, folder)
            else:
                words = ["predict", folder / "shards", "-o", folder / "dialects", "--jobs", "2"]
                subprocess.run([sys.executable, "-m", "nadi_core", *map(str, words)], check=True)
            seconds[engine] = time.perf_counter() - start
            shutil.rmtree(folder / "dialects")
    table = pd.DataFrame({"Engine": list(seconds), "Seconds": list(seconds.values())})
    rates = (arguments.rows / table["Seconds"]).round(-2)
    table["Rows a second"] = rates.map("{:,.0f}".format)
    table["Against nadi predict"] = seconds["nadi predict"] / table["Seconds"]
    print(to_markdown(table, decimals=2))


if __name__ == "__main__":
    main()
