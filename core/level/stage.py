"""For the sweep, until it stands on `World`."""

from ..base.tolerances import FARTHEST

__all__ = ["FARTHEST"]
