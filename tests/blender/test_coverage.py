"""A level that is one object is not called clean, and a mesh that is inside out is named."""

import bpy
import pytest
from mathutils import Matrix

from collision_check.addon.reports import phrases
from collision_check.addon.reports.csv_report import format_csv
from collision_check.addon.reports.html_report import format_html
from collision_check.addon.reports.json_report import format_json
from collision_check.addon.reports.junit_report import format_junit
from collision_check.addon.reports.record import exit_status
from collision_check.addon.reports.terminal import file_summary
from collision_check.addon.ui.text import summary
from scenes.kit import ball, box, collection, doorway, flipped, floor, joined, placed, scattered, sheet, unwelded
from support.checking import record_for
from support.reviewing import checked, choose, ops

pytestmark = pytest.mark.usefixtures("scene")


def pieces():
    return floor(), box("Crate", at=(0, 0, 0.3)), box("Wall", (8, 0.2, 3), (0, 4, 1.5))


BESIDE = {
    "nothing": lambda: None,
    "a far ball": lambda: ball("Ball", 1, (50, 0, 0), subdivisions=4),
    "a barrel on it": lambda: box("Barrel", at=(3, 0, 0.5)),
    "a huge ground": lambda: sheet("Ground", 1000, (0, 0, -3)),
}


@pytest.mark.parametrize("beside", BESIDE)
@pytest.mark.parametrize("option", ["--within all", "--check-parts"])
@pytest.mark.parametrize("flags", [(), ("--sweep",)])
def test_a_level_that_is_one_object_says_so(option, beside, flags):
    level = placed("Level", collection("Kit", *pieces())) if option == "--check-parts" else joined("Level", *pieces())
    level.rotation_euler.z = 0.6
    BESIDE[beside]()
    record = record_for(*flags)
    assert (record["not_compared"]["object"], record["not_compared"]["option"]) == ("Level", option)
    assert record["warnings"] == [record["not_compared"]["message"]] and exit_status([record]) == 0
    record = record_for(*option.split(), *flags)
    assert "not_compared" not in record and not record["warnings"] and record["findings"]


def table():
    legs = (box("Leg", (0.1, 0.1, 0.7), (x, y, 0.35)) for x in (-0.5, 0.5) for y in (-0.5, 0.5))
    return joined("Table", box("Top", (1.2, 1.2, 0.1), (0, 0, 0.75)), *legs)


ORDINARY = {
    "props apart": lambda: [box(f"Crate {x}", at=(9 * x, 0, 0)) for x in range(3)],
    "over a floor": lambda: (unwelded(floor()), box("Crate", at=(0, 0, 4))),
    "a prop of parts": lambda: (table(), box("Crate", at=(9, 0, 0))),
    "a prop of parts on a floor": lambda: (table(), floor()),
    "a prefab": lambda: (placed("Desk", collection("Desk", table(), box("Lamp", at=(0, 0, 1.3)))), floor()),
    "a scatter": lambda: (scattered("Rocks", [(x, y, 0.5) for x in (-9, 0, 9) for y in (-9, 0, 9)]), floor()),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_level_does_not(name):
    ORDINARY[name]()
    record = record_for()
    assert "not_compared" not in record and not record["warnings"]


def test_every_report_tells_and_a_batch_counts_it_apart():
    joined("Level", *pieces())
    whole = record_for()
    for report in format_csv, format_html, format_json, format_junit, lambda records: file_summary(records[0]):
        assert "--within all" in report([whole])
    assert file_summary(whole).startswith("Scene: nothing compared") and 'skipped="1"' in format_junit([whole])
    bpy.data.objects.remove(bpy.data.objects["Level"])
    floor(), box("Crate", at=(0, 0, 0.5))
    assert phrases.verdicts([whole, record_for()]) == "1 with nothing compared, 1 clean"


def inside_out():
    return [warning for warning in record_for()["warnings"] if "inside out" in warning]


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 2, 1)])
def test_an_empty_mesh_that_is_inside_out_is_named(scale):
    flipped(unwelded(box("Block", (4, 4, 2), (0, 0, -1)))).scale = scale
    box("Sunk", at=(0, 0, -0.2)), flipped(doorway("Far Arch", (50, 0, 0))), box("Door", (0.8, 0.1, 1.8), (50, 0, 1))
    box("Mirrored", at=(20, 0, 0)).scale = scale
    flipped(sheet("Ceiling", at=(0, 0, 9)))
    (warning,) = inside_out()
    assert warning.startswith('"Block", "Far Arch" are inside out')


def test_many_fold_into_one_line():
    for x in range(24):
        flipped(ball(f"Rock {x:02}", 1 + x / 100, (3 * x, 0, 0)))
    (warning,) = inside_out()
    assert warning.startswith('"Rock 00", "Rock 01", "Rock 02" and 21 more are')


@pytest.mark.parametrize("scale", [1, -1])
def test_a_room_or_a_sky_with_things_in_it_is_meant(scene, scale):
    flipped(ball("Sky", 50)), sheet("Ground", 500, (0, 0, -9))
    flipped(box("Room", (6, 6, 3), (0, 0, 1.5))), box("Pillar", (1, 1, 3), (2, 2, 1.5))
    joined("Hut", flipped(box("Walls", (4, 4, 3), (20, 0, 0))), box("Bed", at=(20, 0, -0.9)))
    bpy.context.view_layer.update()
    for obj in scene.objects:
        obj.matrix_world = Matrix.Rotation(0.5, 4, (1, 2, 3)) @ Matrix.Diagonal((scale, 1, 1, 1)) @ obj.matrix_world
    assert inside_out() == []


def test_the_panel_names_the_setting():
    joined("Level", *pieces())
    result = checked().result
    assert summary.verdict(result) == "Nothing compared" and "Within Meshes" in summary.way_inside(result)


def test_the_panel_says_why_an_object_of_the_background_set_cannot_be_chosen(scene):
    scene.background_set = bpy.data.scenes.new("Backdrop")
    collection("Far", box("Hill"), box("Rock", at=(0.5, 0, 0)), inside=scene.background_set.collection)
    crate = box("Crate", at=(0, 0, 0.9))
    checked()
    choose("Crate", "Hill"), ops.select()
    assert bpy.context.selected_objects == [crate]
    choose("Hill", "Rock")
    for operator in ops.select, ops.push_out:
        with pytest.raises(RuntimeError, match="background scene Backdrop"):
            operator()
