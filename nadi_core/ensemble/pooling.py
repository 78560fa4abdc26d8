"""Moved to `nadi_core.shares.pooling`."""

from nadi_core.shares.pooling import GroupEvidence, pool_groups

__all__ = ["GroupEvidence", "pool_groups"]
