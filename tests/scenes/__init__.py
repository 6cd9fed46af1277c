"""Scenes whose right answers are known by construction. Every module here is run by the Blender tests."""
