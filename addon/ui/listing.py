"""A result as the rows of a list: filtered, sorted and folded, with one row active."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ...core.level.findings import Finding, Kind, Status
from ...core.triage.groups import Group, fold_groups, group_findings

ORDERS: dict[str, Callable[[Finding], Any] | None] = {
    "SEVERITY": None,  # As the result has them.
    "SIZE": lambda finding: -(finding.depth or finding.distance or 0.0),
    "NAME": lambda finding: finding.a.body.label.casefold(),
    "TIME": lambda finding: finding.frame,
}


class Filters(NamedTuple):
    search: str = ""
    hidden_kinds: frozenset[Kind] = frozenset()
    accepted: bool = False
    grouped: bool = True
    order: str = "SEVERITY"


class Row(NamedTuple):
    finding: Finding  # For a group, its first.
    group: Group | None = None
    nested: bool = False

    @property
    def findings(self) -> list[Finding]:
        return self.group.findings if self.group else [self.finding]


class Listing:
    def __init__(self) -> None:
        self.shown: list[Finding] = []
        self.rows: list[Row] = []
        self.counts: Counter[Kind] = Counter()  # Of findings that are not accepted, whatever the filters.
        self.accepted = 0
        self.unfolded: set[Hashable] = set()
        self.index = -1
        self._findings: Sequence[Finding] = ()
        self._filters = Filters()
        self._chosen: Row | None = None
        self._place = 0  # Where the chosen row last stood, so that Next goes on from there once it is mended.

    @property
    def active(self) -> Row | None:
        return self.rows[self.index] if self.index >= 0 else None

    def update(self, findings: Sequence[Finding], filters: Filters) -> None:
        if findings is self._findings and filters == self._filters:
            return
        self._findings, self._filters = findings, filters
        new = [finding for finding in findings if finding.status is Status.NEW]
        self.counts = Counter(finding.kind for finding in new)
        self.accepted = len(findings) - len(new)
        self.shown = _filtered(findings if filters.accepted else new, filters)
        self._lay_out()

    def choose(self, index: int) -> None:
        if 0 <= index < len(self.rows):
            self.index = self._place = index
            self._chosen = self.rows[index]

    def step(self, by: int) -> None:
        start = self.index if self.index >= 0 else self._place - (by > 0)
        if self.rows:
            self.choose((start + by) % len(self.rows))

    def fold(self, index: int) -> None:
        """Fold or unfold the group in this row."""
        if 0 <= index < len(self.rows) and (group := self.rows[index].group):
            self.unfolded ^= {group.key}
            self._lay_out()

    def _lay_out(self) -> None:
        if self._filters.grouped:
            self.rows = [row for group in fold_groups(group_findings(self.shown)) for row in self._rows_of(group)]
        else:
            self.rows = list(map(Row, self.shown))
        self.index = -1
        if self._chosen:
            self.choose(self._find(self._chosen))

    def _rows_of(self, group: Group) -> list[Row]:
        if len(group.findings) == 1:
            return [Row(group.worst)]
        members = group.findings if group.key in self.unfolded else ()
        return [Row(group.worst, group), *(Row(finding, nested=True) for finding in members)]

    def _find(self, chosen: Row) -> int:
        """The row that stands for an earlier one: the same group, the same pair, or the group that holds the pair."""
        if chosen.group:
            key = chosen.group.key
            for index, row in enumerate(self.rows):
                if row.group and row.group.key == key:
                    return index
        objects = {side.body.object for side in (chosen.finding.a, chosen.finding.b) if side}
        twins = {each for each in self.shown if each.a.body.object in objects and _same(each, chosen.finding)}
        holders = [index for index, row in enumerate(self.rows) if not twins.isdisjoint(row.findings)] if twins else []
        if not holders:
            return -1
        group = self.rows[holders[-1]].group
        if group and not chosen.group:
            # Stay on the pair that is being worked on, though its group is folded.
            self.rows[holders[-1]] = Row(min(twins, key=group.findings.index), group)
        return holders[-1]


def _same(one: Finding, other: Finding) -> bool:
    return one.labels == other.labels and (one.id == other.id if one.stretch or other.stretch else True)


def _filtered(findings: Sequence[Finding], filters: Filters) -> list[Finding]:
    shown = [finding for finding in findings if finding.kind not in filters.hidden_kinds]
    for word in filters.search.casefold().split():
        shown = [finding for finding in shown if word in " ".join([*finding.labels, finding.note]).casefold()]
    key = ORDERS[filters.order]
    return sorted(shown, key=key) if key else shown
