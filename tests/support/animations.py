"""Animations given by formulas, so that whole sweeps run without Blender."""

import numpy as np

from collision_check.core.level.bodies import Body, Level
from collision_check.core.level.options import Options
from collision_check.core.level.sweep import Moment, Surface, Timeline, sweep_level
from collision_check.core.tasks import finish


class Scripted:
    """Each keyword names a mesh and its pose. A pose may be a function of the frame, which gives None to hide the body.

    A third item is a function that gives the mesh's vertices. `world` places the whole level.
    """

    def __init__(self, frames=(1, 11), cuts=(), world=None, **items):
        self.timeline = Timeline(*frames, 24, np.array(cuts, dtype=float))
        self.items, self.world = list(items.values()), np.eye(4) if world is None else world
        self.movers = np.flatnonzero([callable(item[1]) or len(item) > 2 for item in self.items])
        self.asked = []
        poses = np.array([self.pose(body, frames[0]) for body in range(len(items))])
        self.level = Level([Body(name, item[0]) for name, item in items.items()], poses, frame=frames[0])

    def pose(self, body, frame):
        """In float32, as Blender's are."""
        pose = self.items[body][1]
        pose = pose(frame) if callable(pose) else pose
        return np.zeros((4, 4)) if pose is None else (self.world @ pose).astype(np.float32).astype(np.float64)

    def at(self, frame):
        self.asked.append(frame)
        poses = np.array([self.pose(body, frame) for body in self.movers]).reshape(-1, 4, 4)
        surfaces = {
            body: Surface(item[2](frame), item[0].triangles) for body, item in enumerate(self.items) if len(item) > 2
        }
        return Moment(poses, poses.any(axis=(1, 2)), surfaces)

    def task(self, **options):
        return sweep_level(self.level, self, Options(sweep=True, **options))

    def swept(self, **options):
        return finish(self.task(**options))


def stretches(result):
    return sorted((finding.stretch.start, finding.stretch.end) for finding in result.findings if finding.stretch)
