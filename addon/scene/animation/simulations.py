"""Simulations give wrong poses, without an error, unless they first run through whole frames from their start."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import bpy

from ....core.base.messages import Message
from ....core.level.errors import MAX_FRAMES, require_within
from ....core.tasks import Progress, Task
from .curves import frames_per_animation_frame


@dataclass(frozen=True)
class Simulation:
    name: str
    start: int
    end: int
    baked: bool = False
    uncached: bpy.types.Object | None = None  # An object whose simulation nodes keep only the current frame.


def find_simulations(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> list[Simulation]:
    world = scene.rigidbody_world
    simulations = []
    if world and world.enabled and world.collection and any(map(_is_active_rigid_body, world.collection.all_objects)):
        simulations.append(_cached(Message("the rigid bodies"), world.point_cache))
    for block in depsgraph.ids:
        if isinstance(block, bpy.types.Object) and block.modifiers and block.original:
            simulations += _simulations_of(block.original, scene)
    return simulations


def run_up(scene: bpy.types.Scene, simulations: list[Simulation], last: float) -> Task[None]:
    """Fill the caches as playing would. After that, any order of times works, and subframes interpolate."""
    live = [simulation for simulation in simulations if not simulation.baked]
    if not live:
        return
    stretch = frames_per_animation_frame(scene)
    start = math.floor(stretch * min(simulation.start for simulation in live))
    end = math.ceil(min(last, stretch * max(simulation.end for simulation in live)))
    require_within(end - start, MAX_FRAMES, "frames to simulate", "Bake the simulation, or start it later.")
    for frame in range(start, end + 1):
        scene.frame_set(frame)
        yield Progress("Simulating", (frame - start) / max(end - start, 1))


@contextmanager
def caching(simulations: list[Simulation]) -> Iterator[None]:
    """Turn on the caches of simulation nodes, which would otherwise take an extra step at each sample."""
    objects = [simulation.uncached for simulation in simulations if simulation.uncached]
    try:
        for obj in objects:
            obj.use_simulation_cache = True
        yield
    finally:
        with suppress(ReferenceError):
            for obj in objects:
                obj.use_simulation_cache = False


def early_ends(simulations: list[Simulation], last: float) -> list[str]:
    return [
        Message(
            "The simulation of {name} ends on frame {frame}, before the range does.",
            name=simulation.name,
            frame=simulation.end,
        )
        for simulation in simulations
        if simulation.end < last
    ]


def _is_active_rigid_body(obj: bpy.types.Object) -> bool:
    """Whether the object is simulated. Many levels use passive ones only to mark their colliders."""
    return obj.rigid_body is not None and obj.rigid_body.type == "ACTIVE"


def _simulations_of(obj: bpy.types.Object, scene: bpy.types.Scene) -> Iterator[Simulation]:
    for modifier in (modifier for modifier in obj.modifiers if modifier.show_viewport):
        if isinstance(modifier, bpy.types.ClothModifier | bpy.types.SoftBodyModifier):
            yield _cached(obj.name, modifier.point_cache)
        elif isinstance(modifier, bpy.types.ParticleSystemModifier):
            system = modifier.particle_system
            if system.settings.type == "EMITTER" or system.use_hair_dynamics:
                yield _cached(obj.name, system.point_cache)
        elif isinstance(modifier, bpy.types.DynamicPaintModifier) and modifier.canvas_settings:
            yield from (_cached(obj.name, surface.point_cache) for surface in modifier.canvas_settings.canvas_surfaces)
        elif isinstance(modifier, bpy.types.FluidModifier) and (domain := modifier.domain_settings):
            yield Simulation(obj.name, domain.cache_frame_start, domain.cache_frame_end, domain.cache_type != "REPLAY")
        elif isinstance(modifier, bpy.types.NodesModifier):
            for bake in modifier.bakes:
                if isinstance(bake.node, bpy.types.GeometryNodeSimulationOutput):
                    yield Simulation(
                        obj.name, *_zone_range(bake, scene), uncached=None if obj.use_simulation_cache else obj
                    )


def _zone_range(bake: bpy.types.NodesModifierBake, scene: bpy.types.Scene) -> tuple[int, int]:
    if bake.use_custom_simulation_frame_range:
        return bake.frame_start, bake.frame_end
    if scene.use_custom_simulation_range:
        return scene.simulation_frame_start, scene.simulation_frame_end
    return scene.frame_start, scene.frame_end


def _cached(name: str, cache: bpy.types.PointCache) -> Simulation:
    return Simulation(name, cache.frame_start, cache.frame_end, cache.is_baked)
