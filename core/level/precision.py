"""For the sweep, until it stands on `World`."""

from ..base.tolerances import resolution

__all__ = ["resolution"]
