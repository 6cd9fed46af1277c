"""Pieces that fit each other along curves and steps, in a level that is also turned, or mirrored and far out."""

import functools
from math import cos, pi, sin

import bpy  # isort: skip (bmesh exists only once bpy is loaded)
import bmesh

from scenes.kit import about, add, blocks, box, case, edit, finds, flipped, floor, mesh, room

ARC = [(cos(pi * step / 12), 2 + sin(pi * step / 12)) for step in range(13)]


PLACES = {
    "upright": ((0, 0, 0), (0, 0, 0), (1, 1, 1)),
    "turned": ((0, 0, 0), (0.3, 0.2, 0.7), (1, 1, 1)),
    "mirrored": ((700, -600, 30), (0, 0, 0.4), (-1, 1, 1)),
}


def anywhere(build, flags=("--touching",), places=("turned", "mirrored")):
    """Registers the scene once for each place, under a parent that must change no verdict."""
    for name in places:
        placed = functools.partial(under_a_parent, build, *PLACES[name])
        placed.__name__ = f"{build.__name__}_{name}"
        case(*flags)(placed)


def under_a_parent(build, at, turn, scale):
    expected, pieces = build(), list(bpy.context.scene.objects)
    level = add("Level", None, at)
    level.rotation_euler, level.scale = turn, scale
    for piece in pieces:
        piece.parent = level
    return expected


def prism(name, outline, thickness, at=(0, 0, 0)):
    count = len(outline)
    points = [(x, y, z) for y in (-thickness / 2, thickness / 2) for x, z in outline]
    sides = [(i, i + count, (i + 1) % count + count, (i + 1) % count) for i in range(count)]
    obj = mesh(name, points, [range(count), range(2 * count - 1, count - 1, -1), *sides], at)
    return edit(obj, lambda bm: bmesh.ops.recalc_face_normals(bm, faces=bm.faces))


def arch(name, at=(0, 0, 0)):
    return prism(name, [(-2, 0), (-1, 0), *ARC[::-1], (1, 0), (2, 0), (2, 4), (-2, 4)], 0.4, at)


def tube(name, at):
    obj = add(name, bpy.data.meshes.new(name), at)
    return edit(obj, lambda bm: bmesh.ops.create_cone(bm, segments=24, radius1=0.3, radius2=0.3, depth=2))


@anywhere
def round_door_in_its_arch():
    arch("Arch"), prism("Door", [(-1, 0), (1, 0), *ARC], 0.1)
    return [finds("touching", "Arch", "Door")]


@anywhere
def bevelled_arches_in_a_row():
    floor()
    for piece in arch("Left"), arch("Right", (4, 0, 0)):
        piece.modifiers.new("Bevel", "BEVEL").width = 0.02
    return [finds("touching", *pair) for pair in (("Left", "Right"), ("Left", "Floor"), ("Right", "Floor"))]


@anywhere
def props_on_stairs():
    above = [(run, 0, rise) for run in range(3) for rise in range(run + 1, 3)]
    blocks("Stairs", (0, 0.3, 0.6, 0.9), (-1, 1), (0, 0.2, 0.4, 0.6), above)
    box("Sunk", (0.2, 0.2, 0.2), (0.45, 0, 0.47)), box("Snug", (0.2, 0.2, 0.2), (0.5, 0.5, 0.5))
    return [finds("intersecting", "Stairs", "Sunk", depth=about(0.03)), finds("touching", "Snug", "Stairs")]


@anywhere
def open_pipes_end_to_end_and_slid_in():
    tube("Middle", (0, 0, 0)), tube("Snapped", (0, 0, -2)), tube("Slid", (0, 0, 1.8))
    return [finds("touching", "Middle", "Snapped"), finds("intersecting", "Middle", "Slid", depth=about(0.2, 0.002))]


@anywhere
def table_legs_sunk_around_a_crate():
    between = [(x, y, 0) for x in range(3) for y in range(3) if 1 in (x, y)]
    cuts = (0, 0.1, 0.9, 1)
    room(), blocks("Table", cuts, cuts, (0, 0.7, 0.8), between, (0, 0, -0.02))
    box("Crate", (0.5, 0.5, 0.5), (0.5, 0.5, 0.25))
    return [finds("intersecting", "Room", "Table", depth=about(0.02)), finds("touching", "Crate", "Room")]


@anywhere
def crate_mostly_below_the_floor_of_a_shell():
    flipped(box("Shell", (8, 8, 4), (0, 0, 2))), box("Crate", at=(1, 1, -0.2))
    return [finds("intersecting", "Crate", "Shell", depth=about(0.7))]


@anywhere
def a_cavity_is_no_part_of_the_solid():
    cuts = (-2, -1, 1, 2)
    blocks("Safe", cuts, cuts, cuts, [(1, 1, 1)]), box("Gold", (2, 2, 2)), box("Coin", (0.2, 0.2, 0.2), (1.5, 0, 0))
    return [finds("touching", "Gold", "Safe"), finds("contained", "Coin", "Safe")]
