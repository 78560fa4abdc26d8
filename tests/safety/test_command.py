"""What every command shares: stopping cleanly, `--version`, and missing packages."""

import os
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

from nadi_core import cli

# A command that is half-way through its output and a temporary file, until its input is closed.
WRITING = """
import pathlib, signal, sys, tempfile
from nadi_core import cli
from nadi_core.support.atomic import atomic_path

def main(_arguments):
    with atomic_path(pathlib.Path(sys.argv[1])) as draft:
        draft.write_text("rows")
        print(tempfile.mkstemp()[1], flush=True)
        sys.stdin.read()

signal.signal(signal.SIGHUP, getattr(signal, sys.argv[2]))
cli.main = main
cli.run()
"""


def signalled(tmp_path, number, hangup="SIG_DFL"):
    """Send a signal to that command, and return its exit status."""
    (tmp_path / "temporary").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", WRITING, tmp_path / "out.xlsx", hangup],
        env=os.environ | {"TMPDIR": str(tmp_path / "temporary")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as command:
        assert command.stdout.readline().startswith(str(tmp_path))
        command.send_signal(number)
        if hangup == "SIG_DFL":
            command.wait()
    return command.returncode


def test_a_closed_terminal_leaves_nothing(tmp_path):
    assert signalled(tmp_path, signal.SIGHUP) == 128 + signal.SIGHUP
    assert [path.name for path in tmp_path.rglob("*")] == ["temporary"]


def test_under_nohup_the_command_goes_on(tmp_path):
    assert signalled(tmp_path, signal.SIGHUP, hangup="SIG_IGN") == 0
    assert (tmp_path / "out.xlsx").read_text() == "rows"


def test_the_next_command_deletes_a_killed_ones_temporary_files(tmp_path):
    signalled(tmp_path, signal.SIGKILL)
    assert list((tmp_path / "temporary").rglob("tmp*"))
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    subprocess.run([sys.executable, "-m", "nadi_core", "--version"], env=environment, check=True)
    assert not list((tmp_path / "temporary").iterdir())


def test_the_version_is_printed(nadi):
    assert nadi("--version") == (0, f"nadi {version('nadi')}\n", "")


@pytest.mark.parametrize(
    ("module", "advice"),
    [("sklearn.svm", "needs scikit-learn, which the light"), ("torch", '".[train]"')],
)
def test_a_command_without_its_package_is_listed_and_says_what_to_install(
    nadi, monkeypatch, module, advice
):
    def absent(_name):
        raise ModuleNotFoundError(name=module)

    monkeypatch.setattr(cli, "import_module", absent)
    status, listed, _ = nadi("--help")
    assert status == 0
    assert "evaluate" in listed and "not installed" in listed and "--version" in listed
    status, _, errors = nadi("evaluate", "gold.csv")
    assert status == 1
    assert advice in errors
