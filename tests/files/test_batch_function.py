"""A model as a batch function, and the examples of docs/library.md as they are printed."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nadi_core.errors import InputError
from tests.files.samples import TEXTS

GUIDE = Path(__file__).parents[2] / "docs/library.md"
MIXED = [*TEXTS, "hello", None]
# New network and process namespaces: only loopback exists, and no process outlives the command.
ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"),
    *("sh", "-c", 'ip link set lo up && "$@"', "sh"),
]


def test_a_batch_keeps_its_columns_and_gains_the_answers(model):
    result = model({"tweet": np.array(MIXED), "likes": range(6)}, text_column="tweet")
    answers = model.predict(MIXED)
    assert result["likes"] == range(6)
    assert list(result["nadi_dialect"]) == [answer.dialect for answer in answers]
    assert list(result["nadi_plausible"]) == [",".join(answer.plausible) for answer in answers]
    assert list(result["nadi_reason"]) == [answer.reason or "" for answer in answers]
    expected = [answer.probabilities.get("EG", np.nan) for answer in answers]
    assert result["nadi_p_EG"] == pytest.approx(expected, nan_ok=True)


def test_a_batch_without_the_text_column_is_refused(model):
    with pytest.raises(InputError, match="no column 'text'; its columns are tweet"):
        model({"tweet": TEXTS})


@pytest.fixture
def example(tmp_path, model):
    """The guide's example that has some words in it, and a check of what it writes."""
    pq.write_table(pa.table({"id": range(6), "text": MIXED}), tmp_path / "tweets.parquet")
    blocks = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)

    def run(words, launcher, environment, output):
        (code,) = (block for block in blocks if words in block)
        command = [*launcher, sys.executable, "-c", code]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=240)
        written = pq.read_table(tmp_path / output).sort_by("id")
        assert written["text"].to_pylist() == MIXED
        expected = model.select("fast").scores(MIXED)
        assert written["nadi_dialect"].to_pylist() == expected.predicted.tolist()
        assert written["nadi_confidence"].to_pylist() == pytest.approx(
            expected.confidence, abs=1e-4
        )

    return run


@pytest.mark.skipif(not find_spec("datasets"), reason="needs the datasets package")
def test_the_datasets_example(example, tmp_path):
    offline = {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    example("from datasets", [], os.environ | offline, "dialects.parquet")


@pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")
def test_the_ray_example_on_a_local_cluster(example):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip(
            "needs a network namespace of its own (unshare and ip), to keep Ray on loopback"
        )
    # Ray's sockets need a shorter path than pytest's.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        # Without this file, Ray asks cloud metadata addresses which provider it runs on.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        environment = {
            "PATH": os.environ["PATH"],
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
        example("import ray", ISOLATED, environment, "dialects")
