import numpy as np
import pytest
from scipy.optimize import nnls

from collision_check import core
from collision_check.core.ccd import features, polygons
from support import feature_queries as queries

pytestmark = pytest.mark.parametrize("kind", queries.KINDS)


@pytest.fixture
def rng():
    return np.random.default_rng(11)


def impact(kind, *arguments, **options):
    return getattr(core, f"{kind}_impact")(*arguments, **options)


def search(kind, points, separation=0.0):
    return getattr(features, f"{kind}_times")(points.T[:, :4], points.T[:, 4:], separation)


def distance(kind, query, time):
    """By least squares over convex weights, which a heavy last equation makes add up to one."""
    points, split = query[:4] + time * (query[4:] - query[:4]), queries.FIRST_FEATURE[kind]
    differences = (points[split:, None] - points[:split]).reshape(-1, 3).T
    weights, _ = nnls(np.vstack([differences, np.full(differences.shape[1], 1e3)]), [0, 0, 0, 1e3])
    return np.linalg.norm(differences @ weights / weights.sum())


@pytest.mark.parametrize("scale", [1, 2.0**-200, 2.0**80])
def test_no_planted_hit_is_missed_or_late(rng, kind, scale):
    points, planted = queries.planted_hits(rng, kind, 800)
    found = impact(kind, points * scale)
    assert (found <= planted).all()
    assert (np.abs(found - planted)[planted > 0] < 1e-9).sum() > 100


def test_hits_far_from_the_origin_are_found(rng, kind):
    points, planted = queries.planted_hits(rng, kind, 500)
    assert (search(kind, points + 2.0**30).time <= planted).all()


@pytest.mark.parametrize("gap", [2.0**-10, 2.0**-30, 2.0**-48])
def test_sliding_at_any_gap_is_a_miss(rng, kind, gap):
    assert np.isinf(impact(kind, queries.planted_misses(rng, kind, 1000, gap))).all()


def test_sliding_takes_few_steps(rng, kind, monkeypatch):
    monkeypatch.setattr(features, "first_contacts", lambda *given: polygons.first_contacts(*given, max_steps=16))
    found = search(kind, queries.planted_misses(rng, kind, 1000, 2.0**-20))
    assert found.decided.all() and np.isinf(found.time).all()


def test_degenerate_translations_match_rational_arithmetic(rng, kind):
    points = queries.translations(rng, kind, 250)
    truth = [queries.rational_time(kind, query) for query in points]
    found = impact(kind, points)
    assert 30 < np.isfinite(found).sum() < 220
    assert all(float(time) <= true for time, true in zip(found, truth, strict=True))
    np.testing.assert_allclose(found, np.array(truth, dtype=float), atol=1e-9)


@pytest.mark.parametrize("separation", [0.05, 1.0])
def test_the_time_is_the_first_at_the_separation(rng, kind, separation):
    points = np.concatenate([rng.normal(size=(40, 8, 3)), queries.lattice(rng, 40)])
    found = impact(kind, points, separation=separation)
    assert ((found > 0) & (found < 1)).sum() > 10
    for query, time in zip(points, found, strict=True):
        if time > 0:
            assert min(distance(kind, query, t) for t in np.linspace(0, min(time, 1), 25)) > separation - 1e-6
        if time <= 1:
            assert distance(kind, query, time) < separation + 1e-6


def test_a_separation_that_ties_a_side_with_a_corner_is_decided(rng, kind):
    assert search(kind, queries.lattice(rng, 8000), 1.0).decided.all()


def test_running_out_of_steps_is_undecided_and_early(rng, kind, monkeypatch):
    points, planted = queries.planted_hits(rng, kind, 300)
    monkeypatch.setattr(features, "first_contacts", lambda *given: polygons.first_contacts(*given, max_steps=1))
    found = search(kind, points)
    assert (found.time <= planted).all()
    assert (found.decided == (found.time == 0)).all()
    assert not found.decided.all()


def test_no_queries_and_one_query(kind):
    assert impact(kind, np.empty((0, 8, 3))).shape == (0,)
    assert impact(kind, np.zeros((8, 3))).tolist() == [0]


def test_bad_input_names_the_argument_and_row(kind):
    points = np.zeros((3, 8, 3))
    with pytest.raises(ValueError, match=r"queries.*\(3, 7, 3\)"):
        impact(kind, points[:, 1:])
    with pytest.raises(ValueError, match="separation: row 1"):
        impact(kind, points, separation=[0, -1, 0])
    points[2, 5, 1] = np.nan
    with pytest.raises(ValueError, match="queries: row 2"):
        impact(kind, points)
