"""The walk and the sweep that complete a check of everything. Each has a result of its own, to be `joined`."""

import time
from collections.abc import Callable
from dataclasses import replace

import bpy

from ...core.base.messages import message_of
from ...core.level.bodies import Level
from ...core.level.cache import WorldCache
from ...core.level.check import WALKING, check_level
from ...core.level.errors import CheckError, LimitError
from ...core.level.findings import Result
from ...core.level.options import Options, Within
from ...core.level.verdict import ONE_FRAME, STILL, STOPPED, SWEEP, WALK, Skipped, Swept
from ...core.tasks import Task, part, until
from .hidden import colliders_shown
from .meshes import MeshPool
from .outline import has_geometry
from .placements import scene_objects
from .scope import Scope

QUICK_FRACTION = 0.4  # Of the progress bar, for the checks that come before these.


def measure_slow(
    scene: bpy.types.Scene,
    view_layer: bpy.types.ViewLayer,
    options: Options,
    scope: Scope,
    level: Level,
    *,
    judge: WorldCache | None = None,
    meshes: MeshPool | None = None,
    stopped: Callable[[], bool] = lambda: False,
) -> Task[dict[str, Result]]:
    """By the check's name. `level` is the scene as read with these options. Once `stopped`, the rest are skipped."""
    tasks = {}
    if options.walks:
        tasks[WALK] = check_level(level, options, judge=judge, checks=[WALKING])
    if "sweep" not in options.without:
        tasks[SWEEP] = _sweep(scene, view_layer, options, scope, level, judge, meshes)
    results = {}
    for number, (name, task) in enumerate(tasks.items()):
        began = time.perf_counter()
        result = yield from until(stopped, part(task, number / len(tasks), (number + 1) / len(tasks)))
        results[name] = result or Result(level=level, outcomes={name: Skipped(why=STOPPED)})
        results[name].seconds = time.perf_counter() - began
    return results


def _sweep(
    scene: bpy.types.Scene,
    view_layer: bpy.types.ViewLayer,
    options: Options,
    scope: Scope,
    level: Level,
    judge: WorldCache | None,
    meshes: MeshPool | None,
) -> Task[Result]:
    from .animation import sweep_scene  # A check at rest starts sooner without it.

    def skipped(why: str) -> Result:
        return Result(level=level, outcomes={SWEEP: Skipped(why=why)})

    if options.frame is not None:
        return skipped(ONE_FRAME)
    pairs_only = replace(
        options, all=False, sweep=True, walk=False, within=Within.OFF, seams=None, floating=False,
        audit_colliders=False, projectile=None,
    )  # fmt: skip
    with colliders_shown(scene, view_layer, options):
        if not (options.action or options.all_clips):
            if not (animated := _animated(scene, view_layer, level)):
                return skipped(STILL)
            if scope.objects is None:
                scope = Scope(animated, against_scene=True)  # The other pairs have been checked.
        try:
            result = yield from sweep_scene(scene, view_layer, pairs_only, scope, judge, meshes)
        except CheckError as error:
            if options.action and not isinstance(error, LimitError):
                raise
            return skipped(message_of(error))
    swept = result.outcomes[SWEEP]
    if isinstance(swept, Swept) and not swept.moved and not any(finding.stretch for finding in result.findings):
        result.outcomes[SWEEP] = Skipped(why=STILL)
    return result


def _animated(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, level: Level) -> frozenset[str]:
    """The objects with geometry that depend on time."""
    from .animation.frames import restoring
    from .animation.movers import add_instancers, time_dependent

    with restoring(scene, view_layer):
        movers = time_dependent(scene, view_layer, scene.frame_float)
    add_instancers(movers, scene, level.bodies)
    return frozenset(name for name, obj in scene_objects(scene).items() if name in movers.moving and has_geometry(obj))
