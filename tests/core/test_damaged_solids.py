"""Solids that are damaged as artists leave them get the verdict of the whole solid."""

from dataclasses import replace

import numpy as np
import pytest

from collision_check.core import Mesh, World
from collision_check.core.mesh.store import MeshStore
from support.booleans import DEEP, Case, cases, verdicts_on
from support.surfaces import ball, blocks, bottomless, box, joined, moved, pose, random_pose, subdivided, unwelded


def areas(mesh):
    a, b, c = mesh.vertices[mesh.triangles].swapaxes(0, 1)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2


def with_holes(mesh, rng):
    mesh = subdivided(mesh)
    order = rng.permutation(len(mesh.triangles))
    lost = np.cumsum(areas(mesh)[order]) < 0.03 * areas(mesh).sum()
    lost[3:] = False
    return Mesh(mesh.vertices, mesh.triangles[order[~lost]])


def with_seams(mesh, rng):
    mesh = unwelded(mesh)
    return Mesh(mesh.vertices + rng.uniform(-2e-5, 2e-5, mesh.vertices.shape), mesh.triangles)


def with_t_junctions(mesh, rng):
    finer = rng.random(len(mesh.triangles)) < 0.3
    finer[:2] = True, False
    return joined(Mesh(mesh.vertices, mesh.triangles[~finer]), subdivided(Mesh(mesh.vertices, mesh.triangles[finer])))


def with_inner_faces(mesh, rng):
    """Triangles that stand on edges of the surface, and reach into the solid."""
    a, b, c = mesh.vertices[mesh.triangles[rng.choice(len(mesh.triangles), 4, replace=False)]].swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    tips = (a + b + c) / 3 - 0.004 * normals / np.linalg.norm(normals, axis=1, keepdims=True)
    return joined(mesh, Mesh(np.stack([a, b, tips], axis=1).reshape(-1, 3), np.arange(12).reshape(4, 3)))


DAMAGE = [with_holes, with_seams, with_t_junctions, with_inner_faces]


@pytest.fixture(scope="module")
def whole():
    return list(cases(7, 250))


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_fault_stays_a_fault_and_a_touch_a_touch(whole, damage):
    rng = np.random.default_rng(1)
    damaged = {mesh: damage(mesh, rng) for mesh in dict.fromkeys(mesh for case in whole for mesh in case.meshes)}
    kinds, _ = verdicts_on([replace(case, meshes=tuple(damaged[mesh] for mesh in case.meshes)) for case in whole])
    faults = [(row, kind) for row, kind in enumerate(kinds) if whole[row].allowed <= DEEP]
    apart = [(row, kind) for row, kind in enumerate(kinds) if not whole[row].allowed & DEEP]
    assert len(faults) > 50 and len(apart) > 50
    assert [(row, kind) for row, kind in faults if kind not in DEEP] == []
    assert [(row, kind) for row, kind in apart if kind not in ("clear", "touching")] == []


@pytest.mark.parametrize("damage", DAMAGE)
def test_what_is_buried_stays_buried(whole, damage):
    rng, coin, listed = np.random.default_rng(2), box(0.01, 0.01, 0.01), []
    for mesh in list(dict.fromkeys(case.meshes[0] for case in whole))[:60]:
        points = rng.uniform(mesh.vertices.min(axis=0), mesh.vertices.max(axis=0), (6, 3))
        world, damaged, at = World(mesh, np.eye(4)), damage(mesh, rng), random_pose(rng, 50, mirror=rng.random() < 0.3)
        clear = world.closest_point(points).distance > 0.02
        for point, body in zip(points[clear], world.contains(points[clear]), strict=True):
            listed.append(Case("coin", (coin, damaged), (at @ pose(point), at), ("clear", "contained")[body + 1]))
    kinds, _ = verdicts_on(listed)
    assert 40 < kinds.count("contained") < len(kinds) - 40
    assert [(row, kind) for row, kind in enumerate(kinds) if kind != listed[row].allowed] == []


@pytest.mark.parametrize("damage", [*DAMAGE, lambda mesh, _: mesh, lambda mesh, _: bottomless(mesh)])
def test_what_is_doubled_and_nudged_is_a_fault(whole, damage):
    rng, listed = np.random.default_rng(3), []
    for mesh in list(dict.fromkeys(case.meshes[0] for case in whole))[:20]:
        mesh, at, way = damage(mesh, rng), random_pose(rng, 20), random_pose(rng)[:3, 0]
        listed.append(Case("nudged", (mesh, mesh), (at, at @ pose(way * 10 ** rng.uniform(-4, -2))), DEEP))
    assert [(row, kind) for row, kind in enumerate(verdicts_on(listed)[0]) if kind not in DEEP] == []


def test_pieces_without_a_bottom_get_the_verdict_of_whole_ones():
    rng, listed = np.random.default_rng(4), []
    for _ in range(150):
        size, hair = rng.uniform(0.2, 3, 3), rng.choice([0, 4e-4]) * rng.uniform(-1, 1, 3)
        bite = rng.choice([-0.01, 0, 0.004, size[0] / 3])
        piece, at = box(*size), random_pose(rng, 20, mirror=rng.random() < 0.3)
        piece = bottomless(subdivided(piece) if rng.random() < 0.5 else piece)
        listed.append(
            (Case("slid", (piece, piece), (at, at @ pose(np.add(hair, (size[0] - bite, 0, 0)))), set()), bite)
        )
    pairs, bites = zip(*listed, strict=True)
    kinds, found = verdicts_on(pairs)
    slid = np.array(bites) > 0
    assert [kind == "intersecting" for kind in kinds] == slid.tolist()
    assert (found.depth[slid] <= np.array(bites)[slid] + 1e-3).all()


@pytest.mark.parametrize(
    ("mesh", "solid"),
    [
        (bottomless(box(4, 0.2, 3)), True),
        (bottomless(blocks((0, 0.2, 4), (0, 0.2, 4), (0, 3), [(1, 1, 0)])), True),
        (bottomless(box()), False),
        (moved(bottomless(ball()), pose(scale=1e-3)), True),
        (Mesh(box(1, 1, 1).vertices, box().triangles[[0, 1, 2, 6, 7, 8]]), False),
    ],
)
def test_holes_of_up_to_a_twentieth_leave_a_solid(mesh, solid):
    store = MeshStore()
    store.add([mesh])
    assert store.solid[0] == solid
