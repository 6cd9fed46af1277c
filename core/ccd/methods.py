"""Which search serves each pair of moving shapes."""

from typing import Literal, TypeAlias, get_args

from .. import dispatch
from ..base import validation
from ..base.arrays import Bools, Floats, chunks, groups
from ..base.vectors import closest_fraction, length
from ..shapes import Box, Convex, Hull, Mesh
from ..shapes.results import Impacts
from .advancement import advance, cast_or_advance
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
    (start_a, end_a, radius_a), (start_b, end_b, radius_b) = a.swept_capsules(), b.swept_capsules()
    offset, travel = start_b - start_a, end_b - end_a - start_b + start_a
    nearest = offset + closest_fraction(-offset, travel) * travel
    return length(nearest) > radius_a + radius_b + separation + contact_gap(a, b)


_CONVEX_SEARCHES: dict[Method, ConvexSearch] = {"auto": cast_or_advance, "raycast": shape_cast, "advancement": advance}
