"""Leaving Blender's Python module cleanly: bpy 4.2 crashes and 4.5 hangs at exit while anything keeps it alive."""

import atexit
import sys
from collections.abc import Callable

import bpy

_undoings: list[Callable[[], None]] = []


def undo_at_exit(unregister: Callable[[], None]) -> None:
    """The executable needs no help, and has freed its data by the time that Python exits."""
    if bpy.app.binary_path or unregister in _undoings:
        return
    if not _undoings:
        atexit.register(_let_go)
    _undoings.append(unregister)


def _let_go() -> None:
    for unregister in reversed(_undoings):
        unregister()
    # 4.2 never frees a class that was once registered, and its methods would hold on to bpy through their modules.
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{__package__}."):
            vars(module).pop("bpy", None)
