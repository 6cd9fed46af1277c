"""For the sweep, until it stands on `World`."""

from ..base.arrays import Floats
from ..shapes import Mesh, bounds


def world_boxes(meshes: list[Mesh], poses: Floats) -> tuple[Floats, Floats]:
    return bounds.world_boxes(bounds.local_boxes(meshes), poses)
