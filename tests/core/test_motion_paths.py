import numpy as np
import pytest

from collision_check.core.base.vectors import dot, length, unit
from collision_check.core.ccd import bounds as swept
from collision_check.core.ccd.features import triangle_times
from collision_check.core.ccd.paths import Paths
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


def test_swept_boxes_and_capsules_hold_the_whole_motion(rng, paths):
    lower = rng.normal(size=(3, len(paths)))
    upper = lower + rng.random(lower.shape)
    at_start, at_end = swept.end_boxes(paths, lower, upper)
    radius = rng.random(len(paths))
    first, last, grown = swept.swept_capsules(paths, lower, radius)
    on_sphere = lower[:, None] + radius * unit(rng.normal(size=(3, 20, len(paths))))
    for time in TIMES:
        corners = paths.points_at(time, swept.box_corners(lower, upper))
        low, high = at_start + time * (at_end - at_start)
        assert (corners >= low[:, None] - 1e-12).all() and (corners <= high[:, None] + 1e-12).all()
        assert (length(paths.points_at(time, on_sphere) - (first + time * (last - first))[:, None]) <= grown).all()


def test_boxes_and_capsules_meet_only_when_they_are_there_together():
    half, radius = np.full((3, 2), 0.5), np.full(2, 0.5)
    along_x = Paths.between(np.array([pose((-5, 0, 0))] * 2), np.array([pose((5, 0, 0))] * 2))
    along_y = Paths.between(
        np.array([pose((0, -5, 0)), pose((0, -1, 0))]), np.array([pose((0, 5, 0)), pose((0, 9, 0))])
    )
    enter, leave = swept.meeting_times(*(swept.end_boxes(paths, -half, half) for paths in (along_x, along_y)))
    assert (enter[0], leave[0]) == pytest.approx((0.4, 0.6))
    assert enter[1] > leave[1]
    capsules = (swept.swept_capsules(paths, 0 * half, radius) for paths in (along_x, along_y))
    assert swept.capsules_apart(*capsules).tolist() == [False, True]


def test_prisms_dismiss_most_misses_and_no_hit(rng):
    ends = rng.normal(size=(4, 3, 1, 2000)) + 0.6 * np.repeat(rng.normal(size=(2, 3, 3, 2000)), 2, axis=0)
    ends += 0.05 * rng.normal(size=ends.shape)
    hit, apart = np.isfinite(triangle_times(*ends, 0.01).time), swept.prisms_apart(*ends, 0.01)
    assert hit.sum() > 100
    assert not (hit & apart).any()
    assert apart[~hit].mean() > 0.8
