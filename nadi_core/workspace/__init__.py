"""The user's corpora, caches and verdicts."""
