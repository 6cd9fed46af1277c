"""Verdicts on random concave solids, against Boolean volumes. For a long run, set BOOLEAN_PAIRS to 100000."""

import os
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from collision_check.core import Mesh
from support.booleans import DEEP, cases, verdicts_on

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


def test_holes_never_turn_a_touch_into_an_overlap():
    rng = np.random.default_rng(0)

    def holed(mesh):
        kept = rng.random(len(mesh.triangles)) > rng.choice([0.1, 0.4])
        return Mesh(mesh.vertices, mesh.triangles[kept]) if kept.any() else mesh

    touches = [case for case in cases(99, 600) if case.allowed == {"touching"}]
    kinds, _ = verdicts_on([replace(case, meshes=tuple(map(holed, case.meshes))) for case in touches * 3])
    assert kinds.count("touching") > 150
    assert not DEEP & set(kinds)
