"""A name in a traceback, or in an editor's list of files, leads to one place."""

import ast
from collections import Counter
from pathlib import Path

import nadi_core

MODULES = sorted(Path(nadi_core.__file__).parent.rglob("*.py"))


def repeated(names):
    return [name for name, times in Counter(names).items() if times > 1]


def test_no_two_modules_have_one_name():
    assert repeated(path.stem for path in MODULES) == ["__init__"]


def test_no_two_classes_have_one_name():
    nodes = (node for path in MODULES for node in ast.walk(ast.parse(path.read_bytes())))
    assert repeated(n.name.lstrip("_") for n in nodes if isinstance(n, ast.ClassDef)) == []
