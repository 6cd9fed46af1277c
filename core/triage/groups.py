"""Findings of one kind between the same two assets, folded into one row, and the rules that would hide them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..level.findings import Finding, Kind, Side, Status
from .model import Effect, Rule, Selector
from .patterns import asset_name, escape
from .rules import SINKING_KINDS

NOTHING = ""  # The asset below a floating prop that has nothing below it.


@dataclass(frozen=True, eq=False)
class Group:
    kind: Kind
    status: Status
    a: str  # Assets, in the order of the worst finding's sides.
    b: str
    findings: list[Finding]  # Worst first.

    @property
    def worst(self) -> Finding:
        return self.findings[0]

    @property
    def key(self) -> tuple[Kind, Status, str, str]:
        """The same from one check to the next."""
        return _key(self.worst)

    @property
    def patterns(self) -> tuple[str, str]:
        """How each side is shown: `Tree.*` for several objects, and the name itself for one."""
        names: dict[str, set[str]] = {self.a: set(), self.b: set()}
        for finding in self.findings:
            for name in _name(finding.a), _name(finding.b):
                names[asset_name(name)].add(name)
        if len(self.findings) == 1:
            return _name(self.worst.a), _name(self.worst.b)
        a, b = (min(names[asset]) if len(names[asset]) == 1 else f"{asset}.*" for asset in (self.a, self.b))
        return a, b

    @property
    def label(self) -> str:
        return " \N{MULTIPLICATION SIGN} ".join(filter(None, self.patterns))


def group_findings(findings: Iterable[Finding]) -> list[Group]:
    """Groups in the order of their first findings. Accepted findings are grouped apart from new ones."""
    groups: dict[tuple[Kind, Status, str, str], Group] = {}
    for finding in findings:
        key = _key(finding)
        if key not in groups:
            groups[key] = Group(finding.kind, finding.status, _asset(finding.a), _asset(finding.b), [])
        groups[key].findings.append(finding)
    return list(groups.values())


def rule_for(findings: Sequence[Finding], effect: Effect | None = None, *, assets: bool = True) -> Rule:
    """A rule that hides a finding or a group: for all copies of its assets, or else only for the objects in it.

    Without an `effect`, it allows what is only sunk, down to the next centimetre, and ignores any other kind.
    """
    kinds = frozenset(finding.kind for finding in findings)
    depths = [finding.depth for finding in findings if finding.depth is not None]
    if effect is None:
        effect = Effect.ALLOW if kinds <= SINKING_KINDS else Effect.IGNORE
    if len(depths) < len(findings) and effect is Effect.ALLOW:
        effect = Effect.IGNORE
    a, b = _selectors(findings, assets)
    if effect is Effect.IGNORE:
        return Rule(effect, a, b, kinds=kinds)
    if effect is Effect.CLEARANCE:
        return Rule(effect, a, b, _next_centimetre(max(finding.distance or 0.0 for finding in findings)))
    usual = kinds <= SINKING_KINDS and not any(finding.area for finding in findings)
    return Rule(effect, a, b, _next_centimetre(max(depths)), frozenset() if usual else kinds)


def _name(side: Side | None) -> str:
    return (side.body.source or side.body.object) if side else NOTHING


def _asset(side: Side | None) -> str:
    return asset_name(_name(side))


def _key(finding: Finding) -> tuple[Kind, Status, str, str]:
    a, b = _asset(finding.a), _asset(finding.b)
    return (finding.kind, finding.status, a, b) if a <= b else (finding.kind, finding.status, b, a)


def _selectors(findings: Sequence[Finding], assets: bool) -> tuple[Selector, Selector]:
    patterns: tuple[dict[str, None], dict[str, None]] = {}, {}
    for finding in findings:
        sides = [finding.a, finding.b]
        if _asset(finding.a) != _asset(findings[0].a) == _asset(finding.b):
            sides.reverse()
        for side, found in zip(sides, patterns, strict=True):
            found["*" if side is None else f"{escape(_asset(side))}.*" if assets else escape(_name(side))] = None
    a, b = (Selector("*" if "*" in found else ", ".join(found)) for found in patterns)
    return a, b


def _next_centimetre(metres: float) -> float:
    return math.floor(round(metres * 100, 2) + 1) / 100
