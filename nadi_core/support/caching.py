"""A `cached_property` that threads can compute at the same time, each for its own object.

Python 3.11's holds one lock for all the objects of a class, so two threads would take turns to
tokenise their batches. Use this one for what belongs to a batch, and the one in `functools` for
what threads share and should build only once, such as a model's hash tables.
"""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property as cached_property
else:

    class cached_property:  # noqa: N801
        def __init__(self, compute):
            self._compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance, _owner=None):
            if instance is None:
                return self
            value = vars(instance)[self._compute.__name__] = self._compute(instance)
            return value
