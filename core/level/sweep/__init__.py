"""Moving bodies in, stretches of overlap out."""

from .animation import Animation, Moment, Surface, Timeline
from .run import sweep_level

__all__ = ["Animation", "Moment", "Surface", "Timeline", "sweep_level"]
