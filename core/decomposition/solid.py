"""The one-sided Hausdorff distance by branch and bound (Tang, Lee and Kim 2009), from convex pieces to a solid.

The solid is a mesh's `Interior`, so the mesh may be open. Triangles are (3, 3, m): component, corner, triangle.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, chunks, columns, mask_of
from ..base.messages import Message
from ..base.vectors import cross, dot, length, ratio, unit
from ..bvh.traverse import query
from ..convex.hull import Surface
from ..mesh.queries import SurfacePoints, box_test, closest_point, first_hits, ray_cast
from ..mesh.refinement import ESTIMATE_AFTER, MAX_CELLS, Cells, will_exceed
from ..mesh.subdivision import area_vectors, split_triangles
from ..mesh.topology import NEXT
from ..mesh.triangles import clip, edges_of, inward_normals, nearest_on_triangles, pick
from ..mesh.winding import Interior
from ..shapes import Mesh
from ..tasks import Work
from .cuts import snapped
from .pieces import planes_of

_TOO_DETAILED = Message("the mesh is too detailed to be followed so closely: allow a larger error")
_PROBES = 256
_CELLS_AT_ONCE = 4000
_LOW_POLY = 3000  # Triangles. On a closed mesh of no more, it pays to cut cells along the surface.
_FEW_CELLS = 400  # A step with fewer costs only its calls.
_SMALLEST_CELL = 1 / 64  # Of the limit. Such a cell's bound is taken as it is.


class Solid(Interior):
    """A mesh, with what is needed to measure how far pieces stick out of it."""

    def __init__(self, mesh: Mesh) -> None:
        super().__init__(mesh)
        self._cells_left, areas = MAX_CELLS, length(area_vectors(self.triangles))
        self._probes, self._probe_depths = self._open_spaces(np.argsort(-areas, kind="stable")[:_PROBES])

    def is_beyond(self, points: Floats, limit: float) -> Bools:
        """Whether each point is outside, by more than `limit`."""
        beyond = np.isinf(self._nearest(points, np.full(points.shape[1], limit)).distance)
        beyond[beyond] = ~self.contains(points[:, beyond])
        return beyond

    def filled_space(self, hull: Surface) -> float:
        """The radius of the largest ball found between opposite faces, as in a doorway, with its centre in the hull."""
        normals, levels = planes_of(hull)
        return float(self._probe_depths[(self._probes.T @ normals <= levels).all(axis=1)].max(initial=0))

    def protrusion(
        self, hulls: Sequence[Surface], limit: float, *, refine: bool = False
    ) -> Work[tuple[Floats, Floats]]:
        """Lower and upper bounds on how far each hull sticks out. Past `limit`, the upper is infinite.

        The hulls' faces are split into cells, until each cell is within the limit or a point is found beyond it.
        With `refine`, the greatest of the upper bounds is instead within `limit` and a fiftieth of the truth.
        """
        lower = np.array([self.filled_space(hull) for hull in hulls])
        upper = lower.copy()
        faces = [hull.vertices[hull.triangles].T for hull in hulls]
        stack: list[tuple[Floats, Ints]] = [
            (np.concatenate(faces, axis=2), np.repeat(np.arange(len(hulls)), [each.shape[2] for each in faces]))
        ]

        def aim() -> float:
            return 1.02 * float(lower.max()) + limit if refine else limit

        def split_sample(sample: Cells) -> Cells:
            """As a step of the search, with each cell for a hull of its own, to tell whose the pieces are."""
            if not len(sample := sample[lower[sample.row] <= aim()]):
                return sample
            found, unused = np.zeros((2, len(sample)))
            pieces, whose = self._step(sample.corners, np.arange(len(sample)), aim(), found, unused)
            np.maximum.at(lower, sample.row, found)
            return replace(sample[whose], corners=pieces)[lower[sample.row[whose]] <= aim()]

        estimate_at: float = self._cells_left - ESTIMATE_AFTER
        while stack:
            if self._cells_left < estimate_at:
                waiting = [Cells(owner, cells, np.ones(len(owner))) for cells, owner in stack if len(owner)]
                if waiting and (yield from will_exceed(waiting, split_sample, self._cells_left)):
                    raise ValueError(_TOO_DETAILED)
                estimate_at = -np.inf
            (cells, owner), target = stack.pop(), aim()
            cells, owner = columns(np.flatnonzero(lower[owner] <= target), cells, owner)
            if len(owner) > _CELLS_AT_ONCE:
                stack += [(cells[..., part], owner[part]) for part in chunks(len(owner), _CELLS_AT_ONCE)]
            elif len(owner):
                self._spend(len(owner))
                stack.append(self._step(cells, owner, target, lower, upper))
                yield
        return lower, np.where((lower > limit) & (not refine), np.inf, np.maximum(lower, upper))

    def _step(self, cells: Floats, owner: Ints, target: float, lower: Floats, upper: Floats) -> tuple[Floats, Ints]:
        """Raise the bounds of the cells' hulls, and return the parts of those cells that are not yet settled."""
        centres = cells.mean(axis=1)
        radii = length(cells - centres[:, None]).max(axis=0)
        reach = np.maximum(radii, 2 * target)
        found = self._nearest(centres, reach)
        gaps, nearest = np.minimum(found.distance, reach), self._triangles.take(found.triangle, axis=2)
        # The distance to one triangle is convex, so over a cell it is greatest at a corner.
        corners = cells.reshape(3, -1)
        spread = length(nearest_on_triangles(np.tile(nearest, 3), corners) - corners).reshape(3, -1)
        bound = spread.max(axis=0)

        asked = np.flatnonzero((bound > target) & (gaps > target * _SMALLEST_CELL))
        inside = self.contains(centres[:, asked])
        np.maximum.at(lower, owner[asked[~inside]], gaps[asked[~inside]])
        # The way out from a centre that is inside crosses the surface, no nearer than the gap.
        deep = asked[inside & (radii - gaps <= target)[asked]]
        if self._rim.size:  # It may also lead through an opening, toward which the winding number falls smoothly.
            near_corners = 0.95 * cells[..., deep] + 0.05 * centres[:, None, deep]
            deep = deep[self.contains(near_corners.reshape(3, -1)).reshape(3, -1).all(axis=0)]
        bound[deep] = np.maximum(radii - gaps, 0)[deep]

        cutters = np.full(len(owner), -1)
        if self._closed and self._triangles.shape[2] <= _LOW_POLY:
            within = mask_of(asked[inside], len(owner)) | (gaps <= target * _SMALLEST_CELL)
            large = np.flatnonzero(within & (bound > target) & (radii > 2 * target))
            # Less a narrow border, a cell that the surface does not cross is all on the side of its centre.
            inner = cells[..., large] + (centres[:, None] - cells)[..., large] * (target / 4 / radii[large])
            cutters[large] = self._crossing(inner, target * _SMALLEST_CELL)
            bound[large[cutters[large] < 0]] = target * (1 / 4 + 2 * _SMALLEST_CELL)

        settled = (bound <= target) | (radii <= target * _SMALLEST_CELL) & np.isfinite(found.distance)
        np.maximum.at(upper, owner[settled], bound[settled])
        heights = _over_edges(cells, nearest, target) * ((gaps <= target) & (radii > 2 * target))
        crossed = np.flatnonzero(cutters >= 0)
        cutter = self._triangles[..., cutters[crossed]]
        heights[:, crossed] = snapped(
            dot(cells[..., crossed] - cutter[:, :1], unit(area_vectors(cutter))), target / 1000
        )
        cells, owner, heights = columns(np.flatnonzero(~settled), cells, owner, heights)
        cells, source = _divided(cells, heights)
        owner = owner[source]
        if len(owner) < _FEW_CELLS:
            cells, owner = _halved(cells), np.tile(owner, 2)
        return cells, owner

    def _crossing(self, cells: Floats, snap: float) -> Ints:
        """For each cell, the triangle that meets it along the longest line, or -1. Those in its plane do not count."""
        count, tree = cells.shape[2], self._instances.store.tree
        found, longest = np.full(count, -1), np.full(count, -np.inf)
        low, high, normals = cells.min(axis=1), cells.max(axis=1), unit(area_vectors(cells))
        meets = box_test(self._instances, np.zeros(count, np.intp), (low + high) / 2, (high - low) / 2 + snap)
        for cell, triangle in query(tree, self._instances.root.repeat(count), meets):
            corners = self._triangles.take(triangle, axis=2)
            heights = snapped(dot(corners - cells[:, :1, cell], normals[:, cell]), snap)
            meeting = np.flatnonzero((heights.min(axis=0) <= 0) & (heights.max(axis=0) >= 0) & heights.any(axis=0))
            cell, triangle, corners, heights = columns(meeting, cell, triangle, corners, heights)
            # The line along which it meets the cell's plane, and the stretch of that within the cell.
            points = corners + edges_of(corners) * ratio(heights, heights - heights[NEXT])
            on_plane = (heights == 0) | (heights * heights[NEXT] < 0)
            places = dot(points, cross(normals[:, cell], area_vectors(corners)))
            start, end = (pick(points, np.where(on_plane, way, np.inf).argmin(axis=0)) for way in (places, -places))
            own = cells.take(cell, axis=2)
            inward = inward_normals(own)
            first, last = clip(dot(start[:, None] - own, inward), dot(end[:, None] - own, inward))
            lengths = np.where(first <= last, (last - first) * length(end - start), -np.inf)
            best = argmax_by_group(cell, lengths, count)
            best = best[lengths[best] > longest[cell[best]]]
            found[cell[best]], longest[cell[best]] = triangle[best], lengths[best]
        return found

    def _spend(self, cells: int) -> None:
        self._cells_left -= cells
        if self._cells_left < 0:
            raise ValueError(_TOO_DETAILED)

    def _nearest(self, points: Floats, reach: Floats) -> SurfacePoints:
        return closest_point(self._instances, np.zeros(len(reach), np.intp), points, reach)

    def _open_spaces(self, faces: Ints) -> tuple[Floats, Floats]:
        """Points midway between these faces and those opposite, and how far outside they are.

        A piece that fills a room has its own faces on the walls, and is given away only by such a point within it.
        """
        corners = self.triangles[..., faces]
        normals = unit(area_vectors(corners))
        corners, normals = columns(np.flatnonzero(normals.any(axis=0)), corners, normals)
        size, count = float(np.abs(self.triangles).max()), normals.shape[1]
        starts = corners.mean(axis=1) + 1e-6 * size * normals
        rays = ray_cast(self._instances, np.zeros(count, np.intp), starts, normals, np.full(count, np.inf))
        hits = first_hits(rays, count)
        points = starts[:, hits.ray] + normals[:, hits.ray] * hits.distance * 0.4
        points = points[:, ~self.contains(points)]
        return points, self._nearest(points, np.full(points.shape[1], np.inf)).distance


def _over_edges(cells: Floats, triangles: Floats, target: float) -> Floats:
    """The heights of each cell's corners over the edge of its triangle that it overhangs, if that is worth a cut.

    Such cuts settle a flat face in a few steps, where halving would follow each edge down to the target.
    """
    heights = dot(cells[:, :, None] - triangles[:, None], inward_normals(triangles)[:, None])
    heights = pick(heights, heights.min(axis=0).argmin(axis=0))
    wide = length(edges_of(triangles)).max(axis=0) > 4 * target
    return np.where(wide & (heights.min(axis=0) < -target / 2) & (heights.max(axis=0) > target / 2), heights, 0.0)


def _divided(cells: Floats, heights: Floats) -> tuple[Floats, Ints]:
    """Cut cells where the heights of their corners pass zero, and halve the rest. Also returns each part's source."""
    along = (heights.min(axis=0) < 0) & (heights.max(axis=0) > 0)
    cut, rest = np.flatnonzero(along), np.flatnonzero(~along)
    parts, source, _ = split_triangles(cells[..., cut], heights[:, cut])
    return np.concatenate([parts, _halved(cells[..., rest])], axis=2), np.concatenate([cut[source], rest, rest])


def _halved(cells: Floats) -> Floats:
    """The first halves, then the second ones, of triangles cut across their longest edges."""
    longest = length(edges_of(cells)).argmax(axis=0)
    a, b, c = (pick(cells, (longest + k) % 3) for k in range(3))
    middle = (a + b) / 2
    return np.concatenate([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)], axis=2)
