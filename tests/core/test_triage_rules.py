import fnmatch
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collision_check.core.level import filters
from collision_check.core.level.bodies import Body, Unchecked
from collision_check.core.level.filters import NameIndex, asset_name, escape
from collision_check.core.level.findings import Kind, Status
from collision_check.core.level.options import Options
from collision_check.core.level.rules import Effect, Rule, Selector
from collision_check.core.triage import rules
from collision_check.core.triage.groups import fold_groups, group_findings, rule_for, rules_for
from support.results import CUBE, every_kind, finding, result_of, side

NAMES = st.text(st.characters(exclude_characters="\0"), min_size=1) | st.text("a*?,\\. 1[]", min_size=1)


def selected(pattern, names):
    chosen = NameIndex([Body(name, CUBE) for name in names]).select(Selector(pattern))
    return [name for name, taken in zip(names, chosen, strict=True) if taken]


def wanted(bodies, **options):
    first, second = np.triu_indices(len(bodies), 1)
    keep = filters.wanted_pairs(bodies, first, second, Options(**options))
    assert (keep == filters.wanted_pairs(bodies, second, first, Options(**options))).all()
    return {f"{bodies[a].label}+{bodies[b].label}" for a, b in zip(first[keep], second[keep], strict=True)}


def left(findings, *ruleset):
    return [found.a.body.label for found in rules.apply_rules(result_of(*findings), Options(rules=ruleset)).findings]


@settings(max_examples=300)
@given(st.text("ab*?", min_size=1, max_size=7), st.lists(st.text("ab\n", min_size=1, max_size=6), max_size=12))
def test_wildcards_agree_with_fnmatch(pattern, names):
    assert selected(pattern, names) == [name for name in names if fnmatch.fnmatchcase(name, pattern)]


@settings(max_examples=300)
@given(NAMES)
def test_any_name_is_matched_by_its_escape_and_its_asset(name):
    assert selected(escape(name), [name, name + "x", "x" + name]) == [name]
    assert selected(f"{escape(asset_name(name))}.*", [name]) == [name]


def test_an_asset_pattern_takes_copies_and_nothing_else():
    copies = ["Tree", "Tree.001", "Tree_2", "Tree7", "Tree (3)", "Tree_02.004"]
    assert selected("Tree.*", [*copies, "Treehouse", "Tree_dead", "tree", "OldTree"]) == copies
    assert {asset_name(name) for name in copies} == {"Tree"}


def test_commas_part_alternatives_but_a_name_with_one_still_matches():
    assert selected("Rock*, Bush ,", ["Rock1", "Bush", "Tree"]) == ["Rock1", "Bush"]
    assert selected("Crate, big", ["Crate, big", "Tree"]) == ["Crate, big"]


def test_an_undecided_pair_is_hidden_only_if_any_finding_of_it_would_be():
    rocks = [side("Rocks", instance=f"{name}[0]", source=name) for name in ("Pebble", "Boulder")]
    entries = [Unchecked("Ground", "undecided", "Rocks"), Unchecked("Rocks", "broken")]
    result = result_of(*map(finding, rocks), unchecked=entries)

    def still_unchecked(effect, name, *kinds):
        rule = Rule(effect, Selector(name), length=1.0, kinds=frozenset(kinds))
        return rules.apply_rules(result, Options(rules=(rule,))).unchecked

    assert still_unchecked(Effect.IGNORE, "Rocks") == still_unchecked(Effect.IGNORE, "Ground") == entries[1:]
    assert still_unchecked(Effect.IGNORE, "Rocks", Kind.COLLISION, Kind.TUNNELING) == entries[1:]
    assert still_unchecked(Effect.IGNORE, "Rocks", Kind.COLLISION) == entries
    assert still_unchecked(Effect.IGNORE, "Pebble") == still_unchecked(Effect.ALLOW, "Rocks") == entries


def test_many_stars_do_not_backtrack_for_ever():
    assert selected("*a" * 25 + "*b", ["a" * 63]) == []


def test_parts_of_one_object_are_checked_only_on_request():
    bodies = [Body("Rocks", CUBE), Body("Rocks", CUBE, "B[0]", "B"), Body("Wall", CUBE)]
    assert wanted(bodies) == {"Rocks+Wall", "Rocks / B[0]+Wall"}
    assert len(wanted(bodies, check_parts=True)) == 3


def test_the_parent_switch_spares_ancestors_but_not_siblings():
    bodies = [Body("Car", CUBE), Body("Door", CUBE, parents=("Car",)), Body("Wheel", CUBE, parents=("Axle", "Car"))]
    assert len(wanted(bodies)) == 3
    assert wanted(bodies, check_parents=False) == {"Door+Wheel"}


def test_a_collider_is_spared_its_mesh_and_its_siblings():
    bodies = [Body("A", CUBE), Body("U1", CUBE, collider_of="A"), Body("U2", CUBE, collider_of="A")]
    assert wanted([*bodies, Body("V", CUBE, collider_of="B")], check_parts=True) == {"A+V", "U1+V", "U2+V"}


def test_colliders_of_two_placed_copies_are_checked():
    bodies = [Body(name, CUBE, f"U{n}[0]", f"U{n}", collider_of="A") for name, n in [("P", 1), ("P", 2), ("Q", 1)]]
    assert wanted(bodies, check_parts=True) == {"P / U1[0]+Q / U1[0]", "P / U2[0]+Q / U1[0]"}


def test_set_against_set():
    bodies = [Body(name, CUBE, collections=("Props",)) for name in "AB"] + [Body(name, CUBE) for name in ("W1", "W2")]
    assert wanted(bodies, sets=(Selector("Props", True), Selector("W*"))) == {"A+W1", "A+W2", "B+W1", "B+W2"}
    assert wanted([], sets=(Selector("A"), Selector("B")), check_parents=False) == set()


def test_clearances_take_the_greatest_and_margins_cover_them():
    bodies = [Body(name, CUBE) for name in ("Spawn", "Wall", "Wall.001", "Crate")]
    ruleset = (
        Rule(Effect.CLEARANCE, Selector("Spawn"), Selector("Wall.*"), 1.0),
        Rule(Effect.CLEARANCE, Selector("*"), Selector("Spawn"), 0.5),
        Rule(Effect.CLEARANCE, length=9.0, enabled=False),
    )
    options, (first, second) = Options(clearance=0.1, rules=ruleset), np.triu_indices(4, 1)
    assert filters.pair_clearances(bodies, first, second, options).tolist() == [1, 1, 0.5, 0.1, 0.1, 0.1]
    assert filters.required_clearances(bodies, first, second, options).tolist() == [1, 1, 0.5, 0, 0, 0]
    assert filters.body_clearances(bodies, options).tolist() == [1, 0.1, 0.1, 0.1]


def test_a_depth_excuses_only_sinking_down_to_it():
    findings = [
        finding("Exact", depth=0.30000001),
        finding("Ground", "Swapped", depth=0.2),
        finding("Deep", depth=0.31),
        finding("Buried", kind=Kind.CONTAINED),
        finding("Flickers", area=0.5),
        finding("Elsewhere", "Wall"),
    ]
    allow = Rule(Effect.ALLOW, Selector("*"), Selector("Ground"), 0.3)
    assert left(findings, allow) == ["Flickers", "Buried", "Deep", "Elsewhere"]
    assert rules.apply_rules(result_of(*findings), Options(rules=(allow,))).hidden_by_rules == 2


def test_ignore_by_collection_source_and_kind():
    findings = [
        finding(side("Fern", collections=("Plants", "All"))),
        finding(side("Scatter", instance="Pebble[1]", source="Pebble")),
        finding(side("Scatter", instance="Boulder[2]", source="Boulder")),
        finding("Lamp", None, Kind.FLOATING),
    ]
    assert left(findings, Rule(Effect.IGNORE, Selector("Plants", True)), Rule(Effect.IGNORE, Selector("Pebble"))) == [
        "Scatter / Boulder[2]",
        "Lamp",
    ]
    assert left(findings, Rule(Effect.IGNORE, kinds=frozenset({Kind.INTERSECTING}))) == ["Lamp"]
    assert "Lamp" in left(findings, Rule(Effect.IGNORE, Selector("Lamp"), Selector("Ground")))
    assert "Lamp" not in left(findings, Rule(Effect.IGNORE, Selector("Lamp")))
    assert len(left(findings, Rule(Effect.IGNORE, enabled=False))) == 4


def test_a_pattern_that_matches_nothing_is_a_warning():
    ruleset = (
        Rule(Effect.IGNORE, Selector("tree*, Ground"), Selector("Cellar", True)),
        Rule(Effect.IGNORE, Selector("")),
    )
    options = Options(rules=ruleset, sets=(Selector("Tree.*"), Selector("Xyz")))
    result = rules.apply_rules(result_of(finding("Tree.001")), options)
    assert result.warnings == [
        'Set against set: "Xyz" matches no checked object',
        'Rule 1: "tree*" matches no checked object; did you mean "Tree.001"?',
        'Rule 1: "Cellar" matches no collection with a checked object',
        'Rule 2: "" matches no checked object',
    ]
    assert len(result.findings) == 1
    assert rules.apply_rules(result, options).warnings == result.warnings


def test_groups_fold_by_kind_status_and_assets_in_either_order():
    findings = [
        finding("Tree.001", "Ground.002", depth=0.3),
        finding("Ground", "Tree_2", depth=0.2),
        finding("Tree.003", "Ground", Kind.CONTAINED),
        finding("Tree.004", "Ground", status=Status.ACCEPTED),
        *(finding(side("Rocks", instance=f"Rock[{n}]", source="Rock")) for n in range(3)),
    ]
    assert [(group.label, len(group.findings)) for group in group_findings(result_of(*findings).findings)] == [
        ("Tree.003 \u00d7 Ground", 1),
        ("Tree.* \u00d7 Ground.*", 2),
        ("Rock \u00d7 Ground", 3),
        ("Tree.004 \u00d7 Ground", 1),
    ]


@pytest.mark.parametrize("effect", [None, Effect.IGNORE, Effect.ALLOW])
@pytest.mark.parametrize("assets", [True, False])
def test_a_rule_made_from_a_group_hides_that_group_alone(effect, assets):
    result = result_of(*every_kind().findings, finding("Slab*, 2", "Ground", area=0.2), finding("Ground", "Tree.009"))
    for group in group_findings(result.findings):
        after = rules.apply_rules(result, Options(rules=(rule_for(group.findings, effect, assets=assets),)))
        assert set(result.findings) - set(after.findings) == set(group.findings)
        assert not after.warnings


def test_a_long_list_folds_around_the_asset_that_most_share():
    props = [
        finding(*["Ground.001", f"Prop{letter}"][:: (-1) ** n]) for n, letter in enumerate("abcdefghijklmnopqrstu")
    ]
    others = [finding(f"Prop{letter}", "Wall", depth=0.5) for letter in "abc"] + [finding("Gem", kind=Kind.CONTAINED)]
    result = result_of(*props, *others)
    groups = group_findings(result.findings)
    assert fold_groups(groups[:20]) == groups[:20]
    *apart, fold = fold_groups(groups)
    assert (len(apart), fold.label, set(fold.findings)) == (4, "* \u00d7 Ground.001", set(props))
    assert set(rules.apply_rules(result, Options(rules=(rule_for(fold.findings),))).findings) == set(others)


def falls(count):
    return [replace(finding(f"Tile.{n:03}", kind=Kind.FALL), b=None, length=n + 1.0) for n in range(count)]


def test_a_hole_keeps_its_own_row_beside_the_edge_of_the_level():
    others = [finding(f"Prop{letter}", f"Wall{letter}") for letter in "abcdefghijklmnopqrstu"]
    rows = fold_groups(group_findings(result_of(*falls(4), *others).findings))
    assert [row.label for row in rows[:4]] == ["Tile.003", "Tile.002", "Tile.001", "Tile.000"]
    assert left(falls(2), rule_for(falls(1))) == ["Tile.001"]


def test_many_falls_are_grouped_by_asset():
    assert [group.label for group in group_findings(result_of(*falls(9)).findings)] == ["Tile.*"]


def test_a_rule_from_a_sunk_prop_allows_the_next_centimetre():
    assert rule_for([finding("Tree.001", depth=0.123)]) == Rule(
        Effect.ALLOW, Selector("Tree.*"), Selector("Ground.*"), 0.13
    )


def test_each_asset_of_a_folded_row_gets_its_own_allowance():
    row = [finding("Tree", depth=0.555), finding("Ground.002", "Bench", depth=0.03), finding("Urn.001", depth=0.035)]
    made = Options(rules=tuple(rules_for([*row, finding("Lid", "Chest", depth=0.03)])))
    assert [str(rule) for rule in made.rules[:2]] == [
        "allow Tree.* with Ground.* up to 0.56 m",
        "allow Bench.*, Urn.* with Ground.* up to 0.04 m",
    ]
    worse = finding("Bench.001", depth=0.4), finding("Bench", "Chest", depth=0.03)
    assert set(rules.apply_rules(result_of(*row, *worse), made).findings) == set(worse)
