"""The public name of `estimate_shares`. The work is done in `nadi_core.shares`."""

from nadi_core.shares.estimate import ShareEstimate, estimate_shares

__all__ = ["ShareEstimate", "estimate_shares"]
