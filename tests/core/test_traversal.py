"""The traversals against brute force, on trees of plain boxes."""

import numpy as np
import pytest

from collision_check.core.bvh.casts import entry_times, nearest_first
from collision_check.core.bvh.traverse import query, query_pairs, query_subtrees
from collision_check.core.bvh.tree import build_bvh, gathered


def boxes(seed, counts):
    """Trees over boxes of very different sizes, some of them coincident, and the boxes in leaf order."""
    rng = np.random.default_rng(seed)
    centres, halves = rng.uniform(-1, 1, (3, sum(counts))), 10 ** rng.uniform(-2.5, -0.3, sum(counts))
    centres[:, ::7] = centres[:, :1]
    tree = build_bvh(centres, np.array(counts))
    low, high = (centres - halves)[:, tree.order], (centres + halves)[:, tree.order]
    tree.fit(low, high)
    return tree, np.vstack([(low + high) / 2, (high - low) / 2])


def meet(a, b):
    return (np.abs(a[:3] - b[:3]) <= a[3:] + b[3:]).all(axis=0)


def as_set(items):
    found = set(map(tuple, items.T.tolist()))
    assert len(found) == items.shape[1], "something was found twice"
    return found


@pytest.mark.parametrize("count", [1, 2, 900])
def test_a_query_finds_the_leaves_that_it_meets(count):
    (tree, leaves), (_, asked) = boxes(0, [count]), boxes(1, [700])
    asked[3:, 0] = 2
    roots = tree.roots.repeat(700)

    def meets(queries, nodes):
        return meet(asked[:, queries], tree.boxes[:, nodes])

    expected = as_set(np.argwhere(meet(asked[:, :, None], leaves[:, None])).T)
    assert as_set(gathered(query(tree, roots, meets), 2)) == expected
    queries, nodes = query_subtrees(tree, roots, meets, lambda _, nodes: np.subtract(*tree.span_of(nodes)) > -9)
    covered = [(row, leaf) for row, *span in zip(queries, *tree.span_of(nodes), strict=True) for leaf in range(*span)]
    assert as_set(np.array(covered).T) >= expected


@pytest.mark.parametrize("counts", [(1, 1), (1, 300), (300, 2), (1300, 1000)])
def test_a_pair_traversal_finds_each_overlap_once(counts):
    (a, leaves_a), (b, leaves_b) = boxes(2, counts[:1]), boxes(2, counts[1:])

    def test(own, other, pairs):
        first, second = a.boxes[:, own.nodes], b.boxes[:, other.nodes]
        assert np.array_equal(own.rows[pairs[0]], other.rows[pairs[1]])
        return meet(first[..., pairs[0]][:, :, None], second[..., pairs[1]][:, None]), first[3], second[3]

    # Few rows go down many levels at once, and many are first tested at their roots.
    rows = 100 if min(counts) < 10 else 2
    overlaps = np.argwhere(meet(leaves_a[:, :, None], leaves_b[:, None])).tolist()
    for count in 1, rows:
        expected = {(row, *pair) for row in range(count) for pair in overlaps}
        roots = np.array([a.roots, b.roots]).repeat(count, axis=1)
        assert as_set(gathered(query_pairs(a, b, roots, test), 3)) == expected
    assert len(expected) > 20_000 or counts != (1300, 1000), "the largest case must span several chunks"


def test_leaves_come_nearest_first_and_those_behind_a_hit_are_spared():
    tree, _ = boxes(3, [400])
    rng = np.random.default_rng(7)
    entry, limit = entry_times(tree, *rng.normal(size=(2, 3, 200)), np.full((3, 200), 0.1)), np.full(200, np.inf)
    rays, leaves = np.indices((200, 400)).reshape(2, -1)
    times = entry(rays, tree.node_of(leaves)).reshape(200, 400)
    visits = 0
    for rays, leaves in nearest_first(tree, tree.roots.repeat(200), entry, limit):
        np.minimum.at(limit, rays, times[rays, leaves])
        visits += len(rays)
    assert np.array_equal(limit, times.min(axis=1))
    assert visits == (np.isfinite(times) & (times == limit[:, None])).sum() < np.isfinite(times).sum() / 2


def test_a_tree_refits_to_new_boxes():
    tree, low = boxes(5, [40])[0], np.random.default_rng(6).normal(size=(3, 40))
    lows, highs = tree.refit(low, low + 1)
    for node in [*tree.roots, *tree.siblings().ravel()]:
        under = low[:, slice(*tree.span_of(node))]
        assert np.array_equal([lows[:, node], highs[:, node]], [under.min(axis=1), under.max(axis=1) + 1])
    assert tree.span_of(tree.roots[0]) == (0, 40)
