"""Cutting a surface by the plane that leaves the least concavity, after Ghosh, Amato, Lu and Lien (2013).

Surfaces are triangles, (3, 3, m): component, corner, triangle. They need not be closed, and cuts are not capped.
"""

import numpy as np

from ..base.arrays import Floats, Ints, components, groups, hash_rows, mask_of, run_starts, unique_inverse
from ..base.vectors import cross, dot, length, perpendicular, ratio, unit
from ..mesh.subdivision import area_vectors, split_triangles
from ..mesh.topology import NEXT
from ..mesh.triangles import edges_of

FACE_PLANES, EDGE_PLANES, RIM_PLANES = 16, 8, 4
EVEN_STEPS = np.array([0.5, 0.25, 0.75])
SCORED_TRIANGLES = 1200  # Cuts through a larger surface are scored on a coarse copy.
DENSE = 30_000  # Of more triangles than this only a sample is copied, and the halves are not searched for parts.
MAX_ISLANDS = 24  # A side that falls into more stays whole.
SCORED_NORMALS = 96
# A cut costs this fraction more for each part that it leaves, and this much more for leaving one as long as the whole.
PART_COST, UNEVEN_COST = 0.15, 0.02
# Where no face is hidden, as in a sheet with a hole, the volume of the parts' boxes decides.
VOLUME_COST = 0.003
_ASKEW = np.array([0.5377, 0.3188, 0.7805])


def indexed(triangles: Floats, grid: float = 0.0) -> tuple[Floats, Ints]:
    """Vertices, (3, v), and corners, (3, m). Points in one cell of the grid, or else equal ones, are one vertex."""
    points = triangles.reshape(3, -1)
    first, numbers = unique_inverse(hash_rows(*(np.rint(points / grid) if grid else points)))
    return points[:, first], numbers.reshape(3, -1)


def islands(triangles: Floats, grid: float, most: int) -> list[Floats]:
    """The connected parts of a surface, or the whole if it has more than `most`.

    A part that is flat or faces inward, such as the lining of a pipe, stays with the smallest part around it.
    """
    vertices, corners = indexed(triangles, grid)
    labels = components(vertices.shape[1], corners[:2].ravel(), corners[1:].ravel())[corners[0]]
    if not 1 < len(np.unique(labels)) <= most:
        return [triangles]
    parts = [triangles[..., rows] for _, rows in groups(labels)]
    low, high = (np.array([end(part, axis=(1, 2)) for part in parts]) for end in (np.min, np.max))
    centres = np.array([part.mean(axis=(1, 2)) for part in parts])
    arms = (part[:, 0] - centre[:, None] for part, centre in zip(parts, centres, strict=True))
    volumes = np.array([dot(arm, area_vectors(part)).sum() for arm, part in zip(arms, parts, strict=True)])
    flat = grid * ((high - low) ** 2).sum(axis=1)
    inward, outward = volumes < -flat, volumes > flat
    # A lining may reach past the hull of the cut wall behind it, so only its centre need be within that.
    first, last = (np.where(inward[:, None], centres, end)[:, None] for end in (low, high))
    around = ((low <= first + grid) & (high >= last - grid)).all(axis=2) & ~outward[:, None] & outward
    host = np.where(around.any(axis=1), np.where(around, volumes, np.inf).argmin(axis=1), np.arange(len(parts)))
    return [np.concatenate([parts[row] for row in rows], axis=2) for _, rows in groups(host)]


def cut(triangles: Floats, snap: float, limit: float) -> list[Floats]:
    """The parts that the best plane leaves. Corners within `snap` of it count as on it."""
    normal, level = _best_plane(triangles, snap, limit)
    parts, _, sides = split_triangles(triangles, snapped(np.tensordot(normal, triangles, 1) - level, snap))
    # A face in the plane goes with the solid behind it.
    above = np.where(sides == 0, normal @ area_vectors(parts) < 0, sides > 0)
    halves = [parts[..., side] for side in (above, ~above) if side.any()]
    return halves if len(above) > DENSE else [island for half in halves for island in islands(half, snap, MAX_ISLANDS)]


def frame_of(triangles: Floats) -> Floats:
    """Three axes, as rows, that follow the largest flat areas, so that they turn with the surface."""
    areas = area_vectors(triangles)
    areas = areas[:, np.argsort(-length(areas), kind="stable")[:256]]
    normals, sizes = unit(areas), length(areas)
    cosines = np.abs(normals.T @ normals)
    weights = (cosines > 0.9999) @ sizes
    first = weights.argmax()
    if not weights[first]:
        return np.eye(3)
    up = normals[:, [first]]
    sideways = cross(up, normals[:, [(weights * (1 - cosines[first] ** 2) ** 2).argmax()]])
    if length(sideways) < 0.01:  # It is flat, so follow its longest edges.
        edges = edges_of(triangles).reshape(3, -1)
        sideways = cross(up, edges[:, [np.argsort(length(edges))[edges.shape[1] // 2]]])
    sideways = unit(sideways) if length(sideways) else perpendicular(up)
    return np.hstack([sideways, cross(up, sideways), up]).T


def snapped(heights: Floats, snap: float) -> Floats:
    return np.where(np.abs(heights) <= snap, 0.0, heights)


def _best_plane(triangles: Floats, snap: float, limit: float) -> tuple[Floats, float]:
    sample = triangles[..., :: 1 + triangles.shape[2] // DENSE]
    vertices, corners = _coarse(sample, snap)
    frame = frame_of(sample)
    normals, levels = _candidates(vertices, corners, frame, snap)
    if not len(levels):
        spread = frame @ triangles.reshape(3, -1)
        longest = np.ptp(spread, axis=1).argmax()
        return frame[longest], float(spread[longest].min() + spread[longest].max()) / 2
    best = _costs(
        vertices, corners, frame, normals, snapped(normals @ vertices - levels[:, None], snap), limit
    ).argmin()
    return normals[best], float(levels[best])


def _coarse(triangles: Floats, snap: float) -> tuple[Floats, Ints]:
    """The surface with no more than `SCORED_TRIANGLES`, by clustering its vertices (Rossignac and Borrel 1993)."""
    vertices, corners = indexed(triangles, snap)
    grid = float(np.ptp(vertices, axis=1).max()) / 64
    while corners.shape[1] > SCORED_TRIANGLES:
        first, numbers = unique_inverse(hash_rows(*np.rint(vertices / grid)))
        vertices, corners = vertices[:, first], numbers[corners]
        ordered = np.sort(corners, axis=0)
        # Triangles that have become lines stay, once each, since they keep thin parts connected.
        corners, grid = corners[:, unique_inverse(hash_rows(*ordered))[0]], grid * 1.4
    return vertices, corners


def _candidates(vertices: Floats, corners: Ints, frame: Floats, snap: float) -> tuple[Floats, Floats]:
    """Planes, as normals (k, 3) and levels: of large faces, through concave and open edges, and along the frame."""
    triangles = vertices.take(corners, axis=1)
    areas = area_vectors(triangles)
    normals = unit(areas)
    low, high = (frame @ vertices).min(axis=1), (frame @ vertices).max(axis=1)

    tails, heads = corners.ravel(), corners[NEXT].ravel()
    keys = np.minimum(tails, heads) * vertices.shape[1] + np.maximum(tails, heads)
    order = np.argsort(keys, kind="stable")
    paired = np.flatnonzero(np.diff(keys[order]) == 0)
    one, other = order[paired], order[paired + 1]
    first, second = normals[:, one % corners.shape[1]], normals[:, other % corners.shape[1]]
    rim = np.flatnonzero(~mask_of(np.concatenate([one, other]), len(keys)))
    rims = vertices[:, heads[rim]] - vertices[:, tails[rim]]
    starts: Floats
    edges: Floats
    starts, edges = vertices[:, tails[one]], vertices[:, heads[one]] - vertices[:, tails[one]]
    bends = -dot(cross(first, second), edges)  # The length of a concave edge times the sine of its angle.
    concave = np.flatnonzero(bends > 0.02 * length(edges))
    starts, edges, first, second, bends = (each[..., concave] for each in (starts, edges, first, second, bends))
    upright = [unit(cross(edges, axis[:, None])) * (np.abs(axis @ edges) < 0.9 * length(edges)) for axis in frame]
    square = np.hstack([each * (np.abs(frame @ each).max(axis=0) > 0.9999) for each in upright])
    across = unit(cross(rims, normals[:, rim % corners.shape[1]]))

    faces = _heaviest(normals, triangles[:, 0], length(areas), vertices, FACE_PLANES, snap)
    # No face's plane passes through a room, but one with the rest in front of it still takes that face off.
    walls = np.argsort(-length(areas), kind="stable")[: 0 if len(faces[1]) else FACE_PLANES]
    fronts, backs = normals[:, walls].T, dot(normals[:, walls], triangles[:, 0, walls])
    facing = (fronts @ vertices).max(axis=1) > backs + snap

    families = (
        faces,
        _heaviest(unit(first - second), starts, bends, vertices, EDGE_PLANES, snap),
        _heaviest(square, np.tile(starts, 3), np.tile(bends, 3), vertices, EDGE_PLANES, snap),
        _heaviest(across, vertices[:, tails[rim]], length(rims), vertices, RIM_PLANES, snap),
        (frame.repeat(len(EVEN_STEPS), axis=0), (low[:, None] + np.outer(high - low, EVEN_STEPS)).ravel()),
    )
    # In a flat sheet, only a cut along the edge of a hole is of use.
    holed = len(families[3][1]) and (high - low).min() <= snap
    normals, levels = map(np.concatenate, zip(*families[: 4 if holed else None], strict=True))
    heights = normals @ vertices - levels[:, None]
    through = (heights.min(axis=1) < -snap) & (heights.max(axis=1) > snap)
    return np.vstack([normals[through], fronts[facing]]), np.concatenate([levels[through], backs[facing]])


def _heaviest(
    normals: Floats, points: Floats, weights: Floats, vertices: Floats, most: int, snap: float
) -> tuple[Floats, Floats]:
    """Of the planes through these points, the distinct ones of the greatest weight that have vertices on both sides."""
    normals = normals * np.where(_ASKEW @ normals < 0, -1, 1)
    levels = dot(normals, points)
    _, numbers = unique_inverse(hash_rows(*np.rint(normals * 997), np.rint(levels / (31 * snap))))
    order = np.lexsort((-weights, numbers))
    leaders = order[run_starts(numbers[order])]
    leaders = leaders[np.argsort(-np.bincount(numbers, weights), kind="stable")]
    heights = normals[:, leaders].T @ vertices - levels[leaders, None]
    leaders = leaders[(heights.min(axis=1) < -snap) & (heights.max(axis=1) > snap)][:most]
    return normals[:, leaders].T, levels[leaders]


def _costs(vertices: Floats, corners: Ints, frame: Floats, normals: Floats, heights: Floats, limit: float) -> Floats:
    """For each plane, with its `heights` (k, v), the concavity of the connected parts that it leaves.

    That is each face's area times how far its part reaches in front of it. Hull volume would reward cutting a solid
    into sheets.
    """
    planes, count = heights.shape
    # Row 2k is the upper side of plane k and row 2k + 1 the lower. A node is a vertex in a row.
    heights = np.stack([heights, -heights], axis=1).reshape(2 * planes, count)
    areas = area_vectors(vertices.take(corners, axis=1))
    facing = normals @ areas
    own = heights[:, corners]
    highest = own.max(axis=1)
    flush = (highest == 0) & (own.min(axis=1) == 0) & (np.stack([facing, -facing], axis=1).reshape(2 * planes, -1) < 0)
    row, triangle = np.nonzero((highest > 0) | flush)
    nodes = row * count + corners[:, triangle]
    tails, heads, levels = nodes.ravel(), nodes[NEXT].ravel(), heights.ravel()
    kept = (levels[tails] >= 0) & (levels[heads] >= 0)
    labels = components(heights.size, tails[kept], heads[kept])

    crossing = levels[tails] * levels[heads] < 0
    tails, heads = tails[crossing], heads[crossing]
    upper, lower = np.where(levels[tails] > 0, [tails, heads], [heads, tails])
    upper, lower = np.divmod(np.unique(upper * heights.size + lower), heights.size)
    used = np.flatnonzero((np.bincount(nodes.ravel(), minlength=heights.size) > 0) & (levels >= 0))

    start, end = vertices[:, upper % count], vertices[:, lower % count]
    crossings = start + (end - start) * ratio(levels[upper], levels[upper] - levels[lower])
    owner = labels[np.concatenate([used, upper])]
    order = np.argsort(owner, kind="stable")
    points, firsts = np.hstack([vertices[:, used % count], crossings])[:, order], run_starts(owner[order])
    parts = owner[order][firsts]

    units, sizes = unit(areas), length(areas)
    first, numbers = unique_inverse(hash_rows(*np.rint(units * 499)))
    common = np.argsort(-np.bincount(numbers, sizes), kind="stable")[:SCORED_NORMALS]
    directions = units[:, first[common]].T
    direction = (directions @ units).argmax(axis=0)
    reach = np.maximum.reduceat(np.vstack([directions, frame, -frame]) @ points, firsts, axis=1)
    face_levels = dot(directions.T[:, None, direction], vertices.take(corners, axis=1)).max(axis=0)
    part = np.searchsorted(parts, labels[nodes[own[row, :, triangle].argmax(axis=1), np.arange(len(row))]])
    depths = np.maximum(reach[direction[triangle], part] - face_levels[triangle] - limit / 2, 0)
    hidden = sizes[triangle] * _fraction_above(own[row, :, triangle].T) * depths
    spans, plane = reach[-6:-3] + reach[-3:] + limit, parts // (2 * count)
    concavity = np.bincount(row // 2, hidden, planes) + VOLUME_COST * np.bincount(plane, spans.prod(axis=0), planes)
    uneven = np.bincount(plane, dot(spans, spans), planes) / ((np.ptp(frame @ vertices, axis=1) + limit) ** 2).sum()
    costs: Floats = concavity * (1 + PART_COST * np.bincount(plane, minlength=planes) + UNEVEN_COST * uneven)
    return costs


def _fraction_above(heights: Floats) -> Floats:
    """How much of each triangle's area is not below zero, from the heights of its corners, (3, m)."""
    low, middle, high = np.sort(heights, axis=0)
    above, below = ratio(high**2, (high - low) * (high - middle)), ratio(low**2, (high - low) * (middle - low))
    return np.where(low >= 0, 1.0, np.where(middle <= 0, above, 1 - below))
