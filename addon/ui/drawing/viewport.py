"""Findings in the 3D viewport."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ....core.base.arrays import Floats
from ....core.level.findings import Kind
from ....core.level.verdict import WALK
from ...scene.placements import object_namer
from ...units import metres_per_unit
from ..geometry.buffers import Page, StrokeBuffer
from ..geometry.picture import Picture
from ..geometry.strokes import ACTIVE_FACES, ACTIVE_LINE, FACES
from ..preferences import color_of
from ..results.review import review_of
from ..results.view import view_of
from ..screen import ui_scale
from ..stubs import Context, current_context, gpu
from .labels import draw_labels, labels_of
from .paint import SHADE, blending, fill_quads, paint, upload

# Marks lie on surfaces. Drawn this fraction of their distance nearer, they win against those and against nothing else.
DEPTH_BIAS = 0.004
THROUGH_ALPHA = 0.6  # Of a pen's own, behind walls.
CORE = 1.0, 1.0, 1.0  # The middle of the active finding's lines.
# In pixels, before the interface's scale.
CORE_WIDTH = 1.5
DOT_RIM = 1.5
DOT_RADIUS = 5.0
DOT_BELOW = 14.0  # A finding that is drawn smaller than this gets a dot.


def draw_findings() -> None:
    context = current_context()
    picture = _picture(context)
    if picture is None:
        return
    view = view_of(context)
    buffers = [
        *(picture.stand_ins.buffers.values() if view.stand_ins else ()),
        *([picture.layers] if _shows_layers(context) else ()),
        *picture.buffers.pages,
        picture.highlight,
    ]
    with blending(), _in_metres(context):
        for hidden in True, False:
            gpu.state.depth_test_set("GREATER" if hidden else "LESS_EQUAL")
            for lines in False, True:
                for buffer in buffers:
                    _draw_buffer(buffer, view, hidden=hidden, lines=lines)
        gpu.state.depth_test_set("NONE" if view.through else "LESS_EQUAL")
        _draw_dots(context, picture.buffers.pages)


def draw_words() -> None:
    context = current_context()
    picture = _picture(context)
    if picture and picture.active and view_of(context).labels:
        labels = list(labels_of(picture.active, context.scene))
        draw_labels(context, labels, color_of(picture.active.kind), metres_per_unit(context.scene))


def _shows_layers(context: Context) -> bool:
    """A walk's floor has a switch, and would hang in the air in a local view."""
    review = review_of(context)
    space: Any = context.space_data
    return not (review and WALK in review.result.summaries) or (view_of(context).floor and space.local_view is None)


def _picture(context: Context) -> Picture | None:
    review = review_of(context)
    space: Any = context.space_data
    if review is None or not (view_of(context).overlay and space.overlay.show_overlays):
        return None
    if space.local_view is None:
        return review.picture_for(context)
    return review.picture_for(context, frozenset(map(object_namer(), context.visible_objects)))


@contextmanager
def _in_metres(context: Context) -> Iterator[None]:
    view = context.region_data
    projection = gpu.matrix.get_projection_matrix()
    if view.is_perspective:
        projection[2][3] *= 1 + DEPTH_BIAS
    else:
        projection[2][3] += projection[2][2] * view.view_distance * DEPTH_BIAS
    with gpu.matrix.push_pop(), gpu.matrix.push_pop_projection():
        gpu.matrix.load_projection_matrix(projection)
        gpu.matrix.scale_uniform(1 / metres_per_unit(context.scene))
        yield


def _draw_buffer(buffer: StrokeBuffer, view: Any, *, hidden: bool, lines: bool) -> None:
    for (color_key, pen), vertices in buffer.vertices.items():
        alpha = max(pen.hidden_alpha, view.through * THROUGH_ALPHA * pen.alpha) if hidden else pen.alpha
        if not alpha or lines != (pen.width > 0) or (pen in (FACES, ACTIVE_FACES) and not view.faces):
            continue
        if (color_key, pen) not in buffer.batches:
            buffer.batches[color_key, pen] = upload(vertices, lines=lines)
        paint(buffer.batches[color_key, pen], color_of(color_key), alpha, pen.width)
        if pen == ACTIVE_LINE:
            paint(buffer.batches[color_key, pen], CORE, alpha, CORE_WIDTH)


def _draw_dots(context: Context, pages: Sequence[Page]) -> None:
    view, unit = context.region_data, metres_per_unit(context.scene)
    right, up, back = np.array(view.view_matrix.to_3x3().normalized())
    depth_row = np.array(view.perspective_matrix[3])
    diamond = np.array([right, up, -right, -up])
    for kind in reversed(Kind):
        dots = _gathered(page.dots[kind] for page in pages if kind in page.dots)
        # How many metres a pixel covers at each place; negative behind the eye.
        pixel = (dots[:, :3] @ depth_row[:3] + depth_row[3] * unit) * 2 * ui_scale()
        pixel /= view.window_matrix[0][0] * context.region.width
        small = dots[:, 3] < DOT_BELOW * pixel
        pixel = pixel[small, None, None]
        centres = dots[small, None, :3] + back * pixel * DOT_BELOW
        fill_quads(centres + diamond * pixel * (DOT_RADIUS + DOT_RIM), SHADE, 0.8)
        fill_quads(centres + diamond * pixel * DOT_RADIUS, color_of(kind), 1.0)


def _gathered(dots: Iterable[Floats]) -> Floats:
    return np.concatenate([np.empty((0, 4)), *dots])
