"""What was accepted, in terms that hold wherever the level is moved or turned, and whether a finding is worse."""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Floats
from ..level.findings import Finding, Kind, Side
from ..level.kinds import MEASURES, own_measures
from ..shapes import Mesh

_DECIMALS = 5  # A hundredth of a millimetre: finer than any slack, and coarse enough to hide most noise from a diff.
_NOT_STORED = "speed", "safe_tick_rate", "safe_thickness"
STORED = (*(measure.key for measure in MEASURES if measure.key not in _NOT_STORED), "start", "end")


class Party(NamedTuple):
    """One body of an accepted pair."""

    object: str
    instance: str | None = None  # Instances get renumbered, so this is only a hint.


@dataclass(frozen=True, slots=True, kw_only=True)
class Acceptance:
    kind: Kind
    a: Party
    b: Party | None
    pose: tuple[float, ...]  # See `relative_poses`.
    shape: str  # See `shape_digest`.
    measures: Mapping[str, float] = field(default_factory=dict, hash=False)  # Those of `STORED` that it had.
    reason: str | None = None
    note: str = ""
    clip: str | None = None

    @property
    def start(self) -> float:
        return self.measures.get("start", 0.0)

    def to_data(self) -> dict[str, Any]:
        """As it is stored, in a .blend and in a baseline: JSON values, without those that are empty."""
        data: dict[str, Any] = {"kind": self.kind.value}
        for key, party in ("a", self.a), ("b", self.b):
            if party:
                data |= {key: party.object, f"{key}_instance": party.instance}
        data |= {**self.measures, "reason": self.reason, "clip": self.clip}
        data |= {"note": self.note or None, "pose": list(self.pose), "shape": self.shape}
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Acceptance":
        """Takes what `to_data` gave. A file that a person may have edited goes through `baseline` instead."""
        return cls(
            kind=Kind(data["kind"]),
            a=Party(data["a"], data.get("a_instance")),
            b=Party(data["b"], data.get("b_instance")) if "b" in data else None,
            pose=tuple(data["pose"]),
            shape=data["shape"],
            note=data.get("note", ""),
            measures={key: data[key] for key in STORED if key in data},
            reason=data.get("reason"),
            clip=data.get("clip"),
        )


def acceptances_for(findings: Sequence[Finding], note: str | None = None) -> list[Acceptance]:
    """Accept each finding as it stands, with this note or else its own."""
    poses = relative_poses([posed_sides(finding) for finding in findings])
    return [
        Acceptance(
            kind=finding.kind,
            a=party_of(finding.a),
            b=party_of(finding.b) if finding.b else None,
            pose=tuple(pose),
            shape=shape_digest(finding),
            measures=_measures(finding),
            reason=None if finding.is_meant else finding.reason,  # That depends on more than the pair.
            clip=finding.clip,
            note=finding.note if note is None else note,
        )
        for finding, pose in zip(findings, (poses.round(_DECIMALS) + 0.0).tolist(), strict=True)
    ]


def party_of(side: Side) -> Party:
    return Party(side.body.object, side.body.instance)


def posed_sides(finding: Finding) -> tuple[Side, Side]:
    """The two whose relative pose says where a finding is. For a local one, its point and `a`."""
    if not finding.is_local:
        return finding.a, finding.b or finding.a
    pose = finding.a.pose.copy()
    pose[:3, 3] = finding.point
    return Side(finding.a.body, finding.a.mesh, pose), finding.a


def relative_poses(pairs: Sequence[tuple[Side, Side]]) -> Floats:
    """Each `a` as `b` sees it, without scale, (n, 9): its origin in metres, then its X and Y directions."""
    if not pairs:
        return np.empty((0, 9))
    pose_a, pose_b = np.array([(a.pose, b.pose) for a, b in pairs], dtype=np.float64).swapaxes(0, 1)
    seen = np.stack([pose_a[:, :3, 3] - pose_b[:, :3, 3], *_axes(pose_a).transpose(2, 0, 1)[:2]], axis=1)
    relative: Floats = (seen @ _axes(pose_b)).reshape(-1, 9)
    return relative


def up_as_seen_by(side: Side) -> Floats:
    """The world's Z axis in the frame that `relative_poses` uses."""
    up: Floats = _axes(side.pose[None])[0, 2]
    return up


def shape_digest(finding: Finding) -> str:
    """Changes with either mesh or its scale."""
    parts = sorted((_mesh_digest(side.mesh), *_scale(side.pose)) for side in (finding.a, finding.b) if side)
    return f"{zlib.crc32(repr(parts).encode()):08x}"


def _axes(poses: Floats) -> Floats:
    """The poses' axes as orthonormal columns, even where a scale is zero."""
    axes, stretch = np.linalg.qr(poses[:, :3, :3])
    signed: Floats = axes * np.where(np.diagonal(stretch, axis1=1, axis2=2) < 0, -1, 1)[:, None]
    return signed


def _scale(pose: Floats) -> list[str]:
    return [f"{math.hypot(*axis):.4g}" for axis in pose[:3, :3].T.tolist()]


_digests: WeakKeyDictionary[Mesh, int] = WeakKeyDictionary()


def _mesh_digest(mesh: Mesh) -> int:
    if mesh not in _digests:
        vertices = zlib.crc32(mesh.vertices.astype("<f4").tobytes())
        _digests[mesh] = zlib.crc32(mesh.triangles.astype("<i4").tobytes(), vertices)
    return _digests[mesh]


def _measures(finding: Finding) -> dict[str, float]:
    values = {key: finding.value(key) for key in STORED} | {"area": finding.area or None}
    return {key: round(float(x), _DECIMALS) for key, x in values.items() if x is not None and math.isfinite(x)}


# What a measure may grow by and still count as the same. Anything that a designer could see is more.
_LENGTH_SLACK = 5e-4
_RELATIVE_SLACK = 0.01
_SAMPLING_SLACK = 0.05  # A visible area is sampled. Its error goes with the geometric mean of it and the whole area.
_FRAME_SLACK = 0.05
_TURN_SLACK = 1e-4  # Radians; float32 leaves about a hundredth of this in a long chain of parents.
_ESTIMATE_SLACK = 1.25  # How much faster than the true depth a sound estimate of it may change.
_FLOAT32_STEPS = 4 * 2.0**-23  # As a fraction of the largest coordinate: what rounding does to a position.
_STEEP = 0.7  # The upward part of a direction that counts as vertical.


class PosedFinding(NamedTuple):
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


def in_place(accepted: Acceptance, seen: PosedFinding) -> bool:
    stretch, clip = seen.finding.stretch, seen.finding.clip
    # A sweep of one clip does not name it, so there only the moment and the pose tell.
    if clip and accepted.clip and clip != accepted.clip:
        return False
    if stretch and abs(stretch.start - accepted.start) > _FRAME_SLACK:
        return False
    shift, turn = _motion(accepted, seen)
    return shift <= seen.position_slack and turn <= _TURN_SLACK


def holds(accepted: Acceptance, seen: PosedFinding) -> bool:
    """Whether the finding is no worse than when it was accepted."""
    finding = seen.finding
    if finding.kind.traits.grade < accepted.kind.traits.grade or accepted.reason not in (None, finding.reason):
        return False
    grown = set(_grown(accepted, finding, seen.length_slack))
    if not (grown or _depth_fell_too_fast(accepted, seen) or _sank_through(accepted, seen)):
        return True
    # Depth is an estimate, which may differ for the very same pair once the level is turned.
    # What can be seen of it depends on more than the pair, though.
    overlap = finding.kind.family == Kind.INTERSECTING.family and not finding.is_local and "visible_area" not in grown
    return overlap and in_place(accepted, seen) and accepted.shape == shape_digest(finding)


def _motion(accepted: Acceptance, seen: PosedFinding) -> tuple[float, float]:
    """How far `a` has shifted against `b`, and about how many radians it has turned."""
    return math.dist(accepted.pose[:3], seen.pose[:3]), math.dist(accepted.pose[3:], seen.pose[3:])


def _grown(accepted: Acceptance, finding: Finding, slack: float) -> Iterator[str]:
    """The keys of the measures that have got worse."""
    if finding.stretch and finding.kind is accepted.kind:
        length = accepted.measures.get("end", 0.0) - accepted.start
        if finding.stretch.end - finding.stretch.start > length + _FRAME_SLACK + _RELATIVE_SLACK * length:
            yield "end"
    for measure in own_measures(accepted.kind, accepted.reason):
        now, then = finding.value(measure.key), accepted.measures.get(measure.key, measure.absent)
        if (now := measure.absent if now is None else now) is not None and then is not None:
            room = slack if measure.unit == "m" else _RELATIVE_SLACK * then + slack**2
            if measure.key == "visible_area":
                room += _SAMPLING_SLACK * math.sqrt(then * (finding.area or 0.0)) + 10.0**-_DECIMALS
            if measure.worse * (now - then) > room:
                yield measure.key


def _depth_fell_too_fast(accepted: Acceptance, seen: PosedFinding) -> bool:
    """A shift lessens a depth by its own length at most. Where it seems to do more, the estimates prove nothing."""
    finding, depth = seen.finding, accepted.measures.get("depth")
    if not (finding.kind is accepted.kind is Kind.INTERSECTING and finding.depth and depth):
        return False
    shift, turn = _motion(accepted, seen)
    gain = depth - finding.depth - seen.position_slack
    return turn <= _TURN_SLACK and gain > _ESTIMATE_SLACK * shift and accepted.shape == shape_digest(finding)


def _sank_through(accepted: Acceptance, seen: PosedFinding) -> bool:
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
