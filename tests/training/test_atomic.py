"""Writing whole or not at all, when the writer is stopped, killed or out of space."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from nadi_core.support.atomic import atomic_path, clear_abandoned_drafts

KILLED_AT = """
import os, pathlib, sys
from nadi_core.support.atomic import atomic_path
pathlib.Path.replace = lambda *_: os._exit(9)
with atomic_path(pathlib.Path(sys.argv[1]), replace_folder=True) as draft:
    draft.mkdir()
    (draft / "tweets").write_text("private")
    if sys.argv[2] == "writing":
        os._exit(9)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/weights").write_text("old")
    return tmp_path / "model"


def only_the_old_is_left(folder):
    return sorted(folder.parent.rglob("*")) == [folder, folder / "weights"]


def test_an_interrupt_between_the_renames_keeps_the_old_folder(folder, monkeypatch):
    def interrupted(*_):
        assert not folder.exists()
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt), atomic_path(folder, replace_folder=True) as draft:
        draft.mkdir()
    assert only_the_old_is_left(folder)


@pytest.mark.parametrize("moment", ["writing", "renaming"])
def test_the_next_write_clears_up_after_a_kill(folder, root, moment):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT, folder, moment], cwd=root)
    assert killed.returncode == 9
    assert list(folder.parent.rglob("tweets"))
    with atomic_path(folder.parent / "other") as draft:
        draft.touch()
    (folder.parent / "other").unlink()
    assert only_the_old_is_left(folder)


def test_a_living_draft_and_a_users_folder_are_not_cleared(tmp_path):
    (tmp_path / ".draft-chapter/new").mkdir(parents=True)
    with atomic_path(tmp_path / "file") as draft:
        draft.write_text("whole")
        clear_abandoned_drafts(tmp_path)
    assert (tmp_path / "file").read_text() == "whole"
    assert (tmp_path / ".draft-chapter/new").is_dir()


def test_a_folder_in_use_is_replaced_only_on_request(folder):
    with pytest.raises(OSError, match="not empty"), atomic_path(folder) as draft:
        draft.mkdir()
    assert only_the_old_is_left(folder)


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)),
        Exception(f"Error while serializing: I/O error: {os.strerror(errno.ENOSPC)} (os error 28)"),
    ],
)
def test_a_full_disk_is_named_with_the_file(tmp_path, error):
    with pytest.raises(OSError, match="free some space") as raised, atomic_path(tmp_path / "file"):
        raise error
    assert raised.value.filename == str(tmp_path / "file")
    assert not list(tmp_path.iterdir())
