"""The walk on a bare `World`: seeded mazes, stairs and pits whose answers are known by construction."""

import doctest
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from collision_check import core
from collision_check.core.tasks import finish
from collision_check.core.walk.ground import Ground
from collision_check.core.walk.lattice import Lattice
from collision_check.core.walk.player import Player, WalkError
from collision_check.core.walk.run import walk
from support.walking import FACES, ON_FOOT, Site, block, kinds, yard

ROOM = 3.0


@pytest.fixture
def random(request):
    return np.random.default_rng(request.param)


def seeded(count):
    return pytest.mark.parametrize("random", range(count), indirect=True)


@pytest.mark.parametrize("tall", [1, 400])
def test_spans_are_where_the_capsule_is_free(tall):
    random = np.random.default_rng(tall)
    corners = random.uniform((0, 0, 0), (3, 3, 6), (12, 1, 3)) + random.normal(0, 0.6, (12, 3, 3))
    corners[0, 1, :2], corners[1, :, 2] = corners[0, 0, :2], 2  # An upright edge, and a level face.
    corners[2, :, 2] += tall  # Too tall for bins.
    world = core.World([core.Mesh(corners.reshape(-1, 3), np.arange(36).reshape(-1, 3))], np.eye(4))
    lattice = Lattice(Ground(world, np.array([True])), 0.3, 9, ON_FOOT.radius, ON_FOOT.height)
    finish(lattice.add(np.indices((4, 4)).reshape(2, -1).T - 2))
    nodes = np.flatnonzero(np.isfinite(lattice.floor[: lattice.count]))
    assert len(nodes) > 100 and np.isfinite(lattice.ceiling[nodes]).sum() > 10

    def meets(nodes, heights):
        poses = np.tile(np.eye(4), (len(nodes), 1, 1))
        poses[:, :3, 3] = lattice.ground.to_world(np.column_stack([lattice.feet(nodes)[:, :2], heights + 0.9]))
        return np.isin(np.arange(len(nodes)), world.overlap(ON_FOOT.capsule(), poses)[:, 0])

    roomy = nodes[lattice.ceiling[nodes] > lattice.floor[nodes] + 0.01]
    assert meets(nodes, lattice.floor[nodes] - 0.002).all() and not meets(roomy, lattice.floor[roomy] + 0.002).any()
    anywhere, heights = random.integers(0, lattice.count, 3000), random.uniform(-3, 7, 3000)
    free = lattice.ceiling[lattice.find(lattice.column[anywhere], heights)] >= heights
    assert (~free).sum() > 50 and (free == meets(anywhere, heights)).sum() <= 1


@seeded(2)
def test_no_column_slips_between_faces_that_share_edges(random):
    """A folded sheet of many triangles, most of them in one plane with their neighbours, and some upright."""
    profile = [
        (0, 0),
        (0.7, 0),
        (1.4, 0),
        (2, 0.5),
        *((2.6, z) for z in (1, 1.5, 2, 2.5, 3, 3.5, 5)),
        (2, 5.2),
        (1, 5.2),
    ]
    points = np.array([(x, y, z) for x, z in profile for y in np.linspace(0, 3, 6)])
    first = (np.arange(len(profile) - 1)[:, None] * 6 + np.arange(5)).reshape(-1, 1)
    site = Site.anywhere([block((0, 1), (0, 1), (0, 1))], random)
    sheet = core.Mesh(site.placed(points), (first + np.array([0, 6, 7, 0, 7, 1])).reshape(-1, 3))
    world = core.World([sheet], np.eye(4))
    lattice = Lattice(Ground(world, np.array([True])), 0.1, 16, ON_FOOT.radius, ON_FOOT.height)
    feet = lattice.ground.from_world(site.placed(random.uniform((-0.5, -0.5, -2), (3.2, 3.5, 5.6), (3000, 3))))
    cells = np.rint(feet[:, :2] / 0.1).astype(int)
    finish(lattice.add(cells // 16))
    free = lattice.ceiling[lattice.find(lattice.column_at(cells), feet[:, 2])] >= feet[:, 2]
    poses = np.tile(np.eye(4), (len(feet), 1, 1))
    poses[:, :3, 3] = lattice.ground.to_world(np.column_stack([cells * 0.1, feet[:, 2] + 0.9]))
    meets = np.isin(np.arange(len(feet)), world.overlap(ON_FOOT.capsule(), poses)[:, 0])
    assert 500 < meets.sum() < 2500 and (free != meets).all()


def test_a_triangle_without_width_holds_nothing_beyond_its_ends():
    random = np.random.default_rng(0)
    ways = random.integers(-2, 3, (60, 1, 3)) * 0.2 + (0, 0, 0.01)
    corners = random.integers(0, 60, (60, 1, 3)) * 0.1 + ways * [[0], [1], [3]] + random.normal(0, 1e-9, (60, 3, 3))
    world = core.World([core.Mesh(corners.reshape(-1, 3), np.arange(180).reshape(-1, 3))], np.eye(4))
    lattice = Lattice(Ground(world, np.array([True])), 0.05, 32, ON_FOOT.radius, ON_FOOT.height)
    finish(lattice.add(np.indices((10, 10)).reshape(2, -1).T - 5))
    feet = lattice.feet(np.flatnonzero(np.isfinite(lattice.floor[: lattice.count])))
    distances = world.closest_point(lattice.ground.to_world(feet + np.array([0, 0, 0.35]))).distance
    assert len(feet) > 1000 and distances.max() < 0.352


def wall(line, cell, door, random, along_x):
    """One side of a room, with a door of some width and height, or with none."""
    low, high, across = cell * ROOM, (cell + 1) * ROOM, line * ROOM + np.array([-1, 1]) * random.uniform(0.01, 0.15)
    parts = [((low, high), (0, 8))]
    if door:
        left = low + random.uniform(0.5, 1.3)
        parts = [((low, left), (0, 8)), ((left + door[0], high), (0, 8)), ((left, left + door[0]), (door[1], 8))]
    return [block(*((span, across) if along_x else (across, span)), zs) for span, zs in parts]


@seeded(3)
def test_maze(random):
    """The doors form a tree. Some leave 1 cm on each side, and one or two just fail."""
    side, reached, doors = 3, {(0, 0): None}, {}
    while len(reached) < side * side:
        here = list(reached)[random.integers(len(reached))]
        there = tuple((here + np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])[random.integers(4)]).tolist())
        if there not in reached and min(there) >= 0 and max(there) < side:
            reached[there], doors[frozenset((here, there))] = here, (random.choice([0.72, 0.72, 1.1]), 1.82)
    rooms, misses = list(reached), {}
    for number in random.choice(range(2, len(rooms)), 2, replace=False):
        room, size = rooms[number], random.uniform(0.78, 0.97)
        door = [("narrow", 0.7 * size), ("low", 1.8 * size)][random.integers(2)]
        misses[room] = door
        doors[frozenset((room, reached[room]))] = (door[1], 2.2) if door[0] == "narrow" else (1.1, door[1])

    def in_the_way(room):
        return [] if room is None else in_the_way(reached[room]) + [room] * (room in misses)

    boxes = yard(side * ROOM, side * ROOM)
    for line in range(1, side):
        for cell in range(side):
            boxes += wall(line, cell, doors.get(frozenset(((line - 1, cell), (line, cell)))), random, False)
            boxes += wall(line, cell, doors.get(frozenset(((cell, line - 1), (cell, line)))), random, True)
    goals = [((x + 0.5) * ROOM, (y + 0.5) * ROOM, 0) for x, y in rooms]
    found = Site.anywhere(boxes, random).walk(goals[0], goals)

    lost = {rooms[fault.goal] for fault in found.faults if fault.kind == "unreachable"}
    assert lost == {room for room in rooms if in_the_way(room)}
    expected = sorted(misses[room] for room in misses if in_the_way(room) == [room])
    others = sorted((f.reason or f.kind, f.measured) for f in found.faults if f.kind != "unreachable")
    assert others == [(reason, pytest.approx(size, abs=0.006)) for reason, size in expected]


@seeded(5)
def test_stairs(random):
    risers, tread = random.uniform(0.08, 0.345, 6), random.uniform(0.25, 0.5)
    worst = random.choice([0.35, random.uniform(0.36, 0.43), random.uniform(0.46, 0.6)])
    risers[random.integers(6)] = worst
    tops = np.cumsum(risers)
    boxes = yard(7, 2) + [block((2 + k * tread, 7), (0, 2), (0, top)) for k, top in enumerate(tops)]
    found = Site.anywhere(boxes, random).walk((1, 1, 0), [(6, 1, tops[-1])])
    assert kinds(found) == ([] if worst == 0.35 else ["step", "unreachable"] if worst < 0.44 else ["unreachable"])
    assert [f.measured for f in found.faults if f.reason] in ([], [pytest.approx(worst, abs=0.002)])


def holed(size, depth):
    """A yard with a square pit at (2, 2), or with no depth a hole."""
    near, far = 2 - size / 2, 2 + size / 2
    floor = [block(x, (0, 4), (-3, 0)) for x in ((0, near), (far, 4))]
    floor += [block((near, far), y, (-3, 0)) for y in ((0, near), (far, 4))]
    return yard(4, 4, floor=False) + floor + ([block((near, far), (near, far), (-3, -depth))] if depth else [])


@seeded(2)
@pytest.mark.parametrize(("size", "expected"), [(0.68, []), (0.72, ["fall"])])
def test_a_hole_is_judged_to_the_centimetre(random, size, expected):
    assert kinds(Site.anywhere(holed(size, 0), random).walk((0.6, 0.6, 0))) == expected


@pytest.mark.parametrize(
    ("size", "depth", "jump", "expected"),
    [(1.5, 0.34, 0, []), (1.5, 0.5, 0, ["trap"]), (0.74, 2, 0, ["trap"]), (1.5, 0.98, 1, []), (1.5, 1.05, 1, ["trap"])],
)
def test_pit(size, depth, jump, expected):
    found = Site(holed(size, depth), 17).walk((0.6, 0.6, 0), player=replace(ON_FOOT, jump=jump, leap=2))
    assert kinds(found) == expected


@seeded(1)
def test_a_long_corridor_with_1_cm_to_spare_is_walked_both_ways(random):
    boxes = [*yard(7, 3), block((1.5, 5.5), (0, 1), (0, 8)), block((1.5, 5.5), (1.72, 3), (0, 8))]
    site = Site.anywhere(boxes, random)
    assert kinds(site.walk((1, 1, 0))) == [] and kinds(site.walk((1, 1, 0), [(6.3, 1, 0), (3.5, 1.36, 0)])) == []


@pytest.mark.parametrize(("gap", "expected"), [(3.0, ["fall"]), (4.0, ["fall", "unreachable"])])
def test_a_leap_is_shown_as_an_arc(gap, expected):
    boxes = [*yard(9, 2, floor=False), block((0, 2), (0, 2), (-1, 0)), block((2 + gap, 9), (0, 2), (-1, 0))]
    site = Site([*boxes, block((7.5, 7.7), (0, 2), (0, 8))], 25)
    found = site.walk((1, 1, 0), [(6.8, 1, 0), (8.4, 1, 0)], replace(ON_FOOT, jump=0.8, leap=3))
    beyond_the_wall = next(fault for fault in found.faults if fault.goal == 1)
    assert sorted({fault.kind for fault in found.faults if fault is not beyond_the_wall}) == expected
    assert (0.4 < beyond_the_wall.path[:, 2].max() <= 0.81) == (gap == 3)


@seeded(2)
def test_a_steep_crease_is_no_trap(random):
    """Between columns a crease is lower than at them, so the lattice has dips where the level has none."""
    slopes = [block((0, 4), ys, (-0.3, 0)) for ys in ((0, 1.5), (1.5, 3))]
    for slope in slopes:
        slope[:, 2] += (4 - slope[:, 0]) * 0.5 + np.abs(slope[:, 1] - 1.5) * 2.2
    boxes = [*yard(7, 3), *slopes, block((0, 1), (0, 3), (0, 5.5))]
    assert kinds(Site.anywhere(boxes, random).walk((0.5, 1.5, 5.5), [(6, 1.5, 0)])) == []


@pytest.mark.parametrize(("height", "expected"), [(2.9, []), (3, ["unreachable"])])
def test_a_goal_drops_from_under_a_ceiling_but_not_through_it(height, expected):
    site = Site([*yard(4, 4), block((0, 4), (0, 4), (3, 3.5))], 20)
    assert kinds(site.walk((1, 1, 0), [(3, 3, height)])) == expected


def test_a_path_goes_round_a_pit_rather_than_jump_it():
    floor = [block((0, 2), (0, 7), (-3, 0)), block((4, 6), (0, 7), (-3, 0)), block((2, 4), (5.5, 7), (-3, 0))]
    site = Site([*yard(6, 7, floor=False), *floor, block((2, 4), (0, 5.5), (-4, -0.6))], 10)
    (lost,) = site.walk((1, 1, 0), [(7, 1, 0)], replace(ON_FOOT, jump=0.8, leap=4)).faults
    assert lost.path[:, 2].max() < 0.01 and site.own(lost.path)[:, 1].max() > 5


def test_a_fall_is_not_named_after_a_prop_on_its_edge():
    site = Site([block((0, 8), (0, 2), (-1, 0)), block((3, 5), (0, 2), (0, 0.3))], 30)
    assert [(fault.kind, fault.body) for fault in site.walk((1, 1, 0)).faults] == [("fall", 0)]


@pytest.mark.parametrize("degrees", [11, 37])
def test_a_wedge_that_opens_onto_the_floor_is_no_trap(degrees):
    """Between faces so nearly upright, even the finest columns are each a pit."""
    sides = block((1, 3), (0, 1), (0, 2)), block((1, 3), (2, 3), (0, 2))
    for side, inner, sign in zip(sides, (1, 2), (-1, 1), strict=True):
        x, _, z = side[face := side[:, 1] == inner].T
        side[face, 1] = 1.5 + sign * (0.35 + 0.09 * (z - 0.8) + 0.04 * (x - 2))
    site = Site([*yard(5, 3), *sides, block((0, 1), (0, 3), (0, 2))], degrees)
    assert kinds(site.walk((0.5, 1.5, 2), [(4.2, 1.5, 0)])) == []


@pytest.mark.parametrize(("ledge", "expected"), [(0.7, []), (0.9, ["trap"])])
def test_a_jump_into_a_tight_door_is_a_way_out(ledge, expected):
    boxes = [*yard(6, 3), block((0, 1), (0, 3), (0, 2)), block((2.5, 6), (0, 3), (0, ledge))]
    boxes += [block((2.5, 3.3), ys, (0, 8)) for ys in ((0, 1.14), (1.86, 3))]
    found = Site(boxes, 11).walk([(0.5, 1.5, 2), (4, 1.5, ledge)], player=replace(ON_FOOT, jump=0.8, leap=3))
    assert kinds(found) == expected


def test_areas_and_the_largest_floor():
    site = Site([*yard(10, 4), block((3, 3.2), (0, 4), (0, 8)), block((6, 8), (1, 3), (-0.1, 3))], 40)
    found = finish(walk(site.world, ON_FOOT))
    assert site.own(found.starts)[0, 0] > 3.2 and not found.faults
    assert found.reached_area == pytest.approx(6.1 * 3.3 - 2.7 * 2.7 + 0.1, rel=0.08)
    sides = np.diff(found.reached, axis=1)
    assert np.cross(sides[:, 0], sides[:, 1])[:, 2].sum() / 2 == pytest.approx(found.reached_area)
    # The other room is not reached. The floor inside the block is no floor.
    low = site.own(found.unreached.mean(axis=1))
    assert len(low := low[low[:, 2] < 1]) and (low[:, 0] < 3).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"radius": 0}, "radius"),
        ({"height": 0.6}, "shorter than wide"),
        ({"slope": 91}, "slope"),
        ({"step": np.nan}, "step"),
    ],
)
def test_a_player_that_makes_no_sense(change, message):
    with pytest.raises(WalkError, match=message):
        replace(ON_FOOT, **change)


@pytest.mark.parametrize("starts", [[], [(0, 0, 0)]])
def test_no_floor(starts):
    with pytest.raises(WalkError, match="no floor"):
        finish(walk(core.World([], np.zeros((0, 4, 4))), ON_FOOT, starts))


@pytest.mark.parametrize("starts", [[], [(0, 0, 0)]])
def test_too_large(starts):
    world = core.World([core.Mesh(block((-5000, 5000), (-5000, 5000), (-1, 0)), FACES)], np.eye(4))
    with pytest.raises(WalkError, match="more than"):
        finish(walk(world, Player(0.35, 1.8, 0.35, 45), starts))


def test_a_walled_yard_on_a_vast_plain_is_walked():
    found = Site([*yard(5, 5, floor=False), block((-5000, 5000), (-5000, 5000), (-1, 0))], 10).walk((2, 2, 0))
    assert not found.faults and not found.surveyed and found.reached_area == pytest.approx(4.3**2, rel=0.05)


def test_the_manuals_example():
    outcome = doctest.testfile(str(Path(__file__).parents[2] / "docs" / "walk.md"), False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed
