"""The limits are in `errors`."""

from .errors import MAX_FINDINGS, MAX_FRAMES, MAX_PAIRS, require_within

__all__ = ["MAX_FINDINGS", "MAX_FRAMES", "MAX_PAIRS", "require_within"]
