"""Reading and copying a glTF file, and what Blender's importer does not tell of one that it has found valid."""

import base64
import functools
import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

GLB_HEADER = struct.Struct("<4s8xI4x")  # The magic, and the length of the JSON that follows.
CHUNK_HEADER_BYTES = 8
FLOAT32 = 5126
# What reading a document raises where it is not as the specification says.
MALFORMED = ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error


def scene_count(path: Path) -> int:
    return len(read(path)[0].get("scenes", ()))


def nan_meshes(path: Path) -> Iterator[str]:
    """The names of the meshes with a position that is not finite. Compressed positions cannot hold one."""
    gltf, attached = read(path)
    buffer = functools.cache(lambda number: _buffer(gltf["buffers"][number].get("uri"), path, attached))
    for number, mesh in enumerate(gltf.get("meshes", ())):
        for attributes in (primitive["attributes"] for primitive in mesh["primitives"]):
            accessor = gltf["accessors"][attributes["POSITION"]] if "POSITION" in attributes else {}
            if accessor.get("componentType") != FLOAT32 or "bufferView" not in accessor:
                continue
            view = gltf["bufferViews"][accessor["bufferView"]]
            if "extensions" not in view and not _is_finite(accessor, view, buffer(view["buffer"])):
                yield mesh.get("name") or f"Mesh_{number}"


def read(path: Path) -> tuple[Any, memoryview]:
    """The JSON, and the buffer that is attached to it in a .glb."""
    data = memoryview(path.read_bytes())
    magic, length = GLB_HEADER.unpack_from(data)
    if magic == b"glTF" and struct.unpack_from("<I", data, 8)[0] != len(data):
        raise ValueError("the file is not as long as its header says")
    start, end = (GLB_HEADER.size, GLB_HEADER.size + length) if magic == b"glTF" else (0, len(data))
    return json.loads(bytes(data[start:end])), data[end + CHUNK_HEADER_BYTES :]


def write_copy(gltf: Any, attached: memoryview, original: Path, folder: Path) -> Path:
    """Write a changed document into the folder. It refers to the files that the original does."""
    for item in (*gltf.get("buffers", ()), *gltf.get("images", ())):
        if not item.get("uri", "data:").startswith("data:"):
            item["uri"] = quote(str(original.absolute().parent / unquote(item["uri"]).replace("\\", "/")))
    text = json.dumps(gltf).encode()
    chunks: list[tuple[Any, bytes]] = [
        (text + b" " * (-len(text) % 4), b"JSON"),
        *[(attached, b"BIN\0")] * bool(attached),
    ]
    with (copy := folder / original.name).open("wb") as file:
        file.write(struct.pack("<4sII", b"glTF", 2, 12 + sum(CHUNK_HEADER_BYTES + len(data) for data, _ in chunks)))
        for data, kind in chunks:
            file.write(struct.pack("<I4s", len(data), kind))
            file.write(data)
    return copy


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
