"""The smallest ball around points, in any number of dimensions."""

from functools import cache
from itertools import combinations

import numpy as np

from ..arrays import Floats, Ints

MAX_PIVOTS = 64
# A point outside by less than this share of the squared radius is on the ball.
ON_BALL = 1e-12
# Added to the diagonal of a Gram matrix, relatively, so that dependent points give a useless answer and not an error.
RIDGE = 1e-14


def smallest_ball(points: Floats) -> tuple[Floats, float]:
    """The centre and radius for `points`, (d, n). The radius is measured, so the ball holds them all.

    The farthest point outside joins the few that hold the ball up, until none is outside.
    """
    basis = points[:, :1]
    centre, held = points[:, 0], 0.0
    best_centre, best = centre, np.inf
    for _ in range(MAX_PIVOTS):
        arms = points - centre[:, None]
        squares = np.einsum("ij,ij->j", arms, arms)
        farthest = squares.argmax()
        if squares[farthest] < best:
            best_centre, best = centre, squares[farthest]
        if best <= held * (1 + ON_BALL):
            break
        basis, centre, held = _pivot(basis, points[:, farthest])
    return best_centre, float(np.sqrt(best))


def _pivot(basis: Floats, new: Floats) -> tuple[Floats, Floats, float]:
    """The largest ball through `new` and some of `basis` whose centre lies among those points."""
    dimensions, count = basis.shape
    subsets = _subsets(count, dimensions)
    edges = np.vstack([basis.T - new, np.zeros(dimensions)])[subsets]
    gram = edges @ edges.transpose(0, 2, 1)
    squares = np.einsum("sii->si", gram)
    halves = squares / 2
    squares += RIDGE * squares + (squares == 0)
    weights = np.linalg.solve(gram, halves[..., None])[..., 0]
    arms = np.einsum("si,sij->sj", weights, edges)
    among = (weights.min(axis=1) >= -ON_BALL) & (weights.sum(axis=1) <= 1 + ON_BALL)
    sizes = np.einsum("sj,sj->s", arms, arms) * among
    best = sizes.argmax()
    kept = subsets[best][subsets[best] < count]
    return np.column_stack([basis[:, kept], new]), new + arms[best], float(sizes[best])


@cache
def _subsets(count: int, width: int) -> Ints:
    """Every choice of one to `width` of `count` items, padded with `count`."""
    choices = (choice for size in range(1, width + 1) for choice in combinations(range(count), size))
    return np.array([choice + (count,) * (width - len(choice)) for choice in choices])
