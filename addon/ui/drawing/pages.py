"""Strokes gathered into a few arrays, so that a redraw costs the same for ten findings as for thousands."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from gpu.types import GPUBatch

from ....core.arrays import Floats, chunks
from ....core.level.findings import Finding, Kind
from .strokes import OUTLINED, Pen, Stroke, corners_of, plain_strokes, width_of

Ink: TypeAlias = Kind | None  # Whose colour to draw in. None: the stand-ins'.

# A change to one finding rebuilds its page, and each page costs a few draw calls.
FINDINGS_PER_PAGE = 128


class Sketch:
    """Vertices for each ink and pen. They go to the GPU when first drawn, since there is none in the background."""

    def __init__(self, strokes: Iterable[tuple[Ink, Stroke]] = ()) -> None:
        parts: dict[tuple[Ink, Pen], list[Floats]] = defaultdict(list)
        for ink, (pen, points) in strokes:
            if len(points):
                parts[ink, pen].append(points.reshape(-1, 3))
        self.vertices = {key: np.concatenate(arrays, dtype=np.float32) for key, arrays in parts.items()}
        self.batches: dict[tuple[Ink, Pen], GPUBatch] = {}


class Page(Sketch):
    """Some findings, and for each a dot that stands in for it from too far away to see it."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__((finding.kind, stroke) for finding in findings for stroke in plain_strokes(finding))
        self.findings = frozenset(findings)
        dots: dict[Kind, list[tuple[float, ...]]] = defaultdict(list)
        for finding in findings:
            dots[finding.kind].append((*finding.point, _drawn_width(finding)))
        self.dots = {kind: np.array(rows) for kind, rows in dots.items()}  # (n, 4): the place, and the width.


class Book:
    """The pages for a changing set of findings."""

    def __init__(self) -> None:
        self.pages: list[Page] = []

    def show(self, findings: Sequence[Finding]) -> None:
        wanted = set(findings)
        kept = [page for page in self.pages if page.findings <= wanted]
        survivors = [finding for page in self.pages if page not in kept for finding in page.findings & wanted]
        known = set().union(*(page.findings for page in self.pages))
        # New findings get pages of their own: during a drag, they are the ones that change again.
        arrivals = [finding for finding in findings if finding not in known]
        self.pages = kept + _paginate(survivors) + _paginate(arrivals)


def _paginate(findings: Sequence[Finding]) -> list[Page]:
    return [Page(findings[rows]) for rows in chunks(len(findings), FINDINGS_PER_PAGE)]


def _drawn_width(finding: Finding) -> float:
    if finding.kind in OUTLINED:
        return width_of(corners_of(finding.a))
    return width_of(finding.marks.lines if len(finding.marks.lines) else finding.marks.patch)
