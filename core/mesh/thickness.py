"""The thickness of an overlap in which two surfaces face each other closely, as where a belt bites a waist.

The way out of such an overlap can be as long as the wrapped thing, but neither reaches farther into the other than the
overlap is thick. Rays go into it from places along each intersection curve, and climb to where it is thickest.
"""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, columns, expand, mask_of, max_by_group
from ..base.vectors import dot, rejection, unit
from .extremes import Region
from .intersection import IntersectionCurves, IntersectionSegments
from .pairs import Depths, MeshPairs
from .queries import closest_point, ray_cast, slant

_GLANCE, _SAMPLES = 3, 15  # Places on a curve: the first few rule out most curves.
_CLIMBS = 6
_ONWARD = 0.02
_THIN = 0.5  # An overlap is thin up to this fraction of the depth that rays along the way out gave it.
_ALONG_CHORD = 0.7  # Past the middle, so that at a square corner the far surface is the nearer one.
_OPPOSED = -0.7  # The cosine below which two directions face each other.
_GRAZING = np.cos(np.radians(15))
_MOSTLY = 0.6  # The fraction of a curve's places at which the surfaces must face each other.


def is_hollow(pairs: MeshPairs, curves: IntersectionCurves, depths: Depths) -> Bools:
    """Whether each curve's overlap is missing, or much thinner than its depth, on the line through its centre."""
    count, depth = len(depths), np.minimum(depths.depth, 2 * pairs.a.radius()[curves.row])
    rays = np.flatnonzero(depths.direction.any(axis=0))
    rows, ways, depth = curves.row[rays], depths.direction[:, rays], depth[rays]
    starts = curves.centre[:, rays] - ways * depth
    hits = ray_cast(pairs.both, pairs.on_both(rows), *(np.tile(each, 2) for each in (starts, ways, 2 * depth)))
    on_a = hits.ray < len(rays)
    hits.ray[~on_a] -= len(rays)
    of_a, of_b = hits[on_a], hits[~on_a]
    of_b = of_b[argmax_by_group(of_b.ray, -np.abs(of_b.distance - depth[of_b.ray]), len(rays))]
    top = max_by_group(of_b.ray, of_b.distance, len(rays), 0)
    of_a = of_a[of_a.distance < top[of_a.ray]]
    of_a = of_a[argmax_by_group(of_a.ray, of_a.distance, len(rays))]
    # The line goes into a, and then out of b.
    solid = pairs.a.store.encloses
    of_a = of_a[~(of_a.from_behind & solid(of_a.triangle))]
    filled = (top[of_a.ray] - of_a.distance >= _THIN * depth[of_a.ray]) & np.isin(
        of_a.ray, of_b.ray[of_b.from_behind | ~solid(of_b.triangle)]
    )
    return ~mask_of(rays[of_a.ray[filled]], count)


def thinned(pairs: MeshPairs, curves: IntersectionCurves, depths: Depths, hollow: Bools) -> Depths:
    """The depth of each curve, cut down to the thickness of its overlap where that is much less."""
    limit = _THIN * np.minimum(depths.depth, 2 * pairs.a.radius()[curves.row])
    # A curve that is no deeper than one whose depth stands does not matter to its pair.
    limit *= hollow & (depths.depth > max_by_group(curves.row[~hollow], depths.depth[~hollow], len(pairs))[curves.row])
    if not len(curve := np.flatnonzero(limit > pairs.tolerance[curves.row])):
        return depths
    # The overlap is behind the faces of a solid, but may be on either side of any other surface.
    store, triangles = pairs.a.store, curves.segments.triangles[:, curves.starts[curve]]
    sides = np.array([[1, 1, -1, -1], [1, -1, 1, -1]])
    place, choice = np.nonzero(((sides[:, None] > 0) | ~store.encloses(triangles)[:, :, None]).all(axis=0))
    curve, sides = curve[place], sides[:, choice]

    kept = _between_faces(pairs, curves, curve, sides, limit, _GLANCE, 1)[0]
    curve, sides, thin = curve[kept], sides[:, kept], _to_rims(pairs, curves, limit)
    if len(curve):
        kept, between = _between_faces(pairs, curves, curve, sides, limit, _SAMPLES, _CLIMBS)
        # Rays from the edge of a wide overlap can miss a spike in its middle.
        thin.insert(0, between[_deepest_vertex(pairs, depths[between.row], sides[1, kept]) < limit[between.row]])
    curve = np.concatenate([np.arange(len(depths)), *(each.row for each in thin)])
    least = Depths.joined([depths, *thin])
    least = least[argmax_by_group(curve, -least.depth, len(depths))]
    return Depths(depths.row, least.depth, least.direction, depths.point)


def _places(curves: IntersectionCurves, chosen: Ints, count: int) -> tuple[Ints, IntersectionSegments]:
    """`count` segments of each chosen curve, spread evenly by length, each with its curve's place in `chosen`."""
    ends = np.cumsum(curves.lengths)
    owner, step = expand(np.zeros_like(chosen), np.full(len(chosen), count))
    first, last = curves.starts[chosen][owner], (curves.starts + curves.counts - 1)[chosen][owner]
    before = ends[first] - curves.lengths[first]
    places = np.searchsorted(ends, before + (ends[last] - before) * (step + 0.5) / count)
    return owner, curves.segments[np.clip(places, first, last)]


def _chords(pairs: MeshPairs, rows: Ints, starts: Floats, ways: Floats, longest: Floats) -> Floats:
    """How far each ray goes before it meets either surface. Infinite past `longest`."""
    hits = ray_cast(pairs.both, pairs.on_both(rows), *(np.tile(each, 2) for each in (starts, ways, longest)))
    return -max_by_group(hits.ray % max(len(rows), 1), -hits.distance, len(rows))


def _between_faces(
    pairs: MeshPairs, curves: IntersectionCurves, curve: Ints, sides: Ints, limit: Floats, samples: int, climbs: int
) -> tuple[Bools, Depths]:
    """Which of these curves have a thin overlap on these sides of their faces, and its thickness. Rows are curves."""
    count, limit = len(curve), limit[curve]
    owner, segments = _places(curves, curve, samples)
    rows, normals = segments.row, segments.normals * sides[:, owner]
    # The first rays start just behind both surfaces, and halve the angle between them.
    ways = -unit(normals[:, 0] + normals[:, 1])
    sines = np.maximum(np.abs(dot(ways, normals[:, 0])), 1 / 16)
    starts = segments.middles + ways * pairs.flush[rows] / (4 * sines)
    chords = _chords(pairs, rows, starts, ways, limit[owner] / sines)
    thin = np.bincount(owner, np.isfinite(chords), count) >= _MOSTLY * samples
    thickness, direction = np.zeros(count), np.zeros((3, count))
    for climb in range(1, climbs + 1):
        going = np.flatnonzero(thin[owner] & np.isfinite(chords))
        owner, rows, ways, points = columns(
            going, owner, rows, ways, starts + ways * np.nan_to_num(chords, posinf=0) * _ALONG_CHORD
        )
        near = closest_point(pairs.both, pairs.on_both(rows), np.tile(points, 2), np.tile(limit[owner], 2))
        on_a, on_b = (near[half] for half in np.arange(len(near)).reshape(2, -1))
        to_a, to_b = unit(on_a.point - points), unit(on_b.point - points)
        widths, facing = on_a.distance + on_b.distance, dot(to_a, to_b) < _OPPOSED
        if climb == 1:
            # Where the nearest face is the far side of the one that was crossed, one goes right through the other.
            normals = normals[:, :, going]
            far_side = np.minimum(dot(to_a, normals[:, 0]), dot(to_b, normals[:, 1])) < _OPPOSED
            through = far_side & (np.abs(dot(normals[:, 0], normals[:, 1])) < _GRAZING)
            thin &= ~mask_of(owner[through], count) & (np.bincount(owner, facing, count) >= _MOSTLY * samples)
        best = argmax_by_group(owner, widths, count)
        best = best[widths[best] > thickness[owner[best]]]
        thickness[owner[best]], direction[:, owner[best]] = widths[best], unit(to_b - to_a)[:, best]
        thin &= thickness < limit
        # The overlap widens away from both surfaces. Between parallel facets, the ray goes on as it came.
        ways = unit(_ONWARD * unit(rejection(ways, to_b - to_a)) - to_a - to_b)
        going = np.flatnonzero(thin[owner] & facing & ways.any(axis=0) & (climb < climbs))
        if not len(going):
            break
        owner, rows, starts, ways = columns(going, owner, rows, (on_a.point + on_b.point) / 2, ways)
        chords = _chords(pairs, rows, starts, ways, 2 * curves.radius[curve[owner]])
    return thin, Depths(curve, thickness, direction, direction)[thin]


def _deepest_vertex(pairs: MeshPairs, depths: Depths, side: Ints) -> Floats:
    """How far a's hindmost vertices along each way out lie squarely behind b's faces, or in front for `side` -1."""
    owner, points = Region.whole(pairs.a).lowest(depths.row, depths.direction)
    near = closest_point(pairs.b, depths.row[owner], points)
    behind = side[owner] * slant(pairs.b, depths.row[owner], near.triangle, unit(near.point - points)) > _GRAZING
    return max_by_group(owner[behind], near.distance[behind], len(depths), 0)


def _to_rims(pairs: MeshPairs, curves: IntersectionCurves, limit: Floats) -> list[Depths]:
    """How far a sheet's rim reaches into what passes through its hole, where that is not far. Rows are curves."""
    store, found = pairs.a.store, []
    for index, sheet in enumerate((pairs.a, pairs.b)):
        encloses = store.encloses(curves.segments.triangles[index, curves.starts])
        curve = np.flatnonzero(~encloses & (limit > pairs.tolerance[curves.row]) & curves.is_loop())
        if not len(curve):
            continue
        for count in _GLANCE, _SAMPLES:
            owner, segments = _places(curves, curve, count)
            own, other = segments.normals[:, index], segments.normals[:, 1 - index]
            inward = unit(own * dot(own, other) - other)
            step = np.minimum(limit, curves.radius / 6)[curve[owner]]
            points = segments.middles + inward * step
            rim = closest_point(sheet, segments.row, points, 2 * step)
            past = (rim.distance > step / 2) & (dot(unit(points - rim.point), inward) > _GRAZING)
            widths = np.where(past, dot(rim.point - segments.middles, inward), 0)
            # Toward a corner of the hole, the rim that is nearest is another.
            clear = (
                np.bincount(owner, rim.distance > pairs.tolerance[segments.row], len(curve)) >= count - 1 - count // 10
            )
            thin = clear & (np.bincount(owner, past, len(curve)) >= count / 3)
            best = argmax_by_group(owner, widths, len(curve))[thin]
            curve = curve[thin]
        direction = inward[:, best] * (2 * index - 1)
        found.append(Depths(curve, widths[best], direction, direction))
    return found
