"""Taking the user to a finding."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Vector

from ....core.base.arrays import Floats
from ....core.base.validation import LARGEST
from ....core.level.findings import Finding
from ....core.level.viewpoint import clear_view
from ....core.world import World
from ...units import metres_per_unit
from ..geometry.strokes import extent
from ..results.review import Review, names_of
from ..screen import redraw, uncovered_width
from ..stubs import Context
from .faces import follow_in_edit_mode

MARGIN = 1.5  # The view holds this many times the finding's width, so that its surroundings show.
MIN_RADIUS_TO_CLIP = 4  # Any closer, and the viewport's near clipping would cut into it.
SENSOR_WIDTH = 72  # The viewport's lens is measured against this, in millimetres.
SAME_MOMENT = 1e-3  # Frames. Going to the same frame again would undo poses that have no keys yet.
OVERVIEW_ANGLES = math.radians(58), 0.0, math.radians(-14)


def visit(context: Context, review: Review) -> None:
    """Frame the active finding, and go to its moment."""
    if row := review.listed(context).active:
        _follow_in_isolation(context, review, row.findings)
        go_to_moment(context.scene, row.finding, review)
        follow_in_edit_mode(context, review, row.finding)
        frame_points(context, extent(row.finding) / metres_per_unit(context.scene))
        _look_past_obstacles(context, review, row.finding, extent(row.finding))
    redraw()


def _look_past_obstacles(context: Context, review: Review, finding: Finding, framed: Floats) -> None:
    """Turn a perspective view, or go closer, if something hides the finding. Other views are the user's choice."""
    area, unit = viewport_of(context), metres_per_unit(context.scene)
    space: Any = area.spaces.active if area else None
    if space is None or space.region_3d.view_perspective != "PERSP" or space.region_3d.lock_rotation:
        return
    view, sides = space.region_3d, [side for side in (finding.a, finding.b) if side]
    level, labels = review.level, {side.body.label for side in sides}
    others = [] if space.local_view else [row for row, body in enumerate(level.bodies) if body.label not in labels]
    world = World(
        [*(side.mesh for side in sides), *(level.bodies[row].mesh for row in others)],
        np.concatenate([[side.pose for side in sides], level.poses[others]]).clip(-LARGEST, LARGEST),
        store=review.judge.store,
        check=False,
    )
    centre, marks = (framed.min(axis=0) + framed.max(axis=0)) / 2, finding.marks.points
    back = np.array(view.view_rotation.to_matrix().col[2]) * view.view_distance * unit
    points = marks if len(marks) else np.array([finding.point])
    aside = float(np.linalg.norm(np.array(view.view_location) * unit - centre) / np.linalg.norm(back))
    found = clear_view(world, np.arange(len(world)) < len(sides), points, centre, centre + back, aside) - centre
    if not np.allclose(found, back):
        view.view_rotation = Vector(found.tolist()).to_track_quat("Z", "Y")
        frame_points(context, framed / unit, MARGIN * float(np.linalg.norm(found) / np.linalg.norm(back)))


def reveal(context: Context, points: Floats) -> None:
    """Frame some points, in metres, unless the viewport shows them all."""
    area, points = viewport_of(context), points / metres_per_unit(context.scene)
    if area is None:
        return
    space: Any = area.spaces.active
    region = [region for region in area.regions if region.type == "WINDOW"][-1]
    view = space.region_3d
    x, y, z = ((points - view.view_location) @ np.array(view.view_rotation.to_matrix())).T
    depth = view.view_distance - z * (view.view_perspective != "ORTHO")
    pixel = depth * SENSOR_WIDTH / space.lens / max(region.width, region.height, 1)
    across = (x >= -pixel * region.width / 2) & (x <= pixel * (uncovered_width(area, region) - region.width / 2))
    if view.view_perspective == "CAMERA" or not (across & (np.abs(y) <= pixel * region.height / 2)).all():
        frame_points(context, points)
        redraw()


def is_shown(context: Context, obj: bpy.types.Object) -> bool:
    """Whether it is neither hidden nor outside the viewport's local view."""
    area = viewport_of(context)
    space: Any = area.spaces.active if area and is_isolated(area) else None
    return obj.visible_get(viewport=space)


def go_to_moment(scene: bpy.types.Scene, finding: Finding, review: Review) -> None:
    stretch = finding.stretch
    if stretch:
        # A whole frame if there is one, since keys that the user then sets would land on the subframe.
        moment = math.ceil(stretch.start) if math.ceil(stretch.start) < stretch.end else stretch.start
    elif finding.closest_frame is not None:
        moment = finding.closest_frame
    elif review.options.sweep:
        return  # The pair is the same on every frame.
    else:
        moment = review.level.frame
    if abs(moment - scene.frame_float) > SAME_MOMENT:
        scene.frame_set(math.floor(moment), subframe=moment % 1)


def viewport_of(context: Context) -> bpy.types.Area | None:
    """The viewport that the user is in, or else the largest."""
    if context.area and context.area.type == "VIEW_3D":
        return context.area
    areas = [area for area in context.screen.areas if area.type == "VIEW_3D"] if context.screen else []
    return max(areas, key=lambda area: area.width * area.height, default=None)


def is_isolated(area: bpy.types.Area) -> bool:
    return area.spaces.active.local_view is not None  # type: ignore[union-attr]


def _follow_in_isolation(context: Context, review: Review, findings: Sequence[Finding]) -> None:
    """Keep an isolated pair's local view on the active finding. A local view of the user's own only gains it."""
    area = viewport_of(context)
    if area is None or not is_isolated(area):
        return
    space: Any = area.spaces.active
    wanted = set(review.objects_named(names_of(side for f in findings for side in (f.a, f.b))))
    for obj in context.view_layer.objects if wanted else ():
        if obj in wanted or (review.isolating and obj.visible_get(viewport=space)):
            obj.local_view_set(space, obj in wanted)


def frame_points(context: Context, points: Floats, margin: float = MARGIN) -> None:
    """Fit (n, 3) points, in Blender units, into the viewport, or into each quarter of a quad view."""
    area = viewport_of(context)
    if area is None:
        return
    low, high = points.min(axis=0), points.max(axis=0)
    space: Any = area.spaces.active
    radius = max(float(np.linalg.norm(high - low)) / 2, MIN_RADIUS_TO_CLIP * space.clip_start)
    for region in area.regions:
        free = uncovered_width(area, region)
        if region.type != "WINDOW" or min(free, region.height) < 1:
            continue
        view: Any = region.data or space.region_3d  # In the background, a region has none.
        pixel = 2 * radius * margin / min(free, region.height)
        if view.view_perspective == "CAMERA":
            view.view_perspective = "PERSP"
        right = np.array(view.view_rotation.to_matrix().col[0])
        view.view_location = (low + high) / 2 + right * pixel * (region.width - free) / 2
        view.view_distance = pixel * max(region.width, region.height) * space.lens / SENSOR_WIDTH


def look_over(context: Context, scene: bpy.types.Scene) -> None:
    """Show a whole small scene from above."""
    if area := viewport_of(context):
        space: Any = area.spaces.active
        space.region_3d.view_rotation = Euler(OVERVIEW_ANGLES).to_quaternion()
        frame_points(context, np.array([obj.location for obj in scene.objects]), margin=1.0)


def select_only(context: Context, objects: Sequence[bpy.types.Object]) -> None:
    """Select these objects and no others. The first becomes the active object."""
    for obj in list(context.view_layer.objects.selected):
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    context.view_layer.objects.active = objects[0]
