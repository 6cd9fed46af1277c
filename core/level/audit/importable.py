"""Colliders that Unreal's importer drops or changes."""

from collections.abc import Callable

import numpy as np

from ...base.arrays import Bools, Floats
from ...base.tolerances import DENT
from ...base.vectors import closest_fraction, length
from ...convex.fit import fit_box
from ...mesh.convexity import concavity, used_vertices
from ...mesh.subdivision import areas_of
from ...shapes import Mesh
from ...tasks import Progress, Task
from ..bodies import Body
from ..findings import Finding, Kind, Outcome, Side, as_point
from ..options import StandIn
from ..world import LevelWorld, Subset

_OUT_OF_ROUND = 0.05  # Unreal's own limit for a sphere.
_OFF_CAPSULE = 0.1  # Of its radius.
_OFF_BOX = 0.01  # Of its size along the same axis.
_FLAT = 1e-4  # Metres: Unreal takes planes that are this near for one.


def check_importable(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    """One `bad_collider` for each with a name in Unreal's way that names no mesh, or is not the shape that it says."""
    level, findings = scene.level, []
    rows = np.flatnonzero(scene.asked(subset)).tolist()
    named = {row: role for row in rows if (role := level.bodies[row].collider) and role.prefixed}
    hulls = [*dict.fromkeys(level.bodies[row].mesh for row in named if level.bodies[row].stand_in is StandIn.HULL)]
    dents = dict(zip(hulls, concavity(hulls).tolist(), strict=True))
    verdicts: dict[object, bool] = {}

    def is_shaped(body: Body, scale: Floats) -> bool:
        if (key := (body.mesh, body.stand_in, *np.round(scale, 5).tolist())) not in verdicts:
            verdicts[key] = _SHAPES[body.stand_in](Mesh(body.mesh.vertices * scale, body.mesh.triangles))
        return verdicts[key]

    for done, (row, role) in enumerate(named.items()):
        body, pose, reason = level.bodies[row], level.poses[row], None
        scale = np.linalg.norm(pose[:3, :3], axis=0)
        # An instance may be stretched where it is placed, which is no fault of the asset's.
        scales = [scale, np.full(3, scale.max())] if body.source else [scale]
        if role.orphan:
            reason = "orphan"
        elif body.stand_in is StandIn.HULL:
            reason = "not_convex" if dents[body.mesh] > DENT * np.ptp(body.mesh.vertices, axis=0).max() else None
        elif body.stand_in in _SHAPES and not any(is_shaped(body, each) for each in scales):
            reason = "misshapen"
        if reason:
            point = as_point((scene.world.low[row] + scene.world.high[row]) / 2)
            side = Side(body, body.mesh, pose.copy())
            findings.append(
                Finding(kind=Kind.BAD_COLLIDER, a=side, b=None, frame=level.frame, point=point, reason=reason)
            )
        if done % 64 == 0:
            yield Progress("Comparing colliders", done / len(named))
    return Outcome(findings=findings)


def _is_sphere(mesh: Mesh) -> bool:
    """Its bounds are a cube, and its vertices are equally far from their centre."""
    points = used_vertices(mesh)
    sizes = np.ptp(points, axis=0)
    radii = np.linalg.norm(points - points.min(axis=0) - sizes / 2, axis=1)
    return bool(max(np.ptp(sizes), 2 * np.ptp(radii)) <= _OUT_OF_ROUND * sizes.max())


def _is_box(mesh: Mesh) -> bool:
    """Its faces lie on the six sides of a box, and on nothing else."""
    box, pose = fit_box(used_vertices(mesh))
    if 2 * box.half_extents.min() <= _FLAT:
        return False
    corners = ((mesh.vertices - pose[:3, 3]) @ pose[:3, :3] / box.half_extents)[mesh.triangles].T
    corners = corners[..., areas_of(corners) > 0]
    on_side: Bools = np.concatenate([corners, -corners]).min(axis=1) >= 1 - 2 * _OFF_BOX
    return bool(on_side.any(axis=0).all() and on_side.any(axis=1).all())


def _is_capsule(mesh: Mesh) -> bool:
    """Its vertices lie on the capsule whose axis runs between the two that are farthest apart."""
    points = used_vertices(mesh).T
    start = points.mean(axis=1, keepdims=True)
    start = points[:, [length(points - start).argmax()]]
    offsets = points - start
    axis = offsets[:, [length(offsets).argmax()]]
    radius, height = length(offsets - axis * closest_fraction(offsets, axis)).max(), length(axis)[0]
    cap = axis * min(radius / height, 0.5)
    offsets, axis = offsets - cap, axis - 2 * cap
    radii = length(offsets - axis * closest_fraction(offsets, axis))
    return bool(radius > _FLAT and np.abs(radii - radius).max() <= _OFF_CAPSULE * radius)


_SHAPES: dict[object, Callable[[Mesh], bool]] = {
    StandIn.SPHERE: _is_sphere,
    StandIn.BOX: _is_box,
    StandIn.CAPSULE: _is_capsule,
}
