"""A solid that is pushed into another by a known length is no deeper than that. manifold3d finds where they meet."""

from itertools import islice

import numpy as np
from manifold3d import CrossSection, Manifold

from support.booleans import Case, mesh_of, verdicts_on
from support.surfaces import random_pose

PAIRS = 400
STRIDE = 0.02


def hollow_things():
    table = Manifold.cube((1.2, 0.8, 0.06), True).translate((0, 0, 0.4))
    for x, y in (-0.5, -0.3), (-0.5, 0.3), (0.5, -0.3), (0.5, 0.3):
        table += Manifold.cube((0.08, 0.08, 0.8), True).translate((x, y, 0))
    return [
        table,
        Manifold.revolve(CrossSection.circle(0.12, 8).translate((0.5, 0)), 16),
        Manifold.cylinder(1.5, 0.5, 0.5, 16, True) - Manifold.cylinder(3, 0.4, 0.4, 16, True),
        (Manifold.sphere(0.8, 16) - Manifold.sphere(0.7, 16)).trim_by_plane((0, 0, -1), -0.2),
        Manifold.cylinder(3, 0.12, 0.12, 12, True),
    ]


def pushed_in(rng):
    """Pairs, each with a length by which the first can move back and be free."""
    solids = hollow_things()
    meshes = [mesh_of(solid) for solid in solids]
    while True:
        first, second = rng.integers(len(solids), size=2)
        at, step = random_pose(rng, 0.7), random_pose(rng)[:3, 0] * STRIDE
        mover = solids[first].transform(at[:3])
        meets = (not (mover.translate(step * strides) ^ solids[second]).is_empty() for strides in range(25))
        if strides := next((strides for strides, met in enumerate(meets) if met), 0):
            at[:3, 3] += step * (strides + 1)
            yield Case("pushed", (meshes[first], meshes[second]), (at, np.eye(4)), set()), 2 * STRIDE


def test_depth_is_rarely_much_more_than_a_move_that_frees_the_pair():
    cases, moves = zip(*islice(pushed_in(np.random.default_rng(5)), PAIRS), strict=True)
    ratios = verdicts_on(cases)[1].depth / moves
    assert np.isfinite(ratios).sum() > 0.9 * PAIRS
    assert (ratios > 2).sum() <= PAIRS / 100
