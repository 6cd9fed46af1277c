"""The broad phase of a sweep: which pairs come near each other, and in which steps."""

from typing import NamedTuple

import numpy as np

from ...base.arrays import Bools, Floats, Ints, chunks, expand
from ...base.tolerances import CONTACT_BAND, PATH_FIT, resolution
from ...bvh.broad_phase import candidate_pairs
from ...tasks import Work
from ..errors import MAX_PAIRS, require_within
from ..filters import wanted_pairs
from ..options import Options
from .motion_bounds import MotionBounds, bound_motion, indivisible, probe_times, too_brief, transformed_box
from .samples import MEMORY_BUDGET, OverBudgetError, Samples
from .spans import Spans, pair_keys

# Steps that share one box in the first round of pairing.
_STEPS_A_GROUP = 8
_ROWS_AT_ONCE = 16_384


class SweptBoxes(NamedTuple):
    """Where each of m movers can be during each of s steps."""

    lower: Floats  # (3, m, s) Infinite where it is hidden.
    upper: Floats
    active: Bools  # (m, s) Whether anything about it changes.


def swept_boxes(samples: Samples, steps: Floats, options: Options) -> Work[SweptBoxes]:
    """Bound each mover in each step. A step is subdivided while its path is unbounded, or its visibility changes."""
    movers, count = samples.animated.movers, len(steps) - 1
    lower, upper = np.full((3, len(movers) * count), np.inf), np.full((3, len(movers) * count), -np.inf)
    active = np.zeros(len(movers) * count, dtype=bool)
    cells = np.arange(len(active))
    start, end = steps[cells % count], steps[cells % count + 1]
    while cells.size:
        divisible = ~indivisible(start, end)
        times = probe_times(start, end, divisible)
        yield from samples.take(np.concatenate([times[::3].ravel(), times[1:3, divisible].ravel()]), MEMORY_BUDGET)
        unsure, visibility_changes = np.zeros((2, len(cells)), dtype=bool)
        for part in chunks(len(cells), _ROWS_AT_ONCE):
            bodies = movers[cells[part] // count]
            bounds = yield from bound_motion(samples, bodies, times[:, part])
            active[cells[part][~bounds.idle]] = True
            unsure[part], visibility_changes[part] = (
                bounds.unbounded(PATH_FIT * options.tolerance),
                bounds.visibility_changes,
            )
            _include(lower, upper, cells[part], bounds, trusted=~(unsure[part] & divisible[part]))
            yield
        again = np.flatnonzero(divisible & (unsure | visibility_changes & ~too_brief(start, end, visibility_changes)))
        cells, start, end = np.tile(cells[again], 3), times[:3, again].ravel(), times[1:, again].ravel()
    shape = len(movers), count
    return SweptBoxes(lower.reshape(3, *shape), upper.reshape(3, *shape), active.reshape(shape))


def near_spans(samples: Samples, steps: Floats, boxes: SweptBoxes, margins: Floats, options: Options) -> Work[Spans]:
    """Each wanted pair in each step in which either changes and their boxes, grown by their margins, meet."""
    animated, count = samples.animated, len(steps) - 1
    groups = np.arange(0, count, _STEPS_A_GROUP)
    group_lower = np.minimum.reduceat(boxes.lower, groups, axis=2)
    group_upper = np.maximum.reduceat(boxes.upper, groups, axis=2)
    columns, group = np.nonzero(np.isfinite(group_lower[0]))
    fixed = animated.fixed
    fixed_box = transformed_box(
        animated.poses[fixed, :3].transpose(1, 2, 0), animated.centres[:, fixed], animated.halves[:, fixed]
    )

    # Each item is a mover during a group of steps, or a body that never moves.
    bodies, group = np.concatenate([animated.movers[columns], fixed]), np.concatenate([group, np.full(len(fixed), -1)])
    lower = np.hstack([group_lower[:, columns, group[: len(columns)]], fixed_box[0]])
    upper = np.hstack([group_upper[:, columns, group[: len(columns)]], fixed_box[1]])
    grown = (
        margins[bodies]
        + CONTACT_BAND * options.tolerance
        + CONTACT_BAND * resolution(np.maximum(upper, -lower).max(axis=0))
    )
    active = np.zeros(len(bodies), dtype=bool)
    active[: len(columns)] = np.logical_or.reduceat(boxes.active, groups, axis=1)[columns, group[: len(columns)]]

    found, total = [Spans.new(np.empty((2, 0), dtype=np.intp), np.empty((2, 0)))], 0
    for items in candidate_pairs((lower - grown).T, (upper + grown).T, active):
        # The lower index comes first, so the first item is always a mover.
        items = items[:, (group[items[1]] < 0) | (group[items[0]] == group[items[1]])]
        items = items[:, _wanted(samples, bodies[items], options)]
        first_steps = groups[group[items[0]]]
        owner, step = expand(first_steps, np.minimum(_STEPS_A_GROUP, count - first_steps))
        items = items[:, owner]
        (low_a, high_a, active_a), (low_b, high_b, active_b) = (
            _during(boxes, animated.column[bodies[item]], step, lower[:, item], upper[:, item]) for item in items
        )
        gaps = np.maximum(low_a - high_b, low_b - high_a).max(axis=0)
        near = np.flatnonzero((gaps <= grown[items].sum(axis=0)) & (active_a | active_b))
        pairs = bodies[items[:, near]]
        pairs = np.where(animated.rank[pairs[0]] < animated.rank[pairs[1]], pairs, pairs[::-1])
        found.append(Spans.new(pairs, steps[[step[near], step[near] + 1]]))
        if (total := total + len(near)) > MAX_PAIRS and count > 1:
            raise OverBudgetError
        require_within(total, MAX_PAIRS, "pairs of moving objects lie close together", "Sweep a selection.")
        yield
    spans = Spans.joined(found)
    return spans[np.lexsort([pair_keys(spans.bodies), spans.times[0]])]


def _include(lower: Floats, upper: Floats, cells: Ints, bounds: MotionBounds, trusted: Bools) -> None:
    rows = np.flatnonzero(trusted & bounds.shown.any(axis=0))
    low, high = bounds.swept_box()[..., rows]
    for axis in range(3):
        np.minimum.at(lower[axis], cells[rows], low[axis])
        np.maximum.at(upper[axis], cells[rows], high[axis])


def _during(
    boxes: SweptBoxes, columns: Ints, steps: Ints, lower: Floats, upper: Floats
) -> tuple[Floats, Floats, Bools]:
    """The boxes of bodies in these steps, and which change. `lower` and `upper` serve for those that never do."""
    moves = columns >= 0
    return (
        np.where(moves, boxes.lower[:, columns, steps], lower),
        np.where(moves, boxes.upper[:, columns, steps], upper),
        moves & boxes.active[columns, steps],
    )


def _wanted(samples: Samples, pairs: Ints, options: Options) -> Bools:
    level = samples.animated.level
    wanted = wanted_pairs(level.bodies, pairs[0], pairs[1], options)
    return wanted if level.focus is None else wanted & level.focus[pairs].any(axis=0)
