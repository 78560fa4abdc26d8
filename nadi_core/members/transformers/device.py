"""Where torch trains and serves."""

import os

import torch

from nadi_core.errors import InputError


def chosen_device() -> torch.device:
    """Return the device that `NADI_DEVICE` names, or else any GPU, or else the CPU."""
    name = os.environ.get("NADI_DEVICE")
    if name and name.lower() == "cpu":
        return torch.device("cpu")
    found = torch.accelerator.current_accelerator(check_available=True)
    if not name:
        return found or torch.device("cpu")
    known = ["cpu"]
    if found is not None:
        numbered = (f"{found.type}:{n}" for n in range(torch.accelerator.device_count()))
        known += [found.type, *numbered]
    if name.lower() not in known:
        raise InputError(f"NADI_DEVICE is {name!r}, but this machine has {', '.join(known)}.")
    return torch.device(name.lower())
