"""Which findings are the ones that were accepted, and are no worse than they were."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from ..level.findings import Finding, Kind, Result, Side, Status, rank
from .acceptance import Acceptance, Party, party_of, relative_poses, shape_digest

# What a measure may grow by and still count as the same. Anything that a designer could see is more.
_LENGTH_SLACK = 5e-4
_SHARE_SLACK = 0.01
_FRAME_SLACK = 0.05
_ESTIMATE_SLACK = 1.25  # How much faster than the true depth a sound estimate of it may change.
_TURN_SLACK = 1e-4  # Radians; float32 leaves about a hundredth of this in a long chain of parents.
_FLOAT32_STEPS = 4 * 2.0**-23  # As a share of the largest coordinate: what rounding does to a position.
_CELL = 0.02  # Metres. Acceptances are filed by where `a` stands, in cells that are wider than any noise.
_MAX_TRIES = 64  # In one cell. A kit repeats a pose thousands of times, and if the first do not fit, none will.

# Within a family, a later kind is a lesser fault. No kind stands for one of another family.
_FAMILIES = (
    (Kind.DUPLICATE, Kind.CONTAINED, Kind.INTERSECTING, Kind.Z_FIGHTING, Kind.NEAR),
    (Kind.TUNNELING, Kind.COLLISION),
    (Kind.FLOATING,),
    (Kind.TOUCHING,),
)
_STANDING = {kind: (family, place) for family, kinds in enumerate(_FAMILIES) for place, kind in enumerate(kinds)}
_INSTANCE_NUMBERS = re.compile(r"\[[^\[\]]*\]")

# The family and the two objects. Instances are told apart later, since their numbers and sources' names may change.
_Key: TypeAlias = tuple[int, str, str]


class _Candidate(NamedTuple):
    """A finding, with its sides in the order of some acceptances."""

    row: int
    finding: Finding
    key: _Key
    parties: tuple[Party, Party | None]
    pose: list[float]
    noise: float  # Metres.


class _Pool:
    """The acceptances that no finding has claimed yet."""

    def __init__(self) -> None:
        self.taken: set[int] = set()
        self._spent: dict[int, int] = {}  # How many at the front of each list are taken.

    def free(self, numbers: Sequence[int]) -> Iterator[int]:
        first = self._spent.get(id(numbers), 0)
        while first < len(numbers) and numbers[first] in self.taken:
            first = self._spent[id(numbers)] = first + 1
        return (numbers[place] for place in range(first, len(numbers)) if numbers[place] not in self.taken)


class Acceptances(Sequence[Acceptance]):
    """Acceptances, filed so that matching costs in proportion to the findings. Each covers at most one finding."""

    def __init__(self, acceptances: Iterable[Acceptance] = ()) -> None:
        self._all = list(acceptances)
        self._cells: dict[_Key, dict[tuple[int, ...], list[int]]] = {}
        self._by_parties: dict[tuple[int, Party, Party | None], list[int]] = defaultdict(list)
        for number, accepted in enumerate(self._all):
            b = None if accepted.kind is Kind.FLOATING else accepted.b
            key = _key(accepted.kind, accepted.a, b)
            self._cells.setdefault(key, {}).setdefault(tuple(map(_cell, accepted.pose[:3])), []).append(number)
            self._by_parties[key[0], accepted.a, b].append(number)

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, number: int) -> Acceptance:  # type: ignore[override]
        return self._all[number]

    def match(self, findings: Sequence[Finding]) -> dict[int, tuple[int, bool]]:
        """By the row of each finding that was accepted once: the acceptance's number, and whether it still holds."""
        candidates = self._candidates(findings)
        matches: dict[int, tuple[int, bool]] = {}
        pool = _Pool()
        # The surest evidence goes first: the same names in the same place, then the place alone, then the names.
        for search in self._unmoved, self._renumbered, self._moved:
            for candidate in candidates:
                if candidate.row not in matches and (number := next(search(candidate, pool), None)) is not None:
                    pool.taken.add(number)
                    matches[candidate.row] = number, _holds(self._all[number], candidate)
        return matches

    def _candidates(self, findings: Sequence[Finding]) -> list[_Candidate]:
        found: list[tuple[int, _Key, tuple[Party, Party | None], Side, Side]] = []
        for row, finding in enumerate(findings):
            a, b = finding.a, finding.b or finding.a
            alone = finding.kind is Kind.FLOATING
            for one, other in [(a, b)] if alone else [(a, b), (b, a)]:
                parties = party_of(one), None if alone else party_of(other)
                if (key := _key(finding.kind, *parties)) in self._cells:
                    found.append((row, key, parties, one, other))
        poses = relative_poses([entry[3] for entry in found], [entry[4] for entry in found])
        origins = np.array([(one.pose, other.pose) for *_, one, other in found]).reshape(-1, 2, 4, 4)[:, :, :3, 3]
        noise = _FLOAT32_STEPS * np.abs(origins).max(axis=(1, 2), initial=0)
        return [
            _Candidate(row, findings[row], key, parties, pose, metres)
            for (row, key, parties, _, _), pose, metres in zip(found, poses.tolist(), noise.tolist(), strict=True)
        ]

    def _named(self, candidate: _Candidate, pool: _Pool) -> Iterator[int]:
        return pool.free(self._by_parties.get((candidate.key[0], *candidate.parties), ()))

    def _unmoved(self, candidate: _Candidate, pool: _Pool) -> Iterator[int]:
        return (number for number in self._named(candidate, pool) if _in_place(self._all[number], candidate))

    def _renumbered(self, candidate: _Candidate, pool: _Pool) -> Iterator[int]:
        reach = min(_position_slack(candidate), _CELL / 2)
        for cell in itertools.product(*({_cell(x - reach), _cell(x + reach)} for x in candidate.pose[:3])):
            for number in itertools.islice(pool.free(self._cells[candidate.key].get(cell, ())), _MAX_TRIES):
                if _in_place(self._all[number], candidate) and _alike(self._all[number], candidate):
                    yield number

    def _moved(self, candidate: _Candidate, pool: _Pool) -> Iterator[int]:
        start = candidate.finding.stretch.start if candidate.finding.stretch else 0.0
        return iter(sorted(self._named(candidate, pool), key=lambda n: abs((self._all[n].start or 0.0) - start)))


def apply_acceptances(result: Result, acceptances: Sequence[Acceptance]) -> Result:
    """Mark the findings that are accepted, and rank them last. Those that are marked already stay so."""
    if not acceptances or not result.findings:
        return result
    index = acceptances if isinstance(acceptances, Acceptances) else Acceptances(acceptances)
    findings = list(result.findings)
    for row, (number, holds) in index.match(findings).items():
        if holds:
            findings[row] = replace(
                findings[row], status=Status.ACCEPTED, note=index[number].note or findings[row].note
            )
    return replace(result, findings=sorted(findings, key=rank))


def _key(kind: Kind, a: Party, b: Party | None) -> _Key:
    return _STANDING[kind][0], a.object, b.object if b else ""


def _cell(metres: float) -> int:
    return round(metres / _CELL)


def _position_slack(candidate: _Candidate) -> float:
    # A frame that is turned by noise moves a far origin in proportion.
    return _LENGTH_SLACK + candidate.noise + _FLOAT32_STEPS * math.hypot(*candidate.pose[:3])


def _motion(accepted: Acceptance, candidate: _Candidate) -> tuple[float, float]:
    """How far `a` has shifted against `b`, and about how many radians it has turned."""
    return math.dist(accepted.pose[:3], candidate.pose[:3]), math.dist(accepted.pose[3:], candidate.pose[3:])


def _in_place(accepted: Acceptance, candidate: _Candidate) -> bool:
    stretch = candidate.finding.stretch
    if stretch and abs(stretch.start - (accepted.start or 0.0)) > _FRAME_SLACK:
        return False
    shift, turn = _motion(accepted, candidate)
    return shift <= _position_slack(candidate) and turn <= _TURN_SLACK


def _alike(accepted: Acceptance, candidate: _Candidate) -> bool:
    """Whether the instances are of the same sources, or of the same meshes under other names."""

    def sources(*parties: Party | None) -> list[str]:
        return [_INSTANCE_NUMBERS.sub("", party.instance or "") for party in parties if party]

    now = sources(*candidate.parties)
    return sources(accepted.a, accepted.b)[: len(now)] == now or accepted.shape == shape_digest(candidate.finding)


def _holds(accepted: Acceptance, candidate: _Candidate) -> bool:
    finding = candidate.finding
    if _STANDING[finding.kind] < _STANDING[accepted.kind]:
        return False
    if not _grew(accepted, finding, _LENGTH_SLACK + candidate.noise) and not _too_good(accepted, candidate):
        return True
    # Depth is an estimate, which may differ for the very same pair once the level is turned.
    return not finding.stretch and _in_place(accepted, candidate) and accepted.shape == shape_digest(finding)


def _too_good(accepted: Acceptance, candidate: _Candidate) -> bool:
    """A shift lessens a depth by its own length at most. Where it seems to do more, the estimates prove nothing."""
    finding = candidate.finding
    if not (finding.kind is accepted.kind is Kind.INTERSECTING and finding.depth and accepted.depth):
        return False
    shift, turn = _motion(accepted, candidate)
    gain = accepted.depth - finding.depth - _position_slack(candidate)
    return turn <= _TURN_SLACK and gain > _ESTIMATE_SLACK * shift and accepted.shape == shape_digest(finding)


def _grew(accepted: Acceptance, finding: Finding, slack: float) -> bool:
    def above(now: float | None, then: float | None, slack: float) -> bool:
        return (now or 0.0) > (then or 0.0) + slack

    if finding.kind is Kind.FLOATING:
        if finding.distance is None or accepted.distance is None:
            return accepted.distance is not None
        return above(finding.distance, accepted.distance, slack)
    if finding.kind is Kind.NEAR:
        return accepted.kind is Kind.NEAR and above(accepted.distance, finding.distance, slack)
    if accepted.kind is Kind.DUPLICATE:
        return False
    if finding.stretch and finding.kind is accepted.kind:
        length = (accepted.end or 0.0) - (accepted.start or 0.0)
        if above(finding.stretch.end - finding.stretch.start, length, _FRAME_SLACK + _SHARE_SLACK * length):
            return True
    area = accepted.area or 0.0
    return above(finding.depth, accepted.depth, slack) or above(finding.area, area, _SHARE_SLACK * area + slack**2)
