"""Animated scenes in which one pair hits again and again, or in which round stand-ins only just do."""

from math import acos, cos, pi, sin, sqrt, tau

import bpy
from mathutils import Matrix

from scenes.animated import driven
from scenes.kit import animate, ball, blocks, box, case, finds, floor, mesh, rigid, room, sheet
from scenes.motion import HALF_ANGLE, post, shot, swept, when


def slats(starts, thickness):
    cuts = [cut for x in starts for cut in (x, x + thickness)]
    return blocks("Wall", cuts, (-2, 2), (-2, 2), [(cell, 0, 0) for cell in range(1, len(cuts) - 1, 2)])


def fired(obj, y=0.0, z=0.0):
    """As `shot` moves."""
    animate(obj, "location", {1: (-44.3, y, z), 11: (55.7, y, z)})
    return obj


def passes(enter, leave):
    """What is fired is in the wall while its middle goes from one x to the other."""
    return finds("tunneling", "Bullet", "Wall", **when(5.43 + enter / 10, 5.43 + leave / 10, 0.001))


def rolling_ball(distance):
    obj = rigid(ball("Ball", 0.5), "SPHERE")
    animate(obj, "location", {1: (0, 0, 0.5), 11: (distance, 0, 0.5)})
    animate(obj, "rotation_euler", {1: (0, 0, 0), 11: (0, 2 * distance, 0)})


@swept
def both_walls_of_a_hollow_box():
    cuts = (-0.5, -0.45, 0.45, 0.5)
    blocks("Wall", cuts, cuts, cuts, [(1, 1, 1)]), shot()
    return [passes(-0.55, -0.4), passes(0.4, 0.55)]


@swept
def crate_is_free_for_a_centimetre_between_two_slats():
    slats((0, 1.11), 0.1), fired(box("Bullet"))
    return [passes(-0.5, 0.6), passes(0.61, 1.71)]


@swept
def dense_ball_is_free_for_5_mm_between_two_slats():
    slats((0, 1.105), 0.1)
    fired(ball("Bullet", 0.5)).rotation_euler.y = pi / 2
    return [passes(-0.5, 0.6), passes(0.605, 1.705)]


@swept
def bullet_changes_shape_through_a_row_of_slats():
    starts = 0, 0.125, 0.25
    slats(starts, 0.02)
    obj = box("Bullet", (0.1, 0.1, 0.1), (-4.3, 0, 0))
    obj.shape_key_add()
    key = obj.shape_key_add()
    for point in key.data:
        point.co.x += 10
        point.co.z *= 3 if min(point.co.y, point.co.z) > 0 else 1
    animate(key, "value", {5: 0, 6: 1})
    return [passes(x - 0.05, x + 0.07) for x in starts]


@swept
def post_only_just_fits_between_the_blades_of_a_fan():
    count, passing = 72, 6
    blade = blocks("Blade", (0.3, 2), (-0.01, 0.01), (-0.1, 0.1))
    corners, sides = [vertex.co for vertex in blade.data.vertices], [face.vertices for face in blade.data.polygons]
    points = [Matrix.Rotation(k * tau / count, 3, "Z") @ corner for k in range(count) for corner in corners]
    fan = mesh("Fan", points, ([8 * k + corner for corner in side] for k in range(count) for side in sides))
    bpy.data.objects.remove(blade)
    animate(fan, "rotation_euler", {1: (0, 0, 0), 2: (0, 0, passing * tau / count)})
    post(0.5 * tau / count)
    half, middles = HALF_ANGLE * count / passing / tau, [1 + (k + 0.5) / passing for k in range(passing)]
    return [finds("tunneling", "Fan", "Post", **when(t - half, t + half, 0.003)) for t in middles]


@case("--sweep", "--frames", "1:3")
def crate_bobs_out_of_the_floor_between_frames():
    floor(), driven(box("Crate"), "location", 2, "0.49 - 0.02 * cos(2 * pi * frame)")
    half = acos(-0.45) / tau
    return [finds("collision", "Crate", "Floor", **when(max(1, t - half), min(3, t + half))) for t in (1, 2, 3)]


@swept
def corner_stays_sunk_while_only_the_far_end_bends():
    floor()
    pole = blocks("Pole", (0, 0.1), (0, 0.1), (-0.05, 1, 30, 60))
    pole.shape_key_add()
    key = pole.shape_key_add()
    for point in key.data:
        point.co.x += point.co.z == 60
    animate(key, "value", {1: 0, 11: 1})
    return [finds("collision", "Floor", "Pole", **when(1, 11))]


@case("--sweep", "--shape", "sphere")
def spheres_graze_by_3_mm():
    ball("Wall", 1), fired(ball("Bullet", 0.5), 1.497 * cos(0.3), 1.497 * sin(0.3))
    half = sqrt(1.499**2 - 1.497**2)
    return [passes(-half, half)]


@case("--sweep", "--shape", "sphere")
def spheres_graze_within_the_tolerance():
    ball("Wall", 1), fired(ball("Bullet", 0.5), 1.4995 * cos(0.3), 1.4995 * sin(0.3))
    return []


@case("--sweep", "--geometry", "colliders")
def sphere_collider_rolls_over_a_sheet():
    sheet("Ground", cuts=20), rolling_ball(9)
    return []


@case("--sweep", "--geometry", "colliders")
def sphere_collider_rolls_into_the_wall_of_its_room():
    room(), rolling_ball(2.8)
    return [finds("collision", "Ball", "Room", **when(1 + 2.5 / 0.28, 11))]
