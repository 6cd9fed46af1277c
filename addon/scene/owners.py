"""Which mesh each collider stands for."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import bpy
import numpy as np

from ...core.arrays import Floats
from .outline import has_geometry
from .roles import COPY_SUFFIX, Role, RoleReader

PIECE_NUMBER = re.compile(r"_\d+$")


class Owner(NamedTuple):
    name: str  # Colliders with the same owner are siblings.
    meshes: tuple[str, ...] = ()  # What they replace.


class OwnerFinder:
    def __init__(
        self,
        drawn: Mapping[str, bpy.types.Object],
        roles: RoleReader,
        name_of: Callable[[bpy.types.Object], str],
    ) -> None:
        self._drawn, self._name_of = drawn, name_of
        self._namesakes: defaultdict[str, list[str]] = defaultdict(list)
        self._child_meshes: defaultdict[str, list[str]] = defaultdict(list)
        self._centres: dict[str, Floats] = {}
        for name, obj in drawn.items():
            for alias in roles.aliases_of(obj.name):
                self._namesakes[alias].append(name)
            if obj.parent and has_geometry(obj):
                self._child_meshes[name_of(obj.parent)].append(name)

    def find(self, collider: bpy.types.Object, role: Role) -> Owner:
        """By name first, then by parent."""
        stems = [role.stem, PIECE_NUMBER.sub("", role.stem)] if role.prefixed else [role.stem]
        for stem in stems:
            if (namesake := self._namesake(collider, stem.lower())) and (owner := self._owner(namesake)).meshes:
                return owner
        parent = collider.parent
        if parent and self._name_of(parent) in self._drawn:
            owner = self._owner(self._name_of(parent))
            # An empty with several meshes under it is a folder, and may well hold the whole level.
            if len(owner.meshes) == 1 or parent.type == "ARMATURE":
                return owner
        copy = COPY_SUFFIX.search(collider.name)
        return Owner(stems[-1] + (copy[0] if copy else ""))

    def _owner(self, name: str) -> Owner:
        if has_geometry(self._drawn[name]):
            return Owner(name, (name,))
        meshes = tuple(self._child_meshes[name])
        return Owner(meshes[0] if len(meshes) == 1 else name, meshes)

    def _namesake(self, collider: bpy.types.Object, stem: str) -> str | None:
        names = self._namesakes.get(stem)
        if not names or len(names) == 1:
            return names[0] if names else None
        if collider.parent and self._name_of(collider.parent) in names:
            return self._name_of(collider.parent)
        # Blender numbers the copies of a mesh and of its colliders apart, so their place says more than ".001".
        if stem not in self._centres:
            self._centres[stem] = np.array([_centre(self._drawn[name]) for name in names])
        distances = np.linalg.norm(self._centres[stem] - _centre(collider), axis=1)
        nearest = [names[row] for row in np.flatnonzero(~(distances > distances.min()))]
        return max(nearest, key=lambda name: _kinship(self._drawn[name], collider))


def _kinship(obj: bpy.types.Object, collider: bpy.types.Object) -> tuple[bool, bool, bool]:
    same_number = COPY_SUFFIX.findall(obj.name) == COPY_SUFFIX.findall(collider.name)
    return has_geometry(obj), obj.library == collider.library, same_number


def _centre(obj: bpy.types.Object) -> Floats:
    """The middle of the object's bounds. The world matrix of a hidden object may be stale."""
    middle = np.append(np.mean([obj.bound_box[0], obj.bound_box[6]], axis=0), 1.0)
    matrix = obj.matrix_basis
    if obj.parent:
        matrix = obj.parent.matrix_world @ obj.matrix_parent_inverse @ matrix
    centre: Floats = (np.array(matrix) @ middle)[:3]
    return centre
