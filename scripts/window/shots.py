"""Runs inside Blender: the pictures in docs/images."""

from collections.abc import Sequence
from itertools import product
from math import cos, radians, sin
from typing import Any

import bpy
from mathutils import Euler

from window.user import Pause, User, context


def choose(user: User, name: str) -> Pause:
    rows = user.review.listing.rows
    with user.in_viewport():
        index = next(index for index, row in enumerate(rows) if name in row.finding.labels)
        context.window_manager.collision_check_list.index = index
    yield from user.settle()


def aim(user: User, target: Sequence[float], distance: float, tilt: float, turn: float) -> Pause:
    view = user.space.region_3d
    view.view_location, view.view_distance = target, distance
    view.view_rotation = Euler((radians(tilt), 0, radians(turn))).to_quaternion()
    yield from user.settle()


def photograph(user: User, name: str, *, timeline: bool = False) -> None:
    viewport = user.area()
    bottom = user.area("DOPESHEET_EDITOR").y if timeline else viewport.y
    user.photograph(name, user.look()[bottom : viewport.y + viewport.height, viewport.x : viewport.x + viewport.width])


def step_set_the_stage(user: User) -> Pause:
    yield from user.settle()
    context.preferences.system.viewport_aa = "8"
    space = user.space
    space.show_region_toolbar = space.show_region_tool_header = space.show_gizmo = False
    for name in "cursor", "text", "floor", "axis_x", "axis_y", "object_origins", "relationship_lines":
        setattr(space.overlay, f"show_{name}", False)
    space.shading.studio_light, space.lens = "outdoor.sl", 70
    space.shading.show_shadows, space.shading.shadow_intensity = True, 0.25
    yield from user.open_sidebar()
    yield from user.call("collision_check.demo")
    timeline = user.area("DOPESHEET_EDITOR")
    with context.temp_override(window=user.window, area=timeline, region=user.region(area=timeline)):
        bpy.ops.action.view_all()


def step_check_all(user: User) -> Pause:
    user.scene.collision_check.engine = "UNREAL"
    yield from user.call("collision_check.check_all")
    yield from user.call("collision_check.export_report", format="html", filepath=str(user.output / "report.html"))
    yield from choose(user, "Tight Door")
    yield from aim(user, (5, -0.3, 0), 27, 42, -8)
    photograph(user, "check", timeline=True)
    context.preferences.view.language = "zh_HANS"
    yield from user.settle()
    photograph(user, "check.zh", timeline=True)
    context.preferences.view.language = "en_US"

    yield from choose(user, "Bench")
    user.scene.frame_set(24)
    yield from aim(user, (-0.1, 3.3, 0.8), 6.5, 66, 22)
    photograph(user, "collision", timeline=True)
    user.scene.frame_set(1)


def step_walk(user: User) -> Pause:
    yield from user.call("collision_check.clear")
    yield from user.call("collision_check.walk")
    yield from choose(user, "Tight Door")
    yield from aim(user, (8.9, -0.1, 0), 20, 24, -6)
    photograph(user, "walk")


def step_kinds_at_rest(user: User) -> Pause:
    objects, settings = user.scene.objects, user.scene.collision_check
    objects["Doubled Tile"].location, objects["Doubled Tile"].scale = (-3.8, 1, 0), (0.5, 0.7, 0.0002)
    objects["Bench"].location = -0.4, 1.6, 0.45
    objects["Bullet"].animation_data_clear()
    objects["Bullet"].location = -3.9, 3.1, 1.2
    objects["Bullet"].scale = 2, 2, 2
    objects["Target"].hide_set(True)
    settings.floating = True
    yield from user.call("collision_check.clear")
    yield from user.call("collision_check.check")
    yield from choose(user, "Sunk Crate")
    yield from aim(user, (-1.5, 1.7, 0.5), 8.5, 66, -8)
    photograph(user, "rest")


def add_boxes(name: str, *boxes: tuple[Sequence[float], Sequence[float]]) -> None:
    """One object of some boxes, each given by its lowest and its highest corner."""
    faces = (0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)
    mesh = bpy.data.meshes.new(name)
    corners = [corner for low, high in boxes for corner in product(*zip(low, high, strict=True))]
    mesh.from_pydata(corners, [], [[8 * box + k for k in face] for box in range(len(boxes)) for face in faces])
    mesh.shade_flat()
    obj = bpy.data.objects.new(name, mesh)
    obj.display_type = "WIRE" if name.startswith("U") else "TEXTURED"
    context.scene.collection.objects.link(obj)


def step_audit(user: User) -> Pause:
    bpy.data.batch_remove(list(user.scene.objects))
    add_boxes("Floor-col", ((-6, -2, -0.5), (6, 3, 0)))
    add_boxes("Gate", ((-5, 0, 0), (-4, 0.6, 3)), ((-2.4, 0, 0), (-1.4, 0.6, 3)), ((-4, 0, 2.3), (-2.4, 0.6, 3)))
    add_boxes("UCX_Gate_00", ((-5, 0, 0), (-1.4, 0.6, 3)))
    add_boxes("Pillar", ((-0.5, 0, 0), (0.4, 0.9, 3)))
    add_boxes("UBX_Pillar_00", ((-0.5, 0, 0), (0.4, 0.9, 1.8)))
    frame = (
        ((1.3, 0, 0), (2.3, 0.6, 3)),
        ((4, 0, 0), (5, 0.6, 3)),
        ((2.3, 0, 0), (4, 0.6, 1)),
        ((2.3, 0, 2.4), (4, 0.6, 3)),
    )
    add_boxes("Wall-col", *frame, ((2.3, 0.28, 1), (4, 0.32, 2.4)))
    add_boxes("Crate", ((1, -1.7, 0), (1.7, -1, 0.7)))
    add_boxes("UBX_Box_00", ((1, -1.7, 0), (1.7, -1, 0.7)))
    settings = user.scene.collision_check
    settings.floating, settings.audit_colliders, settings.use_projectile = False, True, True
    yield from user.call("collision_check.check")
    yield from choose(user, "Gate")
    yield from aim(user, (1.2, 0, 1.2), 19, 74, 12)
    photograph(user, "audit")


def step_seams(user: User) -> Pause:
    bpy.data.batch_remove(list(user.scene.objects))
    add_boxes("Tile", ((-6, -2, -0.3), (-2.04, 2, 0)))
    add_boxes("Tile.001", ((-2, -2, -0.3), (2, 2, 0)))
    add_boxes("Tile.002", ((2, -2, -0.26), (6, 2, 0.04)))
    add_boxes("Wall", ((-6, 2, -0.3), (0.6, 2.3, 2.5)), ((-0.6, 2, 0.2), (6, 2.4, 2.2)))
    settings = user.scene.collision_check
    settings.audit_colliders = settings.use_projectile = False
    settings.use_seams, settings.within = True, "FLICKER"
    yield from user.call("collision_check.check")
    yield from choose(user, "Wall")
    yield from aim(user, (1.6, 0, 0.8), 21, 66, -10)
    photograph(user, "seams")


def step_colliders(user: User) -> Pause:
    blender: Any = bpy
    user.window.scene = bpy.data.scenes.new("Kit")
    yield from user.settle()

    def prism(name: str, outline: list[tuple[float, float]], depth: float, x: float) -> None:
        mesh = bpy.data.meshes.new(name)
        mesh.from_pydata([(across, 0, up) for across, up in outline], [], [list(range(len(outline)))])
        obj: Any = bpy.data.objects.new(name, mesh)
        obj.location.x, obj.modifiers.new("Depth", "SOLIDIFY").thickness = x, depth
        user.scene.collection.objects.link(obj)

    curve = [(-cos(radians(angle)), 1.7 + sin(radians(angle))) for angle in range(0, 181, 10)]
    prism("Arch", [(-1.6, 0), (-1, 0), *curve, (1, 0), (1.6, 0), (1.6, 3.2), (-1.6, 3.2)], 0.5, -2.8)
    steps = [(0.3 * (step + back), 0.25 * (step + 1)) for step in range(6) for back in (0, 1)]
    prism("Stairs", [(0, 0), (1.8, 0), *steps[::-1]], 1.2, -0.6)
    with user.in_viewport():
        blender.ops.mesh.primitive_torus_add(major_radius=0.7, minor_radius=0.16, location=(2.6, 0, 0.86))
        context.object.rotation_euler.x = radians(90)
        blender.ops.mesh.primitive_uv_sphere_add(radius=0.4, location=(4.4, 0, 2.6))
        blender.ops.mesh.primitive_cylinder_add(radius=0.07, depth=2.2, location=(4.4, 0, 1.2))
        blender.ops.mesh.primitive_cube_add(size=1, location=(4.4, 0, 0.15), scale=(0.6, 0.6, 0.3))
    yield from user.call("object.select_all", action="SELECT")
    yield from user.call("collision_check.create_colliders", shape="AUTO")
    for obj in user.scene.objects:
        obj.select_set(obj.parent is not None)
    user.space.show_region_ui = False
    yield from aim(user, (0.2, 0, 1.5), 11.5, 76, -16)
    photograph(user, "colliders")
