"""Behaviour tests: a named change to texts, and whether the answer should move with it."""

from nadi_core.analysis.probes.pairs import read_pairs
from nadi_core.analysis.probes.running import run_probes

__all__ = ["read_pairs", "run_probes"]
