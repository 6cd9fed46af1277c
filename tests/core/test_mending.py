"""Planning moves. Each plan is carried out, and judged by where things stand and by a new check."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from collision_check import core
from collision_check.core.level.bodies import Level
from collision_check.core.level.check import check_level
from collision_check.core.level.findings import Kind
from collision_check.core.level.mending import Plan, Refusal
from collision_check.core.level.options import Options
from collision_check.core.level.prop import prop_first
from collision_check.core.level.viewpoint import clear_view
from collision_check.core.tasks import finish
from support.results import CUBE, finding, side

SHEET = core.Mesh([(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)], [(0, 1, 2), (0, 2, 3)])
FLOOR = side("Floor", (0, 0, -0.25), (20, 20, 0.5))


def tiles():
    return [side(f"Tile.00{n}", (x, 0, -0.25), (2, 2, 0.5)) for n, x in enumerate((-1, 1))]


def joined(name, *parts):
    vertices = np.vstack([CUBE.vertices @ part.pose[:3, :3].T + part.pose[:3, 3] for part in parts])
    return side(name, mesh=core.Mesh(vertices, np.vstack([CUBE.triangles + 8 * n for n in range(len(parts))])))


@pytest.fixture(params=["square", "turned and mirrored"])
def mend(request):
    """Gives each object's move, the refusals, and the faults that are left."""
    frame = np.eye(4)
    if request.param != "square":
        frame[:3, :3] = Rotation.from_euler("z", 0.6).as_matrix() @ np.diag([-1, 1, 1])
        frame[:3, 3] = 31.7, -12.2, 5.3

    def run(*sides, how=Plan.separate, findings=None, **options):
        sides = [replace(each, pose=frame @ each.pose) for each in sides]
        level = Level([each.body for each in sides], np.array([each.pose for each in sides]))
        plan = Plan(level, Options())
        found = findings(sides, frame) if findings else finish(check_level(level, Options(**options))).findings
        finish(how(plan, found))
        moves = {}
        for step in plan.steps:
            for name in step.objects:
                moves[name] = moves.get(name, 0) + step.move @ frame[:3, :3]
                level.poses[[body.object == name for body in level.bodies], :3, 3] += step.move
        left = [f.labels for f in finish(check_level(level, Options(**options))).findings]
        return {name: tuple(move.round(3) + 0.0) for name, move in moves.items()}, plan.refused, left

    return run


@pytest.mark.parametrize("sunk", [0.03, 0.4, 0.8, 1.2])
def test_a_barrel_comes_up_however_deep_it_is(mend, sunk):
    assert mend(FLOOR, side("Barrel", (0, 0, 0.5 - sunk), (0.6, 0.6, 1))) == ({"Barrel": (0, 0, sunk)}, {}, [])


def test_a_buried_prop_comes_up(mend):
    assert mend(FLOOR, side("Gem", (0, 0, -0.35), 0.1)) == ({"Gem": (0, 0, 0.4)}, {}, [])


@pytest.mark.parametrize("flip", [1, -1])
def test_a_prop_comes_up_through_a_sheet(mend, flip):
    ground = side("Ground", mesh=core.Mesh(SHEET.vertices, SHEET.triangles[:, ::flip]))
    assert mend(ground, side("Crate", (0, 0, -0.4))) == ({"Crate": pytest.approx((0, 0, 0.9), abs=0.0011)}, {}, [])


def test_a_box_across_two_tiles_goes_up(mend):
    assert mend(*tiles(), side("Box", (0.47, 0, 0.3))) == ({"Box": (0, 0, 0.2)}, {}, [])


def test_a_barrel_over_the_edge_is_not_put_beside_its_floor(mend):
    assert mend(FLOOR, side("Barrel", (10.2, 0, 0.1))) == ({"Barrel": (0, 0, 0.4)}, {}, [])


def test_a_tree_is_moved_and_not_its_smaller_tile(mend):
    assert mend(*tiles(), side("Tree", (1, 0, 2.3), (1.5, 1.5, 6))) == ({"Tree": (0, 0, 0.7)}, {}, [])


def test_large_props_in_the_middle_of_tiles_are_no_kit(mend):
    rocks = [side(f"Rock.00{n}", (x, 0, 0.9), 2) for n, x in enumerate((-1.5, 1.5))]
    level = side("Floor", (0, 0, -0.35), (20, 20, 0.7))
    assert mend(level, *rocks) == (dict.fromkeys(("Rock.000", "Rock.001"), (0, 0, 0.1)), {}, [])


def test_a_terrain_is_never_the_prop():
    platform, terrain = side("Platform", (0, 0, 0), (3, 3, 0.4)), side("Terrain", (0, 0, 4), (60, 60, 8))
    assert prop_first(finding(platform, terrain, normal=(0, 0, -1))) == (platform, terrain)


def test_a_slope_is_climbed_straight_up(mend):
    slope = core.Mesh(SHEET.vertices + np.outer(SHEET.vertices[:, 0], (0, 0, 0.2)), SHEET.triangles)
    moves, _, left = mend(side("Hill", mesh=slope), side("Crate", (0, 0, 0.3)))
    assert (moves["Crate"], left) == (pytest.approx((0, 0, 0.3), abs=0.0015), [])


def test_what_stands_on_a_prop_is_carried(mend):
    stack = side("Table", (0, 0, 0.3)), side("Book", (0.2, 0, 0.85), (0.3, 0.3, 0.1)), side("Cup", (0.2, 0, 0.95), 0.1)
    beside = side("Crate", (1, 0, 0.5))
    assert mend(FLOOR, *stack, beside) == (dict.fromkeys(("Table", "Book", "Cup"), (0, 0, 0.2)), {}, [])


def test_a_prop_is_not_lifted_into_a_ceiling(mend):
    ceiling = side("Ceiling", (0, 0, 1), (20, 20, 0.2))
    assert mend(FLOOR, ceiling, side("Crate", (0, 0, 0.3))) == ({}, {"Crate": Refusal.NO_ROOM}, [["Crate", "Floor"]])


def test_a_sign_is_not_put_on_top_of_its_wall(mend):
    wall, sign = side("Wall", (0, 0, 1.5), (0.2, 8, 3)), side("Sign", (0.45, 0, 2.8))
    assert mend(FLOOR, wall, sign) == ({"Sign": pytest.approx((0.15, 0, 0), abs=0.0011)}, {}, [])


def test_a_lamp_in_a_ceiling_comes_down(mend):
    ceiling = side("Ceiling", (0, 0, 3.1), (20, 20, 0.2))
    assert mend(FLOOR, ceiling, side("Lamp", (0, 0, 2.8), 0.5)) == ({"Lamp": (0, 0, -0.05)}, {}, [])


@pytest.mark.parametrize("sunk", [0, 0.1])
@pytest.mark.parametrize("one_mesh", [False, True])
def test_a_crate_leaves_a_wall_sideways(mend, sunk, one_mesh):
    room = FLOOR, side("Wall", (0.7, 0, 1.5), (0.5, 8, 3))
    room = [joined("Room", *room)] if one_mesh else room
    moves, refused, left = mend(*room, side("Crate", (0, 0, 0.5 - sunk)))
    assert (moves, refused, left) == ({"Crate": pytest.approx((-0.05, 0, sunk), abs=0.0011)}, {}, [])


def test_crates_are_not_stacked_nor_pushed_into_a_third(mend):
    crates = side("A", (0, 0, 0.5), (1, 1.2, 1)), side("B", (0.3, 0, 0.45), 0.9), side("C", (1.3, 0, 0.5))
    moves, _, left = mend(FLOOR, *crates)
    assert (list(moves), moves["B"][2], left) == (["B"], 0, [])


def test_only_the_piece_that_is_off_the_grid_moves(mend):
    row = [side(f"Tile.00{n}", (x, 0, 0), (2, 2, 0.5)) for n, x in enumerate((0, 2, 3.93))]
    assert mend(*row) == ({"Tile.002": (0.07, 0, 0)}, {}, [])


def test_a_prop_steps_on_to_a_pebble(mend):
    ground = joined("Ground", FLOOR, side("Pebble", (0.54, 0, 0), (0.1, 0.1, 0.06)))
    assert mend(ground, side("Crate", (0, 0, 0.5))) == ({"Crate": pytest.approx((0, 0, 0.03), abs=0.0011)}, {}, [])


def test_a_gate_is_not_slid_off_its_parent(mend):
    gate = side("Gate", (0.65, 0, 1), (1, 0.1, 1.5), parents=("Post",))
    assert mend(side("Post", (0, 0, 1.5), (0.4, 0.4, 3)), gate)[:2] == ({}, {"Gate": Refusal.ONE_OBJECT})


@pytest.mark.parametrize("height", [0.5, 1.2])
def test_a_lid_is_not_lifted_off_its_parent(mend, height):
    lid = side("Lid", (0, 0, height), (1.5, 1.1, 0.3), parents=("Chest",))
    chest = side("Chest", (0, 0, height / 2), (1.6, 1.2, height))
    assert mend(FLOOR, chest, lid)[:2] == ({}, {"Lid": Refusal.ONE_OBJECT})


def test_a_prop_is_lifted_out_of_a_floor_that_is_its_parent(mend):
    assert mend(FLOOR, side("Crate", (0, 0, 0.3), parents=("Floor",))) == ({"Crate": (0, 0, 0.2)}, {}, [])


@pytest.mark.parametrize("length", [2.1, 2.25])
def test_a_kit_is_kept_on_its_grid(mend, length):
    row = [side(f"Wall.00{n}", (2 * n, 0, 1.5), (length, 0.2, 3)) for n in range(2)]
    assert mend(*row) == ({}, dict.fromkeys(("Wall.000", "Wall.001"), Refusal.GRID), [["Wall.000", "Wall.001"]])


def test_a_floating_stack_is_let_down_on_to_the_first_thing_below(mend):
    stack = side("Plank", (0, 0, 2), (3, 0.5, 0.1)), side("Cup", (1, 0, 2.1), 0.1)
    found = mend(
        FLOOR,
        side("Post", (0.3, 0, 0.5), (0.05, 0.05, 1)),
        *stack,
        how=Plan.let_down,
        findings=lambda sides, _: [finding(sides[2], None, Kind.FLOATING)],
    )
    assert found == (dict.fromkeys(("Plank", "Cup"), (0, 0, -0.95)), {}, [])


def test_a_seam_is_closed_by_the_piece_that_is_out_of_place(mend):
    row = [side(f"Tile.00{n}", (2 * n, 0, 0.01 * (n == 1)), (2, 2, 0.5)) for n in range(3)]

    def lips(sides, _):
        return [finding(sides[1], sides[n], Kind.NEAR, distance=0.01, normal=(0, 0, -1)) for n in (0, 2)]

    assert mend(*row, how=Plan.snap, findings=lips) == ({"Tile.001": (0, 0, -0.01)}, {}, [])


def test_a_view_is_found_past_a_wall_and_inside_a_room():
    points, centre, eye = np.array([(0, 0.1, 0.5), (0, -0.1, 0.5)]), np.array([0, 0, 0.5]), np.array([6.0, 0, 2])
    walls = [side("Wall", at, size) for at, size in (((2, 0, 1), (0.2, 4, 4)), ((0, 0, 3), (4, 4, 0.2)))]
    walls += [side("Wall", (x, y, 1), (4, 0.2, 4) if y else (0.2, 4, 4)) for x, y in ((-2, 0), (0, 2), (0, -2))]
    for count, inside in (0, False), (1, False), (5, True):
        world = core.World(CUBE, [each.pose for each in (FLOOR, *walls[:count])])
        found = clear_view(world, np.zeros(count + 1, dtype=bool), points, centre, eye)
        assert (world.ray_cast(points, found - points, np.linalg.norm(found - points, axis=1)).body < 0).all()
        assert (found is eye, np.linalg.norm(found - centre) < 3, found[2] > 0) == (count == 0, inside, True)


def test_a_view_allows_for_the_eye_standing_aside():
    world, centre, eye = core.World(CUBE, side("Pillar", (6, 1.8, 2)).pose), np.zeros(3), np.array([6.0, 0, 2])
    views = [clear_view(world, np.array([False]), centre[None], centre, eye, aside) for aside in (0, 0.28)]
    assert [view is eye for view in views] == [True, False]
