"""Level files into Blender."""
