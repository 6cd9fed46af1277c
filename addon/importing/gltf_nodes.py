"""What a glTF file says of its nodes and Blender's importer ignores: which are drawn, and what they collide as.

Such a file is imported from a copy whose nodes carry their numbers, so that their objects can be told.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..scene.declared import Collision, declare
from ..scene.meshes import read_triangles, read_vertices
from . import gltf
from .colliders import Collider, Form, add_collider, assign_owners, mesh_form, primitive_form, tapered_form
from .names import MAX_NAME_BYTES

NUMBER = "collision_check_node"
KHR, OMI = "KHR_physics_rigid_bodies", "OMI_physics_body"
SHAPES = {KHR: "KHR_implicit_shapes", OMI: "OMI_physics_shape"}
# Earlier drafts of those, and others' ways to say the same.
OTHER_PHYSICS = re.compile(
    r"OMI_collider|OMI_physics_shape|\w+_(rigid_?bod(y|ies)\w*|collision_shapes?)|BLENDER_physics"
)
# Extensions that change no triangle, or that are read here. Blender refuses a file that requires one it does not know.
HARMLESS = re.compile(
    r"\w+?_(textures?|materials?|image|lights|techniques|audio|xmp|physics)(_\w+)?"
    r"|KHR_(implicit_shapes|node_(visibility|selectability|hoverability))|MSFT_lod"
)
# The radius and height of a capsule or a cylinder that does not state them.
DEFAULTS: dict[str, dict[str, tuple[float, float]]] = {
    KHR: {"capsule": (0.25, 0.5), "cylinder": (0.25, 0.5)},
    OMI: {"capsule": (0.5, 1), "cylinder": (0.5, 2)},
}


class GltfNodes:
    """Raises `gltf.MALFORMED` for a file that the importer should be left to refuse."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._document, self._attached = gltf.read(path)
        self._nodes: list[Any] = self._document.setdefault("nodes", [])
        self.names = [node.get("name") or "" for node in self._nodes]
        self._parents = {child: k for k, node in enumerate(self._nodes) for child in node.get("children", ())}
        roots = [root for scene in self._document.get("scenes", ()) for root in scene.get("nodes", ())]
        self._outside = set(range(len(self._nodes))) - self._subtrees(roots) if roots else set()  # In no scene.
        self._undrawn = self._find_undrawn()
        self._physical = [k for k, node in enumerate(self._nodes) if _physics_of(node)]
        self._anchors: dict[int, int] = {}  # A child for each collider: the node itself may become a bone.
        self._mesh_nodes: dict[int, int] = {}  # A node for each mesh that a collider names: it may have no other.
        self._objects: dict[int, bpy.types.Object] = {}
        self._form = functools.cache(self._shape_form)

    def importable(self, folder: Path) -> Path:
        """The file itself if the importer misses nothing in it, or else a copy in this folder."""
        required = self._document.get("extensionsRequired", [])
        needed = [name for name in required if not HARMLESS.fullmatch(name)]
        long_names = any(len(name.encode(errors="replace")) > MAX_NAME_BYTES for name in self.names)
        if needed == required and not (self._undrawn or self._physical or long_names):
            return self._path
        self._document["extensionsRequired"] = needed
        for number in self._physical:
            self._anchors[number] = self._add_node({})
            self._nodes[number].setdefault("children", []).append(self._anchors[number])
        physics = [self._document.get("extensions"), *(self._nodes[k]["extensions"] for k in self._physical)]
        meshes = set(_mesh_numbers(physics)) & set(range(len(self._document.get("meshes", ()))))
        self._mesh_nodes = {mesh: self._add_node({"mesh": mesh}) for mesh in sorted(meshes)}
        for number, node in enumerate(self._nodes):
            node["extras"] = {NUMBER: number}
        return gltf.write_copy(self._document, self._attached, self._path, folder)

    def declare(self) -> None:
        """Note on the imported objects what the file says of them, and add its colliders."""
        objects: list[Any] = list(bpy.data.objects)
        self._objects = {obj[NUMBER]: obj for obj in objects if NUMBER in obj}
        for obj in objects:
            # The copies of an instanced mesh are children of its node.
            number = obj.get(NUMBER, obj.parent and obj.parent.get(NUMBER))
            if number in self._undrawn:
                declare(obj, drawn=False)
            if NUMBER in obj and number < len(self.names) and self.names[number] not in ("", obj.name):
                declare(obj, name=self.names[number])
        bodies = {k: self._objects[k] for k in self._physical if self._motion(k) and k in self._objects}
        colliders = [collider for k in self._physical if (collider := self._collider(k, bodies))]
        assign_owners(colliders, bodies.values())
        bpy.data.batch_remove([self._objects[k] for k in self._mesh_nodes.values() if k in self._objects])

    def _add_node(self, node: dict[str, Any]) -> int:
        self._nodes.append({"name": ".Collision Check"} | node)
        if "mesh" in node:
            self._undrawn.add(len(self._nodes) - 1)
        return len(self._nodes) - 1

    def _subtrees(self, roots: Iterable[int]) -> set[int]:
        found, waiting = set[int](), list(roots)
        while waiting:
            if (number := waiting.pop()) not in found:
                found.add(number)
                waiting += self._nodes[number].get("children", ())
        return found

    def _find_undrawn(self) -> set[int]:
        channels = (channel for clip in self._document.get("animations", ()) for channel in clip["channels"])
        animated = {_extension(channel["target"], "KHR_animation_pointer").get("pointer") for channel in channels}
        hidden = []
        for number, node in enumerate(self._nodes):
            hidden += _extension(node, "MSFT_lod").get("ids", ())
            shown_later = f"/nodes/{number}/extensions/KHR_node_visibility/visible" in animated
            if _extension(node, "KHR_node_visibility").get("visible") is False and not shown_later:
                hidden.append(number)
        return self._subtrees(hidden) | self._outside

    def _motion(self, number: int) -> Any:
        return next((body["motion"] or {"type": "dynamic"} for body in self._bodies(number) if "motion" in body), None)

    def _bodies(self, number: int) -> list[Any]:
        return [_extension(self._nodes[number], name) for name in (KHR, OMI)]

    def _collider(self, number: int, bodies: dict[int, bpy.types.Object]) -> Collider | None:
        node, carrier, anchor = self._nodes[number], self._objects.get(number), self._objects[self._anchors[number]]
        if number in self._outside:
            return None
        name = f"{carrier.name if carrier else self.names[number]} (collider)"
        whole: int | None = number
        while whole is not None and whole not in bodies:
            whole = self._parents.get(whole)
        # The meshes of a static body may be a whole level, and each that has a collider is compared with the others.
        if whole is not None and "mesh" in node and self._motion(whole).get("type") == "static":
            whole = None
        body = None if whole is None else bodies[whole]
        extension = next((each for each in (KHR, OMI) if "collider" in _extension(node, each)), None)
        if extension is None:
            if other := next(filter(OTHER_PHYSICS.fullmatch, sorted(_physics_of(node) - {KHR, OMI})), None):
                add_collider(name, f"it is written for {other}", anchor)
            elif carrier and any("trigger" in each for each in self._bodies(number)):
                declare(carrier, collides_as=Collision.NONE)
            return None
        geometry = node["extensions"][extension]["collider"]
        try:
            geometry = geometry["geometry"] if extension == KHR else geometry
            kind = Collision.HULL if geometry.get("convexHull") else Collision.MESH
            if geometry.get("shape", -1) >= 0:
                form = self._form(extension, geometry["shape"])
            elif extension == OMI:
                return None  # It only gives a material or a filter to the colliders under it.
            elif "mesh" in geometry:
                form = self._mesh_form(self._mesh_nodes[geometry["mesh"]], kind)
            elif geometry["node"] == number and carrier and carrier.type == "MESH" and len(node["children"]) == 1:
                declare(carrier, collides_as=kind)
                return Collider(carrier, carrier, body)
            else:
                form = self._mesh_form(geometry["node"], kind)
        except ValueError as error:
            add_collider(name, str(error), anchor)
            return None
        except gltf.MALFORMED:
            add_collider(name, "it refers to a shape, mesh or node that the file does not hold", anchor)
            return None
        return Collider(add_collider(name, form, anchor), carrier, body)

    def _shape_form(self, extension: str, number: int) -> Form:
        """glTF's Y is Blender's Z."""
        shape = self._document["extensions"][SHAPES[extension]]["shapes"][number]
        kind = shape["type"]
        given = shape.get(kind, {})
        if kind == "box":
            x, y, z = given.get("size", (1, 1, 1))
            return primitive_form("Box", [x / 2, z / 2, y / 2])
        if kind == "sphere":
            return primitive_form("Sphere", given.get("radius", 0.5))
        if kind in ("convex", "trimesh"):
            collision = Collision.HULL if kind == "convex" else Collision.MESH
            return self._mesh_form(self._mesh_nodes[given["mesh"]], collision)
        if kind == "plane" and {"sizeX", "sizeZ"} <= given.keys():
            corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) / 2
            return mesh_form(corners * (given["sizeX"], given["sizeZ"], 0), [(0, 1, 2, 3)], Collision.MESH)
        if kind not in DEFAULTS[extension]:
            raise ValueError(f"it is {'an endless' if kind == 'plane' else 'a'} {kind}")
        radius, height = DEFAULTS[extension][kind]
        if "radius" in given and "radiusTop" not in given:
            # Godot writes one radius, and a capsule's height from tip to tip.
            radius = given["radius"]
            height = max(given.get("height", 2) - 2 * radius * (kind == "capsule"), 0)
        else:
            height = given.get("height", height)
        return tapered_form(kind.title(), given.get("radiusBottom", radius), given.get("radiusTop", radius), height)

    def _mesh_form(self, root: int, kind: Collision) -> Form:
        """The meshes at and under a node as one, in its own frame."""
        points, faces, count = [np.zeros((0, 3))], [], 0
        for obj in (self._objects[k] for k in sorted(self._subtrees([root])) if "mesh" in self._nodes[k]):
            if obj.type != "MESH":
                raise ValueError("its mesh is skinned or instanced")
            matrix, above = Matrix(), obj
            while above != self._objects[root] and above.parent:
                matrix, above = above.matrix_basis @ matrix, above.parent
            pose, triangles = np.array(matrix), read_triangles(obj) + count
            points.append(read_vertices(obj) @ pose[:3, :3].T + pose[:3, 3])
            faces += (triangles[:, ::-1] if matrix.is_negative else triangles).tolist()
            count += len(points[-1])
        return mesh_form(np.vstack(points), faces, kind)


def _extension(item: Any, name: str) -> Any:
    return item.get("extensions", {}).get(name, {})


def _physics_of(node: Any) -> set[str]:
    return {name for name in node.get("extensions", ()) if name in (KHR, OMI) or OTHER_PHYSICS.fullmatch(name)}


def _mesh_numbers(item: Any) -> Iterator[int]:
    """Every number under a key "mesh", however deep."""
    if isinstance(item, dict) and isinstance(item.get("mesh"), int):
        yield item["mesh"]
    for inner in item.values() if isinstance(item, dict) else item if isinstance(item, list) else ():
        yield from _mesh_numbers(inner)
