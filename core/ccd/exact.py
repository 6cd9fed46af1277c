"""Settles, in exact integers, the contacts that floating point cannot: a miss by one rounding error is a miss.

A polygon is clear of the origin while its plane misses it, or two of its sides pass it in opposite senses
in one of the three projections, or one coordinate has the same sign at all corners. Each of these asks
polynomials of degree three at most to keep their signs. Their coefficients are computed exactly, in arrays
of Python integers, so the search can step up to each change of sign however near the next one is.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.arrays import Floats, Ints
from ..base.vectors import cross, dot
from .paths import first_root

Exact: TypeAlias = NDArray[Any]

# Time is counted in ticks of 2^-160: the cube of a rounding error.
_END = 1 << 160
# A plain root is reached in four steps. A search that is still going after this many keeps its hit.
_MAX_STEPS = 64
# Taken off each coefficient once it is a float: more than its rounding error, and than what underflow could hide.
_ROUNDING, _UNDERFLOW = 1e-14, 1e-120
# A short horizon lets the curve outweigh the cubic term where a polynomial only just clears zero.
_CUBIC_HORIZONS = 1.0, 1e-2, 1e-5


def exact_times(start: Floats, end: Floats, ends: Ints, safe_until: Floats) -> Floats:
    """Go on from times known to be safe to the true first contacts, rounded down, or inf.

    `start` and `end` are (3, 4, n) points, and `ends` (2, k) those that each corner runs from and to.
    """
    points = _as_integers(np.stack([start, end]))
    first, last = points[:, :, ends[1]] - points[:, :, ends[0]]
    size = np.abs(np.stack([first, last])).max(axis=(0, 1, 2)) + 1
    velocities, ticks = last - first, _ticks(safe_until)
    rows = np.arange(len(ticks))
    for _ in range(_MAX_STEPS):
        if rows.size == 0:
            break
        corners = first[..., rows] * _END + ticks[rows] * velocities[..., rows]
        step = _ticks(np.minimum(_safe_step(corners, velocities[..., rows], size[rows]), 2))
        ticks[rows] += step
        rows = rows[(step > 0) & (ticks[rows] <= _END)]
    time = (ticks / _END).astype(np.float64)
    return np.where(ticks > _END, np.inf, np.where(_ticks(time) > ticks, np.nextafter(time, 0), time))


def _as_integers(values: Floats) -> Exact:
    """Each row's values, all multiplied by one power of two."""
    mantissa, exponent = np.frexp(values)
    shift = exponent - exponent.min(axis=(0, 1, 2))
    integers: Exact = np.ldexp(mantissa, 53).astype(np.int64).astype(object) << shift.astype(object)
    return integers


def _ticks(time: Floats) -> Exact:
    return np.array(list(map(int, time * float(_END))), dtype=object)


def _safe_step(corners: Exact, velocities: Exact, size: Exact) -> Floats:
    """The longest that any one proof of a gap holds. `corners` are scaled by the ticks in the whole time."""
    following, following_rate = np.roll(corners, -1, axis=1), np.roll(velocities, -1, axis=1)
    senses = [
        cross(corners, following),
        cross(corners, following_rate) + cross(velocities, following),
        cross(velocities, following_rate),
    ]
    volume = [dot(sense[:, 0], corners[:, 2]) for sense in senses] + [0 * size]
    for power, sense in enumerate(senses):
        volume[power + 1] = volume[power + 1] + dot(sense[:, 0], velocities[:, 2])

    off_plane = _sign_lasts(volume, size).max(axis=0)
    opposed = _sign_lasts(senses, size).max(axis=2).min(axis=0).max(axis=0)
    aside = _sign_lasts([corners, velocities], size).min(axis=2).max(axis=(0, 1))
    step: Floats = np.maximum.reduce([off_plane, opposed, aside])
    return step


def _sign_lasts(polynomial: list[Exact], size: Exact) -> Floats:
    """How long polynomials are sure to stay positive, and to stay negative: (2, ...)."""
    degree = len(polynomial) - 1
    terms = np.zeros((4, 2, *polynomial[0].shape))
    for power, term in enumerate(polynomial):
        terms[power, 0] = term / (size**degree * _END ** (degree - power))
    terms[:, 1] = -terms[:, 0]
    terms[: degree + 1] -= _ROUNDING * np.abs(terms[: degree + 1]) + _UNDERFLOW
    gap, rate, curve, cubic = terms
    horizons = _CUBIC_HORIZONS if degree == 3 else (1.0,)
    steps = [np.minimum(first_root(gap, rate, curve + np.minimum(cubic, 0) * limit), limit) for limit in horizons]
    step: Floats = np.maximum.reduce(steps)
    return step
