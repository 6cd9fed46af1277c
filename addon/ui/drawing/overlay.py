"""The draw handlers."""

from typing import Any

import bpy

from ..screen import redraw
from . import timeline, viewport

_DRAWERS: tuple[tuple[Any, Any, str], ...] = (
    (bpy.types.SpaceView3D, viewport.draw_findings, "POST_VIEW"),
    (bpy.types.SpaceView3D, viewport.draw_words, "POST_PIXEL"),
    (bpy.types.SpaceDopeSheetEditor, timeline.draw_bands, "POST_PIXEL"),
)
_handles: list[tuple[Any, object]] = []


def show() -> None:
    if not _handles:
        _handles.extend((space, space.draw_handler_add(draw, (), "WINDOW", stage)) for space, draw, stage in _DRAWERS)


def hide() -> None:
    while _handles:
        space, handle = _handles.pop()
        space.draw_handler_remove(handle, "WINDOW")
    redraw()
