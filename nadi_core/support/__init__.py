"""Plumbing that knows nothing of dialects: arrays, whole writes, limits and processes."""
