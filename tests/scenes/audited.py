"""Colliders against what is drawn, and walls that a fast ball gets through. Each scene also comes in variants."""

import itertools
import os
from dataclasses import replace
from math import radians

import bmesh
import bpy
from mathutils import Matrix, Vector

from .kit import (
    CASES,
    Case,
    about,
    add,
    ball,
    blocks,
    bottomless,
    box,
    cylinder,
    doorway,
    edit,
    flipped,
    floor,
    joined,
    mesh,
    room,
    sheet,
    slab,
    spot,
    two_sided,
    unchecked,
    unwelded,
)


def moved(matrix):
    def vary(expected):
        loose = [obj for obj in bpy.context.scene.objects if obj.parent is None]
        pivot = add("Pivot", None)
        pivot.matrix_world = matrix
        for obj in loose:
            obj.parent = pivot
        return [replace(f, place=(matrix @ Vector(f.place[0]), f.place[1])) if f.place else f for f in expected]

    return vary


def remeshed(expected):
    for obj in bpy.context.scene.objects:
        if obj.type == "MESH" and len(obj.data.polygons) < 60:
            edit(obj, lambda bm: bmesh.ops.poke(bm, faces=bm.faces[:]))
            unwelded(obj)
    return expected


VARIANTS = {
    "_turned": moved(Matrix.Translation((310, -170, 20)) @ Matrix.Rotation(radians(37), 4, "Z")),
    "_mirrored": moved(Matrix.Rotation(radians(-112), 4, "Z") @ Matrix.Diagonal((-1, 1, 1, 1))),
    "_remeshed": remeshed,
}


def varied(*flags):
    """Register a scene as it is, and in the next variant; with $ALL_VARIANTS set, in each."""
    turns = itertools.cycle(VARIANTS)

    def register(build):
        CASES.append(Case(build.__name__, flags, build))
        for suffix in VARIANTS if os.environ.get("ALL_VARIANTS") else [next(turns)]:
            CASES.append(Case(build.__name__ + suffix, flags, lambda vary=VARIANTS[suffix]: vary(build())))

    return register


audit = varied("--audit-colliders", "--fit", "0.2")
# A 10 cm ball at 30 m/s moves 50 cm a tick, so a wall needs 40 cm.
thrown = varied("--projectile", "30:0.1", "--tick-rate", "60")


def upright(obj, at=(0, 0, 0)):
    """Stand a sheet up, facing -y."""
    obj.data.transform(Matrix.Translation(at) @ Matrix.Rotation(radians(90), 4, "X"))
    return obj


@audit
def colliders_that_fit():
    box("Crate"), box("UBX_Crate_00", (1.1, 1.1, 1.1))
    doorway("Door", (5, 0, 0))
    for k, (xs, zs) in enumerate((((3, 4.5), (0, 3)), ((5.5, 7), (0, 3)), ((4.5, 5.5), (2, 3)))):
        slab(f"UCX_Door_0{k}", xs, (-0.1, 0.1), zs)
    return []


@audit
def one_hull_seals_a_door():
    doorway("Door"), slab("UCX_Door_00", (-2, 2), (-0.1, 0.1), (0, 3))
    return [spot("invisible_wall", (0, 0, 0.8), 1, "Door", "UCX_Door_00", distance=about(0.5, 0.015))]


@audit
def convex_hint_seals_a_door():
    doorway("Door-convcol")
    return [spot("invisible_wall", (0, 0, 0.8), 1, "Door-convcol")]


@audit
def small_window_in_a_huge_face():
    blocks("Wall", (-60, 17, 17.6, 60), (-0.1, 0.1), (0, 31, 31.6, 50), [(1, 0, 1)])
    slab("UBX_Wall_00", (-60, 60), (-0.1, 0.1), (0, 50))
    return [spot("invisible_wall", (17.3, 0, 31.3), 0.15, "Wall", distance=about(0.3, 0.01))]


@audit
def slit_between_two_huge_colliders():
    slab("Wall", (-60, 60), (-0.1, 0.1), (0, 10))
    slab("UBX_Wall_00", (-60, 17), (-0.1, 0.1), (0, 10)), slab("UBX_Wall_01", (17.5, 60), (-0.1, 0.1), (0, 10))
    return [spot("uncovered", (17.25, 0, 5), 5.1, "Wall", distance=about(0.25, 0.01))]


@audit
def collider_left_behind():
    box("Crate"), box("UBX_Crate_00", at=(3, 0, 0))
    return [
        spot("invisible_wall", (3, 0, 0), 1, "Crate", distance=about(3, 0.01)),
        spot("uncovered", (0, 0, 0), 1, "Crate", distance=about(3, 0.01)),
    ]


@audit
def collider_too_short():
    slab("Wall", (0, 4), (0, 0.3), (0, 3)), slab("UBX_Wall_00", (0, 4), (0, 0.3), (0, 2))
    return [spot("uncovered", (2, 0.15, 3), 2.1, "Wall", distance=about(1, 0.01))]


@audit
def one_prop_has_no_collider():
    box("Crate"), box("UBX_Crate_00"), box("Barrel", at=(3, 0, 0))
    return [spot("uncovered", (3, 0, 0), 1, "Barrel")]


@audit
def a_collider_may_reach_into_the_floor():
    floor().name = "Floor-col"
    box("Crate", at=(0, 0, 0.5)), slab("UBX_Crate_00", (-0.5, 0.5), (-0.5, 0.5), (-0.45, 1))
    return []


@audit
def a_collider_may_reach_under_a_sheet():
    sheet("Ground-col")
    box("Crate", at=(0, 0, 0.5)), slab("UBX_Crate_00", (-0.5, 0.5), (-0.5, 0.5), (-1.5, 1))
    return []


@audit
def sheets_may_have_thick_colliders_behind_them():
    sheet("Ground"), slab("UBX_Ground_00", (-10.05, 10.05), (-10.05, 10.05), (-1, 0))
    flipped(box("Room", (6, 6, 3), (0, 0, 11.5)))
    for k in range(6):
        spans = [(-4, 4), (-4, 4), (9, 14)]
        low, high = spans[k // 2]
        spans[k // 2] = (high - 1, high) if k % 2 else (low, low + 1)
        slab(f"UBX_Room_0{k}", *spans)
    return []


@audit
def a_thick_collider_in_front_of_a_sheet_is_a_wall():
    sheet("Ground"), slab("UBX_Ground_00", (-10, 10), (-10, 10), (-1, 0.4))
    return [spot("invisible_wall", (0, 0, 0.4), 14.2, "Ground", distance=about(0.4, 0.01))]


@audit
def an_inside_out_prop_is_no_room():
    flipped(box("Crate")), box("UBX_Crate_00", (2, 1, 1))
    return [spot("invisible_wall", (0, 0, 0), 1.3, "Crate", distance=about(0.5, 0.01))]


@audit
def inner_faces_of_pieces_are_no_wall():
    bottomless(box("Block", (4, 4, 4)))
    slab("UCX_Block_00", (-2, 0), (-2, 2), (-2, 2)), slab("UCX_Block_01", (0, 2), (-2, 2), (-2, 2))
    return []


def without_faces(obj, chosen):
    return edit(obj, lambda bm: bmesh.ops.delete(bm, geom=[f for f in bm.faces if chosen(f)], context="FACES"))


def hut(name, door=False):
    """As kits are modelled: the walls are a tube between a plinth and a roof, and a pillar stands in one corner."""
    walls = blocks("Walls", (-2, -0.6, 0.6, 2), (-3, 3), (0, 2.2, 4))
    without_faces(walls, lambda face: abs(face.normal.z) > 0.9)
    without_faces(walls, lambda face: door and (face.calc_center_median() - Vector((0, -3, 1.1))).length < 0.1)
    ends = [slab("End", (-2.05, 2.05), (-3.05, 3.05), zs) for zs in ((-0.4, 0), (4, 4.4))]
    return joined(name, walls, *ends, slab("Pillar", (1.1, 2.05), (2.1, 3.05), (-0.1, 4.1)))


@audit
def faces_inside_an_open_mesh_are_no_wall():
    hut("Hut")
    slab("UBX_Hut_00", (-2, 2), (-3, -0.5), (-0.4, 4.4)), slab("UBX_Hut_01", (-2, 2), (0.5, 3), (-0.4, 4.4))
    for k, xs in (2, (-2, -1.9)), (3, (1.9, 2)):
        slab(f"UBX_Hut_0{k}", xs, (-0.5, 0.5), (0, 4))
    for k, zs in (4, (-0.4, 0)), (5, (4, 4.4)):
        slab(f"UBX_Hut_0{k}", (-2, 2), (-0.5, 0.5), zs)
    return []


@audit
def a_hull_just_inside_the_door_of_an_open_mesh_seals_it():
    hut("Hut", door=True), slab("UBX_Hut_00", (-2, 2), (-2.95, 3), (-0.4, 4.4))
    return [spot("invisible_wall", (0, -2.95, 1.1), 0.7, "Hut", distance=about(0.6, 0.02))]


@audit
def a_hull_fills_a_room_that_is_an_open_mesh():
    bottomless(blocks("Yard", (-3.3, -3, 3, 3.3), (-3.3, -3, 3, 3.3), (-0.2, 0, 4), [(1, 1, 1)]))
    slab("UBX_Yard_00", (-3.3, 3.3), (-3.3, 3.3), (-0.2, 4))
    return [spot("invisible_wall", (0, 0, 4), 0.3, "Yard", distance=about(3, 0.05))]


@audit
def faces_buried_in_a_blocker_are_no_wall():
    box("Crate"), slab("UBX_Crate_00", (-0.5, 2), (-0.5, 0.5), (-0.5, 0.5))
    slab("Bounds-colonly", (0.5, 3), (-5, 5), (-5, 5))
    return []


@audit
def a_doubled_hull_does_not_bury_itself():
    (
        doorway("Door"),
        slab("UCX_Door_00", (-2, 2), (-0.1, 0.1), (0, 3)),
        slab("UCX_Door_01", (-2, 2), (-0.1, 0.1), (0, 3)),
    )
    return [spot("invisible_wall", (0, 0, 0.8), 1, f"UCX_Door_0{k}") for k in range(2)]


@audit
def a_ramp_may_stand_for_stairs():
    cuts = [(i, 0, k) for i in range(6) for k in range(i + 1, 6)]
    blocks("Stairs-convcol", [0.28 * i for i in range(7)], (0, 2), [0.17 * k for k in range(7)], cuts)
    return []


@audit
def a_blocker_without_a_mesh_is_meant():
    floor().name = "Floor-col"
    slab("Bounds-colonly", (5, 5.2), (-5, 5), (0, 4))
    return []


@audit
def no_colliders_at_all():
    floor(), box("Crate", at=(0, 0, 0.5))
    return [unchecked("Colliders")]


@audit
def instances_share_a_verdict_unless_their_scale_changes_it():
    prefab = bpy.data.collections.new("Prefab")
    for obj in box("Crate"), box("UBX_Crate_00", (1.2, 1, 1)):
        bpy.context.scene.collection.objects.unlink(obj)
        prefab.objects.link(obj)
    for k, scale in enumerate((1, 1, -1, 3, 3)):
        placed = add(f"Placed{k}", None, (10 * k, 0, 0))
        placed.instance_type, placed.instance_collection = "COLLECTION", prefab
        placed.rotation_euler.z, placed.scale.x = k, scale
    return [spot("invisible_wall", (10 * k, 0, 0), 2, f"Placed{k}", distance=about(0.3, 0.01)) for k in (3, 4)]


@audit
def a_door_that_fills_one_copy_of_a_sealed_doorway():
    hull = slab("UCX_Arch_00", (-2, 2), (-0.1, 0.1), (0, 3))
    hull.parent = doorway("Arch")
    add("UCX_Arch_00.001", hull.data).parent = add("Arch.001", hull.parent.data, (10, 0, 0))
    slab("Leaf-col", (-0.5, 0.5), (-0.05, 0.05), (0, 2))
    return [spot("invisible_wall", (10, 0, 0.8), 1, "Arch.001")]


@audit
def collider_named_after_nothing():
    """Unreal matches by name alone, so a parent does not help."""
    box("UCX_Arch_00").parent = box("SM_Arch")
    return [spot("bad_collider", (0, 0, 0), 1, "UCX_Arch_00", reason="orphan")]


@audit
def dented_hull():
    box("Crate"), blocks("UCX_Crate_00", (-0.5, 0.4, 0.5), (-0.5, 0.5), (-0.5, 0.4, 0.5), [(1, 0, 1)])
    return [spot("bad_collider", (0, 0, 0), 1, "UCX_Crate_00", reason="not_convex")]


@audit
def stretched_sphere_collider():
    """Unreal drops a sphere that is more than 5% out of round."""
    ball("Egg", 1).data.transform(Matrix.Diagonal((1, 1, 1.15, 1)))
    add("USP_Egg_00", bpy.data.objects["Egg"].data.copy())
    ball("Ball", 1, (5, 0, 0))
    ball("USP_Ball_00", 1, (5, 0, 0)).scale.z = 1.03
    return [spot("bad_collider", (0, 0, 0), 1.2, "USP_Egg_00", reason="misshapen")]


@audit
def flat_box_and_cylinder_for_a_capsule():
    sheet("Rug", 2), sheet("UBX_Rug_00", 2)
    cylinder("Post", 0.2, 2, (5, 0, 0)), cylinder("UCP_Post_00", 0.2, 2, (5, 0, 0))
    for name in "Pill", "UCP_Pill_00":
        pill = edit(
            mesh(name, [], [], (9, 0, 0)),
            lambda bm: bmesh.ops.create_uvsphere(bm, u_segments=12, v_segments=7, radius=0.3),
        )
        for vertex in pill.data.vertices:
            vertex.co.z += 0.5 if vertex.co.z > 0 else -0.5
    return [
        spot("bad_collider", (0, 0, 0), 1, "UBX_Rug_00", reason="misshapen"),
        spot("bad_collider", (5, 0, 0), 1, "UCP_Post_00", reason="misshapen"),
    ]


@thrown
def thin_wall_and_thick_wall():
    slab("Thin", (0, 4), (0, 0.2), (0, 3)), slab("Thick", (0, 4), (5, 5.45), (0, 3))
    box("Mug", (0.1, 0.1, 0.1), (0, 2, 0))
    return [spot("thin", (2, 0.1, 1.5), 0.5, "Thin", distance=about(0.2, 0.001), safe_speed=about(18, 0.1))]


@thrown
def two_thin_walls_make_a_thick_one():
    slab("A", (0, 4), (0, 0.25), (0, 3)), slab("B", (0, 4), (0.25, 0.5), (0, 3))
    slab("C", (0, 4), (5, 5.18), (0, 3)), slab("D", (0, 4), (5.26, 5.44), (0, 3))  # The ball does not fit between.
    slab("Just", (0, 4), (9, 9.4), (0, 3))
    return []


@thrown
def two_walls_with_room_for_the_ball_between():
    slab("A", (0, 4), (0, 0.15), (0, 3)), slab("B", (0, 4), (0.35, 0.5), (0, 3))
    return [spot("thin", (2, 0.2, 1.5), 1, name, distance=about(0.15, 0.001)) for name in "AB"]


@thrown
def window_in_a_thick_wall():
    blocks("Wall", (0, 1, 2, 4), (0, 0.05, 0.6), (0, 1, 2, 3), [(1, 1, 1)])
    return [spot("thin", (1.5, 0, 1.5), 0.8, "Wall", distance=about(0.05, 0.005))]


@thrown
def pane_of_its_own_in_a_thick_wall():
    blocks("Wall", (0, 1, 2, 4), (0, 0.6), (0, 1, 2, 3), [(1, 0, 1)]), slab("Pane", (1, 2), (0.29, 0.31), (1, 2))
    return [spot("thin", (1.5, 0.3, 1.5), 0.5, "Pane", distance=about(0.02, 0.001))]


@thrown
def gap_in_what_backs_a_wall():
    slab("Cladding", (0, 30), (0, 0.1), (0, 3))
    slab("Left", (0, 17), (0.1, 1), (0, 3)), slab("Right", (18, 30), (0.1, 1), (0, 3))
    return [spot("thin", (17.5, 0, 1.5), 1, "Cladding", distance=about(0.1, 0.001))]


@thrown
def sheets_have_no_thickness():
    (
        sheet("Ground", 200),
        box("Crate", (0.6, 0.6, 0.1), (0, 0, 0.05)),
        two_sided(upright(sheet("Fence", 3), (9, 0, 1.5))),
    )
    return [
        spot("thin", at, 20, name, distance=about(0), safe_speed=about(6, 0.1))
        for name, at in (("Ground", (0, 0, 0)), ("Fence", (9, 0, 1.5)))
    ]


@thrown
def leaning_wall_in_a_joined_level():
    leaning = box("Leaning", (4, 0.1, 3), (8, 0, 3))
    leaning.rotation_euler = 0.7, 0.3, 1.1
    joined("Level", room(), leaning)
    return [spot("thin", (8, 0, 3), 1, "Level", distance=about(0.1, 0.001))]


@thrown
def floor_of_small_tiles():
    for k in range(4):
        box(f"Tile{k}", (1, 1, 0.1), (k % 2, k // 2, 0))
    return [spot("thin", (k % 2, k // 2, 0), 0.5, f"Tile{k}") for k in range(4)]


@thrown
def edges_ledges_and_props_are_not_walls():
    floor(), box("Table", (1.4, 1.4, 0.05), (0, 0, 0.7)), box("Plank", (5, 0.6, 0.05), (0, 3, 1))
    blocks("Corniced", (-8, -2), (-6.25, -6, -5), (0, 2.9, 3), [(0, 0, 0)])
    ends = [(x, y, z) for y in (-2, 2) for x, z in ((4, 2), (9, 2), (9, 4))]
    mesh("Wedge", ends, [(0, 1, 2), (5, 4, 3), (0, 3, 4, 1), (1, 4, 5, 2), (2, 5, 3, 0)])
    ball("Boulder", 2, (-6, 6, 2.1)), sheet("Rug", 3, (5, 6, 0.01))
    return []


@thrown
def open_walls_are_as_thick_as_they_look():
    bottomless(box("House", (6, 6, 0.7), (20, 0, 9))).rotation_euler.x = radians(90)
    upright(sheet("Front", 4)), flipped(upright(sheet("Back", 4), (0, 0.6, 0)))
    flipped(slab("Thick", (0, 4), (10, 10.6), (0, 3))), flipped(slab("Thin", (0, 4), (20, 20.2), (0, 3)))
    return [
        spot("thin", (20, 0, 9), 1, "House", distance=about(0)),
        spot("thin", (2, 20, 1.5), 1, "Thin", distance=about(0.2, 0.001)),
    ]


@thrown
def the_ball_meets_the_collider_and_not_the_mesh():
    slab("Fence", (0, 4), (0, 0.05), (0, 3)), slab("UBX_Fence_00", (0, 4), (-0.2, 0.25), (0, 3))
    slab("Wall", (0, 4), (5, 6), (0, 3)), slab("UBX_Wall_00", (0, 4), (5, 5.1), (0, 3))
    return [spot("thin", (2, 5, 1.5), 1, "UBX_Wall_00", distance=about(0.1, 0.001))]
