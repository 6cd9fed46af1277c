"""What an importer leaves out, or makes up, without failing."""

import mmap
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

import bpy

from ...core.level.bodies import Unchecked
from .process import STDERR, STDOUT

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
    skipped += sorted(set(_complaints(text, path.name)), key=lambda item: (item.object, item.reason))


def drop_nan_objects(obj_file: Path) -> list[Unchecked]:
    """The OBJ importer reads NaN and infinity as 0, which would make up a shape and its findings."""
    with obj_file.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        names, end = set(), 0
        while match := NAN_VERTEX.search(text, end):
            heading = text.rfind(b"\no ", 0, match.end()) + 1
            line = text[heading : text.find(b"\n", heading)].decode("utf-8", "ignore")
            names.add(line[2:].strip() if line.startswith("o ") else obj_file.name)
            end = text.find(b"\no ", match.end()) % (len(text) + 1)  # On to the next object, or else to the end.
    for name in names & set(bpy.data.objects.keys()):
        bpy.data.objects.remove(bpy.data.objects[name])
    return [Unchecked(name, "its mesh has coordinates that are NaN or infinite") for name in sorted(names)]


def _complaints(log: str, file_name: str) -> Iterator[Unchecked]:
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
