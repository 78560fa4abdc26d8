"""A system's answers beside the gold labels: one label a row or several, whole or by group."""

from nadi_core.analysis.evaluation.single_label import Evaluation

__all__ = ["Evaluation"]
