"""Approximate convex decomposition (Lien and Amato 2007): cut what sticks out too far, then merge what still fits."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base import validation
from ..base.arrays import Bools, Floats, Ints
from ..base.messages import Message
from ..base.vectors import cross, dot, length
from ..convex.hull import Surface
from ..convex.surface import SPREAD
from ..mesh.subdivision import area_vectors
from ..shapes import Box, Mesh
from ..tasks import Task, Work, finish, paced
from .cuts import cut, frame_of, indexed, islands
from .pieces import Primitive, enclosing_hulls, primitives_around, thickened
from .solid import Solid

DEFAULT_ERROR, DEFAULT_PIECES, DEFAULT_VERTICES = 0.05, 64, 32
MOST_PIECES, MOST_TRIANGLES = 1024, 1_000_000
FINEST = 1e-5  # The least error, as a fraction of the mesh's size.
MAX_PARTS = 256  # A mesh with more loose parts is cut up as one.
SPARE_PIECES = 128  # Cutting may leave so many more than are wanted, for merging to take back.
NEIGHBOURS = 20  # A piece may merge with so many of the nearest.
RELAXATION = 1.3  # While there are too many pieces, the error grows by this factor.
PRECISION = 0.1  # Of the error that is allowed: how closely the error that is left is measured.
STAGE = "Fitting convex pieces"

# Directions all round, a little askew so that the corners of a box do not tie.
_DIRECTIONS = SPREAD.vertices + np.cross([0.017, 0.021, 0.013], SPREAD.vertices)
_SCATTERED = np.argsort(np.arange(len(_DIRECTIONS)) * 0.618 % 1)


class Decomposition(NamedTuple):
    pieces: list[Floats]  # The corners of each convex piece, (k, 3).
    error: float  # No piece sticks out farther. It is above `max_error` only if `max_pieces` ran out.


@dataclass(frozen=True, eq=False)
class Piece:
    triangles: Floats  # The part of the surface that it covers.
    points: Floats  # Those of the surface's points that may be corners.
    hull: Surface
    lower: float  # Bounds on how far it sticks out.
    upper: float
    primitive: Primitive | None = None  # What the hull stands for.


def decompose(
    vertices: ArrayLike,
    triangles: ArrayLike,
    max_error: float,
    max_pieces: int = DEFAULT_PIECES,
    max_vertices: int = DEFAULT_VERTICES,
) -> Decomposition:
    """Convex pieces that cover the whole surface, and stick out of the mesh by no more than `max_error`.

    The mesh may be open, unwelded or in many parts. Each piece has volume, and at most `max_vertices` corners.
    """
    return finish(decompose_task(vertices, triangles, max_error, max_pieces, max_vertices))


def decompose_task(
    vertices: ArrayLike,
    triangles: ArrayLike,
    max_error: float,
    max_pieces: int = DEFAULT_PIECES,
    max_vertices: int = DEFAULT_VERTICES,
) -> Task[Decomposition]:
    """`decompose` as a generator that yields (stage, fraction) and returns the result. Close it to cancel."""
    pieces, error = yield from fit_pieces(Mesh(vertices, triangles), max_error, max_pieces, max_vertices)
    return Decomposition([piece.hull.vertices for piece in pieces], error)


def fit_pieces(
    mesh: Mesh,
    max_error: float,
    max_pieces: int = DEFAULT_PIECES,
    max_vertices: int = DEFAULT_VERTICES,
    *,
    boxes: bool = False,
    rounded: bool = False,
) -> Task[tuple[list[Piece], float]]:
    """The pieces and their error. Wherever one fits, a piece is a box, or with `rounded` also a sphere or capsule."""
    for name, value, least in ("max_pieces", max_pieces, 1), ("max_vertices", max_vertices, 4):
        if not isinstance(value, int | np.integer) or value < least:
            raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}")
    if max_pieces > MOST_PIECES:
        raise ValueError(f"max_pieces must be at most {MOST_PIECES}, not {max_pieces}")
    if (count := len(mesh.triangles)) > MOST_TRIANGLES:
        raise ValueError(
            Message(
                "the mesh has {count:,} triangles, and the limit is {limit:,}: decimate a copy",
                count=count,
                limit=MOST_TRIANGLES,
            )
        )
    search = _Search(mesh, validation.size("max_error", max_error), max_vertices, rounded)
    pieces = yield from paced(search.start(), STAGE, 0.0, 0.1)
    pieces = yield from paced(search.split(pieces, max_pieces + SPARE_PIECES), STAGE, 0.1, 0.5)
    pieces = yield from paced(search.reduce(pieces, max_pieces), STAGE, 0.5, 0.85)
    if boxes:
        pieces = yield from paced(search.simplified(pieces), STAGE, 0.85, 0.9)
    return pieces, (yield from paced(search.error(pieces), STAGE, 0.9, 1.0))


class _Search:
    def __init__(self, mesh: Mesh, limit: float, max_vertices: int, rounded: bool) -> None:
        size = float(np.ptp(mesh.vertices[np.unique(mesh.triangles)], axis=0).max())
        if size < 1 / validation.LARGEST:
            raise ValueError(Message("the mesh has no size: its triangles all lie at one point"))
        if limit < FINEST * size:
            raise ValueError(
                Message(
                    "the error must be at least {least:.2g} for a mesh of this size, not {error:g}",
                    least=FINEST * size,
                    error=limit,
                )
            )
        self.solid, self.limit, self.max_vertices, self.rounded = Solid(mesh), limit, max_vertices, rounded
        if not area_vectors(self.solid.triangles).any():
            raise ValueError(Message("the mesh has no surface: its triangles are all lines"))
        self.snap = min(1e-4 * size, limit / 20)
        self.thickness = min(limit / 4, size / 100)
        self.sag = min(limit / 10, size / 100)
        self.directions = _DIRECTIONS @ frame_of(self.solid.triangles)

    def start(self) -> Work[list[Piece]]:
        """One piece if that fits, and otherwise one for each loose part."""
        pieces = yield from self._around([self.solid.triangles])
        if pieces[0].upper > self.limit and len(parts := islands(self.solid.triangles, self.snap, MAX_PARTS)) > 1:
            return (yield from self._around(parts))
        return pieces

    def split(self, pieces: list[Piece], most: int) -> Work[list[Piece]]:
        """Cut those that stick out too far, the worst first, until none does or there are `most`."""
        while len(pieces) < most and (wrong := [piece for piece in pieces if piece.upper > self.limit]):
            wrong.sort(key=lambda piece: -piece.lower)
            if len(pieces) + 4 * len(wrong) > most:
                wrong = wrong[: 1 + len(wrong) // 3]
            parts: list[Floats] = []
            for piece in wrong:
                parts += cut(piece.triangles, self.snap, self.limit)
                yield
            if len(parts) == len(wrong):
                break
            pieces = [piece for piece in pieces if piece not in wrong] + (yield from self._around(parts))
        return pieces

    def reduce(self, pieces: list[Piece], most: int) -> Work[list[Piece]]:
        """Merge what fits. Then use up what is left of `most`, or get down to it with the least error."""
        pieces = yield from self._merge(pieces, self.limit, 1)
        pieces = yield from self.split(pieces, most)
        limit = self.limit
        while len(pieces) > most:
            pieces = yield from self._merge(pieces, limit, most)
            limit = max(RELAXATION * limit, *(piece.lower for piece in pieces))
        return pieces

    def simplified(self, pieces: list[Piece]) -> Work[list[Piece]]:
        """Put a primitive in the place of each piece where one fits."""
        offers = []
        for row, piece in enumerate(pieces):
            if not piece.primitive:
                offers += [(row, each) for each in primitives_around(piece.points, rounded=self.rounded)]
                yield
        return (yield from self._replaced(pieces, offers, self.limit))

    def error(self, pieces: list[Piece]) -> Work[float]:
        lower, upper = max(piece.lower for piece in pieces), max(piece.upper for piece in pieces)
        if upper - lower > PRECISION * self.limit:
            hulls = [piece.hull for piece in pieces if piece.upper > lower]
            _, bounds = yield from self.solid.protrusion(hulls, PRECISION * max(self.limit, lower / 4), refine=True)
            upper = min(upper, max(lower, float(bounds.max())))
        return upper

    def _around(self, surfaces: list[Floats]) -> Work[list[Piece]]:
        clouds = []
        for surface in surfaces:
            clouds.append(thickened(indexed(surface)[0].T, -area_vectors(surface).sum(axis=1), self.thickness))
            yield
        return (yield from self._measured(surfaces, clouds, self.limit))

    def _measured(self, surfaces: list[Floats], clouds: list[Floats], limit: float) -> Work[list[Piece]]:
        hulls, clouds = yield from enclosing_hulls(clouds, self.max_vertices)
        lower, upper = yield from self.solid.protrusion(hulls, limit)
        pieces = [Piece(*row) for row in zip(surfaces, clouds, hulls, lower.tolist(), upper.tolist(), strict=True)]
        # A ball may be too round for a hull with so few vertices, and still be one sphere.
        offers = [
            (row, primitive)
            for row, piece in enumerate(pieces)
            if self.rounded and piece.upper > limit and len(piece.points) > self.max_vertices
            for primitive in primitives_around(piece.points, rounded=True)
            if not isinstance(primitive.shape, Box)
        ]
        return (yield from self._replaced(pieces, offers, limit))

    def _replaced(self, pieces: list[Piece], offers: list[tuple[int, Primitive]], limit: float) -> Work[list[Piece]]:
        """Give each piece the first primitive that is offered for its row and fits."""
        pieces = list(pieces)
        if offers:
            hulls = [primitive.surface(self.sag) for _, primitive in offers]
            lower, upper = yield from self.solid.protrusion(hulls, limit)
            for k in np.flatnonzero(upper <= limit)[::-1].tolist():
                row, primitive = offers[k]
                bounds = float(lower[k]), float(upper[k])
                pieces[row] = replace(pieces[row], hull=hulls[k], lower=bounds[0], upper=bounds[1], primitive=primitive)
        return pieces

    def _merge(self, pieces: list[Piece], limit: float, fewest: int) -> Work[list[Piece]]:
        """Merge neighbours, many pairs in each round and those that add the least volume first, down to `fewest`."""
        pieces, count = list(pieces), len(pieces)
        alive = np.ones(count, dtype=bool)
        fitting = np.array([piece.lower <= limit for piece in pieces])
        possible = fitting & fitting[:, None] & ~np.eye(count, dtype=bool)
        screened = np.zeros_like(possible)
        extremes = np.stack([self._extremes(piece) for piece in pieces], axis=1)
        while (spare := int(alive.sum()) - fewest) > 0:
            near = _neighbours(extremes, alive)
            a, b = np.nonzero(np.triu(near & possible & ~screened))
            screened[a, b] = screened[b, a] = True
            # Midway between the two pieces' extremes is in their hull, and is often plainly outside the mesh.
            for sample in _SCATTERED[:1], _SCATTERED[1:5], _SCATTERED[5:16]:
                if len(a):
                    middles = (extremes[..., sample][:, a] + extremes[..., sample][:, b]).reshape(3, -1) / 2
                    out = self.solid.is_beyond(middles, limit).reshape(len(a), -1).any(axis=1)
                    possible[a[out], b[out]] = possible[b[out], a[out]] = False
                    a, b = a[~out], b[~out]
                    yield
            pairs = self._cheapest(extremes, *np.nonzero(np.triu(near & possible)))[:spare]
            if not pairs:
                break
            surfaces = [np.concatenate([pieces[i].triangles, pieces[j].triangles], axis=2) for i, j in pairs]
            clouds = [np.vstack([pieces[i].points, pieces[j].points]) for i, j in pairs]
            for (i, j), piece in zip(pairs, (yield from self._measured(surfaces, clouds, limit)), strict=True):
                possible[i, j] = possible[j, i] = False
                if piece.upper <= limit:
                    pieces[i], alive[j], extremes[:, i] = piece, False, self._extremes(piece)
                    # What could not merge with a part cannot merge with the whole.
                    possible[i] = possible[:, i] = possible[i] & possible[j]
                    possible[j] = possible[:, j] = screened[i] = screened[:, i] = False
        return [pieces[row] for row in np.flatnonzero(alive).tolist()]

    def _extremes(self, piece: Piece) -> Floats:
        vertices = piece.hull.vertices
        extremes: Floats = vertices[(vertices @ self.directions.T).argmax(axis=0)].T
        return extremes

    def _cheapest(self, extremes: Floats, a: Ints, b: Ints) -> list[tuple[int, int]]:
        """Of these pairs of pieces, some that share no piece, in the order of the volume that merging adds."""
        heights, volumes = np.einsum("ind,di->nd", extremes, self.directions), _volumes(extremes)
        added = _volumes(np.where(heights[a] > heights[b], extremes[:, a], extremes[:, b])) - volumes[a] - volumes[b]
        taken: set[int] = set()
        pairs = []
        for i, j in np.column_stack([a, b])[np.argsort(added, kind="stable")].tolist():
            if taken.isdisjoint((i, j)):
                taken |= {i, j}
                pairs.append((i, j))
        return pairs


def _volumes(extremes: Floats) -> Floats:
    """Nearly the volumes of the hulls whose farthest points in all directions are these, (3, n, directions)."""
    a, b, c = ((extremes - extremes[..., :1]).take(corner, axis=2) for corner in SPREAD.triangles.T)
    volumes: Floats = np.abs(dot(a, cross(b, c)).sum(axis=1)) / 6
    return volumes


def _neighbours(extremes: Floats, alive: Bools) -> Bools:
    """For each two pieces, whether one's box is among the nearest to the other's."""
    low, high = extremes.min(axis=2), extremes.max(axis=2)
    apart = low[:, :, None] - high[:, None]
    gaps = length(np.maximum(np.maximum(apart, apart.swapaxes(1, 2)), 0))
    gaps[:, ~alive] = np.inf
    near = np.zeros(gaps.shape, dtype=bool)
    np.put_along_axis(near, np.argsort(gaps, axis=1, kind="stable")[:, : NEIGHBOURS + 1], True, axis=1)
    return (near | near.T) & alive & alive[:, None]
