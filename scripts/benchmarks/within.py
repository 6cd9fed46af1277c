"""How `--within flicker` grows with a mesh's size: python scripts/benchmarks/within.py [TRIANGLES ...]"""

import resource
import sys
import time

import numpy as np

from collision_check import core
from collision_check.core.level.bodies import Body, Level
from collision_check.core.level.cache import WorldCache
from collision_check.core.level.check import check_level
from collision_check.core.level.options import Options, Within
from collision_check.core.tasks import finish


def terrain(triangles: int) -> core.Mesh:
    """Hills with flat valleys, turned off the axes, and one more triangle that lies in a valley."""
    side = round((triangles / 2) ** 0.5) + 1
    x, y = np.indices((side, side)).reshape(2, -1) / 2
    points = np.column_stack([0.8 * x - 0.6 * y, 0.6 * x + 0.8 * y, np.maximum(-np.cos(x / 5) * np.cos(y / 7), 0)])
    first = np.arange(side**2).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = (first + np.array([0, side, side + 1, 0, side + 1, 1])).reshape(-1, 3)
    return core.Mesh(points, np.vstack([faces, [0, 3 * side, 3]]))


def main() -> None:
    for size in [int(word) for word in sys.argv[1:]] or [10_000, 100_000, 1_000_000]:
        mesh, judge = terrain(size), WorldCache()
        level, start = Level([Body("Terrain", mesh)], np.eye(4)[None]), time.process_time()
        judge.store.add([mesh])
        built = time.process_time()
        result = finish(check_level(level, Options(within=Within.FLICKER), judge=judge))
        seconds, peak = time.process_time() - built, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{size:>9,} triangles: {seconds:6.2f} s, {seconds / size * 1e6:.1f} µs each, "
            f"{seconds / (built - start):.1f} times its tree; peak {peak:.0f} MB; {len(result.findings)} found"
        )


if __name__ == "__main__":
    main()
