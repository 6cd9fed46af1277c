"""The level from above, or from the side if it is flat that way, for findings to be marked on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from ....core.base.arrays import Bools, Floats, Ints
from ....core.level.bodies import Level
from ....core.level.findings import Point
from ....core.shapes import Mesh
from .png import data_url, ramp
from .raster import FINEST_PIXEL, Camera, borders, normals

_SIZE = 1400  # Pixels along the longer side.
_NARROWEST = 0.3  # The shorter side, as a fraction of the longer.
_MARGIN = 1.06
_SHADES = 48
_PALETTE = np.concatenate([[(0, 0, 0, 0)], ramp((52, 60, 74, 255), (238, 241, 246, 255), _SHADES)])
_LIGHT = np.array([-0.4, -0.45, 0.8])
_MAX_TRIANGLES = 1_500_000  # Past this, the bodies with the most triangles for their size are drawn as boxes.
_BACKDROP = 4  # A sky or terrain this many times as wide as all the rest is cropped.
_VIEWS = {
    "top": np.eye(3),
    "front": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "side": np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]]),
}
_CORNERS = np.array(list(product((False, True), repeat=3)))
_QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
_BOX_TRIANGLES = np.concatenate([_QUADS[:, :3], _QUADS[:, [0, 2, 3]]])


def draw_map(level: Level, points: Sequence[Point]) -> dict[str, Any]:
    """The image, with what it takes to find a point on it: its centre, axes and size in metres."""
    copies: dict[Mesh, list[int]] = defaultdict(list)
    for row, body in enumerate(level.bodies):
        copies[body.mesh].append(row)
    boxes = np.zeros((len(level.bodies), 8, 3))
    for mesh, rows in copies.items():
        corners = np.where(_CORNERS, mesh.vertices.max(axis=0), mesh.vertices.min(axis=0))
        boxes[rows] = _place_copies(corners, level.poses[rows])
    low, high = boxes.min(axis=1), boxes.max(axis=1)
    view, camera = _camera(low, high, np.array(points))
    pieces = list(_pieces(level, copies, boxes, (high - low).max(axis=1)))
    corners = camera.project(np.concatenate([triangles.reshape(-1, 3, 3) for _, triangles in pieces]))
    bodies = np.concatenate([np.repeat(rows, triangles.shape[1]) for rows, triangles in pieces])
    return {
        "image": data_url(_paint(camera, corners, bodies, np.linalg.det(level.poses[:, :3, :3])[bodies] < 0), _PALETTE),
        "view": view,
        "centre": camera.centre.tolist(),
        "axes": camera.axes[:2].tolist(),
        "size": [camera.width * camera.pixel, camera.height * camera.pixel],
    }


def _place_copies(points: Floats, poses: Floats) -> Floats:
    placed: Floats = points @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    return placed


def _camera(low: Floats, high: Floats, points: Floats) -> tuple[str, Camera]:
    whole = np.concatenate([low, high, points])
    sizes = (high - low).max(axis=1)
    usual = sizes <= _BACKDROP * np.quantile(sizes, 0.9, method="higher")
    most = np.concatenate([low[usual], high[usual], points])
    shown = most if np.ptp(whole, axis=0).max() > _BACKDROP * np.ptp(most, axis=0).max() > 0 else whole
    x, y, z = extent = np.ptp(shown, axis=0)
    view = "top" if min(x, y) > z / 2 else "front" if y <= x else "side"
    across = np.abs(_VIEWS[view][:2]) @ extent
    pixel = max(_MARGIN * float(across.max()) / _SIZE, FINEST_PIXEL)
    width, height = np.clip(_MARGIN * across / pixel, _NARROWEST * _SIZE, _SIZE).astype(int).tolist()
    return view, Camera(shown.min(axis=0) + extent / 2, _VIEWS[view], pixel, width, height)


def _pieces(level: Level, copies: dict[Mesh, list[int]], boxes: Floats, sizes: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Rows of bodies, and their triangles in the world: (bodies, triangles, 3, 3)."""
    counts = np.array([len(body.mesh.triangles) for body in level.bodies])
    order = np.argsort(-(sizes**2) / np.maximum(counts, 1), kind="stable")
    order = order[counts[order] <= _MAX_TRIANGLES]
    exact = np.zeros(len(counts), dtype=bool)
    exact[order[np.cumsum(counts[order]) <= _MAX_TRIANGLES]] = True
    for mesh, all_rows in copies.items():
        if len(rows := np.array(all_rows)[exact[all_rows]]):
            yield rows, _place_copies(mesh.vertices, level.poses[rows])[:, mesh.triangles]
    rows = np.flatnonzero(~exact)
    rows = rows[np.argsort(-sizes[rows], kind="stable")[: _MAX_TRIANGLES // len(_BOX_TRIANGLES)]]
    yield rows, boxes[rows][:, _BOX_TRIANGLES]


def _paint(camera: Camera, corners: Floats, bodies: Ints, mirrored: Bools) -> Ints:
    """Lighter where higher, with each body outlined."""
    (x1, x2), (y1, y2) = (corners[:, 1:, :2] - corners[:, :1, :2]).transpose(2, 1, 0)
    facing = np.flatnonzero((x1 * y2 < x2 * y1) != mirrored)
    # Faces that are turned away, as ceilings and skies are, show only where nothing else does.
    triangle, nearness = camera.draw(corners[facing])
    triangle = np.append(facing, -1)[triangle]
    if len(facing) < len(corners):
        empty = triangle < 0
        rest = camera.draw(corners)
        triangle, nearness = np.where(empty, rest.triangle, triangle), np.where(empty, rest.nearness, nearness)
    drawn = nearness > -_SIZE  # Anything further down is the underside of a sky.
    pixels = np.zeros(triangle.shape, dtype=np.uint8)
    if drawn.any():
        lowest, highest = np.quantile(nearness[drawn], [0.02, 0.995])
        height = np.clip((nearness[drawn] - lowest) / max(highest - lowest, _SIZE / 50), 0, 1)
        light = np.clip(_LIGHT @ normals(corners), 0, 1)[triangle[drawn]]
        outline = borders(np.append(bodies, -1)[triangle])[drawn]
        pixels[drawn] = 1 + (0.2 + 0.55 * light + 0.25 * height) * np.where(outline, 0.55, 1) * (_SHADES - 1.01)
    return pixels
