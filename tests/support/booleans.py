"""Random concave solids, and what Boolean volumes (manifold3d) say of each pair."""

import itertools
from dataclasses import dataclass

import numpy as np
from manifold3d import Manifold, OpType

from collision_check.core import Mesh
from collision_check.core.mesh.collisions import Verdict
from collision_check.core.tasks import finish
from collision_check.core.world import World

from .surfaces import blocks, pose, random_pose, shuffled, subdivided, unwelded

TOLERANCE = 0.001
CELL = 0.25
NO_VOLUME = 1e-14  # Less than a cube of the flush distance.
DEEP = {"duplicate", "contained", "intersecting"}
APART = {"clear", "touching"}
QUARTER_TURNS = [
    np.eye(3)[list(order)] * signs
    for order in itertools.permutations(range(3))
    for signs in itertools.product((1, -1), repeat=3)
]


@dataclass
class Case:
    family: str
    meshes: tuple
    poses: tuple
    allowed: set


def mesh_of(solid):
    surface = solid.to_mesh64()
    return Mesh(surface.vert_properties[:, :3], surface.tri_verts.astype(int))


def _blocks(rng):
    """Cells of a grid, as a solid and as meshes that are triangulated in different ways."""
    size = rng.integers(1, 5, 3)
    cells = list(itertools.product(*map(range, size)))
    kept = [cell for cell in cells if rng.random() < 0.65] or cells
    cubes = [Manifold.cube((CELL,) * 3).translate(np.multiply(cell, CELL)) for cell in kept]
    solid = Manifold.batch_boolean(cubes, OpType.Add)
    skin = blocks(*(CELL * np.arange(count + 1) for count in size), without=set(cells) - set(kept))
    return solid, [
        skin,
        unwelded(skin),
        subdivided(skin),
        shuffled(skin, rng),
        mesh_of(solid.as_original().simplify(1e-9)),
    ]


def _lump(rng):
    """Boxes, cones and balls in general position, added to and cut from each other."""

    def part():
        size = rng.uniform(0.1, 0.6, 3)
        shape = [Manifold.cube((2, 2, 2), True), Manifold.sphere(1, 12), Manifold.cylinder(2, 1, 0.3, 7, True)]
        return shape[rng.integers(3)].scale(size).transform(random_pose(rng, 0.35)[:3])

    solid = part() + part() + part()
    cut = solid - part()
    solid = (cut if cut.volume() > 0.01 else solid).scale((rng.choice([0.2, 1, 1]),) * 3)
    mesh = mesh_of(solid)
    return solid, [mesh, unwelded(mesh), shuffled(mesh, rng), subdivided(mesh)]


def _allowed(a, b, *, snapped):
    """The verdicts that the volumes leave open."""
    common = a ^ b
    if common.volume() < NO_VOLUME:
        return (
            {"touching"}
            if a.min_gap(b, 0.1) < 0.99 * TOLERANCE
            else APART
            if a.min_gap(b, 0.1) < 1.01 * TOLERANCE
            else {"clear"}
        )
    outside = [(one - other).volume() for one, other in ((a, b), (b, a))]
    if max(outside) < NO_VOLUME:
        return {"duplicate"}
    if min(outside) < NO_VOLUME:
        return {"contained"}
    # What sticks out by less than the flush distance has next to no volume.
    allowed = {"intersecting"} if min(outside) > 1e-6 else {"intersecting", "contained"}
    # Twice the volume over the area is the thickness of a slab, and less than that of anything else.
    thick = max(2 * part.volume() / part.surface_area() for part in common.decompose() if part.volume() > 0)
    return allowed if snapped or thick > 1.05 * TOLERANCE else allowed | {"touching"}


def cases(seed, count):
    """Pairs snapped to a grid, nudged off it by less or more than the tolerance, and in general position."""
    rng = np.random.default_rng(seed)
    kinds = max(8, min(count // 10, 200))
    grids, lumps = [_blocks(rng) for _ in range(kinds)], [_lump(rng) for _ in range(kinds)]
    for family in itertools.islice(itertools.cycle(["snapped", "general", "nudged", "general", "slid"]), count):
        stock = lumps if family == "general" else grids
        (a, meshes_a), (b, meshes_b) = (stock[index] for index in rng.integers(kinds, size=2))
        if family == "general":
            relative = random_pose(rng, 0.6, mirror=rng.random() < 0.3) @ pose(scale=rng.uniform(0.5, 1.5, 3))
        elif rng.random() < 0.04:
            b, meshes_b, relative = a, meshes_a, np.eye(4)
        else:
            relative = pose(CELL * rng.integers(-1, 5, 3))
            relative[:3, :3] = QUARTER_TURNS[rng.integers(len(QUARTER_TURNS))]
        step = np.eye(3)[rng.integers(3)] * rng.choice([-1, 1])
        if family == "slid":
            relative[:3, 3] += step * rng.choice([3 * TOLERANCE, CELL / 2, CELL / 5])
        allowed = _allowed(a, b.transform(relative[:3]), snapped=family != "general")
        if family == "nudged":
            relative[:3, 3] += step * 0.6 * TOLERANCE
            allowed = {"intersecting", "contained"} if allowed & DEEP and allowed != {"duplicate"} else allowed
        world = random_pose(rng, rng.choice([1, 100]), mirror=rng.random() < 0.3) if rng.random() < 0.7 else np.eye(4)
        poses = tuple(matrix.astype(np.float32).astype(float) for matrix in (world, world @ relative))
        yield Case(family, tuple(meshes[rng.integers(len(meshes))] for meshes in (meshes_a, meshes_b)), poses, allowed)


def verdicts_on(listed):
    world = World([mesh for case in listed for mesh in case.meshes], [pose for case in listed for pose in case.poses])
    found = finish(world.collide(np.arange(len(world)).reshape(-1, 2).T, TOLERANCE, touching=True))
    return [Verdict(code).name.lower() for code in found.verdict], found
