"""Groups go by the asset, however its copies are named."""

import numpy as np
import pytest

from collision_check.core.level.filters import NameIndex, asset_name, escape
from collision_check.core.level.findings import Kind
from collision_check.core.level.options import Options
from collision_check.core.level.rules import Selector
from collision_check.core.triage.groups import Grouper, group_findings, rules_for
from collision_check.core.triage.rules import apply_rules
from support.results import finding, result_of, side
from support.surfaces import ball, lathe, moved, pose, random_pose, shuffled, unwelded

BARREL = lathe([(0, 1), (0.3, 1), (0.4, 0.5), (0.3, 0), (0, 0)])
ROCK = ball(0.5, 4, dent=0.2)


def grouped(*sides):
    groups = group_findings(result_of(*map(finding, sides)).findings)
    return sorted(sorted(found.a.body.object for found in group.findings) for group in groups)


@pytest.mark.parametrize(
    ("name", "asset"),
    [
        *(
            (name, "Box")
            for name in ("Box_0", "Box.044_0", "Box.021_1", "Box.003_Wood_0", "Box12.0_5.0", "Box_2.007 b")
        ),
        *((name, name) for name in ("Wall_2.5m", "Box.old", "Box.L")),
    ],
)
def test_what_an_exporter_adds_is_no_part_of_an_asset(name, asset):
    assert asset_name(name) == asset
    assert NameIndex([side(name).body]).select(Selector(f"{escape(asset)}.*")).all()


def test_copies_are_known_by_their_shape_when_each_has_its_own_baked_mesh():
    random = np.random.default_rng(0)
    baked = [moved(BARREL, pose((200, 0, 0), scale=1 + n) @ random_pose(random, mirror=n % 2)) for n in range(3)]
    baked = [type(mesh)(mesh.vertices.astype(np.float32), mesh.triangles) for mesh in baked]
    copies = [BARREL, baked[0], shuffled(baked[1], random), unwelded(baked[2])]
    others = side("rock", mesh=ROCK), side("vat", mesh=moved(BARREL, pose(scale=(1, 1, 1.1))))
    sides = [side(name, mesh=mesh) for name, mesh in zip("abcd", copies, strict=True)]
    assert grouped(*sides, *others) == [list("abcd"), ["rock"], ["vat"]]


def test_boxes_are_copies_only_as_linked_duplicates_of_one_size():
    linked = [side("a", data="Cube"), side("b", data="Cube"), side("wall", size=(4, 0.2, 3), data="Cube")]
    assert grouped(*linked, side("crate"), side("plinth")) == [["a", "b"], ["crate"], ["plinth"], ["wall"]]


def test_a_name_for_many_shapes_does_not_join_their_assets():
    sides = [
        side(name, mesh=mesh) for name, mesh in {"Thing_1": BARREL, "Thing_2": ROCK, "a": BARREL, "b": ROCK}.items()
    ]
    assert grouped(*sides) == [["Thing_1", "Thing_2"], ["a"], ["b"]]


def test_a_grouper_that_follows_a_changing_list_gives_what_a_new_one_gives():
    meshes = {"Thing_1": BARREL, "Thing_2": ROCK, "a": BARREL, "b": ROCK, "c": BARREL, "c.001": BARREL}
    pool = [finding(side(name, mesh=mesh), depth=depth) for name, mesh in meshes.items() for depth in (0.1, 0.2)]
    random, grouper, homes = np.random.default_rng(0), Grouper(), set()
    for _ in range(60):
        findings = [pool[row] for row in random.permutation(len(pool))[: random.integers(len(pool))]]
        groups = [(group.key, group.label, group.findings) for group in grouper.group(findings)]
        assert groups == [(group.key, group.label, group.findings) for group in group_findings(findings)]
        homes |= {key for key, _, members in groups if pool[-1] in members}
    assert len(homes) == 3, "c must have stood alone, joined a, and joined Thing"


@pytest.mark.parametrize("assets", [True, False])
def test_make_rule_covers_a_group_of_many_names_and_nothing_else(assets):
    names = "Keg.044_0", "Keg.045_0", "Fass", "tonneau*", "x7f"
    rock = finding(side("Rock", mesh=ROCK))
    result = result_of(*(finding(side(name, mesh=BARREL), depth=0.2 + len(name) / 100) for name in names), rock)
    kegs, _ = group_findings(result.findings)
    assert kegs.patterns == ("Fass, Keg.* +2", "Ground")
    assert apply_rules(result, Options(rules=tuple(rules_for(kegs.findings, assets=assets)))).findings == [rock]


def test_parked_pieces_are_one_row_whose_rule_spares_their_copies_in_the_level():
    hovering = finding("Wall.009", kind=Kind.FLOATING, distance=0.1)
    parked = [finding(name, None, Kind.FLOATING) for name in ("Wall", "Wall.001", "Door")]
    result = result_of(*parked, hovering)
    first, row = group_findings(result.findings)
    assert (first.findings, row.label, len(row.findings)) == ([hovering], "Door, Wall.*", 3)
    assert apply_rules(result, Options(rules=tuple(rules_for(row.findings)))).findings == [hovering]
