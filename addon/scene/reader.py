"""A scene, as Blender shows it on the current frame, to a level."""

from collections.abc import Set
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...core.level.bodies import Level
from ...core.level.check import needs_other_view
from ...core.level.options import Options
from ...core.tasks import Task, part
from .gather import Gatherer
from .health import damaged_objects
from .hidden import colliders_shown
from .markers import read_markers
from .meshes import MeshPool
from .outline import Outline
from .placements import evaluated, shown_layers
from .scope import WHOLE_SCENE, Scope
from .survey import Survey, survey_objects


@dataclass(eq=False, kw_only=True)
class SceneLevel(Level):
    """A level with what it takes to read parts of it again."""

    survey: Survey
    pool: MeshPool
    hidden_colliders: Set[str]
    fingerprint: int
    rows: dict[str, list[int]] | None = None  # The bodies that depend on each object; made on first use.


def read_level(
    scene: bpy.types.Scene,
    view_layer: bpy.types.ViewLayer,
    options: Options,
    scope: Scope = WHOLE_SCENE,
    *,
    meshes: MeshPool | None = None,
) -> Task[SceneLevel]:
    """The view that the options name, with the `other` if a check needs it."""
    pool = meshes or MeshPool()
    if not needs_other_view(options):
        return (yield from _read_view(scene, view_layer, options, scope, pool))
    opposite = replace(options, geometry=options.geometry.other)
    other = yield from part(_read_view(scene, view_layer, opposite, scope, pool), 0, 0.5)
    level = yield from part(_read_view(scene, view_layer, options, scope, pool), 0.5, 1)
    level.other, other.fingerprint = other, level.fingerprint
    return level


def _read_view(
    scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, options: Options, scope: Scope, pool: MeshPool
) -> Task[SceneLevel]:
    evaluated(view_layer)
    with colliders_shown(scene, view_layer, options, listed=False) as hidden:
        outline = Outline(view_layer)
        survey = survey_objects(outline, options, scope, hidden.unlisted)
        damaged = damaged_objects(outline, survey.entries)
        found = yield from Gatherer(view_layer, survey, pool).gather(scene, survey.entries, hidden.unlisted)
    focus = None
    if scope.against_scene and survey.chosen is not None:
        focus = np.array([body.object in survey.chosen for body in found.bodies], dtype=bool)
    return SceneLevel(
        found.bodies,
        found.poses,
        focus=focus,
        partial=scope.objects is not None and not scope.against_scene,
        frame=scene.frame_float if scene.frame_subframe else scene.frame_current,
        unchecked=sorted(damaged + survey.unchecked + found.unchecked, key=lambda item: item.object),
        warnings=found.warnings,
        left_out=dict(sorted((survey.left_out + found.left_out).items())),
        markers=read_markers(scene, view_layer, options) if options.walks else [],
        survey=survey,
        pool=pool,
        hidden_colliders=hidden.names,
        fingerprint=fingerprint_objects(view_layer),
    )


def fingerprint_objects(view_layer: bpy.types.ViewLayer) -> int:
    """A quick fingerprint that changes when objects are added, deleted, renamed, hidden or shown."""
    listed = evaluated(view_layer).objects
    identities = np.empty(len(listed), dtype=np.int32)
    listed.foreach_get("session_uid", identities)
    names = "\0".join(bpy.data.objects.keys())
    states = (state for layer in shown_layers(view_layer) for state in _collection_states(layer.layer_collection))
    return hash((identities.tobytes(), names, *states))


def _collection_states(layer: bpy.types.LayerCollection) -> list[tuple[str, bool, int]]:
    own = layer.name, layer.hide_viewport, len(layer.collection.objects)
    return [own, *(state for child in layer.children for state in _collection_states(child))]
