"""All that is drawn for one review, with the stand-ins' wireframes, rebuilt only where it has changed."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from ....core.base.arrays import Floats, chunks
from ....core.level.bodies import Body, Level
from ....core.level.findings import Finding, Kind, Layer, Side
from ....core.level.options import Options, StandIn
from ....core.level.standins import stand_ins
from ....core.tasks import finish
from .buffers import PagedBuffers, StrokeBuffer
from .outlines import outline_of, placed
from .strokes import LAYER, LAYER_PENS, STAND_IN, active_strokes, ghost_strokes, with_color_keys

SWEPT_KINDS = [kind for kind in reversed(Kind) if kind.traits.swept]


class PictureInputs(NamedTuple):
    """What a picture is of."""

    shown: Sequence[Finding]
    doubtful: Set[str]  # Objects whose findings are not drawn.
    overlapping: Mapping[Finding, Finding]  # What stands for each collision on this frame.
    active: Finding | None
    frame: float


class Picture:
    def __init__(self, within: Set[str] | None) -> None:
        self.buffers = PagedBuffers()
        self.active: Finding | None = None
        self.highlight = StrokeBuffer()  # The active finding, and the ghosts of what tunnels around this frame.
        self.layers = StrokeBuffer()
        self._layers: Mapping[str, Layer] = {}
        self.stand_ins = Wireframes(within)
        self.spans = {kind: _spans([]) for kind in SWEPT_KINDS}
        self.active_span = _spans([])
        self._within = within
        self._inputs: PictureInputs | None = None

    def update(self, inputs: PictureInputs) -> None:
        old, self._inputs = self._inputs, inputs
        shown, doubtful, overlapping, active, frame = inputs
        if old and shown is old.shown and inputs[1:] == old[1:]:
            return
        trusted = self._trusted(shown, doubtful)
        swept = [finding for finding in trusted if finding.stretch]
        self.spans = {kind: _spans([finding for finding in swept if finding.kind is kind]) for kind in SWEPT_KINDS}
        if swept:  # A collision shows only on its own frames.
            trusted = [overlapping.get(f, f) for f in trusted if f.kind is not Kind.COLLISION or f in overlapping]
        self.buffers.show(trusted)

        chosen = self._trusted([active] if active else [], doubtful)
        self.active = overlapping.get(chosen[0], chosen[0]) if chosen else None
        self.active_span = _spans(chosen)
        passing = [finding for finding in swept if finding is not active and _is_between_ticks(finding, frame)]
        strokes = [(finding.kind, stroke) for finding in passing for stroke in ghost_strokes(finding)]
        if self.active:
            strokes += with_color_keys(self.active, active_strokes(self.active))
        self.highlight = StrokeBuffer(strokes)

    def show_layers(self, layers: Mapping[str, Layer]) -> None:
        if layers is not self._layers:
            self._layers = layers
            self.layers = StrokeBuffer(
                (color, (LAYER_PENS.get(name, LAYER), triangles)) for name, (color, triangles) in layers.items()
            )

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


BODIES_PER_BUFFER = 256  # A drag rebuilds one buffer.


def is_within(body: Body, objects: Set[str] | None) -> bool:
    """Whether a local view of these objects shows the body. None is no local view."""
    return objects is None or body.object in objects or body.collider_of in objects


class Wireframes:
    def __init__(self, within: Set[str] | None) -> None:
        self.buffers: dict[tuple[object, ...], StrokeBuffer] = {}  # By all that each depends on.
        self._within = within
        self._drawn: tuple[Level, StandIn, Set[str]] | None = None

    def show(self, level: Level, options: Options, doubtful: Set[str]) -> None:
        if (level, options.shape, doubtful) == self._drawn:
            return
        self._drawn = level, options.shape, doubtful
        replaced = np.flatnonzero(
            [bool(body.collider_of) or (body.stand_in or options.shape) is not StandIn.MESH for body in level.bodies]
        )
        old, self.buffers = self.buffers, {}
        for some in chunks(len(replaced), BODIES_PER_BUFFER):
            rows = [
                row
                for row in replaced[some].tolist()
                if level.bodies[row].object not in doubtful and is_within(level.bodies[row], self._within)
            ]
            part = Level([level.bodies[row] for row in rows], level.poses[rows])
            key = options.shape, part.poses.tobytes(), *part.bodies
            self.buffers[key] = old.get(key) or _wireframe_buffer(part, options)


def _wireframe_buffer(level: Level, options: Options) -> StrokeBuffer:
    shapes = finish(stand_ins(level, options))
    outlines = (placed(outline_of(mesh), pose) for mesh, pose in zip(shapes.meshes, shapes.poses, strict=True))
    return StrokeBuffer((None, (STAND_IN, lines)) for lines in outlines)
