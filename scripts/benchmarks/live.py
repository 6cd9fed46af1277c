"""Time one step of live mode: read a moved object again, check it, and update the list and the drawing's data.

python scripts/benchmarks/live.py LEVEL.blend...
"""

import random
import statistics
import sys
import time
from typing import Any

import bpy

import collision_check

OBJECTS, STEPS = 20, 5
STEP = 0.02, 0.01, -0.03


def measure(path: str) -> None:
    from collision_check.addon.ui.results import review, view
    from collision_check.addon.ui.running import watch

    blender: Any = bpy
    bpy.ops.wm.open_mainfile(filepath=path, use_scripts=False)
    view.view_of(blender.context).live = True
    blender.ops.collision_check.check()
    current = review.review_of(blender.context)
    assert current is not None
    times = []
    for obj in random.Random(0).sample(list(blender.context.scene.objects), OBJECTS):
        for _ in range(STEPS):
            obj.location = [at + step for at, step in zip(obj.location, STEP, strict=True)]
            blender.context.view_layer.update()
            began = time.perf_counter()
            watch.settle(current, live=True)
            current.picture_for(blender.context)
            times.append(1000 * (time.perf_counter() - began))
    tenths = statistics.quantiles(times, n=10)
    print(f"{path}: median {tenths[4]:.1f} ms, nine in ten under {tenths[8]:.1f} ms", flush=True)


if __name__ == "__main__":
    collision_check.register()
    for level in sys.argv[1:]:
        measure(level)
