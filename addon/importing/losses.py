"""What an importer leaves out, or makes up, without failing."""

import importlib
import mmap
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

import bpy
import numpy as np

from ...core.level.bodies import Unchecked
from ..scene.meshes import NAN_MESH
from . import gltf

STDOUT, STDERR = 1, 2

# These importers say what they skip only on the console.
LOST_LAYER = re.compile(r"(?:In <([^>]*)>: Could not open asset|Could not load sublayer) @([^@]*)@")
LOST_PRIM = re.compile(r"In <([^>]*)>: Unresolved \w+ prim path @([^@]*)@<([^>]*)>")
LOST_FACE = "Invalid vertex index"
# Windows programs write these as 1.#INF, 1.#IND and 1.#QNAN.
NAN_VERTEX = re.compile(rb"\nv[ \t][-+.\deE \t]*+#?[inqINQ]")


@contextmanager
def skipped_parts(path: Path) -> Iterator[list[Unchecked]]:
    """Once the block has ended, the list holds what Blender has said that it skipped while importing the file."""
    skipped: list[Unchecked] = []
    with tempfile.TemporaryFile() as log:
        try:
            with _redirected(STDOUT, log.fileno()), _redirected(STDERR, log.fileno()):
                yield skipped
        finally:
            log.seek(0)
            text = log.read().decode("utf-8", "replace")
            print(text, end="", file=sys.stderr)
    skipped += sorted(set(_skipped_in_log(text, path.name)), key=lambda item: (item.object, item.reason))


def drop_nan_objects(path: Path) -> list[Unchecked]:
    """Empty and report the objects with NaN or infinite vertices, which most importers read as 0."""
    finders = {".obj": _nan_in_obj, ".fbx": _nan_in_fbx, ".glb": gltf.nan_meshes, ".gltf": gltf.nan_meshes}
    finder = finders.get(path.suffix.lower())
    meshes = set(finder(path)) if finder else set()
    if not meshes:
        return []
    users = {obj: obj.data.name for obj in bpy.data.objects if obj.type == "MESH" and obj.data}
    broken = [obj for obj, mesh in users.items() if mesh in meshes]
    names = {obj.name for obj in broken} | (meshes - set(users.values()))
    for obj in broken:
        obj.data = bpy.data.meshes.new("Broken")  # The object stays, since it may carry children.
    return [Unchecked(name, NAN_MESH) for name in sorted(names)]


def _nan_in_obj(path: Path) -> Iterator[str]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        end = 0
        while end >= 0 and (match := NAN_VERTEX.search(text, end)):
            heading = text.rfind(b"\no ", 0, match.end()) + 1
            line = text[heading : text.find(b"\n", heading)].decode("utf-8", "ignore")
            yield line[2:].strip() if line.startswith("o ") else path.name
            end = text.find(b"\no ", match.end())


def _nan_in_fbx(path: Path) -> Iterator[str]:
    root, _ = importlib.import_module("io_scene_fbx.parse_fbx").parse(str(path))
    for block in (block for section in root.elems if section.id == b"Objects" for block in section.elems):
        if any(field.id == b"Vertices" and not np.isfinite(field.props[0]).all() for field in block.elems):
            yield block.props[1].partition(b"\0")[0].decode("utf-8", "replace") or path.name


def _skipped_in_log(log: str, file_name: str) -> Iterator[Unchecked]:
    # A Windows path may use either slash, so this reads those written anywhere.
    for prim, layer in LOST_LAYER.findall(log):
        reason = f"its USD layer {PureWindowsPath(layer).name} is missing or damaged"
        yield Unchecked(prim.rpartition("/")[2] or file_name, reason)
    for prim, layer, target in LOST_PRIM.findall(log):
        yield Unchecked(prim.rpartition("/")[2], f"its USD layer {PureWindowsPath(layer).name} does not hold {target}")
    if LOST_FACE in log:
        yield Unchecked(file_name, "some of its faces use vertices that do not exist")


@contextmanager
def _redirected(descriptor: int, target: int) -> Iterator[None]:
    original = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        os.dup2(original, descriptor)
        os.close(original)
