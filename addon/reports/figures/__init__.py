"""The HTML report's map and pictures, drawn with NumPy so that a build server needs no GPU."""

from collections.abc import Sequence
from typing import Any

from ....core.level.bodies import Level
from ....core.level.findings import Outcome
from ....core.triage.groups import Group
from .closeup import draw_pair
from .level_map import draw_map

MAX_PICTURES = 150  # For one level; each takes some 40 ms and 10 kB.


def draw_figures(level: Level, groups: Sequence[Group], walked: Outcome | None = None) -> dict[str, Any]:
    """The map, and a picture for each of the first groups. Without findings, only a walk has a map."""
    findings = [finding for group in groups for finding in group.findings]
    return {
        "map": draw_map(level, findings, walked) if (findings or walked) and level.bodies else None,
        "pictures": [draw_pair(group.worst) for group in groups[:MAX_PICTURES]],
    }
