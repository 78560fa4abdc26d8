"""The version of nadi that is running."""

from functools import cache


@cache
def installed_version() -> str:
    """Return the version of the installed package, whether the whole app or the light install."""
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("nadi")
    except PackageNotFoundError:
        # A Space runs from a copy of the source.
        return "(not installed)"
