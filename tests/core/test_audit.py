"""The audit of colliders and the search for thin walls, without Blender, against dense sampling and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from collision_check import core
from collision_check.core.level import check, thin
from collision_check.core.level.audit import hausdorff
from collision_check.core.level.bodies import Body, ColliderRole, Level
from collision_check.core.level.errors import CheckError
from collision_check.core.level.kinds import Kind
from collision_check.core.level.options import Options, StandIn
from collision_check.core.mesh import refinement
from collision_check.core.mesh.subdivision import longest_edges
from collision_check.core.mesh.winding import Interior
from collision_check.core.tasks import finish

AUDIT = Options(audit_colliders=True)
CORNERS = np.array(np.meshgrid(*[(-0.5, 0.5)] * 3)).reshape(3, -1).T


def hull(points):
    found = ConvexHull(points)
    a, b, c = points[found.simplices].swapaxes(0, 1)
    outward = np.sum(np.cross(b - a, c - a) * found.equations[:, :3], axis=1) > 0
    return core.Mesh(points, np.where(outward[:, None], found.simplices, found.simplices[:, ::-1]))


CUBE = hull(CORNERS)


def pose(at=(0, 0, 0), size=(1, 1, 1), turn=None):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = (np.eye(3) if turn is None else turn.as_matrix()) * size, at
    return matrix


def level_of(drawn, colliders):
    """Both are lists of (mesh, pose). Collider k stands for mesh k, and the others for the last mesh."""
    names = [f"Mesh{min(k, len(drawn) - 1)}" for k in range(len(colliders))]
    bodies = [
        Body(f"Collider{k}", mesh, collider_of=name, stand_in=StandIn.MESH, collider=ColliderRole((name,)))
        for k, (name, (mesh, _)) in enumerate(zip(names, colliders, strict=True))
    ]
    other = Level(bodies, np.array([each for _, each in colliders]))
    return Level([Body(f"Mesh{k}", m) for k, (m, _) in enumerate(drawn)], np.array([p for _, p in drawn]), other=other)


def found(level, options=AUDIT):
    return [each for each in finish(check.check_level(level, options)).findings if each.check != "pairs"]


def area(triangles):
    return np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1)), axis=1).sum() / 2


@pytest.mark.parametrize("seed", range(3))
def test_the_worst_place_and_the_tint_agree_with_dense_sampling(seed):
    """A random solid among some boxes, whose distances have a closed form."""
    random = np.random.default_rng(seed)
    mesh = hull(random.normal(size=(9, 3)) * 1.5)
    centres, sizes = mesh.vertices[:7] * 0.8, random.uniform(1, 2.5, (7, 3))
    turns = Rotation.random(7, seed)

    def outside(points):
        local = np.einsum("kji,nkj->nki", turns.as_matrix(), points[:, None] - centres)
        return np.linalg.norm(np.maximum(np.abs(local) - sizes / 2, 0), axis=2).min(axis=1)

    level = level_of([(mesh, pose())], [(CUBE, pose(*each)) for each in zip(centres, sizes, turns, strict=True)])
    (finding,) = finish(
        check.check_level(level, AUDIT, checks=[c for c in check.CHECKS if c.name == "uncovered"])
    ).findings
    corners = mesh.vertices[mesh.triangles]
    weights = np.vstack([np.eye(3), random.dirichlet((1, 1, 1), 4000)])
    distances = outside((weights @ corners).reshape(-1, 3)).reshape(len(corners), -1)
    assert finding.distance == pytest.approx(outside(np.array([finding.point]))[0], abs=1e-6)
    assert finding.distance >= distances.max() / 1.01 - 0.2 / 40
    off = sum(area(each[None]) * (own > 0.2).mean() for each, own in zip(corners, distances, strict=True))
    assert area(finding.marks.tint) == pytest.approx(off, rel=0.1)
    assert outside(finding.marks.tint.mean(axis=1)).min() > 0.1


@pytest.mark.parametrize(("height", "inside"), [(4, True), (-4, True), (1.2, False)])
def test_the_inside_of_an_open_mesh_is_that_of_its_pieces_however_it_is_stretched(height, inside):
    """A tall tube between two lids encloses a space, and a squat one does not."""
    sides = CUBE.triangles[np.ptp(CORNERS[CUBE.triangles, 2], axis=1) > 0]
    lids = [CORNERS * (1.05, 1.05, 0.1) + (0, 0, z) for z in (-0.55, 0.55)]
    post = CORNERS * (0.05, 0.05, 1.1) + (0.2, 0, 0)  # Near it, the nearest face is seen from the front.
    triangles = np.vstack([sides, *(CUBE.triangles + 8 * k for k in (1, 2, 3))])
    mesh = core.Mesh(np.vstack([CORNERS, *lids, post]), triangles)
    place = pose((7, -3, 2), (3, 3, height), Rotation.random(None, 1))
    interior = Interior(core.Mesh(mesh.vertices * (3, 3, abs(height)), triangles))
    assert interior.contains(np.zeros((3, 1))) == inside
    level = level_of([(mesh, place)], [(CUBE, place @ pose((0, 0, 0.3), (1, 1, 0.6)))])
    assert {each.kind for each in found(level)} - {Kind.UNCOVERED} == (set() if inside else {Kind.INVISIBLE_WALL})


def test_many_colliders_that_are_off_are_all_found_with_less_work(monkeypatch):
    points, read = [], hausdorff.Deviations._read
    monkeypatch.setattr(
        hausdorff.Deviations, "_read", lambda self, rows, *a, **k: points.append(len(rows)) or read(self, rows, *a, **k)
    )
    directions = np.random.default_rng(0).normal(size=(120, 3))
    ball = hull(directions / np.linalg.norm(directions, axis=1, keepdims=True))
    twigs = core.Mesh(
        np.vstack([CORNERS / 20 + tip for tip in ball.vertices[:12] * 0.95]),
        np.vstack([CUBE.triangles + 8 * k for k in range(12)]),
    )
    poses = [pose((30 * k, 0, 0), 3 + k / 9) for k in range(20)]
    level = level_of([(twigs, each) for each in poses], [(ball, each) for each in poses])
    hurried, work = {f.a.body.label: f.distance for f in found(level)}, sum(points)
    monkeypatch.setattr(hausdorff, "MANY_OFF", 99)
    thorough = {f.a.body.label: f.distance for f in found(level)}
    assert len(thorough) == 20 and hurried == pytest.approx(thorough, rel=0.02) and 2 * work < sum(points) - work


def test_many_round_colliders_are_measured_to_the_accuracy():
    sizes = 1 + np.arange(18) / 9
    level = level_of(*[[(CUBE, pose((9 * k, 0, 0), size)) for k, size in enumerate(sizes)]] * 2)
    level.other.bodies[:] = [replace(body, stand_in=StandIn.SPHERE) for body in level.other.bodies]
    distances = sorted(each.distance for each in found(level))
    assert distances == pytest.approx(sizes * (3**0.5 - 1) / 2, abs=0.02)


def test_copies_that_fit_are_measured_once(monkeypatch):
    searched, search = [], hausdorff.Deviations.search
    monkeypatch.setattr(
        hausdorff.Deviations,
        "search",
        lambda self, *a, **k: (searched.append(len(self.distance)), search(self, *a, **k))[1],
    )
    poses = [pose((5 * k, 900, 0), (-1) ** k, turn) for k, turn in enumerate(Rotation.random(200, 0))]
    grown = [each @ pose(size=2 if k == 7 else 1.1) for k, each in enumerate(poses)]
    (finding,) = found(level_of([(CUBE, each) for each in poses], [(CUBE, each) for each in grown]))
    assert (finding.kind, finding.labels) == (Kind.INVISIBLE_WALL, ["Collider7", "Mesh7"])
    assert sum(searched) == 4


def test_what_is_past_a_limit_is_unchecked(monkeypatch):
    monkeypatch.setattr(refinement, "MAX_CELLS", 10)
    halves = [(CUBE, pose((x, 0, 0), (10, 10, 0.1))) for x in (-5, 5)]
    result = finish(
        check.check_level(
            level_of([(CUBE, pose(size=(20, 10, 0.1)))], halves), Options(audit_colliders=True, projectile=(30, 0.1))
        )
    )
    assert {item.object for item in result.outcomes["uncovered"].unchecked} == {"Mesh0"}
    assert {item.object for item in result.outcomes["thin"].unchecked} == {"Collider0", "Collider1"}


@pytest.mark.parametrize("seed", range(4))
def test_a_wall_at_any_angle_stops_its_safe_speed_and_no_more(seed):
    random = np.random.default_rng(seed)
    thickness, diameter, rate = random.uniform(0.01, 0.5), random.uniform(0, 0.3), random.uniform(20, 120)
    wall = Level(
        [Body("Wall", CUBE)], pose(random.normal(size=3) * 50, (3, -2.5, thickness), Rotation.random(None, seed))[None]
    )
    safe = (thickness + diameter) * rate
    assert not found(wall, Options(projectile=(safe, diameter), tick_rate=rate))
    (finding,) = found(wall, Options(projectile=(safe + 0.5, diameter), tick_rate=rate))
    assert (finding.distance, finding.safe_speed) == pytest.approx((thickness, safe), rel=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fit": 0}, "fit must be a number from 0.001 to 1,000 m"),
        ({"fit": float("nan")}, "fit must be a number"),
        ({"projectile": (0, 0.1)}, "speed of a projectile must be above zero"),
        ({"projectile": (30, -1)}, "projectile must be a number from 0"),
    ],
)
def test_a_bad_value_is_named(options, cause):
    with pytest.raises(CheckError, match=cause):
        Options(**options)


def _rolling(count, size):
    x, y = np.meshgrid(*[np.linspace(0, size, count + 1)] * 2, indexing="ij")
    first = (np.arange(count)[:, None] * (count + 1) + np.arange(count)).reshape(-1, 1)
    triangles = np.vstack([first + np.array([0, count + 1, count + 2]), first + np.array([0, count + 2, 1])])
    return core.Mesh(np.stack([x, y, np.sin(x / 25) * np.cos(y / 31)], axis=-1).reshape(-1, 3), triangles)


@pytest.mark.parametrize(("limit", "gives_up"), [(1.0, False), (0.5, True)])
def test_a_search_past_its_limit_is_given_up_early_and_no_other(monkeypatch, limit, gives_up):
    """One small corner is cut finely, among many triangles that are not."""
    surfaces, made = core.World([_rolling(150, 100)], np.eye(4)).instances(np.array([0])), []

    def split(cells, record):
        finest = np.where(cells.corners[:2].max(axis=(0, 1)) < 30, 0.1, 0.6)
        pieces = cells[(wanted := longest_edges(cells.corners) > finest)].bisected(finest[wanted])
        made.append(len(pieces) * record)
        return pieces

    assert not finish(refinement.refine(surfaces, split, "")).any()
    total, made[:] = sum(made), []
    monkeypatch.setattr(refinement, "MAX_CELLS", limit * total)
    monkeypatch.setattr(refinement, "ESTIMATE_AFTER", 0)
    assert finish(refinement.refine(surfaces, split, "")).tolist() == [gives_up]
    assert sum(made) < total / 5 if gives_up else sum(made) == total


def test_a_huge_floor_is_refused_after_a_fraction_of_the_limit(monkeypatch):
    cells, measure = [], thin._Search._is_thick_alone
    monkeypatch.setattr(thin._Search, "_is_thick_alone", lambda self, own: cells.append(len(own)) or measure(self, own))
    layers = [(CUBE, pose(size=(1000, 1000, 0.1))), (CUBE, pose((0, 0, -1.05), (1000, 1000, 2)))]
    result = finish(check.check_level(level_of(layers, layers), Options(projectile=(30, 0.1))))
    assert [item.object for item in result.unchecked] == ["Collider0"]
    assert sum(cells) < refinement.MAX_CELLS / 10
