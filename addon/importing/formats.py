"""The file formats that can be checked, and what a file's first and last bytes say about why it will not open."""

import gzip
import importlib
import os
import re
import stat
from pathlib import Path

from ...core.level.errors import CheckError

BLEND = ".blend"

# Blender's operator for each extension.
IMPORTERS = {
    ".glb": "import_scene.gltf",
    ".gltf": "import_scene.gltf",
    ".fbx": "import_scene.fbx",
    ".obj": "wm.obj_import",
    ".stl": "wm.stl_import",
    ".ply": "wm.ply_import",
    ".usd": "wm.usd_import",
    ".usda": "wm.usd_import",
    ".usdc": "wm.usd_import",
    ".usdz": "wm.usd_import",
    ".abc": "wm.alembic_import",
}

EXTENSIONS = (BLEND, *IMPORTERS)

# A file that is merely cut short aborts Blender, so even one alone is opened in a worker.
FRAGILE = (".abc",)


HEADER_BYTES, TAIL_BYTES = 64, 1024
GZIP, ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
# "BLENDER-v402" up to Blender 4.5, and "BLENDER17-01v0502" since.
BLEND_HEADER = re.compile(rb"BLENDER(?:[-_][vV](\d{3})|\d\d-\d\dv(\d{4}))")


def require_readable(path: Path) -> None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise CheckError("not a regular file")
        with path.open("rb") as file:
            header = file.read(HEADER_BYTES)
            file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
            tail = file.read()
    except OSError as error:
        raise CheckError(f"cannot be read: {error.strerror}") from error
    if not header:
        raise CheckError("the file is empty")
    if header.startswith(b"version https://git-lfs"):
        raise CheckError("a Git LFS pointer, not the file itself: run `git lfs pull`")
    if _is_cut_short(path.suffix.lower(), tail):
        raise CheckError("the file is cut short")


def blend_version(path: Path) -> tuple[int, int] | None:
    """The version of Blender that saved the file, if its header can be read."""
    try:
        match = BLEND_HEADER.match(_unpacked_header(path))
    except Exception:  # Each decompressor has errors of its own, and this only improves a message.
        return None
    return divmod(int(match[1] or match[2]), 100) if match else None


def _is_cut_short(extension: str, tail: bytes) -> bool:
    """Whether a text file is truncated. Its importer would read what there is and report nothing."""
    if extension == ".stl":
        return b"vertex" in tail and b"endsolid" not in tail
    words = tail.rpartition(b"\n")[2].split()
    if extension != ".obj" or not words or tail.endswith(b"\r"):
        return False
    # A last line without its line end is fine if it is a whole face.
    if words[0] == b"f":
        return len(words) < 4 or len({(word.count(b"/"), word[-1:].isdigit()) for word in words[1:]}) > 1
    return words[0] in (b"v", b"vn", b"vt", b"o")


def _unpacked_header(path: Path) -> bytes:
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
        file.seek(0)
        if header.startswith(GZIP):
            return gzip.GzipFile(fileobj=file).read(HEADER_BYTES)
        if header.startswith(ZSTANDARD):
            # Blender ships this module.
            return bytes(importlib.import_module("zstandard").open(file).read(HEADER_BYTES))
    return header
