"""Submissions to the NADI shared tasks, and the thresholds for the multi-label task of 2024."""
