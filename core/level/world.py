"""A level in its collision world: what every check is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints, mask_of
from ..base.messages import Message
from ..base.tolerances import FARTHEST, MAX_NUDGE, resolution
from ..mesh.collisions import Collisions
from ..tasks import Progress, Task
from ..world import World
from .bodies import Level, Unchecked
from .cache import WorldCache
from .changes import Change
from .errors import IN_PARTS, MAX_PAIRS, MAX_TRIANGLES, require_within
from .filters import wanted_pairs
from .findings import Finding, Side
from .options import Geometry, Options
from .standins import stand_ins

_MAX_UNWANTED = 20 * MAX_PAIRS  # Parts of one object, and the like, are cheap to pass over, but not free.


class Subset(NamedTuple):
    """The part of a level that a check is asked about, within the level's own `focus`."""

    bodies: Bools | None = None  # Only findings with one of these. None: all.
    keep: Callable[[Ints, Ints], Bools] | None = None  # Which pairs are at rest; a sweep has dealt with the others.


@dataclass(frozen=True)
class LevelWorld:
    """Body i of `world` is the stand-in of the level's body i. Those that cannot be checked are not enabled."""

    level: Level
    options: Options
    world: World
    margins: Floats  # (n,) The tolerance or a nudge, widened to what each body's coordinates resolve.
    unchecked: list[Unchecked]
    warnings: list[str]
    other: LevelWorld | None = None  # Of the level's other view, on the same store.
    change: Change | None = None  # Since the last check, when that is being brought up to date.
    # Pairs, (2, k), that a check has told to meet or not, so that the next need not test them.
    contacts: list[tuple[Ints, Bools]] = field(default_factory=list)
    on_found: Callable[[list[Finding]], None] | None = None  # Gets findings as they come, before they are ranked.

    @classmethod
    def of(cls, level: Level, options: Options, cache: WorldCache | None = None) -> Task[LevelWorld]:
        cache = cache or WorldCache()
        scene = yield from cls._of_view(level, options, cache, other=False)
        if level.other is None:
            return scene
        other = replace(level.other, frame=level.frame)
        return replace(
            scene,
            other=(
                yield from cls._of_view(other, replace(options, geometry=options.geometry.other), cache, other=True)
            ),
        )

    @classmethod
    def _of_view(cls, level: Level, options: Options, cache: WorldCache, *, other: bool) -> Task[LevelWorld]:
        shapes = yield from stand_ins(level, options)
        world = cache.world(shapes.meshes, shapes.poses, other=other)
        low, high, origins = np.array([world.low.T, world.high.T, world.poses[:, :3, 3].T])
        largest = np.maximum(-low, high).max(axis=0)
        in_range = largest < FARTHEST
        lost = dict.fromkeys(level.bodies[row].object for row in np.flatnonzero(~in_range).tolist())
        reason = Message("it reaches beyond {distance:,.0f} km from the origin", distance=FARTHEST / 1000)
        unchecked = [Unchecked(name, reason) for name in lost]
        # What is scaled to a point is not drawn, and a game does not collide it.
        world.enabled = in_range & (high > low).any(axis=0)
        local = np.minimum(largest + np.abs(origins).max(axis=0), FARTHEST)
        margins = np.maximum(resolution(local * in_range), max(options.tolerance, MAX_NUDGE / 2))
        return cls(level, options, world, margins, unchecked, shapes.warnings)

    def view(self, geometry: Geometry) -> LevelWorld:
        """What is drawn, or what collides. A level that has only one view gives that for both."""
        if self.other is None or geometry is self.options.geometry:
            return self
        return replace(self.other, other=replace(self, other=None))

    def asked(self, subset: Subset) -> Bools:
        """The bodies that can be checked, and are both in focus and in the subset."""
        masks = [mask for mask in (self.world.enabled, self.level.focus, subset.bodies) if mask is not None]
        asked: Bools = np.all(masks, axis=0)
        return asked

    def side(self, body: int) -> Side:
        return Side(self.level.bodies[body], self.world.surfaces[body], self.world.poses[body].copy())

    def candidate_pairs(self, focus: Bools | None, margins: Floats | float = 0.0) -> Task[Ints]:
        """The wanted pairs, (2, k), with a body in `focus`, whose boxes meet when grown by their `margins`."""
        parts: list[Ints] = [np.zeros((2, 0), dtype=np.intp)]
        wanted = seen = 0
        for pairs in self.world.candidate_pairs(self.margins + margins, focus):
            parts.append(pairs[:, wanted_pairs(self.level.bodies, pairs[0], pairs[1], self.options)])
            wanted, seen = wanted + parts[-1].shape[1], seen + pairs.shape[1]
            if wanted > MAX_PAIRS or seen > _MAX_UNWANTED:
                busiest = self.level.bodies[int(np.bincount(pairs.ravel()).argmax())].object
                advice = Message(
                    'Many are piled up around "{name}": remove the copies, or check a part of the level.', name=busiest
                )
                require_within(np.inf, MAX_PAIRS, "pairs of objects overlap", advice)
            yield Progress("Finding neighbours", 0)
        pairs = np.hstack(parts)
        return pairs[:, np.lexsort(pairs[::-1])]

    def collide(self, pairs: Ints, clearance: float | Floats = 0.0, touching: bool = False) -> Task[Collisions]:
        """The verdict on each pair, (2, k), at the level's tolerance."""
        involved = np.flatnonzero(mask_of(pairs.ravel(), len(self.world))).tolist()
        triangles = sum(len(mesh.triangles) for mesh in {self.world.surfaces[body] for body in involved})
        require_within(triangles, MAX_TRIANGLES, "triangles in distinct meshes", IN_PARTS)
        return self.world.collide(pairs, self.options.tolerance, clearance, touching)
