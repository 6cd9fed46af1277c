"""Blender's animation as poses and vertices at given times."""

from .run import at_frame, scene_volume, sweep_scene

__all__ = ["at_frame", "scene_volume", "sweep_scene"]
