import math
from dataclasses import replace

import pytest

from collision_check.core.level.errors import CheckError
from collision_check.core.level.options import Naming, Options, StandIn
from collision_check.core.level.rules import Rule


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        *(({"tolerance": value}, "tolerance") for value in (0, -0.001, math.nan, math.inf)),
        *(({"clearance": value}, "clearance") for value in (-1, math.nan, math.inf)),
        *(({"tick_rate": value}, "tick rate") for value in (0, -60, math.nan, math.inf)),
        ({"frames": (10, 1)}, "10:1 runs backward; did you mean 1:10"),
        ({"frames": (1, math.nan)}, "frame"),
        ({"frame": 10**12}, "frame"),
        ({"shape": "blob"}, "shape must be one of mesh, hull"),
    ],
)
def test_a_senseless_value_is_refused_by_name(values, cause):
    with pytest.raises(CheckError, match=cause):
        replace(Options(), **values)


def test_edge_values_are_taken():
    options = Options(shape="Hull", frames=(-3, -3), clearance=0, tolerance=1e-9)
    assert options.shape is StandIn.HULL
    assert options.frames == (-3, -3)


def test_rules_and_names_are_checked_too():
    with pytest.raises(CheckError, match="depth"):
        Rule("allow", length=math.nan)
    with pytest.raises(CheckError, match="effect must be one of"):
        Rule("permit")
    with pytest.raises(CheckError, match="hull_prefixes"):
        Naming(hull_prefixes=("",))
