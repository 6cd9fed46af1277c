"""What nothing joins to the ground."""

from unittest.mock import ANY

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from collision_check.core.level import floating as floating_module
from collision_check.core.level.check import recheck_level
from collision_check.core.level.options import Options
from collision_check.core.tasks import finish
from collision_check.core.triage.groups import group_findings
from collision_check.core.world import World
from support.surfaces import blocks, box, checked, flipped, level_of, pose, sheet

FLOOR = blocks((-10, 10), (-10, 10), (-0.5, 0))
CRATE = blocks((-0.5, 0.5), (-0.5, 0.5), (0, 1))


def crates(**places):
    return {name: (CRATE, pose(at)) for name, at in places.items()}


def floating(result):
    found = (each for each in result.findings if each.kind == "floating")
    return {f.a.body.object: (f.b.body.object, round(f.distance, 4)) if f.b else None for f in found}


LEVEL = {"Floor": FLOOR, "B": (CRATE, pose((3, 0, 0), scale=0.5))} | crates(A=(0, 0, 0))
SCENES = {
    "a bare floor": ({"Floor": FLOOR}, {}),
    "a prop by itself": ({"Crate": CRATE}, {}),
    "a stack that hovers": (
        {"Floor": FLOOR} | crates(Top=(0, 0, 2.2), Base=(0, 0, 0.2), Middle=(0.3, 0, 1.2)),
        {"Base": ("Floor", 0.2)},
    ),
    "a chain that hangs from a wall": (
        {"Floor": FLOOR, "Wall": blocks((0.5, 1), (-2, 2), (0, 4))}
        | crates(A=(0, 0, 3), B=(-1, 0, 2.5), C=(-1, 0, 1.5)),
        {},
    ),
    "parked pieces": (LEVEL | crates(C=(30, 0, 0), D=(30, 0, 1), E=(33, 0, 0)), {"C": None, "E": None}),
    "a second island": (LEVEL | {"Isle": (box(8, 8, 1), pose((40, 0, -0.5)))} | crates(C=(40, 0, 0)), {}),
    "a prop that fell through the floor": (LEVEL | crates(Lost=(0, 0, -5)), {"Lost": None}),
    "a level over water": (LEVEL | {"Water": (sheet(200), pose((0, 0, -6)))}, {}),
    "a level under a sky": (LEVEL | {"Sky": flipped(box(300, 300, 300))}, {}),
    "a wider roof": (LEVEL | {"Roof": (box(24, 24, 1), pose((0, 0, 3.5)))}, {"Roof": ("A", 2.0)}),
}  # fmt: skip


@pytest.mark.parametrize("name", SCENES)
def test_each_cluster_but_the_ground_is_one_finding(name):
    bodies, expected = SCENES[name]
    for turn in 0, 0.7:
        level = level_of(**bodies)
        level.poses = pose((5, 5, 0), (0, 0, turn)) @ level.poses
        assert floating(checked(level, floating=True)) == expected


def test_a_cluster_is_reported_when_any_of_it_is_in_focus():
    level = level_of(Floor=FLOOR, **crates(Table=(0, 0, 0.2), Cup=(0, 0, 1.2), Other=(3, 0, 1)))
    level.focus = np.array([False, False, True, False])
    assert floating(checked(level, floating=True)) == {"Table": ("Floor", 0.2)}


def test_checking_again_tests_only_what_changed_and_agrees_with_a_flood_fill(monkeypatch):
    random, options, tested = np.random.default_rng(3), Options(floating=True), []
    cells = np.array(list(np.ndindex(7, 7, 6)))[random.permutation(294)]
    places, spare = cells[:25], cells[25:]

    def level():
        return level_of(Floor=FLOOR, **crates(**{f"C{n}": at for n, at in enumerate(places)}))

    result, counts = checked(level(), floating=True), set()
    collide = World.collide
    monkeypatch.setattr(
        World, "collide", lambda world, pairs, *rest: tested.append(pairs) or collide(world, pairs, *rest)
    )
    for step in range(8):
        places[step] = spare[step]
        result = finish(recheck_level(result, level(), options, np.array([step + 1]), set())).result
        _, cluster = connected_components(np.abs(places[:, None] - places).max(axis=2) <= 1)
        lows = [places[cluster == each, 2].min() for each in set(cluster)]
        found = [int(name[1:]) for name in floating(result)]
        assert sorted(places[found, 2]) == sorted(low for low in lows if low > 0)
        assert len(set(cluster[found])) == len(found)
        counts.add(len(found))
    assert len(counts) > 1
    assert sum(pairs.shape[1] for pairs in tested) < 8 * 8


def reasons(result):
    return {f.a.body.object: f.reason for f in result.findings}


def test_what_moves_and_copies_that_all_hover_rank_last_and_share_a_row():
    gem = box(0.3, 0.3, 0.3)
    gems = {f"Gem{n}": (gem, pose((2 * n, 4, 0.2 + n), (0, 0, n))) for n in range(4)}
    level = level_of(Floor=FLOOR, **gems, **crates(Lift=(0, 0, 4), Ball=(3, 0, 1), Crate=(6, 0, 0.004), A=(-3, 0, 0)))
    for body in level.bodies:
        body.moves = body.object in ("Lift", "Ball")
    result = checked(level, floating=True)
    assert reasons(result) == {"Crate": None, "Lift": "moving", "Ball": "moving"} | dict.fromkeys(gems, "hovering")
    rows = [(group.label, len(group.findings)) for group in group_findings(result.findings)]
    assert rows == [("Crate \N{MULTIPLICATION SIGN} Floor", 1), (ANY, 2), (ANY, 4)]


@pytest.mark.parametrize("heights", [(1, 1, 1, 0, 0), (1, 1), (0.05, 0.05, 0.05)], ids=["some stand", "few", "low"])
def test_other_copies_that_hover_are_mistakes(heights):
    level = level_of(Floor=FLOOR, **crates(**{f"C{n}": (2 * n, 0, z) for n, z in enumerate(heights)}))
    assert list(reasons(checked(level, floating=True)).values()) == [None] * np.count_nonzero(heights)


def test_slabs_hover_as_platforms_although_others_stand_as_walls():
    slab = box(3, 2, 0.2)
    platforms = {f"Platform{n}": (slab, pose((4 * n - 4, 5, 1 + n))) for n in range(3)}
    walls = {f"Wall{n}": (slab, pose((4 * n - 4, 0, 1.5 if n else 1), (np.pi / 2, 0, 0))) for n in range(3)}
    result = checked(level_of(Floor=FLOOR, **platforms, **walls), floating=True)
    assert reasons(result) == {"Wall1": None, "Wall2": None} | dict.fromkeys(platforms, "hovering")


def test_a_stack_that_hovers_over_another_has_its_least_gap_although_few_pairs_are_measured(monkeypatch):
    ring, measured = blocks((-1, -0.8, 0.8, 1), (-1, -0.8, 0.8, 1), (0, 0.125), [(1, 1, 0)]), []
    # The posts' boxes reach nearest to the upper stack, but they stand in its hole.
    posts = {f"Post{k}": (box(0.1, 0.1, 6), pose((0.2 * k - 0.4, 0, 3))) for k in range(4)}
    rings = {f"Ring{k}": (ring, pose((0, 0, k / 8 + 0.03 * (k >= 40)))) for k in range(80)}
    gaps = floating_module._gaps
    monkeypatch.setattr(floating_module, "_gaps", lambda a, b: measured.append(len(a)) or gaps(a, b))
    (found,) = checked(level_of(Floor=FLOOR, **posts, **rings), floating=True).findings
    assert (found.a.body.object, found.b.body.object, found.distance) == ("Ring40", "Ring39", pytest.approx(0.03))
    assert sum(measured) < 40 * 40 / 3
