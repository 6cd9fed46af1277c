"""Which findings are the ones that were accepted, and are no worse than they were."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from ..level.findings import Finding, Kind, Result, Side, Status, rank
from .acceptance import (
    Acceptance,
    Party,
    PosedFinding,
    holds,
    in_place,
    party_of,
    posed_sides,
    relative_poses,
    shape_digest,
)

_CELL = 0.02  # Metres. Acceptances are filed by where `a` stands, in cells that are wider than any noise.
_MAX_TRIES = 64  # In one cell. A kit repeats a pose thousands of times, and if the first do not fit, none will.
_NEARBY = 1.0  # Metres. A local finding that is further than this from an accepted one is another finding.
_INSTANCE_NUMBERS = re.compile(r"\[[^\[\]]*\]")

# The family and the two objects. Instances are told apart later, since their numbers and sources' names may change.
_Key: TypeAlias = tuple[str, str, str]


@dataclass(frozen=True, slots=True, kw_only=True)
class MustFix(Acceptance):
    """The opposite verdict. It finds its finding in the same way, and holds however that has changed."""


class _Candidate(NamedTuple):
    """A finding between two objects that have acceptances."""

    row: int
    key: _Key
    parties: tuple[Party, Party | None]
    seen: PosedFinding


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
        self.has_must_fix = any(isinstance(each, MustFix) for each in self._all)
        self._cells: dict[_Key, dict[tuple[int, ...], list[int]]] = {}
        self._by_parties: dict[tuple[str, Party, Party | None], list[int]] = defaultdict(list)
        for number, accepted in enumerate(self._all):
            b = None if accepted.kind.traits.single else accepted.b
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
                    matches[candidate.row] = number, holds(self._all[number], candidate.seen)
        return matches

    def _candidates(self, findings: Sequence[Finding]) -> list[_Candidate]:
        found: list[tuple[int, _Key, tuple[Party, Party | None], Side, Side]] = []
        for row, finding in enumerate(findings):
            a, b = posed_sides(finding)
            named = party_of(finding.a), party_of(finding.b) if finding.b and not finding.kind.traits.single else None
            orders = [(named, a, b)]
            if named[1] and not finding.is_local:
                orders.append(((named[1], named[0]), b, a))
            for parties, one, other in orders:
                if (key := _key(finding.kind, *parties)) in self._cells:
                    found.append((row, key, parties, one, other))
        poses = relative_poses([entry[3:] for entry in found])
        origins = np.array([(one.pose, other.pose) for *_, one, other in found]).reshape(-1, 2, 4, 4)[:, :, :3, 3]
        coordinates = np.abs(origins).max(axis=(1, 2), initial=0).tolist()
        return [
            _Candidate(row, key, parties, PosedFinding(findings[row], one, other, pose, coordinate))
            for (row, key, parties, one, other), pose, coordinate in zip(
                found, poses.tolist(), coordinates, strict=True
            )
        ]

    def _named(self, candidate: _Candidate, pool: _Pool) -> Iterator[int]:
        return pool.free(self._by_parties.get((candidate.key[0], *candidate.parties), ()))

    def _unmoved(self, candidate: _Candidate, pool: _Pool) -> Iterator[int]:
        return (number for number in self._named(candidate, pool) if in_place(self._all[number], candidate.seen))

    def _renumbered(self, candidate: _Candidate, pool: _Pool) -> Iterator[int]:
        reach = min(candidate.seen.position_slack, _CELL / 2)
        for cell in itertools.product(*({_cell(x - reach), _cell(x + reach)} for x in candidate.seen.pose[:3])):
            for number in itertools.islice(pool.free(self._cells[candidate.key].get(cell, ())), _MAX_TRIES):
                if in_place(self._all[number], candidate.seen) and _alike(self._all[number], candidate):
                    yield number

    def _moved(self, candidate: _Candidate, pool: _Pool) -> Iterator[int]:
        finding = candidate.seen.finding
        named = (number for number in self._named(candidate, pool) if self._all[number].clip == finding.clip)
        if finding.is_local:
            away = sorted((math.dist(self._all[number].pose[:3], candidate.seen.pose[:3]), number) for number in named)
            return (number for distance, number in away if distance <= _NEARBY)
        start = finding.stretch.start if finding.stretch else 0.0
        return iter(sorted(named, key=lambda number: abs(self._all[number].start - start)))


def apply_acceptances(result: Result, acceptances: Sequence[Acceptance]) -> Result:
    """Mark the findings that are accepted, and rank them last. Those that are marked already stay so.

    What must be fixed is marked too, and is taken back from the rules that hid it.
    """
    if not acceptances or not (result.findings or result.hidden):
        return result
    index = acceptances if isinstance(acceptances, Acceptances) else Acceptances(acceptances)
    hidden = result.hidden if index.has_must_fix else {}
    findings, shown = [*result.findings, *hidden], len(result.findings)
    # In a part of a level, what covers a patch may have been left out.
    judged = [replace(f, visible_area=None) for f in findings] if result.level.partial else findings
    for row, (number, still) in index.match(judged).items():
        if isinstance(index[number], MustFix):
            findings[row] = replace(findings[row], must_fix=True, note=index[number].note)
        elif still and not findings[row].must_fix:
            findings[row] = replace(
                findings[row], status=Status.ACCEPTED, note=index[number].note or findings[row].note
            )
    back = {old: new for old, new in zip(hidden, findings[shown:], strict=True) if new.must_fix}
    return replace(
        result,
        findings=sorted([*findings[:shown], *back.values()], key=rank),
        hidden={finding: rule for finding, rule in result.hidden.items() if finding not in back},
        hidden_by_rules=result.hidden_by_rules - len(back),
    )


def _key(kind: Kind, a: Party, b: Party | None) -> _Key:
    return kind.family, a.object, b.object if b else ""


def _cell(metres: float) -> int:
    return round(metres / _CELL)


def _alike(accepted: Acceptance, candidate: _Candidate) -> bool:
    """Whether the instances are of the same sources, or of the same meshes under other names."""

    def sources(*parties: Party | None) -> list[str]:
        return [_INSTANCE_NUMBERS.sub("", party.instance or "") for party in parties if party]

    now = sources(*candidate.parties)
    return sources(accepted.a, accepted.b)[: len(now)] == now or accepted.shape == shape_digest(candidate.seen.finding)
