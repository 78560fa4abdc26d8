"""Sending a built folder to Hugging Face."""

from pathlib import Path

from huggingface_hub import HfApi, SpaceHardware, get_token
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

from nadi_core.deploy.spacefile import CORPORA_FOLDER, MODEL_FOLDER, SPACEFILE, read_spacefile
from nadi_core.errors import InputError, NadiError

# What an earlier deploy left in these goes, so that a corpus taken off the list is served no more.
_OWN_FOLDERS = ("nadi_core", MODEL_FOLDER, CORPORA_FOLDER)


def upload_space(folder: Path, repo_id: str) -> str:
    """Create or update the Space, and give its address."""
    if repo_id.count("/") != 1:
        raise InputError(f"Name the Space as USER/NAME, not {repo_id!r}.")
    if get_token() is None:
        raise InputError("Log in to Hugging Face first: run `hf auth login`, or set HF_TOKEN.")
    hardware = SpaceHardware(read_spacefile(folder / SPACEFILE).hardware)
    hub = HfApi()
    try:
        address = hub.create_repo(
            repo_id, repo_type="space", space_sdk="gradio", space_hardware=hardware, exist_ok=True
        )
        hub.upload_folder(
            repo_id=repo_id,
            repo_type="space",
            folder_path=folder,
            delete_patterns=[f"{name}/*" for name in _OWN_FOLDERS],
            commit_message="Deploy nadi",
        )
        if hub.get_space_runtime(repo_id).requested_hardware != hardware:
            hub.request_space_hardware(repo_id, hardware)
    except HfHubHTTPError as error:
        said = error.server_message or error.response.reason_phrase
        status = error.response.status_code
        raise NadiError(f"Hugging Face refused {repo_id} ({status}): {said}") from error
    except (ValueError, httpx.HTTPError) as error:
        raise NadiError(f"Could not upload {repo_id}: {error}") from error
    return str(address)
