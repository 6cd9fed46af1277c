"""All that is drawn for one review, rebuilt only where it has changed."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from ....core.base.arrays import Floats
from ....core.level.findings import Finding, Kind, Side
from .pages import Book, Sketch
from .standins import Wireframes, is_within
from .strokes import active_strokes, ghost_strokes, inked

SWEPT_KINDS = Kind.COLLISION, Kind.TUNNELING


class Subjects(NamedTuple):
    """What a picture is of."""

    shown: Sequence[Finding]
    doubtful: Set[str]  # Objects whose findings are not drawn.
    overlapping: Mapping[Finding, Finding]  # What stands for each collision on this frame.
    active: Finding | None
    frame: float


class Picture:
    def __init__(self, within: Set[str] | None) -> None:
        self.book = Book()
        self.active: Finding | None = None
        self.highlight = Sketch()  # The active finding, and the ghosts of what tunnels around this frame.
        self.stand_ins = Wireframes(within)
        self.spans = {kind: _spans([]) for kind in SWEPT_KINDS}
        self.active_span = _spans([])
        self._within = within
        self._subjects: Subjects | None = None

    def update(self, subjects: Subjects) -> None:
        old, self._subjects = self._subjects, subjects
        shown, doubtful, overlapping, active, frame = subjects
        if old and shown is old.shown and subjects[1:] == old[1:]:
            return
        trusted = self._trusted(shown, doubtful)
        swept = [finding for finding in trusted if finding.stretch]
        self.spans = {kind: _spans([finding for finding in swept if finding.kind is kind]) for kind in SWEPT_KINDS}
        # A collision shows only on its own frames.
        self.book.show([overlapping.get(f, f) for f in trusted if f.kind is not Kind.COLLISION or f in overlapping])

        chosen = self._trusted([active] if active else [], doubtful)
        self.active = overlapping.get(chosen[0], chosen[0]) if chosen else None
        self.active_span = _spans(chosen)
        passing = [finding for finding in swept if finding is not active and _is_between_ticks(finding, frame)]
        strokes = [(finding.kind, stroke) for finding in passing for stroke in ghost_strokes(finding)]
        if self.active:
            strokes += inked(self.active, active_strokes(self.active))
        self.highlight = Sketch(strokes)

    def _trusted(self, findings: Sequence[Finding], doubtful: Set[str]) -> Sequence[Finding]:
        def shows(side: Side | None) -> bool:
            return side is None or (side.body.object not in doubtful and is_within(side.body, self._within))

        if not doubtful and self._within is None:
            return findings
        return [finding for finding in findings if shows(finding.a) and shows(finding.b)]


def _spans(findings: Sequence[Finding]) -> Floats:
    return np.array([(f.stretch.start, f.stretch.end) for f in findings if f.stretch]).reshape(-1, 2)


def _is_between_ticks(finding: Finding, frame: float) -> bool:
    stretch = finding.stretch
    if stretch is None or stretch.tick_before is None or stretch.tick_after is None:
        return False
    # With several ticks to a frame, neither need be a whole frame.
    return bool(np.floor(stretch.tick_before) <= frame <= np.ceil(stretch.tick_after))
