"""Opening pretrained transformers, from the hub or a folder, without running any of their code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.utils.tqdm import are_progress_bars_disabled, enable_progress_bars
from transformers.utils import logging

from nadi_core.errors import ModelError


def open_part(auto_class: Any, source: str | Path, **options: Any) -> Any:
    """A configuration or a tokeniser."""
    # Otherwise a model that has only .bin weights starts a conversion job on the hub.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    location = Path(source).expanduser()
    try:
        with quietly():
            return auto_class.from_pretrained(
                str(location if location.is_dir() else source), trust_remote_code=False, **options
            )
    except Exception as error:
        # Transformers, the hub's client, tokenizers and safetensors share no narrower base class.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if location.is_dir() or not isinstance(error, OSError):
            raise ModelError(f"Transformers cannot open the model {source}: {cause}.") from error
        raise ModelError(
            f"The model {source} is not a folder and could not be downloaded. Check its name and "
            "the connection, run `hf auth login` if it is gated, or download it elsewhere and give "
            f"its folder in place of the name ({cause})."
        ) from error


def open_network(auto_class: Any, source: str | Path, *, complete: bool = False) -> Any:
    """Weights in fp32. If `complete`, refuse a model that would be filled up with random ones."""
    network, loading = open_part(auto_class, source, dtype=torch.float32, output_loading_info=True)
    if complete and loading["missing_keys"]:
        raise ModelError(
            f"{source} has no trained weights for {min(loading['missing_keys'])}; "
            "fine-tune it with `nadi train`."
        )
    return network


@contextmanager
def quietly() -> Iterator[None]:
    """Keep download bars, but not transformers' reports on each load and save."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    had_download_bars = not are_progress_bars_disabled()
    logging.set_verbosity_error()
    if had_bars:
        logging.disable_progress_bar()
    if had_download_bars:
        enable_progress_bars()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
