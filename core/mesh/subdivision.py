"""Cutting triangles, (3, 3, m): longest-edge bisection (Rivara), and splitting where a linear value is zero."""

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.vectors import cross, length
from .triangles import edges_of, pick

_FEW, _MOST_CUTS = 400, 6
_PREFERENCE = np.array([[1], [1 - 1e-3], [1 - 2e-3]])


def area_vectors(corners: Floats) -> Floats:
    """Each triangle's normal, as long as its area."""
    return cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def areas_of(corners: Floats) -> Floats:
    return length(area_vectors(corners))


def _rolled(values: Floats, first: Ints) -> Floats:
    """Values at the corners, (..., 3, m), in the same turn but starting from corner `first`."""
    order = (first + np.arange(3)[:, None]) % 3
    return np.take_along_axis(values, np.broadcast_to(order, values.shape), axis=-2)


def longest_edges(corners: Floats) -> Floats:
    lengths: Floats = length(edges_of(corners)).max(axis=0)
    return lengths


def bisected(corners: Floats, floor: Floats | float = 0.0) -> tuple[Ints, Floats]:
    """Halve each triangle, and again those halves that are longer than its `floor`. Returns whose each piece is.

    Few triangles are cut more often than many, since a search pays much for each round and little for each triangle.
    """
    whose, floor = np.arange(corners.shape[-1]), np.broadcast_to(floor, corners.shape[-1])
    for cuts in range(_MOST_CUTS):
        if cuts > 1 and len(whose) > _FEW:
            break
        lengths = length(edges_of(corners))
        cut = (lengths.max(axis=0) > floor[whose]) | (cuts == 0)
        # Rounding must not choose between equal edges, or a mesh would be cut differently once it is moved.
        first = _rolled(corners[..., cut], (lengths[:, cut] * _PREFERENCE).argmax(axis=0))
        second = first.copy()
        first[:, 1] = second[:, 0] = first[:, :2].mean(axis=1)
        whose, corners = np.r_[whose[~cut], whose[cut], whose[cut]], np.dstack([corners[..., ~cut], first, second])
    return whose, corners


def split_triangles(triangles: Floats, heights: Floats) -> tuple[Floats, Ints, Floats]:
    """Cut triangles where `heights`, (3, m), are zero. Returns the parts, their sources, and their sides as signs."""
    signs = np.sign(heights)
    crossed = (signs.min(axis=0) < 0) & (signs.max(axis=0) > 0)
    whole, cut = np.flatnonzero(~crossed), np.flatnonzero(crossed)
    own, levels = triangles[..., cut], heights[:, cut]
    # The corner that is alone on its side comes first.
    lone = (signs[:, cut] == np.where(signs[:, cut].sum(axis=0) > 0, -1, 1)).argmax(axis=0)
    (a, ha), (b, hb), (c, hc) = ((pick(own, (lone + k) % 3), pick(levels, (lone + k) % 3)) for k in range(3))
    # Written so that both triangles at an edge get the very same point.
    ab, ac = (np.where(h == 0, end, (a * h - end * ha) / (h - ha)) for end, h in ((b, hb), (c, hc)))
    made = [np.stack(corners, axis=1) for corners in ((a, ab, ac), (ab, b, c), (ab, c, ac))]
    sides = np.concatenate([np.sign(signs[:, whole].sum(axis=0)), np.sign(ha), -np.sign(ha), -np.sign(ha)])
    kept = np.flatnonzero(np.concatenate([np.ones(len(whole) + len(cut), dtype=bool), hb != 0, hc != 0]))
    parts = np.concatenate([triangles[..., whole], *made], axis=2)
    return parts[..., kept], np.concatenate([whole, cut, cut, cut])[kept], sides[kept]
