"""What a sweep says beyond the fault: remedies, the deepest frame, clearance over time, and swept volumes."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from collision_check.core.level.findings import Kind
from collision_check.core.level.options import Options
from collision_check.core.level.rules import Effect, Rule, Selector
from collision_check.core.level.sweep import clearance
from collision_check.core.level.sweep.volume import outer_triangles, swept_volume
from collision_check.core.tasks import finish
from support import surfaces
from support.animations import Scripted
from support.surfaces import box, pose

WORLDS = {"plain": pose(), "mirrored": pose((30, 20, 10), (0.3, -0.7, 2.1), (1, -1, 1))}
anywhere = pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
HEADROOM = (Rule(Effect.CLEARANCE, Selector("Lift"), Selector("Ceiling"), 1.8),)
FLOOR = box(40, 40, 1), pose((0, 0, -0.5))


def shot(speed=240.0, thickness=0.1, when=5.43, slant=0.0, world=None):
    """A 10 cm bullet and a wall, at 60 ticks a second."""

    def flight(frame):
        return pose(speed / 24 * (frame - when) * np.array([np.cos(slant), np.sin(slant), 0]))

    animation = Scripted((4, 7), world=world, Wall=(box(thickness, 40, 4), pose()), Bullet=(box(0.1, 0.1, 0.1), flight))
    (finding,) = animation.swept(tick_rate=60).findings
    return finding


@pytest.mark.parametrize(("world", "slant"), [(WORLDS["plain"], 0), (WORLDS["mirrored"], 0.9)], ids=WORLDS)
def test_the_safe_speed_and_thickness_are_just_enough(world, slant):
    finding = shot(slant=slant, world=world)
    speed, thickness = finding.safe_speed, finding.stretch.safe_thickness
    assert speed == pytest.approx(0.198 * 60 / np.cos(slant), rel=0.01)
    assert thickness == pytest.approx(4 * np.cos(slant) - 0.098, abs=0.01)
    # Half way between two ticks is the worst case.
    kinds = [shot(speed * more, when=5.4, slant=slant).kind for more in (0.99, 1.03)]
    kinds += [shot(thickness=thickness * more, when=5.4, slant=slant).kind for more in (1, 0.97)]
    assert kinds == [Kind.COLLISION, Kind.TUNNELING] * 2


def dip(x, depth, when, half):
    return box(0.4, 0.4, 0.4), lambda frame: pose((x, 0, 0.2 - depth + 0.3 * min(abs(frame - when) / half, 2)))


def test_a_graze_ranks_below_a_kick_and_a_small_bullet_above():
    grain = box(0.009, 0.009, 0.009), lambda frame: pose((10 * (frame - 5.43), 0, 3))
    pane = surfaces.sheet(2), pose((0, 0, 3), (0, np.pi / 2, 0))
    animation = Scripted(
        cuts=[2.5], Floor=FLOOR, Graze=dip(0, 0.0016, 2.5, 1), Kick=dip(2, 0.3, 7, 2), Bullet=grain, Pane=pane
    )
    bullet, kick, graze = animation.swept().findings
    assert [each.a.body.object for each in (bullet, kick, graze)] == ["Bullet", "Kick", "Graze"]
    assert (graze.kind, graze.stretch.safe_thickness) == (Kind.TUNNELING, None)
    assert (kick.deepest_frame, kick.depth) == pytest.approx((7, 0.3), abs=1e-3)


def lift(height, **more):
    """The gap is 3 m less the height."""
    car = box(2, 2, 0.2), lambda frame: pose((0, 0, height(frame) - 0.1))
    return Scripted(Lift=car, Ceiling=(box(8, 8, 0.2), pose((0, 0, 3.1))), **more)


@anywhere
def test_a_lift_that_stops_under_a_ceiling_breaks_the_rule(world):
    result = lift(lambda frame: 2.6 * min((frame - 1) / 7, 1), world=world).swept(rules=HEADROOM)
    (near,) = result.findings
    assert (near.kind, near.distance, near.closest_frame) == (Kind.NEAR, pytest.approx(0.4, abs=1e-4), 8)
    assert near.frame == 8 and not result.unchecked and not result.warnings


@pytest.mark.parametrize(("top", "gaps"), [(1.205, [1.795]), (1.195, [])])
def test_an_approach_between_frames_is_found_to_the_millimetre(top, gaps):
    result = lift(lambda frame: top - 4 * (frame - 5.55) ** 2).swept(rules=HEADROOM)
    assert [each.distance for each in result.findings] == pytest.approx(gaps, abs=1e-3) and not result.unchecked
    assert all(abs(each.closest_frame - 5.55) < 0.02 for each in result.findings)


@anywhere
def test_a_near_miss_and_a_bending_body_are_measured(world):
    bullet = box(0.1, 0.1, 0.1), lambda frame: pose((10 * (frame - 5.43), 0.4, 0))
    mesh = box(0.2, 0.2, 0.2)
    corner = np.arange(len(mesh.vertices)) == mesh.vertices.sum(axis=1).argmin()

    def bent(frame):
        return mesh.vertices - np.outer(corner, (0, 0, 0.8 * np.exp(-((frame - 8.5) ** 2))))

    animation = Scripted(
        world=world, Post=(box(0.5, 0.5, 2), pose()), Bullet=bullet, Blob=(mesh, pose((0, 0, 2.05)), bent)
    )
    found = {tuple(each.labels): each for each in animation.swept(clearance=0.2).findings}
    assert {pair: each.distance for pair, each in found.items()} == pytest.approx(
        {("Bullet", "Post"): 0.1, ("Blob", "Post"): 0.15}, abs=1.5e-3
    )
    assert found["Bullet", "Post"].closest_frame == pytest.approx(5.43, abs=0.031)


def test_what_touches_is_near_only_by_a_rule_and_what_overlaps_never():
    landing = lift(lambda frame: min(0.5 * frame, 3))
    assert not landing.swept(clearance=0.5).findings
    assert [(f.kind, round(f.distance, 4)) for f in landing.swept(rules=HEADROOM).findings] == [(Kind.NEAR, 0)]
    assert [f.kind for f in lift(lambda frame: min(0.5 * frame, 3.1)).swept(rules=HEADROOM).findings] == [
        Kind.COLLISION
    ]


def test_a_teleport_passes_nothing():
    jumper = box(), lambda frame: pose((-5 if frame < 4.5 else 5, 1.2, 0))
    result = Scripted(cuts=[4.5], Post=(box(), pose()), Jumper=jumper).swept(clearance=0.5)
    assert not result.findings and not result.unchecked


def test_clearance_costs_nothing_unless_asked_for_and_says_when_it_gives_up(monkeypatch):
    animation = lift(lambda frame: 1.195 - 4 * (frame - 5.55) ** 2)
    monkeypatch.setattr(clearance, "_MOST_SPANS", 0)
    assert "closest approach" in animation.swept(rules=HEADROOM).unchecked[0].reason
    monkeypatch.delattr(clearance.ClearanceTracker, "enter")
    assert animation.swept().clean


def outside(hulls, points):
    """How far each point is from being in one of the hulls."""
    planes = [ConvexHull(hull.vertices).equations for hull in hulls]
    return np.min([(points @ each[:, :3].T + each[:, 3]).max(axis=1) for each in planes], axis=0)


@anywhere
def test_a_swept_door_is_held_at_every_time_and_little_else_is(world):
    door = surfaces.blocks((0, 1), (-0.02, 0.02), (0, 2))
    swing = Scripted(
        (1, 4), world=world, Door=(door, lambda frame: pose(turn=(0, 0, np.pi / 2 * np.sin(frame - 1) ** 2)))
    )
    hulls = finish(swept_volume(swing.level, swing, Options()))
    poses = np.array([swing.pose(0, frame) for frame in np.random.default_rng(0).uniform(1, 4, 300)])
    points = door.vertices @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    assert outside(hulls, points.reshape(-1, 3)).max() <= 0 and len(hulls) < 20
    free = np.array([(0.72, 0.72, 1), (0.5, -0.03, 1), (-0.03, 0.5, 1), (0.5, 0.5, 2.01)])
    assert outside(hulls, free @ world[:3, :3].T + world[:3, 3]).min() > 0
    assert outside(hulls, outer_triangles(hulls).mean(axis=1)).min() > -0.01


def test_a_swept_volume_leaves_out_a_teleport_and_follows_a_bend():
    mesh = box()

    def bent(frame):
        return mesh.vertices + np.outer(mesh.vertices.sum(axis=1) > 1, (0, 0, np.sin(2 * frame)))

    jumper = Scripted((1, 4), [2.5], Blob=(mesh, lambda frame: pose((-5 if frame < 2.5 else 5, 0, 0)), bent))
    hulls = finish(swept_volume(jumper.level, jumper, Options()))
    points = np.vstack([bent(frame) + jumper.pose(0, frame)[:3, 3] for frame in np.linspace(1, 4, 200)])
    assert outside(hulls, points).max() <= 0 and outside(hulls, np.zeros((1, 3))) > 4
