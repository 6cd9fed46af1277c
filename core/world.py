"""A collision world: bodies whose trees are kept from one query to the next."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from . import dispatch
from .base import validation
from .base.arrays import Bools, Floats, Ints, mask_of
from .bvh.broad_phase import candidate_pairs
from .mesh.collisions import Collisions
from .mesh.convexity import surfaces_of
from .mesh.instances import MeshInstances
from .mesh.store import MeshStore
from .shapes import Mesh, Shape
from .shapes.bounds import local_boxes, world_boxes
from .shapes.posed import shape_table
from .tasks import Progress, Task, finish, part


class World:
    """n shapes of any kind, each in its pose, (n, 4, 4). A mesh's tree is built once, when it is first needed.

    Worlds that are given one `store` share their trees. `check=False` takes lists that are known to be sound.

    Attributes
    ----------
    shapes : list of Shape
    poses : (n, 4, 4) float
    low, high : (n, 3) float
        The corners of the box around each body.
    enabled : (n,) bool
        Queries pass over the other bodies.
    """

    def __init__(
        self, shapes: Iterable[Shape], poses: ArrayLike, *, store: MeshStore | None = None, check: bool = True
    ) -> None:
        if check:
            table, ids = shape_table("shapes", shapes)
            poses = validation.poses("poses", poses)
            count = validation.common_length(shapes=len(ids), poses=len(poses))
            shapes = [table.shapes[index] for index in np.broadcast_to(ids, count).tolist()]
        self.shapes, self.store = list(shapes), store or MeshStore()
        self.poses: Floats = np.array(np.broadcast_to(poses, (len(self.shapes), 4, 4)), dtype=np.float64)
        self.enabled = np.ones(len(self.shapes), dtype=bool)
        self._local_boxes = local_boxes(self.shapes)
        self.low, self.high = world_boxes(self._local_boxes, self.poses)
        self._numbers = np.full(len(self.shapes), -1)  # Of each body's mesh in the store, once it is there.

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def surfaces(self) -> list[Mesh]:
        """Each body as a mesh."""
        return surfaces_of(self.shapes)

    def move(self, bodies: ArrayLike, poses: ArrayLike) -> None:
        """Give some bodies new poses. No tree of a mesh is built again."""
        rows, matrices = np.atleast_1d(validation.numbers("bodies", bodies)), validation.poses("poses", poses)
        validation.reject("bodies", (rows < 0) | (rows >= len(self)) | (rows % 1 != 0), "is no body of this world")
        validation.common_length(bodies=len(rows), poses=len(matrices))
        rows = rows.astype(np.intp)
        self.poses[rows] = matrices
        self.low[rows], self.high[rows] = world_boxes(self._local_boxes[rows], self.poses[rows])

    def candidate_pairs(self, margins: Floats | float = 0.0, focus: Bools | None = None) -> Iterator[Ints]:
        """The broad phase: chunks, (2, k), of the pairs with a body in `focus` whose boxes meet when grown."""
        rows, margins = np.flatnonzero(self.enabled), np.reshape(margins, (-1, 1))
        low, high = (self.low - margins).take(rows, axis=0), (self.high + margins).take(rows, axis=0)
        return (rows[pairs] for pairs in candidate_pairs(low, high, None if focus is None else focus[rows]))

    def prepare(self, bodies: Ints) -> Task[None]:
        """Build the trees that these bodies lack, a batch at a time."""
        new = np.flatnonzero(mask_of(bodies, len(self)) & (self._numbers < 0))
        meshes = [self.surfaces[body] for body in new.tolist()]
        batches = self.store.batches(meshes)
        for done, batch in enumerate(batches):
            self.store.add(batch)
            yield Progress("Preparing meshes", (done + 1) / len(batches))
        self._numbers[new] = self.store.add(meshes)

    def instances(self, bodies: Ints, poses: Floats | None = None) -> MeshInstances:
        """These bodies as the mesh kernels take them: where they stand, or in other poses."""
        if (self._numbers[bodies] < 0).any():
            finish(self.prepare(bodies))
        if poses is not None:
            return MeshInstances.at(self.store, self._numbers[bodies], poses)
        involved = mask_of(bodies, len(self))
        distinct = MeshInstances.at(self.store, self._numbers[involved], self.poses[involved])
        return distinct[(np.cumsum(involved) - 1)[bodies]]

    def collide(
        self, pairs: Ints, tolerance: float | Floats, clearance: float | Floats = 0.0, touching: bool = False
    ) -> Task[Collisions]:
        """The narrow phase: the verdict on each pair of bodies, (2, k)."""
        yield from part(self.prepare(pairs.ravel()), 0, 0.3)
        a, b = self.instances(pairs[0]), self.instances(pairs[1])
        return (yield from part(dispatch.collide(a, b, tolerance, clearance, touching), 0.3, 1))
