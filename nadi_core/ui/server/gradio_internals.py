"""All that the app needs of Gradio beyond its documented API. Each has a test of its own."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from starlette.requests import Request

# uvicorn's 5 s is also httpx's, so a client could reuse a connection just as the server closes it.
KEEP_ALIVE_SECONDS = 75


class _WithoutStubs(SourceFileLoader):
    """Stops Gradio from rewriting the type stubs of its 80 components whenever it is imported."""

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
    """Import Gradio in half the time. The garbage collector then skips its objects for good."""
    gc.disable()
    sys.meta_path.insert(0, _WithoutStubs)
    try:
        yield
    finally:
        sys.meta_path.remove(_WithoutStubs)
        gc.freeze()
        gc.enable()


def keep_no_event_log() -> None:
    """Stop Gradio from tabulating its last 10,000 calls, for a monitoring page that is off."""
    os.environ["GRADIO_ANALYTICS_MAX_EVENTS"] = "1"
    os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(sys.maxsize)


def adjust_server(blocks: Any) -> None:
    """After `launch`, keep connections longer, and stop a shared page from using Gradio's CDN."""
    blocks.share = False
    blocks.server.config.timeout_keep_alive = KEEP_ALIVE_SECONDS


async def is_signed_in(request: Request) -> bool:
    """Whether the request has the cookie of Gradio's sign-in page, or the app has no password."""
    return bool(await request.app.is_authenticated(request))
