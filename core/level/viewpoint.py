"""A place to look from, so that a finding is not hidden."""

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.vectors import unit
from ..world import World

_POINTS = 16
_ENOUGH = 0.75  # Of the best view's score. The nearest view that has this much is taken.
_CLOSER = np.array([1, 0.7, 0.5, 0.35, 0.25])  # Fractions of the distance, to get inside a room.
_OFF_SURFACE = 0.01  # Of the distance: a mark lies on the surfaces that it is about.
_TURNS, _RISES = (
    angles.ravel() for angles in np.meshgrid(np.radians(range(0, 360, 30)), np.radians([30, 10, 55, -25]))
)
_WAYS = np.stack([np.cos(_TURNS) * np.cos(_RISES), np.sin(_TURNS) * np.cos(_RISES), np.sin(_RISES)], axis=1)


def clear_view(world: World, own: Bools, points: Floats, centre: Floats, eye: Floats, aside: float = 0.0) -> Floats:
    """Where to put an eye that looks at `centre`, to see `points`: as near to `eye` as will do.

    The finding's `own` bodies may hide it from everywhere, as when one is buried. Then only the others count.
    The real eye will stand `aside` to the right, as a fraction of its distance, to make room for a sidebar.
    """
    points = points[np.unique(np.linspace(0, len(points) - 1, _POINTS).astype(int))]
    distance = float(np.linalg.norm(eye - centre))
    ways = np.vstack([(eye - centre) / distance, _WAYS])
    eyes = (centre + distance * _CLOSER[:, None, None] * ways).reshape(-1, 3)
    right = unit(np.cross((0, 0, 1), ways).T).T
    real = eyes + (aside * distance * _CLOSER[:, None, None] * right).reshape(-1, 3)
    # Turning is better than going closer, and either is better than looking from below.
    costs = (np.arccos(np.clip(ways @ ways[0], -1, 1)) + 2 * (ways[:, 2] < 0) + 6 * (1 - _CLOSER[:, None])).ravel()
    costs[0] = 0
    if _seen(world, None, points, real[:1], distance)[0] >= 0.5:
        return eye
    for mask in None, ~own:
        scores = _seen(world, mask, points, real, distance)
        if scores.max() > 0:
            best: Floats = eyes[np.where(scores >= _ENOUGH * min(scores.max(), 0.5), costs, np.inf).argmin()]
            return best
    return eye


def _seen(world: World, mask: Bools | None, points: Floats, eyes: Floats, distance: float) -> Floats:
    """The fraction of the points that each eye sees."""
    sights = (points - eyes[:, None]).reshape(-1, 3)
    lengths = np.linalg.norm(sights, axis=1)
    ways = np.where(lengths[:, None] > 0, unit(sights.T).T, 1)
    reach = np.maximum(lengths - _OFF_SURFACE * distance, 0)
    hits = world.ray_cast(np.repeat(eyes, len(points), axis=0), ways, reach, mask=mask)
    seen: Floats = (hits.body < 0).reshape(len(eyes), -1).mean(axis=1)
    return seen
