"""The exceptions that nadi raises on purpose."""


class NadiError(Exception):
    """A problem that the user can mend. Its message is one line that names the cause."""


class InputError(NadiError):
    """A file, label or option that cannot be used as given."""


class ModelError(NadiError):
    """A model that is missing, damaged, or unable to do what was asked."""
