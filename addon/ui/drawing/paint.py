"""The only calls to the GPU. Both shaders are built into every supported Blender, and neither is deprecated."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from gpu.types import GPUBatch, GPUShader
from gpu_extras.batch import batch_for_shader

from ....core.base.arrays import Floats
from ....core.level.kinds import Color
from ..screen import ui_scale
from ..stubs import gpu

SHADE: Color = 0.04, 0.04, 0.04  # Behind lines and text, so that they read on any background.
_QUAD = [0, 1, 2, 0, 2, 3]


def _shader(lines: bool) -> GPUShader:
    shader: GPUShader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR" if lines else "UNIFORM_COLOR")
    return shader


def upload(vertices: Floats, *, lines: bool = False) -> GPUBatch:
    # Any other type than float32 silently draws nothing.
    positions = np.ascontiguousarray(vertices.reshape(-1, vertices.shape[-1]), dtype=np.float32)
    return batch_for_shader(_shader(lines), "LINES" if lines else "TRIS", {"pos": positions})


def paint(batch: GPUBatch, color: Color, alpha: float, width: float = 0) -> None:
    """Draw a batch of lines so many pixels wide, or with no width a batch of triangles."""
    shader = _shader(width > 0)
    shader.bind()
    if width:
        shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
        shader.uniform_float("lineWidth", width * ui_scale())
    shader.uniform_float("color", (*color, alpha))
    batch.draw(shader)


def fill_quads(corners: Floats, color: Color, alpha: float) -> None:
    """Fill (n, 4, 2 or 3) corners."""
    if len(corners):
        paint(upload(corners[:, _QUAD]), color, alpha)


def fill_boxes(boxes: Floats, color: Color, alpha: float) -> None:
    """Fill (n, 4) rectangles: left, bottom, right, top."""
    fill_quads(boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]], color, alpha)


@contextmanager
def blending() -> Iterator[None]:
    """Blend, write no depth, and leave the state as it was for whoever draws next."""
    blend, test, mask = gpu.state.blend_get(), gpu.state.depth_test_get(), gpu.state.depth_mask_get()
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_mask_set(False)
    try:
        yield
    finally:
        gpu.state.blend_set(blend)
        gpu.state.depth_test_set(test)
        gpu.state.depth_mask_set(mask)
