import numpy as np
import pytest

from collision_check import core
from collision_check.core.ccd import advancement, features, shape_cast
from collision_check.core.ccd.moving_shapes import MovingShapes
from collision_check.core.ccd.paths import Paths
from collision_check.core.shapes.posed import shape_table
from support.motions import block, pose, poses_between, random_motions
from support.surfaces import joined

HERE = pose()
CUBE = core.Box((0.5, 0.5, 0.5))
CUBE_MESH = block((-0.5, -0.5, -0.5), (0.5, 0.5, 0.5))
FLOORS = core.Box((50, 50, 1)), block((-50, -50, -1), (50, 50, 1))
UNDER = pose((0, 0, -1))
FORK = joined(block((-1, -0.6, -0.1), (1, -0.4, 0.1)), block((-1, 0.4, -0.1), (1, 0.6, 0.1)))
SHEET = core.Mesh([(-1, -1, 0), (1, -1, 0), (1, 1, 0.5), (-1, 1, 0)], [(0, 1, 2), (0, 2, 3)])
POINTS = np.random.default_rng(0).normal(size=(12, 3)) / 2
POLYTOPES = [core.Box((0.2, 0.5, 1)), core.Hull(POINTS + 0.5), core.Hull(POINTS * (1, 1, 0)), core.Hull(POINTS[:2])]
ROUND = [core.Sphere(0.6), core.Capsule(0.3, 0.6), core.Cylinder(0.5, 0.4), core.Cone(0.6, 0.7)]
MESHES = [FORK, SHEET, CUBE_MESH]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def random_pairs(rng, kinds_a, kinds_b, count, **motion):
    sides = [[kinds[index] for index in rng.integers(len(kinds), size=count)] for kinds in (kinds_a, kinds_b)]
    return [part for shapes in sides for part in (shapes, *random_motions(rng, count, 1.7, **motion))]


def assert_same_times(first, second, count):
    assert first.decided.all() and second.decided.all()
    np.testing.assert_allclose(first.time, second.time, atol=1e-6)
    assert ((first.time > 0) & (first.time < 1)).sum() > count // 8
    assert np.isinf(first.time).sum() > count // 8


@pytest.mark.parametrize(
    ("kinds", "count", "turning", "methods"),
    [
        (POLYTOPES + MESHES, 200, False, ("features", "raycast", "advancement")),
        (POLYTOPES + MESHES, 100, True, ("features", "advancement")),
        (POLYTOPES + ROUND + MESHES, 200, False, ("raycast", "advancement")),
    ],
)
@pytest.mark.parametrize("separation", [0, 0.05])
def test_the_methods_agree_where_each_applies(rng, kinds, count, turning, methods, separation):
    pairs = random_pairs(rng, kinds, kinds, count, stretch=0.5, turning=turning)
    first, *others = (core.time_of_impact(*pairs, method, separation=separation) for method in methods)
    for other in others:
        assert_same_times(first, other, count)


@pytest.mark.parametrize(
    ("kinds_a", "kinds_b"), [(POLYTOPES + ROUND,) * 2, (MESHES, POLYTOPES + ROUND), (MESHES, MESHES)]
)
@pytest.mark.parametrize("stretch", [0, 0.6])
def test_no_sampled_overlap_is_missed_and_every_hit_touches(rng, kinds_a, kinds_b, stretch):
    count, times = 40, np.linspace(0, 1, 60)
    a, start_a, end_a, b, start_b, end_b = pairs = random_pairs(rng, kinds_a, kinds_b, count, stretch=stretch)
    found = core.time_of_impact(*pairs)
    assert found.decided.all()

    def sample(query, moments):
        poses_a, poses_b = (
            np.concatenate([poses_between(start[row], end[row], moments[row]) for row in range(count)])
            for start, end in ((start_a, end_a), (start_b, end_b))
        )
        return query(np.repeat(a, moments.shape[1]), poses_a, np.repeat(b, moments.shape[1]), poses_b)

    overlaps = sample(core.intersects, np.tile(times, (count, 1))).reshape(count, -1)
    assert (found.time <= np.where(overlaps, times, np.inf).min(axis=1)).all()
    np.testing.assert_array_equal(core.snapshots(*pairs, times), overlaps)
    on_the_way = (found.time > 0) & (found.time <= 1)
    assert on_the_way.sum() >= 5
    gaps = sample(core.signed_distance, np.minimum(found.time, 1)[:, None]).distance[on_the_way]
    assert (gaps >= 0).all() and (gaps < 1e-6).all()


@pytest.mark.parametrize("methods", [("raycast", "advancement", "features"), ("advancement", "features")])
def test_flat_shapes_in_singular_and_mirrored_lattice_poses(rng, methods):
    count, times = 250, np.linspace(0, 1, 9)
    kinds = [CUBE, core.Box((1, 0, 1)), *(core.Hull(np.eye(3)[:corners]) for corners in (1, 2, 3))]
    pairs = random_pairs(rng, kinds, kinds, count)
    for start, end in pairs[1:3], pairs[4:]:
        start[:, :3], end[:, :3] = rng.integers(-1, 2, (2, count, 3, 4))
        if "raycast" in methods:
            end[:, :3, :3] = start[:, :3, :3]
    first, *others = (core.time_of_impact(*pairs, method) for method in methods)
    assert (first.time <= np.where(core.snapshots(*pairs, times), times, np.inf).min(axis=1)).all()
    for other in others:
        assert first.decided.all() and other.decided.all()
        np.testing.assert_allclose(other.time, first.time, atol=1e-3)  # A graze is early by the root of the gap.


class Egg(core.Convex):
    def __init__(self, size):
        self.size = size

    def support(self, directions):
        leaning = directions * (1, 0.25, 0.09)
        return self.size * (leaning / np.sqrt((leaning * directions).sum(axis=1, keepdims=True)) + (1, 0, 0))


def test_times_depend_on_neither_the_unit_nor_the_place():
    def impacts(size, far):
        kinds = [core.Sphere(size), core.Cone(size, size), Egg(size), block((0, 0, 0), (size, size, size))]
        pairs = random_pairs(np.random.default_rng(3), kinds, kinds, 40, stretch=0.3)
        for poses in *pairs[1:3], *pairs[4:]:
            poses[:, :3, 3] = poses[:, :3, 3] * size + far
        return core.time_of_impact(*pairs)

    plain = impacts(1, 0)
    for size, far in (1e-4, 0), (1e6, 0), (1, 1e5):
        assert_same_times(impacts(size, far), plain, 40)


def test_a_grid_that_lands_flat_does_not_search_every_triangle(monkeypatch):
    grid = joined(*(block((x, y, 0), (x + 1, y + 1, 1)) for x in range(12) for y in range(12)))
    searched, search = [], features.triangle_times
    monkeypatch.setattr(features, "triangle_times", lambda *given: searched.append(given[0].shape[2]) or search(*given))
    found = core.time_of_impact(grid, pose((0, 0, 2)), HERE, grid, HERE, HERE)
    assert 0 <= 0.5 - found.time[0] < 1e-9
    assert 0 < sum(searched) < len(grid.triangles)


@pytest.mark.parametrize("bullet", [core.Sphere(0.5), CUBE, CUBE_MESH, core.Cylinder(0.5, 0.5)])
@pytest.mark.parametrize("wall", [core.Box((0.01, 4, 4)), block((-0.01, -4, -4), (0.01, 4, 4))])
@pytest.mark.parametrize("far", [0, 1e5])
def test_a_bullet_tunnels_between_snapshots(bullet, wall, far):
    pair = bullet, pose((far - 400, 0, 0)), pose((far + 600, 0, 0)), wall, pose((far, 0, 0)), pose((far, 0, 0))
    assert 0 <= 0.39949 - core.time_of_impact(*pair).time[0] < 1e-9
    assert core.snapshots(*pair, [0, 0.39, 0.4, 0.41, 1]).tolist() == [[False, False, True, False, False]]


@pytest.mark.parametrize("method", ["advancement", "features"])
def test_the_arc_is_followed_and_not_the_chord(method):
    hammer, post = core.Hull([(2, 0, -1), (2, 0, 1)]), core.Box((0.1, 0.5, 0.5))
    places = [HERE, pose((0, 2, 0))]
    found = core.time_of_impact(hammer, HERE, pose(turn=(0, 0, 3)), post, places, places, method)
    assert found.time[0] == np.inf
    assert 0 <= np.arccos(0.05) / 3 - found.time[1] < 1e-8  # The contact gap of a hull cut into features.


@pytest.mark.parametrize("shape", [core.Sphere(0.5), CUBE, CUBE_MESH])
@pytest.mark.parametrize(("scale", "expected"), [(0, 0.5), (1, 1 / 3), ((-1, 4, 4), 0.6)])
def test_growing_from_nothing_or_through_a_mirror(shape, scale, expected):
    found = core.time_of_impact(shape, pose(scale=scale), pose(scale=4), CUBE, pose((1.5, 0, 0)), pose((1.5, 0, 0)))
    assert 0 <= expected - found.time[0] < 1e-7


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize("gap", [1e-3, 1e-6])
@pytest.mark.parametrize(
    ("shape", "turn"),
    [
        (CUBE, (0, 0, 0)),
        (CUBE, (0, 0, 3)),
        (CUBE_MESH, (0, 0, 0)),
        (CUBE_MESH, (0, 0, 3)),
        (core.Sphere(0.5), (0, 3, 0)),
        (core.Cone(1, 0.5), (0, 0, 3)),
    ],
)
def test_sliding_spinning_and_rolling_on_a_tilted_floor_is_decided(floor, gap, shape, turn):
    tilt = pose((3, 1, 2), (0.3, -0.5, 0.2))
    start, end = tilt @ pose((-20, 0, 0.5 + gap)), tilt @ pose((20, 5, 0.5 + gap), turn)
    found = core.time_of_impact(shape, start, end, floor, tilt @ UNDER, tilt @ UNDER)
    assert (found.time[0], found.decided[0]) == (np.inf, True)


def test_a_wheel_rolls_and_a_rider_rides_at_any_gap():
    wheel = pose(turn=(np.pi / 2, 0, 0))
    start, end = pose((0, 0, 0.5 + 1e-6)) @ wheel, pose((9, 0, 0.5 + 1e-6), (0, 3, 0)) @ wheel
    assert core.time_of_impact(core.Cylinder(0.5, 0.1), start, end, FLOORS[0], UNDER, UNDER).time[0] == np.inf
    rider, tipped = block((1, 1, 1 + 1e-6), (2, 2, 2)), pose((4, 0, 0), (1, 1, 0))
    assert np.isinf(core.time_of_impact(rider, HERE, tipped, FLOORS, HERE, tipped).time).all()


def test_sliding_does_not_hide_a_later_hit():
    level = joined(block((-9, -9, -1), (9, 9, 0)), block((4, -9, 0), (5, 9, 3)))
    found = core.time_of_impact([CUBE, CUBE_MESH], pose((0, 0, 0.501)), pose((7, 0, 0.501)), level, HERE, HERE)
    np.testing.assert_allclose(found.time, 0.5, atol=1e-9)


def test_coplanar_triangles_meet_edge_on():
    triangle = core.Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)])
    for method in "features", "raycast", "advancement":
        found = core.time_of_impact(triangle, pose((-3, 0, 0)), pose((5, 0, 0)), triangle, HERE, HERE, method)
        assert 0 <= 0.25 - found.time[0] < 1e-9


@pytest.mark.parametrize("method", ["auto", "raycast", "advancement", "features"])
def test_starting_in_contact_crossed_or_inside_is_time_zero(method):
    starts = [pose((1, 0, 0)), pose((0.3, 0.2, 0.1), (1, 2, 3)), pose(scale=0.1), pose(scale=5)]
    ends = pose((20, 0, 0)) @ starts
    for a in CUBE, CUBE_MESH:
        for b in CUBE, CUBE_MESH:
            found = core.time_of_impact(a, starts, ends, b, HERE, HERE, method)
            assert found.time.tolist() == [0] * 4 and found.decided.all()


def test_arriving_exactly_at_the_end_is_a_hit():
    found = core.time_of_impact(
        [CUBE, CUBE_MESH, core.Sphere(0.5)], pose((3, 0, 0)), pose((1, 0, 0)), CUBE_MESH, HERE, HERE
    )
    np.testing.assert_allclose(found.time, 1, atol=1e-8)


def test_a_ball_passes_between_the_tines_of_a_concave_mesh():
    balls = [core.Sphere(0.39), core.Sphere(0.5)]
    found = core.time_of_impact(FORK, HERE, HERE, balls, pose((0, 0, 2)), pose((0, 0, -2)))
    np.testing.assert_allclose(found.time, [np.inf, 0.4], atol=1e-8)


@pytest.mark.parametrize("search", [advancement.advance, shape_cast.shape_cast])
def test_running_out_of_steps_is_undecided_and_early(rng, search):
    pairs = random_pairs(rng, ROUND, ROUND, 100, stretch=0.5, turning=False)
    a, b = (MovingShapes(*shape_table("a", shapes), Paths.between(*ends)) for shapes, *ends in (pairs[:3], pairs[3:]))
    cut_short, truth = search(a, b, np.zeros(100), max_steps=2), core.time_of_impact(*pairs).time
    assert (~cut_short.decided).sum() > 10
    assert (cut_short.time <= truth + 1e-8).all()
    assert (cut_short.time[~cut_short.decided] <= 1).all()


def test_deforming_meshes_agree_with_stretched_rigid_ones(rng):
    a, start_a, end_a, b, start_b, end_b = pairs = random_pairs(rng, MESHES, MESHES, 80, turning=False)
    end_a[:, :3, :3] *= 1.5
    placed = [
        [core.Mesh(mesh.vertices @ at[:3, :3].T + at[:3, 3], mesh.triangles) for mesh, at in zip(*side, strict=True)]
        for side in ((a, start_a), (a, end_a), (b, start_b), (b, end_b))
    ]
    assert_same_times(core.deforming_impact(*placed), core.time_of_impact(*pairs, "advancement"), 80)


def test_a_vertex_leaves_the_one_it_lay_on_and_pokes_through():
    corners = np.array([(0, 0, 3), (1, 0, 3), (0, 1, 3)] * 2, dtype=float)
    rest = core.Mesh(corners, [(0, 1, 2), (3, 4, 5)])
    corners[3, 2] = -1
    poking = core.Mesh(corners, rest.triangles)
    found = core.deforming_impact(rest, [poking, poking, rest], FLOORS[1], FLOORS[1], separation=[0, 1, 0])
    np.testing.assert_allclose(found.time, [0.5, 0.25, np.inf], atol=1e-9)


@pytest.mark.parametrize("turning", [False, True])
def test_swept_shapes_and_bounds_hold_the_whole_motion(rng, turning):
    shapes = 2 * (POLYTOPES + ROUND + MESHES)
    start, end = random_motions(rng, len(shapes), stretch=0.4, turning=turning)
    volumes, poses = core.swept_shapes(shapes, start, end)
    lower, upper = core.swept_bounds(shapes, start, end)
    directions = np.vstack([np.eye(3), -np.eye(3), rng.normal(size=(30, 3))])

    def heights(shape, at):
        local = directions @ at[:3, :3]
        shape = core.Hull(shape.vertices) if isinstance(shape, core.Mesh) else shape
        points = shape.support(local / np.linalg.norm(local, axis=1, keepdims=True))
        return (points * local).sum(axis=1) + directions @ at[:3, 3]

    for row, shape in enumerate(shapes):
        reached = np.max([heights(shape, at) for at in poses_between(start[row], end[row], np.linspace(0, 1, 20))], 0)
        held, bounds = heights(volumes[row], poses[row]), np.concatenate([upper[row], -lower[row]])
        assert (reached <= held + 1e-12).all() and (reached[:6] <= bounds + 1e-12).all()
        if not turning:
            np.testing.assert_allclose(bounds, reached[:6], atol=1e-12)
            assert isinstance(shape, core.Sphere) or np.allclose(held, reached)


def test_a_sphere_sweeps_a_capsule_that_queries_take():
    (capsule,), poses = core.swept_shapes(core.Sphere(0.5), pose((0, 0, 0)), pose((4, 0, 0), (1, 0, 0)))
    assert (capsule.radius, capsule.half_height) == pytest.approx((0.5, 2))
    assert core.intersects(capsule, poses, CUBE, [pose((3, 0.9, 0)), pose((3, 1.1, 0))]).tolist() == [True, False]


def test_poses_between_follow_the_arc():
    np.testing.assert_allclose(
        core.poses_between(HERE, pose((4, 0, 0), (0, 2, 0), 3), [0, 0.25]),
        [HERE, pose((1, 0, 0), (0, 0.5, 0), 1.5)],
        atol=1e-14,
    )


def test_swept_capsules_spare_the_search_of_wide_misses_and_keep_grazing_hits(monkeypatch):
    searched = []

    def counted(a, b, separation):
        searched.append(len(a))
        return shape_cast.shape_cast(a, b, separation)

    monkeypatch.setattr(advancement, "shape_cast", counted)
    ball, heights = core.Sphere(0.5), (1, 1.25, 1.26, 9)
    starts, ends = ([pose((1e6 + x, y, 0)) for y in heights] for x in (-4, 4))
    place = pose((1e6, 0, 0))
    found = core.time_of_impact(ball, starts, ends, ball, place, place, separation=[0, 0.25, 0.25, 0])
    assert found.time == pytest.approx([0.5, 0.5, np.inf, np.inf], abs=1e-4)
    assert (len(found), searched) == (4, [2])


def test_no_pairs():
    none = np.empty((0, 4, 4))
    assert core.time_of_impact([], none, none, CUBE_MESH, HERE, HERE).time.shape == (0,)
    assert core.deforming_impact([], [], SHEET, SHEET).time.shape == (0,)
    assert core.snapshots([], none, none, CUBE, HERE, HERE, [0, 1]).shape == (0, 2)
    assert core.swept_shapes([], none, none)[0] == []
    assert core.swept_bounds([], none, none)[0].shape == (0, 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"end_b": [HERE, HERE * np.nan]}, "end_b: row 1 holds NaN"),
        ({"start_a": np.eye(3)}, r"start_a must have shape \(n, 4, 4\)"),
        ({"end_a": [HERE, pose((1, 2, 3)).T]}, "end_a: row 1 is not affine"),
        ({"b": [CUBE, "cube"]}, "b: row 1 is not a shape"),
        ({"b": [CUBE, core.Shape()]}, "b: row 1 is neither"),
        ({"a": [CUBE] * 2, "end_b": [HERE] * 3}, "a has 2, end_b has 3"),
        ({"method": "guess"}, "method must be one of"),
        ({"method": "raycast", "end_b": [HERE, pose(turn=(0, 0, 1))]}, "end_b: row 1 turns"),
        ({"method": "features", "a": [CUBE, core.Sphere(1)]}, "a: row 1 is not a Box"),
        ({"separation": [0, -1]}, "separation: row 1 is negative"),
    ],
)
def test_bad_input_names_the_argument_and_row(changes, message):
    arguments = {"a": CUBE, "start_a": HERE, "end_a": HERE, "b": CUBE, "start_b": HERE, "end_b": HERE}
    with pytest.raises(ValueError, match=message):
        core.time_of_impact(**arguments | changes)


def test_bad_meshes_and_times_name_the_argument_and_row():
    with pytest.raises(ValueError, match="end_b: row 1 does not have the triangles of start_b"):
        core.deforming_impact(SHEET, SHEET, SHEET, [SHEET, FORK])
    with pytest.raises(ValueError, match="start_a: row 0 is not a Mesh"):
        core.deforming_impact(CUBE, SHEET, SHEET, SHEET)
    with pytest.raises(ValueError, match="a: row 1 has a vertex beyond"):
        core.time_of_impact([CUBE, core.Mesh(SHEET.vertices * 1e35, SHEET.triangles)], HERE, HERE, CUBE, HERE, HERE)
    with pytest.raises(ValueError, match="times: row 1 is not between 0 and 1"):
        core.snapshots(CUBE, HERE, HERE, CUBE, HERE, HERE, [0, 2])
