"""A picture of one finding: the first body in front, showing through wherever the second covers it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....core.base.arrays import Bools, Floats, Ints
from ....core.base.vectors import unit
from ....core.level.findings import Finding, Side
from .png import data_url, ramp
from .raster import FINEST_PIXEL, Camera, Layer, borders, normals, place

WIDTH, HEIGHT = 560, 420
_SHADES = 32
_A, _B, _COVERED, _GHOST, _PATCH = (1 + _SHADES * material for material in range(5))
_CROSSING, _PATH = _PATCH + 1, _PATCH + 2
# page.css repeats these colours in its legend.
_PALETTE = np.concatenate(
    [
        [(0, 0, 0, 0)],
        ramp((96, 58, 8, 255), (255, 200, 96, 255), _SHADES),
        ramp((44, 54, 70, 255), (196, 208, 224, 255), _SHADES),
        ramp((70, 52, 50, 255), (214, 176, 142, 255), _SHADES),
        ramp((40, 150, 210, 255), (150, 220, 255, 150), _SHADES),
        [(176, 64, 224, 255), (255, 36, 60, 255), (20, 160, 235, 255)],
    ]
)
_LIGHT = unit(np.array([-0.35, -0.65, 0.68]))  # From the viewer's upper left.
_UP = np.array([0.0, 0.0, 1.0])
_THREE_QUARTERS = np.array([0.55, -0.72, 0.42])
_RING = 24  # Pixels.
_MARGIN = 1.3
_CLOSEST = 0.25  # However small a fault is, this fraction of the first body stays in view, to tell where it is.
_AROUND_LOCAL = 2.0  # Metres, in place of that share where the body may be a whole level.
_STEEP = 0.7  # The upward part of a direction that counts as vertical.
_CEILING = 3  # What lies above a body and is this many times as wide is looked at from below.
_MAX_TRIANGLES = 1_000_000


def draw_pair(finding: Finding) -> dict[str, Any]:
    """The image, how many metres wide it is, and what its legend must explain."""
    if swapped := _stands_on_first(finding):
        finding = replace(finding, a=finding.b or finding.a, b=finding.a, normal=(0.0, 0.0, -1.0))
    camera = _camera(finding)
    pixels = np.zeros((HEIGHT, WIDTH), dtype=np.uint8)
    # The second body may be a whole building, whose nearer walls would hide the place.
    b, b_shade = _shaded(
        camera, [finding.b] if finding.b and finding.b.body is not finding.a.body else [], nearest=WIDTH
    )
    a, a_shade = _shaded(camera, [finding.a])
    ghosts, ghost_shade = _shaded(camera, finding.ghosts)
    coats: dict[str, tuple[Bools, Ints | int]] = {
        "second": (b.triangle >= 0, _B + b_shade),
        "ghost": (ghosts.triangle >= 0, _GHOST + ghost_shade),
        "first": (a.triangle >= 0, _A + a_shade),
        "covered": ((a.triangle >= 0) & (b.nearness > a.nearness + 0.5), _COVERED + (a_shade + b_shade) // 2),
        "patch": (_stripes(camera, finding.marks.patch), _PATCH),
        "tint": (_stripes(camera, finding.marks.tint), _CROSSING),
        "path": (camera.stroke(camera.project(_path(finding)), 2), _PATH),
        "crossing": (camera.stroke(_ringed(camera.project(finding.marks.lines)), 3.5), _CROSSING),
    }
    for where, colours in coats.values():
        np.copyto(pixels, colours, where=where, casting="unsafe")
    return {
        "image": data_url(pixels, _PALETTE),
        "width": float(f"{camera.pixel * WIDTH:.4g}"),
        "swapped": swapped,
        "shows": [name for name, (where, _) in coats.items() if where.any()],
    }


def _stands_on_first(finding: Finding) -> bool:
    """Whether the second body is the one to show, as a tree is that stands in a floor tile smaller than itself."""
    if finding.kind.traits.outlined or not finding.b or finding.normal is None or finding.normal[2] < _STEEP:
        return False
    a, b = (np.ptp(place(side.mesh.vertices, side.pose)[:, :2], axis=0).max() for side in (finding.a, finding.b))
    return bool(b < _CEILING * a)


def _shaded(camera: Camera, sides: list[Side], nearest: float = np.inf) -> tuple[Layer, Ints]:
    """Flat shading, with a dark outline."""
    corners = np.concatenate([np.empty((0, 3, 3)), *(_corners(camera, side) for side in sides)])
    layer = camera.draw(corners, nearest)
    brightness = 0.22 + 0.78 * np.clip(_LIGHT @ normals(corners), 0, 1)
    shade = np.append(brightness * (_SHADES - 1), 0).astype(np.uint8)[layer.triangle]
    shade[borders(layer.triangle >= 0)] = 0
    return layer, shade


def _corners(camera: Camera, side: Side) -> Floats:
    """The projected triangles that may be in view."""
    points, triangles = camera.project(place(side.mesh.vertices, side.pose)), side.mesh.triangles
    beyond = (points[:, :2] < 0) @ np.array([1, 2]) + (points[:, :2] > (WIDTH, HEIGHT)) @ np.array([4, 8])
    in_view = (beyond[triangles[:, 0]] & beyond[triangles[:, 1]] & beyond[triangles[:, 2]]) == 0
    corners: Floats = points[triangles[in_view][:_MAX_TRIANGLES]]
    return corners


def _stripes(camera: Camera, patch: Floats) -> Bools:
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    area = camera.draw(camera.project(patch)).triangle >= 0
    striped: Bools = (area & ((x + y) % 14 < 8)) | borders(area)
    return striped


def _ringed(lines: Floats) -> Floats:
    """Projected lines, with a ring around them if they are too small to be noticed."""
    if not len(lines) or np.ptp(lines[..., :2], axis=(0, 1)).max() > _RING:
        return lines
    angles = np.linspace(0, 2 * np.pi, _RING)
    ring = lines.mean(axis=(0, 1)) + _RING * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    return np.concatenate([lines, _segments(ring)])


def _segments(points: Floats) -> Floats:
    return np.stack([points[:-1], points[1:]], axis=1)


def _path(finding: Finding) -> Floats:
    return _segments(np.empty((0, 3)) if finding.path is None else finding.path)


def _camera(finding: Finding) -> Camera:
    toward = _viewpoint(finding)
    right = unit(np.cross(_UP, toward))
    axes = np.array([right, np.cross(toward, right), toward])
    fault = np.concatenate([[finding.point], finding.marks.points]) @ axes.T
    bodies = [place(side.mesh.vertices, side.pose) @ axes.T for side in (finding.a, *finding.ghosts)]
    whole = np.concatenate([fault, *bodies])
    low, high = whole.min(axis=0), whole.max(axis=0)
    if not finding.kind.traits.outlined:
        context = _AROUND_LOCAL if finding.is_local else _CLOSEST * (high - low).max()
        around = max(np.ptp(fault, axis=0).max(), context, 2 * (finding.depth or 0))
        low, high = np.maximum(low, fault.min(axis=0) - around), np.minimum(high, fault.max(axis=0) + around)
    pixel = _MARGIN * float(((high - low) / (WIDTH, HEIGHT, 2 * WIDTH)).max())
    return Camera((low + high) / 2 @ axes, axes, max(pixel, FINEST_PIXEL), WIDTH, HEIGHT)


def _viewpoint(finding: Finding) -> Floats:
    """From above at a slant, on the first body's side; for a fast body, from beside its path."""
    toward: Floats = _THREE_QUARTERS
    if len(path := _path(finding)) and finding.stretch:
        travel = unit(path[-1, 1] - path[0, 0])
        beside = np.cross(travel, _UP) if abs(travel[2]) < _STEEP else toward
        toward = unit(beside) - 0.45 * travel + 0.35 * _UP
    elif len(patch := finding.marks.patch):
        faces = np.cross(patch[:, 1] - patch[:, 0], patch[:, 2] - patch[:, 0])
        # The largest, but seldom an underside: a doubled floor flickers on both.
        prominence = np.linalg.norm(faces, axis=1) + 0.99 * faces[:, 2]
        toward = _from_side(unit(faces[prominence.argmax()]))
    elif finding.normal is not None:
        toward = _from_side(-np.array(finding.normal))
    return unit(toward) if np.hypot(toward[0], toward[1]) > 0.1 else unit(_THREE_QUARTERS)


def _from_side(side: Floats) -> Floats:
    """The three-quarter view, swung round to face a wall, or lowered to see a ceiling."""
    flat = unit(side * np.array([1, 1, 0]))
    facing_wall = 0.55 * flat + 0.72 * np.cross(_UP, flat) + _THREE_QUARTERS[2] * _UP
    toward: Floats = np.copysign(_THREE_QUARTERS, (1, -1, side[2])) if abs(side[2]) > _STEEP else facing_wall
    return toward
