"""What Blender shows is what is read."""

from math import nan

import bmesh
import bpy
import numpy as np
import pytest

from collision_check.addon.scene import gather
from collision_check.addon.scene.placements import scene_objects
from collision_check.addon.scene.scope import Scope
from collision_check.core.level.errors import LimitError
from collision_check.core.level.options import StandIn
from scenes.kit import add, animate, ball, box, collection, doorway, mesh, placed, scattered, sheet
from support.checking import labels, read, save

pytestmark = pytest.mark.usefixtures("scene")


def bounds(level, label):
    row = [body.label for body in level.bodies].index(label)
    points = level.bodies[row].mesh.vertices @ level.poses[row, :3, :3].T + level.poses[row, :3, 3]
    return np.array([points.min(axis=0), points.max(axis=0)])


def reasons(level):
    return {item.object: item.reason for item in level.unchecked}


def test_triangles_are_blenders_own():
    objects = (
        doorway("Quads"),
        ball("Triangles", 1),
        mesh("Ngon", [(0, 0, 0), (2, 0, 0), (1, 1, 0), (2, 2, 0), (0, 2, 0)], [range(5)]),
    )
    bodies = {body.object: body for body in read().bodies}
    for obj in objects:
        assert bodies[obj.name].mesh.triangles.tolist() == [list(t.vertices) for t in obj.data.loop_triangles]
        assert bodies[obj.name].mesh.vertices.tolist() == [list(v.co) for v in obj.data.vertices]


def test_equal_geometry_shares_one_mesh():
    first = box("First")
    add("Linked", first.data), box("Twin"), placed("Prefab", collection("Kit", add("Source", first.data)))
    box("Other", (1, 1, 2))
    meshes = {body.object: body.mesh for body in read().bodies}
    assert meshes["First"] is meshes["Linked"] is meshes["Twin"] is meshes["Prefab"] is not meshes["Other"]


def test_lengths_are_metres(scene):
    scene.unit_settings.scale_length = 0.01
    box("Crate", (100, 100, 100), (300, 0, 0))
    assert bounds(read(), "Crate") == pytest.approx(np.array([[2.5, -0.5, -0.5], [3.5, 0.5, 0.5]]), abs=1e-12)


def test_curves_text_and_metaballs_are_read_once():
    text = bpy.data.curves.new("Sign", "FONT")
    text.body, text.extrude = "A", 0.1
    blob = bpy.data.metaballs.new("Blob")
    blob.elements.new()
    add("Sign", text), add("Blob", blob), add("Camera", bpy.data.cameras.new("Camera"))
    assert labels(read()) == ["Blob", "Sign"]


def test_instances_are_named_by_their_source():
    rock = box("Rock")
    lamp = collection("Lamp", box("Base"), box("Pole", (0.1, 0.1, 3)))
    street = collection("Street", rock, placed("Left", lamp), placed("Right", lamp, (5, 0, 0)))
    (
        placed("Block", street, (0, 10, 0)),
        scattered("Rocks", [(0, 0, 0), (3, 0, 0)], rock),
        scattered("Cubes", [(7, 0, 0)]),
    )
    level = read()
    parts = "Base[0]", "Base[1]", "Pole[0]", "Pole[1]", "Rock[0]"
    assert labels(level) == [
        *(f"Block / {part}" for part in parts),
        "Cubes / Cubes[0]",
        "Rocks / Rock[0]",
        "Rocks / Rock[1]",
    ]
    assert bounds(level, "Rocks / Rock[1]").mean(axis=0) == pytest.approx([3, 0, 0])
    assert {bounds(level, f"Block / Base[{n}]").mean(axis=0)[0] for n in (0, 1)} == {0, 5}


def test_particle_and_vertex_instances():
    ground, tuft = sheet("Ground"), box("Tuft")
    collection("Library", tuft)
    grass = ground.modifiers.new("Grass", "PARTICLE_SYSTEM").particle_system.settings
    grass.type, grass.count, grass.render_type, grass.instance_object = "HAIR", 7, "OBJECT", tuft
    posts = sheet("Posts")
    posts.instance_type, posts.show_instancer_for_viewport = "VERTS", False
    box("Post").parent = posts
    names = labels(read())
    assert len(set(names)) == len(names) == 13
    assert [name for name in names if "/" not in name] == ["Ground", "Post"]
    assert sum(name.startswith("Ground / Tuft[") for name in names) == 7
    assert sum(name.startswith("Posts / Post[") for name in names) == 4


def test_edit_mode_is_read_as_it_stands(view_layer):
    crate = view_layer.objects.active = box("Crate")
    add("Linked", crate.data, (5, 0, 0)), placed("Placed", collection("Kit", add("Source", crate.data)), (10, 0, 0))
    bpy.ops.object.mode_set(mode="EDIT")
    edited = bmesh.from_edit_mesh(crate.data)
    bmesh.ops.scale(edited, vec=(1, 1, 4), verts=edited.verts)
    bmesh.update_edit_mesh(crate.data)
    level = read()
    assert [bounds(level, name)[1, 2] for name in ("Crate", "Linked", "Placed / Source[0]")] == [2, 2, 2]
    assert crate.mode == "EDIT"


def test_every_way_to_hide_is_counted(scene, view_layer):
    box("Shown").hide_render = True
    box("Eye").hide_set(True)
    box("Monitor").hide_viewport = True
    for name in "Excluded", "Closed", "Disabled":
        collection(f"In {name}", box(name), inside=collection(name, inside=scene.collection))
    layers = view_layer.layer_collection.children
    layers["Excluded"].exclude = layers["Closed"].hide_viewport = layers["Disabled"].collection.hide_viewport = True
    layers["Closed"].collection.objects.link(box("Also Shown"))
    level = read()
    assert labels(level) == ["Also Shown", "Shown"]
    assert level.left_out == {"hidden": 5}


def test_collections_parents_and_stand_in(scene):
    crate, top, middle = box("Crate"), add("Top", None), add("Middle", None)
    crate.parent, middle.parent, crate.collision_check_shape = middle, top, "SPHERE"
    collection("Props", crate, inside=collection("Dock", inside=scene.collection))
    collection("Wood", inside=scene.collection).objects.link(crate)
    (body,) = read().bodies
    assert (body.collections, body.parents, body.stand_in) == (
        ("Dock", "Props", "Wood"),
        ("Middle", "Top"),
        StandIn.SPHERE,
    )


def test_scopes(scene, view_layer):
    a, b, _ = box("A"), box("B"), box("C")
    box("Broken").data.vertices[0].co.x = nan
    group = collection("Group", a, inside=scene.collection)
    collection("Inner", b, inside=group)
    a.select_set(True)
    assert labels(read(Scope.selected(view_layer))) == ["A"]
    level = read(Scope.collection(group))
    assert (labels(level), level.focus, level.unchecked) == (["A", "B"], None, [])
    level = read(Scope.selected(view_layer, against_scene=True))
    assert {body.object: focus for body, focus in zip(level.bodies, level.focus, strict=True)} == {
        "A": True,
        "B": False,
        "C": False,
    }
    assert list(reasons(level)) == ["Broken"]


def test_what_is_not_finite_is_unchecked():
    broken = box("Mesh")
    broken.data.vertices[0].co.x = nan
    box("Pose").delta_location.x = nan
    box("Fine"), scattered("Many", [(0, 0, 0), (3, 0, 0)], broken)
    level = read()
    assert labels(level) == ["Fine"]
    assert [item.object for item in level.unchecked] == ["Many", "Mesh", "Pose"]
    assert all("NaN" in item.reason for item in level.unchecked)


@pytest.fixture
def library(tmp_path):
    crate = box("Crate")
    blocks = {crate, crate.data, collection("Kit", box("Wall")), collection("Town", box("House"))}
    path = tmp_path / "props.blend"
    bpy.data.libraries.write(str(path), blocks)
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.meshes, *bpy.data.collections])
    with bpy.data.libraries.load(str(path), link=True) as (_, linked):
        linked.objects, linked.collections = ["Crate"], ["Kit", "Town"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    return path


def test_a_linked_object_may_share_its_name(scene, library):
    local = box("Crate")
    assert labels(read()) == ["Crate", "Crate [props.blend]"]
    assert scene_objects(scene)["Crate"] == local


def test_a_missing_library_leaves_its_users_unchecked(scene, library, tmp_path):
    kit = bpy.data.collections["Kit"]
    box("Child").parent = placed("Placed", kit)
    add("Copy", bpy.data.meshes["Crate"]), box("Fine"), placed("Nested", collection("Outer", placed("Inner", kit)))
    placed("Hidden", kit).hide_set(True)
    scene.collection.children.link(bpy.data.collections["Town"])
    level = save(tmp_path / "level.blend")
    library.unlink()
    bpy.ops.wm.open_mainfile(filepath=str(level))
    level = read()
    assert labels(level) == ["Child", "Fine"]
    assert reasons(level) == dict.fromkeys(
        ["Copy", "Crate", "Nested", "Placed", "Town"], "its library props.blend is missing"
    )


def test_a_missing_cache_file_leaves_its_users_unchecked(tmp_path):
    animate(box("Crate"), "location", {1: (0, 0, 0), 11: (5, 0, 0)})
    cache = tmp_path / "fall.abc"
    bpy.ops.wm.alembic_export(filepath=str(cache), as_background_job=False)
    bpy.ops.wm.alembic_import(filepath=str(cache), as_background_job=False)
    assert reasons(read()) == {}
    bpy.data.cache_files[0].filepath = str(tmp_path / "gone.abc")
    assert reasons(read()) == {"Crate.001": "its cache file gone.abc is missing"}


def test_a_blocked_driver_leaves_what_it_moves_unchecked(tmp_path):
    pivot = add("Pivot", None)
    pivot.driver_add("location", 0).driver.expression = "sway(frame)"
    box("Lamp").parent = pivot
    box("Simple").driver_add("location", 0).driver.expression = "frame"
    box("Blinking").driver_add("color", 0).driver.expression = "blink(frame)"
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "level.blend")), use_scripts=False)
    level = read()
    assert labels(level) == ["Blinking", "Lamp", "Simple"]
    assert list(reasons(level)) == ["Lamp", "Pivot"]
    assert "blocked" in reasons(level)["Lamp"]


@pytest.mark.parametrize(("limit", "word"), [("MAX_BODIES", "instances"), ("MAX_TRIANGLES", "triangles")])
def test_limits(monkeypatch, limit, word):
    prefab = collection("Kit", box("Cube"))
    for x in range(12):
        placed("Placed", prefab, (x, 0, 0))
    monkeypatch.setattr(gather, limit, 12)
    assert len(read().bodies) == 12
    box("One More", (1, 2, 3))
    with pytest.raises(LimitError, match=word):
        read()
