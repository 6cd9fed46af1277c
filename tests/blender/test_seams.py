"""Cracks, lips and faults within one mesh: however a scene is turned or meshed, and in the interface."""

import math

import bpy  # isort: skip (bmesh exists only once bpy is loaded)
import bmesh
import pytest
from blender.test_scenes import test_scene as expect_findings

from scenes import seams
from scenes.kit import CASES, Case, add, box, floor, joined, sheet, unwelded
from support.checking import command, files_in, save
from support.reviewing import checked, found, listing, ops, review, view

OWN = [case for case in CASES if case.build.__module__ == seams.__name__]


def meshes():
    return [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]


def turn(degrees, scale=(1, 1, 1)):
    objects, pivot = meshes(), add("Pivot", None, (130, -70, 11))
    pivot.rotation_euler.z, pivot.scale = math.radians(degrees), scale
    for obj in objects:
        obj.parent = pivot


def mirror_and_unweld():
    for obj in meshes():
        unwelded(obj)
    turn(-112, (-1, 1, 1))


def turn_the_vertices():
    turn(24)
    for obj in meshes():
        if obj.data.users == 1:
            name, obj.name = obj.name, "Old"
            joined(name, obj)


@pytest.mark.parametrize("change", [mirror_and_unweld, turn_the_vertices])
@pytest.mark.parametrize("case", OWN, ids=lambda case: case.name)
def test_changed_scene(scene, case, change):
    def build():
        expected = case.build()
        change()
        return expected

    expect_findings(scene, Case(case.name, case.flags, build))


def selected_centres(obj):
    return sorted(tuple(face.calc_center_median()) for face in bmesh.from_edit_mesh(obj.data).faces if face.select)


def click(kind):
    index = next(index for index, row in enumerate(listing().rows) if row.finding.kind == kind)
    bpy.context.window_manager.collision_check_list.index = index


@pytest.fixture
def level(scene, addon):
    scene.collision_check.within = "FLICKER"
    crates = (box("Crate", at=(-5, 0, 0.5)) for _ in range(2))
    yield joined("Level", floor(), *crates, sheet("A", 2, (0, 0, 1)), sheet("B", 2, (1.5, 0, 1)))
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


def test_select_faces_enters_edit_mode_and_a_click_then_follows(level):
    checked()
    click("z_fighting")
    assert ops.select_faces() == {"FINISHED"}
    assert (level.mode, selected_centres(level)) == ("EDIT", [(0, 0, 1), (1.5, 0, 1)])
    assert not review().outdated
    click("duplicate")
    assert len(set(selected_centres(level))) == len(selected_centres(level)) == 6
    bpy.ops.mesh.delete(type="FACE")
    view().live = True
    assert found() == {("z_fighting", "Level", "Level")}


def test_select_faces_finds_them_under_a_modifier(level):
    level.modifiers.new("Subdivide", "SUBSURF").subdivision_type = "SIMPLE"
    checked()
    click("duplicate")
    ops.select_faces()
    assert {round(x + 0.25) for x, _, _ in selected_centres(level)} <= {-5, -4}
    assert len(set(selected_centres(level))) == 6


def test_select_faces_says_when_the_mesh_is_hidden(level):
    checked()
    click("duplicate")
    level.hide_set(True)
    with pytest.raises(RuntimeError, match="cannot be edited"):
        ops.select_faces()


def test_a_baseline_accepts_each_place_and_every_report_lists_the_new_one(scene, tmp_path):
    def run(*extra, flags):
        bpy.data.batch_remove(list(scene.objects))
        floors = seams.tile("A", 0), seams.tile("B", 4.03), seams.tile("C", 8.03, z=0.02)
        joined("Level", *floors, *(sheet("Sheet", 2, (x, 9, 0)) for x in (0, 1.5, *extra)))
        return command(save(tmp_path / "level.blend"), "--seams", 0.05, "--within", "flicker", *flags)

    run(flags=["--write-baseline", tmp_path / "known.json"])
    reports = [word for kind in ("json", "html", "csv", "junit") for word in (f"--{kind}", tmp_path / f"out.{kind}")]
    assert run(20, 21, flags=["--baseline", tmp_path / "known.json", *reports]).returncode == 1
    (record,) = files_in((tmp_path / "out.json").read_text("utf-8"))
    assert sorted((each["status"], each["kind"]) for each in record["findings"]) == [
        *(("accepted", kind) for kind in ("crack", "lip", "z_fighting")),
        ("new", "z_fighting"),
    ]
    assert all("Level" in path.read_text("utf-8") for path in reports[1::2])
