"""Adds the interface to Blender, and removes every trace of it."""


def register() -> None:
    pass


def unregister() -> None:
    pass
