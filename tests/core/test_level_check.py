"""A whole level at rest: scope, stand-ins, places and marks, floating props, Push Out and limits."""

from dataclasses import replace
from math import pi

import numpy as np
import pytest

from collision_check import core
from collision_check.core import dispatch
from collision_check.core.level.bodies import Body, Level
from collision_check.core.level.cache import WorldCache
from collision_check.core.level.check import check_level
from collision_check.core.level.errors import LimitError
from collision_check.core.level.options import Options, StandIn
from collision_check.core.level.pushout import push_out
from collision_check.core.mesh import collide, tangles
from collision_check.core.tasks import finish
from support.surfaces import (
    ball,
    blocks,
    box,
    checked,
    from_quads,
    joined,
    level_of,
    moved,
    pose,
    random_pose,
    sheet,
    shuffled,
)

WALLS = -3.5, -3, 3, 3.5
ROOM = blocks(WALLS, WALLS, (-0.5, 0, 3), [(1, 1, 1)])
DOORWAY = blocks((-2, -0.5, 0.5, 2), (-0.1, 0.1), (0, 2, 3), [(1, 0, 0)])
CRATE = blocks((-0.5, 0.5), (-0.5, 0.5), (0, 1))


def summary(result):
    return [(finding.kind.value, *finding.labels) for finding in result.findings]


def area_of(triangles):
    return np.linalg.norm(np.cross(*(triangles[:, k] - triangles[:, 0] for k in (1, 2))), axis=1).sum() / 2


def test_an_empty_level_is_clean():
    assert checked(level_of(), floating=True, touching=True).clean


def test_each_copy_of_a_fault_has_its_own_place_lines_and_way_out():
    rng = np.random.default_rng(1)
    worlds = [pose((30 * i, 0, 0)) @ random_pose(rng, 1, mirror=i % 2) for i in range(6)]
    placed = {f"Room{i}": (ROOM, world) for i, world in enumerate(worlds)}
    placed |= {f"Crate{i}": (CRATE, world @ pose((1, 0, -0.05))) for i, world in enumerate(worlds)}
    findings = checked(level_of(**placed)).findings
    assert [finding.a.body.object for finding in findings] == [f"Crate{i}" for i in range(6)]
    for finding, world in zip(findings, worlds, strict=True):
        lines = (finding.marks.lines - world[:3, 3]) @ world[:3, :3]
        assert np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1).sum() == pytest.approx(4)
        for x, y, z in [*lines.reshape(-1, 3), (finding.point - world[:3, 3]) @ world[:3, :3]]:
            assert (max(abs(x - 1), abs(y)), z) == pytest.approx((0.5, 0), abs=1e-6)
        assert finding.normal == pytest.approx(-world[:3, 2])
        assert len(finding.marks.faces) >= 9


def test_pairs_a_hair_either_side_of_the_tolerance_are_not_taken_for_copies():
    crates = {f"Crate{i}": (CRATE, pose((0, 0, -sunk))) for i, sunk in enumerate((0.00099, 0.00101))}
    assert ("intersecting", "Crate1", "Room") in (found := summary(checked(level_of(Room=ROOM, **crates))))
    assert ("intersecting", "Crate0", "Room") not in found


def test_a_sheet_mirrored_face_down_is_no_copy_of_one_that_faces_up():
    tile = sheet(2)
    poses = pose(), pose((0.5, 0, 0), scale=(1, 1, -1)), pose((10, 0, 0)), pose((10.5, 0, 0))
    level = level_of(**{name: (tile, at) for name, at in zip("ABCD", poses, strict=True)})
    assert summary(checked(level)) == [("z_fighting", "C", "D")]


def test_z_fighting_has_its_area_also_when_the_pair_intersects():
    (tiles,) = checked(level_of(A=sheet(2, cuts=3), B=(sheet(2), pose((1.5, 0.5, 0))))).findings
    (walls,) = checked(level_of(A=DOORWAY, B=(DOORWAY, pose((3.9, 0, 0))))).findings
    assert (tiles.kind, walls.kind) == ("z_fighting", "intersecting")
    for finding, area in (tiles, 0.75), (walls, 0.1 * (3 + 3 + 0.2 + 0.2)):
        assert (finding.area, area_of(finding.marks.patch)) == pytest.approx((area, area), rel=1e-4)


def test_a_near_pair_has_its_gap_as_a_line():
    (finding,) = checked(level_of(Room=ROOM, Lamp=(ball(0.3), pose((0, 0, 0.34)))), clearance=0.05).findings
    assert (finding.kind, finding.distance) == ("near", pytest.approx(0.04))
    assert finding.marks.lines == pytest.approx(np.array([[[0, 0, 0.04], [0, 0, 0]]]))


def test_focus_and_only_narrow_the_pairs():
    level = level_of(**{name: (CRATE, pose((0.9 * i, 0.1 * i, 0.1 * i))) for i, name in enumerate("ABCD")})
    level.focus = np.array([False, True, False, False])
    assert sorted(labels for _, *labels in summary(checked(level))) == [["A", "B"], ["B", "C"]]
    assert summary(finish(check_level(level, Options(), only=[2]))) == [("intersecting", "B", "C")]


@pytest.mark.parametrize(
    ("shape", "gap"), [("hull", 0.5), ("box", 0.5), ("aabb", 0.5), ("sphere", 1.5 - 3**0.5), ("cylinder", 1.5 - 2**0.5)]
)
def test_stand_ins_have_exact_gaps_and_depths(shape, gap):
    (finding,) = checked(level_of(A=box(), B=(box(), pose((1.5, 0, 0)))), shape=shape, clearance=1).findings
    assert (finding.distance if gap > 0 else -finding.depth) == pytest.approx(gap, abs=1e-6)


def test_a_sphere_stays_round_on_a_stretched_body_and_meets_a_mesh():
    level = level_of(Room=ROOM, Crate=(box(), pose((0, 0, 1), scale=(2, 2, 1))))
    level.bodies[1].stand_in = StandIn.SPHERE
    assert checked(level).findings[0].depth == pytest.approx(0.5, abs=1e-3)
    level.bodies[1].stand_in = core.Capsule(0.2, 0.9)
    assert checked(level).findings[0].depth == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize("shape", ["hull", "box", "aabb", "cylinder"])
@pytest.mark.parametrize("seed", range(6))
def test_the_stand_in_of_a_sheet_faces_as_the_sheet_does(shape, seed):
    rng = np.random.default_rng(seed)
    world = pose(scale=(-1, 1, 1)) if shape == "aabb" or seed < 2 else random_pose(rng, 5, mirror=seed % 2)
    level = level_of(
        Ground=(shuffled(sheet(8, cuts=2), rng), world),
        Crate=(blocks((0, 1), (0, 1), (0, 3)), world),
        Decal=(shuffled(sheet(1), rng), world @ pose((-2, 0, 0))),
    )
    found = summary(checked(level, shape=shape, touching=True))
    assert found == [("z_fighting", "Decal", "Ground"), ("touching", "Crate", "Ground")]


def test_a_gap_of_just_the_clearance_is_near():
    level = level_of(Room=ROOM, Crate=(box(), pose((0, 0, float(np.float32(0.55))))))
    assert summary(checked(level, clearance=0.05)) == [("near", "Crate", "Room")]


def test_an_aabb_keeps_to_the_axes_of_the_world():
    level = level_of(A=(box(), pose(turn=(0, 0, pi / 4))), B=(box(), pose((1.1, 1.1, 0.2))))
    assert summary(checked(level, shape="box")) == []
    assert checked(level, shape="aabb").findings[0].depth == pytest.approx(0.5**0.5 - 0.6)


@pytest.mark.parametrize("shape", list(StandIn))
def test_degenerate_bodies_get_an_answer_under_every_stand_in(shape):
    line = core.Mesh([[0, 0, 1], [1, 0, 1], [2, 0, 1]], [[0, 1, 2]])
    flat, point = pose((0, 0, 1), (0.3, 0, 0), (1, 0, 1)), pose((0, 0, 0.5), scale=0)
    level = level_of(Crate=(CRATE, pose(scale=3)), Line=line, Flat=(CRATE, flat), Point=(CRATE, point))
    found = summary(checked(level, shape=shape, touching=True))
    assert ("contained", "Crate", "Flat") in found
    assert not any("Point" in labels for labels in found)


def test_a_box_flattened_on_a_floor_z_fights():
    assert summary(checked(level_of(Room=ROOM, Rug=(CRATE, pose(scale=(1, 1, 0)))))) == [("z_fighting", "Room", "Rug")]


@pytest.mark.parametrize("size", [1e-2, 1e3])
def test_verdicts_hold_at_any_size(size):
    world = pose(scale=size)
    level = level_of(
        Room=(ROOM, world), Sunk=(CRATE, world @ pose((1, 0, -0.3))), Resting=(CRATE, world @ pose((-1, 0, 0)))
    )
    (finding,) = checked(level, tolerance=0.001 * size).findings
    assert (finding.kind, finding.labels, finding.depth) == (
        "intersecting",
        ["Room", "Sunk"],
        pytest.approx(0.3 * size),
    )


def test_parts_of_a_tenth_of_a_millimetre():
    def grain(x, z):
        return CRATE, pose((x, 0, z), scale=1e-4)

    level = level_of(Room=ROOM, Resting=grain(0, 0), Buried=grain(1, -0.1), Sunk=grain(2, -3e-5))
    assert summary(checked(level)) == [("contained", "Buried", "Room")]
    depths = {f.a.body.object: f.depth for f in checked(level, tolerance=1e-6).findings if f.depth}
    assert depths == pytest.approx({"Buried": 0.1, "Sunk": 3e-5})


def test_far_from_the_origin_the_tolerance_widens_with_a_warning():
    world = pose((1e5, 0, 0))
    level = level_of(Room=(ROOM, world), A=(CRATE, world @ pose((1, 0, -0.01))), B=(CRATE, world @ pose((-1, 0, -0.1))))
    result = checked(level)
    assert summary(result) == [("intersecting", "B", "Room")]
    assert "15.6 mm" in result.warnings[0]
    assert checked(level, tolerance=0.02).warnings == []


def test_a_body_out_of_all_range_is_unchecked():
    result = checked(level_of(Room=ROOM, Huge=(CRATE, pose(scale=1e30)), Crate=(CRATE, pose((0, 0, -0.1)))))
    assert [item.object for item in result.unchecked] == ["Huge"]
    assert summary(result) == [("intersecting", "Crate", "Room")]


def test_floating_props_have_the_gap_to_what_is_below():
    level = level_of(
        Room=ROOM,
        Resting=(CRATE, pose((-2, 0, 0))),
        Hovering=(CRATE, pose((2, 0, 0.25))),
        Post=(blocks((0, 0.1), (0, 0.1), (0, 1)), pose((0, 2, 0))),
        Board=(box(1, 1, 0.1), pose((0, 2, 1.15))),
        Cloud=(CRATE, pose((50, 0, 9))),
    )
    found = {f.a.body.object: (f.b and f.b.body.object, f.distance) for f in checked(level, floating=True).findings}
    assert found == {
        "Hovering": ("Room", pytest.approx(0.25)),
        "Board": ("Post", pytest.approx(0.1)),
        "Cloud": (None, None),
    }


def test_the_parts_of_one_object_hold_each_other_up():
    bodies = [Body("Room", ROOM), Body("Lamp", CRATE, "Foot[0]"), Body("Lamp", CRATE, "Shade[1]")]
    assert checked(Level(bodies, np.array([pose(), pose(), pose((0, 0, 1.5))])), floating=True).clean


@pytest.mark.parametrize(
    ("mesh", "at", "other", "move"),
    [
        (CRATE, pose((1, 0, -0.05)), ROOM, (0, 0, 0.05)),
        (CRATE, pose((2.6, 0, -0.0005)), ROOM, (-0.1, 0, 0)),
        (box(0.1, 0.1, 0.1), pose((0, 0, -0.1)), ROOM, (0, 0, 0.15)),
        (box(1, 0.5, 2), pose((0.05, 0, 1)), DOORWAY, (-0.05, 0, 0)),
        (joined(CRATE, moved(CRATE, pose((2, 0, 0.3)))), pose((0, 0, -0.4)), sheet(20, cuts=9), (0, 0, 0.4)),
        (sheet(1), pose(), ROOM, (0, 0, 0.0006)),
    ],
)
def test_push_out_finds_the_shortest_move_to_a_touch(mesh, at, other, move):
    world = random_pose(np.random.default_rng(2), 5)
    level = level_of(Prop=(mesh, world @ at), Other=(other, world))
    (finding,) = checked(level).findings
    for name, sign in ("Prop", 1), ("Other", -1):
        assert push_out(finding, name, 0.001) == pytest.approx(sign * world[:3, :3] @ move, abs=2e-4)
    after = replace(level, poses=np.array([pose(push_out(finding, "Prop", 0.001)) @ world @ at, world]))
    assert summary(checked(after, touching=True)) == [("touching", "Other", "Prop")]


def test_push_out_clears_a_corner_in_one_move():
    level = level_of(Crate=(CRATE, pose((2.6, 0, -0.03))), Room=ROOM)
    move = push_out(checked(level).findings[0], "Crate", 0.001)
    assert move == pytest.approx((-0.1, 0, 0.03), abs=2e-3)


def test_a_pile_of_copies_stops_at_the_limit():
    level = Level([Body(f"Crate.{i}", CRATE) for i in range(5000)], np.tile(np.eye(4), (5000, 1, 1)))
    with pytest.raises(LimitError, match=r'2,000,000 pairs.*"Crate\.'):
        checked(level)


def test_a_judge_lets_go_of_meshes_that_were_edited_away():
    judge = WorldCache()
    judge.store.add([sheet(20, cuts=510)])
    level = level_of(Ground=sheet(20), Crate=(CRATE, pose((0, 0, -0.1))))
    assert len(finish(check_level(level, Options(), judge=judge)).findings) == 1
    assert judge.store.triangle_count == 14


def test_crowded_batches_are_split_and_change_nothing(monkeypatch):
    rng = np.random.default_rng(3)
    bush = joined(*(moved(sheet(0.5), random_pose(rng, 0.4)) for _ in range(30)))
    level = level_of(**{f"Bush{i}": (bush, random_pose(rng, 0.8)) for i in range(8)})
    held, find_contact = [], tangles.find_contact

    def watched(pairs, most):
        contact = yield from find_contact(pairs, most)
        held.append((len(pairs), len(contact.close)))
        return contact

    def outcome():
        held.clear()
        return [(finding.labels, finding.depth, finding.point) for finding in checked(level).findings]

    monkeypatch.setattr(tangles, "find_contact", watched)
    whole = outcome()
    assert len(whole) > 10 and len(held) == 1
    most = held[0][1] // 8
    monkeypatch.setattr(collide, "_MOST_CLOSE", most)
    monkeypatch.setattr(collide, "_DEPTH_SEGMENTS", 50)
    assert outcome() == whole
    assert all(close <= most or pairs == 1 for pairs, close in held)


@pytest.mark.parametrize("mesh", [DOORWAY, sheet(2, cuts=3), ball(1, 6, dent=0.3)])
def test_a_twin_gets_the_verdict_of_a_reordered_copy_without_a_search(mesh, monkeypatch):
    at = pose((3, 1, 2), (0.3, 0.2, 0.1), (1, -2, 0.5))
    (slow,) = checked(level_of(A=(mesh, at), B=(shuffled(mesh, np.random.default_rng(0)), at))).findings
    monkeypatch.delattr(tangles, "find_contact")
    (quick,) = checked(level_of(A=(mesh, at), B=(mesh, pose((2e-5, 0, 0)) @ at))).findings
    assert (quick.kind, quick.depth) == (slow.kind, slow.depth) == ("duplicate", None)
    assert quick.area == pytest.approx(slow.area, rel=1e-6)
    first, second, third = quick.marks.patch.swapaxes(0, 1)
    assert np.linalg.norm(np.cross(second - first, third - first), axis=1).sum() / 2 == pytest.approx(
        slow.area, rel=1e-5
    )


def test_the_library_and_the_check_give_one_depth():
    rng = np.random.default_rng(8)
    meshes = {f"Piece{i}": ((DOORWAY, ball(1, 6, dent=0.3))[i % 2], random_pose(rng, 1.5)) for i in range(12)}
    found = [finding for finding in checked(level_of(**meshes)).findings if finding.depth]
    sides = [[getattr(getattr(f, side), name) for f in found] for side in "ab" for name in ("mesh", "pose")]
    assert len(found) > 20
    assert -core.signed_distance(*sides).distance == pytest.approx([finding.depth for finding in found], rel=1e-9)


def test_the_check_honours_a_registered_kernel(monkeypatch):
    class Foam(core.Mesh):
        pass

    def yields(foam, other):
        up = np.tile([[0.0], [0.0], [1.0]], len(foam))
        return core.Contacts.along(up, np.full(len(foam), -0.02), foam.poses[:, :3, 3].T)

    level = level_of(Foam=Foam(DOORWAY.vertices, DOORWAY.triangles), Gate=(DOORWAY, pose((0.1, 0.1, 0.1))))
    assert checked(level).findings[0].depth > 0.05
    monkeypatch.setattr(dispatch, "TABLE", dict(dispatch.TABLE))
    core.register(Foam, core.Mesh, yields)
    assert [finding.depth for finding in checked(level).findings] == [0.02]


def bush(rng, cards=1500):
    middles, (u, v) = rng.normal(size=(cards, 1, 3)) * 0.5, 0.1 * rng.normal(size=(2, cards, 1, 3))
    corners = middles + u * np.array([[-1], [1], [1], [-1]]) + v * np.array([[-1], [-1], [1], [1]])
    return from_quads(corners.reshape(-1, 3), np.arange(4 * cards).reshape(-1, 4))


def test_a_sample_of_foliage_gives_the_verdicts_of_the_whole(monkeypatch):
    rng = np.random.default_rng(11)
    leaves = bush(rng)
    level = level_of(**{f"Bush{i}": (leaves, pose((0.3 * i * i, 0, 0), (0, 0, i))) for i in range(6)})
    quick = {tuple(finding.labels): finding for finding in checked(level).findings}
    alone = finish(check_level(level, Options(), only=[1])).findings
    assert [finding.depth for finding in alone] == [quick[tuple(finding.labels)].depth for finding in alone]
    monkeypatch.setattr(tangles, "_MANY_PARTS", 10**9)
    whole = {tuple(finding.labels): finding for finding in checked(level).findings}
    assert quick.keys() == whole.keys() and 4 < len(whole) < 15
    assert all(0.3 * whole[pair].depth < quick[pair].depth <= whole[pair].depth for pair in whole)
    assert sum(len(f.marks.lines) for f in quick.values()) < sum(len(f.marks.lines) for f in whole.values()) / 5


def test_findings_come_in_as_they_are_found():
    level = level_of(Ground=sheet(300), **{f"Crate{i}": (CRATE, pose((2 * i - 100, 0, -0.1))) for i in range(100)})
    early = []
    result = finish(check_level(level, Options(), on_found=early.append))
    assert 0 < len(early[0]) < len(result.findings) == 100
    assert {finding.id for found in early for finding in found} == {finding.id for finding in result.findings}
