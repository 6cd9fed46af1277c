"""What is checked in each body's place: its own mesh, its hull, convex pieces, or a primitive that holds it."""

import math
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Floats, chunks
from ..base.messages import Message, message_of
from ..base.vectors import length
from ..convex.fit import fit_box, fit_capsule, fit_cylinder, fit_sphere
from ..convex.hull import convex_hulls
from ..convex.surface import tessellate
from ..decomposition.search import DEFAULT_ERROR, DEFAULT_PIECES, fit_pieces
from ..mesh.convexity import Proxy, used_vertices
from ..mesh.subdivision import area_vectors
from ..shapes import Box, Cylinder, Hull, Mesh, Shape, Sphere
from ..tasks import Progress, Task, part
from .bodies import Level
from .options import Options, StandIn

_FITS = {StandIn.BOX: fit_box, StandIn.SPHERE: fit_sphere, StandIn.CAPSULE: fit_capsule, StandIn.CYLINDER: fit_cylinder}
# How far, as a fraction of its radius, the surface of a round stand-in may sag. Two stand-ins are compared exactly, and
# need it only to be drawn; against a mesh it must be true to half the tolerance.
_COARSEST, _FINEST = 4.0**-3, 4.0**-7
_EVEN_SCALE = 1e-5
_FLATTEST = 1e-6
_HULLS_AT_ONCE = 200
_FLAT = 1e-5  # The thickness, as a fraction of the width, below which a stand-in is a sheet.
_APART = 1e-9  # Each convex piece grows by another multiple of this, so that no two are welded into one shell.
_UNSCALED: tuple[float, ...] = 1.0, 1.0, 1.0


@dataclass(frozen=True)
class StandIns:
    """One row for each body."""

    meshes: list[Mesh]
    poses: Floats
    offsets: Floats  # From the body's frame: `poses = level.poses @ offsets`.
    warnings: list[str]


_hulls: WeakKeyDictionary[Mesh, Proxy] = WeakKeyDictionary()
_fits: WeakKeyDictionary[Mesh, dict[tuple[object, ...], tuple[Shape, Floats]]] = WeakKeyDictionary()
_pieces: WeakKeyDictionary[Mesh, dict[tuple[float, ...], tuple[Mesh | None, str]]] = WeakKeyDictionary()


def stand_ins(level: Level, options: Options) -> Task[StandIns]:
    """Fit the stand-ins. A fit lasts as long as its mesh, and is a true sphere or box at the body's present scale."""
    meshes = [body.mesh for body in level.bodies]
    kinds = [body.stand_in or options.shape for body in level.bodies]
    offsets: Floats = np.broadcast_to(np.eye(4), level.poses.shape)
    if kinds.count(StandIn.MESH) == len(kinds):
        return StandIns(meshes, level.poses, offsets, [])

    replaced = [row for row, kind in enumerate(kinds) if kind is not StandIn.MESH]
    bare = list(
        dict.fromkeys(meshes[row] for row in replaced if kinds[row] is StandIn.HULL and meshes[row] not in _hulls)
    )
    for batch in chunks(len(bare), _HULLS_AT_ONCE):
        for mesh, hull in zip(bare[batch], convex_hulls(map(used_vertices, bare[batch])), strict=True):
            _hulls[mesh] = _one_sided(Proxy(Hull(hull.vertices), *hull), _facing(mesh))
        yield Progress("Fitting stand-ins", batch.stop / len(bare))

    offsets = offsets.copy()
    max_sag = options.tolerance / 2 if len(replaced) < len(meshes) else math.inf
    warnings: list[str] = []
    for done, row in enumerate(replaced):
        kind, pose = kinds[row], level.poses[row]
        if kind is StandIn.HULL:
            meshes[row] = _hulls[meshes[row]]
        elif kind is StandIn.CONVEX:
            task = _convex_pieces(meshes[row], pose)
            pieces, trouble = yield from part(task, done / len(replaced), (done + 1) / len(replaced))
            meshes[row] = pieces or meshes[row]
            if trouble:
                warnings.append(Message('"{name}" {trouble}', name=level.bodies[row].object, trouble=trouble))
        elif isinstance(kind, Mesh):
            meshes[row] = kind
        else:
            if isinstance(kind, Shape):
                shape, offset = kind, np.eye(4) if (given := level.bodies[row].stand_in_pose) is None else given
            else:
                shape, offset = _fitted(meshes[row], kind, pose)
            radius = getattr(shape, "radius", 0.0) * float(np.linalg.norm(pose[:3] @ offset[:, :3], axis=0).max())
            sag = _sag(max_sag, radius)
            if _is_flat(shape) and (facing := _facing(meshes[row])) is not None:
                meshes[row], size = _one_sided(_surface(shape, sag), facing @ offset[:3, :3]), _UNSCALED
            else:
                meshes[row], size = _proxy(shape, sag)
            offsets[row] = offset * (*size, 1)
            if radius * _FINEST > 2 * max_sag:
                name = level.bodies[row].object
                warnings.append(
                    Message('The round stand-in of "{name}" is too large to follow within the tolerance', name=name)
                )
            if done % 16 == 15:
                yield Progress("Fitting stand-ins", done / len(replaced))
    return StandIns(meshes, level.poses @ offsets, offsets, list(dict.fromkeys(warnings)))


def _convex_pieces(mesh: Mesh, pose: Floats) -> Task[tuple[Mesh | None, str]]:
    """One mesh with a shell for each piece, and what to warn of. Copies of about the same scale share it."""
    scale = np.linalg.norm(pose[:3, :3], axis=0)
    scale = np.maximum(scale, _FLATTEST * (scale.max() or 1))
    scale = 2 ** (np.ceil(2 * np.log2(scale) - _EVEN_SCALE) / 2)  # Rounded up, so that the error holds.
    known = _pieces.setdefault(mesh, {})
    if (key := tuple(scale.tolist())) not in known:
        try:
            pieces, error = yield from fit_pieces(Mesh(mesh.vertices * scale, mesh.triangles), DEFAULT_ERROR)
        except ValueError as cause:
            known[key] = (
                None,
                Message("is checked as its mesh, without convex pieces, since {cause}", cause=message_of(cause)),
            )
            return known[key]
        vertices, triangles, first = [], [], 0
        for number, (points, faces) in enumerate(piece.hull for piece in pieces):
            vertices.append((points + (points - points.mean(axis=0)) * _APART * number) / scale)
            triangles.append(faces + first)
            first += len(points)
        trouble = Message(
            "has the most convex pieces, {count}, and they stick out by up to {error:.2g} m",
            count=DEFAULT_PIECES,
            error=error,
        )
        known[key] = Mesh(np.vstack(vertices), np.vstack(triangles)), trouble if error > DEFAULT_ERROR else ""
    return known[key]


def _fitted(mesh: Mesh, kind: StandIn, pose: Floats) -> tuple[Shape, Floats]:
    """A primitive, and its pose in the mesh's frame."""
    if kind is StandIn.AABB:
        points = pose[:3, :3] @ used_vertices(mesh).T
        low, high = points.min(axis=1), points.max(axis=1)
        offset: Floats = np.eye(4)
        offset[:3, :3] = np.linalg.pinv(pose[:3, :3])
        offset[:3, 3] = offset[:3, :3] @ (low + high) / 2
        return Box((high - low) / 2), offset
    scale = np.linalg.norm(pose[:3, :3], axis=0)
    scale = np.maximum(scale / (scale.max() or 1), _FLATTEST).astype(np.float32).astype(np.float64)
    scale[scale > 1 - _EVEN_SCALE] = 1
    known = _fits.setdefault(mesh, {})
    if (key := (kind, *scale.tolist())) not in known:
        shape, offset = _FITS[kind](used_vertices(mesh) * scale)
        known[key] = shape, offset / np.append(scale, 1)[:, None]
    return known[key]


def _is_flat(shape: Shape) -> bool:
    return isinstance(shape, Box | Cylinder) and bool(shape.half_extents.min() <= _FLAT * shape.half_extents.max())


def _facing(mesh: Mesh) -> Floats | None:
    """The way in which a mesh faces, if it is a flat sheet with one side."""
    areas = area_vectors(mesh.vertices[mesh.triangles].T)
    total: Floats = areas.sum(axis=1)
    if (size := float(np.linalg.norm(total))) <= length(areas).sum() / 2:
        return None
    vertices = used_vertices(mesh)
    return total if np.ptp(vertices @ total) <= _FLAT * size * np.ptp(vertices, axis=0).max() else None


def _one_sided(proxy: Proxy, facing: Floats | None) -> Proxy:
    """A sheet's stand-in has no underside, which would z-fight with the bottom of whatever stands on it."""
    if facing is None:
        return proxy
    areas = area_vectors(proxy.vertices[proxy.triangles].T)
    upward = facing @ areas > np.linalg.norm(facing) * length(areas) / 2
    return Proxy(proxy.shape, proxy.vertices, proxy.triangles[upward] if upward.any() else proxy.triangles[:, ::-1])


def _sag(max_sag: float, radius: float) -> float:
    """A power of four, so that many bodies share a surface."""
    fraction = min(max(max_sag / radius, _FINEST), _COARSEST) if radius else _COARSEST
    return float(4.0 ** math.floor(math.log(fraction, 4) + _EVEN_SCALE))


def _proxy(shape: Shape, sag: float) -> tuple[Proxy, tuple[float, ...]]:
    """A surface for the shape, and the scale that sizes it."""
    if isinstance(shape, Box):
        return _surface(_UNIT_BOX, _COARSEST), tuple(shape.half_extents)
    if isinstance(shape, Sphere):
        return _surface(_UNIT_SPHERE, sag), (shape.radius,) * 3
    if isinstance(shape, Cylinder):
        return _surface(_UNIT_CYLINDER, sag), tuple(shape.half_extents)
    return _surface(shape, sag), _UNSCALED


_UNIT_BOX, _UNIT_SPHERE, _UNIT_CYLINDER = Box((1, 1, 1)), Sphere(1), Cylinder(1, 1)


@lru_cache(maxsize=4096)
def _surface(shape: Shape, sag: float) -> Proxy:
    return Proxy(shape, *tessellate(shape, sag * getattr(shape, "radius", 1.0)))
