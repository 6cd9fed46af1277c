"""The audit of colliders: whether they fit what is drawn, and whether the engine will take them as they are."""

from .fit import check_invisible_walls, check_uncovered
from .importable import check_importable

__all__ = ["check_importable", "check_invisible_walls", "check_uncovered"]
