"""The shapes of one mesh's collider, in each of the forms that an engine takes. Lengths are metres."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..base import validation
from ..base.arrays import Floats, Ints
from ..base.messages import Message
from ..convex.fit import fit_box, fit_capsule, fit_sphere, principal_frame
from ..convex.hull import Surface, limited_hull
from ..convex.surface import tessellate
from ..mesh.subdivision import area_vectors
from ..shapes import Box, Capsule, Mesh, Sphere
from ..tasks import Task, paced
from .pieces import Primitive, thickened
from .search import DEFAULT_ERROR, DEFAULT_PIECES, DEFAULT_VERTICES, STAGE, fit_pieces
from .solid import Solid

Form: TypeAlias = Literal["hull", "box", "sphere", "capsule", "mesh"]

ROUNDNESS = 0.02  # How far the faces of a round shape lie inside it, as a fraction of its radius.
OPENING = 0.1  # A space counts as an opening if a ball of this radius fits in it.
_FLAT = 1e-5  # The thickness, as a fraction of the width, below which a mesh is a sheet.
_SHEET = 0.01  # How thick a sheet's collider is made.
_FITS = {"box": fit_box, "sphere": fit_sphere, "capsule": fit_capsule}
_FORMS: dict[type, Form] = {Box: "box", Sphere: "sphere", Capsule: "capsule"}


@dataclass(frozen=True)
class Fitting:
    form: Form | None = None  # Of the one shape. None: as many, of whichever form, as the error calls for.
    max_error: float = DEFAULT_ERROR
    max_pieces: int = DEFAULT_PIECES
    max_vertices: int = DEFAULT_VERTICES
    enclose: bool = False  # Enlarge a single hull that `max_vertices` leaves smaller than its mesh.
    rounded: bool = True  # The engine has spheres and capsules.


class Part(NamedTuple):
    form: Form
    surface: Surface
    pose: Floats  # Rigid.


class Collider(NamedTuple):
    parts: list[Part]
    error: float | None  # How far it sticks out, if the mesh has a surface to measure that from.
    closes_opening: bool = False  # Told only of a single shape.


def fit_collider(vertices: Floats, triangles: Ints, fitting: Fitting) -> Task[Collider]:
    """Raises `ValueError`, with the cause, for a mesh that can have no such collider."""
    if fitting.form == "mesh":
        mesh = Mesh(vertices, triangles)
        return Collider([Part("mesh", Surface(mesh.vertices, mesh.triangles), np.eye(4))], 0.0)
    if fitting.form is None:
        limits = fitting.max_error, fitting.max_pieces, fitting.max_vertices
        boxes = fitting.max_vertices >= 8 or fitting.rounded  # Without primitives, a box is a hull of eight vertices.
        pieces, error = yield from fit_pieces(Mesh(vertices, triangles), *limits, boxes=boxes, rounded=fitting.rounded)
        return Collider([_part(piece.primitive or piece.hull) for piece in pieces], error)

    points = validation.points("vertices", vertices)
    sides = np.ptp(principal_frame(points.T) @ points.T, axis=1)
    if sides[1] <= _FLAT * sides[2] and (fitting.form in ("hull", "box") or not sides[2]):
        raise ValueError(Message("the mesh is only a line or a point"))
    if sides[0] <= _FLAT * sides[2] and fitting.form in ("hull", "box"):
        behind = -area_vectors(points[triangles].T).sum(axis=1)
        points = thickened(points, behind, min(_SHEET, float(sides[1]) / 4))
    if fitting.form == "hull":
        part = _part(Surface(*limited_hull(points, fitting.max_vertices, enclose=fitting.enclose)[:2]))
    else:
        part = _part(Primitive(*_FITS[fitting.form](points)))  # type: ignore[arg-type]
    if not len(triangles):
        return Collider([part], None)
    solid = Solid(Mesh(vertices, triangles))
    hull = Surface(part.surface.vertices @ part.pose[:3, :3].T + part.pose[:3, 3], part.surface.triangles)
    _, upper = yield from paced(solid.protrusion([hull], float(sides[2]) / 200, refine=True), STAGE, 0.0, 1.0)
    return Collider([part], float(upper[0]), solid.filled_space(hull) > OPENING)


def _part(shape: Primitive | Surface) -> Part:
    if isinstance(shape, Surface):
        return Part("hull", shape, np.eye(4))
    surface = tessellate(shape.shape, ROUNDNESS * getattr(shape.shape, "radius", 1.0))
    return Part(_FORMS[type(shape.shape)], surface, shape.pose)
