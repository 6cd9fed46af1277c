"""A result as the rows of a list: filtered, sorted and folded, with one row active."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ....core.level.findings import Finding, Kind, Status
from ....core.triage.groups import Group, Grouper, fold_groups

ORDERS: dict[str, Callable[[Finding], Any] | None] = {
    "SEVERITY": None,  # As the result has them.
    "SIZE": lambda finding: -(finding.depth or finding.distance or finding.length or 0.0),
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

    @property
    def key(self) -> Hashable:
        """The same from one check to the next."""
        return self.group.key if self.group else (self.finding.id, self.finding.status)


class Listing:
    def __init__(self) -> None:
        self.shown: list[Finding] = []
        self.rows: list[Row] = []
        self.counts: Counter[Kind] = Counter()  # Of findings that are not accepted, whatever the filters.
        self.accepted = 0
        self.unfolded: set[Hashable] = set()
        self.ticked: set[Hashable] = set()  # Rows' keys.
        self.index = -1
        self._findings: Sequence[Finding] = ()
        self._filters = Filters()
        self._grouper = Grouper()
        self._groups: list[Group] = []
        self._chosen: Row | None = None
        self._last_ticked: Hashable = None
        self._place = 0  # Where the chosen row last stood, so that Next goes on from there once it is mended.

    @property
    def active(self) -> Row | None:
        return self.rows[self.index] if self.index >= 0 else None

    @property
    def chosen(self) -> list[Finding]:
        """What a button acts on: the findings of the ticked rows, or else of the active one."""
        rows = [row for row in self.rows if row.key in self.ticked] if self.ticked else []
        return list(dict.fromkeys(f for row in rows or filter(None, [self.active]) for f in row.findings))

    def tick(self, index: int, *, extend: bool = False) -> None:
        """Tick a row or take its tick away. `extend` ticks all from the row that was last ticked, or is active."""
        if not 0 <= index < len(self.rows):
            return
        if extend:
            keys = [row.key for row in self.rows]
            start = keys.index(self._last_ticked) if self._last_ticked in keys else max(self.index, 0)
            self.ticked.update(keys[min(start, index) : max(start, index) + 1])
        else:
            self.ticked ^= {self.rows[index].key}
        self._last_ticked = self.rows[index].key

    def tick_all(self, ticked: bool) -> None:
        self.ticked = {row.key for row in self.rows if ticked and not row.nested}
        self._last_ticked = None

    def following(self) -> Finding | None:
        """The first finding after the active row that is still to be judged, and is not among the chosen."""
        chosen, start = set(self.chosen), self.index + 1
        rows = self.rows[start:] + self.rows[:start]
        waiting = (row.finding for row in rows if row.finding.status is Status.NEW and not row.finding.must_fix)
        return next((finding for finding in waiting if finding not in chosen), None)

    def go_to(self, finding: Finding) -> None:
        """Make the row that holds this pair active: its own if it is listed, and else its group's."""
        holders = [(row, index) for index, row in enumerate(self.rows) if any(_same(f, finding) for f in row.findings)]
        nested = self._chosen is not None and self._chosen.nested
        if holders:
            self.choose(holders[-1 if nested else 0][1])

    def update(self, findings: Sequence[Finding], filters: Filters) -> None:
        if findings is self._findings and filters == self._filters:
            return
        self._findings, self._filters = findings, filters
        unjudged = Status.NEW  # Looking up a member of an enum takes longer than the rest of the loop.
        new = [finding for finding in findings if finding.status is unjudged]
        self.counts = Counter([finding.kind for finding in new])
        self.accepted = len(findings) - len(new)
        self.shown = _filtered(findings if filters.accepted else new, filters)
        groups = self._grouper.group(self.shown) if filters.grouped else []
        # Groups that are folded together are ranked anew, which would undo any other order.
        self._groups = groups if ORDERS[filters.order] else fold_groups(groups)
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
            if self.active and self.active.nested and self.active.finding in group.findings:
                self._chosen = Row(self.active.finding, group)
            self._lay_out()

    def _lay_out(self) -> None:
        chosen = self._chosen and self._successor(self._chosen)
        if chosen and chosen.group and self._chosen and not self._chosen.group:
            # The pair that is being worked on has joined a group, and Accept must not reach the others unasked.
            self.unfolded.add(chosen.group.key)
            chosen = Row(chosen.finding, nested=True)
        self.rows = [row for group in self._groups for row in self._rows_of(group)] or list(map(Row, self.shown))
        self.index = -1
        if self.ticked:
            self.ticked &= {row.key for row in self.rows}
        if chosen:
            self.choose(next(index for index, row in enumerate(self.rows) if _is_place_of(row, chosen)))
            self.rows[self.index] = self._chosen = self.rows[self.index]._replace(finding=chosen.finding)

    def _rows_of(self, group: Group) -> list[Row]:
        if len(group.findings) == 1:
            return [Row(group.worst)]
        members = group.findings if group.key in self.unfolded else ()
        return [Row(group.worst, group), *(Row(finding, nested=True) for finding in members)]

    def _successor(self, row: Row) -> Row | None:
        """The same pair as it is now, with the group that holds it; or else what is left of the row's group."""
        objects = {side.body.object for side in (row.finding.a, row.finding.b) if side}
        twin = next((f for f in self.shown if f.a.body.object in objects and _same(f, row.finding)), None)
        for group in self._groups:
            if twin in group.findings if twin else row.group and row.group.key == group.key:
                return Row(twin or group.worst, group if len(group.findings) > 1 else None)
        return Row(twin) if twin else None


def _is_place_of(row: Row, wanted: Row) -> bool:
    return row.group is wanted.group and (row.group is not None or row.finding is wanted.finding)


def _same(one: Finding, other: Finding) -> bool:
    return one.labels == other.labels and (
        one.id == other.id if any(f.stretch or f.clip or f.is_local for f in (one, other)) else True
    )


def _filtered(findings: Sequence[Finding], filters: Filters) -> list[Finding]:
    shown = [finding for finding in findings if finding.kind not in filters.hidden_kinds]
    for word in filters.search.casefold().split():
        shown = [
            finding
            for finding in shown
            if word in " ".join([*finding.labels, finding.note, *finding.names.values()]).casefold()
        ]
    key = ORDERS[filters.order]
    return sorted(shown, key=key) if key else shown
