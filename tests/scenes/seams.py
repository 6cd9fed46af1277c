"""Faults within one mesh, cracks and lips."""

from math import cos, sin

import bpy  # noqa: F401  # isort: skip (bmesh exists only once bpy is loaded)
import bmesh

from scenes.kit import about, add, blocks, box, case, edit, finds, floor, joined, mesh, sheet, slab, two_sided, unwelded

seams, flicker, everything = case("--seams", "0.05"), case("--within", "flicker"), case("--within", "all")


def tile(name, x, y=0, z=0):
    return slab(name, (x, x + 4), (y, y + 4), (z - 0.25, z))


def wall(name, x, z=0):
    return slab(name, (x, x + 4), (0, 0.25), (z, z + 3))


# Within one mesh


@flicker
def joined_tiles_overlap():
    joined("Level", sheet("A", 2), sheet("B", 2, (1.5, 0, 0)))
    return [finds("z_fighting", "Level", "Level", area=about(1))]


@flicker
def welded_faces_overlap():
    mesh("Level", [(0, 0, 0), (2, 0, 0), (0, 2, 0), (2, 2, 0)], [(0, 1, 2), (0, 1, 3)])
    return [finds("z_fighting", "Level", "Level", area=about(1))]


@flicker
def crate_joined_twice():
    joined("Level", floor(), box("A", at=(0, 0, 0.5)), box("B", at=(0, 0, 0.5)))
    return [finds("duplicate|z_fighting", "Level", "Level")]


@flicker
def legs_stuck_into_a_table_are_modelling():
    legs = [box("Leg", (0.1, 0.1, 0.8), (x, y, 0.4)) for x in (-0.4, 0.4) for y in (-0.4, 0.4)]
    unwelded(joined("Table", box("Top", (1, 1, 0.1), (0, 0, 0.8)), *legs))
    return []


@everything
def crate_sunk_in_a_joined_level():
    unwelded(joined("Level", floor(), box("Crate", at=(0, 0, 0.3)), box("Barrel", at=(3, 0, 0.5))))
    return [finds("intersecting", "Level", "Level", depth=about(0.2, 0.005))]


@everything
def joined_kit_that_only_touches():
    joined("Level", tile("A", 0), tile("B", 4), wall("C", 0), wall("D", 4), box("Crate", at=(2, 2, 0.5)))
    return []


# Cracks and lips


@seams
def tiles_snapped():
    tile("A", 0), tile("B", 4), wall("C", 0), wall("D", 4)
    return []


@seams
def crack_between_tiles():
    tile("A", 0), tile("B", 4.03)
    return [finds("crack", "A", "B", distance=about(0.03, 0.001), length=about(4, 0.1))]


@seams
def crack_between_one_sided_sheets():
    sheet("A", 4), sheet("B", 4, (4.005, 0, 0))
    return [finds("crack", "A", "B", distance=about(0.005, 0.001))]


@seams
def wedge_between_tiles_that_touch_at_one_end():
    tile("A", -4), setattr(tile("B", 0), "rotation_euler", (0, 0, -0.008))
    return [finds("crack", "A", "B", distance=about(0.032, 0.003))]


@seams
def crack_between_walls():
    floor(), wall("A", -4), wall("B", 0.02)
    return [finds("crack", "A", "B", distance=about(0.02, 0.001), length=about(3, 0.1))]


@seams
def wall_stops_short_of_the_floor():
    floor(), wall("Wall", 0, z=0.01)
    return [finds("crack", "Floor", "Wall", distance=about(0.01, 0.001))]


@seams
def crack_in_a_joined_floor():
    joined("Level", tile("A", 0), tile("B", 4.03))
    return [finds("crack", "Level", "Level", distance=about(0.03, 0.001))]


@seams
def crack_covered_by_trim():
    (
        floor(),
        wall("A", -4),
        wall("B", 0.02),
        slab("Trim", (-0.2, 0.2), (-0.05, 0), (0, 3)),
        slab("Cap", (-0.2, 0.2), (0, 0.25), (3, 3.1)),
    )
    return []


@seams
def paving_on_a_base():
    floor(), tile("A", -4, z=0.25), tile("B", 0.02, z=0.25)
    return []


@seams
def bevelled_tiles_have_grooves_not_cracks():
    for obj in tile("A", 0), tile("B", 4):
        edit(obj, lambda bm: bmesh.ops.bevel(bm, geom=bm.edges[:], offset=0.02, affect="EDGES"))
    return []


@seams
def crates_side_by_side():
    floor(), box("A", at=(0, 0, 0.5)), box("B", at=(1.03, 0, 0.5))
    return []


@seams
def lip_between_tiles():
    tile("A", 0), tile("B", 4, z=0.03)
    return [finds("lip", "A", "B", distance=about(0.03, 0.001))]


@seams
def a_rug_and_a_step_are_no_lips():
    tile("A", 0), tile("B", 4, z=0.18), slab("Rug", (1, 3), (1, 3), (0, 0.02))
    return []


def bevelled(obj, offset=0.04, segments=1):
    return edit(obj, lambda bm: bmesh.ops.bevel(bm, geom=bm.edges[:], offset=offset, segments=segments, affect="EDGES"))


@seams
def crack_between_rounded_tiles():
    bevelled(tile("A", 0), segments=3), bevelled(tile("B", 4.03), segments=3)
    return [finds("crack", "A", "B", distance=about(0.03, 0.001), length=about(4, 0.15))]


@seams
def lip_between_bevelled_tiles():
    bevelled(tile("A", 0)), bevelled(tile("B", 4, z=0.04))
    return [finds("lip", "A", "B", distance=about(0.04, 0.001))]


@seams
def bevelled_tile_beside_a_sharp_one():
    bevelled(tile("A", 0)), tile("B", 4)
    return []


@seams
def tiles_of_different_thickness():
    tile("A", 0), slab("B", (4, 8), (0, 4), (-0.28, 0))
    return []


@seams
def rug_that_ends_at_a_joint():
    tile("A", 0), tile("B", 4), slab("Rug", (1, 4), (0.5, 3.5), (0, 0.02))
    return []


@seams
def lip_under_a_wall():
    tile("A", 0), tile("B", 4, z=0.03), slab("Wall", (3.8, 4.2), (0, 4), (0.03, 3))
    return []


@seams
def wall_stands_proud():
    floor(), wall("A", -4), setattr(wall("B", 0), "location", (0, 0.02, 0))
    return [finds("lip", "A", "B", distance=about(0.02, 0.001), length=about(3, 0.1))]


@seams
def crack_in_a_corner():
    floor(), wall("A", 0), slab("B", (0, 0.25), (0.27, 4), (0, 3))
    return [finds("crack", "A", "B", distance=about(0.02, 0.001), length=about(3, 0.1))]


@seams
def crack_between_scaled_cubes_on_a_slope():
    for name, along in ("A", 0), ("B", 3.02):
        obj = box(name, at=(along * cos(0.5), 0, along * sin(0.5)))
        obj.scale, obj.rotation_euler.y = (3, 2, 0.2), -0.5
    return [finds("crack", "A", "B", distance=about(0.02, 0.001), length=about(2, 0.1))]


@seams
def gaps_too_wide_or_too_short():
    tile("A", 0), tile("B", 4.06), tile("C", -4.02, 3.7)
    return []


@seams
def wardrobe_off_the_wall():
    floor(), wall("Wall", 0), slab("Wardrobe", (1, 3), (0.28, 0.9), (0, 2.1))
    return []


@seams
def bookcases_along_a_wall():
    floor(), slab("Wall", (0, 6), (0, 0.25), (0, 3))
    slab("A", (0.5, 2.5), (0.28, 0.7), (0, 2.1)), slab("B", (2.53, 4.53), (0.28, 0.7), (0, 2.1))
    return []


@seams
def tables_side_by_side():
    floor()
    for name, x in ("A", 0), ("B", 2.03):
        legs = (0, 0.1, 1.9, 2)
        blocks(
            name, legs, legs, (0, 0.7, 0.75), [(i, j, 0) for i in range(3) for j in range(3) if 1 in (i, j)], (x, 0, 0)
        )
    return []


@flicker
def two_sided_faces_do_not_flicker():
    two_sided(sheet("Leaf", 2, cuts=3)), two_sided(box("Crate", at=(5, 0, 0)))
    return []


@flicker
def overlap_hidden_in_its_own_mesh():
    joined("Level", sheet("A", 2), sheet("B", 2, (1.5, 0, 0)), slab("Crate", (0, 2), (-2, 2), (-0.5, 1)))
    return []


@flicker
def one_face_twice():
    mesh("Level", [(0, 0, 0), (2, 0, 0), (2, 2, 0), (0, 2, 0)], [(0, 1, 2), (0, 2, 3), (1, 2, 0)])
    return [finds("z_fighting", "Level", "Level", area=about(2, 0.001))]


@flicker
def shared_mesh_is_hidden_on_the_first_copy():
    first = joined("A", sheet("One", 2), sheet("Other", 2, (1.5, 0, 0)), sheet("Third", 2, (-1.5, 0, 0)))
    slab("Crate", (-3, 3), (-2, 2), (0, 1))
    for place, name in enumerate("BCD", 1):
        add(name, first.data, (0, 10 * place, 0))
    return [finds("z_fighting", "B", "B", area=about(2, 0.001), visible_area=about(2, 0.05))]


@everything
def coin_buried_and_tiles_overlapping_in_a_joined_level():
    joined("Level", tile("A", 0), tile("B", 3.5, 1), box("Coin", (0.1, 0.1, 0.1), (1, 1, -0.12)))
    return [finds("contained", "Level", "Level"), finds("intersecting", "Level", "Level", visible_area=about(1.5, 0.1))]


@case("--within", "flicker", "--flush", "0.002")
def joined_overlay_that_flickers_from_afar():
    joined("Level", floor(), sheet("Overlay", 2, (0, 0, 0.0015)))
    return [finds("z_fighting", "Level", "Level", area=about(4, 0.01))]


@flicker
def crate_joined_twice_and_nudged():
    joined("Level", box("A"), box("B", at=(0.0008, 0.0005, 0.0006)))
    return [finds("duplicate", "Level", "Level")]


@everything
def two_sided_crate_is_one_surface():
    two_sided(box("Crate"))
    return []
