"""Blender scenes to arrays."""
