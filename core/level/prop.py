"""Which of a finding's two objects is the prop, and which are pieces of a kit. Judged by their boxes."""

from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Floats
from ..base.vectors import unit
from ..shapes import Mesh
from .findings import Finding, Side

PIECE = 1.9  # Metres. A piece of floor, wall or ceiling is this large in two directions.
GRID = 0.25  # Metres. The steps of the usual kits are multiples of it.
_GRID_SLACK = 1e-3
_SMALLEST_TILE = 0.45
_FLAT = 0.5  # A floor's height, as a fraction of its narrower side.
_UPWARD = 0.5


_boxes: WeakKeyDictionary[Mesh, Floats] = WeakKeyDictionary()  # A list asks each time that it is drawn.


def _box(mesh: Mesh) -> Floats:
    if mesh not in _boxes:
        _boxes[mesh] = np.array([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)], dtype=np.float64)
    return _boxes[mesh]


def corners(side: Side) -> Floats:
    """Those of the box around its mesh, in the world, (8, 3)."""
    low, high = _box(side.mesh)
    local = np.where((np.arange(8)[:, None] >> np.arange(3)) & 1, high, low)
    placed: Floats = local @ side.pose[:3, :3].T + side.pose[:3, 3]
    return placed


def edges(side: Side) -> Floats:
    """The lengths of that box's edges, shortest first."""
    return np.sort(np.ptp(_box(side.mesh), axis=0) * np.linalg.norm(side.pose[:3, :3], axis=0))


def is_floor(side: Side) -> bool:
    width = edges(side)[1]
    return bool(width >= _SMALLEST_TILE and np.ptp(corners(side)[:, 2]) <= _FLAT * width)


def prop_first(finding: Finding) -> tuple[Side, Side | None]:
    """The side to move, and the other. That is the smaller one, unless it is a tile that the larger stands in."""
    a, b = finding.a, finding.b
    if b is None or not finding.kind.traits.sinking or not is_floor(a):
        return a, b
    tile, other = corners(a)[:, 2], corners(b)[:, 2]
    rises = finding.normal is not None and finding.normal[2] > _UPWARD and other.min() >= tile.min() - _GRID_SLACK
    towers = np.ptp(other) >= edges(b)[2] - _GRID_SLACK and tile.max() < other.mean()
    return (b, a) if other.max() > tile.max() and (rises or towers) else (a, b)


def alignment(side: Side, other: Side, move: Floats | float = 0.0) -> int:
    """How well two large pieces are in step after `side` has moved: 0 if not on one grid, more if on coarser ones."""
    if min(edges(side)[1], edges(other)[1]) < PIECE:
        return 0
    axes, others = unit(side.pose[:3, :3]), unit(other.pose[:3, :3])
    grids = GRID * np.array([[1], [2], [4]])
    steps = (side.pose[:3, 3] + move - other.pose[:3, 3]) @ axes / grids
    whole = grids * np.abs(steps - steps.round()) < _GRID_SLACK
    square = np.abs(axes.T @ others).max(axis=0).min() > 1 - _GRID_SLACK**2
    return int(whole.sum()) if square and whole[0].all() else 0
