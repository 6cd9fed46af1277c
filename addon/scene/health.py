"""Objects that Blender could not load or evaluate in full, and so does not show as they are meant to be."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

import bpy

from ...core.base.messages import Message
from ...core.level.bodies import Unchecked
from .outline import Outline

# The kinds of data that decide where an object is and what shape it has. Materials and images do not.
SHAPING_DATA = (
    "objects", "collections", "meshes", "curves", "hair_curves", "metaballs", "pointclouds", "shape_keys",
    "armatures", "lattices", "node_groups", "particles", "actions", "cache_files",
)  # fmt: skip
COSMETIC_PATH = re.compile(r"color|hide_render|hide_select|show_(?!viewport)|visible_|pass_index|display")


def damaged_objects(outline: Outline, names: Iterable[str]) -> list[Unchecked]:
    """Those of the objects that depend on missing data or on a driver that does not run."""
    reasons = dict(_damaged_data())
    if not reasons:
        return []
    _spread_to_users(reasons)
    damaged = [Unchecked(name, reasons[obj]) for name in names if (obj := outline.objects[name]) in reasons]
    lost = _lost_collections(outline.view_layer.layer_collection)
    return damaged + [Unchecked(collection.name, reasons[collection]) for collection in lost]


def _damaged_data() -> Iterator[tuple[bpy.types.ID, str]]:
    for cache in bpy.data.cache_files:
        path = Path(bpy.path.abspath(cache.filepath, library=cache.library))
        if not (cache.is_sequence or cache.is_missing or path.exists()):
            yield cache, Message("its cache file {file} is missing", file=path.name)
    has_libraries = bool(bpy.data.libraries)
    for kind in SHAPING_DATA:
        for block in getattr(bpy.data, kind):
            if has_libraries and block.is_missing:
                yield block, _why_missing(block)
            elif (animation := getattr(block, "animation_data", None)) and (reason := _why_stuck(animation)):
                yield block, reason


def _why_missing(block: bpy.types.ID) -> str:
    # A Windows path may use either slash, so this reads those written anywhere.
    file = PureWindowsPath(block.library.filepath.lstrip("/")).name
    if block.library.is_missing:
        return Message("its library {file} is missing", file=file)
    return Message("its library {file} no longer holds {name}", file=file, name=block.name)


def _why_stuck(animation: bpy.types.AnimData) -> str | None:
    for curve in animation.drivers:
        driver = curve.driver
        # Without Python, a driver that fails here fails for everyone, and the object is as its author sees it.
        if driver is None or driver.is_valid or driver.type != "SCRIPTED" or driver.is_simple_expression:
            continue
        if not (curve.mute or COSMETIC_PATH.match(curve.data_path.rpartition(".")[2])):
            if bpy.app.autoexec_fail:
                return Message("the driver on {path} is blocked, since auto-run scripts are off", path=curve.data_path)
            return Message("the driver on {path} fails", path=curve.data_path)
    return None


def _spread_to_users(reasons: dict[bpy.types.ID, str]) -> None:
    users_of = bpy.data.user_map()  # type: ignore[call-arg]
    shaping = {block for kind in SHAPING_DATA for block in getattr(bpy.data, kind)}
    # An object that is itself intact is damaged through its mesh or instances, which its children do not use.
    first_hand = set(reasons)
    waiting = list(reasons)
    for block in waiting:
        for user in sorted(users_of[block] & shaping, key=lambda user: user.name_full):
            is_child = getattr(user, "parent", None) == block
            if user in reasons or (is_child and block not in first_hand):
                continue
            reasons[user] = reasons[block]
            waiting.append(user)
            if is_child or isinstance(block, bpy.types.Action | bpy.types.Armature):
                first_hand.add(user)


def _lost_collections(layer: bpy.types.LayerCollection) -> Iterator[bpy.types.Collection]:
    for child in layer.children:
        if child.collection.is_missing and not (child.exclude or child.hide_viewport):
            yield child.collection
        yield from _lost_collections(child)
