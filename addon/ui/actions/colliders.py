"""Create Colliders: real objects around meshes, named as an engine expects."""

import itertools
from dataclasses import dataclass

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from ....core.base.arrays import Floats
from ....core.convex.fit import fit_box, fit_capsule, fit_sphere
from ....core.convex.hull import Surface, limited_hull
from ....core.level.errors import CheckError
from ....core.level.options import Naming, StandIn
from ...scene.meshes import read_vertices
from ..geometry.outlines import coarse_surface, placed
from ..text.wording import tr

FITS = {StandIn.BOX: fit_box, StandIn.SPHERE: fit_sphere, StandIn.CAPSULE: fit_capsule}
FLAT_ANGLE = 1e-4  # Radians. Triangles that meet at less become one face.
MAX_NAME_BYTES = 59  # Blender's 63, less a possible ".001".


@dataclass(frozen=True)
class Recipe:
    shape: StandIn
    unreal: bool  # Or else Godot.
    max_vertices: int
    enclose: bool
    naming: Naming


def create_collider(
    obj: bpy.types.Object, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph, recipe: Recipe
) -> bpy.types.Object:
    """A child of `obj` without scale in the world, so that a sphere is one however its parent is stretched."""
    location, rotation, _ = obj.matrix_world.decompose()
    frame = Matrix.LocRotScale(location, rotation, None)
    with np.errstate(invalid="ignore"):
        points = placed(read_vertices(obj.evaluated_get(depsgraph)), np.array(frame.inverted_safe() @ obj.matrix_world))
    if not len(points) or not np.isfinite(points).all():
        raise CheckError(tr("{name} has no usable mesh", name=obj.name))
    surface, pose = _fit(points, recipe)
    if not len(surface.triangles):
        raise CheckError(tr("{name} has no usable mesh", name=obj.name))

    name = _name(obj.name, recipe)
    collider = bpy.data.objects.new(name, _mesh(name, surface))
    collider.parent, collider.matrix_parent_inverse = obj, obj.matrix_world.inverted_safe() @ frame
    collider.matrix_basis = Matrix(pose.tolist())
    collider.display_type, collider.hide_render = "WIRE", True
    homes = [
        collection for collection in obj.users_collection if not (collection.library or collection.override_library)
    ]
    # The rigid-body world is a collection too, and would make a body of the collider.
    world = scene.rigidbody_world
    for collection in [home for home in homes if not world or home != world.collection] or [scene.collection]:
        collection.objects.link(collider)
    return collider


def _fit(points: Floats, recipe: Recipe) -> tuple[Surface, Floats]:
    if recipe.shape is StandIn.HULL:
        vertices, triangles, _ = limited_hull(points, recipe.max_vertices, enclose=recipe.enclose)
        return Surface(vertices, triangles), np.eye(4)
    shape, pose = FITS[recipe.shape](points)
    return coarse_surface(shape), pose


def _mesh(name: str, surface: Surface) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(surface.vertices.tolist(), [], surface.triangles.tolist())
    editable = bmesh.new()
    editable.from_mesh(mesh)
    bmesh.ops.dissolve_limit(editable, angle_limit=FLAT_ANGLE, edges=editable.edges[:])
    editable.to_mesh(mesh)
    editable.free()
    return mesh


def _name(owner: str, recipe: Recipe) -> str:
    """The collider's name. Unreal numbers an object's colliders; Godot has one suffix, and Blender numbers those."""
    field = f"{recipe.shape.value}_prefixes" if recipe.unreal else "hull_only_suffixes"
    mark: str = (getattr(recipe.naming, field) or getattr(Naming(), field))[0]
    if not recipe.unreal:
        return _shortened(owner, mark) + mark
    names = (f"{mark}{_shortened(owner, mark + '_00')}_{number:02}" for number in itertools.count())
    return next(name for name in names if name not in bpy.data.objects)


def _shortened(name: str, addition: str) -> str:
    return name.encode()[: MAX_NAME_BYTES - len(addition.encode())].decode(errors="ignore")
