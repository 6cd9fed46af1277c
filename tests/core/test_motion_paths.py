import numpy as np
import pytest

from collision_check import core
from collision_check.core.base.vectors import dot, length, unit
from collision_check.core.bvh.moving import CarriedTrees, RefitTrees, moving_pairs, overlap_interval
from collision_check.core.bvh.tree import build_bvh
from collision_check.core.ccd.features import triangle_times
from collision_check.core.ccd.moving_shapes import MovingShapes, box_corners
from collision_check.core.ccd.paths import Paths
from collision_check.core.ccd.triangles import MovingTriangles, TrianglePairs
from collision_check.core.convex.surface import CORNERS
from collision_check.core.shapes.table import ShapeTable
from support.motions import pose, poses_between, random_motions

TIMES = np.linspace(0, 1, 41)


@pytest.fixture
def rng():
    return np.random.default_rng(4)


@pytest.fixture
def paths(rng):
    return Paths.between(*random_motions(rng, 200, stretch=0.8))


def test_paths_match_polar_decomposition_and_slerp(rng):
    start, end = random_motions(rng, 30, stretch=1.0)
    found = np.stack([Paths.between(start, end).poses_at(time) for time in TIMES], axis=1)
    expected = [poses_between(*ends, TIMES) for ends in zip(start, end, strict=True)]
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("angle", [1e-12, 1e-7, 1, np.pi - 1e-7, np.pi])
def test_every_angle_keeps_its_precision(angle):
    paths = Paths.between(pose()[None], pose(turn=np.array([2, -3, 6]) / 7 * angle)[None])
    assert paths.angle[0] == pytest.approx(angle, abs=1e-14)
    assert np.abs(paths.growth).max() < 1e-14


@pytest.mark.parametrize("scale", [(0, 0, 0), (1, 0, 0), (2, 0, 1), (-1, 1, 1), (2, 1, -3), (-1, 0, 1), (3, 2, 1)])
@pytest.mark.parametrize("backward", [False, True])
def test_a_scale_to_or_through_zero_turns_nothing(scale, backward):
    if scale == (-1, 0, 1):  # Flat and mirrored is also flat and turned over; only a mirrored start rules that out.
        ends = [pose(turn=(1, 2, 0), scale=(-1, 1, 1)), pose(turn=(1, 2, 0), scale=scale)]
    else:
        ends = [pose(turn=(1, 2, 0)), pose(turn=(1, 2, 0), scale=scale)]
    start, end = ends[::-1] if backward else ends
    halfway = Paths.between(start[None], end[None]).poses_at(0.5)[0]
    np.testing.assert_allclose(halfway, (start + end) / 2, atol=1e-6)


def test_a_flat_pose_turns_like_any_other():
    flat = (1, 1, 0)
    paths = Paths.between(pose(scale=flat)[None], pose(turn=(2.5, 0, 0), scale=flat)[None])
    np.testing.assert_allclose(paths.poses_at(0.4)[0], pose(turn=(1, 0, 0), scale=flat), atol=1e-8)


def test_both_ends_are_met_whatever_the_matrices(rng):
    start, end = np.tile(np.eye(4), (2, 2000, 1, 1))
    start[:, :3], end[:, :3] = rng.integers(-1, 2, (2, 2000, 3, 4))
    paths = Paths.between(start, end)
    np.testing.assert_allclose([paths.poses_at(0), paths.poses_at(1)], [start, end], atol=1e-13)


def test_a_part_of_a_path_follows_the_whole(rng, paths):
    begin, end = np.sort(rng.random((2, len(paths))), axis=0)
    np.testing.assert_allclose(
        paths.during(begin, end).poses_at(0.3), paths.poses_at(begin + 0.3 * (end - begin)), atol=1e-13
    )


def test_velocities_are_the_derivative_of_places(rng, paths):
    points = rng.normal(size=(3, 2, len(paths)))
    slope = (paths.points_at(0.3 + 1e-6, points) - paths.points_at(0.3 - 1e-6, points)) / 2e-6
    np.testing.assert_allclose(paths.velocities_at(0.3, points), slope, atol=1e-7)


def test_bounds_on_speed_stray_and_reach_hold_and_are_nearly_met(rng, paths):
    points, direction = rng.normal(size=(3, 4, len(paths))), unit(rng.normal(size=(3, len(paths))))
    places = np.stack([paths.points_at(time, points) for time in TIMES], axis=1)
    off_chord = places - places[:, :1] - TIMES[:, None, None] * (places[:, -1:] - places[:, :1])
    velocities = np.diff(places, axis=1) / TIMES[1]
    origins = np.stack([paths.origin_at(time) for time in TIMES], axis=1)[:, :, None]
    for seen, bound in [
        (dot(velocities, direction), paths.speed_along(direction, points)),
        (length(off_chord), paths.deviation(points)),
        (np.abs(dot(off_chord, direction)), paths.deviation(points, direction)),
        (length(places - origins), paths.max_radius(points)),
    ]:
        assert (seen.max(axis=(0, 1)) <= bound + 1e-12).all()
        assert (seen.max(axis=(0, 1)) > 0.7 * bound).any()


def test_swept_capsules_hold_the_whole_motion(rng, paths):
    centre = rng.normal(size=(3, 1, 1))
    shapes = MovingShapes(ShapeTable([core.Hull(centre[:, 0, 0] + CORNERS)]), np.zeros(len(paths), dtype=int), paths)
    first, last, radius = shapes.swept_capsules()
    on_sphere = centre + np.sqrt(3) * unit(rng.normal(size=(3, 20, len(paths))))
    for time in TIMES:
        assert (length(paths.points_at(time, on_sphere) - (first + time * (last - first))[:, None]) <= radius).all()


def test_moving_boxes_meet_only_when_they_are_there_together():
    def boxes(*centres):
        return np.array([[np.array(centre) + half for half in (-0.5, 0.5)] for centre in centres])

    along_x = boxes((-5, 0, 0), (5, 0, 0))
    assert overlap_interval(along_x, boxes((0, -5, 0), (0, 5, 0))) == pytest.approx((0.4, 0.6))
    enter, leave = overlap_interval(along_x, boxes((0, -1, 0), (0, 9, 0)))
    assert enter > leave


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_moving_trees_give_every_pair_of_leaves_that_meets(rng, dtype):
    """A carried tree against a refit one, judged by testing all pairs."""
    low = rng.uniform(-3, 3, (3, 150))
    tree = build_bvh(low, np.array([150]))
    low = low[:, tree.order]
    tree.fit(low, low + 0.3)
    maps = np.array([pose((-2, 0, 0))[:3], pose((2, 1, 0), (0.2, 0, 0.3))[:3]])
    corners = np.einsum("eij,jkn->eikn", maps[..., :3], box_corners(low, low + 0.3)) + maps[..., 3, None, None]
    carried = np.stack([corners.min(axis=2), corners.max(axis=2)], axis=1)
    loose = rng.uniform(-3, 3, (1, 1, 3, 120)) + rng.normal(0, 0.3, (2, 1, 3, 120)) + np.reshape([0, 0.2], (2, 1, 1))
    a = CarriedTrees(tree, tree.roots, maps[..., None], np.zeros((3, 1)), dtype)
    b = RefitTrees(loose, np.array([120]), np.array([0]))
    _, first, second = np.hstack(list(moving_pairs(a, b, np.array([0.05]), lambda rows, enter: enter <= 1)))
    enter, leave = overlap_interval(carried[..., None], loose[..., None, :], 0.05)
    expected = list(zip(*np.nonzero(enter <= leave), strict=True))
    assert sorted(zip(first, b.tree.order[second], strict=True)) == expected and len(expected) > 100


def test_separating_axes_dismiss_most_misses_and_bracket_every_hit(rng):
    ends = rng.normal(size=(4, 3, 1, 2000)) + 0.6 * np.repeat(rng.normal(size=(2, 3, 3, 2000)), 2, axis=0)
    ends += 0.05 * rng.normal(size=ends.shape)
    gaps, times = np.full(2000, 0.01), triangle_times(*ends, 0.01).time
    a, b = (MovingTriangles(corners, np.zeros((3, 2000))) for corners in (ends[:2], ends[2:]))
    (enter, leave), hit = TrianglePairs(a, b, gaps).intervals(gaps)[0], np.isfinite(times)
    assert hit.sum() > 100
    assert ((enter <= times + 1e-9) & (times <= leave + 1e-9))[hit].all()
    assert (enter > leave)[~hit].mean() > 0.8
