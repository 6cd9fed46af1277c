"""Compare the sweep of each file with dense snapshots of the scene as Blender plays it.

    python scripts/compare_sweep.py LEVEL.blend CHARACTER.glb [--frames A:B] [--action NAME] [--cubes N]

The snapshots share only the verdict at rest with the sweep. Exits 1 if the sweep missed an overlap that they found.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np

from collision_check.addon import settings
from collision_check.addon.batch.process import leave
from collision_check.addon.importing.loading import open_level
from collision_check.addon.scene.animation import at_frame, sweep_scene
from collision_check.addon.scene.animation.frames import go_to
from collision_check.addon.scene.meshes import read_triangles, read_vertices
from collision_check.addon.scene.placements import (
    active_scene,
    active_view_layer,
    evaluated,
    placements,
    world_matrices,
)
from collision_check.addon.scene.scope import WHOLE_SCENE
from collision_check.addon.units import in_metres
from collision_check.core import dispatch
from collision_check.core.base.arrays import Floats
from collision_check.core.level.cache import WorldCache
from collision_check.core.level.filters import wanted_pairs
from collision_check.core.level.findings import Result
from collision_check.core.level.options import Options
from collision_check.core.shapes import Mesh
from collision_check.core.tasks import finish
from collision_check.core.world import World

# The ends of a stretch are found to within this many frames.
SLACK = 0.01
CUBE_SIZE = 0.05

Pair = tuple[str, ...]


def current() -> tuple[bpy.types.Scene, bpy.types.ViewLayer]:
    return active_scene(), active_view_layer(active_scene())


def strew_cubes(count: int, options: Options) -> None:
    """Put small cubes where the vertices that travel farthest pass, so that there is something to hit."""
    (scene, view_layer), rng = current(), np.random.default_rng(0)
    result = finish(sweep_scene(scene, view_layer, options, WHOLE_SCENE))
    assert result.frames is not None
    with at_frame(scene, view_layer, result.frames[0], options.action):
        points = np.array([world_vertices(result, frame) for frame in rng.uniform(*result.frames, count)])
    travel = np.ptp(points, axis=0).max(axis=1)
    chosen = rng.choice(len(travel), count, p=travel**2 / (travel**2).sum())
    for place in points[np.arange(count), chosen] + rng.normal(0, CUBE_SIZE, (count, 3)):
        bpy.ops.mesh.primitive_cube_add(size=CUBE_SIZE, location=place, rotation=rng.uniform(0, 3, 3).tolist())


def world_vertices(result: Result, frame: float) -> Floats:
    meshes, poses = snapshot(result, frame)
    return np.vstack([mesh.vertices @ pose[:3, :3].T + pose[:3, 3] for mesh, pose in zip(meshes, poses, strict=True)])


def snapshot(result: Result, frame: float) -> tuple[list[Mesh], Floats]:
    """Each body's mesh and pose. A hidden one is scaled to nothing."""
    bodies, (scene, view_layer) = result.level.bodies, current()
    rows = {(body.object, body.instance): row for row, body in enumerate(bodies)}
    go_to(scene, frame)
    depsgraph = evaluated(view_layer)
    matrices = in_metres(world_matrices(depsgraph), scene)
    meshes, poses = [body.mesh for body in bodies], np.zeros((len(bodies), 4, 4))
    for placement in placements(depsgraph):
        if (row := rows.get((placement.object, placement.instance))) is not None:
            poses[row], obj = matrices[placement.index], placement.evaluated
            if obj.modifiers or getattr(getattr(obj.original, "data", None), "shape_keys", None):
                vertices = read_vertices(obj)
                if not np.array_equal(vertices, meshes[row].vertices):
                    meshes[row] = Mesh(vertices, read_triangles(obj))
    return meshes, poses


def overlaps(
    result: Result, options: Options, frames: Floats, judge: WorldCache
) -> Iterator[tuple[Pair, float, float]]:
    """The pair, frame and depth of each overlap that involves a body which has changed, or is in a stretch."""
    level, names, meshes, poses = result.level, [], [], []
    swept = {finding.a.body for finding in result.findings if finding.stretch}
    in_stretch = np.array([body in swept for body in level.bodies], dtype=bool)
    for frame in frames.tolist():
        now, posed = snapshot(result, frame)
        shown = np.asarray(posed.any(axis=(1, 2)))
        changed = (posed != level.poses).any(axis=(1, 2)) | [
            m is not b.mesh for m, b in zip(now, level.bodies, strict=True)
        ]
        pairs = np.hstack(
            [np.empty((2, 0), dtype=int), *World(now, posed).candidate_pairs(focus=changed | in_stretch)]
        ).T
        pairs = pairs[shown[pairs].all(axis=1) & wanted_pairs(level.bodies, pairs[:, 0], pairs[:, 1], options)]
        names += [(tuple(sorted(level.bodies[body].label for body in pair)), frame) for pair in pairs.tolist()]
        meshes += [now[body] for body in pairs.ravel().tolist()]
        poses.append(posed[pairs.ravel()])
    judge.store.add({body.mesh for body in level.bodies} & set(meshes))
    with judge.store.scratch():
        world, rows = World(meshes, np.concatenate(poses), store=judge.store, check=False), 2 * np.arange(len(names))
        found = dispatch.penetration(world.instances(rows), world.instances(rows + 1), options.tolerance)
    return ((*names[row], float(found.depth[row])) for row in np.flatnonzero(found.depth).tolist())


def compare(path: Path, options: Options, per_frame: int) -> int:
    """Print how the two agree, and return the number of misses."""
    (scene, view_layer), judge = current(), WorldCache()
    began = time.process_time()
    result = finish(sweep_scene(scene, view_layer, options, WHOLE_SCENE, judge))
    seconds = time.process_time() - began
    assert result.frames is not None
    first, last = result.frames
    stretches: dict[Pair, list[tuple[float, float]]] = defaultdict(list)
    for finding in result.findings:
        stretch = finding.stretch
        stretches[tuple(finding.labels)].append((stretch.start, stretch.end) if stretch else (first, last))

    frames = np.arange(first, last, 1 / per_frame)
    with at_frame(scene, view_layer, last, options.action):
        parts = np.array_split(frames, max(1, len(frames) // per_frame))
        seen = [overlap for part in parts for overlap in overlaps(result, options, part, judge)]
    missed = [hit for hit in seen if not any(a - SLACK <= hit[1] <= b + SLACK for a, b in stretches[hit[0]])]
    deep = {hit[:2] for hit in seen}
    swept = [(tuple(finding.labels), finding.stretch) for finding in result.findings if finding.stretch]
    covered = [
        (pair, frame) for pair, s in swept for frame in frames[(frames > s.start + SLACK) & (frames < s.end - SLACK)]
    ]
    clear = sum(moment not in deep for moment in covered)
    print(
        f"{path.name}, frames {first:g} to {last:g}: {len(swept)} stretches in {seconds:.2f} s, "
        f"{len(result.unchecked)} unchecked. {len(frames):,} snapshots show {len(seen):,} overlaps: "
        f"{len(missed)} missed. Of {len(covered):,} within stretches, {clear} are clear."
    )
    for pair, frame, depth in missed[:10]:
        print(f"  missed {' and '.join(pair)} on frame {frame:g}, at least {depth * 1000:.2f} mm deep")
    return len(missed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--frames", metavar="A:B", type=lambda text: tuple(map(float, text.split(":"))))
    parser.add_argument("--action")
    parser.add_argument("--cubes", type=int, default=0, help="first put this many small cubes in the way of what moves")
    parser.add_argument("--per-frame", type=int, default=64, help="snapshots a frame")
    arguments = parser.parse_args()
    options = Options(sweep=True, frames=arguments.frames, action=arguments.action)
    settings.register()
    missed = 0
    for path in arguments.files:
        open_level(path.resolve(), run_scripts=False)
        if arguments.cubes:
            strew_cubes(arguments.cubes, options)
        missed += compare(path, options, arguments.per_frame)
    return int(missed > 0)


if __name__ == "__main__":
    leave(main())
