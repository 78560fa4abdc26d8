"""The version of nadi that is running."""

from functools import cache


@cache
def installed_version() -> str:
    """Return the version of the distribution that provides this package."""
    from importlib.metadata import packages_distributions, version

    installed = packages_distributions().get("nadi_core")
    return version(installed[0]) if installed else "(not installed)"
