"""The exceptions that nadi raises on purpose."""


class NadiError(Exception):
    """A problem that the user can mend. Its message is one line that names the cause.

    Example:
        >>> import nadi_core
        >>> try:
        ...     nadi_core.load("absent")
        ... except nadi_core.NadiError as error:
        ...     print(error)
        There is no model at absent: manifest.json is missing.
    """


class InputError(NadiError):
    """A file, label or option that cannot be used as given."""


class ModelError(NadiError):
    """A model that is missing, damaged, or unable to do what was asked."""


class AppError(NadiError):
    """A refusal by the app itself. Its one argument is a key of strings/shell.toml."""


def require_known_format(
    version: int, newest: int, what: object, error: type[NadiError] = InputError
) -> None:
    """Refuse `what`, a stored file or folder, if its format is newer than this release can read."""
    if version > newest:
        raise error(f"{what} was written by a newer nadi; upgrade to open it.")
