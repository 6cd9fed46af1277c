"""Changing the frame, and putting back everything that doing so overwrites."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import bpy

from ..placements import evaluated
from .curves import animated_blocks, keyed_curves


def go_to(scene: bpy.types.Scene, frame: float) -> None:
    whole = math.floor(frame)
    scene.frame_set(whole, subframe=frame - whole)


class Keepsake:
    """The values of keyed properties, which may differ from what their keys say until the frame changes."""

    def __init__(self) -> None:
        self._values: dict[tuple[bpy.types.ID, str], Any] = {}

    def keep(self, block: bpy.types.ID, curves: Iterable[bpy.types.FCurve]) -> None:
        for path in {curve.data_path for curve in curves}:
            if (block, path) not in self._values:
                with suppress(ValueError):  # The curve is for a property that is gone.
                    self._values[block, path] = _read(block, path)

    def put_back(self) -> None:
        for (block, path), value in self._values.items():
            # Writing an equal value would still mark simulation caches as out of date.
            if _read(block, path) != value:
                _write(block, path, value)


@contextmanager
def restoring(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer) -> Iterator[Keepsake]:
    """Put back the frame and un-keyed changes afterwards, whatever happens."""
    frame = scene.frame_current + scene.frame_subframe
    keepsake = Keepsake()
    # A frame change evaluates every view layer of the scene.
    for layer in scene.view_layers:
        for block in animated_blocks(evaluated(layer)):
            keepsake.keep(block, keyed_curves(block))
    try:
        yield keepsake
    finally:
        with suppress(ReferenceError):  # Another file was loaded meanwhile.
            go_to(scene, frame)
            keepsake.put_back()
            view_layer.update()


def _read(block: bpy.types.ID, path: str) -> Any:
    value = _resolve(block, path)
    return tuple(value) if hasattr(value, "__len__") and not isinstance(value, str) else value


def _write(block: bpy.types.ID, path: str, value: Any) -> None:
    if path.endswith('"]'):
        owner, _, name = path[:-2].rpartition('["')
        _resolve(block, owner)[bpy.utils.unescape_identifier(name)] = value
        block.update_tag()
    else:
        owner, _, name = path.rpartition(".")
        setattr(_resolve(block, owner), name, value)


def _resolve(block: Any, path: str) -> Any:
    return block.path_resolve(path) if path else block
