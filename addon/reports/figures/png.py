"""Palette images as PNG."""

import base64
import struct
import zlib

import numpy as np
from numpy.typing import ArrayLike

from ....core.base.arrays import Floats, Ints


def ramp(dark: ArrayLike, light: ArrayLike, steps: int) -> Floats:
    """Evenly spaced RGBA colours, (steps, 4)."""
    return np.linspace(np.asarray(dark, dtype=float), np.asarray(light, dtype=float), steps)


def data_url(pixels: Ints, palette: Floats) -> str:
    """`pixels` are (height, width) indices into at most 256 RGBA colours."""
    height, width = pixels.shape
    colours = palette.round().astype(np.uint8)
    rows = np.zeros((height, width + 1), dtype=np.uint8)  # Each row starts with its filter: none.
    rows[:, 1:] = pixels
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE": colours[:, :3].tobytes(),
        b"tRNS": colours[:, 3].tobytes(),
        b"IDAT": zlib.compress(rows.tobytes()),
        b"IEND": b"",
    }
    body = b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in chunks.items()
    )
    return "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + body).decode()
