"""Time the core against Coal and python-fcl, called in a Python loop on the same pose arrays.

    pip install coal python-fcl scipy
    python scripts/benchmarks/core_pairs.py [--repeats N] [WORD...]

Times are the least CPU time of the repeats, taken in turn. Words choose the rows whose names hold them.
"""

import argparse
import importlib
import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

# The peers run on one thread. NumPy reads this when it is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from collision_check import core
from collision_check.core.base.arrays import Floats

coal, fcl, spatial = map(importlib.import_module, ("coal", "fcl", "scipy.spatial"))
RANDOM = np.random.default_rng(1)
AGREEMENT = 1e-4


@dataclass
class Row:
    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]


def on_sphere(count: int) -> Floats:
    points = RANDOM.normal(size=(count, 3))
    units: Floats = points / np.linalg.norm(points, axis=1, keepdims=True)
    return units


def pose_pairs(count: int, nearest: float, farthest: float, *, turned: bool = True) -> tuple[Floats, Floats]:
    poses = np.tile(np.eye(4), (2, count, 1, 1))
    if turned:
        turns = spatial.transform.Rotation.from_quat(RANDOM.normal(size=(2 * count, 4)))
        poses[..., :3, :3] = turns.as_matrix().reshape(2, count, 3, 3)
    poses[..., :3, 3] = RANDOM.uniform(-50, 50, (count, 3))
    poses[1, :, :3, 3] += on_sphere(count) * RANDOM.uniform(nearest, farthest, (count, 1))
    return poses[0], poses[1]


def peer_shapes(shape: core.Shape) -> tuple[Any, Any]:
    if isinstance(shape, core.Sphere):
        return coal.Sphere(shape.radius), fcl.Sphere(shape.radius)
    if isinstance(shape, core.Box):
        return coal.Box(*2 * shape.half_extents), fcl.Box(*2 * shape.half_extents)
    vertices, triangles = core.tessellate(shape, 0)
    points, faces = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
    points.extend(list(vertices))
    faces.extend([coal.Triangle(*triangle) for triangle in triangles.tolist()])
    return coal.Convex(points, faces), fcl.Convex(vertices, len(triangles), np.insert(triangles, 0, 3, axis=1).ravel())


def placements(poses_a: Floats, poses_b: Floats) -> Iterator[tuple[Floats, ...]]:
    return zip(poses_a[:, :3, :3], poses_a[:, :3, 3], poses_b[:, :3, :3], poses_b[:, :3, 3], strict=True)


def coal_distances(a: Any, poses_a: Floats, b: Any, poses_b: Floats) -> list[float]:
    request, result, distances = coal.DistanceRequest(), coal.DistanceResult(), []
    for turn_a, place_a, turn_b, place_b in placements(poses_a, poses_b):
        result.clear()
        pose_a, pose_b = coal.Transform3s(turn_a, place_a), coal.Transform3s(turn_b, place_b)
        distances.append(coal.distance(a, pose_a, b, pose_b, request, result))
    return distances


def fcl_distances(a: Any, poses_a: Floats, b: Any, poses_b: Floats) -> list[float]:
    request, first, second, distances = fcl.DistanceRequest(), fcl.CollisionObject(a), fcl.CollisionObject(b), []
    for turn_a, place_a, turn_b, place_b in placements(poses_a, poses_b):
        first.setTransform(fcl.Transform(turn_a, place_a))
        second.setTransform(fcl.Transform(turn_b, place_b))
        distances.append(fcl.distance(first, second, request, fcl.DistanceResult()))
    return distances


def distance_row(name: str, shapes: tuple[core.Shape, core.Shape], poses: tuple[Floats, Floats], *, apart: bool) -> Row:
    a, b = shapes
    (coal_a, fcl_a), (coal_b, fcl_b) = peer_shapes(a), peer_shapes(b)
    peers: dict[str, Callable[[], Any]] = {"Coal": partial(coal_distances, coal_a, poses[0], coal_b, poses[1])}
    if apart:  # python-fcl's signed distance can hang on overlapping shapes.
        peers["python-fcl"] = partial(fcl_distances, fcl_a, poses[0], fcl_b, poses[1])
    return Row(name, lambda: core.signed_distance(a, poses[0], b, poses[1]).distance, peers)


def pair_rows() -> Iterator[Row]:
    boxes = core.Box([0.5, 0.7, 0.4]), core.Box([0.6, 0.4, 0.5])
    hulls = core.Hull(on_sphere(32)), core.Hull(on_sphere(32))
    for name, shapes, inner in ("boxes", boxes, 0.8), ("32-vertex hulls", hulls, 1.3):
        yield distance_row(f"10,000 {name}, apart", shapes, pose_pairs(10_000, 2.0, 4.0), apart=True)
        yield distance_row(f"10,000 {name}, overlapping", shapes, pose_pairs(10_000, 0.2, inner), apart=False)
    poses = pose_pairs(100_000, 0.2, 3.0, turned=False)
    a, b = (np.ascontiguousarray(side[:, :3, 3]) for side in poses)
    corners = a - boxes[0].half_extents, a + boxes[0].half_extents, b - boxes[1].half_extents, b + boxes[1].half_extents
    spheres = core.Sphere(0.5), core.Sphere(0.7)
    for name, primitives, plain in (
        ("spheres", spheres, partial(core.spheres_overlap, a, 0.5, b, 0.7)),
        ("AABBs", boxes, partial(core.aabbs_overlap, *corners)),
    ):
        row = distance_row(f"100,000 {name}, signed_distance", primitives, poses, apart=False)
        yield row
        yield Row(
            f"100,000 {name}, intersects",
            partial(core.intersects, primitives[0], poses[0], primitives[1], poses[1]),
            row.peers,
        )
        yield Row(f"100,000 {name}, {plain.func.__name__}", plain, row.peers)
    yield distance_row("100,000 turned spheres, signed_distance", spheres, pose_pairs(100_000, 0.2, 3.0), apart=False)


def hull_rows() -> Iterator[Row]:
    for count in 10_000, 100_000:
        for name, points in ("in a cloud", RANDOM.normal(size=(count, 3))), ("on a sphere", on_sphere(count)):
            peers: dict[str, Callable[[], Any]] = {"Qhull": partial(spatial.ConvexHull, points)}
            yield Row(f"hull of {count:,} points {name}", partial(core.convex_hull, points), peers)


def disagreements(ours: Any, theirs: Any) -> int:
    if not isinstance(ours, np.ndarray):
        return abs(len(ours.vertices) - len(theirs.vertices))
    return int(np.sum(ours != (np.array(theirs) <= 0) if ours.dtype == bool else np.abs(ours - theirs) > AGREEMENT))


def report(row: Row, repeats: int) -> str:
    runs = {"ours": row.ours, **row.peers}
    seconds, answers = dict.fromkeys(runs, np.inf), {}
    for _ in range(repeats):
        for name, run in runs.items():
            began = time.process_time()
            answers[name] = run()
            seconds[name] = min(seconds[name], time.process_time() - began)
    tracemalloc.start()
    row.ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    peers = (
        f"{seconds['ours'] / seconds[name]:.3f}x {name} ({seconds[name] * 1e3:.0f} ms, "
        f"{disagreements(answers['ours'], answers[name])} differ)"
        for name in row.peers
    )
    return f"{row.name:42}{seconds['ours'] * 1e3:8.1f} ms{peak / 1e6:6.0f} MB   {'   '.join(peers)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for row in (*pair_rows(), *hull_rows()):
        if all(word in row.name for word in arguments.words):
            print(report(row, arguments.repeats), flush=True)


if __name__ == "__main__":
    main()
