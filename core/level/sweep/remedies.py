"""What would stop a tunneling at the game's tick rate: a lower speed, or a thicker obstacle."""

from dataclasses import replace

import numpy as np

from ...base.vectors import length
from ...mesh.instances import MeshInstances
from ...mesh.queries import first_hits, ray_cast
from ...mesh.store import MeshStore
from ..findings import Finding, Kind, Side

# What goes through something gets about half its own width into it. A graze gets less than this fraction.
_GRAZE = 0.25
# What closes in by less than this fraction of the obstacle's thickness has clipped a corner, and not gone through.
_THROUGH = 0.5
_PAST_THE_FACE = 2  # Tolerances. The place of first contact is within one of the face.


def with_remedies(finding: Finding, period: float, fps: float, tolerance: float, store: MeshStore) -> Finding:
    """Complete a tunneling, for ticks that are `period` frames apart."""
    stretch = finding.stretch
    assert stretch is not None and finding.b is not None
    # Slowed by this much, the overlap lasts a whole tick.
    safe_speed = stretch.speed * fps / period / stretch.safe_tick_rate if stretch.safe_tick_rate else None
    widths = [width for side in (finding.a, finding.b) if (width := _least_width(side)) > tolerance]
    shallow = min(Kind.COLLISION.traits.noticed, _GRAZE * min(widths, default=0))
    grazes = stretch.safe_tick_rate is not None and (finding.depth or 0) < shallow
    thickness = None if grazes else _safe_thickness(finding, period, fps, tolerance, store)
    return replace(
        finding, safe_speed=safe_speed or None, stretch=replace(stretch, safe_thickness=thickness, grazes=grazes)
    )


def _least_width(side: Side) -> float:
    return float((np.ptp(side.mesh.vertices, axis=0) * length(side.pose[:3, :3])).min())


def _safe_thickness(finding: Finding, period: float, fps: float, tolerance: float, store: MeshStore) -> float | None:
    """How thick `b` must be along the normal for `a` to stay a whole tick in it. None if `a` does not go through."""
    stretch, b = finding.stretch, finding.b
    assert stretch is not None and b is not None
    closing, duration, thickness = stretch.closing_speed / fps, stretch.end - stretch.start, 0.0
    if finding.normal is not None:
        normal, point = np.array(finding.normal), np.array(finding.point)
        stays_put = all(ghost.body is not b.body for ghost in stretch.ghosts)
        if stays_put and stretch.path is not None and len(stretch.path) and (stretch.path[-1] - point) @ normal <= 0:
            return None  # It turns back.
        start = point + _PAST_THE_FACE * tolerance * normal
        store.add([] if b.mesh is not b.body.mesh else [b.mesh])  # Its tree is worth keeping.
        with store.scratch():
            placed = MeshInstances.at(store, store.add([b.mesh]), b.pose[None])
            hits = ray_cast(placed, np.zeros(1, dtype=np.intp), start[:, None], normal[:, None], np.array([_size(b)]))
            first = first_hits(hits, 1)
            if store.solid[placed.mesh[0]] and first.from_behind.any():
                thickness = float(first.distance[0])
    if closing <= 0 or closing * duration < _THROUGH * thickness:
        return None
    return thickness + (_PAST_THE_FACE + 1) * tolerance + closing * (period - duration)


def _size(side: Side) -> float:
    return float(np.ptp(side.mesh.vertices, axis=0) @ length(side.pose[:3, :3]))
