"""The virtual screen as an array, and arrays as PNG files."""

import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]  # (height, width, 3), with the bottom row first, as Blender counts.

COLOR_SLACK = 24  # Of 255, in each channel: lines are smoothed.


def read_screen(path: Path) -> Pixels:
    """Xvfb keeps its screen in the format of `xwd`."""
    data = path.read_bytes()
    header = struct.unpack_from(">25I", data)
    width, height, stride, colors = header[4], header[5], header[12], header[19]
    rows = np.frombuffer(data, np.uint8, height * stride, header[0] + 12 * colors).reshape(height, -1, 4)
    return rows[::-1, :width, 2::-1].copy()


def places_of(pixels: Pixels, color: Sequence[float]) -> NDArray[Any]:
    """The (n, 2) x and y of the pixels of a colour whose channels run to 1."""
    return np.argwhere((abs(pixels - np.array(color) * 255) <= COLOR_SLACK).all(axis=2))[:, ::-1]


def write_png(path: Path, pixels: Pixels) -> None:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    height, width, _ = pixels.shape
    rows = np.pad(pixels[::-1].reshape(height, -1), ((0, 0), (1, 0)))
    header = struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)
    body = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows.tobytes(), 9)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + body)
