"""`make test` puts this folder on PYTHONPATH, so each Python that the tests start runs this first.

Most of those processes import large libraries, do a little, and exit. At its usual pace, the
garbage collector would spend a quarter of that time walking through the libraries.
"""

import atexit
import gc

gc.set_threshold(200_000)
atexit.register(gc.freeze)
