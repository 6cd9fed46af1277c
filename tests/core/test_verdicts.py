"""Pairs whose verdict and depth are known by construction, each also turned, mirrored, reordered and cut finer."""

from math import pi

import numpy as np
import pytest

from collision_check.core import Mesh
from collision_check.core.convex.hull import convex_hull
from support.surfaces import (
    ball,
    blocks,
    bottomless,
    box,
    checked,
    flipped,
    joined,
    lathe,
    level_of,
    moved,
    pose,
    random_pose,
    sheet,
    shuffled,
    subdivided,
    unwelded,
)

WALLS = -3.5, -3, 3, 3.5
ROOM = blocks(WALLS, WALLS, (-0.5, 0, 3), [(1, 1, 1)])
LOW_ROOM = blocks(WALLS, WALLS, (-0.5, 0, 1.1, 1.3), [(1, 1, 1)])
SHELL = flipped(blocks((-3, 3), (-3, 3), (0, 3)))
SLAB = blocks((-5, 0, 4, 5), (-5, 4, 5), (-0.1, 0), [(2, 1, 0)])
DOORWAY = blocks((-2, -0.5, 0.5, 2), (-0.1, 0.1), (0, 2, 3), [(1, 0, 0)])
LEGS = -0.6, -0.5, 0.5, 0.6
TABLE = blocks(LEGS, LEGS, (0, 0.7, 0.8), [(i, j, 0) for i in range(3) for j in range(3) if 1 in (i, j)])
CRATE = blocks((-0.5, 0.5), (-0.5, 0.5), (0, 1))
POLE = blocks((0, 0.2), (0, 0.2), (0, 3))
TRUNK = lathe([(0.2, z) for z in np.linspace(3, 0, 61)], 12)
PIPE = lathe([(0, 2), (0.25, 2), (0.25, -2), (0, -2)])
RING = lathe([(1.1, 0.1), (1.1, -0.1), (1, -0.1), (1, 0.1), (1.1, 0.1)])
GROUND = sheet(20)
WALL_SHEET = moved(sheet(4, 2), pose((0, 0, 1), (pi / 2, 0, 0)))
KNIFE = Mesh(*convex_hull([(x, y, z) for x in (-1, 1) for y, z in ((0, 0), (-1, 0), (-1, -0.6))]))
TWO_SIDED = joined(GROUND, flipped(GROUND))
# A second shell keeps a mesh off the exact convex route.
SPECK = moved(box(0.01, 0.01, 0.01), pose((0, 0, 0.5)))


def hills(x, y):
    return 0.6 * np.sin(x / 2) * np.cos(y / 3)


def on_hills(mesh):
    return Mesh(mesh.vertices + np.outer(hills(*mesh.vertices.T[:2]), (0, 0, 1)), mesh.triangles)


def up(z, x=0, y=0):
    return pose((x, y, z))


def case(name, a, at, b, kind, depth=None, tolerance=0.001, slack=3e-4):
    return pytest.param(a, at, b, kind, depth, tolerance, slack, id=name.replace(" ", "_"))


CASES = [
    case("table on a floor", TABLE, up(0), ROOM, "touching"),
    case("table sunk in a floor", TABLE, up(-0.04), ROOM, "intersecting", 0.04),
    case("table sunk in a sheet", TABLE, up(-0.04), GROUND, "intersecting", 0.04),
    case("table sunk in a two-sided sheet", TABLE, up(-0.04), TWO_SIDED, "intersecting", 0.04),
    case("table legs through a slab", TABLE, up(-0.25), SLAB, "intersecting", 0.25),
    case("table astride a beam", TABLE, up(-0.72), blocks((-0.2, 0.2), (-3, 3), (-2, 0)), "intersecting", 0.02),
    case("pipe that bites the inside of a ring", PIPE, up(0, 0.765), RING, "intersecting", 0.015, slack=5e-4),
    case("open trunk that bites a ring", TRUNK, up(-1.5, 0.82), RING, "intersecting", 0.02, slack=0.0015),
    case("crate mostly sunk in a floor", CRATE, pose((0, 0, -0.4), scale=(1, 1, 0.5)), ROOM, "intersecting", 0.4),
    case("crate sunk beside a wall", CRATE, up(-0.03, 2.5), ROOM, "intersecting", 0.03),
    case("crate in a wall", CRATE, up(0, 2.55), ROOM, "intersecting", 0.05),
    case("crate in a corner", CRATE, up(-0.03, 2.55), ROOM, "intersecting", 0.055, slack=0.006),
    case("crate in a wall and barely in the floor", CRATE, up(-0.0005, 2.55), ROOM, "intersecting", 0.05),
    case("crate barely in a corner", CRATE, up(-0.0005, 2.5005, 2.5005), ROOM, "touching"),
    case("crate barely in the corner of a shell", CRATE, up(-0.0005, 2.5005, 2.5005), SHELL, "touching"),
    case("crate sunk under a low ceiling", CRATE, up(-0.02), LOW_ROOM, "intersecting", 0.02),
    case("crate mostly out of a shell", CRATE, up(1, 3.3), SHELL, "intersecting", 0.8),
    case("beam too long for a room", box(6.02, 0.2, 0.2), up(1), ROOM, "intersecting", 0.01),
    case("beam too long for a shell", box(6.02, 0.2, 0.2), up(1), SHELL, "intersecting", 0.01),
    case("beam that fits a shell", box(6.001, 0.2, 0.2), up(1), SHELL, "touching"),
    case("door too wide", box(1.02, 0.1, 2), up(1), DOORWAY, "intersecting", 0.01),
    case("walls slid together", DOORWAY, up(0, 3.9), DOORWAY, "intersecting", 0.1),
    case("walls slid within the tolerance", DOORWAY, up(0, 3.9993), DOORWAY, "touching"),
    case("pole through a slab", POLE, up(-0.5, 1), SLAB, "intersecting", 0.5),
    case(
        "pole through a small plate",
        POLE,
        up(-0.5, 0.1, 0.1),
        moved(SLAB, pose(scale=(0.2, 0.2, 1))),
        "intersecting",
        0.5,
    ),
    case("trunk sunk in a sheet", TRUNK, up(-0.33), GROUND, "intersecting", 0.33),
    case("trunk sunk along an edge loop", TRUNK, up(-0.3), sheet(4, cuts=8), "intersecting", 0.3),
    case("trunk through a two-sided sheet along an edge loop", TRUNK, up(-0.3, 3), TWO_SIDED, "intersecting", 0.3),
    case("trunk on a two-sided sheet", TRUNK, up(0, 3), TWO_SIDED, "touching"),
    case("fine trunk through a thin slab", TRUNK, up(-0.6, 1), SLAB, "intersecting", 0.6, tolerance=0.15),
    case("fine trunk within a wide tolerance", TRUNK, up(-0.12, 1), SLAB, "touching", tolerance=0.15),
    case("fine ball sunk 2 mm in one quad", ball(1, 48, 0.1), up(0.998, 3), GROUND, "intersecting", 0.002),
    case("fine ball sunk half a millimetre", ball(1, 48, 0.1), up(0.9995, 3), GROUND, "touching"),
    case("fine ball past a wide tolerance", ball(1, 32, 0.1), up(0.88, 3), GROUND, "intersecting", 0.12, 0.1),
    case("fine ball within a wide tolerance", ball(1, 32, 0.1), up(0.92, 3), GROUND, "touching", tolerance=0.1),
    case(
        "statue on a buried plinth",
        joined(POLE, moved(box(0.4, 0.4, 0.2), up(-0.1))),
        up(-0.1),
        GROUND,
        "intersecting",
        0.3,
    ),
    case(
        "pipes that cross",
        joined(PIPE, SPECK),
        pose((0, 0.4, 0), (0, pi / 2, 0)),
        PIPE,
        "intersecting",
        0.1,
        slack=0.003,
    ),
    case("spike into a flat bottom", CRATE, up(0.9), lathe([(0, 1), (0.3, 0), (5, 0)]), "intersecting", 0.1),
    case(
        "road sunk in hills",
        on_hills(blocks(np.linspace(-8, 8, 33), (0, 0.5), (-0.02, 0.1))),
        up(0),
        sheet(20, cuts=40, height=hills),
        "intersecting",
        0.02,
        slack=0.004,
    ),
    case("wall sheet sunk in a sheet", WALL_SHEET, up(-0.3), GROUND, "intersecting", 0.3),
    case("wall sheet barely in a sheet", WALL_SHEET, up(-0.0007), GROUND, "touching"),
    case("wall sheet between two floors", WALL_SHEET, up(0), joined(GROUND, moved(GROUND, up(2))), "touching"),
    case(
        "sheets that cross along their edges",
        moved(sheet(2, cuts=2), pose(turn=(pi / 2, 0, 0))),
        up(0),
        sheet(2, cuts=2),
        "intersecting",
        1,
    ),
    case("sheet on a ridge", sheet(3), up(1), sheet(2, cuts=2, height=lambda x, y: 1 - 4 * abs(x)), "touching"),
    case("pillar against a rim", bottomless(blocks((2, 3), (0, 1), (-1, 0, 1))), up(0), sheet(4, cuts=4), "touching"),
    case(
        "pillar barely over a rim",
        bottomless(blocks((2, 3), (0, 1), (-1, 0, 1))),
        up(0, -0.0006),
        sheet(4, cuts=4),
        "touching",
    ),
    case(
        "pillar corner over a rim",
        bottomless(box(1, 1, 2)),
        pose((1.99 + 0.5**0.5, 0, 0), (0, 0, pi / 4)),
        sheet(4),
        "intersecting",
        0.01,
    ),
    case(
        "bracket round a rim",
        blocks((1, 2, 2.2), (0, 1), (-1, 0, 0.2), [(0, 0, 0)]),
        up(0),
        sheet(4, cuts=4),
        "touching",
    ),
    case("crate on paper", CRATE, up(0.0005), blocks((-2, 1, 2), (-2, 1, 2), (0, 0.0005), [(1, 1, 0)]), "touching"),
    case("coin under a floor", box(0.1, 0.1, 0.02), up(-0.05), ROOM, "contained", 0.06),
    case("tile let into a floor", box(1, 1, 0.1), up(-0.05), ROOM, "contained", 0.1),
    case("decal just under a floor", sheet(1), up(-0.0005), ROOM, "contained", 0.0005),
    case("coin buried within a wide tolerance", box(0.1, 0.1, 0.02), up(-0.05), ROOM, "contained", 0.06, 0.1),
    case("mat half sunk within a wide tolerance", box(1, 1, 0.05), up(0), ROOM, "touching", tolerance=0.1),
    case("block that fills a cavity", box(1.1, 1.1, 1.1), up(0), joined(box(4, 4, 4), flipped(box())), "intersecting"),
    case("crate sunk by just the tolerance", CRATE, up(-0.1), ROOM, "touching", tolerance=0.1),
    case("rooms that overlap", flipped(box(2, 2, 2)), up(1.5, 3.8), SHELL, "intersecting", 0.2),
    case(
        "rod in a long angle iron",
        blocks((1, 2), (0.002, 0.008), (0.002, 0.008)),
        up(0),
        blocks((-20, 20), (0, 0.002, 0.01), (0, 0.002, 0.01), [(0, 1, 1)]),
        "touching",
    ),
    case("plate beside a knife edge", flipped(WALL_SHEET), pose((0, 0.0003, -1)), KNIFE, "touching"),
    case("plate barely cut by a knife edge", flipped(WALL_SHEET), pose((0, -0.0003, -1)), KNIFE, "touching"),
    case(
        "one block in a cavity that it fits, one buried",
        joined(box(), moved(box(0.2, 0.2, 0.2), up(1))),
        up(0),
        joined(box(4, 4, 4), flipped(box())),
        "intersecting",
    ),
    case("coin in a cavity", box(0.1, 0.1, 0.1), up(0), joined(box(4, 4, 4), flipped(box())), None),
    case(
        "coin in a pillar in a shell", box(0.1, 0.1, 0.1), up(0.5), joined(SHELL, moved(CRATE, up(0.01))), "contained"
    ),
    case("coin in an open box", box(0.1, 0.1, 0.1), up(0.5), bottomless(CRATE), None),
    case(
        "coin in a box with doubled faces", box(0.1, 0.1, 0.1), up(0.5), joined(CRATE, bottomless(CRATE)), "contained"
    ),
    case(
        "crate across two overlapping shells",
        CRATE,
        up(0),
        joined(box(3, 3, 3), moved(box(3, 3, 3), up(0.1, 1.6, 0.1))),
        "contained",
    ),
    case("one shell buried and one outside", joined(box(0.1, 0.1, 0.1), SPECK), up(-0.2), ROOM, "intersecting", 0.25),
    case(
        "a shell in common",
        joined(box(), moved(box(), up(2))),
        up(0),
        joined(box(), moved(box(), up(-2))),
        "intersecting",
        1,
    ),
    case("doorway in the wall that it was cut from", DOORWAY, up(0), blocks((-2, 2), (-0.1, 0.1), (0, 3)), "contained"),
    case("the same in other triangles", subdivided(DOORWAY), up(0), DOORWAY, "duplicate"),
    case("the same sheet", sheet(2, cuts=3), up(0.00005), sheet(2), "duplicate"),
    case("the two sides of a wall", flipped(sheet(2)), up(0), sheet(2), "touching"),
    case("decal lifted off its floor", sheet(1), up(0.0005), ROOM, "touching"),
    case("tiles that share a strip", sheet(2), up(0, 1.995), sheet(2), "z_fighting"),
    case("tiles that share a sliver", sheet(2, cuts=5), up(0, 1.9993), sheet(2, cuts=7), "touching"),
    case(
        "fine tiles at a wide tolerance", sheet(1, cuts=20), up(0, 0.51), sheet(1, cuts=20), "z_fighting", tolerance=0.1
    ),
    case("floors that differ by a hair of tilt", sheet(10), pose((1, 0, 0), (0, 1e-4, 0)), GROUND, "z_fighting"),
]


def variants(a, b):
    rng = np.random.default_rng(7)
    yield a, b, np.eye(4)
    yield unwelded(a), shuffled(b, rng), random_pose(rng, 100)
    yield subdivided(a), b, random_pose(rng, 10, mirror=True)
    yield a, subdivided(b, 1 if len(b.triangles) > 500 else 3), random_pose(rng, 1)


@pytest.mark.parametrize(("a", "at", "b", "kind", "depth", "tolerance", "slack"), CASES)
def test_known_pair(a, at, b, kind, depth, tolerance, slack):
    for number, (one, other, world) in enumerate(variants(a, b)):
        poses = (matrix.astype(np.float32).astype(float) for matrix in (world @ at, world))
        placed = list(zip("AB", zip((one, other), poses, strict=True), strict=True))
        findings = checked(
            level_of(**dict(placed[:: -1 if number % 2 else 1])), touching=True, tolerance=tolerance
        ).findings
        assert [finding.kind for finding in findings] == ([kind] if kind else []), f"variant {number}"
        if depth is not None:
            assert findings[0].depth == pytest.approx(depth, abs=slack), f"variant {number}"
