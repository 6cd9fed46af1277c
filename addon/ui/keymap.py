"""Shortcuts. None of them is taken in Blender's own keymap."""

from typing import Any

import bpy

from .stubs import Context, current_context

KEYMAP = "3D View Generic"  # It answers over the sidebar as well.
SHORTCUTS: dict[str, Any] = {
    "collision_check.next": "DOWN_ARROW",
    "collision_check.previous": "UP_ARROW",
    "collision_check.accept": "RIGHT_ARROW",
    "collision_check.must_fix": "LEFT_ARROW",
    "collision_check.mend": "M",
}
REPEATING = "DOWN_ARROW", "UP_ARROW"  # A key that is held down must not accept the whole list.

_added: list[tuple[bpy.types.KeyMap, bpy.types.KeyMapItem]] = []


def register() -> None:
    config = current_context().window_manager.keyconfigs.addon
    if config is None:
        return
    keymap = config.keymaps.new(KEYMAP, space_type="VIEW_3D")
    for operator, key in SHORTCUTS.items():
        item = keymap.keymap_items.new(operator, key, "PRESS", alt=True, shift=True, repeat=key in REPEATING)
        _added.append((keymap, item))


def unregister() -> None:
    while _added:
        keymap, item = _added.pop()
        keymap.keymap_items.remove(item)


def draw_shortcuts(layout: bpy.types.UILayout, context: Context) -> None:
    keymap = context.window_manager.keyconfigs.user.keymaps.get(KEYMAP)
    for item in keymap.keymap_items if keymap else ():
        if item.idname in SHORTCUTS:
            row = layout.row()
            row.prop(item, "active", text="", emboss=False)
            row.label(text=item.name, translate=False)
            row.prop(item, "type", text="", full_event=True)
