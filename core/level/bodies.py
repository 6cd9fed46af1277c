"""A level as plain data: named bodies and their poses, in metres."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ..base.arrays import Bools, Floats
from ..shapes import Mesh, Shape
from .options import StandIn


class ColliderRole(NamedTuple):
    """What the file says of a body that it makes a collider, by a name, a rigid body or a declaration."""

    meshes: tuple[str, ...] = ()  # The drawn objects that it stands for, which may be its own. A blocker has none.
    prefixed: bool = False  # It is named in Unreal's way.
    orphan: bool = False  # It is, and no mesh has the rest of its name.
    guessed: bool = False  # Only its parent says what its meshes are.


@dataclass(slots=True, eq=False)
class Body:
    """One mesh that one scene object puts in the level. Bodies that look alike share one `Mesh`."""

    object: str  # The scene object that a user can select: for an instance, its instancer.
    mesh: Mesh
    instance: str | None = None  # Such as "Boulder[3]"; unique within the object.
    source: str | None = None  # For an instance, the name of what is instanced.
    collections: tuple[str, ...] = ()  # Every collection that holds the object, however deeply.
    parents: tuple[str, ...] = ()  # Nearest first.
    collider_of: str | None = None  # The object that this collider stands for.
    # Overrides `Options.shape`: a kind to fit, or a convex shape in the body's own frame.
    stand_in: StandIn | Shape | None = None
    collider: ColliderRole | None = None  # None where a mesh merely stands for itself.
    stand_in_pose: Floats | None = (
        None  # (4, 4) Where a convex `stand_in` lies in the body's frame, if not at its origin.
    )
    data: str | None = None  # The name of the mesh that it shares with its linked duplicates, if it has any.
    moves: bool = False  # It is animated or a dynamic rigid body, or the child of one.

    @property
    def label(self) -> str:
        return self.object if self.instance is None else f"{self.object} / {self.instance}"


@dataclass(frozen=True)
class Unchecked:
    """An object, or a pair, that could not be checked or decided."""

    object: str
    reason: str
    other: str | None = None
    start: float | None = None
    end: float | None = None


class Marker(NamedTuple):
    """A start or a goal of a walk."""

    name: str
    point: tuple[float, float, float]
    is_goal: bool = False
    object: str | None = None  # The scene object that marks it, which is no obstacle.


@dataclass(eq=False)
class Level:
    bodies: list[Body]
    poses: Floats  # (n, 4, 4), affine and finite.
    focus: Bools | None = None  # A pair is checked if one of its bodies is in focus. None: all are.
    frame: float = 1
    unchecked: list[Unchecked] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)  # How many objects, for each reason.
    partial: bool = False  # Only some of the scene's objects were asked for.
    markers: list[Marker] = field(default_factory=list)
    # The same scene in the view that `Options.geometry` does not name. Without one, these bodies serve as both.
    other: Level | None = None

    @property
    def all_bodies(self) -> list[Body]:
        """Those of both views."""
        return self.bodies + self.other.bodies if self.other else self.bodies
