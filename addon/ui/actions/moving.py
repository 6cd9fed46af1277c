"""Moving objects by changing their locations alone."""

from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Vector

from ....core.base.arrays import Floats
from ....core.level.errors import CheckError
from ..text.wording import tr

LOCK_SLACK = 1e-5  # The fraction of a move along a locked axis that is only rounding.


def shifts(objects: Sequence[bpy.types.Object], move: Floats) -> list[tuple[bpy.types.Object, Vector]]:
    """What to add to whose `location`, to move all these by so many Blender units. Children follow by themselves."""
    movers = [obj for obj in objects if not descends(obj, objects)]
    for obj in movers:
        if obj.library or obj.is_property_readonly("location"):
            raise CheckError(tr("{name} is linked from another file, and cannot be moved", name=obj.name))
    return [(obj, _shift(obj, move)) for obj in movers]


def descends(obj: bpy.types.Object, others: Sequence[bpy.types.Object]) -> bool:
    return obj.parent is not None and (obj.parent in others or descends(obj.parent, others))


def is_animated(obj: bpy.types.Object) -> bool:
    data = obj.animation_data
    return data is not None and bool(data.action or data.drivers or data.nla_tracks)


def _shift(obj: bpy.types.Object, move: Floats) -> Vector:
    """Setting the world matrix instead would also rewrite rotation and scale."""
    shift = Vector(move.tolist())
    if obj.parent or any(each.type == "CHILD_OF" and each.enabled for each in obj.constraints):
        shift = obj.matrix_basis.to_3x3() @ obj.matrix_world.to_3x3().inverted_safe() @ shift
    if (np.abs(shift[:])[list(obj.lock_location)] > LOCK_SLACK * shift.length).any():
        raise CheckError(tr("The location of {name} is locked", name=obj.name))
    return shift
