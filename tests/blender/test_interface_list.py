"""The list, and what can be done to its findings."""

import json
import tomllib

import bpy
import pytest

from collision_check.addon.ui.text import summary, wording
from collision_check.core.level.bodies import Unchecked
from collision_check.core.level.findings import Kind
from scenes.kit import add, box, collection, floor
from support.results import finding, result_of
from support.reviewing import checked, choose, drawn, found, listing, ops, review, select, view


@pytest.fixture
def level(scene):
    floor()
    trees = [box("Tree", at=(2 * number, 0, 0.4 - 0.05 * number)) for number in range(3)]
    rock = box("Rock", at=(0, 4, 0.2))
    add("Twin", box("Lamp", at=(0, -4, 0.5)).data, (0, -4, 0.5))
    checked()
    return trees, rock


def names():
    return [f"{row.group.a} ({len(row.findings)})" if row.group else row.finding.labels[-1] for row in listing().rows]


def test_groups_fold_into_one_row(level):
    assert names() == ["Twin", "Rock", "Tree (3)"]
    assert listing().counts == {Kind.DUPLICATE: 1, Kind.INTERSECTING: 4}
    ops.fold(row=2)
    assert names()[2:] == ["Tree (3)", "Tree.002", "Tree.001", "Tree"]
    choose("Tree.001")
    ops.fold(row=2)
    assert (len(names()), listing().index, listing().active.finding.labels[1]) == (3, 2, "Tree.001")


def test_a_pair_that_joins_a_group_stays_active_alone(level):
    view().live = True
    choose("Rock")
    level[1].name = "Tree.007"
    assert listing().active is None
    ops.fold(row=1)
    choose("Tree.001")
    level[0][1].location.z = 0.1
    listing().unfolded.clear()
    assert [each.labels[1] for each in listing().active.findings] == ["Tree.001"]


def test_search_sort_and_filter_apply_to_the_drawing_too(level):
    view().grouped, view().order = False, "NAME"
    view().kinds.duplicate = False
    assert names() == ["Rock", "Tree", "Tree.001", "Tree.002"]
    view().search = "floor  TREE.00"
    assert names() == ["Tree.001", "Tree.002"]
    assert {pair[2] for pair in drawn()} == {"Tree.001", "Tree.002"}


def test_next_and_previous_go_round(level):
    visited = []
    for step in ops.next, ops.next, ops.next, ops.previous:
        step()
        visited.append(listing().index)
    assert visited == [1, 2, 0, 2]


def test_next_goes_on_from_a_finding_that_was_mended(level):
    choose("Rock")
    ops.push_out()
    assert listing().active is None
    ops.next()
    assert listing().active.group.a == "Tree"


def test_select_takes_a_whole_group(level):
    choose("Tree.002")
    ops.select()
    assert {obj.name for obj in bpy.context.selected_objects} == {"Tree", "Tree.001", "Tree.002", "Floor"}


def test_a_group_is_accepted_with_a_note_and_reopened(level):
    choose("Tree.002")
    ops.accept(note="Roots")
    assert (names(), listing().accepted) == (["Twin", "Rock"], 3)
    view().accepted = True
    assert {each.note for each in choose("Tree.002").findings} == {"Roots"}
    ops.reopen()
    assert len(found()) == 5


def test_an_accepted_prop_comes_back_in_live_mode_when_it_sinks(level):
    view().live = True
    choose("Tree.002"), ops.accept()
    level[0][1].location.z -= 0.02
    assert {pair[2] for pair in found()} == {"Twin", "Rock", "Tree.001"}
    ops.reopen_all()
    assert len(found()) == 5


@pytest.mark.parametrize("operator", ["accept", "make_rule"])
def test_a_renamed_object_must_be_checked_again_before_it_is_triaged(level, operator):
    level[1].name = "Boulder"
    choose("Rock")
    with pytest.raises(RuntimeError, match="Press Update"):
        getattr(ops, operator)()
    checked()
    choose("Boulder")
    getattr(ops, operator)()
    checked()
    assert not any("Boulder" in pair for pair in found())


def test_a_rule_hides_a_group_at_once_and_removing_it_brings_that_back(scene, level):
    choose("Tree.002")
    ops.make_rule()
    assert (names(), review().result.hidden_by_rules) == (["Twin", "Rock"], 3)
    scene.collision_check.rules[0].length = 0.12
    assert review().result.hidden_by_rules == 1
    ops.remove_rule()
    assert (len(found()), review().result.hidden_by_rules, review().outdated) == (5, 0, False)


def test_a_new_rule_is_about_the_selection_and_never_hides_everything(level):
    select()
    ops.add_rule()
    assert len(found()) == 5
    select(level[1])
    ops.add_rule()
    assert names() == ["Twin", "Tree (3)"]


def test_settings_go_out_and_come_in(scene, level, tmp_path):
    choose("Rock"), ops.make_rule()
    ops.export_settings(filepath=str(tmp_path / "rules"))
    assert tomllib.loads((tmp_path / "rules.toml").read_text(encoding="utf-8"))
    ops.remove_rule()
    ops.import_settings(filepath=str(tmp_path / "rules.toml"))
    assert names() == ["Twin", "Tree (3)"]
    (tmp_path / "bad.toml").write_text("tolerence = 1")
    with pytest.raises(RuntimeError, match=r"bad\.toml.*tolerance"):
        ops.import_settings(filepath=str(tmp_path / "bad.toml"))


@pytest.mark.parametrize(("form", "suffix"), [("html", "html"), ("csv", "csv"), ("json", "json"), ("junit", "xml")])
def test_a_report_never_replaces_a_level(level, tmp_path, form, suffix):
    (tmp_path / "dock.blend").write_bytes(b"BLENDER")
    ops.export_report(format=form, filepath=str(tmp_path / "dock.blend"))
    assert (tmp_path / "dock.blend").read_bytes() == b"BLENDER"
    assert "Tree.002" in (tmp_path / f"dock.blend.{suffix}").read_text(encoding="utf-8")


def test_a_path_may_be_relative_to_the_level(level, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "dock.blend"))
    ops.export_report(format="csv", filepath="//dock")
    assert "Rock" in (tmp_path / "dock.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("operator", ["import_settings", "export_settings", "export_report"])
def test_no_path_gets_a_message(level, operator):
    with pytest.raises(RuntimeError, match="Type a name"):
        getattr(ops, operator)()


def test_a_report_admits_that_it_is_out_of_date(level, tmp_path):
    level[1].location.z = 3
    ops.export_report(format="json", filepath=str(tmp_path / "report.json"))
    assert "changed" in json.loads((tmp_path / "report.json").read_text())["files"][0]["warnings"][0]


def test_a_report_that_cannot_be_written_is_an_error(level, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RuntimeError, match=r"report\.csv"):
        ops.export_report(format="csv", filepath=str(tmp_path / "file" / "report.csv"))


def test_each_scope(scene, level):
    trees, rock = level
    settings = scene.collision_check
    select()
    for settings.scope in "SELECTED", "SELECTED_SCENE", "COLLECTION":
        with pytest.raises(RuntimeError, match="set the scope to Scene"):
            ops.check()
    settings.collection = collection("Few", trees[0], scene.objects["Floor"], inside=scene.collection)
    bpy.context.view_layer.update()
    select(rock)
    for settings.scope, wanted in ("SELECTED", set()), ("SELECTED_SCENE", {"Rock"}), ("COLLECTION", {"Tree"}):
        checked()
        assert {pair[2] for pair in found()} == wanted


def test_a_backward_range_is_an_error_and_no_traceback(scene):
    settings = scene.collision_check
    settings.frame_range, settings.frame_start, settings.frame_end = "CUSTOM", 9, 2
    with pytest.raises(RuntimeError, match=r"^Error: the frame range 9:2"):
        ops.sweep()
    assert ops.sweep.poll()


def test_the_demo_is_a_new_scene(scene):
    box("Mine")
    ops.demo()
    assert bpy.context.window_manager.windows[0].scene.objects["Sunk Crate"]
    assert scene.objects.keys() == ["Mine"]


def test_nothing_is_called_clean_that_was_not_checked(scene):
    assert summary.verdict(result_of()) == "No meshes to check"
    touch = finding("Crate", kind=Kind.TOUCHING)
    assert summary.verdict(result_of(touch)) == "No faults"
    assert summary.verdict(result_of(touch, unchecked=[Unchecked("Crane", "NaN")])) == "None found, 1 not checked"


@pytest.mark.parametrize(
    ("system", "scale", "metres", "text"),
    [
        ("METRIC", 1, 0.05, "5 cm"),
        ("METRIC", 0.01, 0.0099999, "1 cm"),
        ("IMPERIAL", 1, 0.0508, '2"'),
        ("NONE", 1, 0.05, "0.05"),
        ("NONE", 1, 1240, "1,240"),
    ],
)
def test_lengths_are_in_the_scenes_units(scene, system, scale, metres, text):
    scene.unit_settings.system, scene.unit_settings.scale_length = system, scale
    assert wording.length(metres, scene) == text


@pytest.mark.parametrize(
    ("area", "text"), [(0.005, "50 cm²"), (0.7854, "0.785 m²"), (11.04, "11 m²"), (31_900, "31,900 m²")]
)
def test_areas_change_their_unit_where_the_reports_do(scene, area, text):
    assert wording.quantity(area, "m2", scene) == text


@pytest.mark.parametrize(
    ("system", "unit", "metres", "text"),
    [
        ("METRIC", "CENTIMETERS", 1.094, "109 cm"),
        ("METRIC", "CENTIMETERS", 0.005, "0.5 cm"),
        ("METRIC", "MILLIMETERS", 12.0, "12000 mm"),
        ("IMPERIAL", "INCHES", 0.6096, '24"'),
    ],
)
def test_lengths_keep_to_a_chosen_unit(scene, system, unit, metres, text):
    scene.unit_settings.system = system
    scene.unit_settings.length_unit = unit
    assert wording.length(metres, scene) == text
