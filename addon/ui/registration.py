"""Adds the interface to Blender, and removes every trace of it."""

from typing import Any

import bpy

from . import keymap, preferences
from .drawing.icons import icons
from .operators import checking, colliders, faces, files, mending, navigating, pushing, sweeping, triaging, walking
from .panels import details, main, rows
from .results import view
from .running import jobs, watch
from .text import translations

# Blender shows panels in the order of their registration, which is that of their definition.
_MODULES = (
    preferences,
    view,
    rows,
    checking,
    walking,
    navigating,
    sweeping,
    faces,
    pushing,
    mending,
    colliders,
    triaging,
    files,
    main,
    details,
)
CLASSES: list[Any] = [
    member
    for module in _MODULES
    for member in vars(module).values()
    if isinstance(member, type) and issubclass(member, bpy.types.bpy_struct) and member.__module__ == module.__name__
]
_OBJECT_MENU: Any = bpy.types.VIEW3D_MT_object
_STATE = {"collision_check": view.CollisionCheckView, "collision_check_list": rows.CollisionCheckList}


def _forget_everything(*_: object) -> None:
    jobs.cancel_job()
    watch.stop()


def is_registered() -> bool:
    return bool(CLASSES[0].is_registered)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    for name, group in _STATE.items():
        setattr(bpy.types.WindowManager, name, bpy.props.PointerProperty(type=group))  # type: ignore[func-returns-value]
    keymap.register()
    _OBJECT_MENU.append(main.add_to_object_menu)
    bpy.app.translations.register(preferences.ADDON, translations.catalogue())
    bpy.app.handlers.load_pre.append(bpy.app.handlers.persistent(_forget_everything))


def unregister() -> None:
    _forget_everything()
    icons.free()
    bpy.app.handlers.load_pre.remove(_forget_everything)
    bpy.app.translations.unregister(preferences.ADDON)
    _OBJECT_MENU.remove(main.add_to_object_menu)
    keymap.unregister()
    for name in _STATE:
        delattr(bpy.types.WindowManager, name)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
