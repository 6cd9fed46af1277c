"""Every body that takes part in a sweep, including those that are hidden or absent on its first frame."""

from collections import Counter
from dataclasses import dataclass, field, replace

import bpy
import numpy as np

from ....core.level.errors import MAX_BODIES, require_within
from ....core.level.options import Options
from ....core.tasks import Progress, Task, part
from ..reader import SceneLevel, read_level
from ..scope import Scope
from ..usage import HIDDEN
from .frames import go_to
from .sampler import Key, Sampler


@dataclass
class SweepBodies:
    level: SceneLevel
    read_frames: list[float]  # The frames on which bodies were read.
    left_out: set[Key] = field(default_factory=set)  # Listed by Blender, but no part of the level.


def find_late_objects(sampler: Sampler) -> Task[dict[Key, float]]:
    """The frame on which each placement that is not yet a body first appears."""
    steps = sampler.timeline.steps().tolist()
    for number, frame in enumerate(steps):
        sampler.at(frame)
        yield Progress("Looking for objects that appear", number / len(steps))
    return sampler.unknown


def add_late_objects(
    swept: SweepBodies,
    late_objects: dict[Key, float],
    scene: bpy.types.Scene,
    view_layer: bpy.types.ViewLayer,
    options: Options,
) -> Task[None]:
    """Add the late objects to the level, each read on a frame on which it shows."""
    level = swept.level
    pending = {key: frame for key, frame in late_objects.items() if frame != swept.read_frames[0]}
    bodies, poses, total = list(level.bodies), [level.poses], len(pending)
    while pending:
        # Going backward, one frame serves all that have appeared before it and are still there.
        frame, done = max(pending.values()), 1 - len(pending) / total
        go_to(scene, frame)
        reading = read_level(
            scene, view_layer, options, Scope(frozenset(name for name, _ in pending)), meshes=level.pool
        )
        late = yield from part(reading, done, done)
        rows = [
            row for row, body in enumerate(late.bodies) if pending.pop((body.object, body.instance), None) is not None
        ]
        pending = {key: first for key, first in pending.items() if first != frame}
        bodies += [late.bodies[row] for row in rows]
        poses.append(late.poses[rows])
        level.unchecked += [item for item in late.unchecked if item not in level.unchecked]
        swept.read_frames.append(frame)
        require_within(len(bodies), MAX_BODIES, "objects and instances", "Sweep a shorter range.")
    swept.left_out = late_objects.keys() - {(body.object, body.instance) for body in bodies}
    chosen = level.survey.chosen or ()
    focus = None if level.focus is None else np.array([body.object in chosen for body in bodies], dtype=bool)
    shown_later = {body.object for body in bodies} - level.survey.entries.keys()
    left_out = dict(Counter(level.left_out) - Counter({HIDDEN: len(shown_later)}))
    swept.level = replace(level, bodies=bodies, poses=np.concatenate(poses), focus=focus, left_out=left_out)
