"""Blender's animation as poses and vertices at given times."""

from .run import at_frame, sweep_scene

__all__ = ["at_frame", "sweep_scene"]
