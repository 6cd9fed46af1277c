"""Every hit of a ray, against the slab method for boxes."""

import numpy as np
from scipy.spatial.transform import Rotation

from collision_check import core


def test_a_ray_enters_and_leaves_each_box_once_also_through_the_diagonal_of_a_face():
    random = np.random.default_rng(0)
    poses = np.tile(np.eye(4), (6, 1, 1))
    poses[1:, :3, :3] = Rotation.random(5, 0).as_matrix() * random.choice([-1.5, 0.5, 1], (5, 1, 3))
    poses[1:, :3, 3] = random.uniform(-2, 2, (5, 3))
    starts, ways = random.uniform(-3, 3, (300, 3)), Rotation.random(300, 1).apply((1, 0, 0))
    starts[0], ways[0] = (0, 0, 5), (0, 0, -1)
    hits = core.World(core.Box([1, 1, 1]), poses).ray_cast_all(starts, ways, 7)

    expected = []
    for body, inverse in enumerate(np.linalg.inv(poses)):
        local, along = starts @ inverse[:3, :3].T + inverse[:3, 3], ways @ inverse[:3, :3].T
        with np.errstate(divide="ignore"):
            near, far = np.sort([(-1 - local) / along, (1 - local) / along], axis=0)
        for back, at in enumerate((near.max(axis=1), far.min(axis=1))):
            met = (near.max(axis=1) < far.min(axis=1)) & (at >= 0) & (at <= 7)
            expected += [(ray, at[ray], body, back) for ray in np.flatnonzero(met)]
    assert len(expected) > 100
    assert np.allclose(np.transpose([hits.ray, hits.distance, hits.body, hits.back_face]), sorted(expected))
    assert np.allclose(hits.point, starts[hits.ray] + hits.distance[:, None] * ways[hits.ray])
    assert (np.sum(hits.normal * ways[hits.ray], axis=1) < 0).all()
