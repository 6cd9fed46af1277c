"""What the narrow phase skips must not change a verdict."""

import numpy as np
import pytest

from collision_check.core.base.tolerances import FLUSH
from collision_check.core.base.vectors import length, unit
from collision_check.core.mesh.instances import MeshInstances
from collision_check.core.mesh.pairs import MeshPairs
from collision_check.core.mesh.queries import ray_cast
from collision_check.core.mesh.store import MeshStore
from collision_check.core.mesh.triangle_pairs import triangle_pairs
from collision_check.core.mesh.triangles import nearest_between, ray_hits
from collision_check.core.world import World
from support.surfaces import blocks, box, checked, flipped, joined, lathe, level_of, moved, pose, random_pose, sheet

TILE, CRATE = blocks((-2, 0, 2), (-2, 2), (-0.2, 0)), blocks((-0.5, 0.5), (-0.5, 0.5), (0, 1))
FILM = blocks((0.5, 1.5), (-0.5, 0.5), (0, 5e-5))


def pairs_of(a, pose_a, b, pose_b):
    world = World([a, b], np.array([pose_a, pose_b]))
    return MeshPairs.of(world.instances(np.array([0])), world.instances(np.array([1])), 1e-3)


@pytest.mark.parametrize(
    ("prop", "height", "rests", "kind"),
    [
        (CRATE, 0, True, None),
        (CRATE, 5e-4, True, None),
        (CRATE, -0.002, False, "intersecting"),
        (flipped(sheet(1)), 0, True, None),
        (sheet(1), 0, False, "z_fighting"),
        (joined(CRATE, moved(sheet(1), pose((1.1, 0, 0)))), 0, False, "z_fighting"),
        (joined(CRATE, moved(FILM, pose((0.1, 0, 0)))), 0, False, "z_fighting"),
    ],
)
def test_a_pair_only_rests_if_no_face_at_the_contact_looks_away(prop, height, rests, kind):
    rng = np.random.default_rng(0)
    for mirror in False, True:
        world = random_pose(rng, 3, mirror)
        at = world @ pose((0.1, 0.2, height), (0, 0, 0.4), (1, 0.7, 1))
        assert pairs_of(prop, at, TILE, world).only_rest() == pairs_of(TILE, world, prop, at).only_rest() == rests
        found = checked(level_of(Prop=(prop, at), Tile=(TILE, world))).findings
        assert [finding.kind for finding in found] == ([kind] if kind else [])


@pytest.mark.parametrize("touching", [False, True])
def test_skipping_what_rests_changes_no_finding(monkeypatch, touching):
    rng = np.random.default_rng(1)
    pieces = [box(), blocks((-0.5, 0, 0.5), (-0.5, 0.5), (-0.5, 0, 0.5), [(0, 0, 1)]), flipped(box())]
    pieces += [moved(side, pose((0, 0, 0.5))) for side in (sheet(1), flipped(sheet(1)))]
    places = rng.integers(0, 4, (90, 3)) + rng.choice([0, 0, 0, 5e-5, -5e-4, 0.003], (90, 3))
    poses = [pose(at, rng.integers(0, 4, 3) * np.pi / 2) for at in places]
    level = level_of(**{f"Piece{i}": (pieces[i % 5], at) for i, at in enumerate(poses)})
    skipped, only_rest = [], MeshPairs.only_rest

    def outcome(rests):
        monkeypatch.setattr(MeshPairs, "only_rest", rests)
        found = checked(level, touching=touching).findings
        return {(*finding.labels, finding.kind): finding.distance or 0 for finding in found}

    quick = outcome(lambda pairs: skipped.append(only_rest(pairs)) or skipped[-1])
    # The full search calls surfaces that are flush no distance apart.
    assert quick == pytest.approx(outcome(lambda pairs: np.zeros(len(pairs), dtype=bool)), abs=FLUSH)
    assert np.concatenate(skipped).sum() > 50 and len(quick) > 30


def bundle(rng, strands):
    """Cables of 4 mm that run diagonally in their own mesh, within 30 cm of each other."""
    cable, askew = lathe([(0.004, 3), (0.004, -3)], 4), pose(turn=(0.7, 0.6, 0))
    offsets, turns = rng.uniform(-1, 1, (2, strands, 3)) * [[(0.1, 0.1, 0)], [(0.015, 0.015, 0)]]
    return joined(*(moved(cable, askew @ pose(at, turn)) for at, turn in zip(offsets, turns, strict=True)))


SHEARED = pose(scale=(2.5, 1, 0.7)) @ pose((0.01, 0, 0), (0, 0.1, 0.5))
BUNDLE_POSES = [pose((0.02, 0, 0)), pose((0.05, 0, 0), (0, 0, 0.2), (1, 1.3, -0.8)), SHEARED]


@pytest.mark.parametrize("at", BUNDLE_POSES)
def test_capsules_keep_every_near_pair_of_strands_and_few_others(at):
    cables = bundle(np.random.default_rng(2), 20)
    pairs, count = pairs_of(cables, at, cables, np.eye(4)), len(cables.triangles)
    first, second = np.indices((count, count)).reshape(2, -1)
    on_a, on_b = nearest_between(pairs.a.corners(0 * first, first), pairs.b.corners(0 * first, second))
    near = set(np.flatnonzero(length(on_a - on_b) <= 0.001).tolist())
    _, of_a, of_b = np.hstack(list(triangle_pairs(pairs.a, pairs.b, np.array([0.001]))))
    assert near and near <= set((of_a * count + of_b).tolist())
    assert len(of_a) < count**2 / 4


@pytest.mark.parametrize("at", BUNDLE_POSES)
def test_capsules_keep_every_hit_of_a_ray_on_strands(at):
    rng = np.random.default_rng(4)
    cables = World([bundle(rng, 20)], [at]).instances(np.array([0]))
    assert cables.store.slender[0]
    count, rows = cables.store.triangle_count, np.zeros(300, dtype=np.intp)
    corners = cables.corners(np.zeros(count, dtype=np.intp), np.arange(count))
    aimed_at = corners[..., rng.integers(count, size=len(rows))]
    # From right across the strands to almost along them.
    ways = unit(aimed_at[:, 1] - aimed_at[:, 0] + rng.normal(size=(3, len(rows))) * np.geomspace(1e-3, 100, len(rows)))
    starts = aimed_at.mean(axis=1) - 10 * ways
    ray, triangle = np.indices((len(rows), count)).reshape(2, -1)
    every = np.flatnonzero(ray_hits(corners[..., triangle], starts[:, ray], ways[:, ray], 0.0)[0])
    hits = ray_cast(cables, rows, starts, ways, np.full(len(rows), np.inf))
    assert len(every) > len(rows) and sorted(hits.ray * count + hits.triangle) == every.tolist()


def test_a_mesh_that_takes_the_room_of_a_forgotten_one_does_not_take_its_capsules():
    store, rows, cables = MeshStore(), np.zeros(1, dtype=np.intp), bundle(np.random.default_rng(5), 1)
    for shift in 0, 0.5:
        with store.scratch():
            placed = MeshInstances.at(store, store.add([moved(cables, pose((shift, 0, 0)))]), np.eye(4)[None])
            start = placed.box()[0] + [[0], [0], [5]]
            assert store.slender[0] and len(ray_cast(placed, rows, start, np.array([[0], [0], [-1.0]]), 9 + rows)) >= 2


def test_bundles_that_cross_are_no_deeper_than_they_are_thick():
    cables = bundle(np.random.default_rng(3), 150)
    (found,) = checked(level_of(A=cables, B=(cables, pose(turn=(0, 0, 0.3))))).findings
    assert found.kind == "intersecting" and 0.1 < found.depth < 0.4
