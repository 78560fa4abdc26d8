"""The version of nadi that is running."""

from contextlib import suppress
from functools import cache


@cache
def installed_version() -> str:
    """Return the version of the distribution that provides this package."""
    from importlib.metadata import PackageNotFoundError, version

    for distribution in ("nadi", "nadi"):
        with suppress(PackageNotFoundError):
            return version(distribution)
    # A Space runs from a copy of the source.
    return "(not installed)"
