"""The bodies of a sweep as they are checked: their stand-ins, moved as the animation moves the bodies."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ...base.arrays import Bools, Floats, Ints, groups, mask_of
from ...base.messages import Message
from ...base.tolerances import FARTHEST
from ...base.vectors import length
from ...convex.hull import convex_hull
from ...mesh.convexity import Proxy, used_vertices
from ...mesh.instances import MeshInstances
from ...shapes import Capsule, Cone, Cylinder, Mesh, Sphere
from ...shapes.bounds import local_boxes
from ...tasks import Work
from ...world import World
from ..bodies import Level, Unchecked
from ..cache import WorldCache
from ..options import Options, StandIn
from ..standins import StandIns
from .animation import Animation, Moment, Surface

# Skinning in float32 leaves a vertex off by this fraction of the largest coordinate.
_SKINNING_ERROR = 2e-6
_FEW_VERTICES = 64
# A mesh or a pose that is thinner than this fraction of its length is flat.
_FLAT = 1e-4
# Welds that open and close need a new tree to refit, up to this many for a mesh. After that each pose is built in full.
_MOST_TEMPLATES = 4
# Sums the linear part of a flattened (4, 4) pose, and its translation.
_LINEAR_AND_SHIFT = np.array([[1.0, 1, 1, 0] * 3 + [0] * 4, [0, 0, 0, 1] * 3 + [0] * 4]).T


def fitting_level(level: Level, movers: Ints) -> Level:
    """The level to fit stand-ins to. A mover that starts squashed flat gets the fit of its plain mesh."""
    poses = level.poses.copy()
    sizes = np.linalg.svd(poses[movers, :3, :3], compute_uv=False)
    poses[movers[sizes[:, 2] <= _FLAT * sizes[:, 0]], :3, :3] = np.eye(3)
    return replace(level, poses=poses)


class AnimatedBodies:
    """The world of a sweep, and the pose and shape of its movers at any time."""

    def __init__(
        self, level: Level, animation: Animation, shapes: StandIns, options: Options, cache: WorldCache
    ) -> None:
        self.level, self.timeline, self.movers = level, animation.timeline, animation.movers
        self.meshes, self.world = shapes.meshes, cache.world(shapes.meshes, shapes.poses)
        self.unchecked: dict[str, Unchecked] = {}
        self.column = np.full(len(level.bodies), -1)  # Each body's place among the movers.
        self.column[self.movers] = np.arange(len(self.movers))
        self.triangle_counts = np.array([len(mesh.triangles) for mesh in self.meshes], dtype=np.intp)
        self.centres, self.halves = np.split(local_boxes(self.meshes).T, 2)  # (3, n) Of each mesh in its own frame.
        exact = [mesh.shape if isinstance(mesh, Proxy) else None for mesh in self.meshes]
        self.balls = np.array([isinstance(shape, Sphere) for shape in exact], dtype=bool)
        self.rounds = np.array([isinstance(shape, Sphere | Capsule | Cylinder | Cone) for shape in exact], dtype=bool)

        self._animation, self._offsets = animation, shapes.offsets[self.movers]
        self._kinds = [level.bodies[body].stand_in or options.shape for body in self.movers]
        self._plain = all(kind is StandIn.MESH for kind in self._kinds)
        self._upright = [column for column, kind in enumerate(self._kinds) if kind is StandIn.AABB]
        self._radii = length(np.abs(self.centres) + self.halves)
        self._solvers: dict[tuple[Mesh, int], Floats | None] = {}
        self._templates: dict[Mesh, list[Mesh]] = {}

        self.poses = shapes.poses.copy()  # On the first frame.
        self._sides = 2 * self.halves * np.linalg.norm(self.poses[:, :3, :3], axis=1).T
        sizes = length(self._sides)
        self.rank = np.argsort(np.argsort(sizes, kind="stable"))  # By size.
        self.fixed = np.flatnonzero(
            (self.column < 0) & (sizes > 0) & (self._extents(self.poses, self._radii) < FARTHEST)
        )
        first = self.at(self.timeline.first)
        self.poses[self.movers], self.shown_first = first.poses, first.shown

    def at(self, frame: float) -> Moment:
        moment = self._animation.at(frame)
        poses, shown, surfaces = moment.poses.copy(), moment.shown, {}
        for body, surface in moment.surfaces.items():
            # A door on one bone is skinned, but it is rigid all the same.
            if (motion := self._affine_fit(self.level.bodies[body].mesh, surface)) is None:
                surfaces[body] = surface
            else:
                poses[self.column[body]] = poses[self.column[body]] @ motion
        if not self._plain:
            poses, surfaces = self._apply_stand_ins(poses, surfaces)
        scales, distances = (np.abs(poses).reshape(-1, 16) @ _LINEAR_AND_SHIFT).T
        # What is scaled to a point is not drawn, and a game does not collide it.
        shown = shown & (scales != 0)
        if (lost := ~(scales * self._radii[self.movers] + distances < FARTHEST)).any():
            lost = ~(self._extents(poses, self._radii[self.movers]) < FARTHEST)
        for body in self.movers[lost & shown].tolist():
            name = self.level.bodies[body].object
            self.unchecked[name] = Unchecked(
                name, Message("it goes beyond {distance:,.0f} km from the origin", distance=FARTHEST / 1000)
            )
        poses[lost] = 0
        return Moment(poses, shown & ~lost, surfaces)

    def instances(self, bodies: Ints, maps: Floats | None = None) -> Work[MeshInstances]:
        """These bodies' meshes, placed by (3, 4, n) maps if any are given. Trees are built on first use."""
        for _ in self.world.prepare(bodies):
            yield
        return self.world.instances(bodies, None if maps is None else maps.transpose(2, 0, 1))

    def corners(self, bodies: Ints, triangles: Ints) -> Floats:
        """A triangle of each body's mesh, in its own frame: (3, 3, n)."""
        corners = np.empty((3, 3, len(bodies)))
        for body, rows in groups(bodies):
            corners[..., rows] = self.meshes[body].vertices[self.meshes[body].triangles[triangles[rows]]].T
        return corners

    @contextmanager
    def placed(self, poses: Floats, shown: Bools) -> Iterator[World]:
        """The world, with its movers in these (m, 3, 4) poses for the duration of the block."""
        world, matrices = self.world, self.poses[self.movers]
        before, enabled = world.poses[self.movers], world.enabled
        matrices[:, :3], matrices[:, 3, 3] = poses, 1
        world.move(self.movers, matrices)
        world.enabled = mask_of(np.append(self.fixed, self.movers[shown]), len(world))
        try:
            yield world
        finally:
            world.move(self.movers, before)
            world.enabled = enabled

    def thick_solids(self, bodies: Ints, thickness: Floats | float) -> Work[Bools]:
        """Which of (2, n) bodies are solids, and thicker than this on the first frame."""
        meshes = (yield from self.instances(bodies.ravel())).mesh.reshape(2, -1)
        thick: Bools = self.world.store.solid[meshes] & (self._sides[:, bodies].min(axis=0) > thickness)
        return thick

    def refit_template(self, body: int, mesh: Mesh) -> Mesh | None:
        """A mesh whose tree can be refit to this pose of a body. It may be built now: call this outside `scratch`."""
        known, store = self._templates.setdefault(self.meshes[body], []), self.world.store
        template = next((each for each in known if store.can_refit(each, mesh)), None)
        if template is None and len(known) < _MOST_TEMPLATES:
            known.append(template := Mesh(mesh.vertices, mesh.triangles))
            store.add([template])
        return template

    @staticmethod
    def _extents(poses: Floats, radii: Floats) -> Floats:
        sizes = np.abs(poses[:, :3].transpose(2, 1, 0), order="C").max(axis=1)
        extents: Floats = sizes[:3].max(axis=0) * radii + sizes[3]
        return extents

    def _affine_fit(self, mesh: Mesh, surface: Surface) -> Floats | None:
        """The (4, 4) map that takes the mesh to the surface, if there is one."""
        if surface.triangles is not mesh.triangles:
            return None
        # A few of the vertices show that most poses bend.
        for step in dict.fromkeys([1 + len(mesh.vertices) // _FEW_VERTICES, 1]):
            before, after = mesh.vertices[::step], surface.vertices[::step]
            if (mesh, step) not in self._solvers:
                self._solvers[mesh, step] = _affine_solver(before)
            motion = np.eye(4)
            if (solver := self._solvers[mesh, step]) is not None:
                motion[:3, :3] = (solver @ after).T
                shifts = after.T - motion[:3, :3] @ before.T
                motion[:3, 3] = shifts.mean(axis=1)
                if np.ptp(shifts, axis=1).max() > 2 * _SKINNING_ERROR * np.abs(after).max():
                    return None
        return None if solver is None else motion

    def _apply_stand_ins(self, poses: Floats, surfaces: dict[int, Surface]) -> tuple[Floats, dict[int, Surface]]:
        placed, kept = poses @ self._offsets, {}
        for body, surface in surfaces.items():
            column = self.column[body]
            kind = self._kinds[column]
            if kind in (StandIn.MESH, StandIn.CONVEX):  # New pieces for each frame would be slow, and would jump.
                kept[body] = surface
            elif kind is StandIn.HULL and len((hull := convex_hull(surface.vertices))[1]):
                kept[body] = Surface(*hull)
            elif isinstance(kind, StandIn):
                placed[column] = placed[column] @ _refit(self.level.bodies[body].mesh, surface, self._offsets[column])
        for column in self._upright:
            body, pose = int(self.movers[column]), poses[column]
            local = surfaces[body].vertices if body in surfaces else used_vertices(self.level.bodies[body].mesh)
            centre, half = _box(local @ pose[:3, :3].T)
            placed[column, :3] = np.column_stack([np.diag(half), centre + pose[:3, 3]])
        return placed, kept


def _affine_solver(points: Floats) -> Floats | None:
    """Times the moved points, it gives the linear map that fits best. None if these (n, 3) points lie in a plane."""
    offsets = points - points.mean(axis=0)
    spread = np.linalg.eigvalsh(offsets.T @ offsets)
    return np.linalg.pinv(offsets) if spread[0] > _FLAT**2 * spread[2] else None


def _box(points: Floats) -> tuple[Floats, Floats]:
    """The centre and half size of the box around (n, 3) points."""
    columns = np.ascontiguousarray(points.T)
    low, high = columns.min(axis=1), columns.max(axis=1)
    return (low + high) / 2, (high - low) / 2


def _refit(mesh: Mesh, surface: Surface, offset: Floats) -> Floats:
    """Stretch a primitive along its own axes as the mesh's bounds along them change. A new fit could jump."""
    inverse = np.linalg.pinv(offset[:3, :3])
    (old_centre, old_half), (centre, half) = (
        _box((points - offset[:3, 3]) @ inverse.T) for points in (mesh.vertices, surface.vertices)
    )
    change = np.diag([*np.divide(half, old_half, out=np.ones(3), where=old_half > _FLAT), 1.0])
    change[:3, 3] = centre - change[:3, :3] @ old_centre
    return change
