"""The `nadi` command. Each subcommand is a module here with a Typer `app`."""

import atexit
import gc
import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib import import_module

import typer

from nadi_core.data.standard_output import checked_standard_output
from nadi_core.errors import NadiError
from nadi_core.support.atomic import scratch_folder
from nadi_core.support.version import installed_version

_MODULES = {
    "predict": "predict",
    "evaluate": "evaluate",
    "audit": "audit",
    "dialects": "dialects",
    "tune": "tune",
    "serve": "serve",
    "data": "data",
    "train": "train",
    "import": "importing",
    "ensemble": "ensemble",
    "deploy": "deploy",
}
_TRAINING_PACKAGES = ("torch", "transformers", "accelerate", "onnx", "onnxscript")
# Packages that are imported under another name than they are installed.
_PACKAGE_NAMES = {"sklearn": "scikit-learn", "umap": "umap-learn", "yaml": "PyYAML"}


def _build(command: str) -> typer.Typer:
    """Return the application. For a known `command`, only its module is imported."""
    app = typer.Typer(
        help="Tell which country's Arabic a tweet is written in.",
        add_completion=False,
        pretty_exceptions_enable=False,
    )

    @app.callback()
    def options(
        version: bool = typer.Option(False, "--version", help="Show the version and exit."),
    ) -> None:
        pass

    for name in [command] if command in _MODULES else _MODULES:
        try:
            app.add_typer(import_module(f"nadi_core.cli.{_MODULES[name]}").app)
        except ModuleNotFoundError as error:
            if name == command:
                raise
            app.command(name, help=f"Needs {_package(error)}, which is not installed.")(lambda: 1)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status.

    A problem that the user can mend gets one line on standard error, and no traceback.
    """
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with checked_standard_output():
            if words[0] == "--version":
                print(f"nadi {installed_version()}")
                return 0
            return int(_build(words[0])(words, "nadi", standalone_mode=False) or 0)
    except typer.TyperException as error:
        return _fail(error.format_message(), 2)
    except NadiError as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        return _fail(_how_to_install(_package(error)))
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        return 1
    except OSError as error:
        place = error.filename or "Stopped part-way"
        return _fail(f"{place}: {error.strerror}." if error.strerror else str(error))


def run(arguments: Sequence[str] | None = None) -> None:
    """Run a command as this process's only work, and exit with its status."""
    _unwind_when_told_to_stop()
    _gather_temporary_files()
    # A row makes many small objects and no cycles, so the usual collections only take time.
    gc.set_threshold(100_000)
    status = main(arguments)
    # Collecting garbage on the way out only makes the user wait.
    gc.freeze()
    sys.exit(status)


def _unwind_when_told_to_stop() -> None:
    """Treat `kill` and a closed terminal like Ctrl-C, so that no half-written file stays behind."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        # Windows has no SIGHUP, and `nohup` has asked for it to be ignored.
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _frame: sys.exit(128 + number))


def _gather_temporary_files() -> None:
    """Send the temporary files of every library and worker to one scratch folder.

    They may hold the user's text. After `kill -9`, the next command deletes that folder.
    """
    held = ExitStack()
    atexit.register(held.close)
    # A machine with no writable temporary folder can still classify.
    with suppress(OSError):
        tempfile.tempdir = os.environ["TMPDIR"] = str(held.enter_context(scratch_folder()))


def _package(error: ModuleNotFoundError) -> str:
    module = (error.name or "").partition(".")[0]
    if module in ("", "nadi_core"):
        # No install would mend this.
        raise error
    return _PACKAGE_NAMES.get(module, module)


def _how_to_install(package: str) -> str:
    if package in _TRAINING_PACKAGES:
        return f'This needs {package}. To get it, run `pip install ".[train]"` in a clone of nadi.'
    return (
        f"This needs {package}, which the light install leaves out. "
        "To get the whole app, run `pip install .` in a clone of nadi."
    )


def _fail(message: str, status: int = 1) -> int:
    print(f"nadi: {' '.join(message.split())}", file=sys.stderr)
    return status
