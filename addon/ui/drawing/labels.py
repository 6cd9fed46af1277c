"""Text labels at points in the viewport."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d

from ....core.base.arrays import Floats
from ....core.level.findings import Finding
from ....core.level.kinds import Color
from ..geometry.strokes import corners_of
from ..screen import ui_scale, uncovered_width
from ..stubs import Context, blf
from ..text import wording
from ..text.wording import tr
from .paint import SHADE, blending, paint, upload

FONT = 0
# In pixels, before the interface's scale.
TEXT_SIZE = 12
HEIGHT = 22
PADDING = 8
RISE = 34  # From the place to its label.
MAX_RISE = 300
CLEARANCE = 16  # From the top of what is labelled.
CORNER = 5


class Label(NamedTuple):
    point: Floats
    text: str
    above: bool = True
    subject: Floats | None = None  # (n, 3) points that the label keeps clear of.


def labels_of(finding: Finding, scene: bpy.types.Scene) -> Iterator[Label]:
    gap = finding.marks.lines[0] if finding.kind.traits.dimensioned and len(finding.marks.lines) else np.empty((0, 3))
    subject = None if finding.is_local else np.concatenate([corners_of(finding.a), gap])
    yield Label(np.array(finding.point), wording.headline(finding, scene), subject=subject)
    for point, text in finding.marks.labels:
        yield Label(np.array(point), tr(text), above=False)
    if finding.marks.path is not None:
        yield Label(finding.marks.path[0], tr("Player Start"), above=False)
    stretch = finding.stretch
    if stretch is None or stretch.tick_before is None or stretch.tick_after is None:
        return
    texts = (
        tr("Tick before: {frame}", frame=wording.frame(stretch.tick_before)),
        tr("Tick after: {frame}", frame=wording.frame(stretch.tick_after)),
    )
    for ghost, text in zip(finding.ghosts, texts, strict=False):
        yield Label(corners_of(ghost).mean(axis=0), text, above=False)


def draw_labels(context: Context, labels: Sequence[Label], color: Color, metres_per_unit: float) -> None:
    scale, free = ui_scale(), uncovered_width(context.area, context.region)
    blf.size(FONT, TEXT_SIZE * scale)
    taken: list[Floats] = []
    for label in labels:
        places = _on_screen(context, label.point[None] / metres_per_unit)
        if not len(places):
            continue
        anchor, rise = np.round(places[0]), RISE
        if label.subject is not None:
            top = _on_screen(context, label.subject / metres_per_unit)[:, 1].max(initial=anchor[1])
            clear = round((top - anchor[1]) / scale) + CLEARANCE
            if clear < MAX_RISE and top + (CLEARANCE + 4 * HEIGHT) * scale < context.region.height:
                rise = max(rise, clear)
        half = np.array([blf.dimensions(FONT, label.text)[0] / 2 + PADDING * scale, HEIGHT * scale / 2])
        up = np.array([0, scale if label.above else -scale])
        centre = anchor + up * (rise + HEIGHT / 2)
        if 0 <= anchor[0] <= free:
            centre[0] = max(min(centre[0], free - half[0]), half[0])
        while any((abs(centre - other[0]) < half + other[1]).all() for other in taken):
            centre = centre + up * (HEIGHT + 4)
        taken.append(np.array([centre, half]))
        _draw_plate(anchor, centre, half, color)
        blf.color(FONT, 1, 1, 1, 1)
        blf.position(FONT, round(centre[0] - half[0] + PADDING * scale), round(centre[1] - TEXT_SIZE * scale / 3), 0)
        blf.draw(FONT, label.text)


def _on_screen(context: Context, points: Floats) -> Floats:
    """Project the points that are in front of the camera to pixels."""
    places = (location_3d_to_region_2d(context.region, context.region_data, point) for point in points.tolist())
    return np.array([place[:] for place in places if place is not None]).reshape(-1, 2)


def _draw_plate(anchor: Floats, centre: Floats, half: Floats, color: Color) -> None:
    rim = _rounded_box(centre, half, CORNER * ui_scale())
    edges = np.stack([rim, np.roll(rim, -1, axis=0)], axis=1)
    foot = anchor.clip(centre - half, centre + half)
    with blending():
        paint(upload(np.concatenate([edges, np.broadcast_to(centre, (len(rim), 1, 2))], axis=1)), SHADE, 0.88)
        lines = np.pad(np.concatenate([edges, [(anchor, foot)]]), ((0, 0), (0, 0), (0, 1)))
        paint(upload(lines, lines=True), color, 1.0, width=1.2)


def _rounded_box(centre: Floats, half: Floats, radius: float) -> Floats:
    angles = np.radians(np.arange(0, 360, 90)[:, None] + np.linspace(0, 90, 4))
    quadrants = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])[:, None]
    rim: Floats = centre + quadrants * (half - radius) + radius * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return rim.reshape(-1, 2)
