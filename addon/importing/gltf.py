"""What Blender's importer does not tell of a glTF file. It has imported the file, so it is valid."""

import base64
import functools
import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

GLB_HEADER = struct.Struct("<4s8xI4x")  # The magic, and the length of the JSON that follows.
CHUNK_HEADER_BYTES = 8
FLOAT32 = 5126


def scene_count(path: Path) -> int:
    return len(_read(path)[0].get("scenes", ()))


def nan_meshes(path: Path) -> Iterator[str]:
    """The names of the meshes with a position that is not finite. Compressed positions cannot hold one."""
    gltf, attached = _read(path)
    buffer = functools.cache(lambda number: _buffer(gltf["buffers"][number].get("uri"), path, attached))
    for number, mesh in enumerate(gltf.get("meshes", ())):
        for attributes in (primitive["attributes"] for primitive in mesh["primitives"]):
            accessor = gltf["accessors"][attributes["POSITION"]] if "POSITION" in attributes else {}
            if accessor.get("componentType") != FLOAT32 or "bufferView" not in accessor:
                continue
            view = gltf["bufferViews"][accessor["bufferView"]]
            if "extensions" not in view and not _is_finite(accessor, view, buffer(view["buffer"])):
                yield mesh.get("name") or f"Mesh_{number}"


def _read(path: Path) -> tuple[Any, memoryview]:
    """The JSON, and the buffer that is attached to it in a .glb."""
    data = memoryview(path.read_bytes())
    magic, length = GLB_HEADER.unpack_from(data)
    start, end = (GLB_HEADER.size, GLB_HEADER.size + length) if magic == b"glTF" else (0, len(data))
    return json.loads(bytes(data[start:end])), data[end + CHUNK_HEADER_BYTES :]


def _buffer(uri: str | None, path: Path, attached: memoryview) -> memoryview:
    if uri is None:
        return attached
    if uri.startswith("data:"):
        return memoryview(base64.b64decode(uri.partition(",")[2]))
    return memoryview((path.parent / unquote(uri).replace("\\", "/")).read_bytes())


def _is_finite(accessor: Any, view: Any, data: memoryview) -> bool:
    offset = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
    positions = np.ndarray((accessor["count"], 3), "<f4", data, offset, (view.get("byteStride") or 12, 4))
    return bool(np.isfinite(positions).all())
