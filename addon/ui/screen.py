"""The regions that are drawn in."""

import bpy

from .stubs import current_context


def ui_scale() -> float:
    # It is 0 where there is no window.
    return current_context().preferences.system.ui_scale or 1.0


def uncovered_width(area: bpy.types.Area, region: bpy.types.Region) -> int:
    """How much of a region lies to the left of a sidebar that overlaps it."""
    edges = (each.x - region.x for each in area.regions if each.type == "UI" and each.alignment == "RIGHT")
    return min([region.width, *(edge for edge in edges if edge > 0)])


def redraw(regions: tuple[str, ...] = ("WINDOW", "UI")) -> None:
    for window in current_context().window_manager.windows:
        for area in window.screen.areas:
            if area.type in ("VIEW_3D", "DOPESHEET_EDITOR"):
                for region in area.regions:
                    if region.type in regions:
                        region.tag_redraw()
