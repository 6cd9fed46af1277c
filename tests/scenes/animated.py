"""Scenes for each way in which Blender moves things. Frames run from 1 to 11, at 24 a second."""

import functools
from math import acos, atan2, pi, sqrt, tau

import bpy

from collision_check.addon.scene.animation.curves import keyed_curves
from scenes.fitted import anywhere
from scenes.kit import (
    about,
    add,
    animate,
    ball,
    blocks,
    bottomless,
    box,
    case,
    collection,
    finds,
    floor,
    mesh,
    placed,
    rigid,
    room,
    scattered,
    sheet,
    unchecked,
)
from scenes.motion import HALF_ANGLE, bullet, post, shot, swept, wall, when

# `shot` is in `wall` from 5.42 to 5.44.
THROUGH = when(5.42, 5.44, 0.002)


def curve_of(block, path, index=0):
    return next(curve for curve in keyed_curves(block) if (curve.data_path, curve.array_index) == (path, index))


def driven(obj, path, index, expression):
    driver = obj.driver_add(path, index).driver
    driver.expression = expression
    return driver


def pane(name="Pane", size=4, cuts=1):
    """A sheet across the x axis."""
    obj = sheet(name, size, cuts=cuts)
    obj.rotation_euler.y = pi / 2
    return obj


def blade():
    return blocks("Blade", (0, 2), (-0.01, 0.01), (-0.1, 0.1))


def rig(*bones):
    """Each bone is a name, a head and a tail, and is the child of the one before."""
    obj = add("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for name, head, tail in bones:
        bone = obj.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = head, tail, parent
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in obj.pose.bones:
        bone.rotation_mode = "XYZ"
    return obj


def skin(obj, armature, **vertices):
    for bone, chosen in vertices.items():
        obj.vertex_groups.new(name=bone).add(list(chosen), 1, "REPLACE")
    obj.modifiers.new("Skin", "ARMATURE").object = armature
    return obj


# Keys, curves and strips.


@swept
def cycles_modifier_wraps_without_travelling_back():
    wall()
    curve_of(bullet({1: (-14.3, 0, 0), 4: (15.7, 0, 0)}), "location").modifiers.new("CYCLES")
    return [finds("tunneling", "Bullet", "Wall", **when(t - 0.01, t + 0.01, 0.002)) for t in (2.43, 5.43, 8.43)]


@swept
def cycled_jab_between_frames():
    wall()
    jab = bullet({1: (-1, 0, 0), 1.80: (-1, 0, 0), 1.85: (0, 0, 0), 1.90: (-1, 0, 0), 5: (-1, 0, 0)})
    curve_of(jab, "location").modifiers.new("CYCLES")
    return [finds("tunneling", "Bullet", "Wall", **when(t - 0.005, t + 0.005, 0.002)) for t in (1.85, 5.85, 9.85)]


@swept
def stepped_modifier_teleports():
    wall()
    curve_of(shot(), "location").modifiers.new("STEPPED").frame_step = 0.7
    return []


@swept
def sine_modifier_pokes_the_wall():
    """x = -1.05 + sin(pi t), which is past -0.1 around 2.5, 4.5 and so on."""
    wall()
    wave = curve_of(bullet({1: (-1.05, 0, 0)}), "location").modifiers.new("FNGENERATOR")
    wave.phase_multiplier, wave.use_additive = pi, True
    half = acos(0.951) / pi
    return [finds("tunneling", "Bullet", "Wall", **when(t - half, t + half, 0.003)) for t in (2.5, 4.5, 6.5, 8.5, 10.5)]


@swept
def scaled_and_reversed_strip_jabs_between_frames():
    wall()
    data = bullet({1: (-1, 0, 0), 2.1: (-1, 0, 0), 2.12: (0, 0, 0), 2.14: (-1, 0, 0), 3: (-1, 0, 0)}).animation_data
    strip = data.nla_tracks.new().strips.new("Jab", 2, data.action)
    strip.scale, strip.repeat, strip.use_reverse, data.action = 2, 2, True, None
    return [finds("tunneling", "Bullet", "Wall", **when(t - 0.004, t + 0.004, 0.001)) for t in (3.76, 7.76)]


@swept
def time_is_stretched():
    bpy.context.scene.render.frame_map_new = 200
    wall(), bullet({2.63: (-1, 0, 0), 2.655: (0, 0, 0), 2.68: (-1, 0, 0)})
    return [finds("tunneling", "Bullet", "Wall", **when(5.305, 5.315, 0.002))]


@swept
def teleports_into_the_wall_and_out():
    wall(), bullet({1: (-5, 0, 0), 4: (0.06, 0, 0), 7.5: (5, 0, 0)}, "CONSTANT")
    return [finds("collision", "Bullet", "Wall", **when(4, 7.5, 0.002), depth=about(0.04))]


@swept
def teleports_into_a_solid_between_two_frames():
    box("Block", (3, 3, 3)), bullet({1: (-5, 0, 0), 4.2: (0, 0, 0), 4.25: (5, 0, 0)}, "CONSTANT")
    return [finds("tunneling", "Bullet", "Block", **when(4.2, 4.25, 0.002))]


@case("--sweep", "--frames", "90000:90010")
def late_frames_tell_travel_from_a_teleport():
    wall(), shot(first=90000), bullet({90000: (-5, 1, 0), 90005: (5, 1, 0)}, "CONSTANT", name="Ghost")
    return [finds("tunneling", "Bullet", "Wall", **when(90004.42, 90004.44, 0.002))]


@case("--sweep", "--frames", "4:6")
def range_clips_the_stretch():
    wall()
    animate(box("Crate"), "location", {1: (-2, 0, 0), 11: (2, 0, 0)})
    return [finds("collision", "Crate", "Wall", **when(4.625, 6))]


@case("--sweep", "--tick-rate", "6")
def slow_ticks_miss_the_crate():
    """Ticks fall on frames 1, 5 and 9."""
    wall()
    animate(box("Crate"), "location", {2: (-2, 0, 0), 12: (2, 0, 0)})
    return [finds("tunneling", "Crate", "Wall", **when(5.625, 8.375))]


# Spin.


@case("--sweep", "--frames", "1:2")
def blade_turns_twelve_times_a_frame():
    animate(blade(), "rotation_euler", {1: (0, 0, 0), 2: (0, 0, 12 * tau)}), post(0.43 * tau)
    times = [1 + (turn + 0.43) / 12 for turn in range(12)]
    half = HALF_ANGLE / tau / 12
    return [finds("tunneling", "Blade", "Post", **when(t - half, t + half, 0.001)) for t in times]


@case("--sweep", "--frames", "1:3")
def driven_blade_turns_three_times_a_frame():
    driven(blade(), "rotation_euler", 2, f"frame * {3 * tau}"), post(0.43 * tau)
    half = HALF_ANGLE / tau / 3
    times = [1 + (turn + 0.43) / 3 for turn in range(6)]
    return [finds("tunneling", "Blade", "Post", **when(t - half, t + half, 0.001)) for t in times]


@swept
def turntable_spins_on_the_floor():
    floor()
    animate(box("Table", (3, 1, 0.2), (0, 0, 0.1)), "rotation_euler", {1: (0, 0, 0), 11: (0, 0, 7 * tau)})
    return []


@swept
def ball_rolls_through_its_room():
    room()
    rolling = ball("Ball", 0.5, subdivisions=2)
    animate(rolling, "location", {1: (-2, 0, 0.5), 11: (2, 0, 0.5)})
    animate(rolling, "rotation_euler", {1: (0, 0, 0), 11: (0, 8, 0)})
    return []


@swept
def tumbling_crate_digs_its_edge_into_the_floor():
    """Its lowest edge is `cos(angle - pi / 4) / sqrt(2)` below its centre."""
    floor()
    animate(box("Crate", at=(0, 0, 0.7)), "rotation_euler", {5: (0, 0, 0), 6: (0, pi / 2, 0)})
    half = acos(0.701 * sqrt(2)) / (pi / 2)
    return [finds("tunneling", "Crate", "Floor", **when(5.5 - half, 5.5 + half), depth=about(sqrt(0.5) - 0.7, 5e-4))]


# Drivers, constraints, paths, parents and bones.


@swept
def driver_wraps_without_travelling_back():
    wall()
    driven(box("Bullet", (0.1, 0.1, 0.1)), "location", 0, "fmod(frame, 4.3) * 10 - 24.3")
    return [finds("tunneling", "Bullet", "Wall", **when(t - 0.01, t + 0.01, 0.002)) for t in (2.43, 6.73)]


@swept
def driver_reads_the_whole_frame_of_the_scene():
    wall()
    variable = driven(box("Bullet", (0.1, 0.1, 0.1)), "location", 0, "(now - 5) * 10").variables.new()
    variable.name, target = "now", variable.targets[0]
    target.id_type = "SCENE"
    target.id, target.data_path = bpy.context.scene, "frame_current"
    return [finds("collision", "Bullet", "Wall", **when(5, 6))]


@swept
def follows_a_path_round_a_corner():
    """The path is 20 m long, and the wall lies across its second leg."""
    path = add("Path", bpy.data.curves.new("Path", "CURVE"))
    path.data.dimensions = "3D"
    spline = path.data.splines.new("POLY")
    spline.points.add(2)
    spline.points.foreach_set("co", (-5, -10, 0, 1, -5, 0, 0, 1, 5, 0, 0, 1))
    follow = box("Bullet", (0.1, 0.1, 0.1)).constraints.new("FOLLOW_PATH")
    follow.target, follow.use_fixed_location = path, True
    animate(follow, "offset_factor", {5: 0, 6: 1})
    wall(), box("Post", at=(0, -5, 0))
    return [finds("tunneling", "Bullet", "Wall", **when(5.745, 5.755, 0.002))]


@swept
def hammer_on_a_bone():
    armature = rig(("Arm", (0, 0, 0), (0, 1, 0)))
    animate(armature.pose.bones["Arm"], "rotation_euler", {5: (0, 0, 0), 6: (0, 0, pi)})
    hammer = box("Hammer", (0.1, 0.1, 0.1), (2, -1, 0))
    hammer.parent, hammer.parent_type, hammer.parent_bone = armature, "BONE", "Arm"
    box("Post", (0.1, 1, 1), (0, 2, 0))
    return [finds("tunneling", "Hammer", "Post", **when(5.484, 5.516, 0.003))]


@swept
def overlap_that_rides_along_is_reported_once():
    deck = box("Deck", (4, 4, 1))
    animate(deck, "location", {1: (0, 0, 0), 11: (90, 20, 5)}, "BEZIER")
    animate(deck, "rotation_euler", {1: (0, 0, 0), 11: (3, 2, 20)})
    box("Crate", at=(1, 0, 0.95)).parent = box("Barrel", at=(-1, 0, 1)).parent = deck
    return [finds("intersecting", "Crate", "Deck", depth=about(0.05))]


@swept
def keyed_but_still_is_reported_at_rest():
    floor()
    animate(box("Crate"), "location", {1: (0, 0, 0.45), 11: (0, 0, 0.45)})
    return [finds("intersecting", "Crate", "Floor", depth=about(0.05))]


@swept
def sunk_crate_is_lifted_out_late():
    floor()
    animate(box("Crate"), "location", {8: (0, 0, 0.4), 10: (0, 0, 0.6)})
    return [finds("collision", "Crate", "Floor", **when(1, 8.99), depth=about(0.1))]


# Instances and visibility.


@swept
def instanced_bullet_moves_inside_its_prefab():
    wall()
    prefab = collection("Gun", collection("Ammo", shot()) and placed("Chamber", bpy.data.collections["Ammo"]))
    placed("Turret", prefab, (0, 1, 0)), placed("Idle", prefab, (0, 9, 0))
    return [finds("tunneling", "Turret", "Wall", **THROUGH)]


@swept
def scattered_cubes_ride_their_instancer():
    wall()
    animate(scattered("Swarm", [(0, 0, 0), (-20, 0, 0), (0, 9, 0)]), "location", {1: (-44.3, 0, 0), 11: (55.7, 0, 0)})
    return [finds("tunneling", "Swarm", "Wall", **when(t - 0.055, t + 0.055, 0.002)) for t in (5.43, 7.43)]


@swept
def hidden_at_first_and_shown_in_time():
    wall()
    animate(shot(), "hide_viewport", {1: True, 5.2: False, 5.6: True}, "CONSTANT")
    return [finds("tunneling", "Bullet", "Wall", **THROUGH)]


@swept
def appears_inside_the_wall():
    wall()
    animate(box("Crate"), "hide_viewport", {1: True, 4: False, 8: True}, "CONSTANT")
    return [finds("collision", "Crate", "Wall", **when(4, 8, 0.002))]


@swept
def wall_vanishes_by_a_driver():
    shot()
    wall().driver_add("hide_viewport").driver.expression = "frame > 5.425"
    return [finds("tunneling", "Bullet", "Wall", **when(5.42, 5.425, 0.002))]


@swept
def shrunk_to_nothing_while_it_passes():
    box("Wall", (3, 4, 4))
    animate(shot(), "scale", {1: (1, 1, 1), 4: (0, 0, 0), 8: (1, 1, 1)}, "CONSTANT")
    return []


@swept
def scale_goes_through_zero_and_mirrors():
    wall()
    animate(blocks("Arm", (0, 1), (0, 1), (0, 1), at=(-0.55, 0, 0)), "scale", {1: (-1, 1, 1), 11: (1, 1, 1)})
    return [finds("collision", "Arm", "Wall", **when(8.505, 11))]


# Solids, sheets and grains.


@swept
def bullet_inside_a_thick_wall_is_one_stretch():
    box("Wall", (5, 4, 4)), shot()
    return [finds("tunneling", "Bullet", "Wall", **when(5.175, 5.685, 0.002))]


@swept
def moves_inside_a_solid_all_along():
    box("Rock", (9, 9, 9)), bullet({1: (-1, 0, 0), 11: (1, 0, 0)})
    return [finds("collision", "Bullet", "Rock", **when(1, 11))]


@swept
def two_walls_of_one_mesh_in_one_frame():
    room(), shot(z=1)
    return [finds("tunneling", "Bullet", "Room", **when(t - 0.03, t + 0.03, 0.002)) for t in (5.105, 5.755)]


@swept
def in_one_wall_on_each_of_two_frames():
    room(), bullet({1: (-3.25, 0, 1), 5: (-3.25, 0, 1), 6: (3.25, 0, 1)})
    return [finds("collision", "Bullet", "Room", **span) for span in (when(1, 5.046), when(5.954, 11))]


@swept
def sheet_goes_face_on_through_a_sheet():
    pane(cuts=3)
    animate(pane("Card", 1), "location", {1: (-44.3, 0, 0), 11: (55.7, 0, 0)})
    return [finds("tunneling", "Card", "Pane", **when(5.43, 5.43, 0.001))]


@swept
def sheet_lands_on_a_sheet_and_leaves_the_way_it_came():
    pane()
    animate(pane("Card", 1), "location", {1: (-3, 0, 0), 4: (0, 0, 0), 7: (0, 1, 0), 11: (-3, 0, 0)})
    return [finds("z_fighting", "Card", "Pane", area=about(1), frame=(4, 4))]


@swept
def sheet_goes_edge_on_along_the_seams_of_a_sheet():
    pane(cuts=8)
    animate(sheet("Card", 0.2), "location", {1: (-44.3, 0, 0), 11: (55.7, 0, 0)})
    return [finds("tunneling", "Card", "Pane", **when(5.42, 5.44, 0.002))]


@swept
def grain_goes_through_the_middle_of_a_sheet():
    pane()
    animate(box("Grain", (0.0005,) * 3), "location", {1: (-44.3, 0, 0), 11: (55.7, 0, 0)})
    return [finds("tunneling", "Grain", "Pane", **when(5.43, 5.43, 0.001))]


@swept
def bullet_grazes_by_2_mm():
    wall(), shot(y=2.048)
    return [finds("tunneling", "Bullet", "Wall", **THROUGH, depth=about(0.002))]


@swept
def bullet_grazes_within_the_tolerance():
    wall(), shot(y=2.0493)
    return []


@case("--sweep", "--tolerance", "0.05")
def dense_balls_pass_through_each_other_at_a_wide_tolerance():
    ball("Target", 0.1)
    animate(ball("Ball", 0.1), "location", {1: (-44.3, 0, 0), 11: (55.7, 0, 0)})
    return [finds("tunneling", "Ball", "Target", **when(5.415, 5.445, 0.003))]


# Sliding.


@swept
def crate_slides_over_the_seams_of_solid_tiles():
    for x in range(-4, 5):
        box(f"Tile{x}", (2, 2, 0.2), (2 * x, 0, -0.1))
    animate(box("Crate"), "location", {1: (-8, 0, 0.4995), 11: (8, 0.3, 0.4995)}, "BEZIER")
    return []


@swept
def crate_slides_down_a_ramp_of_its_level():
    corners = [(x, y, z) for x, z in ((-9, 0), (0, 0), (8, 6)) for y in (-2, 2)]
    mesh("Level", corners, [(0, 2, 3, 1), (2, 4, 5, 3)])
    crate = blocks("Crate", (0, 1), (0, 1), (0, 1))
    crate.rotation_euler.y = -atan2(6, 8)
    animate(crate, "location", {1: (6.4, 0, 4.8), 11: (0, 0, 0)}, "BEZIER")
    return []


@swept
def slides_then_jumps_a_kerb_too_low():
    blocks("Street", (-9, 0, 0.1, 9), (-2, 2), (-1, 0, 0.02), [(0, 0, 1), (2, 0, 1)])
    animate(box("Puck", (0.1, 0.1, 0.1)), "location", {5: (-4.3, 0, 0.05), 6: (5.7, 0, 0.05)})
    return [finds("tunneling", "Puck", "Street", **when(5.425, 5.445, 0.002), depth=about(0.02, 0.002))]


@swept
def flush_twin_shoots_right_through():
    box("Left")
    animate(box("Right"), "location", {1: (-44.3, 0, 0), 11: (55.7, 0, 0)})
    return [finds("tunneling", "Left", "Right", **when(5.33, 5.53, 0.002))]


@swept
def flush_twin_creeps_in():
    box("Left")
    animate(box("Right"), "location", {1: (1.002, 0, 0), 11: (0.997, 0, 0)})
    return [finds("collision", "Left", "Right", **when(7, 11, 0.02))]


@swept
def piston_goes_through_a_lid_in_its_snug_shaft():
    cuts = (-1.2, -1, 1, 1.2)
    blocks("Shaft", cuts, cuts, (-20, 0, 0.02, 20), [(1, 1, 0), (1, 1, 2)])
    animate(box("Piston", (2, 2, 0.1)), "location", {5: (0, 0, -4.3), 6: (0, 0, 5.7)})
    return [finds("tunneling", "Piston", "Shaft", **when(5.425, 5.437, 0.002))]


# Deforming meshes and simulations.


@swept
def bent_arm_swings_its_tip_through_a_post():
    """Only the outer half follows the elbow at x = 1."""
    armature = rig(("Upper", (0, 0, 0), (0, 0.5, 0)), ("Lower", (1, 0, 0), (1, 0.5, 0)))
    arm = blocks("Arm", (0, 0.9, 1, 3), (-0.01, 0.01), (-0.1, 0.1))
    outer = {vertex.index for vertex in arm.data.vertices if vertex.co.x > 0.95}
    skin(arm, armature, Upper=set(range(16)) - outer, Lower=outer)
    animate(armature.pose.bones["Lower"], "rotation_euler", {5: (0, 0, 0), 6: (0, 0, pi / 2)})
    post(0.43 * pi / 2)
    bpy.data.objects["Post"].location.x = 1
    half = HALF_ANGLE / (pi / 2)
    return [finds("tunneling", "Arm", "Post", **when(5.43 - half, 5.43 + half, 0.003))]


@swept
def two_shape_keyed_spikes_meet():
    for name, side in ("Left", -1), ("Right", 1):
        trap = box(name, (1, 1 + 0.1 * side, 1 + 0.1 * side), (2 * side, 0, 0))
        trap.shape_key_add()
        spike = trap.shape_key_add(name="Spike")
        for point in spike.data:
            point.co.x -= 2 * side * (point.co.x * side < 0)
        animate(spike, "value", {5: 0, 5.5: 1, 6: 0})
    return [finds("tunneling", "Left", "Right", **when(5.375, 5.625, 0.002))]


@swept
def skinned_crate_slides_on_the_floor_of_its_room():
    room()
    armature = rig(("Root", (0, 0, 0), (0, 1, 0)))
    skin(box("Crate", at=(0, 0, 0.5)), armature, Root=range(8))
    animate(armature.pose.bones["Root"], "location", {1: (-2, 0, 0), 11: (2, 1, 0)}, "BEZIER")
    return []


@swept
def displaced_sheet_rises_through_a_beam():
    box("Beam", (9, 0.2, 0.2), (0, 0, 1))
    lift = sheet("Water", 4, cuts=4).modifiers.new("Lift", "DISPLACE")
    lift.mid_level = 0
    animate(lift, "strength", {5: 0, 6: 2})
    return [finds("tunneling", "Beam", "Water", **when(5.45, 5.55, 0.002))]


@swept
def growing_array_is_tested_on_frames_and_says_so():
    wall()
    animate(box("Bridge", at=(-5.4, 0, 0)).modifiers.new("Array", "ARRAY"), "count", {1: 1, 11: 11})
    return [finds("collision", "Bridge", "Wall", **when(6, 11)), unchecked("Bridge")]


@swept
def rigid_body_falls_through_a_sheet_that_is_not_simulated():
    """It falls 0.6 m in about 8.4 frames."""
    sheet("Net", 4)
    rigid(box("Stone", (0.2, 0.2, 0.2), (0, 0, 0.7)), "BOX").rigid_body.type = "ACTIVE"
    return [finds("collision", "Net", "Stone", start=(9.2, 9.6), end=(10.5, 11))]


@case("--sweep", "--frames", "8:14")
def cloth_falls_on_a_box_that_is_no_collider():
    """Played from frame 1, the cloth is at heights of 0.1, -0.004 and -0.118 on frames 11 to 13."""
    box("Plinth", (0.5, 0.5, 0.1), (0, 0, -0.05))
    sheet("Cloth", 2, (0, 0, 0.6), cuts=4).modifiers.new("Cloth", "CLOTH").settings.air_damping = 0
    return [finds("collision", "Cloth", "Plinth", **when(11.97, 12.84, 0.05))]


# Stand-ins, units and clips.


@case("--sweep", "--shape", "hull")
def hull_of_the_doorway_is_hit():
    blocks("Wall", (-0.05, 0.05), (-2, -0.5, 0.5, 2), (0, 2, 3), [(0, 1, 0)]), shot(z=1)
    return [finds("tunneling", "Bullet", "Wall", **THROUGH)]


@case("--sweep", "--shape", "aabb")
def bounding_box_swells_as_the_crate_turns():
    """Its half width is `cos(angle - pi / 4) / sqrt(2)`, whereas its corner never gets to the post."""
    box("Post", (0.2, 0.2, 3), (0.75, 0.6, 0))
    animate(box("Crate"), "rotation_euler", {5: (0, 0, 0), 6: (0, 0, pi / 2)})
    half = acos(0.651 * sqrt(2)) / (pi / 2)
    return [finds("tunneling", "Crate", "Post", **when(5.5 - half, 5.5 + half))]


@case("--sweep", "--shape", "box")
def box_stand_in_follows_one_corner_of_a_shape_key():
    """The corner itself passes beside the post."""
    box("Post", (0.1, 0.2, 0.2), (0, -0.3, -0.3))
    trap = box("Trap", at=(-2, 0, 0))
    trap.shape_key_add()
    spike = trap.shape_key_add(name="Spike")
    max(spike.data, key=lambda point: sum(point.co)).co.x += 2
    animate(spike, "value", {5: 0, 5.5: 1, 6: 0})
    return [finds("tunneling", "Trap", "Post", **when(5.3625, 5.6375, 0.005))]


@swept
def centimetre_scene_grazes_within_the_tolerance():
    bpy.context.scene.unit_settings.scale_length = 0.01
    box("Wall", (1, 4, 4))
    animate(box("Graze"), "location", {1: (-44.3, 2.45, 0), 11: (55.7, 2.45, 0)})
    animate(box("Hit"), "location", {1: (-44.3, 0, 0), 11: (55.7, 0, 0)})
    return [finds("tunneling", "Hit", "Wall", **when(5.34, 5.52, 0.006))]


@case("--sweep", "--action", "Swing")
def named_action_is_played_over_its_own_range():
    armature = rig(("Arm", (0, 0, 0), (0, 1, 0)))
    skin(blade(), armature, Arm=range(8)), post(0.43 * pi)
    animate(armature.pose.bones["Arm"], "rotation_euler", {40: (0, 0, 0), 41: (0, 0, pi)})
    armature.animation_data.action.name = "Swing"
    armature.animation_data_clear()
    animate(armature.pose.bones["Arm"], "rotation_euler", {1: (0, 0, 0), 11: (0, 0, -1)})
    half = HALF_ANGLE / pi
    return [finds("tunneling", "Blade", "Post", **when(40.43 - half, 40.43 + half, 0.003))]


@swept
def transform_that_overflows_is_admitted():
    wall()
    crate = box("Crate", at=(0, 9, 0))
    crate.parent = add("Pivot", None)
    for obj in crate, crate.parent:
        animate(obj, "scale", {1: (1, 1, 1), 6: (1e30, 1e30, 1e30)}, "CONSTANT")
    return [unchecked("Crate")]


# A sweep finds all that a check of any of its frames would

everywhere = functools.partial(anywhere, flags=("--sweep",), places=("upright", "turned", "mirrored"))


@everywhere
def doubled_lift_rises_late():
    bottomless(box("A")), animate(bottomless(box("B")), "location", {9: (0, 0, 0), 11: (0, 0, 2)})
    return [finds("collision", "A", "B", start=(1, 1))]


@everywhere
def flickering_tile_lifts_on_the_last_frame():
    sheet("A", 2), animate(sheet("B", 2), "location", {10: (1.5, 0, 0), 11: (1.5, 0, 1)})
    return [finds("z_fighting", "A", "B", area=about(1, 0.01), frame=(1, 1))]


@everywhere
def tile_lands_on_another_and_stays():
    sheet("A", 2), animate(sheet("B", 2), "location", {1: (1.5, 0, 1), 5.5: (1.5, 0, 0)})
    return [finds("z_fighting", "A", "B", area=about(1, 0.01), frame=(5.5, 5.5))]


@everywhere
def hatch_swings_flush_with_the_deck_and_opens_again():
    hatch = mesh("Hatch", [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], [range(4)])
    sheet("Deck", 4), animate(hatch, "rotation_euler", {1: (1, 0, 0), 4: (0, 0, 0), 7: (0, 0, 0), 11: (1, 0, 0)})
    return [finds("z_fighting", "Deck", "Hatch", area=about(1, 0.01))]


@everywhere
def lift_stops_flush_under_a_floor_and_a_crate_lands_on_it():
    sheet("Deck", 8), animate(box("Lift"), "location", {1: (0, 0, -3), 6: (0, 0, -0.5)})
    animate(box("Crate"), "location", {1: (2, 0, 3), 6: (2, 0, 0.5), 11: (2, 2, 0.5)})
    return [finds("z_fighting", "Deck", "Lift", area=about(1, 0.01), frame=(6, 6))]


@everywhere
def cover_lifts_off_a_coin():
    floor(), box("Coin", (0.1,) * 3, (0, 0, 0.05))
    animate(bottomless(box("Cover")), "location", {5: (0, 0, 0.5), 11: (0, 0, 2)})
    return [finds("contained", "Coin", "Cover")]


@everywhere
def cover_comes_down_on_a_coin_and_a_shade_on_a_bulb():
    floor(), box("Coin", (0.1,) * 3, (0, 0, 0.05)), box("Bulb", (0.1,) * 3, (3, 0, 2))
    animate(bottomless(box("Cover")), "location", {1: (0, 0, 2), 4: (0, 0, 0.5), 8: (0, 0, 0.5), 11: (0, 0, 2)})
    animate(bottomless(box("Shade")), "location", {1: (3, 0, 4), 4: (3, 0, 2)})
    return [finds("contained", "Coin", "Cover", frame=(4, 4))]


def bending(name, at=(0, 0, 0), size=2, cuts=2):
    flag = sheet(name, size, at, cuts)
    flag.shape_key_add()
    bend = flag.shape_key_add()
    bend.data[0].co.z = 0.3
    animate(bend, "value", {1: 0, 11: 1})


@everywhere
def doubled_flag_bends():
    bending("A"), bending("B")
    return [finds("duplicate", "A", "B")]


@everywhere
def patch_slides_onto_a_flag_that_bends():
    bending("Flag", cuts=4), animate(sheet("Patch", 0.5), "location", {1: (3, 0.5, 0), 11: (0.5, 0.5, 0)})
    return [finds("z_fighting", "Flag", "Patch", area=about(0.25, 0.01), frame=(10, 11))]


@everywhere
def open_crate_passes_through_its_twin():
    bottomless(box("A")), animate(bottomless(box("B")), "location", {1: (-1.9, 0, 0), 11: (1.3, 0, 0)})
    return [finds("collision", "A", "B", start=about(3.8125, 0.02), end=about(10.0625, 0.02))]


@swept
def crate_dips_into_a_vast_ground():
    box("Ground", (40_000, 40_000, 2), (0, 0, -1))
    animate(box("Crate"), "location", {5: (0, 0, 0.6), 5.5: (0, 0, 0.497), 6: (0, 0, 0.6)})
    return [finds("tunneling", "Crate", "Ground", depth=about(0.003))]
