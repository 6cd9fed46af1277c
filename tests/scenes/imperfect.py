"""Meshes as artists really leave them: nearly closed, open-backed, two-sided, nudged or wrapped."""

import functools
from itertools import pairwise

import bpy  # isort: skip
import bmesh
from mathutils import Matrix

from scenes.fitted import anywhere
from scenes.kit import (
    about,
    ball,
    blocks,
    bottomless,
    box,
    cylinder,
    doorway,
    edit,
    finds,
    flipped,
    floor,
    jittered,
    joined,
    mesh,
    sheet,
    two_sided,
    unwelded,
    without,
)

plain = functools.partial(anywhere, flags=(), places=("upright", "turned", "mirrored"))
DOUBLED = "duplicate|intersecting|contained"


def coin(at=(0, 0, 0)):
    return box("Coin", (0.1, 0.1, 0.1), at)


# Closed to the eye


@plain
def coin_in_merged_array():
    array = box("Wall").modifiers.new("Array", "ARRAY")
    array.count, array.use_merge_vertices = 4, True
    coin((1, 0, 0))
    return [finds("contained", "Coin", "Wall")]


@plain
def coin_in_screwed_barrel():
    barrel = mesh("Barrel", [(0, 0, -1), (1, 0, -1), (1.2, 0, 0), (1, 0, 1), (0, 0, 1)], [])
    edit(barrel, lambda bm: [bm.edges.new(pair) for pair in pairwise(bm.verts)])
    barrel.modifiers.new("Screw", "SCREW"), coin()
    return [finds("contained", "Coin", "Barrel")]


@plain
def coin_in_box_with_t_junctions():
    wall = unwelded(box("Wall", (2, 2, 2)))
    edit(wall, lambda bm: bmesh.ops.subdivide_edges(bm, edges=list(bm.faces[:][0].edges), cuts=1, use_grid_fill=True))
    coin()
    return [finds("contained", "Coin", "Wall")]


@plain
def coin_in_rock_with_hairline_seams():
    jittered(unwelded(ball("Rock", 2)), 1e-6), coin()
    return [finds("contained", "Coin", "Rock")]


@plain
def coin_in_rock_with_a_triangle_missing():
    without(ball("Rock", 2, subdivisions=4), lambda face: face.index == 0), coin()
    return [finds("contained", "Coin", "Rock")]


@plain
def coin_under_bottomless_crate():
    sheet("Ground"), bottomless(box("Crate", at=(0, 0, 0.5))), coin((0, 0, 0.05))
    return [finds("contained", "Coin", "Crate")]


# Open to the eye


@plain
def bulb_in_a_hanging_shade():
    floor(), bottomless(box("Shade", at=(0, 0, 2.5))), ball("Bulb", 0.1, (0, 0, 2.6))
    return []


@plain
def apple_in_a_one_sided_bucket():
    (
        without(cylinder("Bucket", 0.2, 0.5, (0, 0, 0.25)), lambda face: face.normal.z > 0.9),
        ball("Apple", 0.05, (0, 0, 0.06)),
    )
    return []


@plain
def chair_in_a_floorless_hut_with_a_door():
    hut = bottomless(blocks("Hut", (-2, -0.5, 0.5, 2), (-2, 2), (0, 2, 3)))
    without(
        hut,
        lambda face: (
            face.normal.y < -0.9 and abs(face.calc_center_median().x) < 0.1 and face.calc_center_median().z < 2
        ),
    )
    sheet("Ground"), box("Chair", (0.5, 0.5, 1), (0, 0.5, 0.5))
    return []


@plain
def cellar_under_a_hill():
    hill = sheet("Terrain", cuts=20)
    for vertex in hill.data.vertices:
        vertex.co.z = max(0, 6 - vertex.co.length)
    box("Cellar", (2, 2, 2), (0, 0, 1.5))
    return []


# Doubled and nudged, or slid together


@plain
def doorway_doubled_and_nudged():
    doorway("A"), doorway("B", (0.0002, 0.0002, 0.0002))
    return [finds(DOUBLED, "A", "B")]


@plain
def open_box_doubled_and_nudged():
    bottomless(box("A")), bottomless(box("B", at=(0.0005, 0.0005, 0.0005)))
    return [finds(DOUBLED, "A", "B")]


@plain
def open_boxes_slid_a_hair_off_line():
    bottomless(box("A")), bottomless(box("B", at=(0.5, 0.0005, 0.0005)))
    return [finds("intersecting", "A", "B", depth=about(0.5, 0.05))]


@plain
def open_boxes_slid_in_line():
    bottomless(box("A")), bottomless(box("B", at=(0.7, 0, 0)))
    return [finds("intersecting", "A", "B", depth=about(0.3, 0.03))]


@plain
def open_backed_walls_snapped():
    for name, x in ("A", 0), ("B", 4):
        without(doorway(name, (x, 0, 0)), lambda face: face.normal.y > 0.9)
    return []


@plain
def hairline_walls_snapped():
    jittered(unwelded(doorway("A")), 0.0002), jittered(unwelded(doorway("B", (4, 0, 0))), 0.0001)
    return []


@plain
def pillar_through_hairline_floor_along_its_edges():
    jittered(unwelded(sheet("Ground", cuts=20)), 1e-5), bottomless(blocks("Pillar", (0, 1), (0, 1), (-1, 2)))
    return [finds("intersecting", "Pillar", "Ground")]


# One wraps the other, and reaches 3 mm into it


@plain
def arm_through_sleeve():
    cylinder("Arm", 0.095, 1, (0.008, 0, 0)), cylinder("Sleeve", 0.1, 0.5, caps=False)
    return [finds("intersecting", "Arm", "Sleeve", depth=(0.002, 0.01))]


@plain
def belt_bites_waist():
    cylinder("Body", 0.2, 1), bpy.ops.mesh.primitive_torus_add(major_radius=0.217, minor_radius=0.02)
    return [finds("intersecting", "Body", "Torus", depth=(0.002, 0.01))]


# No fault


@plain
def crate_on_two_sided_floor():
    two_sided(sheet("Ground")), box("Crate", at=(0, 0, 0.5))
    return []


@plain
def decal_half_a_millimetre_above_a_huge_ground():
    sheet("Ground", 10_000), sheet("Decal", 1, (0, 0, 0.0005))
    return []


@plain
def vertices_far_from_their_origin():
    """A georeferenced import. Its rounding is that of 50 km, although it stands at the origin."""
    turn = Matrix.Rotation(0.4, 4, "Z") @ Matrix.Rotation(0.2, 4, "X")
    for obj in doorway("A"), doorway("B", (4, 0, 0)), box("Door", (1, 0.1, 2), (0, 0, 1)):
        obj.data.transform(Matrix.Translation((50_000, 40_000, 0)) @ turn @ Matrix.Translation(obj.location))
        obj.location = -50_000, -40_000, 0
    return []


@plain
def two_floors_share_a_vertex_on_a_wall():
    mesh("Floors", [(0, 0, 0), (-8, 0, 0), (0, 4, 0), (0, -2, 0), (8, -2, 0)], [(1, 0, 2), (0, 3, 4)])
    mesh("Wall", [(-10, 0, -8), (10, 0, -8), (10, 0, 8), (-10, 0, 8)], [(0, 1, 2, 3)])
    return []


@plain
def lamp_in_a_small_furnished_lift():
    (
        flipped(box("Lift", (2, 2, 2.4), (0, 0, 1.2))),
        ball("Lamp", 0.1, (0, 0, 2)),
        box("Bin", (0.3, 0.3, 0.5), (0, 0, 0.25)),
    )
    return []


@plain
def bulb_in_a_shade_that_is_joined_to_its_room():
    joined("Level", flipped(box("Room", (8, 8, 4), (0, 0, 2))), bottomless(box("Shade", at=(0, 0, 2.5))))
    ball("Bulb", 0.1, (0, 0, 2.6))
    return []


@plain
def coin_in_a_post_whose_ends_other_parts_cover():
    post = cylinder("Post", 0.3, 0.6, (0, 0, 0.5), caps=False)
    (
        joined("Fence", post, box("Sill", (3, 1, 0.2), (0, 0, 0.1)), box("Rail", (3, 1, 0.2), (0, 0, 0.9))),
        coin((0, 0, 0.5)),
    )
    return [finds("contained", "Coin", "Fence")]


@plain
def label_round_a_bottle():
    cylinder("Bottle", 0.1, 0.6), cylinder("Label", 0.1005, 0.2, caps=False)
    return []


@plain
def cards_in_a_stack():
    box("A", (0.1, 0.06, 0.0005)), box("B", (0.1, 0.06, 0.0005), (0, 0, 0.0005))
    return []


@plain
def sheets_back_to_back_a_hair_apart():
    sheet("Floor", 4), flipped(sheet("Ceiling", 4, (0, 0, -0.0005)))
    return []


@plain
def bottomless_wall_on_a_fine_floor():
    sheet("Ground", 4, cuts=80), bottomless(box("Wall", (3, 0.2, 3), (0, 0, 1.5)))
    return []


@plain
def crate_on_a_bottomless_crate_that_overhangs_its_table():
    box("Table", (1, 1, 1), (0.4, 0, -0.5)), bottomless(box("Crate", at=(0, 0, 0.5))), coin((0.3, 0, 0.05))
    return []


@plain
def two_sided_poster_on_a_wall():
    floor(), two_sided(sheet("Poster", 1))
    return [finds("z_fighting", "Floor", "Poster", area=about(1, 0.01), visible_area=about(1, 0.05))]


@plain
def sheet_doubled_and_nudged():
    sheet("A", 2), sheet("B", 2, (0, 0, 0.0005))
    return [finds("duplicate", "A", "B")]


@plain
def coin_in_a_crate_with_a_large_fin():
    crate = box("Crate")
    edge = [vertex.co.copy() for vertex in crate.data.vertices if vertex.co.z > 0 and vertex.co.x > 0]
    joined("Boat", crate, mesh("Fin", [*edge, (3, 0, 3)], [(0, 1, 2)])), coin()
    return [finds("contained", "Coin", "Boat")]


@plain
def coin_in_a_mirrored_crate_with_an_inner_face():
    box("Crate", at=(0, 0, 0)).data.transform(Matrix.Translation((0.5, 0, 0)))
    bpy.data.objects["Crate"].modifiers.new("Mirror", "MIRROR"), coin((0.5, 0, 0))
    return [finds("contained", "Coin", "Crate")]


@plain
def duct_in_a_hole_that_is_too_small():
    cuts = -2, -0.247, 0.247, 2
    blocks("Wall", cuts, (-0.15, 0.15), cuts, [(1, 0, 1)]), box("Duct", (0.5, 4, 0.5))
    return [finds("intersecting", "Duct", "Wall", depth=(0.002, 0.006))]


@plain
def duct_in_the_hole_of_a_sheet():
    cuts = -2, -0.247, 0.247, 2
    wall = blocks("Wall", cuts, (0, 0.1), cuts, [(1, 0, 1)])
    without(wall, lambda face: face.normal.y > -0.9), box("Duct", (0.5, 4, 0.5))
    return [finds("intersecting", "Duct", "Wall", depth=(0.002, 0.006))]


@plain
def ring_with_a_thin_wall_is_too_tight():
    cylinder("Arm", 0.1, 1, (0.002, 0, 0))
    cylinder("Sleeve", 0.099, 0.5, caps=False).modifiers.new("Solidify", "SOLIDIFY").offset = 1
    return [finds("intersecting", "Arm", "Sleeve", depth=(0.002, 0.01))]


@plain
def pole_through_a_slab_is_no_bite():
    blocks("Slab", (-2, 1, 2), (-2, 1, 2), (-0.02, 0), [(1, 1, 0)]), cylinder("Pole", 0.02, 2, (0, 0, 0.5))
    return [finds("intersecting", "Pole", "Slab", depth=about(0.5, 0.03))]
