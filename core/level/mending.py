"""Planning the moves that mend findings. Each is made in a copy of the level, so that the next one allows for it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..base.arrays import Floats, Ints
from ..mesh.instances import box_overlap
from ..mesh.store import MeshStore
from ..tasks import Work, finish
from ..world import World
from .bodies import Body, Level
from .filters import asset_name
from .findings import Finding, Side
from .options import Options
from .placement import RESTING, Placement
from .prop import GRID, PIECE, alignment, edges, is_floor, prop_first
from .world import LevelWorld

_LARGEST_LOAD = 3  # Times its carrier's size. A roof does not ride on a pillar.
_SCATTERED = 5  # Instances that spread over this many times the size of one are no single prop.
_THIN = 0.3  # A wall's thickness, as a fraction of its height.


class Refusal(StrEnum):
    """Why an object was left where it is, in words for the user."""

    NO_ROOM = "No room to move"
    NOTHING_BELOW = "Nothing below"
    GRID = "Kept on the grid"
    FLOOR = "Part of the floor"
    INSTANCE = "One of many instances"
    ONE_OBJECT = "Moves with the other"


class Step(NamedTuple):
    name: str  # The prop.
    props: list[str]  # It, its children, and what stands on it.
    objects: list[str]  # Those, and their colliders.
    move: Floats  # Metres.


def owner_of(body: Body) -> str:
    """The object that a designer would move."""
    return body.collider_of if body.collider_of and body.instance is None else body.object


class Plan:
    """`veto` is asked before each step, and gives a reason if the step cannot be taken."""

    def __init__(
        self,
        level: Level,
        options: Options,
        store: MeshStore | None = None,
        veto: Callable[[Step], str | None] = lambda step: None,
    ) -> None:
        self.steps: list[Step] = []
        self.refused: dict[str, str] = {}  # The reason, by object.
        scene = finish(LevelWorld.of(level, options))
        self._world = World(scene.world.shapes, scene.world.poses, store=store, check=False)
        self._world.enabled = scene.world.enabled
        self._bodies, self._margins, self._veto = level.bodies, scene.margins, veto
        self._rows = {body.label: row for row, body in enumerate(level.bodies)}
        self._owned: dict[str, list[int]] = defaultdict(list)
        self._below: dict[str, list[int]] = defaultdict(list)  # The bodies of an object's descendants.
        for row, body in enumerate(level.bodies):
            self._owned[owner_of(body)].append(row)
            for parent in body.parents:
                self._below[parent].append(row)
        self._copies = Counter(asset_name(body.source or body.object) for body in level.bodies)

    def separate(self, findings: Iterable[Finding]) -> Work[None]:
        """Set each sunk prop on its floor, and then slide props out of whatever else they overlap."""
        pairs = [(self._row(a), self._row(b)) for a, b in map(prop_first, findings) if b]
        pairs.sort(key=lambda pair: self._world.low[pair[0], 2])
        waiting = list(dict.fromkeys(prop for prop, _ in pairs))
        others = defaultdict(list)
        for prop, other in pairs:
            others[prop].append(other)
        cleared: set[tuple[int, int]] = set()
        for _ in range(2):  # One may have been in the way of another.
            for prop in waiting.copy():
                yield
                if self._set_on_floor(prop, others[prop], cleared):
                    waiting.remove(prop)
        for prop, other in pairs:
            if (prop, other) not in cleared:
                yield
                self._slide(prop, other)

    def let_down(self, findings: Iterable[Finding]) -> Work[None]:
        """Lower each floating prop, with all that touches it, until it meets something."""
        rows = sorted((self._row(finding.a) for finding in findings), key=lambda row: self._world.low[row, 2])
        for row in rows:
            yield
            if self._is_movable(row):
                placement = self._placement(row, lambda carrier, body: True)
                self._take(row, placement, placement.drop(), Refusal.NOTHING_BELOW)

    def snap(self, findings: Sequence[Finding]) -> Work[None]:
        """Close each seam by moving the piece that is out of place: the one with most seams, or off the grid."""
        seams = Counter(side.body.label for finding in findings for side in (finding.a, finding.b) if side)
        for finding in findings:
            yield
            a, b = finding.a, finding.b
            if b is None or finding.normal is None or a.body.object == b.body.object:
                self.refused[a.body.object] = Refusal.ONE_OBJECT
                continue
            # What is left of the seam, after the moves that were made so far.
            shift_a, shift_b = (self._world.poses[self._row(side), :3, 3] - side.pose[:3, 3] for side in (a, b))
            gap = (finding.distance or 0) - (shift_a - shift_b) @ finding.normal
            if gap <= self._margins[self._row(a)]:
                continue
            move = gap * np.array(finding.normal)
            choices = [(self._row(a), move), (self._row(b), -move)]
            choices.sort(key=lambda c: (-self._grid_gain(*c), -seams[self._bodies[c[0]].label], self._size(c[0])))
            for row, way in choices:
                placement = self._placement(row)
                free = placement.is_free(way[None], placement.others, leaving=-1)[0]
                if self._is_movable(row) and self._take(row, placement, way if free else None):
                    self.refused.pop(owner_of(self._bodies[choices[0][0]]), None)
                    break

    def lift_from(self, side: Side, other: Side) -> Floats | None:
        """The move that sets one side on its floor, whatever it then hits, if the other is that floor."""
        placement = self._placement(self._row(side), lambda carrier, body: False)
        if placement.floor is None or self._row(other) not in placement.overlapped:
            return None
        move = placement.lift(alone=True)
        heeded = np.arange(len(self._world)) == self._row(other)
        return move if move is not None and placement.is_free(move[None], heeded)[0] else None

    def leaves_grid(self, side: Side, move: Floats) -> bool:
        return self._grid_gain(self._row(side), move) < 0

    def _set_on_floor(self, row: int, others: Sequence[int], cleared: set[tuple[int, int]]) -> bool:
        """Whether there is no more to try. The pairs that need no sliding are added to `cleared`."""
        if not self._is_movable(row):
            cleared.update((row, other) for other in others)
            return True
        placement = self._placement(row)
        # It is lifted only if that mends something that was asked for: roots may be meant to be in the ground.
        if placement.floor is None or not any(o in placement.floor.body or is_floor(self._side(o)) for o in others):
            return True
        if any(self._is_lid(row, floor) for floor in np.unique(placement.floor.body).tolist()):
            return True
        if self._take(row, placement, placement.lift()):
            cleared.difference_update((row, other) for other in others)
            cleared.update((row, floor) for floor in placement.floor.body.tolist())
            return True
        cleared.update((row, other) for other in others)
        return False

    def _slide(self, row: int, other: int) -> None:
        found = finish(self._world.collide(np.array([[row], [other]]), float(self._margins[row])))
        if not found.verdict[0]:
            return
        choices = [(row, other, -found.normal[:, 0])]
        if self._size(other) <= self._size(row) * 1.01:  # Of two tiles or two crates, either will do.
            choices.append((other, row, found.normal[:, 0]))
            choices.sort(key=lambda choice: -self._grid_gain(choice[0], choice[2] * np.nan_to_num(found.depth[0])))
        for mover, obstacle, hint in choices:
            if self.refused.get(owner_of(self._bodies[mover])) == Refusal.GRID:
                continue
            placement, side = self._placement(mover), self._side(mover)
            if obstacle in placement.moving or self._is_part_of(mover, obstacle):
                self.refused.setdefault(owner_of(side.body), Refusal.ONE_OBJECT)
            elif is_floor(side) and edges(side)[1] >= PIECE and not is_floor(self._side(obstacle)):
                self.refused.setdefault(owner_of(side.body), Refusal.FLOOR)
            elif self._is_movable(mover) and self._take(mover, placement, placement.slide(obstacle, hint)):
                self.refused.pop(owner_of(self._bodies[obstacle]), None)
                return

    def _take(self, row: int, placement: Placement, move: Floats | None, failure: str = Refusal.NO_ROOM) -> bool:
        name, bodies = owner_of(self._bodies[row]), [self._bodies[each] for each in placement.moving]
        reason: str | None = failure
        if move is not None:
            props = list(dict.fromkeys(map(owner_of, bodies)))
            step = Step(name, props, list(dict.fromkeys([*props, *(body.object for body in bodies)])), move)
            reason = Refusal.GRID if self._grid_gain(row, move) < 0 else self._veto(step)
        if reason:
            self.refused[name] = reason
            return False
        poses = self._world.poses[placement.moving]
        poses[:, :3, 3] += step.move
        self._world.move(placement.moving, poses)
        self.steps.append(step)
        self.refused.pop(name, None)
        return True

    def _placement(self, row: int, rides: Callable[[Placement, int], bool] | None = None) -> Placement:
        """A body's object with its children, and whatever `rides` on them: by default, what stands on them."""
        own = len(self._owned[owner_of(self._bodies[row])])
        moving, tolerance = self._family(row), float(self._margins[row])
        while True:
            placement = Placement(self._world, np.array(moving), own, tolerance)
            load = [body for body in placement.touched.tolist() if (rides or self._stands_on)(placement, body)]
            if not load:
                return placement
            moving = list(dict.fromkeys([*moving, *(each for body in load for each in self._family(body))]))

    def _family(self, row: int) -> list[int]:
        name = owner_of(self._bodies[row])
        return list(dict.fromkeys([*self._owned[name], *self._below.get(name, ())]))

    def _stands_on(self, carrier: Placement, row: int) -> bool:
        own = self._owned[owner_of(self._bodies[row])]
        small = self._size(own) <= _LARGEST_LOAD * max(carrier.width, carrier.height)
        if not small or self._world.high[row, 2] <= carrier.bottom + RESTING:
            return False
        load = Placement(self._world, np.array(own), len(own), carrier.tolerance)
        if load.bottom <= carrier.bottom + carrier.tolerance:
            return False
        ground = load.ground(np.unique(load.pairs_along(np.zeros((1, 3)), RESTING)[1][1]))
        lowest = min(ground.height.min(initial=np.inf), load.height)
        return bool(np.isin(ground.body[ground.height <= lowest + RESTING], carrier.moving).any())

    def _is_part_of(self, row: int, other: int) -> bool:
        """A gate is not slid off the hinges of its parent."""
        return self._is_lid(row, other) or (self._is_child(row, other) and not is_floor(self._side(other)))

    def _is_lid(self, row: int, other: int) -> bool:
        """A prop is no floor to a child of about its own size, however flat it is."""
        alike = 2 * self._size(row) > self._size(other)
        return self._is_child(row, other) and alike and bool(edges(self._side(other))[1] < PIECE)

    def _is_child(self, row: int, other: int) -> bool:
        return owner_of(self._bodies[other]) in self._bodies[row].parents

    def _is_movable(self, row: int) -> bool:
        name = owner_of(self._bodies[row])
        if self._bodies[row].instance and self._size(self._owned[name]) > _SCATTERED * self._size(row):
            self.refused[name] = Refusal.INSTANCE
            return False
        return True

    def _grid_gain(self, row: int, move: Floats) -> int:
        """For a kit's piece, how much a move adds to its `alignment` with its neighbours."""
        world, side = self._world, self._side(row)
        thickness, width, _ = edges(side)
        repeated = self._copies[asset_name(side.body.source or side.body.object)] > 1
        thin = thickness <= _THIN * width
        if width < PIECE or not (repeated or thin):
            return 0
        near = world.enabled & (
            (world.low <= world.high[row] + GRID / 2) & (world.high >= world.low[row] - GRID / 2)
        ).all(1)
        near[self._family(row)] = False
        rows = np.flatnonzero(near)
        rows = rows[box_overlap(world.instances(np.full(len(rows), row)), world.instances(rows)) > -GRID / 2]
        pieces = [self._side(each) for each in rows.tolist()]
        pieces = [piece for piece in pieces if thin or not is_floor(piece)]  # A tree in a tile's middle is a prop.
        return sum(alignment(side, piece, move) for piece in pieces) - sum(alignment(side, piece) for piece in pieces)

    def _size(self, rows: int | Sequence[int] | Ints) -> float:
        rows = np.atleast_1d(rows)
        return float((self._world.high[rows].max(axis=0) - self._world.low[rows].min(axis=0)).max())

    def _row(self, side: Side) -> int:
        return self._rows[side.body.label]

    def _side(self, row: int) -> Side:
        return Side(self._bodies[row], self._world.surfaces[row], self._world.poses[row])
