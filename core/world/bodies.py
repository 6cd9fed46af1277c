"""What a world keeps: its bodies, their boxes and trees, and the two phases for pairs of them."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import dispatch
from ..base import validation
from ..base.arrays import Bools, Floats, Ints, chunks, mask_of
from ..bvh.broad_phase import BoxTree, candidate_pairs
from ..mesh.collisions import Collisions
from ..mesh.convexity import surfaces_of
from ..mesh.instances import MeshInstances
from ..mesh.store import MeshStore
from ..shapes import Mesh, Shape
from ..shapes.bounds import local_boxes, world_boxes
from ..shapes.posed import Posed, shape_table
from ..shapes.table import ShapeTable
from ..tasks import Progress, Task, finish, part

_ROWS_AT_ONCE = 32_768


class Bodies:
    """A `World` without its queries. See that for the arguments and attributes."""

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
        self._tree: BoxTree | None = None
        self._moved = False

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def surfaces(self) -> list[Mesh]:
        """Each body as a mesh."""
        return surfaces_of(self.shapes)

    def move(self, bodies: ArrayLike, poses: ArrayLike) -> None:
        """Give some bodies new poses. No tree of a mesh is built again."""
        rows, matrices = self._bodies("bodies", bodies), validation.poses("poses", poses)
        if len(matrices) not in (1, len(rows)):
            raise ValueError(f"poses must have one row, or one for each of the {len(rows)} bodies, not {len(matrices)}")
        self._moved = True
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
        if not len(new):
            return
        meshes = [mesh if isinstance(mesh := self.shapes[body], Mesh) else self.surfaces[body] for body in new.tolist()]
        batches = self.store.batches(meshes)
        for done, batch in enumerate(batches):
            self.store.add(batch)
            yield Progress("Preparing meshes", (done + 1) / len(batches))
        self._numbers[new] = self.store.add(meshes)

    def instances(self, bodies: Ints, poses: Floats | None = None) -> MeshInstances:
        """These bodies as the mesh kernels take them: where they stand, or in other poses."""
        if poses is not None:
            return MeshInstances.at(self.store, self._numbers_of(bodies), poses)
        distinct, rows = self._distinct(bodies)
        return distinct[rows]

    def collide(
        self, pairs: Ints, tolerance: float | Floats, clearance: float | Floats = 0.0, touching: bool = False
    ) -> Task[Collisions]:
        """The narrow phase: the verdict on each pair of bodies, (2, k)."""
        yield from part(self.prepare(pairs.ravel()), 0, 0.3)
        a, b = self.instances(pairs[0]), self.instances(pairs[1])
        return (yield from part(dispatch.collide(a, b, tolerance, clearance, touching), 0.3, 1))

    def _parts(
        self, mask: ArrayLike | None, ignore: ArrayLike, **arguments: NDArray[Any]
    ) -> tuple[int, Iterator[tuple[BoxTree, slice, list[NDArray[Any]]]]]:
        """A query's number of rows, and its chunks: the top-level tree, the rows, and `ignore` and the arguments.

        The arrays are transposed copies. There are no chunks if there is no body to meet.
        """
        arguments = {"ignore": self._bodies("ignore", ignore, lowest=-1), **arguments}
        count = validation.common_length(**{name: len(array) for name, array in arguments.items()})
        members = self.enabled.copy()
        if mask is not None:
            if (flags := np.asarray(mask)).shape != members.shape or (flags.size and flags.dtype != bool):
                raise ValueError(f"mask must hold one boolean for each of the {len(self)} bodies")
            members[~flags.astype(bool)] = False
        if not members.any():
            return count, iter(())
        if self._tree is None or not np.array_equal(self._tree.members, members):
            self._tree = BoxTree(self.low, self.high, members)
        elif self._moved:
            self._tree.refit(self.low, self.high)
        tree, self._moved = self._tree, False
        arrays = [np.broadcast_to(array, (count, *array.shape[1:])) for array in arguments.values()]
        return count, (
            (tree, rows, [array[rows].T.copy() for array in arrays]) for rows in chunks(count, _ROWS_AT_ONCE)
        )

    def _bodies(self, name: str, value: ArrayLike, lowest: int = 0) -> Ints:
        rows = validation.rows(name, value, ())
        validation.reject(name, (rows < lowest) | (rows >= len(self)) | (rows % 1 != 0), "is no body of this world")
        return rows.astype(np.intp)

    def _by_kind(self, candidates: Iterator[Ints], ignored: Ints) -> Iterator[tuple[Ints, Ints, bool]]:
        """Chunks of queries and the bodies that they do not ignore, which are all meshes or all not."""
        for rows, bodies in candidates:
            wanted, meshes = bodies != ignored[rows], self._is_mesh[bodies]
            for is_mesh in True, False:
                if (chosen := wanted & (meshes == is_mesh)).any():
                    yield rows[chosen], bodies[chosen], is_mesh

    @cached_property
    def _table(self) -> tuple[ShapeTable, Ints]:
        return shape_table("shapes", self.shapes)

    @cached_property
    def _is_mesh(self) -> Bools:
        return np.array([isinstance(shape, Mesh) for shape in self.shapes], dtype=bool)

    def _posed(self, bodies: Ints) -> Posed:
        matrices = np.ascontiguousarray(self.poses[bodies, :3].transpose(1, 2, 0))
        return Posed(self._table[0], self._table[1][bodies], matrices[:, :3], matrices[:, 3])

    def _numbers_of(self, bodies: Ints) -> Ints:
        if (self._numbers[bodies] < 0).any():
            finish(self.prepare(bodies))
        return self._numbers[bodies]

    def _distinct(self, bodies: Ints) -> tuple[MeshInstances, Ints]:
        """Each of these bodies once, and every row's place among them."""
        involved, places = np.flatnonzero(mask_of(bodies, len(self))), np.empty(len(self), dtype=np.intp)
        places[involved] = np.arange(len(involved))
        return MeshInstances.at(self.store, self._numbers_of(involved), self.poses[involved]), places[bodies]

    def _kept_trees(self, bodies: Ints, is_mesh: bool) -> AbstractContextManager[None]:
        """Let the dispatch table's kernels use these bodies' trees, rather than build their own."""
        if is_mesh:
            self._numbers_of(bodies)
        return self.store.shared()
