"""Strokes gathered into a few arrays, so that a redraw costs the same for ten findings as for thousands."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from gpu.types import GPUBatch

from ....core.base.arrays import Floats, chunks
from ....core.level.findings import Finding, Kind
from ....core.level.kinds import Color
from .strokes import Pen, Stroke, corners_of, is_outlined, plain_strokes, width_of, with_color_keys

ColorKey: TypeAlias = Kind | Color | None  # Whose colour to draw in. None: the stand-ins'.

# A change to one finding rebuilds its page, and each page costs a few draw calls.
FINDINGS_PER_PAGE = 128


class StrokeBuffer:
    """Vertices for each colour and pen. They go to the GPU when first drawn, since there is none in the background."""

    def __init__(self, strokes: Iterable[tuple[ColorKey, Stroke]] = ()) -> None:
        parts: dict[tuple[ColorKey, Pen], list[Floats]] = defaultdict(list)
        for color_key, (pen, points) in strokes:
            if len(points):
                parts[color_key, pen].append(points.reshape(-1, 3))
        self.vertices = {key: np.concatenate(arrays, dtype=np.float32) for key, arrays in parts.items()}
        self.batches: dict[tuple[ColorKey, Pen], GPUBatch] = {}


class FindingStrokes(NamedTuple):
    """One finding, ready to go on a page."""

    strokes: list[tuple[Kind, Stroke]]
    dot: tuple[float, ...]  # Its place, and how wide it is drawn. A dot stands in for it from too far away.


class Page(StrokeBuffer):
    def __init__(self, traces: Mapping[Finding, FindingStrokes]) -> None:
        super().__init__(stroke for trace in traces.values() for stroke in trace.strokes)
        self.findings = frozenset(traces)
        dots = defaultdict(list)
        for finding, trace in traces.items():
            dots[finding.kind].append(trace.dot)
        self.dots: dict[Kind, Floats] = {kind: np.array(rows) for kind, rows in dots.items()}


class PagedBuffers:
    """The pages for a changing set of findings."""

    def __init__(self) -> None:
        self.pages: list[Page] = []
        self._traces: dict[Finding, FindingStrokes] = {}  # Also of findings that a filter hides for the moment.
        self._most_shown = FINDINGS_PER_PAGE

    def show(self, findings: Sequence[Finding]) -> None:
        wanted = set(findings)
        kept = [page for page in self.pages if page.findings <= wanted]
        wanted.difference_update(*(page.findings for page in kept))
        unplaced = [finding for finding in findings if finding in wanted]
        # New findings get pages of their own: during a drag, they are the ones that change again.
        known = [finding for finding in unplaced if finding in self._traces]
        new = [finding for finding in unplaced if finding not in self._traces]
        for finding in new:
            strokes = list(with_color_keys(finding, plain_strokes(finding)))
            self._traces[finding] = FindingStrokes(strokes, (*finding.point, _drawn_width(finding)))
        self.pages = kept + self._paginate(known) + self._paginate(new)
        self._most_shown = max(self._most_shown, len(findings))
        if len(self._traces) > 2 * self._most_shown:
            self._traces = {finding: self._traces[finding] for finding in findings}

    def _paginate(self, findings: Sequence[Finding]) -> list[Page]:
        pages = (findings[rows] for rows in chunks(len(findings), FINDINGS_PER_PAGE))
        return [Page({finding: self._traces[finding] for finding in page}) for page in pages]


def _drawn_width(finding: Finding) -> float:
    if is_outlined(finding):
        return width_of(corners_of(finding.a))
    return width_of(finding.marks.lines if len(finding.marks.lines) else finding.marks.points)
