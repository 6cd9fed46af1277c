"""What a file said of an object and Blender's importer did not keep. `importing` notes it on the object."""

import json
import re
from enum import StrEnum
from typing import Any, NamedTuple

import bpy

KEY = "collision_check_declared"
# Blender's FBX exporter calls an instance "Instancer|Source|Dupli|3".
FBX_INSTANCE = re.compile(r".*\|([^|]+)\|Dupli\|[-\d]*(\.\d{3,})?")


class Collision(StrEnum):
    """What a file makes an object collide as, if not a primitive."""

    NONE = "none"
    MESH = "mesh"
    HULL = "hull"


class Declared(NamedTuple):
    name: str | None = None  # As its author named it, where an exporter changed that.
    drawn: bool = True
    # A `Collision`, a `StandIn` to fit, or the name of a class in `core.shapes` with its arguments.
    collides_as: Any = None
    owner: str | None = None  # Colliders with the same owner are parts of one body.
    replaces: tuple[str, ...] = ()
    unreadable: str | None = None  # Why the collider that the file gives it cannot be checked.


def declare(obj: bpy.types.Object, **facts: Any) -> None:
    obj[KEY] = json.dumps((declared_of(obj) or Declared())._replace(**facts)._asdict())


def declared_of(obj: Any) -> Declared | None:
    return Declared(**json.loads(obj[KEY])) if KEY in obj else None


def authored_name(obj: bpy.types.Object) -> str:
    """The name that the object had before it was exported, by which an engine's marks are read."""
    name = obj.name
    if (declared := declared_of(obj)) and declared.name:
        return declared.name
    return match[1] if "|Dupli|" in name and (match := FBX_INSTANCE.fullmatch(name)) else name
