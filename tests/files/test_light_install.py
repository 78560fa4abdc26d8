"""Quick checks of the light install. tests/browser/test_installs.py builds the real one."""

import subprocess
import sys
import tomllib
from pathlib import Path

from nadi_core.workspace.sample import sample_corpus

ROOT = Path(__file__).parents[2]
LEFT_OUT = "gradio plotly matplotlib umap faiss onnxruntime sklearn scipy pandas sentencepiece yaml"


def test_its_dependencies_are_some_of_the_apps():
    light, whole = (
        tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
        for folder in (ROOT / "light", ROOT)
    )
    assert set(light["dependencies"]) < set(whole["dependencies"])
    assert all(light[key] == whole[key] for key in ("name", "requires-python", "scripts"))


def test_predict_runs_without_the_packages_that_it_leaves_out(save, tmp_path):
    save("a.txt", "\n".join([*sample_corpus().texts, "wach rak labas 3lik khouya, twahachtek"]))
    commands = [
        "predict a.txt -o out.csv --adapt --spans --use-names",
        "predict a.txt -o out.parquet --members fast --labels countries --group-by text",
        "predict a.txt -o kept/ --as-is --keep Gulf --min-dialectness 0.5",
    ]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({LEFT_OUT.split()})); "
        "from nadi_core.cli import main; "
        f"sys.exit(max(main(command.split()) for command in {commands}))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
