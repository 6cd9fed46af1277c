"""Users' own shapes and kernels, bad input, and the examples in the manual."""

import doctest
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from collision_check import core
from collision_check.core import dispatch
from collision_check.core.shapes.posed import posed_pairs
from support.convex_oracles import KINDS, pose, random_pairs

BALL, CUBE = core.Sphere(1), core.Box([1, 1, 1])
EYE = np.eye(4)


class Bead(core.Convex):
    """A unit ball away from its origin, which the library knows only by its support."""

    def support(self, directions):
        return directions + np.array([5, 0, 0])


@pytest.fixture(autouse=True)
def private_table(monkeypatch):
    monkeypatch.setattr(dispatch, "TABLE", dict(dispatch.TABLE))


def spoiled(row, place, value):
    poses = np.tile(EYE, (3, 1, 1))
    poses[row, *place] = value
    return poses


def test_the_readmes_example_runs():
    text = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    names = {}
    exec(text.split("```python")[1].split("```")[0], names)
    assert names["found"].decided.all()


def test_the_manual_runs():
    page = Path(__file__).parents[2] / "docs" / "core-api.md"
    text = page.read_text(encoding="utf-8").replace("\n```", "\n\n```")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert outcome.attempted > 20
    assert not outcome.failed
    assert not [name for name in core.__all__ if name not in text]


def test_a_shape_needs_only_a_support_function():
    _, pose_a, b, pose_b = random_pairs(1, 60, "affine")
    own = core.signed_distance(Bead(), pose_a @ pose((-5, 0, 0)), b, pose_b)
    assert own.decided.all()
    assert own.distance == pytest.approx(core.signed_distance(BALL, pose_a, b, pose_b).distance, abs=1e-7)


def test_a_users_shape_is_tessellated_within_the_error():
    vertices, triangles = core.tessellate(Bead(), 0.01)
    assert np.linalg.norm(vertices - [5, 0, 0], axis=1) == pytest.approx(1)
    assert np.linalg.norm(vertices[triangles].mean(axis=1) - [5, 0, 0], axis=1).min() >= 0.99


@pytest.mark.parametrize("kind", [core.Sphere, core.Box, core.Capsule, core.Cylinder, core.Cone, core.Hull])
def test_a_subclass_that_replaces_support_is_taken_at_its_word(kind):
    class Doubled(kind):
        def support(self, directions):
            return 2 * super().support(directions)

    a, pose_a, b, pose_b = random_pairs(2, 12, "rigid", [kind], [core.Box, core.Sphere])
    expected = core.signed_distance(a, pose_a @ pose(linear=2 * np.eye(3)), b, pose_b).distance
    for shape in a:
        shape.__class__ = Doubled
    assert core.signed_distance(a, pose_a, b, pose_b).distance == pytest.approx(expected, abs=1e-7)


def test_a_registered_kernel_gets_its_rows_together_in_its_own_order():
    calls = []

    def bead_box(beads, boxes):
        calls.append((set(map(type, beads.shapes)), set(map(type, boxes.shapes)), len(beads)))
        return dispatch.contacts(*posed_pairs(BALL, beads.poses @ pose((5, 0, 0)), CUBE, boxes.poses))

    core.register(Bead, core.Box, bead_box)
    a, b = [Bead(), CUBE, BALL, Bead()], [CUBE, Bead(), CUBE, CUBE]
    contacts = core.signed_distance(a, EYE, b, EYE)
    assert sorted(calls, key=lambda call: call[2]) == [({Bead}, {core.Box}, 1), ({Bead}, {core.Box}, 2)]
    assert contacts.distance.tolist() == [3, 3, -2, 3]
    assert contacts.normal[:2, 0].tolist() == [-1, 1]
    assert core.intersects(a, EYE, b, EYE).tolist() == [False, False, True, False]


def test_a_support_function_that_is_not_convex_ends():
    class Erratic(core.Convex):
        rng = np.random.default_rng(0)

        def support(self, directions):
            return self.rng.normal(size=directions.shape)

    contacts = core.signed_distance(Erratic(), EYE, CUBE, [pose((x, 0, 0)) for x in range(6)])
    assert np.isfinite(contacts.distance).all()


def test_one_row_serves_every_pair_and_none_gives_none():
    assert core.signed_distance(BALL, EYE, [CUBE, BALL], pose((3, 0, 0))).distance.tolist() == [1, 1]
    assert core.intersects(BALL, EYE, CUBE, EYE).shape == (1,)
    for shapes in BALL, []:
        assert core.intersects(shapes, np.empty((0, 4, 4)), CUBE, EYE).shape == (0,)
        assert core.signed_distance(shapes, [], CUBE, EYE).normal.shape == (0, 3)
    assert core.separating_axis([], EYE, CUBE, EYE).axis.shape == (0, 3)


def test_arguments_are_neither_changed_nor_kept():
    points = np.eye(3)
    hull, poses = core.Hull(points), np.tile(EYE, (2, 1, 1))
    points[:] = 9
    poses.flags.writeable = False
    assert core.intersects(hull, poses, [CUBE, BALL], poses).all()


@pytest.mark.parametrize("kinds", [(core.Sphere,), (core.Box,), KINDS], ids=len)
@pytest.mark.parametrize("layout", ["rigid", "grid", "affine", "flattened"])
def test_poses_that_only_translate_answer_like_any_others(kinds, layout):
    a, poses_a, b, poses_b = random_pairs(3, 40, layout, kinds, kinds)
    for poses in poses_a, poses_b:
        poses[:-1, :3, :3] = poses[0, :3, :3]
        poses[-1] = pose((9, 0, 0), 1.25 * EYE[:3, :3])
    shared, mixed = (a[:-1], poses_a[:-1], b[:-1], poses_b[:-1]), (a, poses_a, b, poses_b)
    expected = core.signed_distance(*mixed).distance
    assert core.signed_distance(*shared).distance == pytest.approx(expected[:-1], abs=1e-9)
    assert core.intersects(*shared).tolist() == (expected[:-1] <= 0).tolist()


@pytest.mark.parametrize("entry", list(np.ndindex(4, 4)))
def test_one_entry_of_one_pose_is_not_overlooked(entry):
    poses = np.tile(pose((3, 4, 5)), (5, 1, 1))
    poses[3][entry] += 0.5
    if entry[0] == 3:
        with pytest.raises(ValueError, match="pose_b: row 3 is not affine"):
            core.intersects(BALL, EYE, BALL, poses)
    else:
        alone = [core.signed_distance(BALL, EYE, BALL, one).distance[0] for one in poses]
        assert alone[3] != alone[0]
        assert core.signed_distance(BALL, EYE, BALL, poses).distance == pytest.approx(alone)


@pytest.mark.parametrize(
    ("query", "answer", "message"),
    [
        (core.signed_distance, None, "must give Contacts, not NoneType"),
        (core.signed_distance, core.Contacts.undecided(1), r"distance from .* shape \(2,\)"),
        (core.signed_distance, replace(core.Contacts.undecided(2), distance=np.array([1, np.nan])), "row 1 holds NaN"),
        (core.intersects, False, r"registered intersects must be an array of shape \(2,\)"),
    ],
)
def test_a_wrong_answer_from_a_registered_kernel_is_an_error(monkeypatch, query, answer, message):
    monkeypatch.setitem(dispatch.TABLE, (Bead, core.Box), None)
    core.register(Bead, core.Box, lambda a, b: answer, lambda a, b: answer)
    with pytest.raises(ValueError, match=message):
        query([CUBE, CUBE], EYE, Bead(), EYE)


def test_a_long_batch_keeps_its_order():
    poses = np.tile(EYE, (30_000, 1, 1))
    poses[:, 0, 3] = np.arange(len(poses)) + 3
    contacts = core.signed_distance([CUBE, BALL, core.Cylinder(1, 1)] * 10_000, EYE, CUBE, poses)
    assert np.abs(contacts.distance - np.arange(len(poses)) - 1).max() < 1e-7


class Broken(core.Convex):
    def __init__(self, answer):
        self.answer = answer

    def support(self, directions):
        return self.answer(directions)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: core.Sphere(-1), "radius must be"),
        (lambda: core.convex_hulls(5), "clouds must be a sequence"),
        (lambda: core.tessellate(Broken(lambda d: d * np.nan), 0.1), "Broken.support: row 0 holds NaN"),
        (lambda: core.intersects(BALL, EYE, core.Mesh(np.eye(3) * 3e38, [[0, 1, 2]]), EYE), "b: row 0 has a vertex"),
        (lambda: core.Sphere(np.nan), "radius must be"),
        (lambda: core.Sphere([1, 2]), "radius must be"),
        (lambda: core.Sphere("1"), "radius must hold real numbers"),
        (lambda: core.Cone(1, np.inf), "half_height must be"),
        (lambda: core.Box([1, -1, 1]), "half_extents: row 1 is negative"),
        (lambda: core.Box([1, 1]), r"half_extents must have shape \(3,\)"),
        (lambda: core.Hull([]), "points is empty"),
        (lambda: core.Hull([[0, 0]]), r"points must have shape \(n, 3\)"),
        (lambda: core.Hull([[0, 0, 0], [1, 1]]), "points must be a regular array"),
        (lambda: core.Hull([[0, 0, 0], [0, np.nan, 0]]), "points: row 1 holds NaN"),
        (lambda: core.Mesh(np.eye(3), [[0, 1, 2], [0, 1, 3]]), "triangles: row 1 holds an index out of range"),
        (lambda: core.Mesh(np.eye(3), [[0, 1, -1]]), "triangles: row 0 holds an index out of range"),
        (lambda: core.Mesh(np.eye(3), [[0, 1, 1.5]]), "triangles: row 0 holds an index that is not a whole"),
        (lambda: core.Mesh(np.eye(3), [0, 1, 2, 0]), r"triangles must have shape \(n, 3\)"),
        (lambda: core.Mesh([[np.inf, 0, 0]], [[0, 0, 0]]), "vertices: row 0 holds NaN or infinity"),
        (lambda: core.Mesh(np.eye(3) * 1e200, [[0, 1, 2]]), "vertices: row 0 holds a number beyond"),
        (lambda: core.intersects(BALL, np.eye(3), BALL, EYE), r"pose_a must have shape \(n, 4, 4\)"),
        (lambda: core.intersects(BALL, EYE, BALL, spoiled(2, (0, 3), np.nan)), "pose_b: row 2 holds NaN"),
        (lambda: core.intersects(BALL, spoiled(1, (0, 0), 1e200), BALL, EYE), "pose_a: row 1 holds a number beyond"),
        (lambda: core.intersects(BALL, spoiled(1, (3, 0), 2), BALL, EYE), "pose_a: row 1 is not affine"),
        (lambda: core.intersects([BALL] * 2, EYE, BALL, [EYE] * 3), "a has 2, pose_b has 3"),
        (lambda: core.intersects(BALL, EYE, [BALL, "cube"], EYE), "b: row 1 is not a shape"),
        (lambda: core.intersects(None, EYE, BALL, EYE), "a must be a shape"),
        (lambda: core.intersects(core.Shape(), EYE, BALL, EYE), "no method serves a Shape against a Sphere"),
        (lambda: core.intersects(Broken(lambda d: d * np.nan), EYE, BALL, EYE), "Broken.support: row 0 holds NaN"),
        (lambda: core.intersects(Broken(lambda d: d[0]), EYE, BALL, EYE), "one row for each direction"),
        (lambda: core.register(BALL, core.Box, print), "kind_a must be a subclass of Shape"),
        (lambda: core.spheres_overlap([0, 0, 0], [1, -1], [0, 0, 0], 1), "radii_a: row 1 is negative"),
        (lambda: core.aabbs_overlap([0, 0, 0], [1, 1, 1], [0, 0, 0], [1, -1, 1]), "high_b: row 0 is below low_b"),
        (lambda: core.convex_hulls([np.eye(3), []]), r"clouds\[1\] is empty"),
        (lambda: core.limited_hull(np.eye(3), 3), "max_vertices must be"),
        (lambda: core.fit_box([[0, 0, np.nan]]), "points: row 0 holds NaN"),
        (lambda: core.tessellate(BALL, -1), "max_error must be"),
    ],
)
def test_bad_input_names_the_argument_and_the_row(call, message):
    with pytest.raises(ValueError, match=message):
        call()
