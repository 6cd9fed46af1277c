"""What a USD file says and Blender's importer ignores: its colliders, and the names of merged Xforms."""

import functools
import importlib
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.level.options import StandIn
from ..scene.declared import Collision, declare
from .colliders import Collider, Form, add_collider, assign_owners, mesh_form, primitive_form
from .names import with_copy_number

COLLISION_API, BODY_API = "PhysicsCollisionAPI", "PhysicsRigidBodyAPI"
# A decomposition or a simplification is the engine's own, and the mesh is the nearest thing to it.
APPROXIMATIONS = {"convexHull": Collision.HULL, "boundingCube": StandIn.BOX, "boundingSphere": StandIn.SPHERE}
TO_AXIS = {"X": Matrix.Rotation(np.pi / 2, 4, "Y"), "Y": Matrix.Rotation(-np.pi / 2, 4, "X"), "Z": Matrix()}


@contextmanager
def reading_prims(path: Path) -> Iterator[None]:
    """Around the import of a file: afterwards its objects are declared, and its colliders added."""
    imported: list[tuple[Any, Any]] = []

    class Hook(bpy.types.USDHook):
        bl_idname, bl_label = "collision_check", "Collision Check"

        @staticmethod
        def on_import(context: Any) -> bool:
            # Blender closes its own stage when it is done.
            stage = importlib.import_module("pxr.Usd").Stage.Open(context.get_stage().GetRootLayer())
            imported.append((stage, context.get_prim_map()))
            return True

    if not hasattr(bpy.utils, "expose_bundled_modules"):  # Before Blender 4.4, which also tells no object's prim.
        yield
        if _may_declare_colliders(path):
            add_collider(path.name, "Blender before 4.4 does not tell which object a USD prim became", None)
        return
    bpy.utils.expose_bundled_modules()
    bpy.utils.register_class(Hook)
    try:
        yield
    finally:
        bpy.utils.unregister_class(Hook)
    for stage, blocks in imported:
        made = ((str(prim), block) for prim, each in blocks.items() for block in each)
        _Prims(stage, {prim: block for prim, block in made if isinstance(block, bpy.types.Object)}).declare()


def _may_declare_colliders(path: Path) -> bool:
    try:
        usd = importlib.import_module("pxr.Usd")
    except ImportError:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return text.find(COLLISION_API.encode()) >= 0
    stage = usd.Stage.Open(str(path))
    return any(_has(prim, COLLISION_API) for prim in stage.Traverse(usd.TraverseInstanceProxies()))


def _has(prim: Any, api: str) -> bool:
    return api in prim.GetPrimTypeInfo().GetAppliedAPISchemas()


def _numbers_its_children(prim: Any) -> bool:
    """Whether it is a collection instance from Blender's exporter, with members such as "Lamp_0" and "Shade_1"."""
    names = prim.GetChildrenNames()
    return {name.rpartition("_")[2] for name in names} == set(map(str, range(len(names))))


class _Prims:
    def __init__(self, stage: Any, objects: dict[str, bpy.types.Object]) -> None:
        self._usd, self._geom = (importlib.import_module(f"pxr.{name}") for name in ("Usd", "UsdGeom"))
        self._stage, self._objects, self._time = stage, objects, stage.GetStartTimeCode()
        self._transforms = self._geom.XformCache(self._time)
        self._forms: dict[str, Form] = {}
        self._prims: dict[bpy.types.Object, Any] = {}  # The innermost that each was made of.
        numbered = functools.cache(_numbers_its_children)
        for path, obj in list(objects.items()):
            outer = inner = stage.GetPrimAtPath(path)
            # A lone shape and its Xform become one object. It has the shape's name, and either's path.
            if obj.type != "EMPTY" and outer.GetTypeName() == "Xform":
                inner = next((child for child in outer.GetChildren() if child.IsA(self._geom.Gprim)), outer)
            elif (
                obj.type != "EMPTY"
                and outer.GetParent().GetTypeName() == "Xform"
                and len(outer.GetParent().GetChildren()) == 1
            ):
                outer = outer if self._object(outer.GetParent()) else outer.GetParent()
            objects[str(outer.GetPath())] = objects[str(inner.GetPath())] = obj
            self._prims[obj] = inner
            name = outer.GetName()
            name = name.rpartition("_")[0] if obj.parent and numbered(outer.GetParent()) else with_copy_number(name)
            if name != obj.name:
                declare(obj, name=name)

    def declare(self) -> None:
        prims = list(self._stage.Traverse(self._usd.TraverseInstanceProxies()))
        # A collider on a group is one on each shape under it, unless that has its own.
        sources = {
            shape.GetPath(): prim
            for prim in prims
            if _has(prim, COLLISION_API)
            for shape in self._usd.PrimRange(prim, self._usd.TraverseInstanceProxies())
            if shape.IsA(self._geom.Gprim) and (shape == prim or not prim.IsA(self._geom.Gprim))
        }
        if sources:
            found = (self._collider(self._stage.GetPrimAtPath(path), source) for path, source in sources.items())
            bodies = (self._object(prim) for prim in prims if _has(prim, BODY_API))
            assign_owners(list(filter(None, found)), filter(None, bodies))

    def _object(self, prim: Any) -> bpy.types.Object | None:
        return self._objects.get(str(prim.GetPath()))

    def _value(self, prim: Any, name: str) -> Any:
        return attribute.Get(self._time) if (attribute := prim.GetAttribute(name)) else None

    def _collider(self, prim: Any, source: Any) -> Collider | None:
        line = [prim]
        while not line[-1].GetParent().IsPseudoRoot():
            line.append(line[-1].GetParent())
        own = self._object(prim)
        if self._value(source, "physics:collisionEnabled") is False:
            if own:
                declare(own, collides_as=Collision.NONE)
            return None
        body = next((self._object(each) for each in line if _has(each, BODY_API)), None)
        kind = APPROXIMATIONS.get(self._value(source, "physics:approximation"), Collision.MESH)
        if own and prim.GetTypeName() == "Mesh":
            declare(own, collides_as=kind)
            return Collider(own, own, body)

        depth = next((k for k, each in enumerate(line) if self._object(each)), len(line))
        parent = self._object(line[depth]) if depth < len(line) else None
        name = f"{own.name} (collider)" if own else prim.GetName()
        try:
            if any(each.GetTypeName() == "PointInstancer" for each in line):
                raise ValueError("it is scattered by a point instancer")
            if any(place and place.TransformMightBeTimeVarying() for place in map(self._geom.Xformable, line[:depth])):
                raise ValueError("it is animated, and not drawn")
            key = f"{(prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()} {kind}"
            form = self._forms[key] = self._forms.get(key) or self._form(prim, kind)
        except ValueError as error:
            add_collider(name, str(error), parent)
            return None
        obj = add_collider(name, form, parent)
        matrix = self._placement(prim, parent) @ TO_AXIS[self._value(prim, "axis") or "Z"]
        setattr(obj, "matrix_parent_inverse" if parent else "matrix_basis", matrix)  # The first can hold a shear.
        return Collider(obj, parent if prim.IsInstanceProxy() else own, body)

    def _placement(self, prim: Any, parent: bpy.types.Object | None) -> Matrix:
        """The prim's matrix in the frame of the object, or of Blender's world."""
        world = np.array(self._transforms.GetLocalToWorldTransform(prim)).T
        if parent is None:
            upright = np.array(TO_AXIS[self._geom.GetStageUpAxis(self._stage)]).T
            unit = self._geom.GetStageMetersPerUnit(self._stage)
            return Matrix((np.diag([unit, unit, unit, 1]) @ upright @ world).tolist())
        frame = np.array(self._transforms.GetLocalToWorldTransform(self._prims[parent])).T
        return Matrix((np.linalg.pinv(frame) @ world).tolist())

    def _form(self, prim: Any, kind: str) -> Form:
        match name := prim.GetTypeName():
            case "Mesh":
                points, counts, corners = (
                    np.array(self._value(prim, each) or [])
                    for each in ("points", "faceVertexCounts", "faceVertexIndices")
                )
                step = -1 if self._value(prim, "orientation") == "leftHanded" else 1
                faces = np.split(corners, np.cumsum(counts)[:-1].astype(int))
                return mesh_form(points, [face[::step].tolist() for face in faces], kind)
            case "Cube":
                return primitive_form("Box", [self._value(prim, "size") / 2] * 3)
            case "Sphere":
                return primitive_form(name, self._value(prim, "radius"))
            case "Capsule" | "Cylinder" | "Cone":
                return primitive_form(name, self._value(prim, "radius"), self._value(prim, "height") / 2)
        raise ValueError(f"it is {'an endless' if name == 'Plane' else 'a'} {name}")
