"""The level from above, storey by storey, or from the side if it is flat that way, for findings to be marked on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from ....core.base.arrays import Floats, Ints
from ....core.level.bodies import Level
from ....core.level.findings import Finding, Outcome
from ....core.level.walk import REACHED
from ....core.shapes import Mesh
from .png import data_url, ramp
from .raster import FINEST_PIXEL, Camera, borders, normals
from .storeys import Storeys, section

_SIZE = 1400  # Pixels along the longer side.
_NARROWEST = 0.3  # The shorter side, as a fraction of the longer.
_MARGIN = 1.06
_SHADES = 48
_GREYS = ramp((52, 60, 74, 255), (238, 241, 246, 255), _SHADES)
_PALETTE = np.concatenate([[(0, 0, 0, 0)], _GREYS, (_GREYS + 255 * np.array([*REACHED, 1])) / 2])
_WALL_WIDTH = 4  # Pixels.
_UNDERFOOT = 0.3  # Metres. The reached floor shows through what is no higher above it.
_MAX_PATHS = 300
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


def draw_map(level: Level, findings: Sequence[Finding], walked: Outcome | None = None) -> dict[str, Any]:
    """The images, with what it takes to find a point on them: their centre, axes and size in metres.

    `image` is the whole level, and `storeys` are cuts through it, lowest first. `places` says on which of these each
    finding is seen, as bits: one for each storey, and the last for the whole. So does each point of the `paths`.
    """
    copies: dict[Mesh, list[int]] = defaultdict(list)
    for row, body in enumerate(level.bodies):
        copies[body.mesh].append(row)
    boxes = np.zeros((len(level.bodies), 8, 3))
    for mesh, rows in copies.items():
        corners = np.where(_CORNERS, mesh.vertices.max(axis=0), mesh.vertices.min(axis=0))
        boxes[rows] = _place_copies(corners, level.poses[rows])
    low, high = boxes.min(axis=1), boxes.max(axis=1)
    points = np.array([finding.point for finding in findings]).reshape(-1, 3)
    floor = walked.layers["reached"].triangles if walked else np.zeros((0, 3, 3))
    view, camera = _camera(low, high, np.concatenate([points, floor[:, 0]]), from_above=bool(walked))
    pieces = list(_pieces(level, copies, boxes, (high - low).max(axis=1)))
    corners = camera.project(np.concatenate([triangles.reshape(-1, 3, 3) for _, triangles in pieces]))
    bodies = np.concatenate([np.repeat(rows, triangles.shape[1]) for rows, triangles in pieces])
    (x1, x2), (y1, y2) = (corners[:, 1:, :2] - corners[:, :1, :2]).transpose(2, 1, 0)
    facing = np.flatnonzero((x1 * y2 < x2 * y1) != (np.linalg.det(level.poses[:, :3, :3])[bodies] < 0))
    reached = camera.project(floor)

    def image(cut: float) -> str:
        return data_url(_paint(camera, corners, bodies, facing, reached, cut), _PALETTE)

    drawn = {
        "image": image(np.inf),
        "view": view,
        "centre": camera.centre.tolist(),
        "axes": camera.axes[:2].tolist(),
        "size": [camera.width * camera.pixel, camera.height * camera.pixel],
        "storeys": [],
    }
    if view != "top":
        return drawn
    storeys = Storeys(camera, corners[facing], reached if len(reached) else None)
    if storeys.cuts:
        heights = np.array(storeys.floors) * camera.pixel + camera.centre[2]
        drawn["storeys"] = [
            {"height": round(height, 1) + 0.0, "image": image(cut)}
            for height, cut in zip(heights.tolist(), storeys.cuts, strict=True)
        ]
        drawn["places"] = dict(zip((each.id for each in findings), storeys.seen_on(points).tolist(), strict=True))
    if walked:
        walk = walked.summaries["walk"]
        drawn |= {"reached": walk["reached_area"], "starts": _on_storeys(storeys, np.array(walk["starts"]))}
        drawn["paths"] = _paths(storeys, findings)
    return drawn


def _paths(storeys: Storeys, findings: Sequence[Finding]) -> dict[str, list[list[float]]]:
    ways = [(finding.id, finding.marks.path) for finding in findings if finding.marks.path is not None]
    return {name: _on_storeys(storeys, path) for name, path in ways[:_MAX_PATHS]}


def _on_storeys(storeys: Storeys, points: Floats) -> list[list[float]]:
    """Each point's coordinates, and then the storeys that it is seen on."""
    points = points.reshape(-1, 3)
    return [
        [*point, bits] for point, bits in zip(points.round(2).tolist(), storeys.seen_on(points).tolist(), strict=True)
    ]


def _place_copies(points: Floats, poses: Floats) -> Floats:
    placed: Floats = points @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    return placed


def _camera(low: Floats, high: Floats, points: Floats, *, from_above: bool) -> tuple[str, Camera]:
    whole = np.concatenate([low, high, points])
    sizes = (high - low).max(axis=1)
    usual = sizes <= _BACKDROP * np.quantile(sizes, 0.9, method="higher")
    most = np.concatenate([low[usual], high[usual], points])
    shown = most if np.ptp(whole, axis=0).max() > _BACKDROP * np.ptp(most, axis=0).max() > 0 else whole
    x, y, z = extent = np.ptp(shown, axis=0)
    view = "top" if from_above or min(x, y) > z / 2 else "front" if y <= x else "side"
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


def _paint(camera: Camera, corners: Floats, bodies: Ints, facing: Ints, reached: Floats, cut: float) -> Ints:
    """What is below the cut: lighter where higher, with each body outlined, and the floor that is reached tinted."""
    # Faces that are turned away, as ceilings and skies are, show only where nothing else does.
    triangle, nearness = camera.draw(corners[facing], cut)
    triangle = np.append(facing, -1)[triangle]
    if len(facing) < len(corners):
        empty = triangle < 0
        rest = camera.draw(corners, cut)
        triangle, nearness = np.where(empty, rest.triangle, triangle), np.where(empty, rest.nearness, nearness)
    drawn = nearness > -_SIZE  # Anything further down is the underside of a sky.
    pixels = np.zeros(triangle.shape, dtype=np.uint8)
    if drawn.any():
        lowest, highest = np.quantile(nearness[drawn], [0.02, 0.995])
        height = np.clip((nearness[drawn] - lowest) / max(highest - lowest, _SIZE / 50), 0, 1)
        light = np.clip(_LIGHT @ normals(corners), 0, 1)[triangle[drawn]]
        outline = borders(np.append(bodies, -1)[triangle])[drawn]
        pixels[drawn] = 1 + (0.2 + 0.55 * light + 0.25 * height) * np.where(outline, 0.55, 1) * (_SHADES - 1.01)
    if len(reached):
        pixels[drawn & (camera.draw(reached, cut).nearness > nearness - _UNDERFOOT / camera.pixel)] += _SHADES
    if np.isfinite(cut):
        pixels[camera.stroke(section(corners, cut), _WALL_WIDTH)] = 1
    return pixels
