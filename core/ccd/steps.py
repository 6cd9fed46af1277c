"""How long a gap is sure to last."""

import numpy as np

from ..base.arrays import Floats


def first_root(gap: Floats, rate: Floats, curve: Floats | float) -> Floats:
    """The first s >= 0 at which `gap + rate s + curve s^2` is not positive; inf if never. NaN gives 0."""
    with np.errstate(all="ignore"):
        discriminant = rate * rate - 4 * gap * curve
        # Of the two forms of the root, each is free of cancellation for one sign of the rate.
        total = np.sqrt(discriminant) + np.abs(rate)
        root = np.where(rate < 0, 2 * gap / total, total / (-2 * curve))
    never = (discriminant < 0) | ((rate >= 0) & (curve >= 0))
    return np.where((gap > 0) & np.isfinite(discriminant), np.where(never, np.inf, root), 0.0)
