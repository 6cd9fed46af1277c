"""Names as exporters and importers change them. An engine's marks are read from the name that the author gave."""

import mmap
import re
from collections.abc import Iterable
from pathlib import Path

import bpy

from ...core.level.options import Naming
from ..scene.declared import declare
from ..scene.roles import RoleReader

MAX_NAME_BYTES = 63 if bpy.app.version < (5, 0) else 255
OBJ_HEADING = re.compile(rb"\n([og])[ \t]+([^\r\n]*)")
# Blender's OBJ exporter may write "Object_MeshData", and most mesh data is named like its object or its primitive.
OBJ_JOINED = re.compile(
    r"(.+)_(?:\1|Cube|Plane|Circle|Sphere|Icosphere|Cylinder|Cone|Torus|Grid|Suzanne|Mesh)(?:\.\d{3,})*|(.+\.\d{3,})_.+"
)
FBX_SHORTENED = re.compile(r".{13,55}_[0-9a-f]{7}(\.\d{3,})?")  # Its importer ends a long name in a hash.


def obj_headings(path: Path) -> tuple[list[bytes], bool]:
    """The names of an OBJ file's parts, and whether those are its groups. Most programs write one object, or none."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        headings = OBJ_HEADING.findall(b"\n" + text.readline()) + OBJ_HEADING.findall(text)
    objects, groups = ([name.strip() for letter, name in headings if letter == wanted] for wanted in (b"o", b"g"))
    by_groups = not objects or (len(objects) == 1 and len(set(groups)) > 1)
    return groups if by_groups else objects, by_groups


def declare_obj_names() -> None:
    roles = RoleReader(Naming())
    for obj in bpy.data.objects:
        if joined := OBJ_JOINED.fullmatch(obj.name):
            declare(obj, name=joined[1] or joined[2])
        elif not roles.role_of(obj.name):
            # Whatever the mesh data was called, a hint with its dash ends the object's name.
            starts = (obj.name[: cut.start()] for cut in re.finditer("_", obj.name))
            hinted = (start for start in starts if (role := roles.role_of(start)) and f"-{role.mark}" in start.lower())
            if name := next(hinted, None):
                declare(obj, name=name)


def declare_alembic_names() -> None:
    for obj in bpy.data.objects:
        # Blender's exporter numbers the members of an instance.
        name = re.sub(r"(-\d+)+$", "", obj.name) if obj.parent else obj.name
        if (name := with_copy_number(name)) != obj.name:
            declare(obj, name=name)


def with_copy_number(name: str) -> str:
    """USD and Alembic allow no dot in a name, so "Wall.001" is written as "Wall_001"."""
    return re.sub(r"_(\d{3})$", r".\1", name)


def name_warnings(written: Iterable[bytes]) -> list[str]:
    """Say if the importer has dropped bytes from any of these names."""
    unreadable, long = [], []
    for name in dict.fromkeys(written):
        text = name.decode(errors="backslashreplace")
        if text.encode() != name:
            unreadable.append(text)
        elif len(name) > MAX_NAME_BYTES:
            long.append(text)
    return _warning(unreadable, "not UTF-8") + _warning(long, f"longer than {MAX_NAME_BYTES} bytes")


def fbx_name_warnings() -> list[str]:
    names = bpy.data.objects.keys()
    long = [name for name in names if len(name.encode()) > 60 and FBX_SHORTENED.fullmatch(name)]
    return _warning([name for name in names if "\ufffd" in name], "not UTF-8") + _warning(long, "too long")


def _warning(names: list[str], cause: str) -> list[str]:
    if not names:
        return []
    some = f'The name "{names[0]}" is' if len(names) == 1 else f'{len(names):,} names, such as "{names[0]}", are'
    return [f"{some} {cause}. The importer drops bytes from such a name, so rules and baselines may not match it."]
