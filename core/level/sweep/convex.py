"""Convex bodies that pass close by each other need no walk through their triangles."""

import numpy as np

from ...base.arrays import Bools
from ...ccd.methods import first_impacts
from ...ccd.movers import Movers
from ...ccd.paths import Paths
from ...mesh.convexity import as_convex, is_convex
from .motions import Motions
from .precision import BAND
from .spans import Spans
from .troupe import Troupe
from .work import Work


def convex_misses(troupe: Troupe, spans: Spans, motions: Motions) -> Work[Bools]:
    """Which pairs are convex and never in contact: by a ray cast if they translate, else by advancement."""
    misses = np.zeros(len(spans), dtype=bool)
    rows = np.flatnonzero(~motions.deformed)
    ends, placed = [], []
    for bodies, courses in zip(spans.bodies[:, rows], (motions.a, motions.b), strict=True):
        ends.append(courses.maps[..., rows].transpose(0, 3, 1, 2))
        placed.append((yield from troupe.place(bodies, courses.maps[0][..., rows])))
    convex = np.flatnonzero(is_convex(placed[0]) & is_convex(placed[1]))
    if not convex.size:
        return misses
    shapes = [as_convex(side[convex]) for side in placed]
    a, b = (
        Movers(own.table, own.ids, Paths.between(*poses[:, convex])) for own, poses in zip(shapes, ends, strict=True)
    )
    # Those searches follow an arc, which strays from the chord as the true path may, and perhaps to the other side.
    separation = (
        (BAND * motions.tolerance + motions.stray)[rows[convex]] + a.paths.stray(a.cage) + b.paths.stray(b.cage)
    )
    misses[rows[convex]] = np.isinf(first_impacts(a, b, separation, "auto").time)
    return misses
