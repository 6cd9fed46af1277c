"""What names mean to an engine, and which mesh each collider stands for."""

import math
from functools import partial

import bpy
import pytest

from collision_check.addon.scene.reader import read_level
from collision_check.addon.scene.scope import Scope
from collision_check.core.level.options import Naming, Options, StandIn
from collision_check.core.level.standins import stand_ins
from collision_check.core.tasks import finish
from scenes.kit import add, animate, ball, box, collection, doorway, flipped, placed, rigid, unwelded
from support.checking import labels, read, save

pytestmark = pytest.mark.usefixtures("scene")


def owners(**options):
    return {body.object: body.collider_of for body in read(geometry="colliders", **options).bodies}


def test_visible_leaves_out_only_what_is_never_drawn():
    drawn = ["A-col", "A_convcol", "A-RIGID", "A_LOD0", "A_LOD00", "Protocol", "A_column", "My_UCX_A", "A-colonly_old"]
    unseen = ["UCX_A", "ubx_A_01", "USP_A.001", "UCP_A", "A-colonly", "A_ConvColOnly.012"]
    for name in [*drawn, *unseen, "A-navmesh", "A_occonly", "A-noimp", "A_LOD1", "A_lod02.001", "A_LOD10"]:
        box(name)
    level = read()
    assert labels(level) == sorted(drawn)
    assert level.left_out == {"collision only": 6, "lower LOD": 3, "never drawn": 3}


def test_the_finest_level_of_detail_is_drawn():
    drawn = ["A_LOD1", "B-col", "C_LOD2", "C_LOD2.001"]
    for name in *drawn, "A_LOD2", "B_LOD1", "C_LOD3":
        box(name)
    add("A", None)
    assert labels(read()) == drawn


def test_only_noimp_takes_its_descendants_with_it():
    box("Deep").parent = middle = box("UCX_Kept")
    middle.parent = add("Guides$noimp_old", None)
    box("Kept").parent = box("Ground-navmesh")
    assert labels(read()) == labels(read(geometry="colliders")) == ["Kept"]


def test_only_col_and_convcol_are_read_from_mesh_data():
    for hint in "col", "convcol", "rigid", "colonly", "noimp":
        box(hint.title()).data.name = f"Data-{hint}"
    assert {name for name, owner in owners().items() if owner} == {"Col", "Convcol"} and len(owners()) == 5


def test_each_mark_gives_its_shape():
    shapes = {"UCX_A": "hull", "UBX_B": "box", "USP_C": "sphere", "UCP_D": "capsule", "E-colonly": None, "F-col": None}
    shapes |= {"G-convcolonly": "hull", "H-convcol": "hull", "I-rigid": "hull", "Plain": None}
    for name in shapes:
        box(name)
    assert {body.object: body.stand_in for body in read(geometry="colliders").bodies} == shapes


@pytest.mark.parametrize(
    ("collider", "meshes", "owner"),
    [
        ("UCX_Wall", ["Wall", "Wall_01"], "Wall"),
        ("UCX_Wall_01", ["Wall", "Wall_01"], "Wall_01"),
        ("UCX_Wall_01_00", ["Wall", "Wall_01"], "Wall_01"),
        ("UCX_Wall_02", ["Wall", "Wall_01"], "Wall"),
        ("UCX_Wall.001_00", ["Wall", "Wall.001"], "Wall.001"),
        ("UCX_Wall_00.001", ["Wall", "Wall.001"], "Wall.001"),
        ("UCX_Wall_00", ["Wall", "Wall.001"], "Wall"),
        ("UCX_Wall_00.001", ["Wall", "Door"], "Wall"),
        ("UCX_Wall_00", ["Wall_LOD0", "Door"], "Wall_LOD0"),
        ("wall_ColOnly", ["Wall", "Door"], "Wall"),
        ("Wall-colonly_ 02", ["Wall", "Door"], "Wall"),
        ("Wall$colonly2", ["Wall2", "Door"], "Wall2"),
        ("MCDCX_Wall_Left", ["Wall", "Door"], "Wall"),
        ("UMC_Wall_00", ["Wall", "Door"], "Wall"),
        ("Wall_Collider.001", ["Wall", "Door"], "Wall"),
        ("UCX_Wall", ["Wall_LOD1", "Door"], "Wall_LOD1"),
        ("Hut|UCX_Wall_00|Dupli|1", ["Hut|Wall|Dupli|", "Door"], "Hut|Wall|Dupli|"),
    ],
)
def test_a_collider_replaces_its_namesake(collider, meshes, owner):
    for name in collider, *meshes:
        box(name)
    assert owners() == {collider: owner} | {name: None for name in meshes if name != owner}


def test_a_collider_without_a_namesake_replaces_its_parent():
    box("Shape-colonly").parent = box("Statue")
    folder = add("Prop", None)
    box("Hull-convcolonly").parent = box("Model").parent = folder
    box("Fence-colonly")
    assert owners() == {"Shape-colonly": "Statue", "Hull-convcolonly": "Model", "Fence-colonly": "Fence"}


def test_the_marks_can_be_edited():
    box("Wall"), box("COL_Wall"), box("UCX_Other")
    naming = Naming(hull_prefixes=("COL_",), lod_suffixes=())
    assert labels(read(naming=naming)) == ["UCX_Other", "Wall"]
    assert owners(naming=naming) == {"COL_Wall": "Wall", "UCX_Other": None}


def test_a_selected_mesh_brings_its_colliders():
    box("Wall"), box("UCX_Wall").hide_set(True), box("Door"), box("UCX_Door")
    assert labels(read(Scope(frozenset({"Wall"})), geometry="colliders")) == ["UCX_Wall"]


def test_only_a_concave_unreal_hull_is_warned_of():
    doorway("UCX_Arch"), doorway("Gate-convcolonly"), unwelded(ball("UCX_Ball", 1)), flipped(box("UCX_Box"))
    (warning,) = read(geometry="colliders").warnings
    assert warning.startswith("UCX_Arch is not convex")


def test_rigid_body_shapes_count_only_as_colliders():
    rigid(box("Pill", (1, 0.5, 3)), "CAPSULE"), rigid(box("Hull"), "CONVEX_HULL")
    shapes = {body.object: body.stand_in for body in read(geometry="colliders").bodies}
    assert (shapes["Pill"].radius, shapes["Pill"].half_height, shapes["Hull"]) == (0.5, 1.0, StandIn.HULL)
    assert [body.stand_in for body in read().bodies] == [None, None]


def scaled(shape, size, scale):
    obj = rigid(box("Body", size), shape)
    obj.scale = scale
    return obj


def lying(shape):
    obj = scaled(shape, (2, 2, 4), (1.5, 3, 0.7))
    obj.rotation_euler.x = math.pi / 2


def compound(shape, *, nested=False):
    whole = parent = scaled("COMPOUND", (9, 9, 9), (1, 1.5, 2))
    if nested:
        parent = scaled("COMPOUND", (9, 9, 9), (3, 3, 3))
        parent.parent, parent.location.z = whole, 0.3
    piece = scaled(shape, (1, 2, 3), (2, 2, 2))
    piece.parent, piece.location.z, piece.rotation_euler.x = parent, 0.5, math.pi / 2


def modified(shape, source):
    obj = scaled(shape, (2, 2, 1), (1, 1, 1))
    obj.rigid_body.mesh_source = source
    obj.modifiers.new("Displace", "DISPLACE").direction = "Z"
    obj.modifiers.new("Array", "ARRAY").relative_offset_displace = 0, 0, 1


RIGID_BODIES = {
    "tall sphere": lambda: scaled("SPHERE", (2, 2, 2), (1, 1, 3)),
    "wide sphere": lambda: scaled("SPHERE", (2, 2, 2), (3, 1, 1)),
    "tall capsule": lambda: scaled("CAPSULE", (2, 2, 4), (1, 1, 3)),
    "tall cone": lambda: scaled("CONE", (2, 2, 4), (2, 1, 1.5)),
    **{f"lying {shape}": partial(lying, shape) for shape in ("CAPSULE", "CYLINDER", "BOX", "CONVEX_HULL")},
    **{f"compound {shape}": partial(compound, shape) for shape in ("BOX", "SPHERE", "CONVEX_HULL")},
    "nested compound": partial(compound, "BOX", nested=True),
    **{f"hull of {source}": partial(modified, "CONVEX_HULL", source) for source in ("BASE", "DEFORM", "FINAL")},
    "mesh of DEFORM": partial(modified, "MESH", "DEFORM"),
}


@pytest.mark.parametrize("name", RIGID_BODIES)
def test_a_rigid_body_is_as_tall_as_bullet_finds_it(scene, name):
    RIGID_BODIES[name]()
    shapes = finish(stand_ins(read(geometry="colliders"), Options()))
    top = max(
        (mesh.vertices @ pose[2, :3]).max() + pose[2, 3] for mesh, pose in zip(shapes.meshes, shapes.poses, strict=True)
    )

    # A plate that can only move up and down comes to rest on its top.
    plate = rigid(box("Plate", (1, 1, 0.4), (0, 0, top + 1.2)), "BOX")
    plate.rigid_body.type, plate.lock_rotation, plate.lock_location = "ACTIVE", (True,) * 3, (True, True, False)
    for obj in scene.objects:
        obj.rigid_body.use_margin, obj.rigid_body.collision_margin = True, 0.001
    for frame in range(1, 50):
        scene.frame_set(frame)
    assert plate.matrix_world.translation.z - 0.2 == pytest.approx(top, abs=0.05)


def test_a_compound_without_children_collides_with_nothing():
    rigid(box("Cart"), "COMPOUND")
    assert read(geometry="colliders").left_out == {"without collision": 1}


def test_reading_the_deform_source_leaves_what_is_drawn():
    modified("MESH", "DEFORM")
    for _ in range(2):
        (body,) = read(geometry="colliders").bodies
        assert (len(body.mesh.triangles), len(body.stand_in.triangles)) == (24, 12)


def test_a_linked_prefab_brings_its_hidden_collider(tmp_path):
    collider = box("UCX_Lamp")
    collider.hide_viewport = True
    bpy.data.libraries.write(str(tmp_path / "props.blend"), {collection("Lamp", box("Lamp"), collider)})
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.collections])
    with bpy.data.libraries.load(str(tmp_path / "props.blend"), link=True) as (_, linked):
        linked.collections = ["Lamp"]
    placed("Lamp", linked.collections[0])
    assert labels(read(geometry="colliders")) == ["Lamp / UCX_Lamp[0]"]
    assert labels(read()) == ["Lamp / Lamp[0]"]


@pytest.mark.parametrize("ways", ["eye", "monitor", "collection", "eye monitor", "eye collection"])
def test_a_hidden_collider_is_evaluated_like_a_shown_one(scene, tmp_path, ways):
    wall, collider = box("Wall"), box("UCX_Wall", at=(0, 2, 0))
    collider.parent = wall
    collider.modifiers.new("Array", "ARRAY").count = 3
    animate(wall, "location", {1: (0, 0, 0), 11: (10, 0, 0)})
    physics = collection("Physics", collider, inside=scene.collection)
    bpy.context.view_layer.update()
    collider.hide_set("eye" in ways)
    collider.hide_viewport, physics.hide_viewport = "monitor" in ways, "collection" in ways
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "level.blend")))
    for frame, count in (6, 3), (11, 4):
        bpy.data.objects["UCX_Wall"].modifiers[0].count = count
        bpy.context.scene.frame_set(frame)
        level = read(geometry="colliders")
        assert labels(level) == ["UCX_Wall"] and len(level.bodies[0].mesh.triangles) == 12 * count
        assert level.poses[0, :3, 3] == pytest.approx([frame - 1, 2, 0])
        assert level.left_out == {"replaced by colliders": 1}
    assert not bpy.data.objects["UCX_Wall"].visible_get()


@pytest.mark.parametrize("cancelled", [False, True])
def test_hidden_colliders_are_hidden_again(scene, view_layer, cancelled):
    def state():
        objects = [
            (o.name, o.hide_viewport, o.hide_get(), o.select_get(), o.users_collection) for o in bpy.data.objects
        ]
        return objects, [layer.exclude for layer in view_layer.layer_collection.children]

    box("UCX_A").hide_set(True)
    box("UCX_B").hide_viewport = True
    box("Chosen").select_set(True)
    collection("Physics", box("UCX_C"), inside=scene.collection)
    view_layer.layer_collection.children["Physics"].exclude = True
    before = state()
    task = read_level(scene, view_layer, Options(geometry="colliders"))
    next(task)
    assert state() != before
    task.close() if cancelled else list(task)
    assert state() == before
