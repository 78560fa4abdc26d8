"""Quick checks of the light install. tests/browser/test_installs.py builds the real one."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nadi_core.workspace.sample import sample_corpus

ROOT = Path(__file__).parents[2]
LEFT_OUT = "gradio plotly matplotlib umap faiss onnxruntime sklearn scipy pandas sentencepiece yaml"
SLOW_TO_IMPORT = (
    "pandas sklearn scipy.optimize scipy.linalg numba.np.arraymath rich gradio openpyxl ftfy "
    "onnxruntime"
)


def test_its_dependencies_are_some_of_the_apps():
    light, whole = (
        tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
        for folder in (ROOT / "light", ROOT)
    )
    assert set(light["dependencies"]) < set(whole["dependencies"])
    assert all(light[key] == whole[key] for key in ("name", "requires-python", "scripts"))


# Run in a new process, since this one has imported everything.
SCRIPT = f"""
import sys
from nadi_core.cli import main

assert main("predict in.parquet -o out.parquet --members fast".split()) == 0
assert not (imported := sys.modules.keys() & {SLOW_TO_IMPORT.split()}), imported

sys.modules.update(dict.fromkeys({LEFT_OUT.split()}))
for command in (
    "predict a.txt -o out.csv --adapt --spans --use-names",
    "predict a.txt -o out.parquet --members fast --labels countries --group-by text",
    "predict a.txt -o kept/ --as-is --keep Gulf --min-dialectness 0.5",
):
    assert main(command.split()) == 0
"""


def test_predict_imports_little_and_needs_no_package_that_is_left_out(model, save, tmp_path):
    texts = [*sample_corpus().texts, "«طيط»", "wach rak labas 3lik khouya, twahachtek"]
    save("a.txt", "\n".join(texts))
    pq.write_table(pa.table({"text": texts[-4:]}), tmp_path / "in.parquet")
    # Compiling does import much, so it has to be done beforehand.
    model.predict(texts)
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, check=True)
