"""The walk as users run it: its options, markers, marks, acceptances and bad input."""

import bpy
import numpy as np
import pytest

from collision_check.addon import api, settings
from collision_check.addon.demo import build_demo
from collision_check.core.level.errors import CheckError
from collision_check.core.level.findings import Kind, Status
from collision_check.core.level.rules import Effect, Rule, Selector
from collision_check.core.triage.acceptance import acceptances_for
from collision_check.core.triage.matching import apply_acceptances
from scenes import kit
from scenes.yard import goal, ground, partition, start, walls
from support.checking import record_for

PLAYER = {"player_radius": 0.35, "player_height": 1.8, "player_step": 0.35, "player_jump": 0}


def walked(**options):
    return api.check(walk=True, **PLAYER | options)


def kinds(result):
    return sorted(finding.kind.value for finding in result.findings)


def test_a_finding_names_the_mesh_that_a_collider_stands_for(scene):
    ground(), walls(), start(), partition(1)
    kit.slab("UCX_Partition_00", (-0.1, 0.1), (-3, -0.33), (0, 6))
    kit.slab("UCX_Partition_01", (-0.1, 0.1), (0.33, 3), (0, 6))
    (finding,) = walked().findings
    assert (finding.labels, finding.reason) == (["Partition"], "narrow")


def test_a_near_miss_shows_the_way_there(scene):
    ground(), walls(), partition(0.66), start(), kit.box("Sunk", at=(-2, 2, 0.2))
    result = walked()
    (finding,) = result.findings  # And no pair is checked.
    assert (finding.reason, finding.needed) == ("narrow", 0.7)
    assert np.linalg.norm(np.diff(finding.marks.lines[0], axis=0)) == pytest.approx(0.66, abs=0.005)
    assert np.linalg.norm(finding.path[0] - (-4, 0, 0)) < 0.1 and -0.7 < finding.path[-1, 0] < 0
    assert finding.ghosts[0].pose[:3, 3] == pytest.approx(finding.path[-1] + (0, 0, 0.9))
    assert result.layers["reached"].triangles[..., 0].max() < 0 < finding.marks.tint[..., 0].min()
    assert result.summaries["walk"]["reached_area"] == pytest.approx(5.2 * 5.3 - 2.5, rel=0.08)


def test_presets_and_the_settings_saved_with_the_scene(scene):
    ground(), walls(), partition(0.9), start(), goal()
    assert record_for("--walk")["walk"]["player"]["radius"] == 0.34
    scene.collision_check.player = "UNITY"
    assert [finding["kind"] for finding in record_for("--walk")["findings"]] == ["unreachable", "blocked"]
    assert not record_for("--player-radius", "0.4")["findings"]
    assert "walk" not in record_for()


def test_markers_are_no_obstacles_and_their_patterns_can_be_edited(scene):
    ground(), walls(), partition(1)
    kit.box("Spawn", at=(-4, 0, 0.5)).hide_set(True)
    kit.slab("Exit", (-0.5, 0.5), (-1, 1), (0, 2))
    prefab = bpy.data.collections.new("Vault")
    prefab.objects.link(bpy.data.objects.new("Exit.001", None))
    vault = kit.add("Vault", None, (20, 0, 0))
    vault.instance_type, vault.instance_collection = "COLLECTION", prefab
    result = walked(start_names="Spawn", goal_names="Exit.*", goal=[(4, 0, 0)])
    assert [(finding.a.body.object, finding.point) for finding in result.findings] == [("Vault / Exit.001", (20, 0, 0))]
    assert not result.warnings and not result.unchecked


def test_passing_through(scene):
    ground(), walls(), partition(1), start(), goal()
    door = kit.slab("Door", (-0.05, 0.05), (-0.5, 0.5), (0, 2.2))
    scene.collection.children.link(moving := bpy.data.collections.new("Moving"))
    moving.objects.link(door)
    assert kinds(walked(pass_through="Door*")) == kinds(walked(pass_through_collection="Moving")) == []
    misspelt = walked(pass_through="Dor")
    assert kinds(misspelt) == ["unreachable"] and 'did you mean "Door"' in misspelt.warnings[0]


def test_the_drawn_meshes_can_be_walked_instead(scene):
    ground(), walls(), partition(1), start(), goal(), kit.slab("UCX_Partition", (-0.1, 0.1), (-3, 3), (0, 6))
    assert kinds(walked()) == ["unreachable"] and kinds(walked(geometry="visible")) == []


def test_a_meant_edge_is_accepted_until_it_grows(scene):
    floor = ground()
    start()
    accepted = acceptances_for(walked().findings)
    kit.turn_level(37)
    assert [finding.status for finding in apply_acceptances(walked(), accepted).findings] == [Status.ACCEPTED]
    floor.data.transform(np.diag([1.1, 1, 1, 1]).tolist())
    assert [finding.status for finding in apply_acceptances(walked(), accepted).findings] == [Status.NEW]


def test_a_rule_hides_falls(scene):
    ground(), start()
    settings.add_rule(scene, Rule(Effect.IGNORE, Selector("Ground"), kinds=frozenset([Kind.FALL])))
    assert not (result := walked()).findings and result.hidden_by_rules == 1


def test_no_start_and_wrong_units_are_warned_of(scene):
    kit.box("Ground", (0.6, 0.6, 0.01))
    units, no_start = walked().warnings
    assert "units" in units and "no start" in no_start


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--player-radius=0"], "player radius must be"),
        (["--player-radius=1"], "shorter than wide"),
        (["--player-slope=91"], "from 0 to 90"),
        (["--start=1,2"], "must be 3 numbers"),
        (["--walk"], "no floor"),
        (["--start=0,0,5"], "no floor"),
    ],
)
def test_bad_input(scene, flags, message):
    kit.mesh("Cliff", [(0, 0, 0), (4, 0, 0), (0, 0.1, 9)], [(0, 1, 2)])
    with pytest.raises(CheckError, match=message):
        record_for(*flags)


def test_the_demo_has_a_hole_a_pit_and_a_tight_door(scene):
    build_demo(scene)
    result = api.check(walk=True)
    found = {finding.kind.value: finding for finding in result.findings}
    assert kinds(result) == ["blocked", "fall", "trap"]
    assert result.unchecked == result.warnings == []
    assert (found["trap"].a.body.collider_of, found["blocked"].a.body.collider_of) == ("Pit", "Tight Door")
    assert np.abs(np.subtract(found["fall"].point, (10, -1, 0))).max() < 1
    assert (found["blocked"].measured, found["blocked"].needed) == pytest.approx((0.62, 0.68), abs=0.01)
