"""Which mesh each collider stands for."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import bpy
from mathutils import Vector
from mathutils.kdtree import KDTree

from ...core.level.filters import COPY_SUFFIX
from .declared import authored_name
from .outline import Outline, has_geometry
from .roles import Role, RoleReader

PIECE_NUMBER = re.compile(r"_(\d+|[a-zA-Z])$")
MAX_TIES = 8  # Among copies in the very same place, the number at the end of the name decides.


class Owner(NamedTuple):
    name: str  # Colliders with the same owner are siblings.
    meshes: tuple[str, ...] = ()  # What they replace.
    by_name: bool = False  # Or else by parent, or not at all.


class OwnerFinder:
    def __init__(self, drawn: Mapping[str, bpy.types.Object], roles: RoleReader, outline: Outline) -> None:
        self._drawn, self._name_of, self._in_scene = drawn, outline.name_of, outline.objects.keys()
        self._namesakes: defaultdict[str, list[str]] = defaultdict(list)
        self._child_meshes: defaultdict[str, list[str]] = defaultdict(list)
        self._shortlists: dict[tuple[str, bool, bpy.types.Library | None], tuple[list[str], KDTree]] = {}
        for name, obj in drawn.items():
            for alias in {alias for known in {obj.name, authored_name(obj)} for alias in roles.aliases_of(known)}:
                self._namesakes[alias].append(name)
            if obj.parent and has_geometry(obj):
                self._child_meshes[self._name_of(obj.parent)].append(name)

    def find(self, collider: bpy.types.Object, role: Role) -> Owner:
        """Find a collider's owner, by name first and then by parent."""
        # Unreal takes anything after the last underscore for the number of a piece.
        for stem in role.stem, role.stem.rpartition("_")[0] if role.prefixed else role.stem + role.number:
            if (namesake := self._namesake(collider, stem.lower())) and (owner := self._owner(namesake)).meshes:
                return owner._replace(by_name=True)
        parent = collider.parent
        if parent and self._name_of(parent) in self._drawn:
            owner = self._owner(self._name_of(parent))
            # An empty with several meshes under it is a folder, and may well hold the whole level.
            if len(owner.meshes) == 1 or parent.type == "ARMATURE":
                return owner
        copy = COPY_SUFFIX.search(collider.name)
        stem = PIECE_NUMBER.sub("", role.stem) if role.prefixed else role.stem + role.number
        return Owner(stem + (copy[0] if copy else ""))

    def _owner(self, name: str) -> Owner:
        if has_geometry(self._drawn[name]):
            return Owner(name, (name,))
        meshes = tuple(self._child_meshes[name])
        return Owner(meshes[0] if len(meshes) == 1 else name, meshes)

    def _namesake(self, collider: bpy.types.Object, stem: str) -> str | None:
        if collider.parent and self._name_of(collider.parent) in self._namesakes[stem]:
            return self._name_of(collider.parent)
        key = stem, self._name_of(collider) in self._in_scene, collider.library
        if key not in self._shortlists:
            self._shortlists[key] = self._candidates(*key)
        names, centres = self._shortlists[key]
        if len(names) > 1:
            # Blender numbers the copies of a mesh and of its colliders apart, so their place says more than ".001".
            nearest = centres.find_n(_centre(collider), MAX_TIES)
            names = sorted(names[row] for _, row, distance in nearest if distance <= nearest[0][2])
        number = COPY_SUFFIX.findall(collider.name)
        name = max(names, key=lambda name: COPY_SUFFIX.findall(self._drawn[name].name) == number, default=None)
        prefab = self._drawn[name].instance_collection if name else None
        return None if prefab and collider in prefab.all_objects.values() else name

    def _candidates(self, stem: str, in_scene: bool, library: bpy.types.Library | None) -> tuple[list[str], KDTree]:
        """The likeliest owners by name, and their centres. A prefab's placements are often named after its mesh too."""
        objects = {name: self._drawn[name] for name in self._namesakes[stem] if (name in self._in_scene) == in_scene}
        ranks = {
            name: (has_geometry(obj), obj.library == library, obj.type != "EMPTY") for name, obj in objects.items()
        }
        best = max(ranks.values(), default=None)
        names = [name for name, rank in ranks.items() if rank == best]
        centres = KDTree(len(names))
        for row, name in enumerate(names):
            centres.insert(_centre(objects[name]), row)
        centres.balance()
        return names, centres


def _centre(obj: bpy.types.Object) -> Vector:
    """The middle of the object's bounds. The world matrix of a hidden object may be stale."""
    middle = (Vector(obj.bound_box[0]) + Vector(obj.bound_box[6])) / 2
    matrix = obj.matrix_basis
    if obj.parent:
        matrix = obj.parent.matrix_world @ obj.matrix_parent_inverse @ matrix
    centre = matrix @ middle
    return centre if math.isfinite(centre.length) else Vector()
