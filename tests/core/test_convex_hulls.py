"""Hulls, fits and tessellation."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.spatial import ConvexHull

from collision_check import core
from support.convex_oracles import extent, on_sphere, outside, pose, turns

RANDOM = np.random.default_rng(0)
TURN = turns(RANDOM, 1)[0]
FITS = core.fit_sphere, core.fit_box, core.fit_capsule, core.fit_cylinder


def lattice(steps):
    return np.array(list(product(np.linspace(-1, 1, steps), repeat=3)))


def ring(count, height=0.0):
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles), np.full(count, height)])


SOLIDS = {
    "tetrahedron": (RANDOM.normal(size=(4, 3)), 4),
    "sphere": (on_sphere(RANDOM, 700), 700),
    "lattice": (lattice(21), 8),
    "turned lattice far away": (lattice(6) @ TURN + 1e4, 8),
    "fine lattice": (lattice(46), 8),
    "mirrored lattice": (lattice(4) @ -TURN, 8),
    "repeated": (np.tile(lattice(2), (5, 1)), 8),
    "cylinder": (np.vstack([ring(200), ring(200, 0.5), ring(200, 1)]) @ TURN, 400),
    "cone": (np.vstack([ring(300), [[0, 0, 0], [0, 0, 1]]]), 301),
    "needle": (on_sphere(RANDOM, 50) * [1e-5, 1e-5, 1] @ TURN, 50),
    "tiny": (on_sphere(RANDOM, 30) * 1e-12, 30),
}
DEGENERATE = {
    "square": (lattice(5) * [1, 2, 0] @ TURN + 7, 4, 2),
    "disc": (np.vstack([ring(40), ring(9) / 2]), 40, 38),
    "triangle": (np.eye(3), 3, 1),
    "line": (lattice(4) * [1, 0, 0] @ TURN + 100, 2, 0),
    "point": (np.full((5, 3), 0.1), 1, 0),
}
CLOUDS = {name: case[0] for name, case in (SOLIDS | DEGENERATE).items()}


def volume(vertices, triangles):
    return np.linalg.det((vertices - vertices.mean(axis=0))[triangles]).sum() / 6


def is_closed(triangles):
    edges = [(triangle[k - 1], triangle[k]) for triangle in triangles.tolist() for k in range(3)]
    return len(set(edges)) == len(edges) and set(edges) == {(end, start) for start, end in edges}


def normals_of(vertices, triangles):
    first, second, third = vertices[triangles].transpose(1, 0, 2)
    normals = np.cross(second - first, third - first)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def overhang(vertices, points):
    return max(nnls(np.vstack([vertices.T, np.full(len(vertices), 1e4)]), [*point, 1e4])[1] for point in points)


@pytest.mark.parametrize("name", SOLIDS)
def test_solid_hulls_keep_just_the_corners(name):
    points, corners = SOLIDS[name]
    vertices, triangles = core.convex_hull(points)
    assert len(vertices) == corners
    assert is_closed(triangles)
    assert volume(vertices, triangles) == pytest.approx(ConvexHull(points).volume, rel=1e-8, abs=0)
    normals = normals_of(vertices, triangles)
    heights = (points @ normals.T).max(axis=0) - (vertices[triangles[:, 0]] * normals).sum(axis=1)
    assert heights.max() <= 1e-8 * np.ptp(points, axis=0).max()


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_hulls(name):
    points, corners, faces = DEGENERATE[name]
    vertices, triangles = core.convex_hull(points)
    assert (len(vertices), triangles.shape) == (corners, (faces, 3))
    assert overhang(vertices, points) < 1e-8
    normals = normals_of(vertices, triangles)
    assert (normals @ normals.T > 0.999).all()


def test_many_hulls_at_once_match_qhull_and_single_hulls():
    rng = np.random.default_rng(1)
    clouds = [rng.normal(size=(rng.integers(12, 200), 3)) for _ in range(60)]
    clouds += [rng.integers(-2, 3, (rng.integers(12, 60), 3)) @ turn for turn in turns(rng, 60)]
    hulls = core.convex_hulls([*clouds, *CLOUDS.values()])
    for cloud, (vertices, triangles) in zip(clouds, hulls, strict=False):
        assert is_closed(triangles)
        assert volume(vertices, triangles) == pytest.approx(ConvexHull(cloud).volume)
    for cloud, hull in zip(CLOUDS.values(), hulls[len(clouds) :], strict=True):
        assert np.array_equal(hull.vertices, core.convex_hull(cloud).vertices)
    assert core.convex_hulls([]) == []


@pytest.mark.parametrize("name", ["sphere", "cylinder", "disc"])
def test_a_limited_hull_says_what_it_leaves_out_or_is_enlarged(name):
    points = CLOUDS[name]
    inner, outer = core.limited_hull(points, 24), core.limited_hull(points, 24, enclose=True)
    assert len(inner.vertices) == len(outer.vertices) == 24
    assert 0 < inner.overhang < 0.25
    assert inner.overhang == pytest.approx(overhang(inner.vertices, points), abs=1e-6)
    assert outer.overhang == 0
    assert overhang(outer.vertices, points) < 1e-9
    assert overhang(points, outer.vertices) < 0.3


@pytest.mark.parametrize("name", ["lattice", "square", "line", "point"])
def test_a_limit_that_is_not_reached_changes_nothing(name):
    limited = core.limited_hull(CLOUDS[name], 8)
    assert limited.overhang == 0
    assert np.array_equal(limited.vertices, core.convex_hull(CLOUDS[name]).vertices)


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("name", CLOUDS)
def test_fits_hold_every_point(fit, name):
    points = core.convex_hull(CLOUDS[name]).vertices
    shape, placed = fit(CLOUDS[name])
    assert placed[:3, :3] @ placed[:3, :3].T == pytest.approx(np.eye(3), abs=1e-12)
    assert np.linalg.det(placed) > 0
    assert abs(max(outside(shape, placed, point) for point in points)) <= 1e-14 * np.abs(points).max()


@pytest.mark.parametrize("half_extents", [(1, 1, 1), (1, 2, 3), (0.001, 0.1, 10), (0, 1, 1)])
def test_a_box_fits_itself_however_it_is_turned_or_divided(half_extents):
    rng = np.random.default_rng(2)
    points = np.vstack([lattice(2), rng.uniform(0, 1, (30, 3))]) * half_extents
    for turn in turns(rng, 8):
        assert np.sort(core.fit_box(points @ turn + 5)[0].half_extents) == pytest.approx(half_extents, abs=1e-9)
    box, placed = core.fit_box(points + 5)
    assert box.half_extents == pytest.approx(half_extents)
    assert placed == pytest.approx(pose((5, 5, 5)))


def test_a_box_is_as_small_as_any_on_a_face_and_edge_of_the_hull():
    rng = np.random.default_rng(3)
    for _ in range(10):
        points = rng.normal(size=(40, 3)) * rng.uniform(0.2, 1, 3) @ turns(rng, 1)[0]
        hull = ConvexHull(points)
        volumes = []
        for normal, triangle in zip(hull.equations[:, :3], points[hull.simplices], strict=True):
            for start, end in combinations(triangle, 2):
                along = (end - start) / np.linalg.norm(end - start)
                volumes.append(np.ptp(points @ np.array([along, np.cross(normal, along), normal]).T, axis=0).prod())
        assert 8 * core.fit_box(points)[0].half_extents.prod() <= 1.03 * min(volumes)


@pytest.mark.parametrize("name", ["tetrahedron", "sphere", "lattice", "cylinder", "cone", "square", "disc", "triangle"])
def test_the_sphere_is_the_smallest(name):
    sphere, placed = core.fit_sphere(CLOUDS[name])
    arms = CLOUDS[name] - placed[:3, 3]
    touching = arms[np.linalg.norm(arms, axis=1) > sphere.radius - 1e-9]
    assert overhang(touching, [np.zeros(3)]) < 1e-8  # No move of the centre gets nearer to them all.


@pytest.mark.parametrize("sizes", [(1, 1), (0.3, 2), (2, 0.3)])
@pytest.mark.parametrize(("kind", "fit"), [(core.Cylinder, core.fit_cylinder), (core.Capsule, core.fit_capsule)])
def test_round_shapes_fit_themselves(kind, fit, sizes):
    for turn in np.eye(3), TURN:
        shape, placed = fit(core.tessellate(kind(*sizes), 0.02).vertices @ turn.T + 3)
        assert (shape.radius, shape.half_height) == pytest.approx(sizes, abs=1e-6)
        assert abs(placed[:3, 2] @ turn[:, 2]) == pytest.approx(1)


@pytest.mark.parametrize("max_error", [10, 0.03, 0.002])
@pytest.mark.parametrize(
    "shape",
    [core.Sphere(2), core.Box([1, 2, 3]), core.Capsule(1, 2), core.Capsule(1, 0), core.Cylinder(2, 1), core.Cone(1, 2)],
    ids=repr,
)
def test_tessellation_is_closed_and_within_the_error(shape, max_error):
    vertices, triangles = core.tessellate(shape, max_error)
    assert is_closed(triangles)
    assert max(abs(outside(shape, pose(), vertex)) for vertex in vertices[:: len(vertices) // 50 + 1]) < 1e-12
    normals = normals_of(vertices, triangles)
    sag = extent(shape, pose(), normals) - (vertices[triangles[:, 0]] * normals).sum(axis=1)
    assert -1e-12 <= sag.min() <= sag.max() <= max_error
    assert vertices.max(axis=0) == pytest.approx(extent(shape, pose(), np.eye(3)))


def test_flat_shapes_give_open_polygons():
    for shape in core.Box([1, 0, 2]), core.Cylinder(1, 0), core.Cone(1, 0), core.Hull(ring(7)):
        vertices, triangles = core.tessellate(shape, 0.01)
        assert len(triangles) == len(vertices) - 2
    assert not len(core.tessellate(core.Capsule(0, 1), 0.01).triangles)
