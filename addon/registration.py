"""Adds the extension's parts to Blender, and removes them in the opposite order."""

from . import settings
from .batch import command
from .ui import registration as interface

PARTS = settings, interface, command


def register() -> None:
    for part in PARTS:
        part.register()


def unregister() -> None:
    for part in reversed(PARTS):
        part.unregister()
