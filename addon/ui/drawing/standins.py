"""The hulls, primitives and colliders that a check used, as wireframes."""

from collections.abc import Set

import numpy as np

from ....core.base.arrays import chunks
from ....core.level.bodies import Body, Level
from ....core.level.options import Options, StandIn
from ....core.level.standins import stand_ins
from ....core.tasks import finish
from .outlines import outline_of, placed
from .pages import Sketch
from .strokes import STAND_IN

BODIES_PER_SKETCH = 256  # A drag rebuilds one sketch.


def is_within(body: Body, objects: Set[str] | None) -> bool:
    """Whether a local view of these objects shows the body. None is no local view."""
    return objects is None or body.object in objects or body.collider_of in objects


class Wireframes:
    def __init__(self, within: Set[str] | None) -> None:
        self.sketches: dict[tuple[object, ...], Sketch] = {}  # By all that each depends on.
        self._within = within
        self._drawn: tuple[Level, StandIn, Set[str]] | None = None

    def show(self, level: Level, options: Options, doubtful: Set[str]) -> None:
        if (level, options.shape, doubtful) == self._drawn:
            return
        self._drawn = level, options.shape, doubtful
        replaced = np.flatnonzero(
            [bool(body.collider_of) or (body.stand_in or options.shape) is not StandIn.MESH for body in level.bodies]
        )
        old, self.sketches = self.sketches, {}
        for some in chunks(len(replaced), BODIES_PER_SKETCH):
            rows = [
                row
                for row in replaced[some].tolist()
                if level.bodies[row].object not in doubtful and is_within(level.bodies[row], self._within)
            ]
            part = Level([level.bodies[row] for row in rows], level.poses[rows])
            key = options.shape, part.poses.tobytes(), *part.bodies
            self.sketches[key] = old.get(key) or _sketch(part, options)


def _sketch(level: Level, options: Options) -> Sketch:
    shapes = finish(stand_ins(level, options))
    outlines = (placed(outline_of(mesh), pose) for mesh, pose in zip(shapes.meshes, shapes.poses, strict=True))
    return Sketch((None, (STAND_IN, lines)) for lines in outlines)
