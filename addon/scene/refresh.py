"""Reading only the objects that changed, for live mode."""

from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.base.arrays import Ints
from ...core.level.bodies import Body, Level
from ...core.level.options import Options
from ...core.tasks import finish
from ..settings import stand_in_of
from ..units import in_metres
from .colliders import rigid_body_of
from .cutters import cutters_among
from .gather import BodyMaker, Gatherer
from .markers import read_markers
from .meshes import BrokenMeshError
from .outline import has_geometry, may_instance, parents_of
from .placements import evaluated, object_name, scene_objects
from .reader import SceneLevel, fingerprint_objects
from .survey import moves
from .usage import CUTTER, SCENERY

# Looking an object up by name searches them all, so past this many it is quicker to list them once.
MAX_LOOKUPS = 32


class _StaleError(Exception):
    """More has changed than poses and shapes."""


def refresh_level(
    level: Level,
    scene: bpy.types.Scene,
    view_layer: bpy.types.ViewLayer,
    options: Options,
    moved: Set[str],
    edited: Set[str],
    *,
    same_objects: bool = False,
) -> tuple[Level, Ints] | None:
    """A copy of the level with these objects brought up to date, and the indices of the bodies that changed.

    Every body keeps its index, and its `Mesh` unless that changed. None means that the scene must be read again:
    something was added, deleted, hidden, renamed, given another parent or broken, or a start or a goal was moved. The
    `other` view is the same object unless one of its own bodies changed.

    With `same_objects`, the caller vouches that none was added, deleted, renamed, hidden or shown.
    """
    if not isinstance(level, SceneLevel) or not (same_objects or fingerprint_objects(view_layer) == level.fingerprint):
        return None
    if options.walks and read_markers(scene, view_layer, options) != level.markers:
        return None
    refreshed = _refresh_view(level, scene, view_layer, moved, edited)
    if refreshed and isinstance(level.other, SceneLevel):
        other = _refresh_view(level.other, scene, view_layer, moved, edited)
        if other is None:
            return None
        refreshed[0].other = other[0] if len(other[1]) else level.other
    return refreshed


def _refresh_view(
    level: SceneLevel, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, moved: Set[str], edited: Set[str]
) -> tuple[Level, Ints] | None:
    if level.rows is None:
        level.rows = _rows_by_name(level)
    fresh = replace(level, bodies=level.bodies.copy(), poses=level.poses.copy())
    try:
        rows = _Refresher(fresh, level.rows, scene, view_layer).refresh(moved, edited)
    except (_StaleError, BrokenMeshError):
        return None
    if not np.isfinite(fresh.poses[rows]).all():
        return None
    reshaped = np.array([fresh.bodies[row] is not level.bodies[row] for row in rows], dtype=bool)
    return fresh, rows[reshaped | (fresh.poses[rows] != level.poses[rows]).any(axis=(1, 2))]


def _rows_by_name(level: SceneLevel) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, body in enumerate(level.bodies):
        rows[body.object].append(row)
        if body.source not in (None, body.object):
            rows[body.source].append(row)
        if body.object in level.hidden_colliders:
            # Blender does not tell of a hidden object that moves with its parent.
            for parent in body.parents:
                rows[parent].append(row)
    return dict(rows)


class _Refresher:
    def __init__(
        self, level: SceneLevel, rows: dict[str, list[int]], scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer
    ) -> None:
        self._level, self._rows, self._scene, self._view_layer = level, rows, scene, view_layer
        self._depsgraph = evaluated(view_layer)

    def refresh(self, moved: Set[str], edited: Set[str]) -> Ints:
        level, changed = self._level, moved | edited
        rows_of = defaultdict(list)
        rows = {row for name in changed for row in self._rows.get(name, ())}
        for row in rows:
            rows_of[level.bodies[row].object].append(row)
        if any(item.object in edited or item.object in moved - rows_of.keys() for item in level.unchecked):
            raise _StaleError
        walked = set()
        objects = self._objects(changed | rows_of.keys())
        if self._cutters_changed(objects):
            raise _StaleError
        for name, obj in objects.items():
            if name not in level.survey.entries:
                continue
            entry = level.survey.entries[name]
            now = parents_of(obj, object_name), stand_in_of(obj), moves(obj)
            if now != (entry.parents, entry.stand_in, entry.moves):
                raise _StaleError
            if (body := level.survey.usages.get(name, SCENERY).rigid_body) and (
                name in edited or obj.rigid_body is None or rigid_body_of(obj) != body
            ):
                raise _StaleError
            own = rows_of.get(name, [])
            if own and name in level.hidden_colliders:
                self._follow_parent(obj, own, edited=name in edited)
            elif len(own) == 1 and level.bodies[own[0]].instance is None and not may_instance(obj):
                self._read_plain(obj, own[0], edited=name in edited)
            elif own or has_geometry(obj):
                walked.add(name)
        if walked:
            rows |= set(self._read_instancers(walked))
        return np.array(sorted(rows), dtype=np.intp)

    def _cutters_changed(self, objects: Mapping[str, bpy.types.Object]) -> bool:
        usages = self._level.survey.usages
        known = {name for name, usage in usages.items() if usage.left_out == CUTTER}
        # A new cutter takes a change to what it cuts, but one that is known may have lost that or be drawn again.
        now = set(map(object_name, cutters_among(bpy.data.objects if known else objects.values())))
        return bool(known - now or now - usages.keys())

    def _objects(self, names: Set[str]) -> dict[str, bpy.types.Object]:
        if len(names) > MAX_LOOKUPS or bpy.data.libraries or self._scene.background_set:
            everything = scene_objects(self._scene)
            return {name: everything[name] for name in names if name in everything}
        objects: Any = self._scene.objects
        return {name: obj for name in names if (obj := objects.get(name))}

    def _read_plain(self, obj: bpy.types.Object, row: int, *, edited: bool) -> None:
        level, shown = self._level, obj.evaluated_get(self._depsgraph)
        level.poses[row] = in_metres(np.array(shown.matrix_world), self._scene)
        if edited:
            mesh = level.pool.read(shown)
            if mesh is None:
                raise _StaleError
            name = level.bodies[row].object
            part = level.survey.usages.get(name, SCENERY)
            self._set_body(row, BodyMaker(level.survey).make(name, None, None, mesh, part))

    def _follow_parent(self, obj: bpy.types.Object, rows: list[int], *, edited: bool) -> None:
        if edited or len(rows) > 1:
            raise _StaleError
        self._level.poses[rows] = in_metres(np.array(self._world_matrix(obj)), self._scene)

    def _world_matrix(self, obj: bpy.types.Object) -> Matrix:
        shown = obj.evaluated_get(self._depsgraph)
        if shown.is_evaluated:
            return shown.matrix_world
        if obj.constraints or obj.animation_data or obj.parent_type != "OBJECT":
            raise _StaleError
        if obj.parent is None:
            return obj.matrix_basis
        return self._world_matrix(obj.parent) @ obj.matrix_parent_inverse @ obj.matrix_basis

    def _read_instancers(self, names: set[str]) -> list[int]:
        level = self._level
        found = finish(Gatherer(self._view_layer, level.survey, level.pool).gather(self._scene, names))
        rows = sorted({row for name in names for row in self._rows.get(name, ()) if level.bodies[row].object in names})
        if [level.bodies[row].label for row in rows] != [body.label for body in found.bodies]:
            raise _StaleError
        level.poses[rows] = found.poses
        for row, body in zip(rows, found.bodies, strict=True):
            self._set_body(row, body)
        return rows

    def _set_body(self, row: int, body: Body) -> None:
        if body.mesh is not self._level.bodies[row].mesh:
            self._level.bodies[row] = body
