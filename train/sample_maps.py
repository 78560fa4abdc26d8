"""Draw the maps of the sample corpus that ship with nadi. Run it when the shipped model changes.

python train/sample_maps.py
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import nadi_core
from nadi_core.analysis.projection import MAP_ROWS
from nadi_core.workspace import Workspace
from nadi_core.workspace.sample import SHIPPED_MAPS, sample_corpus


def main() -> None:
    model = nadi_core.load()
    # While they are there, the workspace would read them instead of drawing.
    shutil.rmtree(SHIPPED_MAPS, ignore_errors=True)
    with TemporaryDirectory() as home:
        workspace = Workspace(home)
        for method in MAP_ROWS:
            workspace.map(model, sample_corpus(), method)
        SHIPPED_MAPS.mkdir()
        for cached in Path(home).rglob("*-map-*.npz"):
            print(shutil.copy(cached, SHIPPED_MAPS))


if __name__ == "__main__":
    main()
