"""Leaving Blender's Python module cleanly: bpy 4.2 crashes and 4.5 hangs at exit while a class is still registered."""

import atexit
from collections.abc import Callable

import bpy


def undo_at_exit(unregister: Callable[[], None]) -> None:
    """The executable needs no help, and has freed its data by the time that Python exits."""
    if not bpy.app.binary_path:
        atexit.register(unregister)
