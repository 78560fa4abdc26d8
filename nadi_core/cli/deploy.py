"""`nadi deploy`: put the app on a Hugging Face Space."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from nadi_core.errors import InputError

app = typer.Typer()


@app.command("deploy")
def deploy(
    repo_id: Annotated[str | None, typer.Argument(help="The Space, as USER/NAME.")] = None,
    dry_run: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Only build the Space's folder, here.")
    ] = None,
    spacefile: Annotated[Path, typer.Option(help="The deploy manifest.")] = Path("Spacefile"),
) -> None:
    """Build what the Spacefile describes, and upload it to Hugging Face Spaces."""
    from nadi_core.deploy.building import build_space
    from nadi_core.deploy.spacefile import read_spacefile
    from nadi_core.deploy.uploading import upload_space

    if dry_run is not None:
        build_space(spacefile, dry_run)
        print(f"Built the Space in {dry_run}. Nothing was uploaded.")
    elif repo_id is None:
        raise InputError("Name the Space as USER/NAME, or pass --dry-run DIR.")
    else:
        with TemporaryDirectory(prefix="nadi-") as scratch:
            folder = Path(scratch, "space")
            build_space(spacefile, folder)
            address = upload_space(folder, repo_id)
        print(f"Uploaded. The Space is building on {read_spacefile(spacefile).hardware}: {address}")
