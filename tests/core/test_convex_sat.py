"""The separating axis tests and the plain closed forms."""

import numpy as np
import pytest

from collision_check import core
from collision_check.core.convex.distance import gjk_epa
from collision_check.core.shapes.posed import posed_pairs
from support.convex_oracles import LAYOUTS, faults, gaps_along, pose, random_pairs, turns


def assert_agrees_with_gjk(separation, arguments):
    distance = gjk_epa(*posed_pairs(*arguments)).distance
    assert (separation.separated == (distance > 0)).all()
    assert (separation.gap <= distance + 1e-9).all()
    assert separation.gap[distance <= 0] == pytest.approx(distance[distance <= 0], abs=1e-9)
    measured = [gaps_along(*pair, axis[None])[0] for *pair, axis in zip(*arguments, separation.axis, strict=True)]
    assert separation.gap == pytest.approx(measured, abs=1e-9)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("kinds", "count"), [([core.Box], 200), ([core.Box, core.Hull], 50)], ids=["boxes", "hulls"])
def test_polyhedra_agree_with_gjk(kinds, count, layout):
    arguments = random_pairs(1, count, layout, kinds, kinds)
    assert_agrees_with_gjk(core.separating_axis(*arguments), arguments)


@pytest.mark.parametrize("dimensions", [3, 2, 1])
@pytest.mark.parametrize("turned", [False, True])
def test_triangles_on_a_grid_agree_with_gjk(dimensions, turned):
    rng = np.random.default_rng(dimensions)
    a, b = (
        rng.integers(-2, 3, (2, 500, 3, 3)) * (np.arange(3) < dimensions) @ (turns(rng, 1)[0] if turned else np.eye(3))
    )
    separation = core.triangle_separating_axis(a, b)
    assert 10 < separation.separated.sum() < 490
    poses = np.tile(np.eye(4), (len(a), 1, 1))
    assert_agrees_with_gjk(separation, (list(map(core.Hull, a)), poses, list(map(core.Hull, b)), poses))


@pytest.mark.parametrize("shape", [core.Sphere(1), core.Mesh(np.eye(3), [[0, 1, 2]])], ids=repr)
def test_curved_and_concave_shapes_are_refused(shape):
    box = core.Box([1, 1, 1])
    with pytest.raises(ValueError, match="b: row 1 is not a Box or a Hull"):
        core.separating_axis(box, pose(), [box, shape], pose())


def test_points_and_spheres_count_touching():
    assert core.point_in_sphere([[3, 4, 0], [3, 4, 0.01], [0, 0, 0]], [0, 0, 0], 5).tolist() == [True, False, True]
    assert core.spheres_overlap([1, 0, 0], [2, 1.9, 9], [4, 4, 0], 3).tolist() == [True, False, True]


def test_aabbs_agree_with_boxes():
    rng = np.random.default_rng(0)
    centres, halves = rng.integers(-3, 4, (2, 300, 3)), rng.integers(0, 4, (2, 300, 3))
    (low_a, low_b), (high_a, high_b) = centres - halves, centres + halves
    boxes = [(list(map(core.Box, halves[side])), list(map(pose, centres[side]))) for side in (0, 1)]
    distance = gjk_epa(*posed_pairs(*boxes[0], *boxes[1])).distance
    assert set(np.sign(distance)) == {-1, 0, 1}
    assert (core.aabbs_overlap(low_a, high_a, low_b, high_b) == (distance <= 0)).all()
    assert (core.intersects(*boxes[0], *boxes[1]) == (distance <= 0)).all()
    assert not faults((*boxes[0], *boxes[1]), core.signed_distance(*boxes[0], *boxes[1]), search=False)
