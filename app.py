"""Serve the app: the same as `nadi serve`."""

import sys

from nadi_core.cli import run

if __name__ == "__main__":
    run(["serve", *sys.argv[1:]])
