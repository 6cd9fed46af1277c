"""Time the walk against Recast with 5 cm cells, and on a town that grows. Needs bpy, and Node for Recast.

npm install --prefix DIR recast-navigation
python scripts/benchmarks/walk.py --recast DIR LEVEL:X,Y,Z...     # each level with its start
python scripts/benchmarks/walk.py --growth                        # a 200 m town, and one of a tenth of the area

Times are CPU seconds from the triangles to the answer, the least of the repeats, taken in turn.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from collision_check import core
from collision_check.core.tasks import finish
from collision_check.core.walk.player import Player
from collision_check.core.walk.run import walk

HERE = Path(__file__).resolve().parent
PLAYER = Player(radius=0.35, height=1.8, step=0.35, slope=44)


def walked(world: core.World, start: list[float]) -> tuple[float, float]:
    """The seconds, with the building of all trees, and the area reached."""
    began = time.process_time()
    found = finish(walk(core.World(world.shapes, world.poses), PLAYER, [start]))
    return time.process_time() - began, found.reached_area


def recast(world: core.World, packages: Path) -> float:
    meshes = world.surfaces
    points = [mesh.vertices @ pose[:3, :3].T + pose[:3, 3] for mesh, pose in zip(meshes, world.poses, strict=True)]
    firsts = np.cumsum([0, *map(len, points)])
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "vertices"), Path(scratch, "triangles")
        np.concatenate(points)[:, [1, 2, 0]].astype("<f4").tofile(files[0])  # Its Y is up.
        faces = [mesh.triangles + first for mesh, first in zip(meshes, firsts, strict=False)]
        np.concatenate(faces).astype("<u4").tofile(files[1])
        words = ["node", str(HERE / "recast.mjs"), str(packages.resolve()), *map(str, files)]
        return float(subprocess.run(words, capture_output=True, text=True, check=True).stdout)


def world_of(path: Path) -> core.World:
    import bpy

    from collision_check.addon import settings
    from collision_check.addon.importing.loading import open_level
    from collision_check.addon.scene.placements import active_scene, active_view_layer
    from collision_check.addon.scene.reader import read_level
    from collision_check.core.level.world import LevelWorld

    assert bpy.app.background
    settings.register()
    open_level(path, run_scripts=False)
    options = settings.options_of(scene := active_scene(), walk=True)
    return finish(LevelWorld.of(finish(read_level(scene, active_view_layer(scene), options)), options)).world


def growth(repeats: int) -> None:
    sys.path.insert(0, str(HERE.parents[1] / "tests"))
    from support.walking import town  # type: ignore[import-not-found]

    worlds = [core.World(*town(size)) for size in (60, 200)]
    runs = [[walked(world, [0.5, 0.5, 0]) for world in worlds] for _ in range(repeats)]
    (small, little), (large, much) = (min(each) for each in zip(*runs, strict=True))
    print(f"{little:,.0f} m2 in {small:.2f} s, {much:,.0f} m2 in {large:.2f} s")
    print(f"{10 * large / small * little / much:.1f} times the time for ten times the area")
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == 'darwin' else 1e3):,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("levels", nargs="*", metavar="LEVEL:X,Y,Z")
    parser.add_argument("--recast", type=Path, default=Path(), metavar="DIR")
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.growth:
        growth(arguments.repeats)
    for level in arguments.levels:
        path, _, start = level.rpartition(":")
        world, point = world_of(Path(path)), [float(x) for x in start.split(",")]
        runs = [(walked(world, point)[0], recast(world, arguments.recast)) for _ in range(arguments.repeats)]
        ours, peer = np.min(runs, axis=0)
        print(f"{Path(path).name}: {ours:.2f} s, Recast {peer:.2f} s, ratio {ours / peer:.2f}")


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # A process that has imported bpy can hang on its way out.
