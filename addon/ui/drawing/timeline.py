"""A sweep's findings as bands in the Timeline and the Dope Sheet."""

import bpy
import numpy as np

from ....core.base.arrays import Floats
from ....core.level.findings import Kind
from ..geometry.picture import SWEPT_KINDS
from ..preferences import color_of
from ..results.review import review_of
from ..results.view import view_of
from ..screen import ui_scale
from ..stubs import current_context
from .paint import blending, fill_boxes

# In pixels, before the interface's scale.
RULER_HEIGHT = 23  # Blender's own strip of frame numbers.
STRIP_BELOW = 3
STRIP_ABOVE = {Kind.COLLISION: 3, Kind.TUNNELING: RULER_HEIGHT}
MIN_WIDTH = 3  # Tunneling may last a thousandth of a frame.
BAND_ALPHA = 0.16


def draw_bands() -> None:
    context = current_context()
    review = review_of(context)
    if review is None or not review.swept or not view_of(context).bands:
        return
    picture, region, scale = review.picture_for(context), context.region, ui_scale()
    # The strips lie on the ruler, which is all that shows of a Timeline at its default height.
    foot = region.height - RULER_HEIGHT * scale
    with blending():
        for kind in SWEPT_KINDS:
            spans = merged(_in_pixels(picture.spans[kind], region))
            _fill(spans, 0, region.height, kind, BAND_ALPHA)
            _fill(spans, foot - STRIP_BELOW * scale, foot + STRIP_ABOVE[kind] * scale, kind, 1.0)
            if picture.active and picture.active.kind is kind:
                _fill(_in_pixels(picture.active_span, region), 0, region.height, kind, BAND_ALPHA)


def merged(spans: Floats) -> Floats:
    """Join the (n, 2) spans that overlap, so that a hundred on one frame look like one."""
    if not len(spans):
        return spans
    starts, ends = spans[np.argsort(spans[:, 0])].T
    reach = np.maximum.accumulate(ends)
    opens = np.append(True, starts[1:] > reach[:-1])
    return np.stack([starts[opens], reach[np.append(opens[1:], True)]], axis=1)


def _in_pixels(spans: Floats, region: bpy.types.Region) -> Floats:
    first, last = (region.view2d.region_to_view(x, 0)[0] for x in (0, region.width))
    pixels = (spans - first) * region.width / (last - first)
    short = np.maximum(MIN_WIDTH * ui_scale() - (pixels[:, 1] - pixels[:, 0]), 0)
    widened: Floats = pixels + short[:, None] * (-0.5, 0.5)
    return widened


def _fill(spans: Floats, bottom: float, top: float, kind: Kind, alpha: float) -> None:
    boxes = np.empty((len(spans), 4))
    boxes[:, ::2], boxes[:, 1::2] = spans, (bottom, top)
    fill_boxes(boxes, color_of(kind), alpha)
