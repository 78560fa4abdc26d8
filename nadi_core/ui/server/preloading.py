"""What the fork server does once, on importing this module, so that no worker has to repeat it."""

import gc
from importlib import import_module

import nadi_core

_FORMATS = ("delimited_writing", "parquet", "xlsx", "xlsx_writing")

gc.disable()
# Most jobs need these, and importing them takes a second or two.
for module in (
    "nadi_core.cli",
    "nadi_core.ui.server.worker",
    *(f"nadi_core.ui.tabs.{tab}" for tab in ("batch", "corpora", "dialects", "workbench.tabs")),
    *(f"nadi_core.data.formats.{name}" for name in _FORMATS),
    "ftfy",
    "pyarrow.csv",
    "sklearn.decomposition",
    "sklearn.linear_model",
    "sklearn.metrics",
):
    import_module(module)

# This reads the shipped word table and the compiled code, and starts no thread.
nadi_core.load().predict(["أهلاً", "hello to you all"], spans=True)

# A worker's garbage collector would otherwise walk, and so copy, all that is in memory by now.
gc.freeze()
gc.enable()
