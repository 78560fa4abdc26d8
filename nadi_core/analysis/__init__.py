"""Scoring a system against gold labels, and finding out where and why it goes wrong.

`evaluation.Evaluation` holds one system's answers beside the gold labels, and the modules here are
functions of it. Every macro-F1 comes from `metrics.IndicatorMatrices`. The folders hold the reading
of users' files (`files`), NADI's submissions and its multi-label task (`shared_tasks`), and the
search for wrong labels (`audit`).
"""
