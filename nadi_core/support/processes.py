"""How nadi runs a child process, whether for `--jobs` or for the app's background work."""

import os
import signal
from multiprocessing import get_context, parent_process
from threading import Thread

# Forking is unsafe once Arrow or ONNX Runtime has started threads.
SPAWN = get_context("spawn")


def follow_parent() -> None:
    """Make this child process ignore Ctrl-C, and exit when its parent does. Call it first."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = parent_process()
    assert parent is not None

    def leave() -> None:
        parent.join()
        os._exit(1)

    Thread(target=leave, daemon=True).start()
