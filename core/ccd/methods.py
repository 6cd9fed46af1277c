"""Which search serves each pair of moving shapes."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from .. import dispatch
from ..base import validation
from ..base.arrays import Bools, Floats, chunks, groups
from ..shapes import Box, Convex, Hull, Mesh
from ..shapes.results import Impacts
from .advancement import advance
from .bounds import capsules_apart
from .meshes import ConvexSearch, mesh_impacts
from .moving_shapes import MovingShapes, contact_gap, without_idle_rotations
from .shape_cast import shape_cast

Method: TypeAlias = Literal["auto", "raycast", "advancement", "features"]


def first_impacts(a: MovingShapes, b: MovingShapes, separation: Floats, method: Method) -> Impacts:
    """Check that the method suits every row, then search the rows of each mix of kinds together."""
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {', '.join(map(repr, get_args(Method)))}, not {method!r}")
    a, b = without_idle_rotations(a, b)
    for name, side in ("a", a), ("b", b):
        _require_suited(name, side, method)
    found = Impacts.none(len(a))
    for meshes, rows in groups(2 * a.is_a(Mesh) + b.is_a(Mesh)):
        by_features = method == "features" or (method == "auto" and meshes == 3)
        search = None if by_features else _CONVEX_SEARCHES[method]
        if search and not meshes:
            if method == "auto":
                rows = rows[~_spheres_miss(a[rows], b[rows], separation[rows])]
            for part in chunks(len(rows), dispatch.ROWS_AT_ONCE):
                found[rows[part]] = search(a[rows[part]], b[rows[part]], separation[rows[part]])
            continue
        touching = dispatch.hits(a[rows].at(0.0), b[rows].at(0.0))
        found.time[rows[touching]] = 0
        if (rows := rows[~touching]).size:
            found[rows] = mesh_impacts(a[rows], b[rows], separation[rows], search)
    return found


def _require_suited(name: str, side: MovingShapes, method: Method) -> None:
    validation.reject(name, ~side.is_a(Convex, Mesh), "is neither a convex shape nor a mesh")
    if method == "features":
        validation.reject(name, ~side.is_a(Box, Hull, Mesh), "is not a Box, Hull or Mesh, as method 'features' needs")
    if method == "raycast":
        validation.reject(
            f"end_{name}", ~side.paths.translating, "turns or stretches, and method 'raycast' only translates"
        )


def _spheres_miss(a: MovingShapes, b: MovingShapes, separation: Floats) -> Bools:
    """Which convex pairs need no search, because even the spheres around them never meet."""
    a, b = a.seen_from(a), b.seen_from(a)
    return capsules_apart(a.swept_capsules(), b.swept_capsules(), separation + contact_gap(a, b))


def _cast_or_advance(a: MovingShapes, b: MovingShapes, separation: Floats) -> Impacts:
    """The ray cast where both only translate, and advancement for the rest and for what the cast leaves undecided."""
    found = Impacts(np.zeros(len(a)), np.zeros(len(a), dtype=bool))
    rows = np.flatnonzero(a.paths.translating & b.paths.translating)
    if rows.size:
        found[rows] = shape_cast(a[rows], b[rows], separation[rows])
    rows = np.flatnonzero(~found.decided)
    if rows.size:
        found[rows] = advance(a[rows], b[rows], separation[rows])
    return found


_CONVEX_SEARCHES: dict[Method, ConvexSearch] = {"auto": _cast_or_advance, "raycast": shape_cast, "advancement": advance}
