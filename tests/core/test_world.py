"""`World` against brute force: every query put to every body or triangle, one pair at a time."""

import doctest
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from collision_check import core
from collision_check.core import dispatch

POINT, UNMOVED = core.Sphere(0), np.eye(4)
CUBE = core.Mesh(*core.tessellate(core.Box([1, 1, 1]), 0))


class Egg(core.Convex):
    AXES = np.array([0.5, 0.7, 1.0])

    def support(self, directions):
        return self.AXES**2 * directions / np.linalg.norm(self.AXES * directions, axis=1, keepdims=True)


def at(points):
    poses = np.tile(UNMOVED, (len(points), 1, 1))
    poses[:, :3, 3] = points
    return poses


def scattered(rng, count, *, affine=True):
    poses = at(rng.uniform(-3, 3, (count, 3)))
    poses[:, :3, :3] = Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()
    if affine:
        stretch = rng.choice([-1, 1], (count, 1, 3)) * (np.eye(3) + rng.uniform(-0.3, 0.3, (3, 3)))
        poses[::2, :3, :3] = (poses[:, :3, :3] @ stretch)[::2]
    return poses


def meshes(rng):
    ball = core.tessellate(core.Sphere(0.8), 0.1)
    soup = core.Mesh(rng.normal(size=(24, 3)) * 0.6, np.arange(24).reshape(-1, 3))
    return [CUBE, soup, core.Mesh(ball.vertices * rng.uniform(0.7, 1.2, (len(ball.vertices), 1)), ball.triangles)] * 2


def convex(rng):
    kinds = [kind(0.5, 0.7) for kind in (core.Capsule, core.Cylinder, core.Cone)]
    return [core.Sphere(0.8), core.Box([0.4, 0.6, 0.9]), core.Hull(rng.normal(size=(12, 3)) * 0.6), Egg(), *kinds]


def moved_world(rng, shapes):
    """A world that has been queried, and then moved."""
    world = core.World(shapes, scattered(rng, len(shapes)))
    world.closest_point(np.zeros(3))
    world.move(np.arange(len(shapes))[::-1], scattered(rng, len(shapes)))
    return world


def each_body(world, ask):
    return np.array([ask(shape, pose) for shape, pose in zip(world.shapes, world.poses, strict=True)])


def corners_of(world, body, triangles):
    mesh, pose = world.shapes[body], world.poses[body]
    corners = (mesh.vertices @ pose[:3, :3].T + pose[:3, 3])[mesh.triangles[triangles]]
    return corners if np.linalg.det(pose) > 0 else corners[..., [0, 2, 1], :]


def assert_on_named_triangles(world, found):
    rows = np.flatnonzero(found.body >= 0)
    assert np.array_equal(found.triangle[rows] >= 0, [isinstance(world.shapes[b], core.Mesh) for b in found.body[rows]])
    rows = rows[found.triangle[rows] >= 0]
    faces = [core.Hull(corners_of(world, found.body[row], found.triangle[row])) for row in rows]
    assert core.signed_distance(faces, UNMOVED, POINT, at(found.point[rows])).distance.max() < 1e-6


def test_rays_meet_the_first_triangle_that_is_not_left_out():
    rng = np.random.default_rng(0)
    world = moved_world(rng, meshes(rng) * 3)
    origins, ways = rng.uniform(-4, 4, (600, 3)), rng.normal(size=(600, 3))
    ways[:100] = np.eye(3)[rng.integers(0, 3, 100)]
    mask, ignore, limit = rng.random(18) < 0.8, rng.integers(-1, 18, 600), rng.uniform(1, 9, 600)
    found = world.ray_cast(origins, ways * 1e-170, limit, mask=mask, ignore=ignore)

    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    distances, backs = np.full((18, 600), np.inf), np.zeros((18, 600), dtype=bool)
    for body in np.flatnonzero(mask):
        a, b, c = corners_of(world, body, slice(None)).swapaxes(0, 1)
        system = np.stack(np.broadcast_arrays(b - a, c - a, -ways[:, None]), axis=-1)
        u, v, t = np.linalg.solve(system, (origins[:, None] - a)[..., None])[..., 0].transpose(2, 0, 1)
        t[(np.minimum(u, v) < 0) | (u + v > 1) | (t < 0) | (t > limit[:, None]) | (ignore == body)[:, None]] = np.inf
        distances[body], backs[body] = t.min(axis=1), (np.cross(b - a, c - a)[t.argmin(axis=1)] * ways).sum(axis=1) > 0
    hit = np.isfinite(distances.min(axis=0))
    assert 100 < hit.sum() < 500
    assert np.allclose(found.distance, distances.min(axis=0), atol=1e-9)
    assert np.array_equal(found.body, np.where(hit, distances.argmin(axis=0), -1))
    assert np.array_equal(found.back_face[hit], backs[found.body[hit], hit])
    assert ((found.normal * ways).sum(axis=1)[hit] < 0).all()
    assert_on_named_triangles(world, found)


@pytest.mark.parametrize("shape", [core.Sphere(1), Egg()])
def test_rays_meet_an_ellipsoid_exactly_from_either_side(shape):
    rng = np.random.default_rng(1)
    pose = scattered(rng, 1)[0]
    inverse = np.linalg.inv(pose[:3, :3] * getattr(shape, "AXES", 1))
    offsets, ways = rng.normal(size=(400, 3)) * 0.7, Rotation.from_quat(rng.normal(size=(400, 4))).apply([0, 0, 1])
    found = core.World(shape, pose).ray_cast(pose[:3, 3] + offsets, ways)

    start, way = offsets @ inverse.T, ways @ inverse.T
    a, b, c = (way * way).sum(axis=1), (start * way).sum(axis=1), (start * start).sum(axis=1) - 1
    expected = (-b - np.sign(c) * np.sqrt(np.abs(b * b - a * c))) / a
    hit = (b * b > a * c) & (expected > 0)
    normals = (np.sign(c)[:, None] * (start + expected[:, None] * way)) @ inverse
    assert np.allclose(found.distance, np.where(hit, expected, np.inf), rtol=0, atol=1e-6)
    assert np.allclose(found.normal[hit], (normals / np.linalg.norm(normals, axis=1, keepdims=True))[hit], atol=2e-3)
    assert np.array_equal(found.back_face, c < 0)
    assert min((c < 0).sum(), (hit & (c > 0)).sum()) > 20


def test_rays_meet_a_box_as_they_do_its_mesh():
    rng = np.random.default_rng(2)
    pose = scattered(rng, 1)[0]
    rays = pose[:3, 3] + rng.normal(size=(400, 3)), rng.normal(size=(400, 3))
    box, mesh = (core.World(shape, pose).ray_cast(*rays) for shape in (core.Box([1, 1, 1]), CUBE))
    for name in "distance", "point", "normal", "back_face":
        assert np.allclose(getattr(box, name), getattr(mesh, name), atol=1e-6), name


@pytest.mark.parametrize("shape", [core.Box([1, 1, 1]), CUBE])
def test_a_ray_that_starts_on_a_surface_meets_it_at_once(shape):
    found = core.World(shape, UNMOVED).ray_cast((0.2, 0.3, 1), [(0, 0, -1), (0, 0, 1)])
    assert np.allclose(found.distance, 0, atol=1e-8)
    assert found.back_face.tolist() == [False, True]


def test_closest_points_and_containment():
    rng = np.random.default_rng(3)
    world = moved_world(rng, meshes(rng) + convex(rng))
    points, ignore = rng.uniform(-4, 4, (200, 3)), rng.integers(-1, len(world), 200)
    gaps = np.zeros((len(world), 200))
    for body, (shape, pose) in enumerate(zip(world.shapes, world.poses, strict=True)):
        if isinstance(shape, core.Mesh):
            faces = [core.Hull(corners) for corners in corners_of(world, body, slice(None))]
            each = core.signed_distance(faces * 200, UNMOVED, POINT, at(points.repeat(len(faces), axis=0)))
            gaps[body] = each.distance.reshape(200, -1).min(axis=1)
        else:
            gaps[body] = np.abs(core.signed_distance(shape, pose, POINT, at(points)).distance)
    gaps[ignore == np.arange(len(world))[:, None]] = np.inf
    found = world.closest_point(points, ignore=ignore)
    assert np.allclose(found.distance, gaps.min(axis=0), atol=1e-7)
    assert np.allclose(found.point + found.distance[:, None] * found.normal, points, atol=1e-7)
    assert np.array_equal(
        world.closest_point(points, 0.5, ignore=ignore).body, np.where(found.distance < 0.5, gaps.argmin(axis=0), -1)
    )
    assert_on_named_triangles(world, found)

    inside = each_body(world, lambda shape, pose: core.intersects(shape, pose, POINT, at(points)))
    assert inside.sum() > 5
    assert np.array_equal(world.contains(points), np.where(inside.any(axis=0), inside.argmax(axis=0), -1))


def test_overlaps_are_those_of_each_pair():
    rng = np.random.default_rng(4)
    world = moved_world(rng, meshes(rng) + convex(rng))
    shapes, poses = [*convex(rng), CUBE] * 5, scattered(rng, 40)
    met = each_body(world, lambda shape, pose: core.intersects(shape, pose, shapes, poses))
    assert met.sum() > 20
    assert np.array_equal(world.overlap(shapes, poses), np.argwhere(met.T))
    assert len(world.store.meshes) == 3, "what a query brings is not kept"


@pytest.mark.parametrize("turning", [False, True])
def test_a_cast_stops_at_the_first_of_the_pairs_impacts(turning):
    rng = np.random.default_rng(5)
    world = moved_world(rng, meshes(rng)[:3] + convex(rng)[:3])
    shapes = [core.Box([0.2, 0.3, 0.6]), core.Capsule(0.2, 0.4), core.Mesh(CUBE.vertices / 3, CUBE.triangles)] * 8
    start, end = scattered(rng, 24, affine=False), scattered(rng, 24, affine=False)
    end[:, :3, 3] = world.poses[np.arange(24) // 4, :3, 3] + rng.normal(size=(24, 3)) * 0.8
    if not turning:
        end[:, :3, :3] = start[:, :3, :3]
    times = each_body(world, lambda shape, pose: core.time_of_impact(shapes, start, end, shape, pose, pose).time)
    found = world.shape_cast(shapes, start, end)
    assert ((found.time > 0) & (found.time < 1)).sum() > 5
    assert np.allclose(found.time, times.min(axis=0), atol=1e-5)
    assert found.decided.all()
    assert_on_named_triangles(world, found)


@pytest.mark.parametrize("shape", [core.Sphere(0.3), core.Capsule(0.2, 0.5), core.Capsule(0, 0.5)])
@pytest.mark.parametrize("aligned", [False, True])
def test_round_shapes_meet_triangles_as_the_convex_search_has_it(shape, aligned):
    rng = np.random.default_rng(6)
    # On a grid, many triangles are collapsed or parallel to the axis or the travel.
    corners = (
        rng.integers(-1, 2, (12, 3, 3)) + np.arange(12)[:, None, None] % 3 if aligned else rng.normal(size=(12, 3, 3))
    )
    corners = corners[[len(np.unique(face, axis=0)) == 3 for face in corners]]
    world = core.World(core.Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3)), UNMOVED)
    start = at(rng.uniform(-2, 3, (300, 3))) if aligned else scattered(rng, 300, affine=False)
    end = start.copy()
    end[10:, :3, 3] -= (start[:, :3, 3] * rng.integers(0, 2, (300, 3)) * 2)[10:]
    times = np.min(
        [core.time_of_impact(shape, start, end, core.Hull(face), UNMOVED, UNMOVED).time for face in corners], axis=0
    )
    found = world.shape_cast(shape, start, end)
    assert np.allclose(found.time, times, rtol=0, atol=1e-6)
    assert np.array_equal(world.overlap(shape, start)[:, 0], np.flatnonzero(times == 0))
    rows = np.flatnonzero((times > 0) & (times < 1))
    assert min(len(rows), (times == 0).sum()) > 2
    assert ((found.normal * (end - start)[:, :3, 3]).sum(axis=1)[rows] < 0).all()
    assert_on_named_triangles(world, found)


def test_a_cast_from_inside_a_solid_hits_at_once():
    found = core.World(CUBE, UNMOVED).shape_cast(core.Sphere(0.1), at([(0, 0, 0.5)]), at([(0.1, 0, 0.5)]))
    assert (found.time[0], found.body[0]) == (0, 0)
    assert np.allclose(found.normal, [0, 0, 1])


def test_an_undecided_cast_is_a_hit(monkeypatch):
    def giving_up(a, *_):
        return core.Impacts(np.full(len(a), 0.25), np.zeros(len(a), dtype=bool))

    monkeypatch.setattr(core.world.queries, "first_impacts", giving_up)
    found = core.World(Egg(), UNMOVED).shape_cast(Egg(), at([(0, 0, 2.5)]), at([(0, 0, 0)]))
    assert (found.time[0], found.body[0], found.decided[0]) == (0.25, 0, False)


def test_triangles_in_boxes():
    rng = np.random.default_rng(7)
    odd = CUBE.triangles.copy()
    odd[3] = odd[3, ::-1]
    world = moved_world(rng, [*meshes(rng), core.Mesh(CUBE.vertices, np.vstack([[[0, 0, 1]], odd]))])
    low = np.vstack([rng.uniform(-4, 3, (30, 3)), [-9, -9, -9]])
    high = np.vstack([low[:30] + 1.5, [9, 9, 9]])
    found = world.triangles_in(low, high)
    named = set(zip(found.box.tolist(), found.body.tolist(), found.triangle.tolist(), strict=True))
    assert len(named) == len(found.box)
    assert np.allclose(
        found.corners, [corners_of(world, *pair) for pair in zip(found.body, found.triangle, strict=True)]
    )
    assert ((found.corners.min(axis=1) <= high[found.box]) & (found.corners.max(axis=1) >= low[found.box])).all()
    for body in range(len(world)):
        points = rng.dirichlet([0.5] * 3, 20) @ corners_of(world, body, slice(None))
        inside = ((points >= low[:, None, None]) & (points <= high[:, None, None])).all(axis=3).any(axis=2)
        assert {(box, body, face) for box, face in np.argwhere(inside).tolist()} - named <= {
            (box, 6, 0) for box in range(31)
        }


def test_trees_are_built_once_and_only_for_what_is_reached():
    shapes = [core.Mesh(CUBE.vertices, CUBE.triangles) for _ in range(4)]
    world = core.World(shapes, at([(0, 0, 0), (0, 0, -5), (0, 0, -10), (9, 0, 0)]))
    assert world.ray_cast((0, 0, 5), (0, 0, -1)).body == [0]
    world.move(0, at([(0, 0, 2)]))
    assert world.ray_cast((0, 0, 5), (0, 0, -1)).distance == pytest.approx([2])
    assert world.store.meshes == shapes[:1]


def test_many_rows_keep_their_places():
    points = np.random.default_rng(8).uniform(-2, 2, (70_000, 3))
    assert np.array_equal(core.World(CUBE, UNMOVED).contains(points) == 0, np.abs(points).max(axis=1) < 1)


def test_registered_kernels_are_honoured(monkeypatch):
    class Ground(core.Shape):
        """All below z = 0."""

    def ground_sphere(_, spheres):
        up = np.eye(3)[:, [2] * len(spheres)]
        return core.Contacts.along(up, spheres.origin[2] - spheres.radii[0], spheres.origin * (1 - up))

    monkeypatch.setattr(dispatch, "TABLE", dict(dispatch.TABLE))
    core.register(Ground, core.Sphere, ground_sphere)
    core.register(core.Mesh, core.Sphere, ground_sphere, lambda a, _: np.zeros(len(a), dtype=bool))
    world = core.World([Ground(), CUBE], UNMOVED)
    assert world.overlap(core.Sphere(1), at([(500, 0, 0.5), (0, 0, 1.5)])).tolist() == [[0, 0]]
    assert world.contains((500, 0, -1)) == [0]
    assert world.closest_point((500, 0, 3)).distance == [3]
    assert world.ray_cast((0, 0, 5), (0, 0, -1), mask=[False, True]).distance == pytest.approx([4])
    with pytest.raises(ValueError, match="row 0 is neither"):
        world.ray_cast((0, 0, 5), (0, 0, -1))


@pytest.mark.parametrize(("bodies", "rows"), [(0, 0), (0, 2), (2, 0)])
def test_empty_worlds_and_queries(bodies, rows):
    world, points = core.World([CUBE, Egg()][:bodies], at(np.zeros((bodies, 3)))), np.ones((rows, 3))
    world.move([], [])
    poses = at(points)
    for found in world.ray_cast(points, points), world.closest_point(points), world.shape_cast(POINT, poses, poses):
        assert found.body.tolist() == [-1] * rows
        assert found.point.shape == (rows, 3)
    assert world.contains(points).tolist() == [-1] * rows
    assert world.overlap(POINT, poses).shape == (0, 2)
    assert world.triangles_in(points, points).corners.shape == (0, 3, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: core.World([CUBE, "cube"], UNMOVED), "shapes: row 1 is not a shape"),
        (lambda world: world.move([0, 2], UNMOVED), "bodies: row 1 is no body"),
        (lambda world: world.move([0], [UNMOVED] * 2), "poses must have one row"),
        (lambda world: world.ray_cast((0, 0, 0), [(1, 0, 0), (0, 0, 0)]), "directions: row 1 is zero"),
        (lambda world: world.ray_cast(np.ones((2, 3)), np.ones((3, 3))), "origins has 2, directions has 3"),
        (lambda world: world.closest_point((0, 0, 0), [1, np.nan]), "max_distance: row 1 holds NaN"),
        (lambda world: world.closest_point((0, 0, 0), -1), "max_distance: row 0 is negative"),
        (lambda world: world.contains([(0, 0, 0), (0, np.inf, 0)]), "points: row 1 holds NaN or infinity"),
        (lambda world: world.contains((0, 0, 0), mask=[0, 1]), "mask must hold one boolean"),
        (lambda world: world.overlap(POINT, UNMOVED, ignore=-2), "ignore: row 0 is no body"),
        (lambda world: world.shape_cast(POINT, UNMOVED, np.ones((4, 4))), "end: row 0 is not affine"),
        (lambda world: world.triangles_in((0, 0, 0), (1, -1, 1)), "high: row 0 is below low"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(core.World([CUBE, Egg()], UNMOVED))


def test_the_manual_runs():
    page = Path(__file__).parents[2] / "docs" / "world.md"
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert outcome.attempted > 15
    assert not outcome.failed
