"""How much of a flicker can be seen, the flush distance, and the order of the list."""

from dataclasses import replace

import numpy as np
import pytest

from collision_check.core.level.check import recheck_level
from collision_check.core.level.findings import Kind, Status
from collision_check.core.level.kinds import own_measures
from collision_check.core.level.options import Options
from collision_check.core.level.rules import Effect, Rule
from collision_check.core.tasks import finish
from collision_check.core.triage.acceptance import acceptances_for
from collision_check.core.triage.matching import apply_acceptances
from collision_check.core.triage.rules import apply_rules
from support.results import finding, result_of
from support.surfaces import blocks, bottomless, box, checked, flipped, joined, level_of, moved, pose, sheet, subdivided

FLOOR = blocks((-10, 10), (-10, 10), (-0.5, 0))
TILES = {"A": sheet(2), "B": (sheet(2), pose((1.5, 0, 0)))}  # They overlap on x = 0.5..1, y = -1..1.
SHELF = {"Wall": blocks((0, 4), (0, 0.25), (0, 3)), "Shelf": blocks((1, 2), (0.23, 0.7), (0, 2))}
COVER = blocks((0, 2), (0, 2), (0, 1))
WORLDS = [pose(), pose((40, -7, 3), (0, 0, 0.6)), pose(turn=(0, 0, 2), scale=(-1, 1, 1))]


def placed(world, **bodies):
    level = level_of(**bodies)
    level.poses = (world @ level.poses).astype(np.float32).astype(float)
    return level


def between(result, *names):
    (found,) = (each for each in result.findings if each.labels == sorted(names))
    return found


SIGHTS = {
    "in the open": (TILES, 1),
    "half under a crate": (TILES | {"Crate": COVER}, 0.5),
    "half under a crate with no bottom": (TILES | {"Crate": bottomless(COVER)}, 0.5),
    "half under a rug": (TILES | {"Rug": (sheet(2), pose((1, 1, 0.005)))}, 0.5),
    "mostly under a crate": (TILES | {"Crate": (COVER, pose((0, -0.8, 0)))}, 0.1),
    "under a table": (TILES | {"Top": blocks((-1, 3), (-2, 2), (0.7, 0.75))}, 1),
    "under a roof of one sheet": (TILES | {"Roof": (sheet(60), pose((0, 0, 3.5)))}, 1),
    "on a sheet with two sides": (TILES | {"Back": flipped(sheet(2))}, 1),
    "finely meshed": ({"A": subdivided(sheet(2), 5), "B": TILES["B"], "Crate": COVER}, 0.5),
    "one of them mirrored": ({"A": sheet(2), "B": (sheet(2), pose((1.5, 0, 0), scale=(-1, 1, 1)))}, 1),
    "facing the void below": ({"A": flipped(sheet(2)), "B": (flipped(sheet(2)), pose((1.5, 0, 0)))}, 0),
    "on a ceiling": (
        {"A": flipped(sheet(2)), "B": (flipped(sheet(2)), pose((1.5, 0, 0))), "Floor": (FLOOR, pose((0, 0, -8)))},
        1,
    ),
    "tops, but not bottoms": ({"A": box(2, 2, 0.25), "B": (box(2, 1, 0.25), pose((1.5, 0, 0)))}, 0.5),
    "a double on the floor": ({"Floor": FLOOR, "A": COVER, "B": COVER}, 0.75),
}


@pytest.mark.parametrize("name", SIGHTS)
def test_the_visible_area_is_what_a_camera_could_see(name):
    bodies, fraction = SIGHTS[name]
    for world in WORLDS:
        found = between(checked(placed(world, **bodies)), "A", "B")
        assert found.visible_area / found.area == pytest.approx(fraction, abs=0.04)


@pytest.mark.parametrize("floor", [FLOOR, sheet()], ids=["solid", "sheet"])
def test_undersides_on_an_upper_floor_do_not_defeat_a_rule(floor):
    result = checked(level_of(Floor=floor, Cellar=(FLOOR, pose((0, 0, -4))), **SHELF))
    assert (between(result, "Wall", "Shelf").area, result.findings[0].visible_area) == (pytest.approx(0.02), 0)
    assert not apply_rules(result, Options(rules=(Rule(Effect.ALLOW, length=0.05),))).findings


def test_an_accepted_flicker_stays_so_when_the_level_is_turned_or_checked_in_part():
    bodies = TILES | {"Crate": (COVER, pose((0, 0.13, 0), (0, 0, 0.3)))}
    accepted = acceptances_for(checked(level_of(**bodies)).findings)
    levels = [placed(world, **bodies) for world in WORLDS] + [
        replace(level_of(**TILES), partial=True),
        level_of(**TILES),
    ]
    statuses = [apply_acceptances(checked(level), accepted).findings[0].status for level in levels]
    assert statuses == [Status.ACCEPTED] * 4 + [Status.NEW]


def test_checking_again_follows_what_covers_a_patch():
    result = checked(level_of(**TILES, Crate=(COVER, pose((30, 0, 0)))))
    for at, visible in ((0, 0, 0), 0.5), ((0, -1, 0), 0), ((30, 0, 0), 1), ((0, 0, 0), 0.5), (None, 1):
        level = level_of(**TILES, **({"Crate": (COVER, pose(at))} if at else {}))
        changed, gone = np.array([2] if at else [], dtype=int), set() if at else {"Crate"}
        result = finish(recheck_level(result, level, Options(), changed, gone)).result
        assert [found.visible_area for found in result.findings] == [pytest.approx(visible, abs=0.03)]


def test_intersections_go_by_how_wrong_they_look():
    bodies = {
        "Floor": FLOOR,
        "Tree": blocks((5, 5.5), (5, 5.5), (-0.45, 5)),
        "Gone": blocks((-5, -4.6), (5, 5.4), (-0.38, 0.02)),
        "Crate": blocks((0, 1), (0, 1), (0, 1)),
        "Mug": blocks((0.92, 1.02), (0.4, 0.5), (0.4, 0.5)),
        "Wall": blocks((-8, -2), (-3, -2.7), (0, 3)),
        "Shelf": blocks((-6, -5), (-2.75, -1.7), (0, 2)),
    }
    for world in WORLDS:
        findings = checked(placed(world, **bodies)).findings
        assert [(found.a.body.object, found.rooted) for found in findings] == [
            ("Mug", False), ("Gone", True), ("Shelf", False), ("Tree", True),
        ]  # fmt: skip
        assert [found.swallowed for found in findings] == pytest.approx([0.8, 0.95, 0.05 / 1.05, 0.45 / 5.45], abs=0.01)


def test_sunk_props_and_hidden_flicker_bury_no_other_fault():
    sunk = [finding(f"Rock{n}", depth=2.0, swallowed=0.5, rooted=True) for n in range(50)]
    hidden = finding("Base", kind=Kind.Z_FIGHTING, area=50.0, visible_area=0.0)
    others = [
        finding("Thing", kind=kind, reason=reason, **{measure.key: 0.004 for measure in own_measures(kind, reason)})
        for kind in Kind
        for reason in [name for name, own in kind.traits.reasons.items() if not own.meant] or [None]
        if kind not in (Kind.NEAR, Kind.TOUCHING)
    ]
    findings = result_of(hidden, *sunk, *others).findings
    assert (set(findings[: len(others)]), findings[-1]) == (set(others), hidden)


def kinds(result):
    return {" ".join(found.labels): found.kind.value for found in result.findings}


MAT = blocks((-1, 1), (-1, 1), (0, 0.001))
FLUSHES = {
    "an overlay": ({"Floor": FLOOR, "Mark": (sheet(2), pose((0, 0, 0.0015)))}, {"Floor Mark": "z_fighting"}),
    "one at the limit": ({"Floor": FLOOR, "Mark": (sheet(2), pose((0, 0, 0.005)))}, {"Floor Mark": "z_fighting"}),
    "one beyond it": ({"Floor": FLOOR, "Mark": (sheet(2), pose((0, 0, 0.0055)))}, {}),
    "a sheet over its like": ({"A": sheet(2), "B": (sheet(2), pose((0, 0, 0.004)))}, {"A B": "z_fighting"}),
    "snapped and stacked": ({"A": COVER, "B": (COVER, pose((2, 0, 0))), "C": (COVER, pose((0, 0, 1)))}, {}),
    "on a mat": ({"Floor": FLOOR, "Mat": MAT, "Crate": (box(), pose((0, 0, 0.501)))}, {"Floor Mat": "z_fighting"}),
    "sunk by less than it": ({"Floor": FLOOR, "Crate": (COVER, pose((0, 0, -0.003)))}, {"Crate Floor": "intersecting"}),
}  # fmt: skip


@pytest.mark.parametrize("name", FLUSHES)
def test_a_wider_flush_distance_only_adds_z_fighting(name):
    bodies, expected = FLUSHES[name]
    for world in WORLDS:
        level = placed(world, **bodies)
        assert kinds(checked(level, flush=0.005)) == expected
        assert kinds(checked(level)) == {pair: kind for pair, kind in expected.items() if kind != "z_fighting"}


def test_the_flush_distance_decides_the_area_and_nothing_else_of_an_intersection():
    level = level_of(A=COVER, B=blocks((1, 3), (0.5, 1.5), (0.2, 1.00005)), C=blocks((-1, 1), (0.5, 1), (0.2, 0.997)))
    results = [checked(level, flush=flush) for flush in (1e-5, 1e-4, 5e-3)]
    assert [[between(result, "A", other).visible_area for other in "BC"] for result in results] == [
        [None, None], [pytest.approx(1), None], [pytest.approx(1), pytest.approx(0.5)],
    ]  # fmt: skip
    assert len({(between(result, "A", "B").depth, between(result, "A", "C").depth) for result in results}) == 1


def test_a_narrower_flush_distance_leaves_a_touch():
    level = level_of(Floor=FLOOR, Mark=(sheet(2), pose((0, 0, 5e-5))))
    assert [kinds(checked(level, flush=flush, touching=True)) for flush in (1e-4, 1e-5)] == [
        {"Floor Mark": "z_fighting"}, {"Floor Mark": "touching"},
    ]  # fmt: skip


def test_checking_again_finds_an_overlay_once_it_is_uncovered():
    def level(x):
        return level_of(Floor=FLOOR, Mark=(sheet(1), pose((1, 1, 0.002))), Crate=(COVER, pose((x, 0, 0.01))))

    result, seen = checked(level(0), flush=0.003), []
    for x in 0.1, 8, 7, 0:
        result = finish(recheck_level(result, level(x), Options(flush=0.003), np.array([2]), set())).result
        seen.append(len(result.findings))
    assert seen == [0, 1, 1, 0]


def test_the_flush_distance_applies_within_a_mesh_and_makes_no_duplicate():
    def found(lift, **options):
        level = level_of(Level=joined(sheet(2), moved(sheet(2), pose((0, 0, lift)))))
        return [each.kind.value for each in checked(level, within="flicker", **options).findings]

    assert [found(0.004), found(0.004, flush=0.005), found(0, flush=0.005)] == [[], ["z_fighting"], ["duplicate"]]


def test_checking_again_follows_the_lid_of_a_bucket():
    bucket = moved(bottomless(blocks((-1, 1), (-1, 1), (-1, 0))), pose(turn=(np.pi, 0, 0)))

    def level(x):
        lid = blocks((-1.1, 1.1), (-1.1, 1.1), (1, 1.1)), pose((x, 0, 0))
        return level_of(Bucket=bucket, Coin=(box(0.1, 0.1, 0.1), pose((0.2, 0.1, 0.3))), Lid=lid)

    result, seen = checked(level(20)), []
    for x in 0, 0.05, 0.6, 0, 20:
        result = finish(recheck_level(result, level(x), Options(), np.array([2]), set())).result
        seen.append([(found.kind, found.labels) for found in result.findings])
    buried = [(Kind.CONTAINED, ["Bucket", "Coin"])]
    assert seen == [buried, buried, [], buried, []]


@pytest.mark.parametrize(("copies", "fraction"), [(4, 0.75), (60, 1)])
def test_a_pile_of_copies_is_not_measured_and_counts_as_visible(copies, fraction):
    far_tiles = {"A": (sheet(2), pose((6, 0, 1))), "B": (sheet(2), pose((7.5, 0, 1))), "Lid": (COVER, pose((6, 0, 1)))}
    result = checked(level_of(Floor=FLOOR, **far_tiles, **{f"Crate{k}": COVER for k in range(copies)}))
    shown = [found.visible_area / found.area for found in result.findings if found.kind is Kind.DUPLICATE]
    assert shown == pytest.approx([fraction] * (copies * (copies - 1) // 2), abs=0.04)
    assert between(result, "A", "B").visible_area == pytest.approx(0.5, abs=0.04)


def test_a_floor_under_many_decals_is_no_pile():
    decals = {f"Decal{k}": (sheet(0.5), pose((k % 10 - 5, k // 10 - 5, 0))) for k in range(100)}
    result = checked(level_of(Floor=FLOOR, Rug=(sheet(15), pose((0, 0, 0.005))), **decals))
    assert [found.visible_area for found in result.findings] == [0] * 100


def test_a_pebble_under_a_terrain_is_buried_only_in_what_holds_it():
    terrain = sheet(40, cuts=8, height=lambda x, y: np.where(np.hypot(x, y) < 8, 1.0, -1.0))

    def level(x):
        return level_of(Terrain=terrain, Pebble=box(0.1, 0.1, 0.1), Rock=(box(), pose((x, 0, 0))))

    assert [found.labels for found in checked(level(0)).findings] == [["Pebble", "Rock"]]
    assert not checked(level(2)).findings


@pytest.mark.parametrize("turn", [0, np.pi / 4])
def test_a_solid_that_is_smaller_than_the_cover_is_so_however_the_level_is_turned(turn):
    """Along the world's axes, the box around the rock is the larger until both are turned."""
    rock, coin = (box(1.7, 1.7, 0.9), pose((1, 1, 0.45), (0, 0, np.pi / 4))), (box(0.1, 0.1, 0.1), pose((1, 1, 0.3)))
    level = placed(pose(turn=(0, 0, turn)), Floor=FLOOR, Cover=bottomless(COVER), Coin=coin, Rock=rock)
    assert [found.labels for found in checked(level).findings if "Coin" in found.labels] == [["Coin", "Rock"]]


def test_a_cover_hides_a_coin_within_a_larger_volume_too():
    coin = box(0.1, 0.1, 0.1), pose((1, 1, 0.3))
    result = checked(level_of(Floor=FLOOR, Cover=bottomless(COVER), Coin=coin, Trigger=box(8, 8, 8)))
    assert between(result, "Coin", "Cover").kind is Kind.CONTAINED


@pytest.mark.parametrize("world", WORLDS)
def test_ten_copies_are_a_pile_however_the_level_is_turned(world):
    result = checked(placed(world, Floor=FLOOR, **{f"Crate{k}": COVER for k in range(10)}))
    assert [found.visible_area / found.area for found in result.findings] == [1] * 45
