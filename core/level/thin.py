"""Floors and walls so thin that a fast ball is in front of them on one tick and behind them on the next."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import (
    Bools,
    Floats,
    Ints,
    Table,
    argmax_by_group,
    chunks,
    groups,
    hash_rows,
    max_by_group,
    unique_inverse,
)
from ..base.messages import Message
from ..base.vectors import cross, dot, length, perpendicular
from ..mesh.queries import first_hits, ray_cast
from ..mesh.refinement import CELLS_AT_ONCE, SurfaceCells, refine
from ..mesh.subdivision import areas_of, longest_edges
from ..tasks import Progress, Task, part
from ..world import World
from .bodies import Unchecked
from .findings import Finding, Kind, Marks, Outcome, as_point
from .options import Options
from .thickness import Obstacles, obstacles_along
from .world import LevelWorld, Subset

TICK_RATE = 60.0  # Where none is given.
_STAGE = "Measuring walls"
_TOO_LARGE = Message("it is too large to measure all over")
_WALL = 1.8  # A floor or a wall runs at least this far in two directions, as one piece or several.
_WIDTH = 0.4  # What is narrower is a ledge, a bar or an edge.
_PARALLEL = np.cos(np.radians(12))  # Two faces that meet at more are an edge.
_CURVED = np.cos(np.radians(30))  # How far a wall may turn from the plane of one of its pieces.
_FINE, _COARSE = 0.5, 4.0  # The longest edges of the cells whose centres are measured.
_TINT = 1 / 24  # Of its body's size: a cell that is known to be thin need be no smaller.
_CLUSTER = 0.2  # Of a mesh's many small triangles, one is measured in each cube of this size.
_AROUND = 6  # How many lines around a cell must find it thin too.
# Whether a small piece is part of a wall is asked from so many of its cells, in so many directions and steps.
_TRIES, _SPOKES, _STEPS = 3, 16, 9


def travel(options: Options) -> float:
    """How far the projectile goes in one tick."""
    assert options.projectile is not None
    return options.projectile[0] / (options.tick_rate or TICK_RATE)


def influence(options: Options) -> float:
    """How far from a body something can change whether that is thin."""
    return 2 * travel(options) + 2 * _WALL


@dataclass(frozen=True)
class _Cells(Table):
    body: Ints
    shell: Ints
    corners: Floats
    normal: Floats
    inner: Bools  # It is known to be thin all around its centre too.

    @property
    def centre(self) -> Floats:
        centres: Floats = self.corners.mean(axis=1)
        return centres

    def tangents(self, count: int) -> Floats:
        """Unit vectors in each cell's plane that go evenly round, (3, count, m)."""
        first, angles = perpendicular(self.normal), (0.1 + np.arange(count)[:, None] * 2 * np.pi / count)
        ways: Floats = first[:, None] * np.cos(angles) + cross(self.normal, first)[:, None] * np.sin(angles)
        return ways


def check_thin(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    """One finding for each body that is such a floor or wall, at its thinnest."""
    assert scene.options.projectile is not None
    diameter, world = scene.options.projectile[1], scene.world
    search = _Search(world, travel(scene.options) - diameter - scene.options.tolerance, diameter)
    bodies = np.flatnonzero(scene.asked(subset) & (length((world.high - world.low).T) > _WIDTH))
    if search.needed <= 0 or not len(bodies):
        return Outcome()
    yield from part(world.prepare(bodies), 0, 0.1)
    found, gave_up = yield from part(search.thin_cells(bodies), 0.1, 0.9)
    names = dict.fromkeys(scene.level.bodies[body].object for body in bodies[gave_up])
    outcome = Outcome(unchecked=[Unchecked(name, _TOO_LARGE) for name in names])
    if not found:
        return outcome
    cells, across = _Cells.joined([each for each, _ in found]), Obstacles.joined([each for _, each in found])
    patches = hash_rows(cells.body, cells.shell, *np.round(1.5 * cells.normal + 0.1))
    inner = np.flatnonzero(cells.inner)
    if len(inner):
        inner = inner[(yield from search.on_walls(cells[inner], across[inner], patches[inner]))]
    tinted = cells[np.isin(patches, patches[inner])]
    cells, across, tints = cells[inner], across[inner], dict(groups(tinted.body))
    for body, rows in groups(cells.body):
        own, thickness = cells[rows], across.thickness[rows]
        thinnest = np.flatnonzero(thickness <= thickness.min() + scene.options.tolerance)
        centres = own.centre[:, thinnest]
        middle = np.average(centres, axis=1, weights=areas_of(own.corners)[thinnest])
        least = round(float(thickness.min()), 6)
        outcome.findings.append(
            Finding(
                kind=Kind.THIN,
                a=scene.side(body),
                b=None,
                frame=scene.level.frame,
                point=as_point(centres[:, length(centres - middle[:, None]).argmin()]),
                distance=least,
                safe_speed=(least + diameter) * (scene.options.tick_rate or TICK_RATE),
                marks=Marks(tint=tinted.corners[..., tints[body]].T),
            )
        )
    return outcome


class _Search:
    def __init__(self, world: World, needed: float, diameter: float) -> None:
        self._world, self.needed, self._diameter = world, needed, diameter

    def thin_cells(self, bodies: Ints) -> Task[tuple[list[tuple[_Cells, Obstacles]], Bools]]:
        """The cells that are thin, and which bodies were given up. Only what is not thick by itself is cut finely."""
        world, found = self._world, []
        sizes = length((world.high - world.low).T)

        def split(given: SurfaceCells, record: bool) -> SurfaceCells:
            shells, size = world.store.shell[given.triangle], longest_edges(given.corners)
            cells = _Cells(bodies[given.row], shells, given.corners, given.normal, np.zeros(len(given), dtype=bool))
            # Small neighbours that face one way share a measurement.
            key = *np.floor(cells.centre / _CLUSTER), *np.round(2 * cells.normal), cells.shell, cells.body
            once, again = unique_inverse(hash_rows(*key, np.where(size < 1.5 * _CLUSTER, -1, np.arange(len(size)))))
            suspect = ~self._is_thick_alone(cells[once])[again]
            # A thin place in a thick body has a face of its own on at least one side, so one may look coarsely.
            finest = np.maximum(np.where(suspect, _FINE, _COARSE), _TINT * sizes[cells.body])
            if len(asked := np.flatnonzero(suspect & (size <= finest))):
                places, back = unique_inverse(again[asked])
                across, thin, inner = self._measured(cells[asked[places]])
                across, thin, inner = across[back], thin[back], inner[back]
                finest[asked[~inner]] = _FINE
                if record and (thin := thin & (size <= finest)[asked]).any():
                    found.append((replace(cells[asked[thin]], inner=inner[thin]), across[thin]))
            return given[size > finest].bisected(finest[size > finest])

        return found, (yield from refine(world.instances(bodies), split, _STAGE))

    def _is_thick_alone(self, cells: _Cells) -> Bools:
        """Whether the first of its own faces behind each cell is the far side, and far enough."""
        count, centres = len(cells), cells.centre
        meshes, skip = self._world.instances(cells.body), 1e-9 * (1 + np.abs(centres).max(axis=0))
        starts, ways = centres - skip * cells.normal, -cells.normal
        # Short rays first: a long one through a stack of thin layers would meet them all.
        near = ray_cast(meshes, np.arange(count), starts, ways, np.full(count, self.needed))
        rows = np.setdiff1d(np.arange(count), near.ray[near.distance < self.needed])
        hits = ray_cast(meshes, rows, starts[:, rows], ways[:, rows], np.full(len(rows), np.inf))
        hits, thick = first_hits(hits, len(rows)), np.zeros(count, dtype=bool)
        thick[rows[hits.ray]] = hits.from_behind
        return thick

    def _obstacles(self, points: Floats, normals: Floats, margin: float = 0.0) -> Obstacles:
        return obstacles_along(self._world, points, normals, self.needed + margin, self._diameter)

    def _measured(self, cells: _Cells) -> tuple[Obstacles, Bools, Bools]:
        """The obstacle at each cell, and whether a slab with two parallel sides is thin there, and all around."""
        centres, normals = cells.centre, cells.normal
        across = self._obstacles(centres, normals)
        thin = (across.thickness < self.needed) & (across.alignment >= _PARALLEL)
        radius, inner = max(_WIDTH, self._diameter) / 2, thin.copy()
        for way in cells.tangents(_AROUND).swapaxes(0, 1):
            if len(rows := np.flatnonzero(inner)):
                beside = self._obstacles(centres[:, rows] + radius * way[:, rows], normals[:, rows], radius)
                inner[rows] = (beside.thickness < self.needed) & (beside.offset <= radius)
        return across, thin, inner

    def on_walls(self, cells: _Cells, across: Obstacles, patches: Ints) -> Task[Bools]:
        """Which thin cells belong to a floor or a wall: a large piece, or a small one that others carry on."""
        patch = unique_inverse(patches)[1]
        count, areas, centres = int(patch.max()) + 1, areas_of(cells.corners), cells.centre
        lead = argmax_by_group(patch, areas, count)
        # The thin cells stop short of a piece's border by up to half the least width.
        wall = np.bincount(patch, areas) >= (_WALL - _WIDTH) ** 2
        for axis in cells[lead].tangents(_SPOKES).swapaxes(0, 1)[: _SPOKES // 2]:
            along = dot(cells.corners, axis[:, None, patch])
            wall &= max_by_group(patch, along.max(0), count) + max_by_group(patch, -along.min(0), count) >= _WALL

        # What lies on something else is a prop, and whatever is under it is measured for itself.
        alone = np.flatnonzero(~wall[patch] & (across.faces <= 2) & (across.bodies == 1))
        middles = np.array([np.bincount(patch, areas * each) for each in centres]) / np.bincount(patch, areas)
        score = -length(centres - middles[:, patch])[alone]
        for _ in range(_TRIES):
            tried = alone[argmax_by_group(patch[alone], score, count)]
            for some in chunks(len(tried), CELLS_AT_ONCE // (_SPOKES * _STEPS)):
                wall[patch[tried[some]]] = self._is_carried_on(cells[tried[some]])
                yield Progress(_STAGE, 0.9)
            # Next from as far away as can be.
            last = np.zeros((3, count))
            last[:, patch[tried]] = centres[:, tried]
            alone = np.setdiff1d(alone[~wall[patch[alone]]], tried)
            score = length(centres - last[:, patch])[alone]
        on_wall: Bools = wall[patch]
        return on_wall

    def _is_carried_on(self, cells: _Cells) -> Bools:
        """Whether what lies in each cell's plane, as far as it runs without a break, is as large as a wall."""
        step = _WALL / _STEPS
        ways, centres = cells.tangents(_SPOKES).reshape(3, -1), np.tile(cells.centre, _SPOKES)
        normals, radii = np.tile(cells.normal, _SPOKES), np.full(_SPOKES * len(cells), step / 2)
        going = np.arange(len(radii))
        for steps in step * np.arange(1, _STEPS + 1).reshape(3, -1):  # Most spokes end early.
            if not len(going):
                break
            points = (centres[:, going, None] + ways[:, going, None] * steps).reshape(3, -1)
            there = self._obstacles(points, normals[:, going].repeat(len(steps), axis=1), _WIDTH)
            # The ground that a prop stands on crosses its plane, but does not lie in it.
            offsets = np.where(np.isfinite(there.thickness) & (there.alignment >= _CURVED), there.offset, np.inf)
            met = (offsets.reshape(len(going), -1) <= 0.05 + 0.15 * steps).cumprod(axis=1)  # A wall may curve.
            radii[going] += step * met.sum(axis=1)
            going = going[met[:, -1] > 0]
        spokes = radii.reshape(_SPOKES, -1)
        narrowest = spokes.reshape(2, _SPOKES // 2, -1).sum(axis=0).min(axis=0)
        carried: Bools = (np.pi * (spokes**2).mean(axis=0) >= _WALL**2) & (narrowest >= _WALL - _WIDTH)
        return carried
