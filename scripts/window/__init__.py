"""Driving a real Blender window, for the window tests and the screenshots."""
