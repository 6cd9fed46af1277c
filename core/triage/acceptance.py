"""What was accepted: a finding as it stood, in terms that hold wherever the level is moved or turned."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Floats
from ..level.findings import Finding, Kind, Side
from ..shapes import Mesh

_DECIMALS = 5  # A hundredth of a millimetre: finer than any slack, and coarse enough to hide most noise from a diff.
MEASURES = "depth", "distance", "area", "start", "end"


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
    depth: float | None = None
    distance: float | None = None
    area: float | None = None
    start: float | None = None
    end: float | None = None
    note: str = ""

    def to_data(self) -> dict[str, Any]:
        """As it is stored, in a .blend and in a baseline: JSON values, without those that are empty."""
        data: dict[str, Any] = {"kind": self.kind.value}
        for key, party in ("a", self.a), ("b", self.b):
            if party:
                data |= {key: party.object, f"{key}_instance": party.instance}
        data |= {name: getattr(self, name) for name in MEASURES}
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
            **{name: data.get(name) for name in MEASURES},
        )


def acceptances_for(findings: Sequence[Finding], note: str | None = None) -> list[Acceptance]:
    """Accept each finding as it stands, with this note or else its own."""
    poses = relative_poses([f.a for f in findings], [f.b or f.a for f in findings])
    return [
        Acceptance(
            kind=finding.kind,
            a=party_of(finding.a),
            b=party_of(finding.b) if finding.b else None,
            pose=tuple(pose),
            shape=shape_digest(finding),
            depth=_rounded(finding.depth),
            distance=_rounded(finding.distance),
            area=_rounded(finding.area or None),
            start=_rounded(finding.stretch.start if finding.stretch else None),
            end=_rounded(finding.stretch.end if finding.stretch else None),
            note=finding.note if note is None else note,
        )
        for finding, pose in zip(findings, (poses.round(_DECIMALS) + 0.0).tolist(), strict=True)
    ]


def party_of(side: Side) -> Party:
    return Party(side.body.object, side.body.instance)


def relative_poses(a: Sequence[Side], b: Sequence[Side]) -> Floats:
    """Each `a` as `b` sees it, without scale, (n, 9): its origin in metres, then its X and Y directions."""
    if not a:
        return np.empty((0, 9))
    pose_a, pose_b = (np.array([side.pose for side in sides], dtype=np.float64) for sides in (a, b))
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


def _rounded(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else round(float(value), _DECIMALS)
