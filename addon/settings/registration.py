"""Adding the stored properties to Blender, and taking them away."""

import bpy

from ..teardown import undo_at_exit
from . import identity, properties

_HANDLERS = (bpy.app.handlers.load_post, identity.after_load), (bpy.app.handlers.save_pre, identity.before_save)


def register() -> None:
    """Does nothing if the settings are there already, as when a script runs beside the installed extension."""
    if hasattr(bpy.types.Scene, "collision_check"):
        return
    for cls in properties.CLASSES:
        bpy.utils.register_class(cls)
    for owner, name, definition in properties.attached():
        setattr(owner, name, definition)
    for handlers, handler in _HANDLERS:
        handlers.append(handler)
    undo_at_exit(unregister)


def unregister() -> None:
    if not properties.CollisionCheckSettings.is_registered:  # type: ignore[attr-defined]
        return
    for handlers, handler in _HANDLERS:
        if handler in handlers:
            handlers.remove(handler)
    identity.forget()
    for owner, name, _ in properties.attached():
        delattr(owner, name)
    for cls in reversed(properties.CLASSES):
        bpy.utils.unregister_class(cls)
