"""Importing Gradio, which is most of the app's start, in about half the time."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


class _WithoutStubs(SourceFileLoader):
    """Gradio parses and rewrites the type stubs of its 80 components whenever it is imported."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["create_or_modify_pyi"] = lambda *_: None

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "gradio.component_meta" else None
        if spec and spec.origin:
            spec.loader = cls(name, spec.origin)
        return spec


@contextmanager
def quick_imports() -> Iterator[None]:
    """What is imported inside lives for good, so the garbage collector need never walk it."""
    gc.disable()
    sys.meta_path.insert(0, _WithoutStubs)
    try:
        yield
    finally:
        sys.meta_path.remove(_WithoutStubs)
        gc.freeze()
        gc.enable()
