"""Serve the app: the same as `nadi serve`."""

import sys

from nadi_core.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))
