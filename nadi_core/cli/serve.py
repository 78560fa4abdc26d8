"""`nadi serve`: the app."""

import os
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

import nadi_core
from nadi_core.cli.options import LabelsOption, MembersOption, ModelOption, UseNamesOption
from nadi_core.errors import InputError
from nadi_core.ui.server.access import Audience, on_space
from nadi_core.ui.server.gradio_internals import quick_imports

app = typer.Typer()

# A typed tweet gives up the GIL many times. Beside a busy background thread it waits this
# long to get it back each time, and Python's default is 5 ms. Much less costs more than it saves.
_SWITCH_SECONDS = 0.001


@app.command("serve")
def serve(
    model: ModelOption = None,
    members: MembersOption = None,
    labels: LabelsOption = None,
    use_names: UseNamesOption = False,
    host: Annotated[
        str | None,
        typer.Option(
            envvar="GRADIO_SERVER_NAME", help="Where to listen: 127.0.0.1, or 0.0.0.0 on a Space."
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            envvar="GRADIO_SERVER_PORT", min=1, max=65535, help="The first free one from 7860."
        ),
    ] = None,
    auth: Annotated[
        str | None,
        typer.Option(
            envvar="NADI_AUTH",
            metavar="USER:PASSWORD",
            help="Ask for a password, and show private corpora to those who have it.",
        ),
    ] = None,
    share: Annotated[bool, typer.Option("--share", help="Open a public Gradio link.")] = False,
    public: Annotated[
        bool, typer.Option("--public", help="Treat everyone as a visitor, as behind a proxy.")
    ] = False,
) -> None:
    """Serve the app."""
    credentials = None if auth is None else _credentials(auth)
    host = host or ("0.0.0.0" if on_space() else "127.0.0.1")
    audience = Audience.of(host, exposed=share or public, signed_in=credentials is not None)
    _require_free(host, port)

    from joblib import cpu_count

    from nadi_core.deploy.start import Space, start_space

    # Left alone, each worker's libraries would spin on every core, and keep typists waiting.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(cpu_count() - 1, 1)))
    space = start_space() or Space(None, [])
    loaded = nadi_core.load(
        model or space.model, members=members, labels=labels, use_names=use_names
    )
    # A member is read on first use, and one that cannot be read should stop the command here.
    loaded.predict("أهلاً")

    with quick_imports():
        from nadi_core.ui.server.launch import serving

    sys.setswitchinterval(_SWITCH_SECONDS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        serving(
            loaded,
            audience,
            host=host,
            port=port,
            auth=credentials,
            share=share,
            unfetched=space.unfetched,
        ) as address,
    ):
        print(f"Serving {loaded.name} at {address}", flush=True)
        if audience.needs_key:
            print("The key in that address is needed once there is private text.", flush=True)
        while True:
            time.sleep(3600)


def _require_free(host: str, port: int | None) -> None:
    """Refuse a host or port that cannot be used.

    Gradio would find out only after loading everything, and blame the port for a bad host.
    """
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host.strip("[]"), port or 0), family=family).close()
    except OSError as error:
        where = f"{host}:{port}" if port else host
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(f"Cannot listen on {where}: {cause}.") from None


def _credentials(auth: str) -> tuple[str, str]:
    user, _, password = auth.partition(":")
    if not user or not password:
        raise InputError("--auth takes USER:PASSWORD.")
    return user, password
