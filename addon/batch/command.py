"""`blender --command collision_check`."""

import bpy

NAME = "collision_check"
_handles: list[object] = []


def register() -> None:
    _handles.append(bpy.utils.register_cli_command(NAME, _run))  # type: ignore[func-returns-value]


def unregister() -> None:
    while _handles:
        bpy.utils.unregister_cli_command(_handles.pop())


def _run(words: list[str]) -> int:
    from .cli import run_and_exit  # Not loaded until needed, so that it costs a designer nothing.

    run_and_exit(words, f"blender --command {NAME}")
