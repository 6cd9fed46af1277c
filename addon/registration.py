"""Adds the extension's parts to Blender, and removes them in the opposite order."""

from . import settings
from .batch import command
from .teardown import undo_at_exit
from .ui import registration as interface

PARTS = settings, interface, command


def register() -> None:
    for part in PARTS:
        part.register()
    undo_at_exit(unregister)


def unregister() -> None:
    if not interface.is_registered():
        return
    for part in reversed(PARTS):
        part.unregister()
