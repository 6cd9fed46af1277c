"""What was accepted: a finding as it stood, in terms that hold wherever the level is moved or turned."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Floats
from ..level.findings import Finding, Kind, Side
from ..level.kinds import MEASURES
from ..shapes import Mesh

_DECIMALS = 5  # A hundredth of a millimetre: finer than any slack, and coarse enough to hide most noise from a diff.
STORED = (*(measure.key for measure in MEASURES if measure.key not in ("speed", "safe_tick_rate")), "start", "end")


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

    @property
    def start(self) -> float:
        return self.measures.get("start", 0.0)

    def to_data(self) -> dict[str, Any]:
        """As it is stored, in a .blend and in a baseline: JSON values, without those that are empty."""
        data: dict[str, Any] = {"kind": self.kind.value}
        for key, party in ("a", self.a), ("b", self.b):
            if party:
                data |= {key: party.object, f"{key}_instance": party.instance}
        data |= {**self.measures, "reason": self.reason}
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
            reason=finding.reason,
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
