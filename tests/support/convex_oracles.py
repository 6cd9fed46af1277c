"""Random convex pairs, and what can be said of their contacts without GJK, EPA or the library's support functions."""

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.transform import Rotation

from collision_check import core

KINDS = core.Sphere, core.Box, core.Capsule, core.Cylinder, core.Cone, core.Hull
LAYOUTS = "rigid", "scaled", "affine", "grid", "concentric", "flattened", "needles"


def pose(place=(0, 0, 0), linear=None):
    matrix = np.eye(4)
    matrix[:3, :3] = np.eye(3) if linear is None else linear
    matrix[:3, 3] = place
    return matrix


def turns(rng, count):
    return Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()


def on_sphere(rng, count):
    points = rng.normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def random_shape(rng, kind, snapped=False):
    sizes = rng.integers(1, 5, 3) / 4 if snapped else rng.uniform(0.3, 1, 3)
    if kind is core.Hull:
        count = rng.integers(1, 25)
        return kind(rng.integers(-2, 3, (count, 3)) / 2 if snapped else on_sphere(rng, count) * sizes)
    return kind(sizes) if kind is core.Box else kind(sizes[0]) if kind is core.Sphere else kind(*sizes[:2])


def random_poses(rng, count, layout):
    poses = np.tile(np.eye(4), (count, 1, 1))
    linear = turns(rng, count)
    places = rng.normal(0, 0.6, (count, 3))
    if layout == "scaled":
        linear *= rng.uniform(0.5, 2, (count, 1, 1)) * rng.choice([-1, 1], (count, 1, 1))
    elif layout == "affine":
        linear = linear * rng.uniform(0.3, 2, (count, 1, 3)) @ turns(rng, count)
    elif layout in ("grid", "concentric"):
        square = np.eye(3)[rng.permuted(np.tile(np.arange(3), (count, 1)), axis=1)] * rng.choice([-1, 1], (count, 1, 3))
        places = rng.integers(-3, 4, (count, 3)) / 4
        if layout == "concentric":
            places = rng.normal(size=(count, 3)) * rng.choice([0, 0, 1e-9, 1e-5, 1e-2], (count, 1))
            square *= 1 + rng.normal(size=(count, 1, 3)) * rng.choice([0, 0, 1e-5, 1e-3, 0.1], (count, 1, 1))
        linear = square
    elif layout == "flattened":
        linear *= rng.random((count, 1, 3)) < 0.7
        linear[::2, 2] = places[::2, 2] = 0
    elif layout == "needles":
        linear *= np.where(rng.random((count, 1, 3)) < 0.5, 1e-4, 1)
        places *= rng.choice([1e-4, 0.3], (count, 1))
    poses[:, :3, :3], poses[:, :3, 3] = linear, places
    return poses


def random_pairs(seed, count, layout, kinds_a=KINDS, kinds_b=KINDS):
    """The four arguments of a query. Half the pairs are turned as a whole, so that ties are broken by rounding."""
    rng = np.random.default_rng(seed)
    together = np.tile(np.eye(4), (count, 1, 1))
    together[rng.random(count) < 0.5, :3, :3] = turns(rng, 1)
    arguments = []
    for kinds in kinds_a, kinds_b:
        shapes = [random_shape(rng, kinds[k], layout == "grid") for k in rng.integers(len(kinds), size=count)]
        arguments += [shapes, together @ random_poses(rng, count, layout)]
    return arguments


def extent(shape, matrix, directions):
    """How far the posed shape reaches along each unit direction, (k, 3)."""
    local = directions @ matrix[:3, :3]
    across, up = np.hypot(local[:, 0], local[:, 1]), local[:, 2]
    match shape:
        case core.Sphere():
            reach = shape.radius * np.hypot(across, up)
        case core.Capsule():
            reach = shape.radius * np.hypot(across, up) + shape.half_height * abs(up)
        case core.Cylinder():
            reach = shape.radius * across + shape.half_height * abs(up)
        case core.Cone():
            reach = np.maximum(shape.half_height * up, shape.radius * across - shape.half_height * up)
        case core.Box():
            reach = abs(local) @ shape.half_extents
        case core.Hull():
            reach = (local @ shape.points.T).max(axis=1)
    return reach + directions @ matrix[:3, 3]


def gaps_along(a, pose_a, b, pose_b, directions):
    return -extent(a, pose_a, directions) - extent(b, pose_b, -directions)


def searched_gap(a, pose_a, b, pose_b):
    """The best gap that a narrowing random search over directions finds. The signed distance is no less."""
    rng = np.random.default_rng(0)
    directions = on_sphere(rng, 600)
    for spread in 0.2 * 0.4 ** np.arange(14):
        best = directions[np.argsort(gaps_along(a, pose_a, b, pose_b, directions))[-4:]]
        directions = np.vstack([best, np.repeat(best, 40, axis=0) + rng.normal(0, spread, (160, 3))])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return gaps_along(a, pose_a, b, pose_b, directions).max()


def outside(shape, matrix, point):
    """About how far a point is outside the posed shape, in its own frame. The pose must be invertible."""
    local = np.linalg.solve(matrix[:3, :3], point - matrix[:3, 3])
    across, up = np.hypot(*local[:2]), local[2]
    match shape:
        case core.Sphere():
            return np.hypot(across, up) - shape.radius
        case core.Capsule():
            return np.hypot(across, max(abs(up) - shape.half_height, 0)) - shape.radius
        case core.Cylinder():
            return max(across - shape.radius, abs(up) - shape.half_height)
        case core.Cone():
            return max(across - shape.radius * (1 - up / shape.half_height) / 2, abs(up) - shape.half_height)
        case core.Box():
            return (abs(local) - shape.half_extents).max()
    return nnls(np.vstack([shape.points.T, np.ones(len(shape.points))]), [*local, 1], maxiter=1000)[1]


def faults(arguments, contacts, search=True):
    """Each row that is wrong, and why.

    Points in both shapes, as far apart as the gap along the normal, prove a distance. For a depth they prove a
    local best, and the search looks for a better one.
    """
    found = []
    for row, (a, pose_a, b, pose_b) in enumerate(zip(*arguments, strict=True)):
        distance, normal = contacts.distance[row], contacts.normal[row]
        errors = {
            "undecided": float(not contacts.decided[row]),
            "normal": 1e3 * abs(np.linalg.norm(normal) - 1),
            "gap": 4 * abs(gaps_along(a, pose_a, b, pose_b, normal[None])[0] - distance),
            "points": np.abs(contacts.point_b[row] - contacts.point_a[row] - distance * normal).max(),
        }
        for name, shape, matrix in ("point_a", a, pose_a), ("point_b", b, pose_b):
            least_scale = np.linalg.svd(matrix[:3, :3], compute_uv=False)[-1]
            if least_scale > 1e-9:
                errors[name] = least_scale * outside(shape, matrix, getattr(contacts, name)[row])
        if search and distance <= 0:
            errors["depth"] = searched_gap(a, pose_a, b, pose_b) - distance
        found += [(row, name, error, a, b) for name, error in errors.items() if not error <= 1e-6]
    return found
