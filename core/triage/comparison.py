"""Whether a finding stands where an accepted one stood, and whether it is worse."""

import math
from typing import NamedTuple

import numpy as np

from ..level.findings import Finding, Kind, Side
from ..level.kinds import own_measures
from .acceptance import Acceptance, shape_digest, up_as_seen_by

# What a measure may grow by and still count as the same. Anything that a designer could see is more.
_LENGTH_SLACK = 5e-4
_SHARE_SLACK = 0.01
_FRAME_SLACK = 0.05
_TURN_SLACK = 1e-4  # Radians; float32 leaves about a hundredth of this in a long chain of parents.
_ESTIMATE_SLACK = 1.25  # How much faster than the true depth a sound estimate of it may change.
_FLOAT32_STEPS = 4 * 2.0**-23  # As a share of the largest coordinate: what rounding does to a position.
_STEEP = 0.7  # The upward part of a direction that counts as vertical.


class Sighting(NamedTuple):
    """A finding, with its sides in the order of an acceptance's."""

    finding: Finding
    a: Side
    b: Side
    pose: list[float]  # See `relative_poses`.
    coordinate: float  # The largest of the two origins', in metres.

    @property
    def length_slack(self) -> float:
        return _LENGTH_SLACK + _FLOAT32_STEPS * self.coordinate

    @property
    def position_slack(self) -> float:
        # A frame that is turned by noise moves a far origin in proportion.
        return self.length_slack + _FLOAT32_STEPS * math.hypot(*self.pose[:3])


def in_place(accepted: Acceptance, seen: Sighting) -> bool:
    stretch = seen.finding.stretch
    if stretch and abs(stretch.start - accepted.start) > _FRAME_SLACK:
        return False
    shift, turn = _motion(accepted, seen)
    return shift <= seen.position_slack and turn <= _TURN_SLACK


def holds(accepted: Acceptance, seen: Sighting) -> bool:
    """Whether the finding is no worse than when it was accepted."""
    finding = seen.finding
    if finding.kind.traits.grade < accepted.kind.traits.grade or finding.reason != accepted.reason:
        return False
    if not (_grew(accepted, finding, seen.length_slack) or _too_good(accepted, seen) or _sank_through(accepted, seen)):
        return True
    # Depth is an estimate, which may differ for the very same pair once the level is turned.
    overlap = finding.kind.family == Kind.INTERSECTING.family
    return overlap and in_place(accepted, seen) and accepted.shape == shape_digest(finding)


def _motion(accepted: Acceptance, seen: Sighting) -> tuple[float, float]:
    """How far `a` has shifted against `b`, and about how many radians it has turned."""
    return math.dist(accepted.pose[:3], seen.pose[:3]), math.dist(accepted.pose[3:], seen.pose[3:])


def _grew(accepted: Acceptance, finding: Finding, slack: float) -> bool:
    if finding.stretch and finding.kind is accepted.kind:
        length = accepted.measures.get("end", 0.0) - accepted.start
        if finding.stretch.end - finding.stretch.start > length + _FRAME_SLACK + _SHARE_SLACK * length:
            return True
    for measure in own_measures(accepted.kind, accepted.reason):
        now, then = finding.value(measure.key), accepted.measures.get(measure.key, measure.absent)
        if (now := measure.absent if now is None else now) is not None and then is not None:
            room = slack if measure.unit == "m" else _SHARE_SLACK * then + slack**2
            if measure.worse * (now - then) > room:
                return True
    return False


def _too_good(accepted: Acceptance, seen: Sighting) -> bool:
    """A shift lessens a depth by its own length at most. Where it seems to do more, the estimates prove nothing."""
    finding, depth = seen.finding, accepted.measures.get("depth")
    if not (finding.kind is accepted.kind is Kind.INTERSECTING and finding.depth and depth):
        return False
    shift, turn = _motion(accepted, seen)
    gain = depth - finding.depth - seen.position_slack
    return turn <= _TURN_SLACK and gain > _ESTIMATE_SLACK * shift and accepted.shape == shape_digest(finding)


def _sank_through(accepted: Acceptance, seen: Sighting) -> bool:
    """Once a prop is half way through a thin floor, its way out is down, and sinking further lessens its depth."""
    finding = seen.finding
    if finding.kind is not Kind.INTERSECTING or finding.normal is None or abs(finding.normal[2]) < _STEEP:
        return False
    if _motion(accepted, seen)[0] <= seen.position_slack:
        return False
    rise = float(np.subtract(seen.pose[:3], accepted.pose[:3]) @ up_as_seen_by(seen.b))
    lowered, other = (seen.a, seen.b) if rise < 0 else (seen.b, seen.a)
    leaves_downward = (finding.normal[2] > 0) == (lowered is finding.a)
    return abs(rise) > seen.position_slack and leaves_downward and _slope(lowered) > _slope(other)


def _slope(side: Side) -> float:
    """How tall a body is for its width, as an angle: a floor has less than what stands in it."""
    x, y, z = np.ptp(side.mesh.vertices @ side.pose[:3, :3].T, axis=0)
    return math.atan2(z, max(x, y))
