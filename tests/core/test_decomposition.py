"""Convex decomposition, judged by Qhull and by distances to unions of boxes, which have a closed form."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from collision_check import core
from collision_check.core.decomposition import solid
from collision_check.core.decomposition.colliders import Fitting, fit_collider
from collision_check.core.decomposition.solid import Solid
from collision_check.core.tasks import finish

TURN = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix()
CUBE = core.tessellate(core.Box((0.5, 0.5, 0.5)), 0)


class Blocks:
    """The filled cells of a grid, as unwelded triangles."""

    def __init__(self, filled, xs, ys, zs):
        cells, lines = np.argwhere(filled), [np.array(each, dtype=float) for each in (xs, ys, zs)]
        self.low, self.high = (np.column_stack([lines[k][cells[:, k] + end] for k in range(3)]) for end in (0, 1))
        corners = CUBE.vertices[CUBE.triangles]
        outward = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).round().astype(int)
        shown = ~np.pad(filled, 1)[tuple((cells[:, None] + 1 + outward).transpose(2, 0, 1))]
        self.soup = np.where(corners > 0, self.high[:, None, None], self.low[:, None, None])[shown]

    def distances(self, points):
        beyond = np.maximum(np.maximum(self.low - points[:, None], points[:, None] - self.high), 0)
        return np.linalg.norm(beyond, axis=2).min(axis=1)


def hollowed(hole, *lines):
    filled = np.ones([len(each) - 1 for each in lines], dtype=bool)
    filled[hole] = False
    return Blocks(filled, *lines)


DOORWAY = hollowed(np.s_[1, :, 0], (0, 1, 2, 3), (0, 0.3), (0, 2, 3))
WINDOW = hollowed(np.s_[1, :, 1], (0, 1, 2, 3), (0, 0.3), (0, 1, 2, 3))
STAIRS = Blocks(np.tri(6, dtype=bool)[:, None], np.arange(7) * 0.3, (0, 1), np.arange(7) * 0.2)
VAULT = hollowed(np.s_[1, 1, 1], *[(0, 0.3, 3, 3.3)] * 3)


def unwelded(soup):
    return soup.reshape(-1, 3), np.arange(3 * len(soup)).reshape(-1, 3)


def samples(soup, steps=14):
    weights = np.array([(i, j, steps - i - j) for i in range(steps + 1) for j in range(steps + 1 - i)]) / steps
    return (weights @ soup).reshape(-1, 3)


def skin(pieces):
    return np.vstack([samples(piece[ConvexHull(piece).simplices]) for piece in pieces])


def held(points, pieces):
    planes = (ConvexHull(piece).equations for piece in pieces)
    return np.any([(points @ each[:, :3].T + each[:, 3]).max(axis=1) < 1e-6 for each in planes], axis=0)


@pytest.mark.parametrize(("blocks", "count"), [(DOORWAY, 3), (WINDOW, 4), (STAIRS, 6), (VAULT, 6)])
@pytest.mark.parametrize("turn", [np.eye(3), TURN])
def test_blocks_get_the_fewest_pieces_wherever_they_stand(blocks, count, turn):
    found = core.decompose(*unwelded(blocks.soup @ turn.T + 500), 0.05)
    pieces = [(piece - 500) @ turn for piece in found.pieces]
    assert len(pieces) == count
    assert held(samples(blocks.soup), pieces).all()
    assert blocks.distances(skin(pieces)).max() - 1e-9 <= found.error <= 0.05


@pytest.mark.parametrize("seed", range(3))
def test_the_error_is_never_understated(seed):
    rng = np.random.default_rng(seed)
    blocks = Blocks(rng.random((4, 3, 3)) < 0.6, *(np.cumsum(rng.uniform(0.04, 0.4, count)) for count in (5, 4, 4)))
    found = core.decompose(*unwelded(blocks.soup), 0.1)
    assert held(samples(blocks.soup), found.pieces).all()
    assert 0.02 < blocks.distances(skin(found.pieces)).max() <= found.error + 1e-9
    assert found.error <= 0.1


def test_a_small_hole_in_a_large_wall_is_not_missed():
    wall = hollowed(np.s_[1, :, 1], (0, 7.3, 7.44, 20), (0, 0.2), (0, 3.1, 3.24, 20))
    assert not held(np.array([[7.37, 0.1, 3.17]]), core.decompose(*unwelded(wall.soup), 0.05).pieces)
    assert len(core.decompose(*unwelded(wall.soup), 0.08).pieces) == 1


@pytest.mark.parametrize("most", [1, 3])
def test_when_pieces_run_out_the_error_says_what_is_left(most):
    found = core.decompose(*unwelded(STAIRS.soup), 0.01, max_pieces=most)
    assert len(found.pieces) == most
    assert held(samples(STAIRS.soup), found.pieces).all()
    assert found.error == pytest.approx(STAIRS.distances(skin(found.pieces)).max(), rel=0.15)


@pytest.mark.parametrize("most", [8, 32])
def test_a_ball_keeps_to_the_vertex_limit_and_is_still_covered(most):
    vertices, triangles = core.tessellate(core.Sphere(0.5), 0.01)
    found = core.decompose(vertices, triangles, 0.1, max_vertices=most)
    assert max(map(len, found.pieces)) <= most
    assert held(samples(vertices[triangles], 3), found.pieces).all()
    assert np.linalg.norm(np.vstack(found.pieces), axis=1).max() - 0.5 <= found.error <= 0.1


def test_the_same_input_gives_the_same_pieces_also_as_a_task():
    task = core.decompose_task(*unwelded(WINDOW.soup @ TURN), 0.05)
    assert 0 <= next(task).fraction < 1
    np.testing.assert_equal(finish(task), core.decompose(*unwelded(WINDOW.soup @ TURN), 0.05))


def test_an_open_mesh_is_inside_where_its_winding_number_says():
    soup = STAIRS.soup[np.random.default_rng(0).random(len(STAIRS.soup)) < 0.75]
    points = np.random.default_rng(1).uniform(-0.2, 2, (600, 3))
    a, b, c = (
        arms / np.linalg.norm(arms, axis=2, keepdims=True) for arms in soup.swapaxes(0, 1)[:, None] - points[:, None]
    )
    winding = np.arctan2((a * np.cross(b, c)).sum(2), 1 + (a * b + b * c + c * a).sum(2)).sum(1) / (2 * np.pi)
    inside = Solid(core.Mesh(*unwelded(soup))).contains(points.T)
    assert 30 < inside.sum() < 570
    assert winding[inside].min() > winding[~inside].max() > 0.4


def test_a_missing_bottom_costs_no_piece():
    assert len(core.decompose(*unwelded(DOORWAY.soup[DOORWAY.soup[..., 2].any(axis=1)]), 0.05).pieces) == 3


def test_a_room_stays_empty_but_a_small_mesh_with_flipped_normals_is_solid():
    assert not held(np.zeros((1, 3)), core.decompose(4 * CUBE.vertices, CUBE.triangles[:, ::-1], 0.05).pieces)
    assert len(core.decompose(CUBE.vertices, CUBE.triangles[:, ::-1], 0.05).pieces) == 1


def test_a_sheet_gets_its_thickness_behind_it_and_keeps_its_hole():
    front = WINDOW.soup[(WINDOW.soup[..., 1] == 0).all(axis=1)]
    pieces = core.decompose(*unwelded(front), 0.05).pieces
    assert len(pieces) == 4
    assert held(samples(front), pieces).all()
    assert all(ConvexHull(piece).volume > 0 and 0 <= piece[:, 1].min() < piece[:, 1].max() < 0.05 for piece in pieces)


@pytest.mark.parametrize("vertices", [CUBE.vertices * 1e-7, CUBE.vertices * [1, 1, 0]])
def test_a_tiny_or_flattened_mesh_gets_one_piece(vertices):
    (piece,) = core.decompose(vertices, CUBE.triangles, 0.05).pieces
    assert held(vertices / np.ptp(vertices), [piece / np.ptp(vertices)]).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_error": 0}, "must be at least 1e-05"),
        ({"max_error": np.nan}, "max_error must be one finite number"),
        ({"max_pieces": 0}, "max_pieces must be a whole number"),
        ({"max_pieces": 10**6}, "max_pieces must be at most"),
        ({"max_vertices": 3}, "max_vertices must be a whole number"),
        ({"vertices": CUBE.vertices * np.nan}, "NaN"),
        ({"vertices": CUBE.vertices * 0}, "no size"),
        ({"vertices": CUBE.vertices * [1, 0, 0]}, "no surface"),
        ({"triangles": np.broadcast_to([0, 1, 2], (1_000_001, 3))}, "1,000,001 triangles, and the limit is 1,000,000"),
        ({"triangles": []}, "empty"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        core.decompose(**CUBE._asdict() | {"max_error": 0.05} | changes)


def test_each_piece_is_the_simplest_shape_that_fits():
    shapes = core.Sphere(1.5), core.Capsule(0.3, 1), core.Box((1, 0.2, 0.5)), core.Cone(0.4, 0.5)
    surfaces = [core.tessellate(shape, 0.02) for shape in shapes]
    soup = np.vstack([vertices[triangles] @ TURN + 5 * k for k, (vertices, triangles) in enumerate(surfaces)])
    collider = finish(fit_collider(*unwelded(soup), Fitting()))
    assert sorted(part.form for part in collider.parts) == ["box", "capsule", "hull", "sphere"]
    assert collider.error <= 0.05


def test_a_measurement_that_would_pass_the_limit_is_refused_early(monkeypatch):
    """A flat sheet of large triangles takes about 50,000 cells, along their edges."""
    x, y = np.mgrid[:41, :41] * 100.0
    first = (np.arange(40)[:, None] * 41 + np.arange(40)).reshape(-1, 1)
    sheet = (
        np.stack([x, y, 0 * x], axis=-1).reshape(-1, 3),
        np.vstack([first + row for row in [[0, 41, 42], [0, 42, 1]]]),
    )
    spent, spend = [], Solid._spend
    monkeypatch.setattr(Solid, "_spend", lambda self, cells: spent.append(cells) or spend(self, cells))
    monkeypatch.setattr(solid, "ESTIMATE_AFTER", 1000)
    assert len(core.decompose(*sheet, 0.05).pieces) == 1
    total, spent[:] = sum(spent), []
    monkeypatch.setattr(solid, "MAX_CELLS", total // 2)
    with pytest.raises(ValueError, match="allow a larger error"):
        core.decompose(*sheet, 0.05)
    assert sum(spent) < total / 10
