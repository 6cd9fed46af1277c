"""Reading only what changed gives what reading everything gives, or says that it cannot."""

from math import nan

import bpy
import numpy as np
import pytest

from collision_check.addon.scene.refresh import refresh_level
from collision_check.core.level.options import Options
from scenes.kit import add, box, collection, mesh, placed, rigid, scattered
from support.checking import read


@pytest.fixture
def objects(scene):
    scene.unit_settings.scale_length = 0.5
    add("Copy", box("Crate").data, (3, 0, 0)), box("Wall", (4, 1, 3)), scattered("Rocks", [(0, 0, 0), (2, 0, 0)])
    placed("Lamp", collection("Kit", box("Pole", (0.1, 0.1, 3)))), add("Pivot", None), mesh("Bare", [(0, 0, 0)], [])
    collection("Props", box("Barrel"), inside=scene.collection)
    collider = box("UCX_Wall", (4, 1, 3), (0, 1, 0))
    collider.parent, collider.hide_viewport = bpy.data.objects["Wall"], True
    return bpy.data.objects


def refresh(level, moved=(), edited=(), **options):
    return refresh_level(level, bpy.context.scene, bpy.context.view_layer, Options(**options), set(moved), set(edited))


def changed_labels(before, outcome, **options):
    after, rows = outcome
    truth = read(**options)
    place = {body.label: row for row, body in enumerate(truth.bodies)}
    assert [body.label for body in after.bodies] == [body.label for body in before.bodies]
    for row, body in enumerate(after.bodies):
        assert np.array_equal(body.mesh.vertices, truth.bodies[place[body.label]].mesh.vertices)
        assert after.poses[row] == pytest.approx(truth.poses[place[body.label]], abs=1e-6)
        assert row in rows or body is before.bodies[row]
    return sorted(after.bodies[row].label for row in rows)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Crate", ["Crate"]),
        ("Rocks", ["Rocks / Rocks[0]", "Rocks / Rocks[1]"]),
        ("Lamp", ["Lamp / Pole[0]"]),
        ("Pole", ["Lamp / Pole[0]"]),
        ("Pivot", []),
        ("Bare", []),
    ],
)
def test_a_move_keeps_every_body(objects, name, expected):
    level = read()
    poses = level.poses.copy()
    objects[name].location.z += 2
    outcome = refresh(level, moved=[name])
    assert changed_labels(level, outcome) == expected
    assert outcome[0].bodies == level.bodies
    assert np.array_equal(level.poses, poses)


def test_an_edit_gives_linked_copies_one_new_mesh(objects):
    level = read()
    objects["Crate"].data.vertices[0].co.x -= 1
    outcome = refresh(level, edited=["Crate", "Copy", "Wall"])
    assert changed_labels(level, outcome) == ["Copy", "Crate"]
    assert len({outcome[0].bodies[row].mesh for row in outcome[1]}) == 1


def test_a_hidden_collider_follows_its_parent(objects):
    level = read(geometry="colliders")
    objects["Wall"].rotation_euler.z = 1
    outcome = refresh(level, moved=["Wall"], geometry="colliders")
    assert changed_labels(level, outcome, geometry="colliders") == ["UCX_Wall"]


CHANGES = {
    "added": (lambda o: box("New"), []),
    "deleted": (lambda o: o.remove(o["Crate"]), []),
    "hidden": (lambda o: o["Crate"].hide_set(True), []),
    "collection hidden": (
        lambda o: setattr(bpy.context.view_layer.layer_collection.children[0], "hide_viewport", True),
        [],
    ),
    "renamed": (lambda o: setattr(o["Crate"], "name", "Chest"), []),
    "given a parent": (lambda o: setattr(o["Crate"], "parent", o["Pivot"]), ["Crate"]),
    "broken": (lambda o: setattr(o["Wall"].data.vertices[0].co, "x", nan), ["Wall"]),
    "lost": (lambda o: setattr(o["Wall"].delta_location, "x", nan), ["Wall"]),
    "emptied": (lambda o: o["Wall"].data.clear_geometry(), ["Wall"]),
    "given faces": (lambda o: setattr(o["Bare"], "data", o["Wall"].data), ["Bare"]),
    "more instances": (lambda o: (o["Rocks"].data.vertices.add(1), o["Rocks"].data.update()), ["Rocks"]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_other_changes_need_a_full_read(objects, change):
    level = read()
    act, names = CHANGES[change]
    assert refresh(level, names, names) is not None
    act(objects)
    assert refresh(level, names, names) is None


def test_a_new_or_a_former_cutter_needs_a_new_reading(objects):
    objects["Barrel"].display_type = "WIRE"
    level = read()
    objects["Crate"].modifiers.new("Boolean", "BOOLEAN").object = objects["Barrel"]
    assert refresh(level, edited=["Crate"]) is None
    level = read()
    assert refresh(level, moved=["Barrel"], edited=["Crate"]) is not None
    objects["Crate"].modifiers.clear()
    assert refresh(level, edited=["Crate"]) is None


def test_a_rigid_body_is_read_again_when_its_proportions_change(objects):
    barrel = rigid(objects["Barrel"], "SPHERE")
    level = read(geometry="colliders")
    barrel.rotation_euler, barrel.scale = (1, 2, 3), (2, 2, 2)
    assert refresh(level, moved=["Barrel"], geometry="colliders") is not None
    barrel.scale.z = 3
    assert refresh(level, moved=["Barrel"], geometry="colliders") is None


def test_an_object_of_the_background_set_is_followed(scene, objects):
    scene.background_set = bpy.data.scenes.new("Backdrop")
    collection("Far", box("Hill"), inside=scene.background_set.collection)
    level = read()
    objects["Hill"].location.x = 4
    assert changed_labels(level, refresh(level, moved=["Hill"])) == ["Hill"]


def test_a_rigid_body_that_is_made_dynamic_is_read_again_as_one_that_moves(objects):
    body = rigid(objects["Barrel"], "BOX").rigid_body
    body.type, body.enabled = "ACTIVE", False
    level = read()
    assert not any(each.moves for each in level.bodies)
    body.enabled = True
    assert refresh(level, moved=["Barrel"]) is None
    assert [each.object for each in read().bodies if each.moves] == ["Barrel"]
