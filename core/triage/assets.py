"""Which bodies are copies of one asset, going by their names and by the moments of their surfaces."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Floats
from ..base.vectors import cross, length
from ..level.bodies import Body
from ..level.filters import asset_name
from ..level.findings import Side
from ..shapes import Mesh

_PLAIN = 12  # Up to this many triangles, a mesh is a box or a sheet, from which a blockout makes anything.
_ALIKE = 3e-4  # By how much the proportions of two copies may differ, once a pose is baked in and rounded.
_known: WeakKeyDictionary[Mesh, Floats] = WeakKeyDictionary()

_Copy: TypeAlias = tuple[str, object, Mesh]  # A name without its copy number, `_sort_of` a side, and its mesh.


def name_of(body: Body) -> str:
    """For an instance, the name of what is instanced."""
    return body.source or body.object


class Assets:
    """The assets of some sides, which may come and go.

    Names that differ only in a copy number are one asset. So are names that each stand for the same one shape, and the
    first of them names it. A name that is given to several shapes, such as `Cube`, does not join those shapes' assets.
    """

    def __init__(self) -> None:
        self.aliases: Mapping[str, str] = {}  # By `asset_name`, where the asset goes by another.
        self._copies: Counter[_Copy] = Counter()

    def update(self, added: Iterable[Side], removed: Iterable[Side]) -> None:
        before = set(self._copies)
        for sides, sign in (added, 1), (removed, -1):
            for side, count in Counter(sides).items():
                self._copies[asset_name(name_of(side.body)), _sort_of(side), side.body.mesh] += sign * count
        self._copies = +self._copies
        if self._copies.keys() != before:
            self.aliases = _aliases(self._copies)


def asset_of(name: str, aliases: Mapping[str, str]) -> str:
    asset = asset_name(name)
    return aliases.get(asset, asset)


def _aliases(copies: Iterable[_Copy]) -> dict[str, str]:
    sorts: dict[str, set[object]] = defaultdict(set)
    meshes: dict[str, list[Mesh]] = defaultdict(list)
    for asset, sort, mesh in copies:
        sorts[asset].add(sort)
        meshes[asset].append(mesh)
    alike: dict[object, list[str]] = defaultdict(list)
    for asset, (sort, *others) in sorted(sorts.items()):
        if sort and not others:
            alike[sort].append(asset)
    joined: dict[str, str] = {}
    for assets in alike.values():
        if len(assets) > 1:
            joined |= _by_shape({asset: meshes[asset] for asset in assets})
    return {name: asset for name, asset in joined.items() if name != asset}


def _sort_of(side: Side) -> object:
    """What copies have in common at a glance. Plain meshes are copies only as linked duplicates of one size."""
    if (size := len(side.body.mesh.triangles)) > _PLAIN:
        return size
    return side.body.data and (side.body.data, *(f"{math.hypot(*axis):.2g}" for axis in side.pose[:3, :3].T.tolist()))


def _by_shape(meshes: dict[str, list[Mesh]]) -> dict[str, str]:
    """For each asset that has just one shape, the first asset that has the same."""
    assets = [
        asset
        for asset, (first, *rest) in meshes.items()
        if all(np.abs(proportions(first) - proportions(mesh)).max() <= _ALIKE for mesh in rest)
    ]
    shapes = np.array([proportions(meshes[asset][0]) for asset in assets])
    joined: dict[str, str] = {}
    left = np.arange(len(assets))
    while len(left):
        same = np.abs(shapes[left] - shapes[left[0]]).max(axis=1) <= _ALIKE
        same[0] = True
        joined |= {assets[row]: assets[left[0]] for row in left[same].tolist()}
        left = left[~same]
    return joined


def proportions(mesh: Mesh) -> Floats:
    """Four numbers that no move, turn, mirror or even scale changes, nor the order or the welding of the vertices."""
    if mesh not in _known:
        corners = mesh.vertices.astype(np.float64)[mesh.triangles].T
        areas = length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2
        if total := areas.sum():
            corners -= (corners.mean(axis=1) @ areas / total)[:, None, None]
            # A triangle's second moment is a twelfth of those of its corners and of their sum.
            points = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)
            moments = np.linalg.eigvalsh((points * areas).reshape(3, -1) @ points.reshape(3, -1).T / (12 * total))
            _known[mesh] = np.append(np.sqrt(moments.clip(0) / moments.sum()), np.log(total / moments.sum()) / 2)
        else:
            _known[mesh] = np.full(4, np.nan)
    return _known[mesh]
