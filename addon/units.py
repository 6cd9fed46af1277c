"""Blender units to metres."""

import bpy
import numpy as np

from ..core.base.arrays import Floats


def metres_per_unit(scene: bpy.types.Scene) -> float:
    units = scene.unit_settings
    # Blender keeps the scale as float32, where 0.01 is 0.00999999978. Without a unit system it is greyed out.
    return 1.0 if units.system == "NONE" else float(f"{units.scale_length:.7g}")


def in_metres(matrices: Floats, scene: bpy.types.Scene) -> Floats:
    """World matrices, (..., 4, 4), as float64 poses that take a mesh from its own units to metres."""
    poses = np.array(matrices, dtype=np.float64)
    poses[..., :3, :] *= metres_per_unit(scene)
    return poses
