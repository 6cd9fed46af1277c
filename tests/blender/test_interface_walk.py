"""The Walk button, its starts and goals, and what it draws."""

import bpy
import pytest

from collision_check.addon.ui.drawing.labels import labels_of
from collision_check.addon.ui.text import summary
from scenes.yard import ground, partition, stairs, start, walls
from support.reviewing import checked, ops, review, view


def walked(**how):
    assert ops.walk(**how) == {"FINISHED"}
    return review()


def began(found):
    return found.result.summaries["walk"]["starts"][0]


@pytest.fixture
def yard(scene):
    ground(), walls()
    scene.collision_check.use_player_jump, scene.collision_check.player_jump = True, 0
    return scene


def test_a_near_miss_is_labelled_with_both_numbers_and_the_floor_is_tinted(yard):
    partition(0.66), start()
    yard.collision_check.use_player_radius, view().live = True, True
    found = walked()
    picture = found.picture_for(bpy.context)
    headline, *others = (label.text for label in labels_of(picture.active, yard))
    assert headline == "Too Narrow \N{MIDDLE DOT} 66 cm wide, needs 70"
    assert others == ["Stopped here", "Player Start"]
    assert len(picture.layers.vertices) == 2
    area = found.result.summaries["walk"]["reached_area"]
    assert summary.reached(found.result, yard).startswith(f"{area:.0f} m\N{SUPERSCRIPT TWO} reached (")
    assert not (view().live or found.outdated or found.cursor)


@pytest.mark.parametrize("unit", [1, 2])
def test_without_a_start_it_begins_at_the_cursor_and_an_update_stays_there(yard, unit):
    yard.unit_settings.scale_length, yard.cursor.location = unit, (-2, 1, 0)
    assert began(walked()) == pytest.approx((-2 * unit, unit, 0), abs=0.15)
    yard.cursor.location = 2, 1, 0
    assert not review().outdated
    assert began(walked(again=True))[0] < 0 < began(walked())[0]


def test_with_the_cursor_over_nothing_it_begins_on_the_largest_floor(yard):
    yard.cursor.location = 500, 0, 0
    found = walked()
    assert found.cursor is None and found.result.unchecked == []
    assert "largest connected floor" in found.result.warnings[0]


def test_markers_are_added_at_the_cursor_and_moving_one_outdates_the_walk(yard):
    partition(0.2)
    for yard.cursor.location, add in ((-2, 1, 0), ops.add_start), ((2, 1, 0), ops.add_goal), ((-2, 0, 0), ops.add_goal):
        add()
    assert [finding.labels for finding in walked().result.findings] == [["Goal"]]
    for name in "PlayerStart", "Goal.001":
        for shift, outdated in (1, True), (-1, False):
            yard.objects[name].location.y += shift
            assert review().outdated == outdated
    ops.add_start()
    assert review().outdated


def test_what_blocks_the_way_can_be_passed_through(yard):
    partition(0.6).name = "Hedge, tall.002"
    yard.collision_check.pass_through = "Walls.001"
    start(), walked()
    ops.pass_through()
    assert yard.collision_check.pass_through == r"Walls.001, Hedge\, tall.*" and review().outdated
    assert not walked().result.findings and not ops.pass_through.poll()


def test_a_marker_is_named_after_the_scenes_pattern(yard):
    yard.collision_check.start_names = "Spawn, info_*"
    ops.add_start(), ops.add_start()
    assert {"Spawn", "info_"} <= set(yard.objects.keys())
    yard.collision_check.start_names, before = "Spawn", bpy.data.objects.keys()
    with pytest.raises(RuntimeError, match='No free name matches "Spawn"'):
        ops.add_start()
    assert bpy.data.objects.keys() == before


def test_the_player_outdates_a_walk_and_no_other_check(yard):
    start(), checked()
    yard.collision_check.player = "GODOT"
    assert not review().outdated
    assert walked().result.summaries["walk"]["player"]["radius"] == 0.5
    yard.collision_check.player = "UNREAL"
    assert review().outdated


def test_a_player_that_makes_no_sense_is_an_error(yard):
    yard.collision_check.use_player_radius, yard.collision_check.player_radius = True, 3
    with pytest.raises(RuntimeError, match="height"):
        ops.walk()


def test_the_tint_covers_stairs_and_does_not_hang_over_a_drop(yard):
    stairs([0.18] * 10, ys=(-0.6, 0.6)), start()
    corners = walked().result.layers["reached"].triangles
    sides = corners[:, 1:, :2] - corners[:, :1, :2]
    areas = abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2
    heights = corners[:, 0, 2]
    assert abs(corners[heights > 1.6, :, 1]).max() < 0.6 + 0.12
    assert areas[(heights > 0.3) & (heights < 1.74)].sum() > 0.8 * 1.2 * 8 * 0.3
