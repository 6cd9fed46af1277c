"""Made-up findings and results, for testing what comes after a check."""

from dataclasses import replace
from itertools import product

import numpy as np

from collision_check.core.level.bodies import Body, Level, Unchecked
from collision_check.core.level.findings import Finding, Kind, Marks, Result, Side, Status, Stretch, rank
from collision_check.core.shapes import Mesh

QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
CUBE = Mesh(list(product((-0.5, 0.5), repeat=3)), np.concatenate([QUADS[:, :3], QUADS[:, [0, 2, 3]]]))
AWKWARD_NAMES = [
    "</script><img src=x onerror=\"document.title='run'\">",
    "=1+1",
    "-2+3",
    "@SUM(A1)",
    'say "hi", & <go>; ]]>',
    "red\x1b[31m\nline\x07\u202e",
    "$style ${data} 箱子 🌲",
]


def side(name, at=(0, 0, 0), size=1.0, mesh=CUBE, **body):
    pose = np.diag([*np.broadcast_to(size, 3), 1.0])
    pose[:3, 3] = at
    return Side(Body(name, mesh, **body), mesh, pose)


def finding(a, b="Ground", kind=Kind.INTERSECTING, **values):
    a, b = (side(each) if isinstance(each, str) else each for each in (a, b))
    if kind in (Kind.INTERSECTING, Kind.CONTAINED, Kind.COLLISION):
        values.setdefault("depth", 0.1)
    return Finding(kind=kind, a=a, b=b, **{"frame": 1, "point": tuple(a.pose[:3, 3].tolist())} | values)


def result_of(*findings, **values):
    sides = {each.body.label: each for found in findings for each in (found.a, found.b) if each}.values()
    level = Level([each.body for each in sides], np.array([each.pose for each in sides]).reshape(-1, 4, 4))
    return Result(level=level, findings=sorted(findings, key=rank), **{"unchecked": [], "warnings": []} | values)


def moved(found, matrix):
    """The same finding in a level that was moved as a whole, and stored as float32."""
    a, b = (
        each and replace(each, pose=(matrix @ each.pose).astype(np.float32).astype(float))
        for each in (found.a, found.b)
    )
    return replace(found, a=a, b=b)


def every_kind():
    """A small level with one group of each sort, something unchecked, and a warning."""
    ground = side("Ground", (0, 0, -0.5), (20, 12, 1))
    ring = np.array([(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)])
    trees = [
        finding(
            side(f"Tree.{n:03}", (x, 3, 0.5 - depth)),
            ground,
            depth=depth,
            point=(x, 3, 0),
            marks=Marks(lines=np.stack([ring, np.roll(ring, 1, axis=0)], axis=1) + np.array([x, 3, 0])),
        )
        for n, (x, depth) in enumerate([(-6, 0.1), (-2, 0.3), (2, 0.2)], 1)
    ]
    wall, bullet = side("Wall", (6, -3, 1), (0.1, 3, 2)), side("Bullet", (5.9, -3, 1), 0.2)
    ghosts = tuple(replace(bullet, pose=side("", (x, -3, 1), 0.2).pose) for x in (5, 7))
    shot = Stretch(5.42, 5.44, 120.0, 5, 6, 1200.0, ghosts, np.array([(5.0, -3, 1), (7, -3, 1)]))
    patch = Marks(patch=ring[[[0, 1, 2], [0, 2, 3]]] + np.array([-6, -3, 0]))
    return result_of(
        *trees,
        finding(bullet, wall, Kind.TUNNELING, stretch=shot, frame=5.42),
        finding(side("Door", (6.3, -2, 1)), wall, Kind.COLLISION, stretch=Stretch(2, 4.5, 1.5), frame=2, depth=0.05),
        finding(side("Tile", (-6, -3, -0.5)), ground, Kind.Z_FIGHTING, area=1.0, marks=patch),
        finding(side("Lamp", (0, -4, 2)), None, Kind.FLOATING),
        finding(side("Rocks", (0, 0, 0.52), instance="Boulder[3]", source="Boulder"), ground, Kind.NEAR, distance=0.02),
        finding(side("Post", (8, 4, 0.1)), ground, depth=0.4, status=Status.ACCEPTED, note="Holds the fence"),
        finding(side("Crate", (-8, 0, 0.5)), ground, Kind.TOUCHING),
        unchecked=[Unchecked("Crane", "its library is missing"), Unchecked("Fan", "undecided", "Vent", 3.0, 4.0)],
        warnings=["The tolerance was widened"],
        hidden_by_rules=4,
        frames=(1, 11),
        pairs=14,
        seconds=0.25,
    )


def awkward():
    findings = [finding(side(name, (2 * n, 0, 0), instance=name), note=name) for n, name in enumerate(AWKWARD_NAMES)]
    return result_of(*findings, unchecked=[Unchecked(name, name) for name in AWKWARD_NAMES], warnings=AWKWARD_NAMES)
