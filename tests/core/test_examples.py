"""The examples in the docstrings run, and every name that the manual shows has one."""

import ast
import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

from nadi_core import Model
from nadi_core.workspace import Workspace

ROOT = Path(__file__).parents[2]
MANUAL = "\n".join(
    page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
)
# Only these are imported, so the test needs neither torch nor Gradio.
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("nadi_core/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_the_examples_in_docstrings_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(name), verbose=False)
    assert attempted and not failed


def names_in_the_manual():
    """Yield what the manual imports or names in full, and the methods that it calls."""
    for code in re.findall(r"^```python\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("nadi_core"):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
    yield from re.findall(r"(?<![\w/])nadi_core(?:\.\w+)+", MANUAL)
    for variable, owner in (("model", Model), ("workspace", Workspace)):
        for method in re.findall(rf"\b{variable}\.(\w+)\(", MANUAL):
            yield f"{owner.__module__}.{owner.__name__}.{method}"


def test_every_name_in_the_manual_has_an_example():
    shown = {name: resolve_name(name) for name in names_in_the_manual()}
    assert "nadi_core.load" in shown and "nadi_core.batch.predict_file" in shown
    lacking = [
        name
        for name, target in shown.items()
        if (inspect.isroutine(target) or inspect.isclass(target))
        and ">>> " not in (target.__doc__ or "")
    ]
    assert not lacking
