"""The `nadi` command. Each subcommand is a module here with a Typer `app`."""

import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from nadi_core.data.writing import checked_standard_output
from nadi_core.errors import NadiError

_MODULES = {
    "predict": "predict",
    "evaluate": "evaluate",
    "dialects": "dialects",
    "tune": "tune",
    "serve": "serve",
    "data": "data",
    "train": "train",
    "import": "importing",
    "ensemble": "ensemble",
    "deploy": "deploy",
}


def _build(command: str) -> typer.Typer:
    """The application, with `command` alone if it is one, so that it starts quickly."""
    app = typer.Typer(
        help="Tell which country's Arabic a tweet is written in.",
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in [command] if command in _MODULES else _MODULES:
        app.add_typer(import_module(f"nadi_core.cli.{_MODULES[name]}").app)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. What the user can mend gets one line on standard error, not a traceback."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with checked_standard_output():
            return int(_build(words[0])(words, "nadi", standalone_mode=False) or 0)
    except typer.TyperException as error:
        return _fail(error.format_message(), 2)
    except NadiError as error:
        return _fail(str(error))
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        return 1
    except OSError as error:
        place = error.filename or "Stopped part-way"
        return _fail(f"{place}: {error.strerror}." if error.strerror else str(error))


def run() -> None:
    """The entry point. A kill unwinds like Ctrl-C, so that no half-written file stays behind."""
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    # A row makes many small objects and no cycles, so the usual collections only take time.
    gc.set_threshold(100_000)
    status = main()
    # Collecting garbage on the way out only makes the user wait.
    gc.freeze()
    sys.exit(status)


def _fail(message: str, status: int = 1) -> int:
    print(f"nadi: {' '.join(message.split())}", file=sys.stderr)
    return status
