"""What is drawn for each kind of finding, as lines and triangles in metres."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ....core.base.arrays import Floats
from ....core.level.findings import Finding, Kind, Side
from .outlines import box_of, outline, outline_of, placed, surface


class Pen(NamedTuple):
    width: float  # In pixels. A pen of no width fills triangles.
    alpha: float
    hidden_alpha: float = 0.0  # Behind walls, even when the user has not asked to see through them.


Stroke: TypeAlias = tuple[Pen, Floats]

FACES = Pen(0, 0.1)
PATCH = Pen(0, 0.55)
LINE = Pen(2.5, 1.0)
OUTLINE = Pen(1.8, 1.0, 0.7)  # A buried object would otherwise not show at all.
ACTIVE_FACES = Pen(0, 0.08)
ACTIVE_PATCH = Pen(0, 0.4, 0.15)
ACTIVE_LINE = Pen(5.5, 1.0, 0.5)
ACTIVE_OUTLINE = Pen(3.0, 1.0, 0.5)
PARTNER = Pen(1.2, 0.6, 0.35)
GHOST = Pen(1.6, 0.9, 0.3)
GHOST_FACES = Pen(0, 0.2, 0.08)
TINT = Pen(0, 0.45, 0.1)
LAYER = Pen(0, 0.3)
VOLUME = Pen(0, 0.07)  # Many of a swept volume's faces lie behind each other.
PLAYABLE = Pen(0, 0.38, 0.14)  # The floor that is reached also shows through roofs.
STAND_IN = Pen(1.2, 0.8, 0.12)
VOLUME_LAYER = "swept_volume"
LAYER_PENS = {"reached": PLAYABLE, VOLUME_LAYER: VOLUME}

# Only the active finding gets a finer outline than this; thousands of them would slow the viewport.
MAX_OUTLINE_EDGES = 1500
# A face this many times wider than the crossing is not tinted: one quad of ground would flood the view.
MAX_FACE_TO_CROSSING = 1.5
TICK_TO_GAP = 0.15  # Half the width of the cross at each end of a measured line.
ARROW_TO_PATH = 0.06
MAX_ARROW = 0.6  # Metres.
AROUND_LOCAL = 2.0  # Metres that are framed at least, around a place in what may be a whole level.
SURROUNDINGS = 2.0  # How much of an object is framed around a crossing, in widths of that crossing.


def with_color_keys(finding: Finding, strokes: Iterable[Stroke]) -> Iterator[tuple[Kind, Stroke]]:
    """Whose colour each stroke is in. A patch z-fights, whatever else is wrong with the pair."""
    return (
        (Kind.Z_FIGHTING if pen in (PATCH, ACTIVE_PATCH) else finding.kind, (pen, points)) for pen, points in strokes
    )


def is_outlined(finding: Finding) -> bool:
    """Whether all of `a` is shown, rather than a place on it."""
    return finding.kind.traits.outlined and not finding.is_local


def plain_strokes(finding: Finding) -> Iterator[Stroke]:
    yield from _marks(finding, LINE, FACES, PATCH)
    if is_outlined(finding):
        edges = outline_of(finding.a.mesh)
        yield OUTLINE, placed(edges if len(edges) <= MAX_OUTLINE_EDGES else box_of(finding.a.mesh), finding.a.pose)
    if finding.stretch:
        yield from _path(finding.path, GHOST)


def active_strokes(finding: Finding) -> Iterator[Stroke]:
    yield from _marks(finding, ACTIVE_LINE, ACTIVE_FACES, ACTIVE_PATCH)
    if is_outlined(finding):
        yield ACTIVE_OUTLINE, outline(finding.a)
    elif finding.marks.path is None:  # What is underfoot may be the whole level, whose edges would drown the path.
        yield PARTNER, outline(finding.a)
    if finding.kind.traits.filled and is_outlined(finding):
        yield GHOST_FACES, surface(finding.a)
    yield from _path(finding.path, ACTIVE_OUTLINE)
    yield from ghost_strokes(finding)


def ghost_strokes(finding: Finding) -> Iterator[Stroke]:
    for ghost in finding.stretch.ghosts if finding.stretch else finding.marks.ghosts:
        yield GHOST, outline(ghost)
        yield GHOST_FACES, surface(ghost)


def extent(finding: Finding) -> Floats:
    """The points that a view of the finding must hold: (n, 3). For a crate in a terrain, the crate's."""
    sides = [finding.a]
    if ghosts := finding.ghosts:
        sides += ghosts
    elif finding.b:
        sides = [min(finding.a, finding.b, key=lambda side: width_of(corners_of(side)))]
    marked = np.concatenate([[finding.point], finding.marks.points])
    corners = np.concatenate([corners_of(side) for side in sides])
    if finding.marks.path is not None and not is_outlined(finding):
        corners = finding.marks.path[-1] + np.array([[-AROUND_LOCAL], [AROUND_LOCAL]])
    elif (len(marked) > 1 or finding.is_local) and not is_outlined(finding):
        # Of two long walls that cross at a corner, the corner.
        reach = SURROUNDINGS * max(width_of(marked), finding.depth or 0.0)
        reach = max(reach, AROUND_LOCAL * finding.is_local)
        corners = corners.clip(marked.min(axis=0) - reach, marked.max(axis=0) + reach)
    return np.concatenate([marked, corners])


def corners_of(side: Side) -> Floats:
    return placed(box_of(side.mesh), side.pose).reshape(-1, 3)


def width_of(points: Floats) -> float:
    """The longest side of the box around some points."""
    axes = points.reshape(-1, 3).T.copy()  # NumPy reduces long rows many times faster than short ones.
    return float((axes.max(axis=1) - axes.min(axis=1)).max()) if axes.size else 0.0


def _marks(finding: Finding, line: Pen, faces: Pen, patch: Pen) -> Iterator[Stroke]:
    marks = finding.marks
    if finding.kind is Kind.DUPLICATE:
        # Its marks are all of its surface, of which the outline and a faint tint say enough.
        yield faces, marks.patch
        return
    yield line, marks.lines
    yield patch, marks.patch
    yield TINT, marks.tint
    if len(marks.faces):
        widths = np.ptp(marks.faces.T.copy(), axis=1).max(axis=0)
        yield faces, marks.faces[widths <= MAX_FACE_TO_CROSSING * width_of(marks.lines)]
    if finding.kind.traits.dimensioned and len(marks.lines):
        start, end = marks.lines[0]
        arms = _across(end - start) * TICK_TO_GAP
        yield line, np.array([(tip - arm, tip + arm) for tip in (start, end) for arm in arms])


def _path(path: Floats | None, pen: Pen) -> Iterator[Stroke]:
    """A way, with an arrowhead near its end."""
    if path is None or len(path) < 2:
        return
    segments = np.stack([path[:-1], path[1:]], axis=1)
    yield pen, segments
    lengths = np.linalg.norm(path[1:] - path[:-1], axis=1)
    if not lengths.any():
        return
    # Short of the end, which lies inside a ghost.
    travelled = np.cumsum(lengths)
    arrow = min(travelled[-1] * ARROW_TO_PATH, MAX_ARROW)
    reach = travelled[-1] - 2 * arrow
    leg = int(np.searchsorted(travelled, reach))
    heading = (path[leg + 1] - path[leg]) / lengths[leg]
    tip = path[leg + 1] - heading * (travelled[leg] - reach)
    shaft = heading * arrow
    yield pen, np.array([(tip, tip - shaft + sign * arm / 3) for arm in _across(shaft) for sign in (-1, 1)])


def _across(vector: Floats) -> Floats:
    """Two vectors as long as this one, perpendicular to it and to each other: (2, 3)."""
    axes: Floats = np.linalg.svd(vector[None])[2][1:] * np.linalg.norm(vector)
    return axes
