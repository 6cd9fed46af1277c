"""Verdicts on random concave solids, against Boolean volumes. For a long run, set BOOLEAN_PAIRS to 100000."""

import os
from collections import Counter

import pytest

from support.booleans import cases, verdicts_on

PAIRS = int(os.environ.get("BOOLEAN_PAIRS", "1000"))
PAIRS_A_SEED = min(PAIRS, 5000)


@pytest.mark.parametrize("seed", range(PAIRS // PAIRS_A_SEED))
def test_verdicts_agree_with_volumes(seed):
    listed = list(cases(seed, PAIRS_A_SEED))
    kinds, _ = verdicts_on(listed)
    judged = list(zip(listed, kinds, strict=True))
    assert [
        (row, case.family, kind, case.allowed) for row, (case, kind) in enumerate(judged) if kind not in case.allowed
    ] == []
    seen = Counter((case.family, kind) for case, kind in judged)
    for family in "snapped", "nudged", "slid":
        assert min(seen[family, kind] for kind in ("clear", "touching", "intersecting")) >= 10
    assert seen["snapped", "duplicate"] and seen["general", "contained"] and seen["general", "intersecting"] >= 100
