"""Trees, shells and the mesh cells of the dispatch table, against brute force and manifold3d."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from manifold3d import Manifold
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from collision_check import core
from collision_check.core.base.arrays import components
from collision_check.core.bvh.broad_phase import candidate_pairs
from collision_check.core.mesh.queries import closest_point
from collision_check.core.mesh.solids import contains
from collision_check.core.mesh.store import MeshStore
from collision_check.core.world import World
from support.surfaces import ball, blocks, bottomless, box, flipped, joined, moved, pose, random_pose, sheet, unwelded

RING = blocks((-1, -0.6, 0.6, 1), (-1, -0.6, 0.6, 1), (-0.2, 0.2), [(1, 1, 0)])
RING_SOLID = Manifold.cube((2, 2, 0.4), True) - Manifold.cube((1.2, 1.2, 1), True)
RING_BARS = [core.Box(half) for half in [(1, 0.2, 0.2), (1, 0.2, 0.2), (0.2, 1, 0.2), (0.2, 1, 0.2)]]
BAR_POSES = [pose(at) for at in [(0, 0.8, 0), (0, -0.8, 0), (0.8, 0, 0), (-0.8, 0, 0)]]


def stretched(rng, count, spread):
    return np.array(
        [
            random_pose(rng, spread, rng.random() < 0.5) @ pose(scale=rng.uniform(0.5, 2, 3)) @ random_pose(rng, 0)
            for _ in range(count)
        ]
    )


@pytest.mark.parametrize("layout", ["few", "even", "corridor", "outlier", "pile", "grid"])
@pytest.mark.parametrize("share", [1, 0.6, 0.01])
def test_the_broad_phase_finds_what_brute_force_finds(layout, share):
    rng = np.random.default_rng(1)
    count = 30 if layout == "few" else 1200
    centres, halves = rng.uniform(0, count ** (1 / 3), (count, 3)), rng.uniform(0, 0.7, (count, 3))
    if layout == "corridor":
        centres *= 0.1, 100, 0.1
    elif layout == "outlier":
        centres[1], halves[0] = 1e12, 1e3
    elif layout == "pile":
        centres[:100] = 1
    elif layout == "grid":
        centres, halves = centres.round(), np.full((count, 3), 0.5)
    focus = np.arange(count) < count * share
    low, high = centres - halves, centres + halves
    meets = ((low[:, None] <= high) & (high[:, None] >= low)).all(axis=2) & (focus[:, None] | focus)
    assert meets.sum() > focus.sum()
    pairs = np.hstack(list(candidate_pairs(low, high, focus)))
    assert sorted(pairs.T.tolist()) == np.argwhere(np.triu(meets, 1)).tolist()


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_components_are_those_of_scipy(links):
    first, second = np.array(links, dtype=int).reshape(-1, 2).T
    _, theirs = connected_components(coo_array((np.ones(len(first)), (first, second)), shape=(30, 30)))
    assert np.array_equal(components(30, first, second), (theirs[:, None] == theirs).argmax(axis=1))


def with_flips(mesh, rows):
    triangles = mesh.triangles.copy()
    triangles[rows] = triangles[rows, ::-1]
    return core.Mesh(mesh.vertices, triangles)


@pytest.mark.parametrize(
    ("mesh", "solid", "convex"),
    [
        (box(), True, True),
        (unwelded(ball()), True, True),
        (with_flips(box(), [0, 5]), True, True),
        (core.Mesh(box().vertices, [*box().triangles, [0, 0, 1], box().triangles[3]]), True, True),
        (ball(dent=0.03), True, False),
        (RING, True, False),
        (joined(box(), moved(box(), pose((3, 0, 0)))), True, False),
        (flipped(box()), False, False),
        (with_flips(flipped(box()), [0]), False, False),
        (bottomless(box()), False, False),
        (joined(sheet(), flipped(sheet())), False, False),
        (core.Mesh([[1, 1, 1]] * 3, [[0, 1, 2]]), False, False),
    ],
)
def test_which_meshes_are_solid_and_convex(mesh, solid, convex):
    store = MeshStore()
    number = store.add([sheet(), mesh, box(2)])[1]
    assert (store.solid[number], store.convex[number]) == (solid, convex)


def test_meshes_added_as_scratch_leave_the_others_whole():
    world, points = World([RING, box()], np.eye(4)), np.array([[0.8, 0.0], [0, 0], [0, 0]])
    ring = world.instances(np.array([0]))
    with world.store.scratch():
        world.store.add([ball()])
    crate = world.instances(np.array([1]))
    assert len(world.store.meshes) == 2
    assert contains(ring, np.array([0, 0]), points).tolist() == [True, False]
    assert contains(crate, np.array([0, 0]), points).tolist() == [False, True]


def distance_to_ring(shape, poses, ring_poses):
    """The ring is four boxes, and the convex cells have oracles of their own."""
    bars = zip(RING_BARS, BAR_POSES, strict=True)
    return np.min([core.signed_distance(bar, ring_poses @ at, shape, poses).distance for bar, at in bars], axis=0)


def test_points_against_a_sheared_mesh():
    rng = np.random.default_rng(2)
    poses, points = stretched(rng, 600, 0.2), rng.uniform(-1.3, 1.3, (600, 3))
    truth = distance_to_ring(core.Sphere(0), np.array([pose(point) for point in points]), poses)
    placed, rows = World(unwelded(RING), poses).instances(np.arange(600)), np.arange(600)
    assert (truth < 0).sum() > 20
    assert np.array_equal(contains(placed, rows, points.T), truth < 0)
    assert closest_point(placed, rows, points.T).distance[truth > 0] == pytest.approx(truth[truth > 0], abs=1e-6)


def assert_consistent(found):
    assert found.decided.all()
    assert np.linalg.norm(found.normal, axis=1) == pytest.approx(1)
    assert found.point_b == pytest.approx(found.point_a + found.distance[:, None] * found.normal, abs=1e-9)


def test_mesh_against_mesh_agrees_with_manifold():
    rng = np.random.default_rng(3)
    poses_a, poses_b = stretched(rng, 150, 1.5), stretched(rng, 150, 1.5)
    solids = [(RING_SOLID.transform(a[:3]), RING_SOLID.transform(b[:3])) for a, b in zip(poses_a, poses_b, strict=True)]
    gaps = np.array([a.min_gap(b, 100) for a, b in solids])
    found = core.signed_distance(RING, poses_a, RING, poses_b)
    assert_consistent(found)
    assert 30 < (gaps == 0).sum() < 120
    assert np.maximum(found.distance, 0) == pytest.approx(gaps, abs=1e-9)
    assert (found.distance[gaps == 0] < 0).all()
    assert np.array_equal(core.intersects(RING, poses_a, RING, poses_b), gaps == 0)


@pytest.mark.parametrize(
    "shape", [core.Sphere(0.4), core.Box((0.5, 0.1, 0.3)), core.Cone(0.3, 0.5), core.Capsule(0.1, 0.6)], ids=repr
)
def test_mesh_against_convex_agrees_with_the_parts(shape):
    rng = np.random.default_rng(4)
    ring_poses, poses = stretched(rng, 40, 0.3), stretched(rng, 40, 1.2)
    truth = distance_to_ring(shape, poses, ring_poses)
    found = core.signed_distance(shape, poses, RING, ring_poses)
    assert_consistent(found)
    assert 5 < (truth < 0).sum() < 35
    assert np.maximum(found.distance, 0) == pytest.approx(np.maximum(truth, 0), abs=1e-6)
    assert (found.distance[truth < 0] < 0).all()
    assert np.array_equal(core.intersects(RING, ring_poses, shape, poses), truth < 0)


@pytest.mark.parametrize("small", [core.Sphere(0.05), box(0.1, 0.1, 0.1)], ids=repr)
def test_buried_sunk_resting_and_clear(small):
    poses = np.array([pose((0.8, 0, z)) for z in (0.1, 0.22, 0.25, 0.5)] + [pose()])
    found = core.signed_distance(RING, np.eye(4), small, poses)
    assert found.distance == pytest.approx([-0.15, -0.03, 0, 0.25, 0.55], abs=1e-3)
    assert found.normal[[1, 3]] == pytest.approx(np.array([[0, 0, 1]] * 2), abs=1e-3)
    assert core.intersects(small, poses, RING, np.eye(4)).tolist() == [True, True, True, False, False]


def test_huge_and_vanishing_poses():
    assert core.signed_distance(RING, np.eye(4), RING, pose(scale=1e20)).distance == pytest.approx([6e19], rel=1e-5)
    assert core.signed_distance(RING, pose(scale=0), core.Sphere(1), pose(scale=0)).distance == pytest.approx([0])


def test_convex_meshes_get_the_shortest_move():
    rng = np.random.default_rng(5)
    poses_a, poses_b = stretched(rng, 50, 0.5), stretched(rng, 50, 0.5)
    exact = core.signed_distance(core.Box((0.5,) * 3), poses_a, core.Box((0.5,) * 3), poses_b).distance
    for other in box(), core.Box((0.5,) * 3):
        assert core.signed_distance(box(), poses_a, other, poses_b).distance == pytest.approx(exact, abs=1e-7)
