"""Whole sweeps of levels that move by formula."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from collision_check import core
from collision_check.core import dispatch
from collision_check.core.level.errors import LimitError
from collision_check.core.level.findings import Kind
from collision_check.core.level.sweep import Surface, Timeline
from collision_check.core.mesh.store import MeshStore
from collision_check.core.world import World
from support import surfaces
from support.animations import Scripted, stretches
from support.surfaces import ball, bottomless, box, pose, random_pose, sheet

WALL = box(0.1, 4, 4), pose()
FLOOR = box(40, 40, 1), pose((0, 0, -0.5))
PANE = sheet(4, cuts=2), pose(turn=(0, np.pi / 2, 0))
WORLDS = {
    "turned": pose(turn=(0.4, -0.7, 2.1)),
    "mirrored": pose((3, 2, 1), (0.3, 0.2, 0.1), (1, -1, 1)),
    "far": pose((700, -900, 80), (0, 0, 0.5)),
}


def shot(frame):
    """10 m a frame, and at the origin on frame 5.43."""
    return pose((10 * (frame - 5.43), 0, 0))


def test_tunneling_is_explained():
    (finding,) = Scripted(Wall=WALL, Bullet=(box(0.1, 0.1, 0.1), shot)).swept().findings
    stretch = finding.stretch
    assert (finding.kind, finding.a.body.object, finding.b.body.object) == (Kind.TUNNELING, "Bullet", "Wall")
    assert (stretch.start, stretch.end) == pytest.approx((5.4201, 5.4399), abs=6e-5)
    assert (stretch.tick_before, stretch.tick_after, finding.frame) == (5, 6, stretch.start)
    assert (stretch.speed, finding.depth) == pytest.approx((240, 0.1), rel=1e-3)
    assert finding.point[0] == pytest.approx(-0.05, abs=2e-3) and np.abs(finding.point[1:]).max() < 0.051
    assert finding.a.pose[0, 3] == pytest.approx(-0.099, abs=6e-4)
    assert [ghost.pose[0, 3] for ghost in stretch.ghosts] == pytest.approx([-4.3, 5.7])
    assert stretch.path[[0, -1], 0] == pytest.approx([-4.3, 5.7], abs=0.051)
    assert len(finding.marks.lines) and len(finding.marks.faces)


def test_a_straight_path_is_not_sampled_just_to_be_drawn():
    animation = Scripted(Wall=WALL, Bullet=(box(0.1, 0.1, 0.1), shot))
    path = animation.swept().findings[0].stretch.path
    assert np.diff(path[:, 0]) == pytest.approx(10 / 16) and 5 + 15 / 16 not in animation.asked


def test_the_safe_tick_rate_catches_it_and_a_little_less_may_not():
    rate = Scripted(Wall=WALL, Bullet=(box(0.1, 0.1, 0.1), shot)).swept().findings[0].stretch.safe_tick_rate

    def kind(first, rate):
        animation = Scripted((first, 6), Wall=WALL, Bullet=(box(0.1, 0.1, 0.1), shot))
        return animation.swept(tick_rate=rate).findings[0].kind

    # The second range puts a tick just before the stretch.
    assert {kind(first, rate) for first in (5, 5.42)} == {Kind.COLLISION}
    assert kind(5.42, 0.98 * rate) is Kind.TUNNELING


def test_speed_is_that_of_the_place_that_hits():
    blade = surfaces.blocks((0, 2), (-0.01, 0.01), (-0.1, 0.1)), lambda frame: pose(turn=(0, 0, 3 * (frame - 1)))
    (finding,) = Scripted((1, 2), Blade=blade, Post=(box(0.02, 0.02, 1), pose((0, 1.5, 0)))).swept().findings
    assert finding.stretch.speed == pytest.approx(1.5 * 3 * 24, rel=0.02)
    assert np.linalg.norm(finding.stretch.path[:, :2], axis=1) == pytest.approx(1.5, abs=0.02)


@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_answers_do_not_depend_on_where_the_level_is(world):
    room = surfaces.blocks((-3.5, -3, 3, 3.5), (-3.5, -3, 3, 3.5), (-0.5, 0, 3), [(1, 1, 1)]), pose((0, 20, 0))
    result = Scripted(
        world=world,
        Pane=PANE,
        Card=(sheet(1), lambda frame: shot(frame) @ PANE[1]),
        Room=room,
        Crate=(box(), lambda frame: pose((0.028 * (frame - 1) ** 2, 20, 0.5))),
        Top=(box(), lambda frame: pose((-1.5, 18.5, 0.5), (0, 0, frame))),
        Left=(box(), pose((0, -20, 0))),
        Twin=(box(), lambda frame: pose((2 - 0.125 * frame, -20, 0))),
    ).swept()
    expected = [(5.43, 5.43), (8.008, 11), (1 + np.sqrt(2.501 / 0.028), 11)]
    assert np.array(stretches(result)) == pytest.approx(np.array(expected), abs=0.005)
    assert len(result.findings) == 3 and not result.unchecked


def tumbling(rng):
    """A path with no two frames alike: a swerve, a spin about a moving axis and a pulse of scale."""
    start, (swing, beat, phase) = random_pose(rng, 0.5, mirror=rng.random() < 0.3), rng.uniform(0.5, 2, (3, 3))
    spin, pulse = rng.normal(0, 1.5, 3), rng.uniform(0, 0.3, 3)
    return lambda t: pose(swing * np.sin(2 * beat * t + 3 * phase), spin * t, 1 + pulse * np.sin(t)) @ start


def assert_agrees(result, frames, depths, labels):
    """Every snapshot that is clearly deep lies in a stretch, and hardly any other does."""
    own = [finding.stretch for finding in result.findings if finding.labels == labels]
    within = np.array([(frames >= s.start - 1e-3) & (frames <= s.end + 1e-3) for s in own]).reshape(-1, len(frames))
    assert within.any(axis=0)[depths > 0.002].all()
    assert (within.any(axis=0) & (depths <= 0)).sum() <= 2 * len(own)


@pytest.mark.parametrize("seed", range(3))
def test_convex_bodies_against_signed_distances(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.uniform(0.02, 1.2, (4, 3))
    paths = [tumbling(rng) for _ in sizes]
    result = Scripted((0, 3), **{f"B{n}": (box(*sizes[n]), paths[n]) for n in range(4)}).swept()
    frames = np.linspace(0, 3, 600)
    poses = [np.array([path(frame) for frame in frames]) for path in paths]
    for a, b in zip(*np.triu_indices(4, 1), strict=True):
        found = core.signed_distance(core.Box(sizes[a] / 2), poses[a], core.Box(sizes[b] / 2), poses[b])
        assert_agrees(result, frames, -found.distance, [f"B{a}", f"B{b}"])
    assert result.findings and not result.unchecked


@pytest.mark.parametrize("seed", range(3))
def test_concave_open_and_deforming_bodies_against_dense_snapshots(seed):
    rng = np.random.default_rng(seed)
    flag = sheet(2, cuts=4)
    x, y, _ = flag.vertices.T
    items = {
        "Bowl": (ball(0.7, 4, dent=1.0), tumbling(rng)),
        "Cup": (bottomless(box(0.5, 0.3, 0.6)), tumbling(rng)),
        "Flag": (
            flag,
            pose(),
            lambda t: flag.vertices + np.outer(0.4 * np.sin(3 * t) * np.cos(2 * x + y + t), (0, 0, 1)),
        ),
    }
    animation = Scripted((0, 2), **items)
    result, store, frames = animation.swept(), MeshStore(), np.linspace(0, 2, 400)
    placed = [
        World(
            [core.Mesh(item[2](frame), flag.triangles) if len(item) > 2 else item[0] for frame in frames],
            np.array([animation.pose(body, frame) for frame in frames]),
            store=store,
        ).instances(np.arange(len(frames)))
        for body, item in enumerate(items.values())
    ]
    for a, b in zip(*np.triu_indices(3, 1), strict=True):
        found = dispatch.penetration(placed[a], placed[b], 0.001)
        assert_agrees(result, frames, found.depth, [list(items)[a], list(items)[b]])
    assert result.findings and not result.unchecked


def test_overlaps_run_on_through_a_thousand_keys():
    result = Scripted(
        cuts=[4.5, *np.linspace(1.001, 1.999, 1019)],
        Floor=FLOOR,
        Sunk=(box(), lambda frame: pose((9, 9, 0.4 + 0.1 * max(frame - 8, 0)))),
        Diver=(box(), lambda frame: pose((-9, 9, 0.1 + 0.1 * abs(frame - 6)))),
        Pane=(PANE[0], pose((0, 0, 5)) @ PANE[1]),
        Card=(sheet(1), lambda frame: pose((min(frame - 4.5, 0) + max(frame - 7, 0), 0, 5)) @ PANE[1]),
    ).swept()
    assert np.array(stretches(result)) == pytest.approx(np.array([(1, 8.99), (2.01, 9.99), (4.5, 7)]), abs=0.005)
    assert sorted(finding.depth for finding in result.findings) == pytest.approx([0, 0.1, 0.4], abs=1e-3)


def test_open_air_needs_no_more_samples_than_the_probes():
    animation = Scripted(Floor=FLOOR, Drone=(box(), lambda frame: pose((0.1 * frame**2, 0, 5), (0, 0, 0.2 * frame))))
    assert animation.swept().clean
    assert len(set(animation.asked)) == 1 + 10 * 3


def test_only_times_that_float32_holds_are_asked_for():
    animation = Scripted((5000.3, 5003), Wall=WALL, Bullet=(box(), lambda frame: pose((30 * np.sin(frame), 0, 0))))
    assert animation.swept(tick_rate=7).findings
    assert all(float(np.float32(frame)) == frame for frame in animation.asked)


def test_focus_and_rules_choose_the_pairs():
    animation = Scripted(Wall=WALL, Other=(WALL[0], pose((9, 0, 0))), Bullet=(box(0.1, 0.1, 0.1), shot))
    animation.level = replace(animation.level, focus=np.array([False, True, False]))
    assert [finding.labels for finding in animation.swept().findings] == [["Bullet", "Other"]]
    animation.level.bodies[2].parents = ("Other",)
    assert not animation.swept(check_parents=False).findings


def test_what_flies_does_not_float_and_what_stays_does():
    animation = Scripted(
        Floor=FLOOR, Lamp=(box(), pose((9, 9, 3))), Drone=(box(), lambda frame: pose((0.1 * frame, 0, 3)))
    )
    assert {finding.a.body.object for finding in animation.swept(floating=True).findings} - {"Floor"} == {"Lamp"}


def test_a_bar_that_shrinks_through_nothing_leaves_the_post_for_a_while():
    bar = box(4, 0.2, 0.2), lambda frame: pose(scale=(3.1 - 2.1 * frame, 1, 1))
    result = Scripted((1, 2), Bar=bar, Post=(box(0.2, 1, 1), pose((1.1, 0, 0)))).swept()
    assert np.array(stretches(result)) == pytest.approx(np.array([(1, 2.5995 / 2.1), (3.6005 / 2.1, 2)]), abs=0.001)


@pytest.mark.parametrize("world", [None, *WORLDS.values()], ids=["plain", *WORLDS])
@pytest.mark.parametrize("deforms", [False, True])
def test_a_fine_pawl_that_is_in_a_fine_rack_on_every_frame_leaves_it_between_them(deforms, world):
    """A step is too short for its size to be cut, and has too many triangles near each other for a first look."""
    tooth = surfaces.subdivided(box(0.02, 0.5, 0.5), 2)
    rack = surfaces.joined(*(surfaces.moved(tooth, pose((0.1 * k, 0, 0))) for k in range(12)))
    pawl = surfaces.joined(surfaces.subdivided(box(0.02, 0.4, 0.4), 2), surfaces.moved(box(), pose((0, 0, 1))))

    def bent(frame):
        return (pawl.vertices * (1, 0.99 + 0.01 * frame, 1) + (0.1 * (frame - 1), 0, 0)).astype(np.float32)

    mover = (pawl, pose(), bent) if deforms else (pawl, lambda frame: pose((0.1 * (frame - 1), 0, 0)))
    result = Scripted((1, 4), world=world, Rack=(rack, pose()), Pawl=mover).swept()
    expected = np.array([(1, 1.19), (1.81, 2.19), (2.81, 3.19), (3.81, 4)])
    assert np.array(stretches(result)) == pytest.approx(expected, abs=0.005)


def test_a_single_frame_is_a_check_at_rest():
    result = Scripted((5.43, 5.43), Wall=WALL, Bullet=(box(0.3, 0.1, 0.1), shot)).swept()
    assert [finding.kind for finding in result.findings] == [Kind.INTERSECTING]


def test_a_search_that_runs_out_of_steps_says_so():
    pin = box(0.1, 0.1, 0.1), lambda frame: pose((0.1 + 0.06 * np.sin(9000 * frame), 0, 0))
    (entry,) = Scripted((1, 2), Wall=WALL, Pin=pin).swept().unchecked
    assert (entry.object, entry.other) == ("Pin", "Wall") and 1 <= entry.start < entry.end <= 2


def test_frames_that_take_too_much_memory_are_listed_and_the_rest_are_swept():
    class Swelling(Scripted):
        def at(self, frame):
            # Half a gigabyte of vertices that takes no room.
            huge = Surface(np.broadcast_to(np.zeros(3), (22_000_000, 3)), np.zeros((1, 3), dtype=int))
            return replace(super().at(frame), surfaces={1: huge} if frame > 9 else {})

    result = Swelling(Wall=WALL, Bullet=(box(0.1, 0.1, 0.1), shot)).swept()
    assert [finding.kind for finding in result.findings] == [Kind.TUNNELING]
    assert [(entry.object, entry.start, entry.end) for entry in result.unchecked] == [("Bullet", 9, 11)]


def test_too_many_frames_are_refused():
    with pytest.raises(LimitError, match="100,000 frames"):
        Timeline(0, 100_001, 24)


def test_far_from_the_origin_the_tolerance_widens_with_a_warning():
    slider = box(), lambda frame: pose((0.1 * frame**2, 0, 0.497))
    result = Scripted(world=pose((90_000, 0, 0), (0.3, 0.2, 0.1)), Floor=FLOOR, Crate=slider).swept()
    assert result.clean and "widened" in result.warnings[0]


@pytest.mark.parametrize("spin", [0, 0.05])
@pytest.mark.parametrize("speed", [1, 100])
def test_dense_convex_bodies_graze_and_miss(spin, speed):
    def passing(gap):
        def path(frame):
            return pose((speed * (frame - 1.43), 0.6 * (1 + gap), 0.8 * (1 + gap)), (0, spin * frame, 0))

        return Scripted((1, 2), A=(ball(0.5, 24), pose()), B=(ball(0.5, 24), path)).swept()

    assert passing(0.002).clean
    half_chord = np.sqrt(0.999**2 - 0.98**2) / speed
    ((start, end),) = stretches(passing(-0.02))
    assert (start, end) == pytest.approx((1.43 - half_chord, 1.43 + half_chord), abs=0.15 * half_chord)


def test_a_rocking_convex_body_that_lifts_its_corners_out_for_a_moment_overlaps_twice():
    crate = box(), lambda frame: pose((0, 0, 0.505), (0.2 * (frame - 1.43), 0, 0))
    tilt = 0.006 / 0.5 / 0.2
    expected = np.array([(1, 1.43 - tilt), (1.43 + tilt, 2)])
    assert np.array(stretches(Scripted((1, 2), Floor=FLOOR, Crate=crate).swept())) == pytest.approx(expected, abs=0.005)


def test_a_deforming_mesh_whose_welds_come_apart_is_still_followed():
    halves = surfaces.joined(surfaces.blocks((-1, 0), (-1, 1), (-1, 1)), surfaces.blocks((0, 1), (-1, 1), (-1, 1)))
    right = np.arange(len(halves.vertices)) >= len(halves.vertices) // 2
    doors = halves, pose(), lambda t: halves.vertices + np.outer(right * max(t - 2, 0), (1, 0, 0))
    result = Scripted((1, 5), Doors=doors, Post=(box(0.2, 0.2, 3), pose((0.8, 0, 0)))).swept()
    assert np.array(stretches(result)) == pytest.approx(np.array([(1, 2.899)]), abs=0.005)


def test_a_mirrored_solid_stays_solid_as_it_deforms():
    block = box(3, 3, 3)
    taper = block, pose(scale=(-1, 1, 1)), lambda t: block.vertices * (1 + 0.01 * (t - 1) * block.vertices[:, 2:])
    assert stretches(Scripted((1, 3), Block=taper, Stone=(box(), pose())).swept()) == [(1, 3)]


def bearing(radius):
    return surfaces.lathe([(radius, -0.1), (0.2, -0.1), (0.2, 0.1), (radius, 0.1), (radius, -0.1)], 32), pose()


SHAFT = surfaces.lathe([(0, -0.5), (0.1, -0.5), (0.1, 0.5), (0, 0.5)], 32)


@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_a_shaft_that_its_radius_clears_is_not_followed_round(world):
    animation = Scripted(world=world, Bearing=bearing(0.103), Shaft=(SHAFT, lambda frame: pose(turn=(0, 0, frame / 2))))
    assert animation.swept().clean
    assert len(set(animation.asked)) == 1 + 10 * 3


def test_a_shaft_that_leaves_its_axis_and_a_cam_that_reaches_a_pin_are_followed():
    def drifting(frame):
        return pose((0.01 * max(frame - 2, 0), 0, 0), (0, 0, frame / 2))

    ((start, end),) = stretches(Scripted((1, 3), Bearing=bearing(0.103), Shaft=(SHAFT, drifting)).swept())
    assert 2.3 < start < 2.5 and end == 3

    cam = surfaces.blocks((-0.1, 1), (-0.01, 0.01), (-0.1, 0.1)), lambda frame: pose(turn=(0, 0, frame))
    for pin, count in (0.95, 1), (1.05, 0):
        assert len(Scripted((1, 2), Cam=cam, Pin=(box(0.02, 0.02, 1), pose((0, pin, 0)))).swept().findings) == count


def test_a_garment_that_comes_free_for_part_of_a_step_overlaps_twice():
    body, strip = sheet(2, cuts=4), surfaces.moved(sheet(0.4, cuts=2), pose((0.1, 0.1, 0), (1.5, 0, 0.3)))

    def swaying(mesh, lift):
        def vertices(t):
            bend = np.outer(0.002 * np.sin(t) * (mesh.vertices[:, 0] + 1) ** 2 * mesh.vertices[:, 1], (0, 1, 0))
            return mesh.vertices + bend + (0.1 * t, 0, lift * np.exp(-(((t - 4.5) / 0.2) ** 2)))

        return mesh, pose(), vertices

    result = Scripted((1, 8), Body=swaying(body, 0), Strip=swaying(strip, 0.4)).swept()
    half = 0.2 * np.sqrt(np.log(0.4 / (0.2 * np.sin(1.5) - 0.001)))
    assert np.array(stretches(result)) == pytest.approx(np.array([(1, 4.5 - half), (4.5 + half, 8)]), abs=0.005)


def test_a_loose_vertex_of_a_deforming_mesh_hits_nothing():
    flag = sheet(1, cuts=2)
    flag = core.Mesh(np.vstack([flag.vertices, (0, 0, -1.3)]), flag.triangles)
    waving = flag, pose((0, 0, 1)), lambda t: flag.vertices + np.outer(0.1 * t * flag.vertices[:, 0] ** 2, (0, 0, 1))
    assert Scripted((1, 4), Floor=FLOOR, Flag=waving).swept().clean


def test_many_things_that_appear_between_frames_are_found_where_they_first_show():
    def spark(n):
        return box(0.1, 0.1, 0.1), lambda t: pose((10 * (t - 2.45), 30 * n, 0)) if t > 2.4 + n / 50 else None

    animation = Scripted((1, 4), Wall=WALL, **{f"Spark{n}": spark(n) for n in range(12)})
    assert np.array(stretches(animation.swept())) == pytest.approx(np.array([(2.44, 2.46)]), abs=0.001)


def test_a_fast_thing_that_shows_briefly_among_many_slow_ones_is_found():
    def mote(n):
        return box(0.1, 0.1, 0.1), lambda t: pose((0.01 * t, 30 * n, 0)) if t > 2.4 + n / 50 else None

    shot = box(0.1, 0.1, 0.1), lambda t: pose((10 * (t - 2.45), 0, 0)) if 2.3 < t < 2.6 else None
    animation = Scripted((1, 4), Wall=WALL, Shot=shot, **{f"Mote{n}": mote(n) for n in range(1, 12)})
    assert np.array(stretches(animation.swept())) == pytest.approx(np.array([(2.44, 2.46)]), abs=0.001)


@pytest.mark.parametrize("reordered", [False, True])
def test_doubled_water_is_one_duplicate_and_needs_no_more_samples_than_the_probes(reordered):
    def water(mesh, lift):
        x = mesh.vertices[:, 0]
        return mesh, pose((0, 0, lift)), lambda t: mesh.vertices + np.outer((t - 1) * np.sin(x) / 50, (0, 0, 1))

    lake = sheet(10, cuts=10)
    copy = surfaces.shuffled(lake, np.random.default_rng(0)) if reordered else lake
    animation = Scripted(A=water(lake, 0), B=water(copy, 5e-4))
    assert [finding.kind for finding in animation.swept().findings] == [Kind.DUPLICATE]
    assert len(set(animation.asked)) == 1 + 10 * 3


def test_the_example_in_the_manual_runs():
    text = (Path(__file__).parents[2] / "docs" / "sweeps.md").read_text("utf-8")
    names = {}
    exec(text.split("```python")[1].split("```")[0], names)
    assert names["finding"].stretch.safe_tick_rate == pytest.approx(1200, rel=0.05)
