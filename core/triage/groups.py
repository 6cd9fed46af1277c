"""Findings of one kind between the same two assets, folded into one row, and the rules that would hide them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

from ..level.filters import asset_name, escape
from ..level.findings import Finding, Kind, Side, Status, rank
from ..level.rules import Effect, Rule, Selector
from .assets import Assets, asset_of, name_of
from .rules import SINKING_KINDS, allowance_needed

ANY = "*"
SCREEN_ROWS = 20
_FEWEST_TO_FOLD = 3
_MOST_PLACES = 8  # Of one kind, that get a row each.
_MOST_NAMES = 2  # Of an asset that goes by many.
NOTHING = ""  # The asset of a `b` that is None.

_Key: TypeAlias = tuple[Kind, Status, str, str, bool, str | None]


@dataclass(frozen=True, eq=False)
class Group:
    kind: Kind
    status: Status
    a: str  # Assets, in the order of the worst finding's sides. `a` is ANY in a group that has `parts`.
    b: str
    findings: list[Finding]  # Worst first.
    parts: tuple["Group", ...] = ()  # What was folded into it.
    aliases: Mapping[str, str] = field(default_factory=dict)  # As `Assets` has them.

    @property
    def worst(self) -> Finding:
        return self.findings[0]

    @property
    def key(self) -> _Key:
        """The same from one check to the next."""
        return _key(self.worst, self.a, self.b)

    @property
    def patterns(self) -> tuple[str, str]:
        """How each side is shown: `Tree.*` for several objects, and the name itself for one."""
        if len(self.findings) == 1:
            return _name(self.worst.a), _name(self.worst.b)
        sides = {_name(side) for finding in self.findings for side in (finding.a, finding.b)}
        a, b = ({name for name in sides if asset_of(name, self.aliases) == own} for own in (self.a, self.b))
        if self.a != ANY:
            return _pattern(a), _pattern(b)
        return ANY if self.b else _pattern({_name(finding.a) for finding in self.findings}), _pattern(b)

    @cached_property
    def names(self) -> tuple[str, str]:
        """`a` and `b`, except that an object that is in every finding does not go by the name of one of its copies."""
        own = [{_asset(finding.a), _asset(finding.b)} for finding in self.findings]
        a, b = _asset(self.worst.a), _asset(self.worst.b)
        return a if all(a in each for each in own) else self.a, b if all(b in each for each in own) else self.b

    @property
    def label(self) -> str:
        return " \N{MULTIPLICATION SIGN} ".join(filter(None, self.patterns))


def group_findings(findings: Iterable[Finding]) -> list[Group]:
    """Groups in the order of their first findings. What is accepted, or must be fixed, is grouped apart.

    Those that are probably meant for the same reason are one group, whatever their assets.
    """
    return Grouper().group(list(findings))


class Grouper:
    """`group_findings` for a list that changes a little at a time: it looks only into the findings that are new."""

    def __init__(self) -> None:
        self._assets = Assets()
        self._keys: dict[Finding, _Key] = {}

    def group(self, findings: Sequence[Finding]) -> list[Group]:
        self._follow(set(findings))
        apart = _few_places(findings)
        members: dict[tuple[_Key, Finding | None], list[Finding]] = defaultdict(list)
        for finding in findings:
            members[self._keys[finding], finding if finding in apart else None].append(finding)
        aliases, groups = self._assets.aliases, []
        excused: dict[tuple[Kind, Status, str], list[Group]] = defaultdict(list)
        for ((kind, status, _, _, must_fix, excuse), _), own in members.items():
            groups.append(Group(kind, status, *_assets(own[0], aliases), own, aliases=aliases))
            if excuse and not must_fix:
                excused[kind, status, excuse].append(groups[-1])
        merged: dict[Group, Group] = {}
        for parts in excused.values():
            if len(parts) > 1:
                merged |= dict.fromkeys(parts, _folded(tuple(parts), NOTHING))
        return list(dict.fromkeys(merged.get(group, group) for group in groups))

    def _follow(self, findings: set[Finding]) -> None:
        new, gone, before = findings.difference(self._keys), self._keys.keys() - findings, self._assets.aliases
        self._assets.update(*((side for f in some for side in (f.a, f.b) if side) for some in (new, gone)))
        for finding in gone:
            del self._keys[finding]
        aliases = self._assets.aliases
        for finding in new if aliases == before else findings:
            self._keys[finding] = _key(finding, *_assets(finding, aliases))


def fold_groups(groups: Sequence[Group], rows: int = SCREEN_ROWS) -> list[Group]:
    """While there are more groups than rows, merge those of one kind that share an asset, most often the ground."""
    sharing: dict[tuple[Kind, Status, str], list[Group]] = defaultdict(list)
    apart = _few_places(finding for group in groups if group.kind.traits.local for finding in group.findings)
    for group in groups:
        kept = group.worst.must_fix or group.worst.is_meant or group.worst in apart
        for asset in () if kept else dict.fromkeys((group.b, group.a)):
            sharing[group.kind, group.status, asset].append(group)
    counts = Counter(group.status for group in groups)
    merged: dict[Group, Group] = {}
    for (_, status, asset), members in sorted(sharing.items(), key=lambda item: -len(item[1])):
        parts = tuple(group for group in members if group not in merged)
        if counts[status] > rows and len(parts) >= _FEWEST_TO_FOLD:
            merged |= dict.fromkeys(parts, _folded(parts, asset))
            counts[status] -= len(parts) - 1
    return list(dict.fromkeys(merged.get(group, group) for group in groups))


def rules_for(findings: Sequence[Finding], effect: Effect | None = None, *, assets: bool = True) -> list[Rule]:
    """The rules that hide these findings. Each pair of assets gets its own allowance, and equal ones share a rule."""
    alike: dict[object, list[Finding]] = defaultdict(list)
    pairs: dict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        pairs[finding.kind, *sorted((_asset(finding.a), _asset(finding.b)))].append(finding)
    shared = Counter(asset for own in pairs.values() for asset in {_asset(own[0].a), _asset(own[0].b)})
    for own in pairs.values():
        rule = rule_for(own, effect, assets=assets)
        # Without an asset in common, one rule for two pairs would also cover each with the other's partner.
        common = max(sorted({_asset(own[0].a), _asset(own[0].b)}), key=shared.__getitem__)
        alike[rule.effect, rule.length, rule.kinds, common] += own
    return [rule_for(own, effect, assets=assets) for own in alike.values()]


def rule_for(findings: Sequence[Finding], effect: Effect | None = None, *, assets: bool = True) -> Rule:
    """One rule that hides them all: for all copies of its assets, or else only for the objects in it.

    Without an `effect`, it allows what is only sunk, down to the next centimetre, and ignores any other kind.
    """
    kinds = frozenset(finding.kind for finding in findings)
    depth = max(map(allowance_needed, findings))
    if effect is None:
        effect = Effect.ALLOW if kinds <= SINKING_KINDS else Effect.IGNORE
    if math.isinf(depth) and effect is Effect.ALLOW:
        effect = Effect.IGNORE
    a, b = _selectors(findings, assets)
    if effect is Effect.IGNORE:
        return Rule(effect, a, b, kinds=kinds)
    if effect is Effect.CLEARANCE:
        return Rule(effect, a, b, _next_centimetre(max(finding.distance or 0.0 for finding in findings)))
    usual = kinds <= SINKING_KINDS and not any(finding.flicker for finding in findings)
    return Rule(effect, a, b, _next_centimetre(depth), frozenset() if usual else kinds)


def _few_places(findings: Iterable[Finding]) -> set[Finding]:
    """Those that keep a row each. A hole in the floor is not one problem with the level's edge, though of one asset."""
    places: dict[tuple[Kind, Status], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.kind.traits.local:
            places[finding.kind, finding.status].append(finding)
    return {finding for own in places.values() if len(own) <= _MOST_PLACES for finding in own}


def _key(finding: Finding, a: str, b: str) -> _Key:
    return finding.kind, finding.status, min(a, b), max(a, b), finding.must_fix, _excuse(finding)


def _assets(finding: Finding, aliases: Mapping[str, str]) -> tuple[str, str]:
    return asset_of(_name(finding.a), aliases), asset_of(_name(finding.b), aliases)


def _excuse(finding: Finding) -> str | None:
    """Why it is probably meant, if it is: its reason, or that it is parked beside the level."""
    return "parked" if finding.is_alone else finding.reason if finding.reason and finding.is_meant else None


def _folded(parts: tuple[Group, ...], shared: str) -> Group:
    findings = sorted((finding for part in parts for finding in part.findings), key=rank)
    return replace(parts[0], a=ANY, b=shared, findings=findings, parts=parts)


def _pattern(names: Iterable[str]) -> str:
    copies = defaultdict(list)
    for name in sorted(names):
        copies[asset_name(name)].append(name)
    shown = [own[0] if len(own) == 1 else f"{asset}.*" for asset, own in copies.items()]
    more = len(shown) - _MOST_NAMES
    return ", ".join(shown) if more <= 1 else f"{', '.join(shown[:_MOST_NAMES])} +{more}"


def _name(side: Side | None) -> str:
    return name_of(side.body) if side else NOTHING


def _asset(side: Side | None) -> str:
    return asset_name(_name(side))


def _selectors(findings: Sequence[Finding], assets: bool) -> tuple[Selector, Selector]:
    # The asset that most findings share goes second, whichever side it is on in each.
    counts = Counter(asset for finding in findings for asset in dict.fromkeys((_asset(finding.b), _asset(finding.a))))
    common = counts.most_common(1)[0][0]
    patterns: tuple[dict[str, None], dict[str, None]] = {}, {}
    for finding in findings:
        sides = (finding.a, finding.b) if _asset(finding.b) == common else (finding.b, finding.a)
        # The copies of a parked piece must not float, nor those of a tile at the level's edge border a hole.
        copies = assets and not finding.is_alone and not finding.kind.traits.local
        for side, found in zip(sides, patterns, strict=True):
            found[ANY if side is None else f"{escape(_asset(side))}.*" if copies else escape(_name(side))] = None
    a, b = (Selector(ANY if ANY in found else ", ".join(sorted(found))) for found in patterns)
    return a, b


def _next_centimetre(metres: float) -> float:
    return math.floor(round(metres * 100, 2) + 1) / 100
