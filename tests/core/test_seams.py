"""Seams and faults within a mesh, against what was planted, and in live mode against a fresh check."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from collision_check import core
from collision_check.core.level.bodies import Body, Level
from collision_check.core.level.cache import WorldCache
from collision_check.core.level.check import check_level, recheck_level
from collision_check.core.level.findings import Kind
from collision_check.core.level.options import Options
from collision_check.core.level.seams import check as seams
from collision_check.core.level.within import check as within
from collision_check.core.mesh import self_overlap
from collision_check.core.tasks import finish

CORNERS = np.array(list(itertools.product((0, 1), repeat=3)), dtype=float)
QUADS = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
FACES = np.vstack([QUADS[:, :3], QUADS[:, [0, 2, 3]]])


def boxes(*places):
    vertices = np.vstack([CORNERS * size + low for low, size in places])
    return core.Mesh(vertices, np.vstack([FACES + 8 * k for k in range(len(places))]))


def at(x=0.0, y=0.0, z=0.0):
    pose = np.eye(4)
    pose[:3, 3] = x, y, z
    return pose


def level_of(*placed):
    return Level([Body(name, mesh) for name, mesh, _ in placed], np.array([pose for *_, pose in placed]))


def found(level, **options):
    return finish(check_level(level, Options(**options))).findings


TILE = boxes(((0, 0, -0.25), (4, 4, 0.25)))
FLICKERING = boxes(((0, 0, 0), (1, 1, 1)), ((0.5, 0.2, 0.3), (1, 0.6, 0.7)))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", [Kind.CRACK, Kind.LIP])
def test_moving_b_against_the_normal_closes_a_seam_at_any_angle(kind, seed):
    rng = np.random.default_rng(seed)
    size, frame = rng.uniform(0.003, 0.049), at(*rng.uniform(-50, 50, 3))
    frame[:3, :3] = Rotation.random(random_state=seed).as_matrix() * [1, (-1) ** seed, 1]
    offset = at(4 + size, 1) if kind is Kind.CRACK else at(4, 1, size * (-1) ** (seed // 2))
    level = level_of(("A", TILE, frame), ("B", TILE, frame @ offset))
    (seam,) = found(level, seams=0.05)
    assert seam.kind is kind
    assert seam.distance == pytest.approx(size, abs=1e-5) and seam.length == pytest.approx(3, abs=0.1)
    level.poses[level.bodies.index(seam.b.body), :3, 3] -= np.multiply(seam.normal, seam.distance)
    assert found(level, seams=0.05) == []


def test_pairs_that_are_alike_are_measured_once_and_covered_each_by_itself(monkeypatch):
    measured, find_joints = [], seams.find_joints
    monkeypatch.setattr(seams, "find_joints", lambda *given: measured.append(len(given[2])) or find_joints(*given))
    row = [(f"Tile{k}", TILE, at(4.02 * k)) for k in range(6)]
    level = level_of(*row, ("Trim", boxes(((0, 0, 0), (0.4, 4, 0.05))), at(7.8)))
    places = sorted(finding.point[0] for finding in found(level, seams=0.05))
    assert places == pytest.approx([4.01, 12.05, 16.07, 20.09]) and measured == [1]


def test_live_mode_agrees_with_a_fresh_check_and_leaves_the_rest_alone():
    options, judge = Options(seams=0.05, within="flicker"), WorldCache()
    cover = boxes(((-1, -1, 0), (3, 6, 0.2)))
    level = level_of(
        *[(f"Tile{k}", TILE, at(x)) for k, x in enumerate((0, 4.03, 100, 104.03))],
        ("Prop", FLICKERING, at(20)),
        ("Prop.001", FLICKERING, at(40)),
        ("Cover", cover, at(60)),
    )
    result, states = finish(check_level(level, options, judge=judge)), set()
    for body, pose in (6, at(3.5)), (6, at(20, 0, 1)), (5, at(20, 3)), (6, at(60)), (1, at(4, 0, 0.02)), (4, None):
        bodies, poses = list(level.bodies), level.poses.copy()
        gone = set() if pose is not None else {bodies.pop(body).label}
        poses[body] = 0 if gone else pose
        level = replace(level, bodies=bodies, poses=np.delete(poses, [body] * len(gone), axis=0))
        update = finish(recheck_level(result, level, options, np.array([body] * (not gone), int), gone, judge=judge))
        result, fresh = update.result, finish(check_level(level, options))
        assert [f.id for f in result.findings] == [f.id for f in fresh.findings]
        assert not any("Tile2" in finding.labels for finding in update.found)
        states.add(tuple((f.kind, *f.labels) for f in result.findings))
    assert len(states) >= 5


def test_a_mesh_that_is_placed_many_times_is_examined_once(monkeypatch):
    examined, find_faults = [], within.find_faults
    monkeypatch.setattr(within, "find_faults", lambda *given: examined.append(len(given[0])) or find_faults(*given))
    mesh = core.Mesh(FLICKERING.vertices, FLICKERING.triangles)
    (finding,) = found(level_of(*[(f"Prop{k}", mesh, at(3 * k)) for k in range(50)]), within="flicker")
    assert finding.area == pytest.approx(0.3) and examined == [1]
    assert set(mesh.vertices[mesh.triangles[finding.triangles], 2].ravel()) == {1}


@pytest.mark.parametrize("welded", [True, False])
def test_a_doubled_part_names_the_triangles_of_one_copy(welded):
    mesh = boxes(((0, 0, 0), (4, 4, 1)), *[((0, 0, 1), (4, 1, 1))] * 2)
    if not welded:
        mesh = core.Mesh(mesh.vertices[mesh.triangles.ravel()], np.arange(108).reshape(-1, 3))
    for depth in "flicker", "all":
        (finding,) = found(level_of(("Level", mesh, at())), within=depth)
        rest = core.Mesh(mesh.vertices, np.delete(mesh.triangles, finding.triangles, axis=0))
        assert len(rest.triangles) == 24 and found(level_of(("Level", rest, at())), within=depth) == []


def test_a_mesh_past_the_limit_is_unchecked_and_the_others_are_not(monkeypatch):
    monkeypatch.setattr(self_overlap, "MAX_OVERLAPS", (100, 0))
    pile = boxes(*[((k / 100, 0, 0), (1, 1, 1)) for k in range(20)])
    prop = core.Mesh(FLICKERING.vertices, FLICKERING.triangles)
    result = finish(check_level(level_of(("Pile", pile, at()), ("Prop", prop, at(9))), Options(within="flicker")))
    assert [each.object for each in result.unchecked] == ["Pile"]
    assert [finding.labels for finding in result.findings] == [["Prop", "Prop"]]


def test_a_heap_of_slanted_cards_is_foliage_and_two_of_them_are_a_roof():
    def cracks(layers):
        cards = boxes(*(((x, 0, 0.3 * n), (4, 4, 0.02)) for n in range(layers) for x in (0, 4.03)))
        slanted = core.Mesh(Rotation.from_euler("x", 0.5).apply(cards.vertices), cards.triangles)
        return len(found(level_of(("Plant", slanted, at())), seams=0.05))

    assert (cracks(1), cracks(5)) == (1, 0)


@pytest.mark.parametrize(
    ("moves", "parents", "reason"),
    [((0, 0), (), None), ((0, 1), ("Root",), "moving"), ((1, 1), (), "moving"), ((1, 1), ("Ship",), None)],
    ids=["floor", "lift", "two lifts", "deck"],
)
def test_the_gap_around_what_moves_is_probably_meant(moves, parents, reason):
    level = level_of(("A", TILE, at()), ("B", TILE, at(4.02)))
    for body, own in zip(level.bodies, moves, strict=True):
        body.moves, body.parents = bool(own), parents
    assert [(each.kind, each.reason) for each in found(level, seams=0.05)] == [(Kind.CRACK, reason)]
